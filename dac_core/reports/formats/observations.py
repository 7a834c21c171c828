"""How the observations of HL7 and FHIR reports become lines of text."""

import re
from collections.abc import Iterable

from dac_core.reports.columns import recognise

# LOINC codes of a pathology report's sections, and of the whole report.
_SECTIONS = {"22633-2", "22634-0", "22635-7", "22636-5", "22637-3", "22638-1", "22639-9", "33746-9", "35265-8"}
_SECTIONS |= {"11529-5", "11526-1", "60568-3", "60569-1"}
# The source, id and version of a synoptic template.
_FORM_DETAILS = {"60572-5", "60573-3", "60574-1"}
_PERSONAL_CODES = {"45392-8", "45394-4", "54125-0", "56799-0", "21112-8", "45396-9"}
_PERSONAL = re.compile(
    r"(patient'?s? )?((first|last|middle|full|family|given) )?name|(patient'?s? |home |street )?address"
    r"|(patient'?s? )?(date of birth|birth ?date|dob|ssn|social security number)",
    re.IGNORECASE,
)


def is_narrative(code: str, question: str, *, free_text: bool) -> bool:
    """Whether this is a section of prose, whose name would only repeat on each of its lines."""
    named_section = question.lower().startswith("path report") or (free_text and recognise(question) == "text")
    return code in _SECTIONS or named_section or not question


def is_form_detail(code: str) -> bool:
    return code in _FORM_DETAILS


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
        if len(words) > 1:
            orders = (r"[\s,]+".join(order) for order in (words, [words[-1], *words[:-1]]))
            text = re.sub(rf"(?<!\w)(?:{'|'.join(orders)})(?!\w)", "", text, flags=re.IGNORECASE)
    return text
