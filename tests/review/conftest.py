import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest

from dac_core.reports import inbox as reading
from dac_core.reports.files import as_upload
from dac_core.store.entering import queue_batch
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal
from dac_core.triage.outcomes import triage
from dac_core.workflows import intake
from dac_core.workflows.batches import add_batch
from dac_core.workflows.certify import calibrate
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review


@pytest.fixture(scope="session")
def certificate(trained_study, tmp_path_factory):
    """For site and histology, with its threshold moved so that the queue is long however good the model is."""
    study = StudyFolder(shutil.copytree(trained_study, tmp_path_factory.mktemp("certified") / "study"))
    goal = Goal(("site", "histology"), accuracy=0.7, score="confidence")
    median = study.explorable().scores.joint(goal.score, goal.tasks).median()
    return replace(calibrate(study, goal), threshold=float(median))


@pytest.fixture
def study(study_copy, certificate):
    folder = StudyFolder(study_copy)
    folder.policies.save(certificate, name="signed")
    return folder


@pytest.fixture(scope="session")
def pool(trained_study, certificate):
    """The held-out reports with their texts and labels, the model's codes (as ``model_<task>``), and ``automatic``."""
    study = StudyFolder(trained_study)
    triaged = triage(study.explorable(), certificate.policy("signed"))
    reports, predicted = triaged.scored.reports, triaged.scored.scores.predicted
    table = reports[["report_id", "patient_id", "tumor_id", *study.tasks]].join(predicted.add_prefix("model_"))
    table["stated_side"] = triaged.scored.stated["stated_laterality"]
    whole = predicted["subsite"].str[:3] == predicted["site"]
    usable = triaged.scored.answerable.all(axis=1) & (predicted != "not reportable").all(axis=1) & whole
    return table.assign(text=study.texts("training", table.index.tolist()), automatic=triaged.auto_coded)[usable]


@pytest.fixture(scope="session")
def queued_study(trained_study, certificate, pool, tmp_path_factory):
    study = StudyFolder(shutil.copytree(trained_study, tmp_path_factory.mktemp("queued") / "study"))
    study.policies.save(certificate, name="signed")
    reports = pool.drop_duplicates("patient_id").head(150).filter(["report_id", "patient_id", "text", *study.tasks])
    reports.loc[reports.index[pool["automatic"][reports.index]][::6], "histology"] = "9989"
    batch = add_batch(study, read_reports(as_upload(reports)), title="March")
    queue_batch(StudyFolder(study.path), batch.name, audit_share=0.2, seed=1)
    return study.path


@pytest.fixture
def review(queued_study, tmp_path):
    """A standing queue of tumors with one labelled report each."""
    return Review(StudyFolder(shutil.copytree(queued_study, tmp_path / "queued")))


@pytest.fixture
def tumors(review):
    """The queue's tumors as they were at first, in order: those "held" in plain view, "decoy" or "audit"."""
    queued = review.tumors(review.listed("queue"))
    kinds = ["audit" if one.reports[0].audited else "decoy" if one.is_blind else "held" for one in queued]
    return lambda kind: [tumor for tumor, its_kind in zip(queued, kinds, strict=True) if its_kind == kind]


@pytest.fixture(scope="session")
def text_of(pool):
    """The nth text that the policy codes automatically with this site and histology; with neither, that it holds.

    Those of a paired organ are all of one side.
    """

    def text_of(codes="", nth=0, side="2"):
        coded = pool["model_site"] + " " + pool["model_histology"]
        on_side = (pool["model_laterality"] == "0") | (pool[["model_laterality", "stated_side"]] == side).all(axis=1)
        return pool["text"][pool["automatic"] & (coded == codes) & on_side if codes else ~pool["automatic"]].iloc[nth]

    return text_of


@pytest.fixture
def inbox(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SECONDS_AT_REST", 0)
    monkeypatch.setattr(intake, "drift_of_batch", lambda *_: "")  # It takes longer than a few reports' intake.
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def night(study, inbox, dac):
    """Adds a table of (report id, patient id, text) or of dicts to the inbox, and gives the JSON of an intake."""

    def night(*reports, audit=0):
        rows = [
            one if isinstance(one, dict) else dict(zip(("report_id", "patient_id", "text"), one, strict=True))
            for one in reports
        ]
        if rows:
            pd.DataFrame(rows).to_csv(inbox / f"night-{len(list(inbox.iterdir()))}.csv", index=False)
        status, out, said = dac("intake", study.path, inbox, "--json", "--audit", audit)
        assert status == (3 if out and json.loads(out)["bad_files"] else 0), said
        return json.loads(out)

    return night


@pytest.fixture
def exported(study, dac, tmp_path):
    """Exports the tumors as a table, and gives some of its columns as lists."""

    def exported(*options, columns=("report_ids", "review_status", "histology")):
        (tmp_path / "tumors.csv").unlink(missing_ok=True)
        status, _, said = dac("export", study.path, "--out", tmp_path / "tumors.csv", *options)
        assert status == 0, said
        return pd.read_csv(tmp_path / "tumors.csv", dtype=str).fillna("")[list(columns)].to_numpy().tolist()

    return exported
