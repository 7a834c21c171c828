"""Codes that can't all be true. None of this depends on a threshold."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from dac_core.reports.codes import NOT_REPORTABLE, is_paired
from dac_core.reports.columns import TUMOR_TASKS

# NAACCR 410: right, left, one side, both, midline.
_SIDES = ("1", "2", "3", "4", "5")


@dataclass(frozen=True)
class Contradictions:
    subsite_outside_site: pd.Series
    side_on_unpaired_organ: pd.Series
    partly_reportable: pd.Series
    tumor_disagrees: pd.DataFrame  # for each task: the reports of this report's tumor got different codes


def find_contradictions(codes: pd.DataFrame, answerable: pd.DataFrame, reports: pd.DataFrame) -> Contradictions:
    """A code that isn't ``answerable``, such as that of an empty report, contradicts nothing."""
    outside = sided = pd.Series(False, index=codes.index)
    if "site" in codes and "subsite" in codes:
        outside = (site_of_subsite(codes["subsite"]) != codes["site"]) & answerable["site"] & answerable["subsite"]
    organ = "subsite" if "subsite" in codes else "site"
    if "laterality" in codes and organ in codes:
        unpaired = [code for code in codes[organ].unique() if is_paired(code) is False]
        sided = codes[organ].isin(unpaired) & codes["laterality"].isin(_SIDES)
        sided &= answerable[organ] & answerable["laterality"]
    tasks = [task for task in TUMOR_TASKS if task in codes]
    benign, counted = (codes[tasks] == NOT_REPORTABLE).to_numpy(dtype=bool), answerable[tasks].to_numpy(dtype=bool)
    partly = pd.Series((benign & counted).any(axis=1) & (~benign & counted).any(axis=1), index=codes.index)
    tumors = _tumors(reports)
    disagrees = {task: _disagree(codes[task], tumors.where(answerable[task], -1)) for task in codes.columns}
    return Contradictions(outside, sided, partly, pd.DataFrame(disagrees))


def site_of_subsite(subsites: pd.Series) -> pd.Series:
    which, distinct = pd.factorize(subsites)
    return pd.Series(distinct.astype(str).str.replace(r"\..*", "", regex=True).take(which), index=subsites.index)


def _tumors(reports: pd.DataFrame) -> pd.Series:
    """A number for each tumor, or -1 where the keys don't tell: a patient alone may have several primaries."""
    if "tumor_id" not in reports or "patient_id" not in reports:
        return pd.Series(-1, index=reports.index)
    keys = ["patient_id", "tumor_id"]
    return reports.groupby(keys, sort=False).ngroup().where((reports[keys] != "").all(axis=1), -1)


def _disagree(codes: pd.Series, tumors: pd.Series) -> pd.Series:
    groups, numbers = tumors.to_numpy() + 1, pd.factorize(codes)[0]
    one_code = np.zeros(groups.max(initial=0) + 1, dtype=numbers.dtype)
    one_code[groups] = numbers
    others = np.bincount(groups, numbers != one_code[groups], minlength=len(one_code))
    return pd.Series((others[groups] > 0) & (groups > 0), index=codes.index)
