"""The specimens of one report: what was taken from where, and how fully the diagnosis is stated."""

from dataclasses import dataclass
from typing import Literal

from data_samples.generator.causes import LYMPH_NODE, METASTASIS, SEVERAL_SITES
from data_samples.generator.dice import Dice
from data_samples.generator.sites import BILATERAL, BORDERLINE, LEFT, RIGHT, UNKNOWN_GRADE
from data_samples.generator.tumors import Tumor

Kind = Literal["biopsy", "resection", "cytology"]
Clarity = Literal["clear", "hedged", "scant"]

_KINDS: dict[Kind, float] = {"biopsy": 48, "resection": 36, "cytology": 16}
_CLARITIES: dict[Clarity, float] = {"clear": 89, "hedged": 7, "scant": 4}
_SIDE_WORDS = {RIGHT: "right", LEFT: "left", BILATERAL: "bilateral"}
_QUALIFIERS = {METASTASIS: "metastatic ", SEVERAL_SITES: "synchronous "}
_ASPIRATION = "[fine needle aspiration|FNA|aspiration cytology]"
_NODE_PROCEDURES = {"biopsy": "[core biopsy|needle biopsy|biopsy]", "resection": "[excision|resection]"}
_UNSTATED_SUBSITE_RATE, _UNSTATED_GRADE_RATE, _BORDERLINE_GRADE_RATE = 0.06, 0.04, 0.07


@dataclass(frozen=True)
class Specimen:
    tumor: Tumor
    place: str
    procedure: str
    tumor_type: str
    grade: str


@dataclass(frozen=True)
class Case:
    cause: str
    kind: Kind
    clarity: Clarity
    specimens: list[Specimen]


def draw_case(dice: Dice, tumors: list[Tumor], cause: str) -> Case:
    kind, clarity = dice.weighted(_KINDS), dice.weighted(_CLARITIES)
    if kind == "cytology" and not all(tumor.site.has_cytology and tumor.can_spread for tumor in tumors):
        kind = "biopsy"
    if len(tumors) == 1 and kind != "resection" and dice.chance(0.45):
        # The same tumor sampled again, so that lettered parts alone don't mean several sites.
        tumors = tumors * dice.choice((2, 3, 3, 4))
    specimens = [
        Specimen(
            tumor,
            _place(dice, tumor, cause, clarity),
            _procedure(dice, tumor, cause, kind),
            _tumor_type(dice, tumor, cause, clarity),
            _grade(dice, tumor, clarity),
        )
        for tumor in tumors
    ]
    return Case(cause, kind, clarity, specimens)


def _place(dice: Dice, tumor: Tumor, cause: str, clarity: Clarity) -> str:
    side, organ = _SIDE_WORDS.get(tumor.laterality, ""), tumor.site.organ
    sided_organ = f"{side} {organ}".strip()
    if cause == LYMPH_NODE:
        return dice.phrase(f"[lymph node, {sided_organ} region|lymph node from {sided_organ}|{sided_organ} lymph node]")
    if not tumor.subsite.name or clarity == "scant" or dice.chance(_UNSTATED_SUBSITE_RATE):
        return sided_organ
    part = dice.phrase(tumor.subsite.name)
    sided_part = f"{side} {part}".strip()
    if organ == "skin":
        return f"skin, {sided_part}"
    return dice.choice((f"{organ}, {sided_part}", f"{sided_organ}, {part}", f"{sided_organ} ({part})"))


def _procedure(dice: Dice, tumor: Tumor, cause: str, kind: Kind) -> str:
    if kind == "cytology":
        return dice.phrase(_ASPIRATION)
    if cause == LYMPH_NODE:
        return dice.phrase(_NODE_PROCEDURES[kind])
    return dice.phrase(tumor.site.biopsy if kind == "biopsy" else tumor.site.resection)


def _tumor_type(dice: Dice, tumor: Tumor, cause: str, clarity: Clarity) -> str:
    if clarity == "scant":
        name = "carcinoma" if tumor.can_spread else tumor.histology.name
    else:
        name = tumor.histology.mixed_name if clarity == "hedged" else tumor.histology.name
    name = dice.phrase(name)
    return _QUALIFIERS[cause] + name.removeprefix("invasive ") if cause in _QUALIFIERS else name


def _grade(dice: Dice, tumor: Tumor, clarity: Clarity) -> str:
    scale = tumor.site.grades
    if tumor.grade == UNKNOWN_GRADE or clarity == "scant" or dice.chance(_UNSTATED_GRADE_RATE):
        return ""
    borderline = tumor.grade in ("2", "3") and BORDERLINE in scale and dice.chance(_BORDERLINE_GRADE_RATE)
    wording = dice.phrase(scale[BORDERLINE if borderline else tumor.grade])
    return wording.replace("Nottingham", "nuclear") if tumor.histology.behavior == "2" else wording
