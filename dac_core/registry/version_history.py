"""One report's versions, played in order: which of them is current, and what its text holds of the earlier ones."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

from dac_core.reports import status
from dac_core.reports.status import CORRECTED, FINAL, PRELIMINARY, SUPERSEDED, VERIFIED, WITHDRAWN, resulting_status

MOST_VERSIONS = 200

NO_REPORT = "this only adds to a report that has not been read"
EARLIER_PART = "an earlier part of the report was not read whole"
_NOT_RESENT = "this version leaves out a part of the report that it replaces, so that part is still in the text"
_CANCELLED = "the lab has cancelled a part of the report, which is a diagnosis or can't be told from the rest"
_TIED = "two versions have the same time and status, so both are in the text"
_TOO_MANY = f"the report has over {MOST_VERSIONS} versions"

# Of two versions with the same time, the one further along here is the later.
_LIFE = (SUPERSEDED, PRELIMINARY, FINAL, "", VERIFIED, CORRECTED, status.APPENDED, WITHDRAWN)
_RESULT = re.compile(r"(\S+):(-?\d{1,9})(?!\S)")
_SPECIMEN = re.compile(r"(?:[^:]{1,40}:)??\s*(?:(?i:specimen|part) ([A-Z]|\d+)\b|\(?([A-Z])[.):]\s)")
_MIDNIGHT = "T00:00:00"

_Results = dict[str, list[str]]  # the lines of each; a text that isn't divided has the one key ""


@dataclass(frozen=True, eq=False)
class Version:
    """A row as its reader gave it, without what an earlier settling added."""

    row: int
    report_id: str
    accession: str
    patient: str
    tumor: str
    issuer: frozenset[str]
    lab: frozenset[str]
    patient_issuer: frozenset[str]
    stated: str
    time: str
    sent: str
    last_sent: str
    listed: str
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

    @property
    def cancels(self) -> dict[str, int]:
        """The results that it cancels, and for how many lines of each it can speak."""
        return {key: -int(lines) for key, lines in _RESULT.findall(self.listed) if int(lines) <= 0}

    @property
    def results(self) -> _Results:
        lines = status.filled_lines(self.text)
        sizes = [(key, int(size)) for key, size in _RESULT.findall(self.listed) if int(size) > 0]
        if sum(size for _, size in sizes) != len(lines):
            return {"": lines}
        results, unread = defaultdict[str, list[str]](list), iter(lines)
        for key, size in sizes:
            results[key] += islice(unread, size)
        return dict(results)

    def with_only(self, results: _Results) -> "Version":
        if results == self.results:
            return self
        listed = " ".join(f"{key}:{len(lines)}" for key, lines in results.items() if key)
        return replace(self, listed=listed, text="\n".join(line for lines in results.values() for line in lines))


def settle_report(versions: list[Version]) -> dict[int, dict[str, str]]:
    """The cells of each row. At most one of them is final or preliminary."""
    copies: dict[object, list[Version]] = {}
    for one in sorted(versions, key=lambda one: (one.sent, one.text)):
        words = "" if one.stated == WITHDRAWN else one.text  # A notice's row may have given up its own.
        copies.setdefault((one.time, one.stated, one.parts, one.listed, words, one.unreadable), []).append(one)
    if len(copies) > MOST_VERSIONS:
        return {one.row: _cells(resulting_status(one.stated), [one], doubt=_TOO_MANY) for one in versions}
    distinct = [_copy_that_counts(same, versions) for same in copies.values()]
    history = _History(distinct)
    cells = {
        one.row: _cells(WITHDRAWN if counted.row in history.withdrawn else SUPERSEDED, [one])
        for counted, same in zip(distinct, copies.values(), strict=True)
        for one in same
    }
    return cells | history.current()


def _copy_that_counts(copies: list[Version], versions: list[Version]) -> Version:
    """A message that is sent again is no new version, unless only the order of sending sets it apart from another."""
    first, last = copies[0], max(copies, key=lambda one: one.last_sent or one.sent)
    last = replace(last, sent=last.last_sent or last.sent)
    rivals = {one for one in versions if (one.time, one.stated) == (first.time, first.stated)} - set(copies)
    return last if any(first.sent < sent < last.sent for one in rivals for sent in (one.sent, one.last_sent)) else first


def _cells(stated: str, joined: list[Version], lacks: Iterable[str] = (), doubt: str = "") -> dict[str, str]:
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


def _places(versions: list[Version]) -> dict[int, tuple[str, bool, int, str, str]]:
    """What orders the versions, by row. Where one has a date without a time, the stages of a report order that day."""
    is_timed = all(one.when for one in versions)
    times = {one.row: one.when if is_timed else "" for one in versions}
    stages = {one.row: _LIFE.index(one.stated if one.stated in _LIFE else PRELIMINARY) for one in versions}
    first_day = min((times[one.row][:10] for one in versions if one.stated == FINAL), default="")
    for one in versions:
        # A date is the lab's own, and a time is in UTC, where an evening's original may fall on the next day.
        if one.amends and one.when.endswith(_MIDNIGHT) and one.when[:10] < first_day == one.sent[:10]:
            times[one.row] = first_day + _MIDNIGHT
    vague = {(time[:10], stages[row]) for row, time in times.items() if time.endswith(_MIDNIGHT)}
    days = {day for day, _ in vague}
    return {
        one.row: (
            time[:10] if time[:10] in days else time,
            one.is_addendum or one.stated == WITHDRAWN,
            stages[one.row],
            "" if (time[:10], stages[one.row]) in vague else time,
            one.sent,
        )
        for one, time in zip(versions, times.values(), strict=True)
    }


class _History:
    """Plays a report's versions in order. What is left standing of them makes up the report as it is now."""

    def __init__(self, versions: list[Version]) -> None:
        self._places = _places(versions)
        self._ordered = sorted(versions, key=lambda one: (self._places[one.row], len(one.text), one.text, one.listed))
        self._standing: list[Version] = []
        self._doubts: dict[int, str] = {}
        self.withdrawn: set[int] = set()
        for at, version in enumerate(self._ordered):
            if version.stated == WITHDRAWN:
                self._withdraw(version, self._ordered[:at])
            elif version.stated != SUPERSEDED:
                self._add(version)

    def current(self) -> dict[int, dict[str, str]]:
        standing = list(self._standing)
        if not standing:
            return {}
        if standing[-1] not in self._ordered:
            # Its row must keep the lines that were cancelled, so the notice's row takes those that are left.
            notice = next(one for one in reversed(self._ordered) if one.stated == WITHDRAWN)
            standing.append(replace(notice, text=""))
        *earlier, last = standing
        kept = [last]
        for one in reversed(earlier):
            if not any(_repeats(later.text, one.text) for later in kept):
                kept.insert(0, one)
        verified = max((at for at, one in enumerate(standing) if one.stated == VERIFIED), default=0)
        is_draft = any(resulting_status(one.stated) == PRELIMINARY for one in standing[verified:])
        lacks = {
            NO_REPORT: all(one.is_addendum or one.stated == VERIFIED for one in self._standing),
            EARLIER_PART: any(one.unreadable for one in earlier),
        }
        doubt = next((self._doubts[one.row] for one in standing if one.row in self._doubts), "")
        return {last.row: _cells(PRELIMINARY if is_draft else FINAL, kept, filter(lacks.get, lacks), doubt)}

    def _add(self, version: Version) -> None:
        replaced = _concerned(version, self._standing)
        if version.only_adds:
            # It replaces nothing but its own draft.
            drafts = (one for one in replaced if one.stated == PRELIMINARY and one.is_addendum == version.is_addendum)
            replaced = [] if version.stated == VERIFIED else list(drafts)
        elif version.stated == CORRECTED:
            replaced = replaced or self._standing
        standing = []
        for one in self._standing:
            if one not in replaced:
                standing.append(one)
            elif _repeats(version.text, one.text):
                continue
            elif self._places[one.row] == self._places[version.row]:
                standing.append(one)
                self._doubts[one.row] = _TIED
            elif rest := _left_out(version, one):
                # A lab may send only what has changed, or send all and leave out what was wrong. Nothing says which.
                standing.append(one.with_only(rest))
                self._doubts[one.row] = _NOT_RESENT
        self._standing = [*standing, version]

    def _withdraw(self, notice: Version, earlier: list[Version]) -> None:
        """OBR-25 speaks for a whole order, and OBX-11 for its own result."""
        time = self._places[notice.row][0]
        rows = {
            one.row
            for one in (earlier if notice.cancels else _concerned(notice, earlier))
            if not (time == self._places[one.row][0] != "" and "" < notice.sent < one.sent)  # which is issued anew
        }
        concerned = [one for one in self._standing if one.row in rows]
        left = {one.row: one.with_only(rest) for one in concerned if (rest := _not_cancelled(notice, one))}
        if notice.cancels:
            left |= {one.row: one for one in concerned if (one.unreadable or not one.text) and one.row not in left}
            found, kept = ({key for one in some for key in one.results} for some in (concerned, left.values()))
            is_unclear = any(key in kept or (lines and key not in found) for key, lines in notice.cancels.items())
            if is_unclear or any(part.endswith(status.DIAGNOSIS_PART) for part in notice.parts):
                self._doubts |= dict.fromkeys(left, _CANCELLED)
        elif all(one.is_addendum for one in left.values()):
            left = {}
        self.withdrawn |= {notice.row, *({one.row for one in concerned} - set(left) if left else rows)}
        self._standing = [left.get(one.row, one) for one in self._standing if one.row in left or one.row not in rows]


