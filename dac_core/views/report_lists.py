"""Lists with a row for each report."""

import pandas as pd

from dac_core.reports.names import CodeNames
from dac_core.triage.outcomes import Triage
from dac_core.views.outcomes import named_codes
from dac_core.views.words import task_title

OUTCOME_TITLES = {
    "correct": "Answered rightly",
    "wrong": "Answered wrongly",
    "abstained": "Abstained",
    "held by another task": "Held for another data item",
    "unlabelled": "Answered, with no code to check",
    "set aside": "Set aside",
    "not current": "Not current",
}


def report_list(triaged: Triage, rows: pd.Index, task: str, names: CodeNames) -> pd.DataFrame:
    """One task's outcome and codes."""
    scored = triaged.scored.take(rows)
    usable = scored.usable  # A guess about any other text means nothing.
    columns = {
        "Report": scored.reports["report_id"],
        "Outcome": triaged.item_outcomes(task).loc[rows].cat.rename_categories(OUTCOME_TITLES).astype(str),
        "Registry's code": named_codes(scored.labels, task, names),
        "Model's best code": named_codes(scored.scores.predicted, task, names).where(usable, ""),
        "Confidence": scored.scores.confidence[task].where(usable),
    }
    extras = {"Lab": scored.reports.get("registry"), "Year": scored.reports.get("year")}
    return pd.DataFrame(columns | {title: cells for title, cells in extras.items() if cells is not None}, index=rows)


def coding_list(triaged: Triage, rows: pd.Index, names: CodeNames) -> pd.DataFrame:
    """Each report's answered codes, and why it is held."""
    predicted = triaged.scored.scores.predicted.loc[rows]
    table = pd.DataFrame({task: named_codes(predicted, task, names) for task in predicted.columns}, index=rows)
    table = table.mask(triaged.abstained.loc[rows], "–").rename(columns=task_title)
    table.insert(0, "Report", triaged.scored.reports["report_id"].loc[rows], allow_duplicates=True)
    return table.assign(**{"Held because": triaged.held_reason.loc[rows]})
