"""What is planted in the corpus: three causes of confusion about the site, and words that only look like causes.

A planted report is an ordinary report about some other organ, or about several, plus its cause's marker words. So the
markers, and not the boilerplate, say that the organ named may not be the site to code.
"""

import re
from dataclasses import replace

from data_samples.generator import sites
from data_samples.generator.dice import Dice
from data_samples.generator.histologies import ADENOCARCINOMA, CARCINOMA
from data_samples.generator.tumors import Tumor, draw_site, draw_tumor

METASTASIS, LYMPH_NODE, SEVERAL_SITES = "metastasis", "lymph_node", "several_sites"

# Every report of a cause has at least one of its markers. Some ordinary resections have "lymph" or "metastasis" too.
MARKER_WORDS = {
    METASTASIS: ("metastatic", "metastasis", "unknown", "primary", "origin"),
    LYMPH_NODE: ("lymph", "node"),
    SEVERAL_SITES: ("synchronous", "multiple", "sites"),
}
# A report of several sites is also marked by having two or more of these.
ORGAN_WORDS = tuple(site.organ for site in sites.SITE_WEIGHTS)
# Placed at random, whatever the report says.
HARMLESS_WORDS = (
    *("archived", "barcoded", "batched", "countersigned", "courier", "dictated", "logged", "overnight"),
    *("photographed", "proofread", "recut", "refrigerated", "relabeled", "scanned", "sealed", "weekend"),
)
# Placed by whether the text has a marker of the cause, so they tell nothing that the markers don't.
COMPANION_WORDS = {
    METASTASIS: ("expedited", "telephoned"),
    LYMPH_NODE: ("outpatient", "bedside"),
    SEVERAL_SITES: ("conference", "faxed"),
}

_PLANTED_RATE = 0.24
_HARMLESS_RATE = 0.12
_COMPANION_RATE_WITH_MARKER, _COMPANION_RATE_WITHOUT = 0.3, 0.08
# The organ that a specimen comes from, or lies near.
_HOSTS = {
    METASTASIS: {sites.LUNG: 50, sites.LIVER: 25, sites.PANCREAS: 8, sites.COLON: 7, sites.OVARY: 6, sites.STOMACH: 4},
    LYMPH_NODE: {sites.LUNG: 40, sites.COLON: 30, sites.PANCREAS: 12, sites.LIVER: 9, sites.STOMACH: 9},
}


def draw_cause(dice: Dice, tumor: Tumor) -> str:
    """A cause for one report of the tumor, or "" for none."""
    return dice.choice(list(MARKER_WORDS)) if tumor.can_spread and dice.chance(_PLANTED_RATE) else ""


def tumors_as_seen(dice: Dice, tumor: Tumor, cause: str, sex: str) -> list[Tumor]:
    """What the report describes, in its order."""
    if cause in _HOSTS:
        return [_deposit(dice, tumor, draw_site(dice, sex, _HOSTS[cause], besides=(tumor.site,)))]
    seen = [tumor]
    if cause == SEVERAL_SITES:
        count = dice.choice((2, 3))
        while len(seen) < count:
            site = draw_site(dice, sex, sites.SITE_WEIGHTS, besides=tuple(other.site for other in seen))
            if (other := draw_tumor(dice, site)).can_spread:
                seen.append(other)
        dice.shuffle(seen)
    return seen


def _deposit(dice: Dice, tumor: Tumor, host: sites.Site) -> Tumor:
    """The tumor as it looks away from home: a plain carcinoma that the host organ could have grown itself."""
    looks_glandular = tumor.histology.family == "adenocarcinoma" and dice.chance(0.9)
    return replace(
        draw_tumor(dice, host),
        histology=ADENOCARCINOMA if looks_glandular else CARCINOMA,
        grade=tumor.grade if tumor.grade in host.grades else sites.UNKNOWN_GRADE,
    )


def draw_handling_words(dice: Dice, text: str) -> list[str]:
    """The harmless and companion words to add to a report."""
    present = set(re.findall(r"\w+", text.lower()))
    words = [word for word in HARMLESS_WORDS if dice.chance(_HARMLESS_RATE)]
    for cause, companions in COMPANION_WORDS.items():
        rate = _COMPANION_RATE_WITHOUT if present.isdisjoint(MARKER_WORDS[cause]) else _COMPANION_RATE_WITH_MARKER
        words += [word for word in companions if dice.chance(rate)]
    dice.shuffle(words)
    return words
