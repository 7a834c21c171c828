"""Everything that can keep a report from being coded automatically: its words, its reason and what to do."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray


class Outcome(StrEnum):
    CODED = "coded"
    HELD = "held"
    SET_ASIDE = "set aside"
    NOT_CURRENT = "not current"


class Hold(Enum):
    """The weightiest first."""

    WITHDRAWN = auto()
    SUPERSEDED = auto()
    SET_ASIDE = auto()
    VERSION_DOUBT = auto()  # above the final holds, which would hide the question that it puts to a person
    UNREADABLE = auto()
    NO_TEXT = auto()
    TOO_SHORT = auto()
    UNFAMILIAR = auto()
    VOID_POLICY = auto()
    PRELIMINARY = auto()
    NOT_REPORTABLE = auto()
    ONLY_HISTORY = auto()
    MAY_NOT_BE_REPORTABLE = auto()
    AMENDED = auto()
    SEVERAL_TUMORS = auto()
    ONLY_METASTASIS = auto()
    ADDENDUM_UNREAD = auto()
    OTHER_SITE = auto()
    OTHER_HISTOLOGY = auto()
    OTHER_BEHAVIOR = auto()
    IMPOSSIBLE_PAIR = auto()
    ONLY_FROM_LESSONS = auto()
    UNPROVEN = auto()
    SITE_OUT_OF_SCOPE = auto()
    LAB_OUT_OF_SCOPE = auto()
    LAB_LEFT_OUT = auto()
    SUBSITE_OUTSIDE_SITE = auto()
    FORBIDDEN_LATERALITY = auto()
    PARTLY_REPORTABLE = auto()
    TUMOR_DISAGREES = auto()
    UNTRAINED = auto()
    UNSURE = auto()


class Meaning(NamedTuple):
    """``words`` and ``evidence`` are templates. Both may name the ``tasks`` and a ``detail``."""

    title: str  # of all the reports that it holds
    reason: str = ""  # the cause that a registrar would name; blank where the hold says only that something is wrong
    action: str = ""  # where the reason's own would not do
    words: str = ""  # of one report, where they say more than the title
    evidence: str = ""  # where it says more than the words; it may also name what the text states, and the codes
    tasks: tuple[str, ...] = ()  # the data items that it bears on; none stands for all
    final: bool = False  # nothing else about the report matters


MEANINGS = {
    Hold.WITHDRAWN: Meaning("the report is withdrawn", "not-current", final=True),
    Hold.SUPERSEDED: Meaning("the report is superseded by another version", "not-current", final=True),
    Hold.SET_ASIDE: Meaning("set aside as not reportable", "not-reportable", evidence="{reportable_why}", final=True),
    Hold.VERSION_DOUBT: Meaning(
        "the report's versions are in doubt", "not-final", "Compare the report's versions", words="{detail}"
    ),
    Hold.UNREADABLE: Meaning("some of the report can't be read", "damaged-text", words="{detail}", final=True),
    Hold.NO_TEXT: Meaning("the report has no text", "not-stated", "Ask the lab for the report's text", final=True),
    Hold.TOO_SHORT: Meaning("too little text to code", "not-stated", "Ask the lab for the report's text", final=True),
    Hold.UNFAMILIAR: Meaning(
        "the text does not read like the reports that the model learned from", "unfamiliar-wording", final=True
    ),
    Hold.VOID_POLICY: Meaning("the policy's guarantee no longer holds", "void-policy", evidence="{detail}", final=True),
    Hold.PRELIMINARY: Meaning("the report is preliminary", "not-final"),
    Hold.NOT_REPORTABLE: Meaning(
        "not reportable", "not-reportable", "Check that it is not reportable", evidence="{reportable_why}"
    ),
    Hold.ONLY_HISTORY: Meaning(
        "cancer only in the history",
        "unclear-diagnosis",
        "Check whether the earlier cancer is registered",
        evidence="{reportable_why}",
    ),
    Hold.MAY_NOT_BE_REPORTABLE: Meaning("may not be reportable", "unclear-diagnosis", evidence="{reportable_why}"),
    Hold.AMENDED: Meaning(
        "an addendum changes the diagnosis", "amended", evidence="An addendum changes the diagnosis to {stated_term}."
    ),
    Hold.SEVERAL_TUMORS: Meaning(
        "several tumors", "several-tumors", evidence="Besides {stated_term}, the report states {other_tumors}."
    ),
    Hold.ONLY_METASTASIS: Meaning(
        "only a metastasis",
        "metastasis",
        evidence="The report shows {stated_term} only where it has spread, not where it arose.",
    ),
    Hold.ADDENDUM_UNREAD: Meaning(
        "an addendum lies past the word limit",
        "unread-addendum",
        evidence="An addendum lies past the first {detail} words, which are all that the model reads.",
    ),
    Hold.OTHER_SITE: Meaning(
        "the text states another site",
        evidence="The text states {stated_site}, but the model gives {site}.",
        tasks=("site", "subsite"),
    ),
    Hold.OTHER_HISTOLOGY: Meaning(
        "the text states another histology",
        evidence="The text states {stated_histology}, but the model gives {histology}.",
        tasks=("histology",),
    ),
    Hold.OTHER_BEHAVIOR: Meaning(
        "the text states another behavior",
        evidence="The text states behavior {stated_behavior}, but the model gives {behavior}.",
        tasks=("behavior",),
    ),
    Hold.IMPOSSIBLE_PAIR: Meaning(
        "impossible site and histology",
        "conflicting-codes",
        evidence="The model gives {histology}, which doesn't arise in {site}.",
        tasks=("site", "subsite", "histology"),
    ),
    Hold.ONLY_FROM_LESSONS: Meaning(
        "only lessons taught this code, and the text was not read as stating it",
        "rare-code",
        "Label real reports of this code at this site",
    ),
    Hold.UNPROVEN: Meaning(
        "too little shows that the model is near its aim", "rare-code", "Label more, and train again", words="{detail}"
    ),
    Hold.SITE_OUT_OF_SCOPE: Meaning(
        "the site is outside the policy's scope", "rare-code", "Label more of this site, and certify again"
    ),
    Hold.LAB_OUT_OF_SCOPE: Meaning(
        "the lab is outside the policy's scope",
        "unfamiliar-wording",
        words="the policy's scope is the registry {detail} only",
    ),
    Hold.LAB_LEFT_OUT: Meaning(
        "the policy leaves out its lab, or it names none", "unfamiliar-wording", "Certify again with this lab in"
    ),
    Hold.SUBSITE_OUTSIDE_SITE: Meaning(
        "contradiction: the subsite lies outside the site", "conflicting-codes", tasks=("site", "subsite")
    ),
    Hold.FORBIDDEN_LATERALITY: Meaning("contradiction: the site can't have this laterality", "conflicting-codes"),
    Hold.PARTLY_REPORTABLE: Meaning("contradiction: not reportable in some fields only", "conflicting-codes"),
    Hold.TUMOR_DISAGREES: Meaning(
        "contradiction: the tumor's reports disagree",
        "conflicting-codes",
        words="contradiction: the tumor's reports disagree on {tasks}",
    ),
    Hold.UNTRAINED: Meaning(
        "no training labels for a data item at that site",
        "rare-code",
        "Label this data item for some reports of this site",
        words="no training labels for {tasks} at {detail}",
    ),
    Hold.UNSURE: Meaning("the model is unsure", words="abstained on {tasks}"),
}


@dataclass(frozen=True)
class Flag:
    """A hold, and the reports that it is raised on."""

    hold: Hold
    on: NDArray[np.bool_]
    task: str = ""  # A flag on one data item holds its report only if the policy needs that item.
    detail: pd.Series | str = ""  # for each report, or for all

    @classmethod
    def of(cls, hold: Hold, on: ArrayLike, task: str = "", detail: pd.Series | str = "") -> "Flag":
        return cls(hold, np.asarray(on, dtype=bool), task, detail)


class ReportHold(NamedTuple):
    """One hold of one report."""

    hold: Hold
    tasks: tuple[str, ...]  # the data items that it bears on
    evidence: str  # a sentence

    @property
    def meaning(self) -> Meaning:
        return MEANINGS[self.hold]
