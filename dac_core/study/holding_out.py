"""Choosing the reports that stand in for another registry, or for the future."""

from collections.abc import Sequence

import pandas as pd

from dac_core.errors import InputError


def hold_out(reports: pd.DataFrame, *, registries: Sequence[str] = (), latest_years: int = 0) -> pd.DataFrame:
    """The reports, with those of some registries and of the latest years marked as the external split."""
    external = pd.Series(False, index=reports.index)
    if registries:
        present = _column(reports, "registry").str.casefold()
        if unknown := [name for name in registries if name.casefold() not in set(present)]:
            raise InputError(f"No report is from the registry {unknown[0]!r}.")
        external |= present.isin([name.casefold() for name in registries])
    if latest_years:
        years = pd.to_numeric(_column(reports, "year"), errors="coerce")
        external |= years.isin(years.dropna().drop_duplicates().nlargest(latest_years))
    if not external.any():
        return reports
    if external.all():
        raise InputError("That would hold out every report, and leave none to train on.")
    given = reports.get("split", pd.Series("", index=reports.index, dtype=str))
    return reports.assign(split=given.mask(external, "external"))


def _column(reports: pd.DataFrame, name: str) -> pd.Series:
    if name not in reports or (reports[name] == "").all():
        raise InputError(f"The reports have no {name} column to hold out by.")
    return reports[name]
