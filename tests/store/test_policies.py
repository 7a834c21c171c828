import json
from dataclasses import replace

import pandas as pd
import pytest

from dac_core import open_study, read_reports
from dac_core.errors import InputError, StudyError
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.outcomes import triage
from dac_core.triage.policy import Policy
from dac_core.triage.saved import check_name, joint_confidence
from dac_core.workflows import certify as calibrating
from dac_core.workflows.batches import add_batch
from dac_core.workflows.evaluate import drift_from_calibration

EASY = Goal(("site",), accuracy=0.85)


@pytest.fixture
def study(study_copy):
    return StudyFolder(study_copy)


def certified(study, goal=EASY, **options):
    return study.policies.save(calibrating.calibrate(study, goal), **options)


def with_batch(study, reports, tmp_path):
    reports.to_csv(tmp_path / "batch.csv", index=False)
    batch = add_batch(study, read_reports(tmp_path / "batch.csv"), title="More")
    return StudyFolder(study.path), (batch.name,)


def stored_reports(study, role):
    reports = study.scored(roles=[role]).reports
    return reports[["report_id", "patient_id", "site"]].assign(text=study.texts("training", reports.index.tolist()))


def test_a_saved_policy_is_active_and_reads_back_exactly(study):
    assert study.policies.find() == Policy.own(study.tasks)
    saved = certified(study)
    assert saved.name == "site-85"
    assert StudyFolder(study.path).policies.saved() == saved
    study.policies.activate("model")
    assert study.policies.find() == Policy.own(study.tasks)
    assert replace(study.policies.find("site-85"), shortlist_floors={}) == saved.certificate.policy("site-85")


def test_only_the_calibration_half_is_tested_and_the_policy_codes_what_was_counted(study):
    saved = certified(study)
    evidence, half = saved.certificate.evidence, study.scored(roles=["calibration"])
    assert evidence.patients == half.reports["patient_id"].nunique() < len(half)
    assert triage(half, study.policies.find()).auto_coded.loc[list(evidence.rows)].sum() == evidence.coded


def test_a_name_never_comes_to_mean_another_policy(study):
    first = certified(study, name="Signed")
    assert certified(study, name="Signed") == first
    with pytest.raises(StudyError, match="already another policy named 'Signed'"):
        certified(study, replace(EASY, accuracy=0.8), name="Signed")
    assert study.policies.saved() == first
    assert [certified(study, replace(EASY, confidence=c)).name for c in (0.95, 0.9)] == ["site-85", "site-85-2"]


@pytest.mark.parametrize("name", ["model", "Hand-moved", "", "=1+1", "a" * 81, "two\nlines"])
def test_a_confusing_name_is_refused(name):
    with pytest.raises(InputError):
        check_name(name)


def test_a_policy_of_another_model_is_refused(study):
    certified(study)
    manifest = json.loads((study.path / "manifest.json").read_text())
    manifest["models"][0]["sha256"] = "0" * 64
    (study.path / "manifest.json").write_text(json.dumps(manifest))
    other = StudyFolder(study.path)
    for name in (None, "site-85"):
        with pytest.raises(StudyError, match="certified for another model"):
            other.policies.find(name)
    assert (other.policies.all_saved(), len(other.policies.distinct_tries())) == ([], 1)
    other.policies.activate("model")
    assert other.policies.saved() is None


def test_different_tries_lower_the_confidence_and_a_repeat_does_not(study):
    for goal in (Goal(("site", "histology")), Goal(("histology", "site")), replace(EASY, accuracy=0.999), EASY):
        calibrating.calibrate(study, goal)
    tries = study.policies.distinct_tries()
    assert [attempt.certified for attempt in tries[1:]] == [False, True]
    assert joint_confidence(tries) == pytest.approx(0.85)


def test_exports_name_the_policy_and_the_fields_that_it_does_not_certify(study, demo_read):
    texts = demo_read.reports["text"][:5]
    own = open_study(study.path).predict(texts)
    certified(study, replace(EASY, tasks=("site", "behavior")), name="Two")
    table = open_study(study.path).predict(texts)
    assert list(table.columns) == [*own.columns, "uncertified_fields"]
    assert set(table["policy"]) == {"Two"}
    assert set(table["uncertified_fields"]) == {"subsite, histology, laterality, grade"}
    pd.testing.assert_frame_equal(open_study(study.path).predict(texts, policy="model"), own)


def test_a_registry_is_recalibrated_on_its_own_reports_and_others_are_held(study):
    external = study.scored(roles=["external"])
    registry = external.reports["registry"].iloc[0]
    saved = certified(study, replace(EASY, accuracy=0.6, registry=registry))
    assert set(saved.certificate.evidence.rows) <= set(external.reports.index)
    assert triage(external, study.policies.find()).auto_coded.any()
    assert not triage(study.scored(roles=["test"]), study.policies.find()).auto_coded.any()
    assert not drift_from_calibration(study, study.policies.find(), external).checks
    with pytest.raises(InputError, match=f"No calibration report is from 'Atlantis'.*{registry}"):
        calibrating.calibrate(study, replace(EASY, registry="Atlantis"))


def test_a_batch_adds_only_patients_and_texts_that_the_study_has_not_met(study, tmp_path):
    tuning = stored_reports(study, "tuning").drop_duplicates("patient_id")[:30]
    new = tuning.assign(patient_id="new " + tuning["patient_id"], text=tuning["text"] + " Addendum.")
    same_patient, same_text = new.assign(patient_id=tuning["patient_id"], text=new["text"] + " Again."), tuning.copy()
    same_text["patient_id"] = ""
    study, batches = with_batch(study, pd.concat([new, same_patient, same_text, new]), tmp_path)
    assert "90 added reports whose patient" in calibrating.certify_study(study, EASY, batches=batches).notes[0]
    before, after = (calibrating.calibrate(study, EASY, batches=chosen).evidence for chosen in ((), batches))
    assert after.patients == before.patients + 30
    assert set(before.rows) < set(after.rows)


def test_labels_from_the_queue_or_the_model_add_nothing_to_calibration(study, tmp_path):
    new = stored_reports(study, "tuning")[:30]
    new = new.assign(patient_id="", text=new["text"] + " Addendum.", site_source=["reviewed", "automatic"] * 15)
    study, batches = with_batch(study, new, tmp_path)
    assert calibrating.calibrate(study, EASY, batches=batches) == calibrating.calibrate(study, EASY)
