"""Counting reasons: in all, by site and by lab, and by what to label next. ``table`` is a ``reason_table``."""

from collections import Counter

import pandas as pd

from dac_core.reasons.causes.catalogue import RARE_CODE, UNEXPLAINED, UNFAMILIAR_WORDING
from dac_core.selective.rates import exact_interval

FEWEST_REPORTS_A_LAB = 10

# More labels can't mend a damaged text, settle a disagreement, or add what a report leaves out.
_HELPED_BY_LABELS = (RARE_CODE, UNFAMILIAR_WORDING, UNEXPLAINED)


def reason_shares(table: pd.DataFrame) -> pd.DataFrame:
    """A row a reason, the commonest first and the unexplained last: reports, total and share."""
    counts = table["reason"].value_counts().rename_axis("reason").reset_index(name="reports")
    counts = counts.sort_values("reason").sort_values("reports", ascending=False, kind="stable")
    counts = counts.sort_values("reason", key=lambda reasons: reasons == UNEXPLAINED, kind="stable", ignore_index=True)
    return counts.assign(total=len(table), share=counts["reports"] / len(table))


def reasons_by(table: pd.DataFrame, groups: pd.Series) -> pd.DataFrame:
    """A row for each group and reason, the fullest group first: reports, the group's total, and the share."""
    named = groups.loc[table.index].replace("", None).rename("group")
    counts = pd.crosstab(named, table["reason"]).reindex(columns=reason_shares(table)["reason"], fill_value=0)
    totals = counts.sum(axis=1).sort_values(ascending=False, kind="stable")
    cells = pd.MultiIndex.from_product([totals.index, counts.columns], names=["group", "reason"]).to_frame(index=False)
    cells = cells.assign(reports=counts.loc[totals.index].to_numpy().ravel(), total=totals[cells["group"]].to_numpy())
    return cells.assign(share=cells["reports"] / cells["total"])


def rates_by_lab(counted: pd.Series, labs: pd.Series) -> pd.DataFrame:
    """A row for each lab with enough reports, the highest rate first: count, reports, rate, low and high."""
    table = counted.groupby(labs.replace("", None).rename("lab")).agg(count="sum", reports="size").reset_index()
    table = table[table["reports"] >= FEWEST_REPORTS_A_LAB].assign(rate=lambda labs: labs["count"] / labs["reports"])
    table["low"], table["high"] = exact_interval(table["count"], table["reports"])
    return table.sort_values(["rate", "reports"], ascending=False, ignore_index=True)


def example_of(table: pd.DataFrame) -> int:
    """Among the reports of one reason: the clearest test or, where none was tested, the commonest evidence."""
    fall = table["doubt_control"] - table["doubt_after"]
    typical = table["evidence"].map(table["evidence"].value_counts())
    return int(table.index[int((fall.fillna(0) if fall.notna().mean() > 0.3 else typical).argmax())])


def commonest_codes(table: pd.DataFrame) -> tuple[list[str], int]:
    """Among the reports of one reason: the code or pair that most are about, and how many that is."""
    counts = table["codes"][table["codes"] != ""].value_counts()
    return (str(counts.index[0]).split("|"), int(counts.iloc[0])) if len(counts) else ([], 0)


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
