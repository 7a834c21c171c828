"""What reading a diagnosis gives. Offsets are into the text as written, and a code that isn't stated is ""."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Reportable = Literal["yes", "no", "unsure"]
Status = Literal["affirmed", "negated", "hedged", "history", "metastatic", "replaced"]

UNLABELLED = "unlabelled"
CONCLUDING = frozenset({"diagnosis", "synoptic", "addendum", UNLABELLED})
"""The sections in which a pathologist says what was found."""


class Verdict(NamedTuple):
    reportable: Reportable
    why: str


@dataclass(frozen=True, slots=True)
class Section:
    """A part of a report, with its heading.

    Its kind is diagnosis, synoptic, addendum, comment, microscopic, frozen, gross, specimen, history or unlabelled.
    """

    kind: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Specimen:
    """A heading such as "A. Left breast, core biopsy", and what the report says under it."""

    heading: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Finding:
    """One tumor term in a report, and what the report says of it."""

    term: str
    """As written: ``text[start:end]``."""
    start: int
    end: int
    name: str
    """The listed term that it matched."""
    histology: str
    behavior: str
    subsite: str
    side: str
    """"right", "left", "bilateral" or ""."""
    status: Status
    counts: bool
    """Whether the tumor is there now: affirmed, metastatic, or hedged in words that SEER takes as a diagnosis."""
    cue: tuple[int, int] | None
    """The start and end of the words that gave the status, such as "negative for"."""
    section: str
    specimen: int | None
    """Its place in ``Diagnosis.specimens``."""
    mended: str
    """The term spelled right, if it was matched through a slip of OCR or typing."""

    @property
    def site(self) -> str:
        return self.subsite[:3]


@dataclass(frozen=True, slots=True)
class StatedTumor:
    """One primary tumor that a report states, with the codes that its words suggest."""

    name: str
    subsite: str
    histology: str
    behavior: str
    laterality: str
    reportable: Reportable
    metastatic: bool
    """Whether the report shows only a metastasis of it."""
    findings: tuple[Finding, ...]
    other_sites: tuple[str, ...]
    """Further sites that the report leaves open as its origin."""
    other_histologies: tuple[str, ...]
    """Further codes that its terms give grounds for, such as those of its components."""

    @property
    def site(self) -> str:
        return self.subsite[:3]


@dataclass(frozen=True, slots=True)
class Diagnosis:
    reportable: Reportable
    why: str
    findings: tuple[Finding, ...]
    tumors: tuple[StatedTumor, ...]
    """The main tumor comes first. Benign tumors are here only if they are reportable."""
    sections: tuple[Section, ...]
    specimens: tuple[Specimen, ...]
    amended: bool
    """Whether an addendum changes the diagnosis."""


class Summary(NamedTuple):
    """A diagnosis as one flat row. Codes that the text doesn't state are "". Plurals list codes with spaces."""

    reportable: str
    reportable_why: str
    # The main tumor: the suggestion for a registrar.
    stated_term: str
    stated_site: str
    stated_subsite: str
    stated_histology: str
    stated_behavior: str
    stated_laterality: str
    # Every code that the text gives grounds for. A prediction is contradicted only if it fits none.
    stated_sites: str
    stated_histologies: str
    other_tumors: str
    """Further reportable tumors, in words."""
    only_metastasis: bool
    only_history: bool
    amended: bool
    addendum_word: int
    """How many words a model must read to reach what the last addendum says; 0 without one."""
    english: bool
