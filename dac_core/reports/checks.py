"""What to know about a set of labelled reports before training on it."""

import re
from collections.abc import Sequence

import pandas as pd

from dac_core.reports.account import count, quoted
from dac_core.reports.codes import NOT_REPORTABLE

FEW_REPORTS = 1_000
RARE_CLASS_REPORTS = 10
_WRITTEN_CODES_SHARE = 0.01
_WRITTEN_CODES_SAMPLE = 5_000


def training_warnings(reports: pd.DataFrame, tasks: Sequence[str]) -> list[str]:
    """What would weaken a model or flatter its figures: a sentence for each kind, whichever tasks it concerns."""
    # Without the text, which every selection of rows would copy.
    labels = reports[list(tasks)].reset_index(drop=True)
    labelled = labels[(reports["text"] != "").to_numpy() & (labels != "").any(axis=1)]
    sizes = {task: labelled[task][labelled[task] != ""].value_counts() for task in tasks}
    findings = {
        "There are too few reports for a dependable model: {}. Expect it to hold most reports, or all.": (
            [f"{len(labelled):,} with text and a label"] * (len(labelled) < FEW_REPORTS)
        ),
        "There is nothing to learn for {}: only one code occurs, or none.": (
            [task for task in tasks if len(sizes[task]) < 2]
        ),
        f"Some codes have under {RARE_CLASS_REPORTS} reports, too few to learn them well: {{}}.": [
            f"{rare:,} of {len(sizes[task]):,} for {task}"
            for task in tasks
            if len(sizes[task]) > 1 and (rare := (sizes[task] < RARE_CLASS_REPORTS).sum())
        ],
        "Some labels differ only in case, and count as different: {}.": [
            f"{quoted(alike)} for {task}" for task in tasks if (alike := _alike_but_for_case(sizes[task].index))
        ],
        "The code itself is written in the text of {}. If it was added after coding, the model will learn to copy it, "
        "and look better than it is.": [
            f"{found} for {task}" for task in tasks if (found := _written_codes(task, labelled[task], reports["text"]))
        ],
    }
    return [sentence.format(", ".join(cases)) for sentence, cases in findings.items() if cases]


def _alike_but_for_case(labels: pd.Index) -> list[str]:
    return list(labels[labels.str.casefold().duplicated(keep=False)])


def _written_codes(task: str, labels: "pd.Series[str]", texts: "pd.Series[str]") -> str:
    """How many texts state their own code, if enough do to matter. ``labels`` is indexed by position in ``texts``."""
    if task not in ("site", "subsite", "histology"):
        return ""
    coded = labels[~labels.isin(["", NOT_REPORTABLE])]
    if len(coded) > _WRITTEN_CODES_SAMPLE:
        coded = coded.sample(_WRITTEN_CODES_SAMPLE, random_state=0)
    written = sum(_states_code(texts.iloc[place], code) for place, code in zip(coded.index, coded, strict=True))
    return (
        f"{written:,} of {count(len(coded), 'report')}" if written >= max(_WRITTEN_CODES_SHARE * len(coded), 1) else ""
    )


def _states_code(text: str, code: str) -> bool:
    if code.startswith("C"):
        digit = rf"[.,]?{code[4]}" if "." in code else r"(?:[.,]?\d)?"
        pattern = rf"\b[Cc]{code[1:3]}{digit}\b"
    else:
        pattern = rf"(?<![\d.]){re.escape(code)}\d?(?!\d)"
    return code[1:3] in text and re.search(pattern, text) is not None
