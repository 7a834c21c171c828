"""Entering codes: those that a reviewer can choose from, reading those that one types, and what a decision needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from dac_core.errors import InputError
from dac_core.registry import log
from dac_core.registry.log import CODED, Decision, NewEntry
from dac_core.registry.primaries import Codes
from dac_core.reports.codes import NOT_REPORTABLE, read_label
from dac_core.reports.columns import RECOGNISED_TASKS, RESERVED_CLASSES
from dac_core.reports.laterality import LATERALITIES, forbidden_lateralities, is_paired
from dac_core.reports.names import CodeNames


class UnlistedCodeError(InputError):
    """A likely slip of the fingers, which a person may confirm: no list of histologies is complete."""


@dataclass(frozen=True, eq=False)
class Codebook:
    names: CodeNames
    classes: Mapping[str, Sequence[str]]  # the model's, for each task in order

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.classes)

    def choices(self, task: str) -> list[str]:
        """Every named code and class of the model. A histology comes with its behavior, if that is a task too."""
        named = {code for its_task, code in self.names.names if its_task == task}
        classes = set(self.classes[task]) - {NOT_REPORTABLE}
        if task != "histology":
            return sorted(named | classes)
        bare = {code.partition("/")[0] for code in named}
        return sorted(named | (classes - bare) if "behavior" in self.tasks else bare | classes)

    def read(self, typed: Mapping[str, str]) -> dict[str, str]:
        """One report's codes, without the blank ones. They must not contradict each other."""
        codes: dict[str, str] = {}
        stated_by: dict[str, str] = {}
        for task, cell in typed.items():
            for its_task, code in self._read_cell(task, cell).items():
                if codes.setdefault(its_task, code) != code:
                    raise InputError(f"The {stated_by[its_task]} and the {task} {cell} contradict each other.")
                stated_by[its_task] = f"{task} {cell}"
        if NOT_REPORTABLE in codes.values() and len(set(codes.values())) > 1:
            raise InputError(f"A report has either codes or is {NOT_REPORTABLE}, not both.")
        return {task: codes[task] for task in self.tasks if task in codes}

    def check(self, codes: Codes, *, confirmed: bool) -> None:
        """Whether a tumor can have these codes."""
        place, side, histology = _place(codes), codes.get("laterality", ""), codes.get("histology", "")
        if side in forbidden_lateralities(place):
            allowed = ", ".join(sorted(LATERALITIES - forbidden_lateralities(place)))
            named = self.names.label("laterality", side), self.names.label("subsite" if "." in place else "site", place)
            raise InputError("Laterality {} can't be right for {}. It can be: {}.".format(*named, allowed))
        known = self.names.name("histology", histology) or histology in self.classes.get("histology", ())
        if histology and not (known or confirmed):
            raise UnlistedCodeError(f"Histology {histology} is not in the list of ICD-O-3 codes.")

    def _read_cell(self, task: str, typed: str) -> dict[str, str]:
        """C509 gives a subsite and a site, and 8500/3 a behavior too."""
        stated = read_label(task, typed)
        if stated is None or not all(self._exists(*pair) for pair in stated):
            raise InputError(f"'{typed[:40]}' is not a {task} code.")
        codes = {its_task: code for its_task, code in stated if its_task in self.tasks}
        if stated and task not in codes:
            raise InputError(f"'{typed[:40]}' is not a whole {task} code.")
        if codes and task not in RECOGNISED_TASKS and codes[task] not in self.classes[task]:
            same = (name for name in self.classes[task] if name.casefold() == codes[task].casefold())
            codes[task] = next(same, codes[task])
        return codes

    def _exists(self, task: str, code: str) -> bool:
        if task not in ("site", "subsite"):
            return code.casefold() not in RESERVED_CLASSES
        return code == NOT_REPORTABLE or (task, code) in self.names.names or code in self.classes.get(task, ())


def completed(typed: Codes, offer: Codes) -> Codes:
    """The typed codes, and those of the offered ones that can go with them."""
    codes = {**offer, **typed}
    if "subsite" not in typed and not codes.get("subsite", "").startswith(codes.get("site", "")):
        codes.pop("subsite", None)
    moved = codes.get("site") != offer.get("site") and not is_paired(_place(codes))
    if "laterality" not in typed and (moved or codes.get("laterality") in forbidden_lateralities(_place(codes))):
        codes.pop("laterality", None)
    return codes


def _place(codes: Codes) -> str:
    return codes.get("subsite") or codes.get("site", "")


@dataclass(frozen=True)
class Shown:
    """What a reviewer has in view of a tumor, and so all that a decision speaks for: a later report is still open.

    Part of the stored format, since worksheets keep it: fields may be added only with a default.
    """

    rows: tuple[int, ...]
    current: tuple[int, ...]
    report_id: str
    blind: bool
    offer: Codes
    required: tuple[str, ...]
    seen: tuple[int, ...] = ()  # the entries that a decision overrules; others' that are made meanwhile stand beside it
    gone: bool = False  # its reports were cancelled or moved to another patient, so it is to be withdrawn

    def decision(
        self,
        codebook: Codebook,
        action: str,
        typed: Mapping[str, str],
        earlier: Sequence[Codes] = (),
        *,
        confirmed: bool = False,
    ) -> Decision:
        """``action`` is ``CODED``, ``SKIPPED`` or one of ``WITHOUT_CODES``. Only the first reads the codes.

        ``earlier`` are the primaries that were coded before this one, where the reports state several.
        """
        if action not in (CODED, log.SKIPPED, *log.WITHOUT_CODES):
            raise InputError(f"There is no decision called {action!r}.")
        codes = codebook.read(typed) if action == CODED else {}
        if action != CODED or NOT_REPORTABLE in codes.values():
            action, replaces = NOT_REPORTABLE if codes else action, () if action == log.SKIPPED else self.seen
            return Decision(action, blind=self.blind, rows=self.current, replaces=replaces)
        if missing := [task for task in self.required if task not in codes]:
            raise InputError(f"A code is missing for: {', '.join(missing)}.")
        codebook.check(codes, confirmed=confirmed)
        if codes in earlier:
            raise InputError("Two primaries can't have the same codes.")
        if not self.blind:
            action = log.ACCEPTED if codes == self.offer and not earlier else log.CORRECTED
        first, *further = [*earlier, codes]
        return Decision(action, first, blind=self.blind, rows=self.current, replaces=self.seen, further=tuple(further))

    def entries(self, reviewer: str, decision: Decision) -> list[NewEntry]:
        return [NewEntry(row, log.reviewer_name(reviewer), decision) for row in self.rows]
