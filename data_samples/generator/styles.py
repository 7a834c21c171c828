"""House styles: how each laboratory lays out the same sections."""

import re
from collections.abc import Callable

from data_samples.generator.sections import Sections

Style = Callable[[Sections], str]

_ISLAND_SPELLINGS = {
    "tumor": "tumour",
    "gray": "grey",
    "hemorrhage": "haemorrhage",
    "hematuria": "haematuria",
    "hemoptysis": "haemoptysis",
    "anemia": "anaemia",
    "edema": "oedema",
    "cecum": "caecum",
    "labeled": "labelled",
    "favor": "favour",
    "cassettes": "blocks",
    "FNA": "FNAC",
    "lumpectomy": "wide local excision",
    "upper outer quadrant": "UOQ",
    "moderately differentiated": "mod diff",
}
_ISLAND_WORD = re.compile(rf"\b(?:{'|'.join(_ISLAND_SPELLINGS)})\b", re.IGNORECASE)


def classic(sections: Sections) -> str:
    return _headed(
        "{heading}:\n{body}\n\n",
        ("CLINICAL HISTORY", sections.history),
        ("GROSS DESCRIPTION", sections.gross),
        ("MICROSCOPIC DESCRIPTION", sections.microscopy),
        ("FINAL DIAGNOSIS", "\n".join([*sections.diagnoses, *(f"  - {item}" for item in sections.checklist)])),
        ("COMMENT", sections.comment),
    )


def synoptic(sections: Sections) -> str:
    return _headed(
        "{heading}\n{body}\n\n",
        ("Diagnosis", "\n".join(sections.diagnoses)),
        ("Synoptic summary", "\n".join([*(f"Specimen: {label}" for label in sections.specimens), *sections.checklist])),
        ("Note", sections.comment),
        ("Indication", sections.history),
        ("Gross", sections.gross),
        ("Microscopic", sections.microscopy),
    )


def narrative(sections: Sections) -> str:
    findings = " ".join([sections.microscopy, *(f"{item.replace(':', ' -')}." for item in sections.checklist)])
    paragraphs = (f"{sections.history} {sections.gross}", findings, f"Impression: {' '.join(sections.diagnoses)}")
    return "\n\n".join(text.strip() for text in (*paragraphs, sections.comment) if text.strip())


def teletype(sections: Sections) -> str:
    """An old interface's export: capitals, and no line breaks."""
    return _headed(
        "{heading}: {body} ",
        ("Specimen", "; ".join(sections.specimens)),
        ("History", sections.history),
        ("Diagnosis", " ".join([*sections.diagnoses, *(f"{item}." for item in sections.checklist)])),
        ("Gross", sections.gross),
        ("Micro", sections.microscopy),
        ("Comment", sections.comment),
    ).upper()


def island(sections: Sections) -> str:
    """The external registry's style, with headings, spellings and abbreviations that training never sees."""
    text = _headed(
        "== {heading} ==\n{body}\n",
        ("Clinical details", sections.history),
        ("Nature of specimen", "\n".join(sections.specimens)),
        ("Macroscopy", sections.gross),
        ("Microscopy", sections.microscopy),
        ("Dataset items", "; ".join(sections.checklist)),
        ("Conclusion", "\n".join(sections.diagnoses)),
        ("Remarks", sections.comment),
    )
    return _ISLAND_WORD.sub(_island_spelling, text)


def _island_spelling(word: re.Match[str]) -> str:
    spelling = _ISLAND_SPELLINGS.get(word[0]) or _ISLAND_SPELLINGS[word[0].lower()]
    return spelling.capitalize() if word[0].istitle() else spelling


def _headed(layout: str, *sections: tuple[str, str]) -> str:
    return "".join(layout.format(heading=heading, body=body) for heading, body in sections if body).strip()
