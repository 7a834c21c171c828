"""What becomes of each version of one report."""

from dataclasses import dataclass

from dac_core.reports.status import (
    ADDENDUM,
    APPENDED,
    CORRECTED,
    FINAL,
    PRELIMINARY,
    SUPERSEDED,
    VERIFIED,
    WITHDRAWN,
    resulting_status,
)

MOST_VERSIONS = 200

_NO_REPORT = "this only adds to a report that has not been read"
_NOT_RESENT = "this version leaves out a part of the report that it replaces"
_EARLIER_PART = "an earlier part of the report was not read whole"
ADDED_REASONS = (_NO_REPORT, _NOT_RESENT, _EARLIER_PART)
_TIED = "two versions have the same time and status, so both are in the text"
_TOO_MANY = f"the report has over {MOST_VERSIONS} versions"

# Of two versions with the same time, the one further along here is the later.
_LIFE = (SUPERSEDED, PRELIMINARY, FINAL, VERIFIED, CORRECTED, APPENDED, WITHDRAWN)


@dataclass(frozen=True, eq=False)
class Version:
    row: int
    report_id: str
    accession: str
    issuer: frozenset[str]
    lab: frozenset[str]
    patient: str
    patient_issuer: frozenset[str]
    tumor: str
    stated: str
    time: str
    sent: str
    parts: frozenset[str]
    text: str
    unreadable: str
    by_ocr: bool

    @property
    def when(self) -> str:
        return self.time or ("" if self.sent.isdecimal() else self.sent)

    @property
    def is_addendum(self) -> bool:
        return self.parts == {ADDENDUM}

    @property
    def only_adds(self) -> bool:
        return self.is_addendum or self.stated in (APPENDED, VERIFIED)

    @property
    def amends(self) -> bool:
        return self.only_adds or self.stated == CORRECTED


@dataclass
class Outcome:
    """A row's values in the columns of these names."""

    status: str
    text: str
    unreadable: str
    read_by_ocr: str
    version_text_start: str = ""
    version_doubt: str = ""


def settle(versions: list[Version]) -> dict[int, Outcome]:
    """The outcome of each row. At most one of them is final or preliminary."""
    outcomes = {one.row: Outcome(SUPERSEDED, one.text, one.unreadable, "yes" * one.by_ocr) for one in versions}
    # A message that is sent again is no new version, however late it comes.
    distinct: dict[object, list[Version]] = {}
    for one in sorted(versions, key=lambda one: one.sent):
        distinct.setdefault((one.time, one.stated, one.parts, one.text, one.unreadable), []).append(one)
    copies = {first: again for first, *again in distinct.values()}
    if len(copies) > MOST_VERSIONS:
        for one in versions:
            outcomes[one.row].status, outcomes[one.row].version_doubt = resulting_status(one.stated), _TOO_MANY
        return outcomes
    history = _History(list(copies))
    for one in history.withdrawn:
        for copy in (one, *copies[one]):
            outcomes[copy.row].status = WITHDRAWN
    if history.standing:
        outcomes[history.standing[-1].row] = history.current()
    return outcomes


class _History:
    """Plays a report's versions in order. Those left standing make up the report as it is now."""

    def __init__(self, versions: list[Version]) -> None:
        self._timed = all(one.when for one in versions)
        self.standing: list[Version] = []
        self.withdrawn: set[Version] = set()
        self._incomplete: set[Version] = set()
        self._tied: set[Version] = set()
        ordered = sorted(versions, key=lambda one: (self._place(one), len(one.text), one.text))
        for at, version in enumerate(ordered):
            if version.stated == WITHDRAWN:
                self.withdrawn.update([version, *_concerned(version, ordered[:at])])
                self.standing = [one for one in self.standing if one not in self.withdrawn]
            elif version.stated != SUPERSEDED:
                self._add(version)

    def current(self) -> Outcome:
        *earlier, last = self.standing
        kept = [last]
        for one in reversed(earlier):
            if not any(_repeats(later.text, one.text) for later in kept):
                kept.insert(0, one)
        text = "\n\n".join(one.text for one in kept if one.text)
        verified = max((at for at, one in enumerate(self.standing) if one.stated == VERIFIED), default=0)
        reasons = {
            last.unreadable: True,
            _NO_REPORT: all(one.is_addendum or one.stated == VERIFIED for one in self.standing),
            _NOT_RESENT: not self._incomplete.isdisjoint(self.standing),
            _EARLIER_PART: any(one.unreadable for one in earlier),
        }
        is_final = all(resulting_status(one.stated) == FINAL for one in self.standing[verified:])
        return Outcome(
            status=FINAL if is_final else PRELIMINARY,
            text=text,
            unreadable="; ".join(reason for reason, applies in reasons.items() if reason and applies),
            read_by_ocr="yes" * any(one.by_ocr for one in kept),
            version_text_start=str(len(text) - len(last.text) or ""),
            version_doubt="" if self._tied.isdisjoint(self.standing) else _TIED,
        )

    def _place(self, version: Version) -> tuple[str, bool, int, str]:
        stage = _LIFE.index(version.stated if version.stated in _LIFE else PRELIMINARY)
        is_late = version.is_addendum or version.stated == WITHDRAWN
        return version.when * self._timed, is_late, stage, version.sent

    def _add(self, version: Version) -> None:
        replaced = _concerned(version, self.standing)
        if version.only_adds:
            # It replaces nothing but its own draft.
            drafts = (one for one in replaced if one.stated == PRELIMINARY and one.is_addendum == version.is_addendum)
            replaced = [] if version.stated == VERIFIED else list(drafts)
        elif version.stated == CORRECTED:
            replaced = replaced or self.standing
        unrepeated = [one for one in replaced if not _repeats(version.text, one.text)]
        if tied := [one for one in unrepeated if self._place(one) == self._place(version)]:
            self._tied.add(version)
        if any(_leaves_out(version, one) for one in unrepeated if one not in tied):
            self._incomplete.add(version)
        self.standing = [*(one for one in self.standing if one not in replaced or one in tied), version]


def _concerned(version: Version, earlier: list[Version]) -> list[Version]:
    """One accession can have several orders, such as histology and flow cytometry, each with versions of its own."""
    addenda = [one for one in earlier if one.is_addendum]
    if version.is_addendum:
        return addenda
    reports = [one for one in earlier if not one.is_addendum]
    same_order = [one for one in reports if one.parts & version.parts or not (one.parts and version.parts)]
    return same_order + addenda if same_order else []


def _leaves_out(version: Version, replaced: Version) -> bool:
    lacks_a_part = replaced.is_addendum or bool(version.parts and replaced.parts - version.parts)
    return lacks_a_part and replaced.stated != PRELIMINARY


def _repeats(later: str, earlier: str) -> bool:
    """Whether the later text has all of the earlier one."""
    return " ".join(earlier.split()) in " ".join(later.split()) or _lines(earlier) <= _lines(later)


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.splitlines()} - {""}
