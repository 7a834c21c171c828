"""Choosing the reports that stand in for another registry, or for the future."""

from collections.abc import Sequence

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import quoted


def hold_out(reports: pd.DataFrame, *, registries: Sequence[str] = (), latest_years: int = 0) -> pd.DataFrame:
    """The reports, with those of some registries and of the latest years marked as the external split."""
    external = held_out(reports, registries=registries, latest_years=latest_years)
    if not external.any():
        return reports
    given = reports.get("split", pd.Series("", index=reports.index, dtype=str))
    return reports.assign(split=given.mask(external, "external"))


def held_out(reports: pd.DataFrame, *, registries: Sequence[str] = (), latest_years: int = 0) -> pd.Series:
    """Which reports are of these registries, or of the latest years that occur. Those without a year stay."""
    external = pd.Series(False, index=reports.index)
    if registries:
        external |= _of_registries(_column(reports, "registry"), registries)
    if latest_years:
        years = pd.to_numeric(_column(reports, "year"), errors="coerce")
        external |= years.isin(years.dropna().drop_duplicates().nlargest(latest_years))
    if external.all():
        raise InputError("That would hold out every report, and leave none to train on.")
    return external


def _of_registries(column: pd.Series, wanted: Sequence[str]) -> pd.Series:
    spellings = {str(name): name.casefold() for name in column.unique() if name}
    keys = {name.strip().casefold(): name for name in wanted}
    if unknown := [name for key, name in keys.items() if key not in spellings.values()]:
        raise InputError(f"No report is from the registry {unknown[0]!r}. There are {quoted(sorted(spellings))}.")
    return column.isin([name for name, key in spellings.items() if key in keys])


def _column(reports: pd.DataFrame, name: str) -> pd.Series:
    if name not in reports or (reports[name] == "").all():
        raise InputError(f"The reports have no {name} column to hold out by.")
    return reports[name]
