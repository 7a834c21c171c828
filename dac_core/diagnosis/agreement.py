"""Whether codes fit what a report's text states."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.diagnosis.families import histologies_agree, sites_agree
from dac_core.diagnosis.terms import codes_in, is_possible
from dac_core.reports.codes import NOT_REPORTABLE

_TASKS = ["site", "subsite", "histology", "behavior"]
# ICD-O has changed the behavior of these tumors, so the right one depends on the year of diagnosis.
_BEHAVIOR_VARIES = frozenset(codes_in("8150-8158 8240-8242 8452 8580-8585 8620 8680-8700 8832-8833 8936 9421 9751"))


def disagreements(summaries: pd.DataFrame, codes: pd.DataFrame) -> pd.DataFrame:
    """Whether each text states another ``site``, ``histology`` or ``behavior``, or the codes are ``impossible``.

    ``codes`` has the rows of ``summaries`` in the same order, and any of site, subsite, histology and behavior. A blank
    code contradicts nothing.
    """
    given = codes.reindex(columns=_TASKS).astype("string").fillna("")
    rows = summaries.assign(**{task: given[task].array for task in _TASKS})
    return pd.DataFrame(
        {
            "site": _each(_is_other_site, rows[["stated_sites", "site", "subsite"]]),
            "histology": _each(_is_other_histology, rows[["stated_histologies", "stated_site", "histology"]]),
            "behavior": _each(_is_other_behavior, rows[["stated_behavior", "stated_histology", "behavior"]]),
            "impossible": _each(_is_impossible, rows[["site", "subsite", "histology"]]),
        },
        index=summaries.index,
    )


def is_site_at_fault(stated_sites: str, site: str, histology: str) -> bool:
    """Whether the site itself disagrees, and not only the subsite beside it."""
    return _is_other_site(stated_sites, site) or _is_impossible(site, "", histology)


def _each(check: Callable[..., bool], columns: pd.DataFrame) -> NDArray[np.bool_]:
    """The check's answer for each row, asked once for each distinct row."""
    numbers = np.zeros(len(columns), dtype=np.int64)
    for _, column in columns.items():
        positions, distinct = pd.factorize(column)
        numbers = numbers * len(distinct) + positions
    _, firsts, inverse = np.unique(numbers, return_index=True, return_inverse=True)
    return np.array([check(*row) for row in columns.iloc[firsts].to_numpy()], dtype=bool)[inverse]


def _is_other_site(stated: str, *given: str) -> bool:
    sites = stated.split()
    return bool(sites) and any(code and not any(sites_agree(site, code) for site in sites) for code in given)


def _is_other_histology(stated: str, site: str, given: str) -> bool:
    return bool(stated and given) and not any(histologies_agree(code, given, site) for code in stated.split())


def _is_other_behavior(stated: str, histology: str, given: str) -> bool:
    if histology in _BEHAVIOR_VARIES and given in ("0", "1", "3"):
        return False
    return bool(stated and given) and stated != {"6": "3", "9": "3"}.get(given, given)


def _is_impossible(site: str, subsite: str, histology: str) -> bool:
    return any(code not in ("", NOT_REPORTABLE) and not is_possible(code, histology) for code in (site, subsite))
