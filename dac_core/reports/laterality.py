"""Which sites have sides, and which laterality codes SEER's coding manual allows at each."""

from dac_core.reports.codes import NOT_REPORTABLE, read_label

_PAIRED_SITES = {"C07", "C09", "C34", "C50", "C56", "C62", "C64", "C65", "C66", "C69", "C74"}
# Sites of which only some subsites have a side: the last digits of those that do.
_PAIRED_SUBSITES = {
    "C08": "01",
    "C30": "01",
    "C31": "02",
    "C38": "4",
    "C40": "0123",
    "C41": "34",
    "C44": "123567",
    "C47": "12",
    "C49": "12",
    "C57": "0",
    "C63": "01",
    "C70": "0",
    "C71": "01234",
    "C72": "2345",
    "C75": "4",
}
# The skin of the scalp and neck has been paired in some years' rules and not in others.
_PAIRED_IN_SOME_YEARS = {"C44.4"}
# These include an unpaired part: the nasal septum, the carina, the sternum and the sacrum.
_PARTLY_PAIRED = {"C30.0", "C34.0", "C41.3", "C41.4"}
_WITH_A_MIDLINE = {"C44": "345", "C70": "0", "C71": "01234", "C72": "2345"}
_MIDDLE_LOBE, _UNKNOWN_PRIMARY = "C34.2", "C80"

# NAACCR item 410.
LATERALITIES = frozenset("0123459")
_NOT_PAIRED, _LEFT, _BOTH, _MIDLINE = "0245"


def is_paired(subsite_or_site: str) -> bool | None:
    """Whether SEER's rules ask for a side here; None when the code doesn't tell."""
    site, subsite = _site_and_subsite(subsite_or_site)
    if not site or subsite in _PAIRED_IN_SOME_YEARS:
        return None
    if site == "C30":
        return True
    if site not in _PAIRED_SUBSITES:
        return site in _PAIRED_SITES
    return subsite[-1] in _PAIRED_SUBSITES[site] if subsite else None


def forbidden_lateralities(subsite_or_site: str) -> frozenset[str]:
    """The codes that can't be right here. For a site, those that can't be right at any of its subsites.

    A side may be coded where none is asked for, as for the thyroid, but never for an unknown primary.
    """
    site, subsite = _site_and_subsite(subsite_or_site)
    if not site:
        return frozenset()
    if site == _UNKNOWN_PRIMARY:
        return LATERALITIES - {_NOT_PAIRED}
    partly_paired = any(code.startswith(subsite or site) for code in _PARTLY_PAIRED)
    rules = {
        _NOT_PAIRED: is_paired(subsite_or_site) and not partly_paired,
        _MIDLINE: site not in _WITH_A_MIDLINE or subsite[-1:] not in _WITH_A_MIDLINE[site],
        # Only the right lung has a middle lobe.
        _LEFT: subsite == _MIDDLE_LOBE,
        _BOTH: subsite == _MIDDLE_LOBE,
    }
    return frozenset(code for code, forbidden in rules.items() if forbidden)


def _site_and_subsite(code: str) -> tuple[str, str]:
    codes = dict(read_label("subsite", code) or ())
    return ("", "") if codes.get("site") == NOT_REPORTABLE else (codes.get("site", ""), codes.get("subsite", ""))
