"""Which version of each report is current, whether the versions came in one file or over many nights.

A reader states what its file said of a version in these columns, and ``settle_versions`` does the rest.

``version_status``  final, corrected, appended, verified, preliminary or withdrawn; blank in a format without versions
``version_time``    when the lab issued it, in UTC
``version_sent``    when it was sent, which stands in for a missing time, or else its number; either breaks a tie
``version_parts``   the codes of the lab's orders that it reports on, or ``addendum``
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pandas as pd

from dac_core.reports import status
from dac_core.reports.columns import ID_BY_POSITION
from dac_core.reports.identity import column, issuer_names, report_issuers
from dac_core.reports.status import CORRECTED, FINAL, PRELIMINARY, SUPERSEDED, VERIFIED, WITHDRAWN, resulting_status

MOST_VERSIONS = 200

_NO_REPORT = "this only adds to a report that has not been read"
_NOT_RESENT = "this version leaves out a part of the report that it replaces"
_EARLIER_PART = "an earlier part of the report was not read whole"
_TIED = "two versions have the same time and status, so both are in the text"
_TOO_MANY = f"the report has over {MOST_VERSIONS} versions"

# Of two versions with the same time, the one further along here is the later.
_LIFE = (SUPERSEDED, PRELIMINARY, FINAL, "", VERIFIED, CORRECTED, status.APPENDED, WITHDRAWN)
_KEYS = ("report_id", "accession", "patient_id", "patient_issuer", "registry", "tumor_id")
_STATED = ("version_status", "version_time", "version_sent", "version_parts", "unreadable", status.READ_BY_OCR)


@dataclass(frozen=True, eq=False)
class _Version:
    """A row as its reader gave it, without what an earlier settling added."""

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
        return self.parts == {status.ADDENDUM}

    @property
    def only_adds(self) -> bool:
        return self.is_addendum or self.stated in (status.APPENDED, VERIFIED)

    @property
    def amends(self) -> bool:
        return self.only_adds or self.stated == CORRECTED


def settle_versions(reports: pd.DataFrame) -> tuple[pd.DataFrame, "pd.Series[int]"]:
    """The same rows with the status that each has beside the others, and for each the first row of its report.

    The current version takes in the text of any earlier ones that it adds to, and ``version_text_start`` says where its
    own begins. So a settled table can be settled again with later rows, as if all had come at once.
    """
    firsts, stated = reports.index.to_series(), column(reports, "version_status")
    has_id = column(reports, ID_BY_POSITION) == ""
    own_status = stated.map(resulting_status).where(has_id, status.status_of(reports)).astype(str)
    status_column = status.SPARE_STATUS if status.SPARE_STATUS in reports else status.STATUS
    settled = reports.assign(**{status_column: own_status})
    changes: dict[int, dict[str, str]] = {}
    first_rows: dict[int, int] = {}
    for versions in _by_report(_versions(reports[_may_have_versions(reports) & has_id & (stated != "").any()])):
        first_rows |= dict.fromkeys((one.row for one in versions), min(one.row for one in versions))
        if any(one.stated for one in versions):
            changes |= _settle(versions)
    table = pd.DataFrame.from_dict(changes, orient="index", dtype=str).rename(columns={status.STATUS: status_column})
    for name in table:
        if name in settled or (table[name] != "").any():
            settled[name] = table[name].reindex(settled.index).fillna(settled.get(name, column(settled, str(name))))
    firsts.update(pd.Series(first_rows, dtype=int))
    return settled, firsts


def own_texts(reports: pd.DataFrame) -> "pd.Series[str]":
    starts = zip(reports["text"], column(reports, "version_text_start"), strict=True)
    return pd.Series([text[int(at) if at.isdecimal() else 0 :] for text, at in starts], reports.index, dtype=str)


def is_row_counter(report_id: str) -> bool:
    """Such an id may well be another report's in the next table."""
    return report_id.isdecimal() and len(report_id) <= 6


