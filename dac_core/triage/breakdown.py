"""Coverage and accuracy in each group of reports, which an overall rate can hide."""

from collections.abc import Sequence
from typing import Literal

import pandas as pd

from dac_core.selective.rates import exact_interval
from dac_core.selective.scores import all_of
from dac_core.triage.outcomes import Triage
from dac_core.triage.scored import ScoredReports

RankedBy = Literal["coverage", "accuracy"]

SMALL_GROUP = 10


def groupings(scored: ScoredReports) -> dict[str, pd.Series]:
    """The ways to group these reports: by true site, by each task's true class, by registry and by year."""
    ways = {"site": scored.true_sites, **{task: scored.labels[task] for task in scored.tasks}}
    ways |= {name: scored.column(name) for name in ("registry", "year")}
    return {name: groups for name, groups in ways.items() if (groups != "").any()}


def breakdown(
    triaged: Triage, tasks: Sequence[str], groups: pd.Series, *, worst: RankedBy = "coverage"
) -> pd.DataFrame:
    """A row a group, worst first, on the reports with a label for each of the tasks.

    The columns are reports, coded and right, then coverage and accuracy, each with ``_low`` and ``_high`` for its
    exact 95% interval. A group with nothing coded has no accuracy.
    """
    scored, coded = triaged.scored, triaged.answered(tasks)
    labelled = all_of(scored.labelled, tasks)
    flags = pd.DataFrame({"reports": True, "coded": coded, "right": coded & all_of(scored.correct, tasks)})
    return _ranked(flags[labelled].groupby(groups[labelled]).sum(), worst)


def pool_small_groups(table: pd.DataFrame, worst: RankedBy, *, most: int) -> pd.DataFrame:
    """The ``most`` worst large groups of a ``breakdown``, and then one row for all the small ones.

    Alone, small groups would top the list by chance, yet together they often hold most of the errors.
    """
    small = is_small(table, worst)
    if small.sum() < 2:
        return pd.concat([table[~small].head(most), table[small]])
    pooled = table.loc[small, ["reports", "coded", "right"]].sum().to_frame(f"{small.sum():,} small groups together")
    return pd.concat([table[~small].head(most), _ranked(pooled.T, worst)])


def is_small(table: pd.DataFrame, worst: RankedBy) -> pd.Series:
    """Which groups' rates rest on too few reports to rank."""
    return table["coded" if worst == "accuracy" else "reports"] < SMALL_GROUP


def _ranked(table: pd.DataFrame, worst: RankedBy) -> pd.DataFrame:
    for measure, count, total in (("coverage", "coded", "reports"), ("accuracy", "right", "coded")):
        table[measure] = table[count] / table[total]
        table[f"{measure}_low"], table[f"{measure}_high"] = exact_interval(table[count], table[total])
    return table.sort_values([worst, "reports"], ascending=[True, False], kind="stable")
