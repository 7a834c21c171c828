"""The names of a report table's columns, and the headers that registries use for them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from dac_core.errors import InputError

STANDARD_TASKS = ("site", "subsite", "histology", "laterality", "behavior", "grade")
RECOGNISED_TASKS = (*STANDARD_TASKS, "grade_clinical", "grade_pathological")
TUMOR_TASKS = ("site", "subsite", "histology", "laterality", "behavior")  # every reportable tumor has them all
KEY_COLUMNS = ("report_id", "patient_id", "tumor_id", "accession")
ISSUER_COLUMNS = ("patient_id_type", "patient_issuer", "report_issuer")
SOURCE_FILE = "source_file"  # of a report that an intake read
ID_BY_FILE_NAME = "id_by_file_name"  # "yes" where a report's id is only its file's name
ID_BY_POSITION = "id_by_position"  # "yes" where a report has no id of its own
SPECIMEN_DATE = "specimen_date"  # YYYY-MM-DD, or as much of that as is sure
METADATA_COLUMNS = ("registry", "year", SPECIMEN_DATE, "split")
# Two values of patient_id_type: a hospital's number for a patient, and a cancer registry's.
MRN, REGISTRY_NUMBER = "MRN", "registry number"
REVIEW_STATUS = "review_status"  # in the export of a review, on every row
RESERVED_CLASSES = ("abstain", "confidence")

_RESERVED_NAMES = {*KEY_COLUMNS, "text", "auto_coded", "held_reason", "policy", "role", "row", "batch", "split"}
_RESERVED_NAMES |= {"unreadable", REVIEW_STATUS, "uncertified_fields", "word_count", "unknown_share", "unusable"}
_RESERVED_NAMES |= {"report_status", "coding_rules"}
_RESERVED_ENDINGS = ("_confidence", "_abstained", "_source", "_suggested", "_shortlist")

# Patterns over header_key(header), the most telling first: of two candidates, the earlier pattern wins.
_NUMBER = "(id|no|num|number|nr)"
_MRN = f"(patient|pat|pt)?mrn|medicalrecord{_NUMBER}"
_CODE = "(code)?(icdo3?)?(code)?"
_TAKEN = "(specimen|spec|sample)?(collect(ion|ed)?|coll|taken|obtained)|specimen|sample|sampling|biopsy"
_DATE = "(date|dt)(time)?|dttm"
_PATTERNS = {
    "report_id": (
        f"report{_NUMBER}|path(ology)?reportid",
        f"(record)?(document|doc|record|note){_NUMBER}",
        "id|filename",
    ),
    "patient_id": (f"(patient|pat|pt|person)(id)?{_NUMBER}", "patient", _MRN),
    "tumor_id": (f"tumou?r(record)?{_NUMBER}", "sequencenumber(central)?"),
    "accession": (f"(path|pathology|specimen)?accession{_NUMBER}?", "path(ology)?report(no|number)1?|specimen(id|no)"),
    "registry": (f"registry({_NUMBER}|name)?", "reportingfacility|facility|institution|hospital|laboratory|lab"),
    "year": ("year", "(diagnosis|dx)year|year(of)?(diagnosis|dx)", "date(of)?(diagnosis|dx)|(diagnosis|dx)date"),
    SPECIMEN_DATE: (
        f"({_TAKEN})({_DATE})|(path)?({_DATE})(of)?({_TAKEN})1?|collected(at|on)?",
        f"(procedure|surgery|service|observation|effective)({_DATE})|dateof(procedure|surgery|service)",
        "date",
    ),
    "split": ("split",),
    "site": ("site", f"(icdo3?)?site{_CODE}|(cancer|tumou?r)sitecode"),
    "subsite": (f"subsite{_CODE}", f"primarysite{_CODE}", f"(icdo3?)?topography{_CODE}"),
    "histology": ("histology", f"(icdo3?)?(histology|histologic(al)?type|morphology){_CODE}"),
    "laterality": ("laterality(code)?", "side"),
    "behavior": (f"(icdo3?)?behaviou?r{_CODE}",),
    "grade": ("grade(code)?", "(tumou?r|histologic(al)?)grade"),
    "grade_clinical": ("gradeclinical|clinicalgrade",),
    "grade_pathological": ("gradepathologic(al)?|pathologic(al)?grade",),
}
_WHOLE_TEXT = re.compile(
    r"((full|free|raw|path|pathology)?(report|document|note)?(full)?text|(path|pathology|full)?report(body)?|narrative)"
    r"(part)?\d*"
)
_SECTION = re.compile(
    r"textpath.+|textdxprocpath|textstagingparams|(path|text)?("
    r"(final|formal|pathologic|pathological)?(diagnosis|dx)|(clinical|relevant)?(history|hx)|clinicalinformation"
    r"|(gross|macroscopic|macroscopy|macro|microscopic|microscopy|micro)(description|desc|examination|pathology)?"
    r"|(natureof)?specimens?|comments?|addendum|addenda|synoptic(report)?|conclusion|impression|findings)(text)?\d*"
)

_ADDENDUM = re.compile(
    r"addend|amend|supplement|correct(ion|ed)|revis(ion|ed)|additional(report|finding|diagnos|result)"
)
_NOT_PROSE = re.compile(rf".*(date|time|dttm|by|author|status|flag|count|type|code|{_NUMBER})|(date|has|is).*")
_STATES_RESULTS = re.compile(r"micro|synoptic|conclusion|impression|findings")
_MAY_BE_THE_REGISTRARS = re.compile(r"diagnosis|dx|comment")

ColumnChoices = Mapping[str, str | Sequence[str]]


@dataclass(frozen=True)
class ColumnRoles:
    """What each column of one table is taken as, by position."""

    text: tuple[int, ...]
    named: dict[str, int]
    other: dict[str, int]

    @property
    def has_labels(self) -> bool:
        return not self.named.keys().isdisjoint(RECOGNISED_TASKS)


def header_key(header: str) -> str:
    """A header without its case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", header.casefold().replace("#", "no"))


