"""The wording of a report's sections, before any house style."""

from dataclasses import dataclass

from data_samples.generator.causes import LYMPH_NODE, METASTASIS, SEVERAL_SITES
from data_samples.generator.dice import Dice
from data_samples.generator.specimens import Case, Specimen

_ANY_HISTORY = "[a mass on imaging|weight loss|a suspicious lesion|an incidental finding on CT|an enlarging nodule]"
_HISTORY = (
    "[{age}-year-old with {finding}|Age {age}, presenting with {finding}|Referred for {finding}|Workup of {finding}]."
    "[|| No prior treatment.| Family history of cancer.| Former smoker.]"
)
_RECEIPT = "[Received|Submitted|The specimen arrives] [in formalin|fresh|in fixative][| in a labeled container]"
_COLOR = "[tan|gray-white|tan-pink|pale yellow|red-brown]"
_GROSS = {
    "biopsy": (
        f"{_RECEIPT}: [two|three|four|five] {_COLOR} [cores|fragments|pieces] of [soft|firm|friable] tissue, "
        "[up to|the largest] {small} cm [long|in length|across]. "
        "[Entirely submitted|All tissue is embedded|Wrapped and submitted whole] in [one cassette|two cassettes]."
    ),
    "resection": (
        f"{_RECEIPT}: a {{large}} x {{medium}} cm [specimen|portion of tissue][|, inked [black|blue]]. "
        f"[Slicing|Sectioning|The cut surface] [shows|reveals] a [firm|lobulated|gritty|poorly defined] {_COLOR} "
        "[mass|lesion|nodule] [of|measuring] {size} cm[||, with a central region of hemorrhage]. "
        "[Representative sections are submitted|Sampled|Selected slices are embedded] in [four|six|eight] cassettes."
    ),
    "cytology": (
        "[Received|Submitted] are [two|four|six] [air-dried|alcohol-fixed] smears and [5|10|20] mL of "
        "[cloudy|bloody|pink] needle rinse[|, from which a cell block is made]. "
        "[The sample is adequate for evaluation|Cellularity is [moderate|high]|Adequacy was confirmed at collection]."
    ),
}
_MICROSCOPY = "[Sections show|The slides show|There are|Examination reveals] {appearance}."
_DETAILS = (
    "[Mitoses|Mitotic figures] are [rare|scattered|frequent|easily found].",
    "Necrosis is [absent|focal|not seen|present in one region].",
    "The nuclei are [enlarged|hyperchromatic|irregular|vesicular][|, with coarse chromatin].",
    "A [mild|patchy|brisk] [inflammatory|lymphocytic] infiltrate [is present|surrounds the tumor].",
    "The [surrounding|adjacent] tissue is [fibrotic|congested|unremarkable|edematous].",
    "[Deeper levels|Additional sections] from the same [block|region] show [similar|the same] findings.",
)
_EXTENT = {
    "biopsy": (
        "Tumor extent: [10|20|30|50|70|90]% of the tissue",
        "Longest focus: [<1|<1|2|4|7|11] mm",
        "Lymphovascular invasion: [not identified|not identified|indeterminate]",
    ),
    "resection": (
        "Tumor size: {size} cm",
        "Margins: [negative|clear|uninvolved], closest [<1|2|3|5|12] mm",
        "Lymphovascular invasion: [not identified|absent|{invasion}]",
        "Perineural invasion: [not identified|absent|{invasion}]",
    ),
    "cytology": ("Category: [positive for malignant cells|malignant]",),
}
_REGIONAL_NODES = (
    "[Regional lymph nodes: [0|0|1|2] of [3|7|12|15] involved|Lymph nodes: negative ([0/4|0/9|0/14])"
    "|Regional lymph nodes: no metastasis seen|Sampled nodes: negative for tumor]"
)
_COMMENTS = (
    "[Clinical|Radiologic|Clinical and imaging] correlation is [advised|recommended|suggested].",
    "[A second pathologist|A colleague] has [reviewed|seen] the slides and [agrees|concurs].",
    "[Tissue|Material] [remains|is available] for [molecular|further|ancillary] [testing|studies].",
    "[Controls stained appropriately|All controls were satisfactory].",
    "The [findings were|result was] [sent to|shared with] the [referring|treating] [team|clinic].",
    "An addendum will follow if [pending|further] studies change the interpretation.",
)
_HEDGE = (
    "[The features overlap, and a definite type cannot be assigned|The subtype is equivocal"
    "|The findings are suggestive but not diagnostic of one type"
    "|Classification is uncertain, and another type cannot be excluded]."
)
_SCANT = "[Scant tissue|Limited sample|Outside slides only|Preliminary result]."
# Planted and ordinary reports share these sentences, and differ only in how they name the disease.
_QUESTION = "[Suspected|Rule out|Evaluate for] {disease}."
_SUMMARY = "[The findings are those of|This sample shows|In summary, there is] {disease}."
_TUMOR = "[tumor|cancer|malignancy]"
_DISEASE = {
    "": _TUMOR,
    METASTASIS: f"[metastatic {_TUMOR}|[tumor|cancer] metastasis|metastatic {_TUMOR} of unknown [origin|primary]]",
    LYMPH_NODE: f"{_TUMOR} in a lymph node",
    SEVERAL_SITES: f"[synchronous {_TUMOR}|{_TUMOR} in multiple sites|synchronous {_TUMOR} in multiple sites]",
}


