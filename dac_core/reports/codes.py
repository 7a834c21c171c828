"""One spelling for each code: C50, C50.9, 8500, and a single character for behavior, laterality and grade."""

import re
from collections.abc import Callable
from functools import lru_cache

NOT_REPORTABLE = "not reportable"

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "<na>", ".", "-", "--", "?", "[not available]"}
_NOT_REPORTABLE = re.compile(r"(not|non)[ _-]?reportable")

# A code may be followed by its name, as in "C50.9 - Breast", but not by a second code.
_NAME = r"(?:(?:\s+|\s*[-–:=(]\s*)(?!.*(?:\bc\d\d|\d{4}))[-–:=(\s]*[a-z].*)?"
_TOPOGRAPHY = re.compile(rf"c?\s?(\d\d)(?:[.,\s]?(\d))?{_NAME}")
_MORPHOLOGY = re.compile(rf"(?:m[-\s]?)?([89]\d\d\d)(?:[.,]0+|\s*[/-]?\s*([012369])(?:(?<!0)/?([1-9]))?)?{_NAME}")
_DIGIT = re.compile(r"0?(\d)(?:[.,]0+)?(?:\s*[-–:=(]\s*[a-z][^\d]*)?")

_ONLY_SUBSITE_IS_9 = {1, 7, 12, 19, 20, 23, 33, 37, 52, 55, 56, 58, 61, 64, 65, 66, 73, 80}


def _words(spellings: dict[str, str]) -> dict[str, str]:
    return {word: code for code, words in spellings.items() for word in (code.lower(), *words.split("|")) if word}


_LATERALITY = _words(
    {
        "0": "not paired|unpaired|not a paired site",
        "1": "r|rt|right|right side",
        "2": "l|lt|left|left side",
        "3": "one side|unilateral|one side, not specified",
        "4": "b|both|bilateral|both sides",
        "5": "midline",
        "9": "unknown|paired, side unknown",
    }
)
_BEHAVIOR = _words(
    {
        "0": "benign",
        "1": "uncertain|borderline",
        "2": "in situ|insitu|noninvasive|non invasive",
        "3": "malignant|invasive|malignant primary|malignant, primary",
        "6": "metastatic|malignant metastatic|malignant, metastatic",
        "9": "",
    }
)
_NUMERALS = {"1": "i", "2": "ii", "3": "iii", "4": "iv", "9": "x|unknown|not stated"}
_GRADE = _words(_NUMERALS) | _words(
    {
        "1": "well differentiated",
        "2": "moderately differentiated",
        "3": "poorly differentiated",
        "4": "undifferentiated|anaplastic",
        "5": "t cell",
        "6": "b cell",
        "7": "null cell",
        "8": "nk cell",
    }
)
# Since 2018 a grade's meaning depends on the site, so words such as "well differentiated" name no one code.
_SITE_SPECIFIC_GRADE = _words(_NUMERALS) | _words(dict.fromkeys("58ABCDEHLMS", ""))

_SPLITS = _words(
    {
        "train": "training",
        "validation": "val|valid|validate|dev|development",
        "tuning": "tune",
        "calibration": "cal|calib|calibrate",
        "test": "testing|holdout|hold out|held out",
        "external": "ext|external test",
    }
)


@lru_cache(maxsize=20_000)
def read_label(task: str, written: str) -> tuple[tuple[str, str], ...] | None:
    """The (task, code) pairs that a cell states: none if it is blank, and None if it isn't understood.

    One cell can state two: C50.9 gives a site and a subsite, and 8500/3 a histology and a behavior.
    """
    value = " ".join(written.split()).casefold()
    if value in _MISSING and not (value == "-" and task not in _READERS):
        return ()
    if _NOT_REPORTABLE.fullmatch(value):
        return tuple((name, NOT_REPORTABLE) for name in (("site", task) if task == "subsite" else (task,)))
    if task not in _READERS:
        return ((task, re.sub(r"^(-?\d+)\.0$", r"\1", " ".join(written.split()))),)
    codes = _READERS[task](task, value)
    return tuple(codes.items()) or None