def as_headers(choice: str | Sequence[str]) -> tuple[str, ...]:
    return (choice,) if isinstance(choice, str) else tuple(choice)


def find_header(wanted: str, headers: Sequence[str]) -> int | None:
    """The position of a header that the user typed: as typed, or else in any case and punctuation."""
    if wanted in headers:
        return headers.index(wanted)
    key = header_key(wanted)
    return next((at for at, header in enumerate(headers) if key and header_key(header) == key), None)


@lru_cache(maxsize=4096)
def recognise(header: str) -> str | None:
    """Our name for a header, or None."""
    key = header_key(header)
    if _WHOLE_TEXT.fullmatch(key) or _SECTION.fullmatch(key):
        return "text"
    return next((name for name, patterns in _PATTERNS.items() if re.fullmatch("|".join(patterns), key)), None)


@lru_cache(maxsize=4096)
def patient_id_type(header: str) -> str:
    """The kind of patient id that a header or NAACCR item names, or ""."""
    key = header_key(header)
    return REGISTRY_NUMBER if key == "patientidnumber" else MRN if re.fullmatch(_MRN, key) else ""


def is_whole_text(header: str) -> bool:
    """Whether the header names a whole report, not a section of one."""
    return bool(_WHOLE_TEXT.fullmatch(header_key(header)))


@lru_cache(maxsize=4096)
def is_addendum(header: str) -> bool:
    key = header_key(header)
    return bool(_ADDENDUM.search(key)) and not _NOT_PROSE.fullmatch(key)


def adds_to_text(header: str) -> bool:
    """Whether only a pathologist would write this column, which may then hold a diagnosis that the text lacks."""
    return is_addendum(header) or (recognise(header) == "text" and bool(_STATES_RESULTS.search(header_key(header))))


@lru_cache(maxsize=4096)
def is_diagnosis_or_comment(header: str) -> bool:
    return recognise(header) == "text" and bool(_MAY_BE_THE_REGISTRARS.search(header_key(header)))


def column_roles(headers: Sequence[str], choices: ColumnChoices) -> ColumnRoles:
    """Give each header its role. The user's choices come first; an empty choice turns recognition off for that name."""
    chosen = {
        name: [at for header in as_headers(choice) if (at := find_header(header, headers)) is not None]
        for name, choice in choices.items()
    }
    taken = {at for positions in chosen.values() for at in positions}
    free = {at: header_key(header) for at, header in enumerate(headers) if at not in taken}
    text = chosen["text"] if "text" in chosen else _text_positions(free)
    named = {name: positions[0] for name, positions in chosen.items() if positions and name != "text"}
    for name, patterns in _PATTERNS.items():
        matches = [at for pattern in patterns for at, key in free.items() if re.fullmatch(pattern, key)]
        # A header chosen for the labels' file is absent from the reports' file, which may have its own.
        if matches and name not in named and any(as_headers(choices.get(name, name))):
            named[name] = matches[0]
    used = {*text, *named.values()}
    ours = {"text", *_PATTERNS, *named}
    other = {
        f"{header} (as given)" if header in ours else header: at for at, header in enumerate(headers) if at not in used
    }
    return ColumnRoles(tuple(text), named, other)


def _text_positions(keys: Mapping[int, str]) -> list[int]:
    # Beside a whole report, a "diagnosis" or "comment" column may well be the registrar's, and give the answer away.
    whole = [at for at, key in keys.items() if _WHOLE_TEXT.fullmatch(key)]
    return whole or [at for at, key in keys.items() if _SECTION.fullmatch(key)]


def check_task_name(task: str) -> None:
    """Refuse a name that the prediction table uses for something else."""
    if not task.strip():
        raise InputError("A task needs a name.")
    if "|" in task:
        raise InputError(f"A task can't have '|' in its name, as '{task}' has. Rename the column.")
    if task.casefold() in _RESERVED_NAMES or task.casefold().endswith(_RESERVED_ENDINGS):
        raise InputError(
            f"A task can't be called '{task}': the prediction table uses that name for something else. "
            "Rename the column."
        )
