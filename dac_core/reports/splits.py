"""Which reports train a model, tune it, certify it and test it."""

import hashlib

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from dac_core.errors import InputError

ROLES = ("train", "tuning", "calibration", "test", "external")

# A group that was given several splits takes the last of them here, so nothing held out is ever learnt from.
_SPLITS = ("", "train", "validation", "tuning", "calibration", "test", "external")
_BLANK, _TRAIN, _VALIDATION, _TUNING, _CALIBRATION, _TEST, _EXTERNAL = range(len(_SPLITS))
_SPELLINGS = {"training": "train", "val": "validation", "valid": "validation", "dev": "validation", "testing": "test"}

Numbers = NDArray[np.intp]


def assign_roles(reports: pd.DataFrame, *, seed: int, external: "pd.Series[bool] | None" = None) -> "pd.Series[str]":
    """One of ``ROLES`` for each report. Reports linked by a patient or by the same text share their role.

    A ``split`` column is honoured, and ``external`` overrides it. Groups without a split go 60/20/20 to train,
    validation and test. If that leaves nothing to tune on, a quarter of train becomes validation. Validation is halved
    into tuning and calibration. The order of the rows makes no difference.
    """
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    groups = linked_groups(reports)
    splits = np.full(groups.max(initial=-1) + 1, _BLANK)
    np.maximum.at(splits, groups, _given_splits(reports, external))
    random = np.random.default_rng(seed)
    _deal(splits, _BLANK, {_TRAIN: 0.6, _VALIDATION: 0.2, _TEST: 0.2}, random)
    if not np.isin(splits, (_VALIDATION, _TUNING)).any():
        _deal(splits, _TRAIN, {_TRAIN: 0.75, _VALIDATION: 0.25}, random)
    _deal(splits, _VALIDATION, {_TUNING: 0.5, _CALIBRATION: 0.5}, random)
    return pd.Series(np.array(_SPLITS)[splits[groups]], index=reports.index, dtype=str, name="role")


def moved_reports(reports: pd.DataFrame, *, external: "pd.Series[bool] | None" = None) -> "pd.Series[bool]":
    """The reports that ``assign_roles`` takes out of their given split, because a linked report is in another."""
    given = _given_splits(reports, external)
    taken = pd.Series(given).groupby(linked_groups(reports)).transform("max").to_numpy()
    within_validation = (given == _VALIDATION) & np.isin(taken, (_TUNING, _CALIBRATION))
    return pd.Series((given != _BLANK) & (taken != given) & ~within_validation, index=reports.index, name="moved")


def _given_splits(reports: pd.DataFrame, external: "pd.Series[bool] | None") -> Numbers:
    names = _column(reports, "split").str.lower().replace(_SPELLINGS)
    if unknown := sorted(set(names.unique()) - set(_SPLITS)):
        raise InputError(
            f"The split column holds {', '.join(map(repr, unknown[:5]))}. Use {', '.join(_SPLITS[1:])} or a blank."
        )
    given = pd.Index(_SPLITS).get_indexer(pd.Index(names))
    return given if external is None else np.where(external, _EXTERNAL, given)


def _column(reports: pd.DataFrame, name: str) -> "pd.Series[str]":
    return reports[name].str.strip() if name in reports else pd.Series("", index=reports.index, dtype=str)


def _fingerprint(text: str) -> str:
    """The same for texts that differ only in case and spacing, and blank for a blank text."""
    plain = " ".join(text.lower().split())
    return plain and hashlib.blake2b(plain.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def linked_groups(reports: pd.DataFrame) -> Numbers:
    """A number for each report, shared by all that a chain of patients and texts connects."""
    keys = pd.DataFrame(
        {"text": [_fingerprint(text) for text in reports["text"]], "patient": _column(reports, "patient_id").to_numpy()}
    )
    # Groups are numbered in sorted order, so that shuffling a file changes no role.
    keys = keys.sort_values(["text", "patient"])
    places = pd.Series(np.arange(len(keys)), index=keys.index)
    firsts = [places.groupby(keys[key]).transform("first").where(keys[key] != "", places) for key in keys]
    links = coo_array((np.ones(2 * len(keys)), (np.tile(places, 2), np.concatenate(firsts))), shape=(len(keys),) * 2)
    groups = np.empty(len(keys), dtype=np.intp)
    groups[keys.index] = connected_components(links, directed=False)[1]
    return groups


def _deal(splits: Numbers, source: int, shares: dict[int, float], random: np.random.Generator) -> None:
    """Share out the groups of one split at random. With too few for all, the first shares are served first."""
    groups = random.permutation(np.flatnonzero(splits == source))
    cuts = np.ceil(np.round(np.cumsum(list(shares.values())) * len(groups), 6)).astype(int)
    for split, dealt in zip(shares, np.split(groups, cuts[:-1]), strict=True):
        splits[dealt] = split
