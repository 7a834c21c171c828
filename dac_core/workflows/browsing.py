"""Finding reports in a batch."""

import numpy as np
import pandas as pd

from dac_core.reasons.abstentions import ALL_SITES, browsing_sites
from dac_core.triage.outcomes import Triage

ANY = "all"


def matching_rows(triaged: Triage, *, task: str, site: str, outcome: str, registry: str) -> pd.Index:
    scored = triaged.scored
    kept = pd.Series(True, index=scored.reports.index)
    if site != ALL_SITES:
        kept &= browsing_sites(scored) == site
    if outcome != ANY:
        kept &= triaged.item_outcomes(task) == outcome
    if registry != ANY:
        kept &= scored.reports["registry"] == registry
    return kept.index[kept]


def registries(triaged: Triage) -> list[str]:
    reports = triaged.scored.reports
    return sorted(set(reports["registry"].unique()) - {""}) if "registry" in reports else []


def rows_with_id(reports: pd.DataFrame, typed: str) -> pd.Index:
    """The reports whose report, patient or accession number is the one typed or, failing that, has it as a part."""
    wanted = typed.strip().casefold()
    ids = [reports[name].str.casefold() for name in ("report_id", "patient_id", "accession") if name in reports]
    exact = np.logical_or.reduce([column == wanted for column in ids])
    partly = np.logical_or.reduce([column.str.contains(wanted, regex=False) for column in ids])
    return reports[exact if exact.any() else partly].index
