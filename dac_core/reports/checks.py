"""What to know about a set of labelled reports before training on it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pandas as pd

from dac_core.reports.account import count, quoted
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.names import CodeNames

FEW_REPORTS = 1_000
RARE_CLASS_REPORTS = 10
_WRITTEN_CODES_SHARE = 0.01
_WRITTEN_CODES_SAMPLE = 5_000


def training_warnings(reports: pd.DataFrame, tasks: Sequence[str]) -> list[str]:
    """Plain sentences on what would weaken a model, or flatter its figures."""
    if not tasks:
        return ["The reports have no labels, so there is nothing to train on."]
    # Without the text, which every selection of rows would copy.
    labels = reports[list(tasks)].reset_index(drop=True)
    labelled = labels[(reports["text"] != "").to_numpy() & (labels != "").any(axis=1)]
    warnings = []
    if len(labelled) < FEW_REPORTS:
        warnings.append(
            f"There are too few reports for a dependable model: {len(labelled):,} with text and a label. Below about "
            f"{FEW_REPORTS:,}, expect much abstention and wide intervals."
        )
    for task in tasks:
        warnings += _class_warnings(task, labelled[task])
        warnings += _written_codes(task, labelled[task], reports["text"])
    if not (labelled == NOT_REPORTABLE).to_numpy().any():
        warnings.append(
            f"No report is labelled '{NOT_REPORTABLE}'. A model that has never seen a benign report may give one a "
            "cancer code with confidence, so screen such reports out before they reach it."
        )
    return warnings


def _class_warnings(task: str, labels: "pd.Series[str]") -> Iterator[str]:
    sizes = labels[labels != ""].value_counts()
    if len(sizes) < 2:
        yield f"The task {task} has {'only one class' if len(sizes) else 'no labels'}, so there is nothing to learn."
        return
    rare = sizes[sizes < RARE_CLASS_REPORTS]
    if len(rare):
        names = CodeNames.load()
        named = (names.label(task, str(code)) for code in rare.index)
        yield (
            f"The task {task} has rare classes, which a model will seldom give: {len(rare):,} of {len(sizes):,} have "
            f"under {RARE_CLASS_REPORTS} reports ({quoted(named, most=5)})."
        )
    spellings = defaultdict(list)
    for label in map(str, sizes.index):
        spellings[label.casefold()].append(label)
    if alike := [label for group in spellings.values() if len(group) > 1 for label in group]:
        yield f"The task {task} has classes that differ only in case, and count as different: {quoted(alike)}."


def _written_codes(task: str, labels: "pd.Series[str]", texts: "pd.Series[str]") -> Iterator[str]:
    """``labels`` is indexed by position in ``texts``."""
    if task not in ("site", "subsite", "histology"):
        return
    coded = labels[~labels.isin(["", NOT_REPORTABLE])]
    if len(coded) > _WRITTEN_CODES_SAMPLE:
        coded = coded.sample(_WRITTEN_CODES_SAMPLE, random_state=0)
    written = sum(_states_code(texts.iloc[place], code) for place, code in zip(coded.index, coded, strict=True))
    if written and written >= _WRITTEN_CODES_SHARE * len(coded):
        yield (
            f"The {task} code is written in the text of {written:,} of {count(len(coded), 'report')} checked. If it "
            "was added after coding, the model will learn to copy it, and look better than it is on new reports."
        )


def _states_code(text: str, code: str) -> bool:
    if code.startswith("C"):
        digit = rf"[.,]?{code[4]}" if "." in code else r"(?:[.,]?\d)?"
        pattern = rf"\b[Cc]{code[1:3]}{digit}\b"
    else:
        pattern = rf"(?<![\d.]){re.escape(code)}\d?(?!\d)"
    return code[1:3] in text and re.search(pattern, text) is not None