def normalise(task: str, written: str) -> str | None:
    """The task's code in our spelling: "" if the cell states none, and None if it isn't understood."""
    stated = read_label(task, written)
    return None if stated is None else dict(stated).get(task, "")


def is_placeholder(key: str) -> bool:
    """Whether a cell that should identify something only says that it is unknown."""
    return key.strip().casefold() in _MISSING or key.strip().casefold() in ("unknown", "unk", "none", '""')


@lru_cache(maxsize=100)
def normalise_split(written: str) -> str | None:
    value = _plain(written)
    return "" if value in _MISSING else _SPLITS.get(value)


@lru_cache(maxsize=20_000)
def normalise_year(written: str) -> str | None:
    """The year of a year or a date, which must have all four digits."""
    if written.casefold() in _MISSING:
        return ""
    found = re.match(r"((?:19|20)\d\d)(?:(?:\d\d){0,5})(?!\d)", written)
    found = found or re.search(r"(?<=[-/., ])((?:19|20)\d\d)(?!\d)", written)
    return found[1] if found else None


def naaccr_spelling(task: str, code: str) -> str:
    """A code as a NAACCR record holds it: C509 for C50.9."""
    return code.replace(".", "") if task == "subsite" else code


def _topography(task: str, value: str) -> dict[str, str]:
    found = _TOPOGRAPHY.fullmatch(value)
    if not found or int(found[1]) > 80:
        return {}
    site, digit = f"C{found[1]}", found[2]
    # As bare numbers, 19 may be C01.9 without its zero, and 50.0 may be C50 after a spreadsheet.
    if not value.startswith("c") and (not digit if task == "subsite" else re.fullmatch(r"\d\d[.,]0", value)):
        return {"site": site} if task == "site" else {}
    if not digit and task == "subsite" and int(found[1]) in _ONLY_SUBSITE_IS_9:
        digit = "9"
    return {"site": site, "subsite": f"{site}.{digit}"} if digit else {"site": site}


def _morphology(task: str, value: str) -> dict[str, str]:
    # A spreadsheet may show 8500 as 8,500.
    found = _MORPHOLOGY.fullmatch(re.sub(r"^([89])[,. '’](\d{3})(?!\d)", r"\1\2", value))
    # ICD-O's sixth digit is the grade: 8500/32.
    parts = zip(("histology", "behavior", "grade"), found.groups() if found else (), strict=False)
    return {name: code for name, code in parts if code}


def _plain(value: str) -> str:
    return " ".join(value.casefold().replace("-", " ").replace("_", " ").split())


def _one_of(spellings: dict[str, str], prefix: str = "") -> Callable[[str, str], dict[str, str]]:
    def read(task: str, value: str) -> dict[str, str]:
        value = re.sub(f"^(?:{prefix})", "", value)
        digit = _DIGIT.fullmatch(value)
        first, _, rest = _plain(value).partition(" ")
        code = spellings.get(digit[1] if digit else _plain(value))
        if code is None and spellings.get(first) == spellings.get(rest.strip("()")):
            code = spellings.get(first)
        return {task: code} if code else {}

    return read


_GRADE_PREFIX = r"grade\s*|g\s*(?=[\divx])"
_READERS: dict[str, Callable[[str, str], dict[str, str]]] = {
    "site": _topography,
    "subsite": _topography,
    "histology": _morphology,
    "laterality": _one_of(_LATERALITY),
    "behavior": _one_of(_BEHAVIOR, "/"),
    "grade": _one_of(_GRADE, _GRADE_PREFIX),
    "grade_clinical": _one_of(_SITE_SPECIFIC_GRADE, _GRADE_PREFIX),
    "grade_pathological": _one_of(_SITE_SPECIFIC_GRADE, _GRADE_PREFIX),
}
