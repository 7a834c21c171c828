"""What a text's own words tell, whatever its format: that it is pathology's, or that it is of several patients."""

import re
from collections.abc import Sequence

from dac_core.reports.formats.extract import Extract

# HL7's table 0074 of diagnostic services, then LOINC's and SNOMED's codes for radiology.
_IMAGING_CODES = {"RAD", "CT", "NMR", "NMS", "RX", "XRC", "CUS", "OUS", "VUS", "RUS", "IMG"}
_IMAGING_CODES |= {"LP29684-5", "18748-4", "18726-0", "68604-8", "394914008", "363679005"}
_IMAGING = re.compile(r"(?i:radiolog|radiograph|\bimaging|x-ray|ultrasound|mammogra|tomograph)|\b(CT|MRI?|PET|XR)\b")
_PATHOLOGY = re.compile(r"(?i:patholog|cytolog|histolog)|^(SP|CP|PAT|LP7839-6|1152[69]-[15]|6056[789]-[135])$")
_SAMPLING = re.compile(
    r"(?i)biops|\bbx\b|aspirat|\bfna|specimen|(?<!soft )tissue|\bcores?\b|excision|guid|needle|sampl|punct|centesis"
)
_WORDS_OF_PATHOLOGY = re.compile(
    r"(?i)microscop|histolog|cytolog|immunohist|(final|pathologic\w*) diagnosis|gross description"
    r"|(biops\w+|\bcores?|aspirat\w+|excision|ectomy)\s*:"
)
_WORDS_OF_RADIOLOGY = re.compile(
    r"(?i)impression|findings|contrast|enhanc|opaci|attenuat|echo|uptake|nodul|effusion|fractur|-rads|\bviews?\b|\bscan"
)
_TUMOR = re.compile(
    r"(?i)(carcin|sarc|lymph|melan|myel|gli|blast|cyt|theli|semin|meningi|thym|ependym)oma|carcinoid|leuka?emi"
    r"|malignan|neoplas|metasta|in situ"
)

_NUMBER = r"(?: ?(?:number|no\b|id\b))?[ \t:#.]*([a-z]{0,4}-?\d[\w/.-]*)"
_WORD = r"[^\W\d_][\w'-]*"
_NAME = (
    rf"[ \t]*:[ \t]*({_WORD}, ?{_WORD}\b(?! ?[:#])|{_WORD}(?: {_WORD}\.?)?? {_WORD}(?=[\t\r\n,;]| [ (|]| \w+ ?[:#]))"
)
_OF_A_PATIENT = (
    re.compile(rf"\b(?:mrn|mr(?= ?#)|medical record|(?:patient|hospital)(?= ?(?:id|no|number|#))){_NUMBER}"),
    re.compile(rf"\b(?:dob|date of birth|birth ?date){_NUMBER}"),
    re.compile(rf"(?:\bpatient(?:'?s? name)?|^ *name){_NAME}", re.MULTILINE),
)
_ACCESSIONS = (
    re.compile(rf"\b(?:accession|case(?= ?(?:id|no|number|#|:))){_NUMBER}"),
    re.compile(r"^(s[a-z]?-?\d\d-\d+|[a-z]{1,3}-?\d\d-\d{3,})", re.MULTILINE),
)
_OF_ANOTHER = re.compile(r"\b(outside|prior|previous|original|referring|their|other|see) (\w+ )?\Z")
_DIAGNOSIS_HEADING = re.compile(r"diagnosis[ \t]*[:\n]")


def as_pathology(
    extract: Extract, categories: Sequence[str], titles: Sequence[str], *, of_any_kind: bool = False
) -> Extract | None:
    """The report, which is held if it may not be pathology's, or None if it surely isn't.

    Labs title a biopsy by the imaging that guided it, so a title alone never skips a report. ``of_any_kind`` is for a
    document, which unlike a lab's result may be a letter or a note unless it says otherwise.
    """
    names, text = [name for name in (*categories, *titles) if name], extract.text
    if any(map(_PATHOLOGY.search, names)):
        return extract
    is_sampling = any(map(_SAMPLING.search, titles))
    if any(map(_names_imaging, categories)):
        is_other = not is_sampling
    elif of_any_kind and names:
        is_other = not (is_sampling or names_a_tumor(text))
    elif any(map(_names_imaging, titles)) and not is_sampling:
        is_other = not names_a_tumor(text) and bool(_WORDS_OF_RADIOLOGY.search(text) or extract == Extract())
    else:
        return extract
    if is_other and not _WORDS_OF_PATHOLOGY.search(text):
        return None
    return extract.also_lacking("its title or category is not pathology, but its text may be")


def names_a_tumor(text: str) -> bool:
    """Only a reason to look: what a report diagnoses is for the diagnosis reader to say."""
    return bool(_TUMOR.search(text))


def several_reports(text: str) -> str:
    """Why this seems to be several reports run together, or ""."""
    lower = text.lower()
    if any(_has_several(label, lower) for label in _OF_A_PATIENT):
        return "the text names several patients; give each report a file or row of its own"
    if any(_has_several(label, lower) for label in _ACCESSIONS) and len(_DIAGNOSIS_HEADING.findall(lower)) > 1:
        return "the text has several accession numbers and diagnoses; give each report a file or row of its own"
    return ""


def _names_imaging(name: str) -> bool:
    return name in _IMAGING_CODES or bool(_IMAGING.search(name))


def _has_several(label: re.Pattern[str], text: str) -> bool:
    """Each page's header repeats the patient, perhaps in another order or without leading zeros."""
    own = (one[1] for one in label.finditer(text) if not _OF_ANOTHER.search(text, one.start() - 30, one.start()))
    return len({frozenset(word.lstrip("0") for word in re.findall(r"\w+", value)) for value in own}) > 1
