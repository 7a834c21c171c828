"""What to label next. ``table`` is a ``reason_table``."""

from collections import Counter

import pandas as pd

from dac_core.reasons.causes.catalogue import RARE_CODE, UNEXPLAINED, UNFAMILIAR_WORDING

# More labels can't mend a damaged text, settle a disagreement, or add what a report leaves out.
_HELPED_BY_LABELS = (RARE_CODE, UNFAMILIAR_WORDING, UNEXPLAINED)


def rare_codes(table: pd.DataFrame, code_counts: Counter[str]) -> pd.DataFrame:
    """A row a code, those that cost most first: the reports that its rarity costs, and its training reports."""
    rare = table["codes"][(table["reason"] == RARE_CODE) & (table["codes"] != "")]
    counts = rare.value_counts().rename_axis("code").reset_index(name="reports")
    counts = counts.assign(training=[code_counts[code] for code in counts["code"]])
    return counts.sort_values(["reports", "training", "code"], ascending=[False, True, True], ignore_index=True)


def most_instructive(table: pd.DataFrame, best: pd.Series, labs: pd.Series, code_counts: Counter[str]) -> pd.Index:
    """The rows that labels would help, in the order to label them. ``best`` is the model's code.

    Reports of one code, or with one lab's wording, teach the same thing. A report is worth as much as its kind holds
    reports, over the examples that the model would then have of it. So the list goes from one kind to another.
    """
    helped = table[table["reason"].isin(_HELPED_BY_LABELS)]
    is_wording = helped["reason"] == UNFAMILIAR_WORDING
    codes = helped["codes"].where(helped["codes"] != "", best.loc[helped.index])
    kinds = codes.groupby([is_wording, labs.loc[helped.index].where(is_wording, codes)])
    examples = codes.map(code_counts.__getitem__).where(~is_wording, 0).astype(int) + kinds.cumcount() + 1
    return (kinds.transform("size") / examples).sort_values(ascending=False, kind="stable").index
