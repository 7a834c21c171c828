"""The reports that a person must see, because of what their text states or because it contradicts the model."""

from collections.abc import Callable

import pandas as pd

from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.terms import codes_in, is_possible
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.names import CodeNames

RULES = {
    "not_reportable": "Not reportable",
    "only_history": "Cancer only in the history",
    "unsure": "May not be reportable",
    "amended": "An addendum changes the diagnosis",
    "several_tumors": "Several tumors",
    "only_metastasis": "Only a metastasis",
    "addendum_unread": "An addendum lies past the word limit",
    "site_contradicted": "The text states another site",
    "histology_contradicted": "The text states another histology",
    "behavior_contradicted": "The text states another behavior",
    "impossible_pair": "Impossible site and histology",
}
"""Each rule's name, with its title. A report is held under the first that applies."""

# ICD-O has changed the behavior of these tumors, so the right one depends on the year of diagnosis.
_BEHAVIOR_VARIES = frozenset(codes_in("8150-8158 8240-8242 8452 8580-8585 8620 8680-8700 8832-8833 8936 9421 9751"))


def find_holds(summaries: pd.DataFrame, predicted: pd.DataFrame, *, max_words: int | None = None) -> pd.DataFrame:
    """For each report, the ``rule`` that holds it and the ``reason`` in words; both are "" if none does.

    ``predicted`` has the same rows in the same order, with any of the columns site, subsite, histology and behavior.
    ``max_words`` is how many words of a report the model reads, or None if it reads all.
    """
    if len(summaries) != len(predicted):
        raise ValueError(f"{len(summaries)} summaries don't match {len(predicted)} predictions")
    codes = predicted.reindex(columns=["site", "subsite", "histology", "behavior"]).astype("string").fillna("")
    codes = codes.set_axis(summaries.index)
    site = codes["site"].where(codes["site"] != "", codes["subsite"].str.replace(r"\.\d$", "", regex=True))
    names = CodeNames.load()
    stated = summaries["stated_term"]

    def compare(check: Callable[..., str], *columns: pd.Series) -> pd.Series:
        rows = list(zip(*(column.tolist() for column in columns), strict=True))
        reasons = {row: check(names, *row) for row in set(rows)}
        return pd.Series([reasons[row] for row in rows], index=summaries.index, dtype=str)

    def where(condition: pd.Series, reason: str | pd.Series) -> pd.Series:
        return pd.Series(reason, index=summaries.index, dtype=str).where(condition, "")

    why, unsure = summaries["reportable_why"], summaries["reportable"] == "unsure"
    wrong_site = compare(_other_site, summaries["stated_sites"], site)
    reasons = {
        "not_reportable": where(summaries["reportable"] == "no", why),
        "only_history": where(unsure & summaries["only_history"], why),
        "unsure": where(unsure, why),
        "amended": where(summaries["amended"], "An addendum changes the diagnosis to " + stated + "."),
        "several_tumors": where(
            summaries["other_tumors"] != "",
            "Besides " + stated + ", the report states " + summaries["other_tumors"] + ".",
        ),
        "only_metastasis": where(
            summaries["only_metastasis"],
            "The report shows " + stated + " only where it has spread, not where it arose.",
        ),
        "addendum_unread": where(
            summaries["addendum_word"] > (float("inf") if max_words is None else max_words),
            f"An addendum lies past the first {max_words or 0:,} words, which are all that the model reads.",
        ),
        "site_contradicted": wrong_site.where(
            wrong_site != "", compare(_other_site, summaries["stated_sites"], codes["subsite"])
        ),
        "histology_contradicted": compare(
            _other_histology,
            summaries["stated_histologies"],
            summaries["stated_behavior"],
            summaries["stated_site"],
            codes["histology"],
        ),
        "behavior_contradicted": compare(
            _other_behavior, summaries["stated_behavior"], summaries["stated_histology"], codes["behavior"]
        ),
        "impossible_pair": compare(_impossible, site, codes["histology"]),
    }
    holds = pd.DataFrame({"rule": "", "reason": ""}, index=summaries.index, dtype=str)
    for rule in reversed(RULES):
        applies = (reasons[rule] != "").to_numpy()
        holds.loc[applies, "rule"] = rule
        holds.loc[applies, "reason"] = reasons[rule].to_numpy()[applies]
    return holds


def _other_site(names: CodeNames, stated: str, predicted: str) -> str:
    sites = stated.split()
    if not sites or not predicted or any(sites_agree(site, predicted) for site in sites):
        return ""
    return _disagreement(
        names.label("site", sites[0]), names.label("subsite" if "." in predicted else "site", predicted)
    )


def _other_histology(names: CodeNames, stated: str, behavior: str, site: str, predicted: str) -> str:
    codes = stated.split()
    if not codes or not predicted or any(histologies_agree(code, predicted, site) for code in codes):
        return ""
    return _disagreement(names.label("histology", codes[0], behavior), names.label("histology", predicted))


def _other_behavior(names: CodeNames, stated: str, histology: str, predicted: str) -> str:
    # A registry codes a metastasis, 6 or 9, as 3.
    if not stated or not predicted or stated == {"6": "3", "9": "3"}.get(predicted, predicted):
        return ""
    if histology in _BEHAVIOR_VARIES and predicted not in ("2", NOT_REPORTABLE):
        return ""
    return _disagreement(f"behavior {names.label('behavior', stated)}", names.label("behavior", predicted))


def _impossible(names: CodeNames, site: str, histology: str) -> str:
    if site in ("", NOT_REPORTABLE) or is_possible(site, histology):
        return ""
    return f"The model gives {names.label('histology', histology)}, which doesn't arise in {names.label('site', site)}."


def _disagreement(stated: str, predicted: str) -> str:
    return f"The text states {stated}, but the model gives {predicted}."