@dataclass(frozen=True)
class Sections:
    """An empty section is left out of the report."""

    diagnoses: list[str]
    comment: str
    history: str = ""
    specimens: tuple[str, ...] = ()
    gross: str = ""
    microscopy: str = ""
    checklist: tuple[str, ...] = ()


def write_sections(dice: Dice, case: Case, age: int) -> Sections:
    letters = [f"{letter}. " for letter in "ABCD"] if len(case.specimens) > 1 else [""]
    parts = list(zip(letters, case.specimens, strict=False))
    diagnoses = [letter + _diagnosis(dice, specimen) for letter, specimen in parts]
    if case.clarity == "scant":
        return Sections(diagnoses, _join(dice.phrase(_SCANT), _about_disease(dice, case, _SUMMARY)))
    size = dice.randint(4, 48) / 10
    return Sections(
        diagnoses,
        _comment(dice, case),
        history=_history(dice, case, age),
        specimens=tuple(letter + _label(specimen) for letter, specimen in parts),
        gross=_gross(dice, case, size),
        microscopy=_microscopy(dice, case),
        checklist=_checklist(dice, case, size),
    )


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))


def _label(specimen: Specimen) -> str:
    return f"{specimen.place[0].upper()}{specimen.place[1:]}, {specimen.procedure}"


def _diagnosis(dice: Dice, specimen: Specimen) -> str:
    finding = ", ".join(filter(None, (specimen.tumor_type, specimen.grade)))
    return dice.phrase("{label}[:|:| -] {finding}.", label=_label(specimen), finding=finding)


def _history(dice: Dice, case: Case, age: int) -> str:
    finding = case.specimens[0].tumor.site.history if dice.chance(0.5) else _ANY_HISTORY
    history = dice.phrase(_HISTORY, age=age, finding=dice.phrase(finding))
    return _join(history, _about_disease(dice, case, _QUESTION) if dice.chance(0.5) else "")


def _gross(dice: Dice, case: Case, size: float) -> str:
    large, medium = (f"{size + extra:.1f}" for extra in (dice.randint(3, 6), dice.randint(1, 2)))
    return dice.phrase(_GROSS[case.kind], size=size, large=large, medium=medium, small=dice.randint(3, 18) / 10)


def _microscopy(dice: Dice, case: Case) -> str:
    tumor = case.specimens[0].tumor
    sentences = [dice.phrase(detail) for detail in dice.sample(_DETAILS, dice.randint(2, 4))]
    if case.clarity == "clear":
        sentences.insert(0, dice.phrase(_MICROSCOPY, appearance=dice.phrase(tumor.histology.microscopy)))
        if dice.chance(0.55):
            sentences.append(f"{dice.phrase(tumor.histology.stains)}.")
    if case.cause != LYMPH_NODE and case.kind != "cytology" and dice.chance(0.35):
        sentences.append(dice.phrase(f"[The background shows|Also noted:|Elsewhere we see] {tumor.site.background}."))
    return _join(*sentences)


def _checklist(dice: Dice, case: Case, size: float) -> tuple[str, ...]:
    tumor = case.specimens[0].tumor
    in_situ, away_from_home = tumor.histology.behavior == "2", case.cause in (METASTASIS, LYMPH_NODE)
    items = [item for item in _EXTENT[case.kind] if dice.chance(0.8)]
    if case.kind == "resection" and tumor.can_spread and not away_from_home and dice.chance(0.4):
        items.append(_REGIONAL_NODES)
    return tuple(dice.phrase(item, size=size, invasion="absent" if in_situ else "present") for item in items)


def _comment(dice: Dice, case: Case) -> str:
    remarks = dice.sample(_COMMENTS, dice.randint(1, 3))
    if case.clarity == "hedged":
        remarks.append(_HEDGE)
    dice.shuffle(remarks)
    return _join(_about_disease(dice, case, _SUMMARY), *map(dice.phrase, remarks))


def _about_disease(dice: Dice, case: Case, sentence: str) -> str:
    return dice.phrase(sentence, disease=dice.phrase(_DISEASE[case.cause]))
