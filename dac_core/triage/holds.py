"""The rules that hold one report under every policy, for its status or for what its text states."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

from dac_core.diagnosis import holds as diagnosis_rules
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.identity import column
from dac_core.reports.status import why_held

SET_ASIDE_REASON = "set aside as not reportable"
ONLY_FROM_LESSONS = "only lessons taught this code, and the text was not read as stating it"


@dataclass(frozen=True)
class Screen:
    """The diagnosis reader, as one study and model use it."""

    fingerprint: str  # of the reader and the registry's terms
    max_words: int | None  # that the model reads
    model_screens_too: bool  # it has learnt a class "not reportable"
    summaries: Callable[[pd.Index], pd.DataFrame]  # of these rows; asked for only when a rule needs them

    def stated(self, reports: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
        """The reports' summaries. A "no" that something speaks against is "unsure", lest a cancer be lost."""
        summaries = self.summaries(reports.index)
        doubts = {
            "Some of the report could not be read.": column(reports, "unreadable") != "",
            "The text states no reportable tumor, but the model finds one.": ~_says_no(predicted)
            & self.model_screens_too,
        }
        for why, doubted in doubts.items():
            unsure = doubted & (summaries["reportable"] == "no")
            summaries = summaries.assign(
                reportable=summaries["reportable"].mask(unsure, "unsure"),
                reportable_why=summaries["reportable_why"].mask(unsure, why),
            )
        return summaries


def status_holds(reports: pd.DataFrame) -> dict[str, pd.Series]:
    """By reason, the reports that are not final, current and wholly read."""
    reasons = why_held(reports.drop(columns="unreadable", errors="ignore"))  # That makes a report unusable.
    return {str(why): reasons == why for why in reasons.unique() if why}


def diagnosis_holds(stated: pd.DataFrame, codes: pd.DataFrame, max_words: int | None) -> dict[str, pd.Series]:
    """By reason. ``codes`` is "" where the model gives no answer."""
    rules = {str(why): held for why, held in diagnosis_rules.holds(stated, codes, max_words=max_words).items()}
    # A model that has learnt the class still codes it, where the text agrees.
    rules[diagnosis_rules.NOT_REPORTABLE_RULE] &= ~_says_no(codes)
    return rules


def _says_no(codes: pd.DataFrame) -> pd.Series:
    return (codes == NOT_REPORTABLE).any(axis=1)