def _concerned(version: Version, earlier: list[Version]) -> list[Version]:
    """One accession can have several orders, such as histology and flow cytometry, each with versions of its own."""
    addenda = [one for one in earlier if one.is_addendum]
    if version.is_addendum:
        return addenda
    reports = [one for one in earlier if not one.is_addendum]
    same_order = [one for one in reports if one.parts & version.parts or not (one.parts and version.parts)]
    return same_order + addenda if same_order else []


def _not_cancelled(notice: Version, version: Version) -> _Results:
    results = version.results.items()
    if cancels := notice.cancels:
        return {key: lines for key, lines in results if len(lines) > cancels.get(key, 0)}
    if notice.is_addendum or not (notice.parts and version.parts):
        return {}
    return {key: lines for key, lines in results if key and key.partition("|")[0] not in notice.parts}


def _left_out(version: Version, replaced: Version) -> _Results:
    """The results and specimens of an earlier version that this one neither sends again nor cancels."""
    old, new = _not_cancelled(version, replaced) if version.cancels else replaced.results, version.results
    is_draft = replaced.stated == PRELIMINARY
    if is_draft and (replaced.is_addendum or (len(new) >= len(old) and len(version.text) >= len(replaced.text))):
        return {}
    if replaced.is_addendum:
        return old
    if "" in old or "" in new:
        if version.parts and replaced.parts - version.parts and not is_draft:
            return old
        old, new = ({"": status.filled_lines(one.text)} for one in (replaced, version))
    left = {}
    for key, lines in old.items():
        if (resent := set(_specimens(new.get(key, []))) - {""}) and any(_specimens(lines)):
            left[key] = [line for line, name in zip(lines, _specimens(lines), strict=True) if name not in {*resent, ""}]
        elif key not in new or (version.listed.startswith(status.EXCERPT) and len(new[key]) < len(lines)):
            left[key] = lines
    return {key: lines for key, lines in left.items() if not _repeats(version.text, "\n".join(lines))}


def _specimens(lines: list[str]) -> Iterator[str]:
    """The letter or number of the specimen that each line is about; blank above the first."""
    name = ""
    for found in map(_SPECIMEN.match, lines):
        name = found[1] or found[2] if found else name
        yield name


def _repeats(later: str, earlier: str) -> bool:
    """Whether the later text has all of the earlier one."""
    earlier_lines, later_lines = ({line.strip() for line in status.filled_lines(text)} for text in (earlier, later))
    return " ".join(earlier.split()) in " ".join(later.split()) or earlier_lines <= later_lines
