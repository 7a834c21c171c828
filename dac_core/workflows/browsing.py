"""Listing a batch's reports."""

import pandas as pd

from dac_core.reasons.abstentions import ALL_SITES, browsing_sites
from dac_core.reports.names import CodeNames
from dac_core.selective.policy import Decisions

ANY = "all"


def matching_rows(decisions: Decisions, *, task: str, site: str, outcome: str, registry: str) -> pd.Index:
    scored = decisions.scored
    kept = pd.Series(True, index=scored.reports.index)
    if site != ALL_SITES:
        kept &= browsing_sites(scored) == site
    if outcome != ANY:
        kept &= decisions.outcomes(task) == outcome
    if registry != ANY:
        kept &= scored.reports["registry"] == registry
    return kept.index[kept]


def registries(decisions: Decisions) -> list[str]:
    reports = decisions.scored.reports
    return sorted(set(reports["registry"].unique()) - {""}) if "registry" in reports else []


def report_list(decisions: Decisions, rows: pd.Index, task: str, names: CodeNames) -> pd.DataFrame:
    scored = decisions.scored.take(rows)
    usable = scored.reports["unusable"] == ""  # A guess about any other text means nothing.
    columns = {
        "Report": scored.reports["report_id"],
        "Outcome": decisions.outcomes(task).loc[rows].astype(str),
        "True code": _named(scored.labels, task, names),
        "Model's best code": _named(scored.scores.predicted.where(usable, "", axis=0), task, names),
        "Confidence": scored.scores.confidence[task].where(usable),
    }
    extras = {name.title(): scored.reports[name] for name in ("registry", "year") if name in scored.reports}
    return pd.DataFrame(columns | extras, index=rows)


def coding_list(decisions: Decisions, rows: pd.Index, names: CodeNames) -> pd.DataFrame:
    """Each report's answered codes, and why it is held."""
    predicted = decisions.scored.scores.predicted.loc[rows]
    table = pd.DataFrame({task: _named(predicted, task, names) for task in predicted.columns}, index=rows)
    table = table.mask(decisions.abstained.loc[rows], "–").rename(columns=str.capitalize)
    table.insert(0, "Report", decisions.scored.reports["report_id"].loc[rows], allow_duplicates=True)
    return table.assign(**{"Held because": decisions.held_reason.loc[rows]})


def _named(codes: pd.DataFrame, task: str, names: CodeNames) -> list[str]:
    behaviors = codes.get("behavior", [""] * len(codes))
    return [names.label(task, code, behavior) for code, behavior in zip(codes[task], behaviors, strict=True)]
