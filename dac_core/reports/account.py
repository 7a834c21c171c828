"""What a read took, skipped or didn't understand."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

NOT_UNDERSTOOD = "not understood"
_MOST_LISTED = 8
_AMBIGUOUS = (
    "took no labels, as the match is ambiguous (the rows disagree, or another lab's or patient's report has the same "
    "id): {}"
)
_OF_ANOTHER = (
    "took no labels, as the equal id is of another lab, patient or kind (an MRN is no patientIdNumber): {}. If they "
    "are the same, give both files the same headers and lab names, or take no column as the registry"
)


@dataclass
class JoinCounts:
    """How the reports met a file of labels."""

    label_rows: int = 0
    keys: list[str] = field(default_factory=list)
    matched: int = 0
    matched_loosely: int = 0
    unmatched: int = 0
    ambiguous: list[str] = field(default_factory=list)
    of_another: list[str] = field(default_factory=list)
    """Reports whose id is on a label row too, but with another issuer, kind of id or patient."""
    unused_label_rows: int = 0
    replaced: int = 0

    def lines(self) -> list[str]:
        keys = " or ".join(self.keys)
        first = f"Joined {count(self.label_rows, 'label row')} by {keys}: {count(self.matched, 'report')} matched."
        others = {
            "report|matched only with case, leading zeros and file endings ignored": self.matched_loosely,
            "report|matched no label row": self.unmatched,
            f"report|{_AMBIGUOUS.format(quoted(self.ambiguous))}": len(self.ambiguous),
            f"report|{_OF_ANOTHER.format(quoted(self.of_another))}": len(self.of_another),
            "label row|matched no report": self.unused_label_rows,
            "label|in the reports' own file differed from the labels' file, which was followed": self.replaced,
        }
        return [first, *(f"{count(number, what)}." for what, number in others.items() if number)]


@dataclass
class Account:
    """What was read, skipped or not understood, and why."""

    files: int = 0
    reports: int = 0
    columns: dict[str, list[str]] = field(default_factory=dict)
    """Our name of a column, and the headers that were taken as it."""
    other_columns: list[str] = field(default_factory=list)
    unreadable: Counter[str] = field(default_factory=Counter)
    """Reports that are kept without text, by reason."""
    partly_read: Counter[str] = field(default_factory=Counter)
    """Reports whose text lacks something, by what it lacks."""
    not_current: Counter[str] = field(default_factory=Counter)
    """Reports that are not final, by status."""
    read_by_ocr: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """Rows, files and parts that are not reports, by kind."""
    skipped_names: dict[str, list[str]] = field(default_factory=dict)
    """For each kind, the ids or names of those that have one."""
    refused: dict[tuple[str, str], Counter[str]] = field(default_factory=dict)
    """For each column and cause, the values that were left blank."""
    conflicts: Counter[str] = field(default_factory=Counter)
    """For each task, the reports whose label disagrees with what another column implies."""
    duplicate_ids: int = 0
    duplicate_texts: int = 0
    join: JoinCounts | None = None
    not_unicode: dict[str, str] = field(default_factory=dict)
    """The files whose code page was assumed, each with the characters that depend on it."""
    assumptions: dict[str, None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)

    def skip(self, kind: str, name: str) -> None:
        self.skipped[kind] += 1
        if name:
            self.skipped_names.setdefault(kind, []).append(name.encode(errors="replace").decode())

    def refuse(self, column: str, written: str, cause: str = NOT_UNDERSTOOD) -> None:
        self.refused.setdefault((column, cause), Counter())[written] += 1

    def took(self, name: str, header: str) -> None:
        if header not in self.columns.setdefault(name, []):
            self.columns[name].append(header)

    def lines(self) -> list[str]:
        """The account as plain sentences."""
        unread = self.unreadable.total()
        rest = f"; {unread:,} more could not be read" if unread else ""
        lines = [f"Read {count(self.reports - unread, 'report')} from {count(self.files, 'file')}{rest}."]
        if taken := [name if one == [name] else f"{name} from {quoted(one)}" for name, one in self.columns.items()]:
            lines.append(f"Columns taken: {'; '.join(taken)}.")
        if self.other_columns:
            lines.append(f"Other columns: {quoted(self.other_columns)}.")
        lines += _reason_lines(self.unreadable, "without text")
        lines += _reason_lines(self.partly_read, "as read only in part")
        lines += (f"Kept {count(number, 'report')} as {status}." for status, number in self.not_current.items())
        if self.read_by_ocr:
            lines.append(f"Read {count(self.read_by_ocr, 'report')} by OCR, which misreads words.")
        lines += [*self.skipped_lines(_MOST_LISTED), *self.assumed_lines(), *(self.join.lines() if self.join else ())]
        for (column, cause), values in self.refused.items():
            examples = quoted(value for value, _ in values.most_common())
            why = f"as {cause}: {examples}" if cause == NOT_UNDERSTOOD else f"({examples}): {cause}"
            lines.append(f"Left {count(values.total(), f'{column} value')} blank {why}.")
        for task, number in self.conflicts.items():
            reports = count(number, "report")
            lines.append(f"In {reports} the {task} disagrees with another column's code; both are kept.")
        for number, what in ((self.duplicate_ids, "id"), (self.duplicate_texts, "text")):
            if number:
                lines.append(f"Kept {count(number, 'report')} with the same {what} as an earlier one.")
        return lines + self.notes

    def skipped_lines(self, most: int = 200) -> list[str]:
        listed = {kind: f": {quoted(names, most)}" for kind, names in self.skipped_names.items()}
        return [f"Skipped {count(number, kind)}{listed.get(kind, '')}." for kind, number in self.skipped.items()]

    def assumed_lines(self) -> list[str]:
        """What the files left open, and how it was taken."""
        characters = " ".join(list(dict.fromkeys("".join(self.not_unicode.values())))[:_MOST_LISTED])
        encoding = (
            f"Assumed the encoding Windows-1252 for {quoted(self.not_unicode)}, which gives {characters}. "
            "If those characters are wrong, name the encoding, as in --encoding windows-1250."
        )
        return [encoding, *self.assumptions] if self.not_unicode else list(self.assumptions)

    def __str__(self) -> str:
        return "\n".join(self.lines())


def _reason_lines(reasons: Counter[str], kept_how: str) -> Iterable[str]:
    listed = reasons.most_common(_MOST_LISTED)
    for reason, number in listed:
        yield f"Kept {count(number, 'report')} {kept_how}: {reason}."
    if rest := reasons.total() - sum(number for _, number in listed):
        yield f"Kept {count(rest, 'more report')} {kept_how}; each has its reason beside it."


def count(number: int, noun: str) -> str:
    """A number with its noun; "row|above the header" puts the plural ending before the bar."""
    head, _, tail = noun.partition("|")
    return f"{number:,} {head}{'' if number == 1 else 's'} {tail}".rstrip()


def quoted(values: Iterable[str], most: int = _MOST_LISTED) -> str:
    """The first few values in quotes, and how many more there are."""
    shown = [f"'{value if len(value) <= 40 else value[:40] + '…'}'" for value in values]
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")
