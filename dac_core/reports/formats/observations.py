"""What HL7 and FHIR reports share: how their observations become lines of text."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from dac_core.reports.codes import read_label
from dac_core.reports.columns import recognise
from dac_core.reports.formats.extract import Extract
from dac_core.reports.identity import looks_like_ssn
from dac_core.reports.names import CodeNames

# LOINC codes of a pathology report's sections, and of the whole report.
_SECTIONS = {"22633-2", "22634-0", "22635-7", "22636-5", "22637-3", "22638-1", "22639-9", "33746-9", "35265-8"}
_SECTIONS |= {"11529-5", "11526-1", "60568-3", "60569-1"}
# The source, id and version of a synoptic template.
FORM_DETAILS = {"60572-5", "60573-3", "60574-1"}
_PERSONAL_CODES = {"45392-8", "45394-4", "54125-0", "56799-0", "21112-8", "45396-9"}
_PERSONAL = re.compile(
    r"(patient'?s? )?((first|last|middle|full|family|given) )?name|(patient'?s? |home |street )?address"
    r"|(patient'?s? )?(date of birth|birth ?date|dob|ssn|social security number)",
    re.IGNORECASE,
)
_SSN_ISSUER = re.compile(r"\b(us-?)?ss[an]\b|social.?security|2\.16\.840\.1\.113883\.4\.1(?![\d.])", re.IGNORECASE)
_names = cache(CodeNames.load)
_ICD_O = re.compile(r"C\d\d\.?\d|(M-?)?[89]\d{3}/\d")


def is_ssn(value: str, type_code: str, issuer: str) -> bool:
    return type_code.upper() in ("SS", "SSN") or bool(_SSN_ISSUER.search(issuer)) or looks_like_ssn(value)


def coded_answer(code: str, words: str) -> Extract:
    """An answer that comes as a bare code is named if it is ICD-O's. Any other number means nothing to a model."""
    if words or not code:
        return Extract(words)
    if _ICD_O.fullmatch(code):
        task = "subsite" if code.startswith("C") else "histology"
        codes = dict(read_label(task, code) or ())
        if name := _names().name(task, codes.get(task, ""), codes.get("behavior", "")):
            return Extract(f"{name} ({code})")
    is_opaque = sum(map(str.isdigit, code)) > 3
    return Extract(code, ("an answer is given only as a code, without its words",) * is_opaque)


def is_narrative(code: str, question: str, *, free_text: bool) -> bool:
    """Whether this is a section of prose, whose name would only repeat on each of its lines."""
    named_section = question.lower().startswith("path report") or (free_text and recognise(question) == "text")
    return code in _SECTIONS or named_section or not question


@lru_cache(maxsize=4096)
def is_about_the_person(code: str, question: str) -> bool:
    return code in _PERSONAL_CODES or bool(_PERSONAL.fullmatch(question.strip(" :")))


def question_line(question: str, answer: str, unit: str = "") -> str:
    """A synoptic item as a pathologist would print it. An unanswered question gives nothing."""
    if not answer.strip():
        return ""
    return f"{question.rstrip(': ')}: {answer} {unit}".strip() if question else f"{answer} {unit}".strip()


def without_phrases(text: str, phrases: Iterable[str]) -> str:
    """Take a patient's full name and street out of a printed letterhead.

    Single words stay, since Brown, Paget and Cox are findings too. This is not de-identification.
    """
    for phrase in sorted(phrases, key=len, reverse=True):
        words = [re.escape(word) for word in phrase.replace(",", " ").split()]
        # Compiling a pattern for each patient would take longer than all the rest of the read.
        if len(words) > 1 and phrase.replace(",", " ").split()[-1].lower() in text.lower():
            orders = (r"[\s,]+".join(order) for order in (words, [words[-1], *words[:-1]]))
            text = re.sub(rf"(?<!\w)(?:{'|'.join(orders)})(?!\w)", "", text, flags=re.IGNORECASE)
    return text
