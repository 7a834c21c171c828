"""What a study's users have set, a file each: their names of codes, their reasons and their coding rules."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import ClassVar, Literal

from pydantic import TypeAdapter, ValidationError

from dac_core.errors import InputError, StudyError
from dac_core.files import replacing, write_text
from dac_core.reasons.concepts import Concept, check_concepts
from dac_core.reports.coding_rules import CodingRule, Rules
from dac_core.reports.files import Upload
from dac_core.reports.names import CodeNames
from dac_core.store.manifest import Changing, now

CODE_NAMES, CONCEPTS, CODING_RULES = "code_names.csv", "concepts.json", "coding_rules.json"

_CONCEPTS = TypeAdapter(tuple[Concept, ...])


@dataclass(frozen=True)
class _OwnFile:
    name: ClassVar[str]
    folder: Path
    changing: Changing = nullcontext

    @property
    def path(self) -> Path:
        return self.folder / self.name

    @property
    def has_own(self) -> bool:
        return self.path.exists()

    def reset(self) -> None:
        with self.changing():
            self.path.unlink(missing_ok=True)


class CodeNameStore(_OwnFile):
    name = CODE_NAMES

    def load(self) -> CodeNames:
        return CodeNames.load(self.path if self.has_own else None)

    def replace(self, upload: Upload) -> None:
        """A file that can't be read leaves the names as they were."""
        with self.changing(), replacing(self.path) as draft:
            draft.write_bytes(upload.data)
            try:
                CodeNames.load(draft)
            except InputError as error:
                raise InputError(str(error).replace(str(draft), upload.name)) from error


class ConceptStore(_OwnFile):
    name = CONCEPTS

    def load(self) -> tuple[Concept, ...]:
        if not self.has_own:
            return ()
        try:
            concepts = _CONCEPTS.validate_json(self.path.read_text(encoding="utf-8-sig"))
            check_concepts(concepts)
        except (ValidationError, UnicodeError, InputError) as error:
            raise StudyError(f"{self.path} is damaged. Delete it to return to the built-in reasons.") from error
        return concepts

    def save(self, concepts: Sequence[Concept], *, edited_from: Sequence[Concept]) -> None:
        """Refused if someone else has saved since ``edited_from`` was loaded."""
        check_concepts(concepts)
        with self.changing():
            if self.load() != tuple(edited_from):
                raise StudyError("Someone else has changed the reasons meanwhile, so yours were not saved.")
            write_text(self.path, _CONCEPTS.dump_json(tuple(concepts), indent=1).decode())


@dataclass(frozen=True)
class RuleChange:
    time: datetime
    action: Literal["added", "removed"]
    rule: CodingRule


_LOG = TypeAdapter(tuple[RuleChange, ...])


class CodingRuleStore(_OwnFile):
    name = CODING_RULES

    def log(self) -> tuple[RuleChange, ...]:
        """Oldest first."""
        try:
            return _LOG.validate_json(self.path.read_bytes()) if self.has_own else ()
        except ValueError as error:
            raise StudyError(f"{self.path} is damaged. Restore it, or delete it and add the rules again.") from error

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
                write_text(self.path, _LOG.dump_json((*self.log(), *changes), indent=1).decode())
