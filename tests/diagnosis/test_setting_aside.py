"""A report is set aside only on evidence for every part of it, whatever is done to its text."""

import random
import string
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

from dac_core import read_diagnosis
from dac_core.diagnosis.terms import tumor_terms

ORGANS = ["Kidney, left", "Skin, back", "Lung, core biopsy", "Left side", "Second site", "Cervix", "Lymph node"]
HEDGES = ["Cannot exclude {}.", "It is not possible to rule out {}.", "{} is not excluded.", "Possible {}.", "?{}"]
CASES = [str, str.upper, str.lower]


def lines(name):
    text = (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8")
    return [line.replace("\\n", "\n") for line in text.splitlines() if not line.startswith("#")]


def verdict(text):
    return read_diagnosis(text).reportable


@cache
def set_aside():
    return [text for text in lines("benign") if verdict(text) == "no"]


def cancers():
    """Those that are reportable in the skin too."""
    terms = (term for term in tumor_terms() if term.behavior == "3" and not "8050" <= term.histology <= "8110")
    return [term.text for term in terms if len(term.text) > 5]


def strange_word(dice):
    return "".join(dice.choices("bcdfghjklmnpqrstvwxz", k=dice.randint(4, 9)))


def joined(dice, first, second):
    """As two specimens, with any kind of label or none, in either order."""
    texts = dice.sample([first, second], 2)
    labels = dice.choice([("A. ", "B. "), ("1) ", "2) "), ("Part A: ", "Part B: "), ("", "")])
    heading = dice.choice(["", "FINAL DIAGNOSIS:\n"])
    return dice.choice(CASES)(heading + dice.choice("\n ").join(map(str.__add__, labels, texts)))


def changed(seed, change):
    dice = random.Random(seed)
    texts = [change(dice, dice.choice(set_aside()).rstrip(".") + ".") for _ in range(400)]
    return [text for text in texts if verdict(text) == "no"]


def test_ordinary_benign_biopsies_are_set_aside():
    assert len(set_aside()) >= 0.93 * len(lines("benign")) > 300


def test_two_benign_specimens_are_set_aside_too():
    kept = changed(0, lambda dice, text: joined(dice, text, dice.choice(set_aside()).rstrip(".") + "."))
    assert len(kept) >= 0.85 * 400


@pytest.mark.parametrize(("name", "never"), [("never_no", "no"), ("never_yes", "yes")])
def test_hard_wordings(name, never):
    assert [text for text in lines(name) if verdict(text) == never] == []


@pytest.mark.parametrize(
    "text",
    [
        "Skin: Benign nevus. The deeper levels show melanoma.",
        "Colon, biopsy: Normal mucosa with invasive adenocarcinoma.",
        "Colon, biopsy: Hyperplastic polyp and adenocarcinoma.",
        "Node: Reactive follicles. One focus of metastatic carcinoma.",
        "Prostate: Benign glands. Small focus of adenocarcinoma, Gleason 3+3.",
        "Breast: Fibroadenoma. The adjacent tissue contains invasive ductal carcinoma.",
        "Breast: Fibroadenoma. These findings are diagnostic of invasive ductal carcinoma.",
        "Bladder: Cystitis. Fragments of urothelial carcinoma.",
        "Stomach: Gastritis. Infiltration by signet ring cell carcinoma.",
        "Marrow: Normal karyotype. Involvement by acute myeloid leukemia.",
        "Lung: Negative for granulomas. Features of adenocarcinoma.",
        "Thyroid: Nodular hyperplasia. Incidental microscopic focus of papillary carcinoma.",
        "Colon: Tubular adenoma. Arising within it is an adenocarcinoma.",
        "Lung, biopsy: Adenocarcinoma with these features: acinar, lepidic.",
        "Liver: Cirrhosis. Two small nodules of hepatocellular carcinoma.",
        "Skin: Scar. Residual nests of melanoma.",
    ],
)
def test_a_cancer_that_is_stated_after_a_benign_finding_is_reportable(text):
    assert verdict(text) == "yes"


def test_the_shared_hard_wordings(shared):
    cases = pd.read_csv(shared / "cases" / "lost" / "diagnoses.csv")
    assert [case.text for case in cases.itertuples() if verdict(case.text) == case.never] == []


def test_a_probe_in_an_addendum_changes_no_diagnosis(shared):
    text = (shared / "cases" / "lost" / "txt_addendum_names_another_tumor.txt").read_text(encoding="utf-8")
    diagnosis = read_diagnosis(text)
    assert ([tumor.histology for tumor in diagnosis.tumors], diagnosis.amended) == (["8260"], False)


def test_a_cancer_joined_to_a_benign_report_is_never_set_aside():
    names = cancers()
    assert changed(1, lambda dice, text: joined(dice, text, f"{dice.choice(ORGANS)}: {dice.choice(names)}.")) == []


def test_a_specimen_that_cannot_be_read_is_never_set_aside():
    def add(dice, text):
        said = dice.choice([strange_word(dice), "3 cm", "See above", "Positive", "Type 2", "Margins clear"])
        return joined(dice, text, f"{dice.choice(ORGANS)}: {said}.")

    assert changed(2, add) == []


def test_an_unknown_word_anywhere_keeps_a_report():
    def add(dice, text):
        words = text.split()
        words.insert(dice.randint(0, len(words)), strange_word(dice))
        return " ".join(words)

    assert changed(3, add) == []


def test_known_words_do_not_compose_freely():
    """Each of these words is harmless in some benign diagnosis. Together they describe a cancer."""
    things = ["glands", "nests", "clear cells", "spindle cells", "a papillary focus", "epithelium", "adenoma"]
    wordings = ["{} in the submucosa", "{} in a lymph node", "{} within adipose tissue", "{} extending into muscle"]

    def add(dice, text):
        return text[:-1] + dice.choice([" and ", ". ", ", with "]) + dice.choice(wordings).format(dice.choice(things))

    assert changed(6, add) == []


def test_a_hedge_keeps_a_report():
    names = cancers()
    assert changed(4, lambda dice, text: f"{text} {dice.choice(HEDGES).format(dice.choice(names))}") == []


def test_no_addition_sets_aside_a_report_that_was_kept():
    dice = random.Random(5)
    additions = [
        lambda text: joined(dice, text, dice.choice(set_aside()).rstrip(".") + "."),
        lambda text: f"{text} {strange_word(dice)}",
        lambda text: f"{text} {dice.choice(HEDGES).format('fibroadenoma')}",
        lambda text: f"{text}\nCOMMENT: {dice.choice(string.ascii_uppercase)}. Benign.",
    ]
    texts = [add(text) for text in lines("never_no") for add in additions]
    assert [text for text in texts if verdict(text) == "no"] == []


def test_no_published_name_of_a_cancer_passes_for_harmless(shared):
    terms = pd.read_csv(shared / "codes" / "icdo3_morphology_terms.csv", dtype=str)
    names = sorted(set(terms["term"][terms["behavior"] == "3"].str.lower()))[::4]
    passed = [name for name in names if verdict(f"Tissue, biopsy: Inflammation and {name}.") == "no"]
    assert [name for name in passed if "keratoacanthoma" not in name] == []


def test_a_whole_benign_report_is_set_aside_with_its_names_and_its_gross_description():
    report = """Riverside Laboratory\nPatient: Quill, Zebedee   Case: S24-10233
CLINICAL HISTORY: Dyspepsia, ?malignancy.
FINAL DIAGNOSIS:
A. Stomach, antrum, biopsy: Mild chronic gastritis. Negative for H. pylori, dysplasia and carcinoma.
B. Duodenum, biopsy: No significant abnormality.
Electronically signed by Ysolde Varga, MD
GROSS DESCRIPTION: Two wispy, biscuit-coloured fragments, wrapped in lens paper."""
    assert verdict(report) == "no"
    assert '"Zzyzx"' in read_diagnosis(report.replace("B. Duodenum, biopsy:", "B. Duodenum, biopsy: Zzyzx.")).why


def test_a_very_long_report_is_kept_with_the_limit_as_its_reason():
    diagnosis = read_diagnosis("Colon, biopsy: Colitis.\n" * 1100)
    assert (diagnosis.reportable, "3,000 words" in diagnosis.why) == ("unsure", True)
