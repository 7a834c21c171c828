"""A study's coding rules, as a log of each one that was added or removed."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from pydantic import TypeAdapter

from dac_core.errors import StudyError
from dac_core.files import write_text
from dac_core.reports.coding_rules import CodingRule, Rules
from dac_core.store.manifest import Changing, now

CODING_RULES = "coding_rules.json"


@dataclass(frozen=True)
class RuleChange:
    time: datetime
    action: Literal["added", "removed"]
    rule: CodingRule


_LOG = TypeAdapter(tuple[RuleChange, ...])


@dataclass(frozen=True)
class CodingRuleStore:
    folder: Path
    changing: Changing

    def log(self) -> tuple[RuleChange, ...]:
        """Oldest first."""
        path = self.folder / CODING_RULES
        try:
            return _LOG.validate_json(path.read_bytes()) if path.exists() else ()
        except ValueError as error:
            raise StudyError(f"{path} is damaged. Restore it, or delete it and add the rules again.") from error

    def in_force(self) -> Rules:
        last = {change.rule: change.action for change in self.log()}
        return tuple(sorted(rule for rule, action in last.items() if action == "added"))

    def set(self, rules: Rules) -> None:
        """It shows once the study is opened anew."""
        with self.changing():
            before = self.in_force()
            changes = [RuleChange(now(), "removed", rule) for rule in before if rule not in rules]
            changes += [RuleChange(now(), "added", rule) for rule in rules if rule not in before]
            if changes:
                write_text(self.folder / CODING_RULES, _LOG.dump_json((*self.log(), *changes), indent=1).decode())
