"""Which reports train a model, tune it, certify it and test it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.account import quoted
from dac_core.reports.codes import normalise_split
from dac_core.reports.identity import Numbers, column, linked_groups

# A group that was given several splits takes the last of them here, so nothing held out is ever learnt from.
_SPLITS = ("", "train", "validation", "tuning", "calibration", "test", "external")
_BLANK, _TRAIN, _VALIDATION, _TUNING, _CALIBRATION, _TEST, _EXTERNAL = range(len(_SPLITS))


def assign_roles(reports: pd.DataFrame, *, seed: int, external: "pd.Series[bool] | None" = None) -> "pd.Series[str]":
    """Train, tuning, calibration, test or external. Reports linked by a patient or the same text share their role.

    A ``split`` column is honoured, and ``external`` overrides it. Groups without a split go 60/20/20 to train,
    validation and test. If that leaves nothing to tune on, a quarter of train becomes validation. Validation is halved
    into tuning and calibration. The order of the rows makes no difference.
    """
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    groups = linked_groups(reports)
    splits = np.full(groups.max(initial=-1) + 1, _BLANK)
    given = _given_splits(reports)
    np.maximum.at(splits, groups, given if external is None else np.where(external, _EXTERNAL, given))
    random = np.random.default_rng(seed)
    _deal(splits, _BLANK, {_TRAIN: 0.6, _VALIDATION: 0.2, _TEST: 0.2}, random)
    if not np.isin(splits, (_VALIDATION, _TUNING)).any():
        _deal(splits, _TRAIN, {_TRAIN: 0.75, _VALIDATION: 0.25}, random)
    _deal(splits, _VALIDATION, {_TUNING: 0.5, _CALIBRATION: 0.5}, random)
    return pd.Series(np.array(_SPLITS)[splits[groups]], index=reports.index, dtype=str, name="role")


def moved_reports(reports: pd.DataFrame) -> "pd.Series[bool]":
    """The reports that ``assign_roles`` takes out of their given split, because a linked report is in another."""
    given = _given_splits(reports)
    taken = pd.Series(given).groupby(linked_groups(reports)).transform("max").to_numpy()
    within_validation = (given == _VALIDATION) & np.isin(taken, (_TUNING, _CALIBRATION))
    return pd.Series((given != _BLANK) & (taken != given) & ~within_validation, index=reports.index, name="moved")


def marked_as_held_out(reports: pd.DataFrame) -> "pd.Series[bool]":
    """The reports that their ``split`` column keeps from training. Any other word there means nothing."""
    return column(reports, "split").map(normalise_split).isin(_SPLITS[_VALIDATION:])


def _given_splits(reports: pd.DataFrame) -> Numbers:
    written = column(reports, "split")
    names = written.map(normalise_split)
    if unknown := sorted(written[names.isna()].unique()):
        raise InputError(
            f"The split column holds {', '.join(map(repr, unknown[:5]))}. Use {', '.join(_SPLITS[1:])} or a blank."
        )
    return pd.Index(_SPLITS).get_indexer(pd.Index(names))


def _deal(splits: Numbers, source: int, shares: dict[int, float], random: np.random.Generator) -> None:
    """Share out the groups of one split at random. With too few for all, the first shares are served first."""
    groups = random.permutation(np.flatnonzero(splits == source))
    cuts = np.ceil(np.round(np.cumsum(list(shares.values())) * len(groups), 6)).astype(int)
    for split, dealt in zip(shares, np.split(groups, cuts[:-1]), strict=True):
        splits[dealt] = split


def hold_out(reports: pd.DataFrame, *, registries: Sequence[str] = (), latest_years: int = 0) -> pd.DataFrame:
    """The reports, with those of some registries and of the latest years marked as the external split."""
    external = held_out(reports, registries=registries, latest_years=latest_years)
    if not external.any():
        return reports
    return reports.assign(split=column(reports, "split").mask(external, "external"))


def held_out(reports: pd.DataFrame, *, registries: Sequence[str] = (), latest_years: int = 0) -> pd.Series:
    """Which reports are of these registries, or of the latest years that occur. Those without a year stay."""
    external = pd.Series(False, index=reports.index)
    if registries:
        labs = _column(reports, "registry")
        found = {name: (labs.str.casefold() == name.strip().casefold()) & (labs != "") for name in registries}
        if unknown := [name for name, flags in found.items() if not flags.any()]:
            known = quoted(sorted(set(labs) - {""}))
            raise InputError(f"No report is from the registry {unknown[0]!r}. There are {known}.")
        external |= pd.DataFrame(found).any(axis=1)
    if latest_years:
        years = pd.to_numeric(_column(reports, "year"), errors="coerce")
        external |= years.isin(years.dropna().drop_duplicates().nlargest(latest_years))
    if external.all():
        raise InputError("That would hold out every report, and leave none to train on.")
    return external


def _column(reports: pd.DataFrame, name: str) -> pd.Series:
    if name not in reports or (reports[name] == "").all():
        raise InputError(f"The reports have no {name} column to hold out by.")
    return reports[name]
