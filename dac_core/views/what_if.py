"""The findings of a what-if, in words and tables."""

from collections.abc import Mapping

import pandas as pd

from dac_core.explain.doubt_words import MOST_WORDS, Freeing
from dac_core.explain.similarity import Neighbours
from dac_core.explain.what_if import Case
from dac_core.reports.names import CodeNames
from dac_core.selective.policy import Decisions
from dac_core.views.decisions import named_code
from dac_core.views.words import counted, listed, task_title
from dac_core.workflows.predict import prediction_table


def comparison_frame(sides: Mapping[str, Decisions], row: int) -> pd.DataFrame:
    """A report's row of the prediction table under each of its texts."""
    table = pd.concat([prediction_table(decisions).loc[[row]] for decisions in sides.values()])
    table.insert(0, "text", list(sides))
    return table


def freeing_sentence(case: Case, freeing: Freeing) -> str:
    tasks = listed(freeing.tasks)
    if freeing.outcome == "already answered":
        return f"The model already answers {tasks}. Choose a task or a report on which it abstains."
    if freeing.outcome == "held by a rule":
        return f"Masking can't free {tasks}, because a rule holds it: {_rule(case)}."
    if freeing.outcome == "not found":
        return (
            f"None found. Masking up to {MOST_WORDS} of the {counted(freeing.candidates, 'word')} that cast most doubt "
            f"did not make the model answer {tasks}{' together' * (len(freeing.tasks) > 1)}. Its doubt may come from "
            "what the report leaves out, which masking can't supply."
        )
    words = listed([f"“{word}”" for word in freeing.words])
    places = counted(len(case.spans_of(freeing.words)), "place")
    return f"Masking {words} ({places}) makes the model answer {tasks}."


def _rule(case: Case) -> str:
    decisions, row = case.decisions, case.row
    untrained = "training had no labels for it at this site"
    return str(decisions.scored.reports.at[row, "unusable"] or decisions.rule[row] or untrained)


def neighbour_table(neighbours: Neighbours, names: CodeNames) -> pd.DataFrame:
    reports = neighbours.reports
    behaviors = reports.get("behavior", [""] * len(reports))
    labels = {
        task_title(task): [
            names.label(task, code, behavior) or "–" for code, behavior in zip(reports[task], behaviors, strict=True)
        ]
        for task in reports.columns.drop("report_id")
    }
    return pd.DataFrame({"Training report": reports["report_id"], "Similarity": neighbours.similarities, **labels})


def neighbour_sentence(neighbours: Neighbours, decisions: Decisions, row: int, task: str, names: CodeNames) -> str:
    predicted, labels = decisions.scored.scores.predicted.loc[row], neighbours.reports[task]
    code = named_code(decisions.scored.scores.predicted, row, task, names)
    others, unlabelled = (~labels.isin(["", predicted[task]])).sum(), (labels == "").sum()
    counts = [f"{(labels == predicted[task]).sum()} with the model's best code for {task} ({code})"]
    counts += [f"{others} with another"] * bool(others) + [f"{unlabelled} with no label"] * bool(unlabelled)
    return f"The {counted(len(labels), 'most similar training report')}: {listed(counts)}."
