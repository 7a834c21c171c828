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

_PLANTED_RATES = dict.fromkeys(sites.SITE_WEIGHTS, 0.18) | {sites.BREAST: 0.27, sites.LUNG: 0.27, sites.PROSTATE: 0.3}
_HARMLESS_RATE = 0.12
_COMPANION_RATE_WITH_MARKER, _COMPANION_RATE_WITHOUT = 0.3, 0.08
# How many other organs a report of several sites names. Larger sets clash more, and so come out rarer than this.
_OTHER_SITES = {1: 2.0, 2: 40.0, 3: 58.0}
# The organ that a specimen comes from, or lies near.
_HOSTS = {
    METASTASIS: {sites.LUNG: 50, sites.LIVER: 25, sites.PANCREAS: 8, sites.COLON: 7, sites.OVARY: 6, sites.STOMACH: 4},
    LYMPH_NODE: {sites.LUNG: 40, sites.COLON: 30, sites.PANCREAS: 12, sites.LIVER: 9, sites.STOMACH: 9},
}


def draw_cause(dice: Dice, tumor: Tumor) -> str:
    """A cause for one report of the tumor, or "" for none."""
    return dice.choice(list(MARKER_WORDS)) if tumor.can_spread and dice.chance(_PLANTED_RATES[tumor.site]) else ""


def tumors_as_seen(dice: Dice, tumor: Tumor, cause: str, sex: str) -> list[Tumor]:
    """What the report describes, in its order. A planted one gives only a plain type that any organ could grow."""
    if not cause:
        return [tumor]
    if cause == SEVERAL_SITES:
        seen = _among_others(dice, tumor, sex)
    else:
        seen = [draw_tumor(dice, draw_site(dice, sex, _HOSTS[cause], besides=(tumor.site,)))]
    typical = seen[0] if cause == SEVERAL_SITES else tumor
    looks_glandular = typical.histology.family == "adenocarcinoma" and dice.chance(0.9)
    histology = ADENOCARCINOMA if looks_glandular else CARCINOMA
    grade = tumor.grade if len(seen) == 1 and tumor.grade in seen[0].site.grades else sites.UNKNOWN_GRADE
    return [replace(part, histology=histology, grade=grade) for part in seen]


def _among_others(dice: Dice, tumor: Tumor, sex: str) -> list[Tumor]:
    """The others are drawn as the coded one was, and all again after a clash, so that no organ is the better guess."""
    weights = {site: weight * _PLANTED_RATES[site] / len(site.sexes) for site, weight in sites.SITE_WEIGHTS.items()}
    while True:
        seen = [tumor, *(draw_tumor(dice, draw_site(dice, sex, weights)) for _ in range(dice.weighted(_OTHER_SITES)))]
        if len({part.site for part in seen if part.can_spread}) == len(seen):
            return dice.sample(seen, len(seen))


def draw_handling_words(dice: Dice, text: str) -> list[str]:
    """The harmless and companion words to add to a report."""
    present = set(re.findall(r"\w+", text.lower()))
    words = [word for word in HARMLESS_WORDS if dice.chance(_HARMLESS_RATE)]
    for cause, companions in COMPANION_WORDS.items():
        rate = _COMPANION_RATE_WITHOUT if present.isdisjoint(MARKER_WORDS[cause]) else _COMPANION_RATE_WITH_MARKER
        words += [word for word in companions if dice.chance(rate)]
    dice.shuffle(words)
    return words
