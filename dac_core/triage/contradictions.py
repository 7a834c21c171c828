"""Codes that can't all be true. None of this depends on a threshold."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.reports.columns import TUMOR_TASKS
from dac_core.reports.identity import tumor_keys
from dac_core.reports.laterality import forbidden_lateralities
from dac_core.reports.sites import site_of_subsite
from dac_core.triage.holds import Flag, Hold


def find_contradictions(codes: pd.DataFrame, answerable: pd.DataFrame, reports: pd.DataFrame) -> Iterator[Flag]:
    """A code that isn't ``answerable``, such as that of an empty report, contradicts nothing."""
    if "site" in codes and "subsite" in codes:
        outside = (site_of_subsite(codes["subsite"]) != codes["site"]) & answerable["site"] & answerable["subsite"]
        yield Flag.of(Hold.SUBSITE_OUTSIDE_SITE, outside)
    organ = "subsite" if "subsite" in codes else "site"
    if "laterality" in codes and organ in codes:
        sided = _has_forbidden_laterality(codes[organ], codes["laterality"])
        yield Flag.of(Hold.FORBIDDEN_LATERALITY, sided & answerable[organ] & answerable["laterality"], "laterality")
    tasks = [task for task in TUMOR_TASKS if task in codes]
    benign, counted = (codes[tasks] == NOT_REPORTABLE).to_numpy(dtype=bool), answerable[tasks].to_numpy(dtype=bool)
    yield Flag.of(Hold.PARTLY_REPORTABLE, (benign & counted).any(axis=1) & (~benign & counted).any(axis=1))
    tumors = _tumors(reports)
    for task in codes.columns:
        yield Flag.of(Hold.TUMOR_DISAGREES, _disagree(codes[task], tumors.where(answerable[task], -1)), task)


def _has_forbidden_laterality(organs: pd.Series, lateralities: pd.Series) -> pd.Series:
    (organ_numbers, distinct_organs), (side_numbers, sides) = pd.factorize(organs), pd.factorize(lateralities)
    forbidden = np.array([sides.isin(forbidden_lateralities(organ)) for organ in distinct_organs], dtype=bool)
    return pd.Series(forbidden.reshape(len(distinct_organs), len(sides))[organ_numbers, side_numbers], organs.index)


def _tumors(reports: pd.DataFrame) -> pd.Series:
    """A number for each tumor, or -1 where the keys don't tell."""
    if "tumor_id" not in reports:
        return pd.Series(-1, index=reports.index)
    keys = tumor_keys(reports)
    return pd.Series(pd.factorize(keys.mask(keys == ""))[0], index=reports.index)


def _disagree(codes: pd.Series, tumors: pd.Series) -> pd.Series:
    groups, numbers = tumors.to_numpy() + 1, pd.factorize(codes)[0]
    one_code = np.zeros(groups.max(initial=0) + 1, dtype=numbers.dtype)
    one_code[groups] = numbers
    others = np.bincount(groups, numbers != one_code[groups], minlength=len(one_code))
    return pd.Series((others[groups] > 0) & (groups > 0), index=codes.index)
