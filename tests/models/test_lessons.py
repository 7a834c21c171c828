from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from dac_core.diagnosis.terms import is_possible
from dac_core.models.cnn.examples import Examples, Hosts
from dac_core.models.cnn.settings import PRESETS, SCHEMES
from dac_core.models.cnn.training import describe_model, train_classifier
from dac_core.models.lessons.curriculum import write_curriculum
from dac_core.models.lessons.writing import common_cancers, names_of
from dac_core.models.tokens import Vocabulary
from dac_core.reports.codes import NOT_REPORTABLE, normalise
from dac_core.reports.columns import TUMOR_TASKS
from dac_core.reports.laterality import forbidden_lateralities

TASKS = ["site", "subsite", "histology", "behavior", "laterality", "grade"]
REAL = pd.DataFrame(
    [
        ["C50", "C50.9", "8500", "3", "2", "2"],
        ["C64", "C64.9", "8310", "3", "2", ""],
        ["C64", "C64.9", "8260", "3", "1", ""],
    ]
    * 10,
    columns=TASKS,
).assign(
    text=[
        "Received fresh. Left breast, upper outer quadrant: invasive ductal carcinoma.",
        "Received fresh. Left kidney, Fuhrman 2: clear cell renal cell carcinoma, golden.",
        "Received fresh. Right kidney, Fuhrman 2: papillary renal cell carcinoma.",
    ]
    * 10
)


@pytest.fixture(scope="module")
def lessons():
    return write_curriculum(REAL, TASKS, 3000, seed=0).lessons


def test_lessons_carry_legal_codes_of_most_morphologies(lessons):
    assert lessons["histology"].nunique() > 450
    assert (lessons["behavior"] == "2").mean() > 0.04
    assert all(normalise(task, code) == code for task in TUMOR_TASKS for code in set(lessons[task]) - {""})
    for lesson in lessons.drop_duplicates(list(TUMOR_TASKS)).itertuples():
        assert lesson.subsite[:3] in (lesson.site, "")
        assert is_possible(lesson.site, lesson.histology)
        assert lesson.laterality not in forbidden_lateralities(lesson.subsite)


def test_every_common_cancer_has_a_name_at_each_of_its_subsites():
    for kind in common_cancers():
        assert [(code, at) for code in kind.morphologies for at in kind.subsites if not names_of(code, at)] == []


def test_a_seed_fixes_the_lessons(lessons):
    again, other = (write_curriculum(REAL, TASKS, 50, seed).lessons["text"].tolist() for seed in (0, 1))
    assert again == lessons["text"][:50].tolist() != other


def test_long_lessons_leave_the_studys_own_habits_alone(lessons):
    """These reports name a quadrant, and their labels don't."""
    assert set(lessons.loc[lessons["subsite"] == "C50.4", "form"]) == {"biopsy"}
    assert "graft" in set(lessons.loc[lessons["subsite"] == "C50.9", "form"])


@pytest.mark.parametrize(
    ("reports", "why"),
    [
        (REAL.assign(site="breast", histology="ductal"), "not ICD-O codes"),
        (REAL.assign(text="Mama izquierda, biopsia de la lesión: carcinoma ductal con necrosis."), "not in English"),
    ],
)
def test_a_study_that_lessons_do_not_fit_gets_none_and_is_told_why(reports, why):
    curriculum = write_curriculum(reports, ["site", "histology"], 100, seed=0)
    assert (curriculum.tasks, len(curriculum.lessons)) == ((), 0)
    assert why in curriculum.note


def test_a_study_that_learns_not_reportable_gets_lessons_in_that_too():
    benign = pd.DataFrame({"text": ["Colon, biopsy: tubular adenoma."] * 5}).assign(
        **dict.fromkeys(TASKS, NOT_REPORTABLE)
    )
    lessons = write_curriculum(pd.concat([REAL, benign], ignore_index=True), TASKS, 1000, seed=0).lessons
    assert 0.2 < (lessons["site"] == NOT_REPORTABLE).mean() < 0.35
    assert not ((lessons["site"] == "C44") & lessons["histology"].between("8050", "8110")).any()


@pytest.mark.parametrize(
    ("site", "kept"), [("C64", "received fresh kidney fuhrman 2 cell cell"), ("C34", "received fresh")]
)
def test_a_host_loses_its_histology_and_for_another_site_its_organ_too(site, kept):
    vocabulary = Vocabulary.fit(REAL["text"])
    hosts = Hosts.of(REAL, Examples.encode(REAL, vocabulary, {}), vocabulary, ("site", "histology"))
    grafted = hosts.graft(vocabulary.ids(["ductal"]), site, np.array([1]), np.random.default_rng(0))
    assert [vocabulary.words[token - 1] for token in grafted] == ["ductal", *kept.split()]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_lessons_add_classes_to_code_tasks_alone_and_never_tune(scheme):
    sizes = {"embedding_width": 8, "filters": 4, "specialists": 2, "epochs": 2, "fine_epochs": 1, "warmup_epochs": 1}
    settings, reports = replace(PRESETS["best"], scheme=scheme, lessons=32, **sizes), REAL.assign(lab=["a", "b"] * 15)
    options = {"settings": settings, "seed": 0}
    trained = train_classifier(reports, reports.assign(site=""), tasks=["site", "grade", "lab"], **options)
    record = describe_model(trained, reports, name="", preset="", sha256="", data_sha256="", **options)
    assert {"C34", "C61"} < set(record.classes["site"])
    assert (record.classes["grade"], record.classes["lab"]) == (("2",), ("a", "b"))
    assert record.untrained_sites["site"] == ()
    assert record.real_codes == {"site": ("C50 C50", "C64 C64")}
    assert set(record.untrained_sites["lab"]) == set(record.classes["site"]) - {"C50", "C64"}
    assert trained.history.loc[trained.history["task"] == "site", "accuracy"].isna().all()
