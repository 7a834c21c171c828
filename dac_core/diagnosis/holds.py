"""The reports that a person must see, because of what their text states or because it contradicts the model.

``summaries`` come from ``summarize``. ``codes`` has the same rows in the same order, with any of the columns site,
subsite, histology and behavior. ``max_words`` is how many words of a report the model reads, or None if it reads all.
"""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.terms import codes_in, is_possible
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.names import CodeNames

NOT_REPORTABLE_RULE = "not reportable"
ONLY_HISTORY = "cancer only in the history"
UNSURE = "may not be reportable"
AMENDED = "an addendum changes the diagnosis"
SEVERAL_TUMORS = "several tumors"
ONLY_METASTASIS = "only a metastasis"
ADDENDUM_UNREAD = "an addendum lies past the word limit"
OTHER_SITE = "the text states another site"
OTHER_HISTOLOGY = "the text states another histology"
OTHER_BEHAVIOR = "the text states another behavior"
IMPOSSIBLE_PAIR = "impossible site and histology"

_TASKS = ["site", "subsite", "histology", "behavior"]
# ICD-O has changed the behavior of these tumors, so the right one depends on the year of diagnosis.
_BEHAVIOR_VARIES = frozenset(codes_in("8150-8158 8240-8242 8452 8580-8585 8620 8680-8700 8832-8833 8936 9421 9751"))
_SENTENCES = {
    NOT_REPORTABLE_RULE: "{reportable_why}",
    ONLY_HISTORY: "{reportable_why}",
    UNSURE: "{reportable_why}",
    AMENDED: "An addendum changes the diagnosis to {stated_term}.",
    SEVERAL_TUMORS: "Besides {stated_term}, the report states {other_tumors}.",
    ONLY_METASTASIS: "The report shows {stated_term} only where it has spread, not where it arose.",
    ADDENDUM_UNREAD: "An addendum lies past the first {max_words:,} words, which are all that the model reads.",
    OTHER_SITE: "The text states {stated_site}, but the model gives {site}.",
    OTHER_HISTOLOGY: "The text states {stated_histology}, but the model gives {histology}.",
    OTHER_BEHAVIOR: "The text states behavior {stated_behavior}, but the model gives {behavior}.",
    IMPOSSIBLE_PAIR: "The model gives {histology}, which doesn't arise in {site}.",
}


def holds(summaries: pd.DataFrame, codes: pd.DataFrame, *, max_words: int | None = None) -> pd.DataFrame:
    """Which rules hold each report: a column for each rule, named by its phrase, the weightiest first."""
    rows = _side_by_side(summaries, codes)
    unsure = rows["reportable"] == "unsure"
    return pd.DataFrame(
        {
            NOT_REPORTABLE_RULE: rows["reportable"] == "no",
            ONLY_HISTORY: unsure & rows["only_history"],
            UNSURE: unsure,
            AMENDED: rows["amended"],
            SEVERAL_TUMORS: rows["other_tumors"] != "",
            ONLY_METASTASIS: rows["only_metastasis"],
            ADDENDUM_UNREAD: rows["addendum_word"] > (np.inf if max_words is None else max_words),
            OTHER_SITE: _each(_is_other_site, rows[["stated_sites", "site", "subsite"]]),
            OTHER_HISTOLOGY: _each(_is_other_histology, rows[["stated_histologies", "stated_site", "histology"]]),
            OTHER_BEHAVIOR: _each(_is_other_behavior, rows[["stated_behavior", "stated_histology", "behavior"]]),
            IMPOSSIBLE_PAIR: _each(_is_impossible, rows[["site", "subsite", "histology"]]),
        },
        dtype=bool,
    ).set_axis(summaries.index)


def explain_holds(summaries: pd.DataFrame, codes: pd.DataFrame, *, max_words: int | None = None) -> pd.Series:
    """A sentence on the weightiest rule that holds each report, or "" if none does."""
    held = holds(summaries, codes, max_words=max_words)
    is_held = held.any(axis=1).to_numpy()
    names = CodeNames.load()
    sentences = np.full(len(held), "", dtype=object)
    sentences[is_held] = [
        _SENTENCES[rule].format_map(row | _named(row, names) | {"max_words": max_words})
        for rule, row in zip(
            held.columns[held.to_numpy()[is_held].argmax(axis=1)],
            _side_by_side(summaries, codes)[is_held].to_dict("records"),
            strict=True,
        )
    ]
    return pd.Series(sentences, index=summaries.index, dtype=str)


def _side_by_side(summaries: pd.DataFrame, codes: pd.DataFrame) -> pd.DataFrame:
    if len(summaries) != len(codes):
        raise ValueError(f"{len(summaries)} summaries don't match {len(codes)} rows of codes")
    given = codes.reset_index(drop=True).reindex(columns=_TASKS).astype("string").fillna("")
    return summaries.reset_index(drop=True).assign(**{task: given[task] for task in _TASKS})


def _each(check: Callable[..., bool], columns: pd.DataFrame) -> NDArray[np.bool_]:
    """The check's answer for each row, asked once for each distinct row."""
    numbers = np.zeros(len(columns), dtype=np.int64)
    for _, column in columns.items():
        positions, distinct = pd.factorize(column)
        numbers = numbers * len(distinct) + positions
    _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
    return np.array([check(*row) for row in columns.iloc[firsts].to_numpy()], dtype=bool)[inverse]


def _is_other_site(stated: str, *given: str) -> bool:
    sites = stated.split()
    return bool(sites) and any(code and not any(sites_agree(site, code) for site in sites) for code in given)


def _is_other_histology(stated: str, site: str, given: str) -> bool:
    return bool(stated and given) and not any(histologies_agree(code, given, site) for code in stated.split())


def _is_other_behavior(stated: str, histology: str, given: str) -> bool:
    if histology in _BEHAVIOR_VARIES and given in ("0", "1", "3"):
        return False
    return bool(stated and given) and stated != {"6": "3", "9": "3"}.get(given, given)


def _is_impossible(site: str, subsite: str, histology: str) -> bool:
    return any(code not in ("", NOT_REPORTABLE) and not is_possible(code, histology) for code in (site, subsite))


def _named(row: dict[Hashable, Any], names: CodeNames) -> dict[str, str]:
    """The row's codes with their names. Its site is the subsite, if only that is at fault."""
    is_site_wrong = _is_other_site(row["stated_sites"], row["site"]) or _is_impossible(
        row["site"], "", row["histology"]
    )
    task = "site" if is_site_wrong or not row["subsite"] else "subsite"
    return {
        "stated_site": names.label("site", row["stated_site"]),
        "stated_histology": names.label("histology", row["stated_histology"], row["stated_behavior"]),
        "stated_behavior": names.label("behavior", row["stated_behavior"]),
        "site": names.label(task, row[task]),
        "histology": names.label("histology", row["histology"]),
        "behavior": names.label("behavior", row["behavior"]),
    }