def _may_have_versions(reports: pd.DataFrame) -> "pd.Series[bool]":
    """Most reports have one version, which is whole by itself."""
    flags = (column(reports, "version_parts") == status.ADDENDUM) | (column(reports, "version_status") == VERIFIED)
    flags |= column(reports, "version_text_start") != ""
    for name in ("report_id", "accession"):
        flags |= column(reports, name).duplicated(keep=False) & (column(reports, name) != "")
    return flags


def _versions(reports: pd.DataFrame) -> Iterator[_Version]:
    table = pd.DataFrame({name: column(reports, name) for name in (*_KEYS, *_STATED)})
    for cells in table.assign(issuer=report_issuers(reports), text=own_texts(reports)).itertuples():
        row, report_id, accession, patient, patient_issuer, lab, tumor, stated, time, sent, parts, *rest = cells
        unreadable, by_ocr, issuer, text = rest
        lacks = (one for one in unreadable.split("; ") if one not in (_NO_REPORT, _NOT_RESENT, _EARLIER_PART))
        whose = (issuer_names(issuer), issuer_names(lab), patient, issuer_names(patient_issuer), tumor)
        what = (stated, time, sent, frozenset(parts.split()), text, "; ".join(lacks), bool(by_ocr))
        yield _Version(row, report_id, accession, *whose, *what)


def _by_report(versions: Iterable[_Version]) -> list[list[_Version]]:
    """The versions of each report. One that could belong to several reports joins none."""
    reports: list[list[_Version]] = []
    filed: dict[tuple[str, str, str | None], dict[int, list[_Version]]] = defaultdict(dict)

    def candidates(version: _Version, patients: Iterable[str | None]) -> list[list[_Version]]:
        keys = [("id", version.report_id), *([("accession", version.accession)] * version.amends)]
        for kind, key in keys:
            near = {at: one for patient in patients for at, one in filed.get((kind, key, patient), {}).items()}
            if key and (found := [one for one in near.values() if _may_be_one_report(one[0], version)]):
                return [one for one in found if _owner(one[0]) == _owner(version)] or found
        return []

    def originals_first(one: _Version) -> tuple[bool, bool, bool, bool, int]:
        return one.stated == WITHDRAWN, one.amends, one.only_adds, not one.patient, -len(one.issuer)

    for version in sorted(versions, key=originals_first):
        found = candidates(version, (version.patient, "") if version.patient else (None,))
        if not found and version.stated == CORRECTED and (version.accession or not is_row_counter(version.report_id)):
            found = candidates(version, (None,))  # The correction is that the report is of another patient.
        if len(found) != 1:
            reports.append([])
        report = found[0] if len(found) == 1 else reports[-1]
        report.append(version)
        for patient in (version.patient or report[0].patient, None):
            for key in (("id", version.report_id), ("accession", version.accession)):
                filed[*key, patient][report[0].row] = report
    return reports


def _owner(version: _Version) -> tuple[object, ...]:
    return version.issuer, version.patient, version.patient_issuer, version.tumor


def _may_be_one_report(first: _Version, other: _Version) -> bool:
    if not (first.stated and other.stated) and not (other.amends or other.stated == WITHDRAWN):
        return False  # Only the lab's word replaces a report that came in a format without versions.
    if first.stated == other.stated and not (other.amends or other.when or other.patient or other.issuer):
        return False  # An id and nothing else, as in two tables that both count their rows from 1.
    pairs = ((first.tumor, other.tumor), (first.accession, other.accession))
    issuers = ((first.issuer, other.issuer), (first.patient_issuer, other.patient_issuer))
    # One message may give the lab's number, and another only its name.
    same_issuer = all(one <= two | other.lab or two <= one | first.lab for one, two in issuers)
    return same_issuer and all(one == two or not (one and two) for one, two in pairs)


