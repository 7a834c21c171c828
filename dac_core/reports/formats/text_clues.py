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

# A header that is laid out as a table has each value on the line after its label. "2." there starts a list.
_GAP = r"(?: ?(?:number|no\b|id\b))?(?:[ \t:#.=|-]*|[ \t:#]*\n\s*(?!\d\d?[.)]\s))"
_NUMBER = rf"{_GAP}([a-z]{{0,8}}-?\d[\w/.-]*)"
_NUMBERED = r"(?= ?(?:id\b|no\b|number|#))"
_WORD = r"[^\W\d_][\w'-]*"
_NAME = rf"[ \t]*:\s*({_WORD}, ?{_WORD}\b(?! ?[:#])|{_WORD}(?: {_WORD}\.?)?? {_WORD}(?=[\t\r\n,;]| [ (|]| \w+ ?[:#]))"
_OF_A_PATIENT = (
    rf"\b(?:mrn|medical record|(?:mr|patient|pt|hospital){_NUMBERED}){_NUMBER}",
    rf"\b(?:dob|date of birth|birth ?date){_NUMBER}",
    rf"(?m)(?:\b(?:patient|pt\.?)(?:'?s? name)?|(?:^|\t|  ) ?name){_NAME}",
    rf"\b(?:surname|last name)[ \t]*:\s*({_WORD})",
)
_ACCESSIONS = (
    rf"\b(?:accession|case(?= ?(?:id|no|number|#|:))){_NUMBER}",
    r"(?m)^(s[a-z]?-?\d\d-\d+|[a-z]{1,3}-?\d\d-\d{3,})",
)
# Longer than a block's or a specimen's number, and without the letter of a part.
_LONG_NUMBER = rf"{_NUMBERED}{_GAP}([a-z]{{0,8}}-?\d[\d/-]{{3,}})"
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
        is_other = not (is_sampling or names_a_tumor(text) or extract.missing)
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
    if any(len(_values(label, lower)) > 1 for label in _OF_A_PATIENT):
        return "the text names several patients; give each report a file or row of its own"
    headings = [found.start() for found in _DIAGNOSIS_HEADING.finditer(lower)]
    if len(headings) < 2:
        return ""
    # Whatever a lab calls its numbers, the next report repeats the first one's labels above a diagnosis of its own.
    labels = [rf"\b{word}{_LONG_NUMBER}" for word, _ in re.findall(rf"\b([a-z]+){_LONG_NUMBER}", lower[: headings[0]])]
    is_repeated = any(_values(one, lower[: headings[-1]]) != _values(one, lower[: headings[0]]) for one in set(labels))
    if is_repeated or any(len(_values(label, lower)) > 1 for label in _ACCESSIONS):
        return "the text has several accession numbers and diagnoses; give each report a file or row of its own"
    return ""


def _names_imaging(name: str) -> bool:
    return name in _IMAGING_CODES or bool(_IMAGING.search(name))


def _values(label: str, text: str) -> set[frozenset[str]]:
    """Each page's header repeats the patient, perhaps in another order or without leading zeros."""
    own = (one[1] for one in re.finditer(label, text) if not _OF_ANOTHER.search(text, one.start() - 30, one.start()))
    return {frozenset(word.lstrip("0") for word in re.findall(r"\w+", value)) for value in own}
