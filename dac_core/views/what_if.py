"""The findings of a what-if, in words and tables."""

import pandas as pd

from dac_core.explain.doubt_words import MOST_WORDS, DoubtWords
from dac_core.reports.names import CodeNames
from dac_core.views.outcomes import named_code, named_codes
from dac_core.views.words import counted, listed, task_title


def doubt_words_sentence(found: DoubtWords) -> str:
    tasks = listed(found.tasks)
    if found.outcome == "already answered":
        return f"The model already answers {tasks}. Choose a data item or a report on which it abstains."
    if found.outcome == "held by a rule":
        return f"Masking can't make it answer {tasks}, because a rule holds the report. {found.rule}"
    if found.outcome == "not found":
        return (
            f"None found. Masking up to {MOST_WORDS} of the {counted(found.candidates, 'word')} that cast most doubt "
            f"did not make the model answer {tasks}{' together' if len(found.tasks) > 1 else ''}. Its doubt may come "
            "from what the report leaves out, which masking can't supply."
        )
    words = listed([f"“{word}”" for word in found.words])
    return f"Masking {words} ({counted(found.places, 'place')}) makes the model answer {tasks}."


def similar_table(similar: pd.DataFrame, names: CodeNames) -> pd.DataFrame:
    """``similar`` has report_id, similarity, and then a label for each task."""
    labels = {task_title(task): named_codes(similar, task, names).replace("", "–") for task in similar.columns[2:]}
    return pd.DataFrame({"Training report": similar["report_id"], "Similarity": similar["similarity"], **labels})


def similar_sentence(similar: pd.DataFrame, predicted: pd.DataFrame, row: int, task: str, names: CodeNames) -> str:
    best, labels = predicted.at[row, task], similar[task]
    others, unlabelled = (~labels.isin(["", best])).sum(), (labels == "").sum()
    code = named_code(predicted, row, task, names)
    counts = [f"{(labels == best).sum()} with the model's best code for {task} ({code})"]
    counts += [f"{count} with {what}" for count, what in ((others, "another"), (unlabelled, "no label")) if count]
    return f"The {counted(len(labels), 'most similar training report')}: {listed(counts)}."
