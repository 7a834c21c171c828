"""Whether codes fit what a report's text states."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.terms import CODES, is_possible
from dac_core.reports.codes import NOT_REPORTABLE

_TASKS = ["site", "subsite", "histology", "behavior"]


def disagreements(summaries: pd.DataFrame, codes: pd.DataFrame) -> pd.DataFrame:
    """Whether each text states another ``site``, ``histology`` or ``behavior``, or the codes are ``impossible``.

    ``codes`` has the rows of ``summaries`` in the same order, and any of site, subsite, histology and behavior. A blank
    code contradicts nothing.
    """
    given = codes.reindex(columns=_TASKS).astype("string").fillna("")
    rows = summaries.assign(**{task: given[task].array for task in _TASKS})
    found = {
        "site": _each(_is_other_site, rows[["stated_sites", "site", "subsite"]]),
        "histology": _each(_is_other_histology, rows[["stated_histologies", "stated_site", "histology"]]),
        "behavior": _each(_is_other_behavior, rows[["stated_behavior", "stated_histology", "behavior"]]),
        "impossible": _each(_is_impossible, rows[["site", "subsite", "histology"]]),
    }
    return pd.DataFrame(found, index=summaries.index)


def is_site_at_fault(stated_sites: str, site: str, histology: str) -> bool:
    """Whether the site itself disagrees, and not only the subsite beside it."""
    return _is_other_site(stated_sites, site) or _is_impossible(site, "", histology)


def _each(check: Callable[..., bool], columns: pd.DataFrame) -> NDArray[np.bool_]:
    """The check's answer for each row, asked once for each distinct row."""
    numbers = columns.groupby(list(columns), sort=False, dropna=False).ngroup().to_numpy()
    return np.array([check(*row) for row in columns.drop_duplicates().to_numpy()], dtype=bool)[numbers]


def _is_other_site(stated: str, *given: str) -> bool:
    sites = stated.split()
    return bool(sites) and any(code and not any(sites_agree(site, code) for site in sites) for code in given)


def _is_other_histology(stated: str, site: str, given: str) -> bool:
    return bool(stated and given) and not any(histologies_agree(code, given, site) for code in stated.split())


def _is_other_behavior(stated: str, histology: str, given: str) -> bool:
    if histology in CODES["behavior varies"] and given in ("0", "1", "3"):
        return False
    return bool(stated and given) and stated != {"6": "3", "9": "3"}.get(given, given)


def _is_impossible(site: str, subsite: str, histology: str) -> bool:
    return any(code not in ("", NOT_REPORTABLE) and not is_possible(code, histology) for code in (site, subsite))
