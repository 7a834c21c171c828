"""What is suspected in a report, and what its edit leaves. No network is needed for that."""

from collections import Counter
from random import Random

import pandas as pd
import pytest

from dac_core.models.tokens import Vocabulary
from dac_core.reasons.causes import trials
from dac_core.reasons.causes.misreading import Mender
from dac_core.reasons.causes.search import ClueFinder, standard_runs
from dac_core.reasons.causes.shares import most_instructive
from dac_core.reports.names import CodeNames

WORDS = "the and with carcinoma adenocarcinoma endometrioid squamous cell lung ureter margin negative received"
WORDS += " test testis colectomy typical intestine diffuse serous paget"
VOCABULARY = Vocabulary(tuple(WORDS.split()))
LUNG = "A. Right lung, lobectomy: squamous cell carcinoma. Margins are negative."


def edited(text, reason, template=()):
    words, clues = ClueFinder(VOCABULARY, CodeNames.load()).find(text, template)
    return [" ".join(trials._applied(words, clue.edit)) for clue in clues if clue.reason == reason and clue.edit]


@pytest.mark.parametrize(
    ("misread", "mended"),
    [
        ("endometrold adenocarclnoma", "endometrioid adenocarcinoma"),
        ("squarn0us ce11 carc1noma", "squamous cell carcinoma"),
        ("adenocarc inoma of 1ung", "adenocarcinoma of lung"),
        ("squ mous", "squamous"),
        ("the test is an alveolectomy", "the test is an alveolectomy"),
        ("polypectomy coll atypical ingestion porous page t", "polypectomy coll atypical ingestion porous page t"),
        ("ureteric margins 8140 pheochromocytoma", "ureteric margins 8140 pheochromocytoma"),
    ],
)
def test_slips_are_mended_and_other_unknown_words_are_left(misread, mended):
    words = misread.split()
    assert " ".join(trials._applied(words, Mender(VOCABULARY).mends(words))) == mended


def found(text, *codes):
    return ClueFinder(VOCABULARY, CodeNames.load()).find(text, (), codes)[1]


def test_a_slip_counts_only_where_the_tumor_is_stated():
    assert found(f"{LUNG}\n\nGross description: There is diffue scarring.") == []
    assert [clue.reason for clue in found(LUNG.replace("squamous", "diffue squamous"))] == ["damaged-text"]


def test_a_word_for_another_code_is_a_clue_unless_it_is_denied():
    text, diffuse = "Stomach, gastrectomy: adenocarcinoma. Growth pattern by Lauren: {}.", ("histology", "8145")
    [clue] = found(text.format("diffuse"), diffuse, ("histology", "8140"), ("site", "C16"))
    assert (clue.reason, clue.code, "“diffuse”" in clue.finding) == ("rival-codes", "8145", True)
    assert found(text.format("not diffuse"), diffuse) == []


@pytest.mark.parametrize("heading", ["Comment", "Frozen section", "Gross description", "Clinical history"])
def test_a_tumor_that_any_part_of_the_text_names_is_not_called_unstated(heading):
    assert "not-stated" not in {clue.reason for clue in found(f"{heading}: squamous cell carcinoma of the lung.")}
    assert [clue.reason for clue in found(f"{heading}: two pieces in formalin.")] == ["not-stated"]


def test_a_plain_report_has_nothing_to_test():
    assert ClueFinder(VOCABULARY, CodeNames.load()).find(LUNG)[1] == []


def test_each_of_two_tumors_is_taken_out_with_its_organ():
    left = edited(f"{LUNG} B. Left kidney, nephrectomy: clear cell renal cell carcinoma.", "several-tumors")
    assert {("squamous" in text, "lung" in text, "renal" in text, "kidney" in text) for text in left} == {
        (True, True, False, False),
        (False, False, True, True),
    }


def test_positive_nodes_do_not_make_one_lung_tumor_several_or_a_nodal_specimen():
    text = f"{LUNG} B. Lymph node, hilar, excision: metastatic squamous cell carcinoma."
    clues = ClueFinder(VOCABULARY, CodeNames.load()).find(text)[1]
    assert {(clue.reason, clue.is_stated, bool(clue.edit)) for clue in clues} == {("lymph-node", False, True)}


def test_a_hedge_goes_alone_or_with_either_alternative():
    left = edited("Lung, biopsy: favor adenocarcinoma, cannot exclude melanoma.", "hedged")
    assert {"lung biopsy adenocarcinoma melanoma", "lung biopsy adenocarcinoma"} < set(left)


def test_a_labs_template_goes_and_the_diagnosis_stays():
    form = "Tissue bank checklist form two."
    template = standard_runs([VOCABULARY.split(f"{form} {number} {LUNG}") for number in range(5)])
    (left,) = edited(f"{form} Pleura puckered. {LUNG}", "unfamiliar-wording", template)
    assert "checklist" not in left
    assert "pleura puckered" in left
    assert "squamous cell carcinoma" in left


def test_a_harmless_edit_is_as_large_as_the_one_it_stands_beside_and_spares_the_diagnosis():
    words = VOCABULARY.split(f"Received from the ward this morning. {LUNG}")
    control = trials._harmless(words, dict.fromkeys([0, 1, 2], ""), ["the"], Random(0))
    assert len(control) == 3
    assert not {words[at] for at in control} & {"received", "lung", "squamous", "carcinoma", "right"}


def test_the_list_to_label_goes_from_one_rare_code_to_another_and_skips_what_labels_cannot_mend():
    codes = ["A", "A", "A", "B", "B", "C", "A"]
    table = pd.DataFrame({"reason": ["rare-code"] * 6 + ["damaged-text"], "codes": codes})
    order = most_instructive(table, table["codes"], pd.Series("", index=table.index), Counter(C=14))
    assert table["codes"][order].tolist() == list("ABAABC")