def _settle(versions: list[_Version]) -> dict[int, dict[str, str]]:
    """The cells of each row. At most one of them is final or preliminary."""
    # A message that is sent again is no new version, however late it comes.
    copies: dict[object, list[_Version]] = {}
    for one in sorted(versions, key=lambda one: one.sent):
        copies.setdefault((one.time, one.stated, one.parts, one.text, one.unreadable), []).append(one)
    if len(copies) > MOST_VERSIONS:
        return {one.row: _cells(resulting_status(one.stated), [one], doubt=_TOO_MANY) for one in versions}
    history = _History([first for first, *_ in copies.values()])
    cells = {
        one.row: _cells(WITHDRAWN if same[0] in history.withdrawn else SUPERSEDED, [one])
        for same in copies.values()
        for one in same
    }
    return cells | ({history.standing[-1].row: history.current()} if history.standing else {})


def _cells(stated: str, joined: list[_Version], lacks: Iterable[str] = (), doubt: str = "") -> dict[str, str]:
    """Of the last of these versions, when its text is theirs together."""
    text = "\n\n".join(one.text for one in joined if one.text)
    return {
        status.STATUS: stated,
        "text": text,
        "unreadable": "; ".join(filter(None, (joined[-1].unreadable, *lacks))),
        status.READ_BY_OCR: "yes" if any(one.by_ocr for one in joined) else "",
        "version_text_start": str(len(text) - len(joined[-1].text) or ""),
        "version_doubt": doubt,
    }


class _History:
    """Plays a report's versions in order. Those left standing make up the report as it is now."""

    def __init__(self, versions: list[_Version]) -> None:
        self._timed = all(one.when for one in versions)
        self.standing: list[_Version] = []
        self.withdrawn: set[_Version] = set()
        self._incomplete: set[_Version] = set()
        self._tied: set[_Version] = set()
        ordered = sorted(versions, key=lambda one: (self._place(one), len(one.text), one.text))
        for at, version in enumerate(ordered):
            if version.stated == WITHDRAWN:
                self.withdrawn.update([version, *_concerned(version, ordered[:at])])
                self.standing = [one for one in self.standing if one not in self.withdrawn]
            elif version.stated != SUPERSEDED:
                self._add(version)

    def current(self) -> dict[str, str]:
        *earlier, last = self.standing
        kept = [last]
        for one in reversed(earlier):
            if not any(_repeats(later.text, one.text) for later in kept):
                kept.insert(0, one)
        verified = max((at for at, one in enumerate(self.standing) if one.stated == VERIFIED), default=0)
        is_final = all(resulting_status(one.stated) == FINAL for one in self.standing[verified:])
        lacks = (
            _NO_REPORT * all(one.is_addendum or one.stated == VERIFIED for one in self.standing),
            _NOT_RESENT * (not self._incomplete.isdisjoint(self.standing)),
            _EARLIER_PART * any(one.unreadable for one in earlier),
        )
        return _cells(FINAL if is_final else PRELIMINARY, kept, lacks, _TIED * bool(self._tied & {*self.standing}))

    def _place(self, version: _Version) -> tuple[str, bool, int, str]:
        stage = _LIFE.index(version.stated if version.stated in _LIFE else PRELIMINARY)
        is_late = version.is_addendum or version.stated == WITHDRAWN
        return version.when * self._timed, is_late, stage, version.sent

    def _add(self, version: _Version) -> None:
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


def _concerned(version: _Version, earlier: list[_Version]) -> list[_Version]:
    """One accession can have several orders, such as histology and flow cytometry, each with versions of its own."""
    addenda = [one for one in earlier if one.is_addendum]
    if version.is_addendum:
        return addenda
    reports = [one for one in earlier if not one.is_addendum]
    same_order = [one for one in reports if one.parts & version.parts or not (one.parts and version.parts)]
    return same_order + addenda if same_order else []


def _leaves_out(version: _Version, replaced: _Version) -> bool:
    lacks_a_part = replaced.is_addendum or bool(version.parts and replaced.parts - version.parts)
    return lacks_a_part and replaced.stated != PRELIMINARY


def _repeats(later: str, earlier: str) -> bool:
    """Whether the later text has all of the earlier one."""
    earlier_lines, later_lines = ({line.strip() for line in text.splitlines()} - {""} for text in (earlier, later))
    return " ".join(earlier.split()) in " ".join(later.split()) or earlier_lines <= later_lines
