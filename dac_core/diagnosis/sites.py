"""Choosing a site and a subsite from weighed evidence, given what kind of tumor it is."""

from collections.abc import Mapping
from functools import cache

from dac_core.diagnosis.families import lineage
from dac_core.diagnosis.terms import is_possible, usual_sites

# Tumors of many organs, for which the table's usual sites are only examples.
_WIDESPREAD = ("8041", "8070", "8071", "8072", "8140", "8240", "8246", "8480", "8720")
# Tissues that most resections name, whatever the tumor.
_BYSTANDERS = ("C41", "C48", "C49", "C76", "C77")
# Named as the first, a tumor that is usual only in the second arose there: a meningioma "of the brain".
_MEANT = {"C38": "C37", "C55": "C54", "C64": "C65", "C71": "C70", "C72": "C70"}
_UNSTATED_PART = {"C14": "0", "C21": "0", "C22": "0", "C30": "0", "C38": "3", "C42": "1", "C48": "2", "C76": "7"}


@cache
def is_usual(site: str, histology: str) -> bool:
    return any(usual[:3] == site[:3] for usual in usual_sites(histology))


def site_scores(weights: Mapping[str, float], histology: str) -> dict[str, float]:
    """The evidence for each site at which this histology can arise, with more for those at which it usually does."""
    scores: dict[str, float] = {}
    for subsite, weight in weights.items():
        site, fit = _fit(subsite[:3], histology)
        if fit:
            scores[site] = scores.get(site, 0) + weight * fit
    return scores


def best_subsite(weights: Mapping[str, float], site: str, histology: str) -> str:
    """The best named part of a site; failing that, the part in which this histology arises, or "not stated"."""
    unstated = f"{site}.{_UNSTATED_PART.get(site, '9')}"
    parts = {subsite: weight for subsite, weight in weights.items() if subsite[:3] == site and subsite != unstated}
    if (own := _own_part(site, histology)) and (not parts or site in ("C22", "C42", "C54")):
        return own
    return max(parts, key=parts.__getitem__, default=unstated)


@cache
def _own_part(site: str, histology: str) -> str:
    usual = [subsite for subsite in usual_sites(histology) if subsite[:3] == site]
    return usual[0] if len(usual) == 1 and "." in usual[0] else ""


@cache
def _fit(site: str, histology: str) -> tuple[str, float]:
    if site in _MEANT and is_usual(_MEANT[site], histology) and not is_usual(site, histology):
        site = _MEANT[site]
    if not is_possible(site, histology):
        return site, 0
    if is_usual(site, histology) and histology > "8011":
        # A serous carcinoma is the peritoneum's only if no ovary has it.
        return site, 1 if site == "C48" and lineage(histology) == "carcinoma" else 2.5
    if site in _BYSTANDERS:
        return site, 0.2
    is_widespread = histology <= "8011" or histology in _WIDESPREAD or lineage(histology) in ("sarcoma", "blood")
    return site, 1 if is_widespread else 0.4
