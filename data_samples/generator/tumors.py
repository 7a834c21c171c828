"""A tumor as it really is, and the codes that a registry gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from data_samples.generator.dice import Dice
from data_samples.generator.histologies import Histology
from data_samples.generator.sites import BORDERLINE, SITE_WEIGHTS, UNKNOWN_GRADE, Site, Subsite

_WRONG_TUMOR_RATE = 0.012
_RECODED_RATE = 0.04
_MISSING_RATES = {
    "site": 0.005,
    "subsite": 0.02,
    "histology": 0.01,
    "behavior": 0.01,
    "laterality": 0.02,
    "grade": 0.06,
}


@dataclass(frozen=True)
class Tumor:
    site: Site
    subsite: Subsite
    laterality: str
    histology: Histology
    grade: str

    @property
    def can_spread(self) -> bool:
        return self.histology.family != "other"


def draw_site(dice: Dice, sex: str, weights: Mapping[Site, float], *, besides: tuple[Site, ...] = ()) -> Site:
    return dice.weighted(
        {site: weight for site, weight in weights.items() if sex in site.sexes and site not in besides}
    )


def draw_tumor(dice: Dice, site: Site) -> Tumor:
    subsite, histology = dice.weighted(site.subsites), dice.weighted(site.histologies)
    grades = [grade for grade in site.grades if grade != BORDERLINE]
    grade = dice.choice(grades) if histology.graded and dice.chance(0.94) else UNKNOWN_GRADE
    return Tumor(site, subsite, subsite.only_side or dice.weighted(site.sides), histology, grade)


def registry_labels(dice: Dice, tumor: Tumor) -> dict[str, str]:
    """The six codes, with a few mistakes and gaps. Even mistaken codes are consistent with one another."""
    coded = _with_mistakes(dice, tumor)
    labels = {
        "site": coded.site.code,
        "subsite": f"{coded.site.code}.{coded.subsite.digit}",
        "histology": coded.histology.code,
        "behavior": coded.histology.behavior,
        "laterality": coded.laterality,
        "grade": coded.grade,
    }
    return {task: "" if dice.chance(_MISSING_RATES[task]) else code for task, code in labels.items()}


def _with_mistakes(dice: Dice, tumor: Tumor) -> Tumor:
    if dice.chance(_WRONG_TUMOR_RATE):
        return draw_tumor(dice, dice.weighted(SITE_WEIGHTS))
    if not dice.chance(_RECODED_RATE):
        return tumor
    other = draw_tumor(dice, tumor.site)
    if dice.chance(0.5):
        return replace(tumor, subsite=other.subsite, laterality=other.laterality)
    return replace(tumor, histology=other.histology, grade=other.grade)
