import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from dac_core.errors import InputError
from dac_core.registry.audit import Audit
from dac_core.registry.received import draw_blind
from dac_core.reports.files import as_upload
from dac_core.reports.read import Upload
from dac_core.selective.rates import running_interval
from dac_core.store.entering import queue_batch
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.workflows.batches import add_batch
from dac_core.workflows.intake import take_in
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import Review


@pytest.fixture
def triaged(review):
    return triage(review.study.scored("batch-1"), review.study.policies.find())


def audit(review):
    [found] = review.audits().values()
    return found


def drawn(triaged, share, seed):
    audited, decoys = draw_blind(triaged.scored, triaged.auto_coded, triaged.set_aside, share=share, seed=seed)
    assert len(decoys) <= len(audited)
    return [row for row in audited if not triaged.set_aside[row]]


def test_the_queue_holds_what_the_policy_held(triaged, tumors):
    held = {
        tumor.reports[0].row: replace(tumor, reports=[replace(tumor.reports[0], blind=False)]).reasons
        for tumor in (*tumors("held"), *tumors("decoy"))
    }
    assert held == {row: (reason,) for row, reason in triaged.held_reason[~triaged.auto_coded].items()}


def test_the_audit_is_the_asked_share_of_the_automatic_reports_and_one_a_patient(study):
    triaged = triage(study.explorable(), study.policies.find())
    automatic, audited = triaged.auto_coded, drawn(triaged, 0.05, 0)
    assert abs(len(audited) - 0.05 * automatic.sum()) < 1
    assert automatic[audited].all()
    assert triaged.scored.reports["patient_id"][drawn(triaged, 1, 0)].is_unique
    assert drawn(triaged, 0, 0) == []


def test_the_audit_favours_no_confidence_no_quiet_night_and_no_place_in_the_queue(study, triaged, pool):
    rank = triaged.scored.scores.confidence["histology"][triaged.auto_coded].rank(pct=True)
    draws = [drawn(triaged, 1.25 / len(rank), seed) for seed in range(40)]
    assert np.mean([len(draw) for draw in draws]) == pytest.approx(1.25, abs=0.2)
    assert rank[[row for draw in draws for row in draw]].mean() == pytest.approx(0.5, abs=0.12)
    batch = add_batch(study, read_reports(as_upload(pool[["report_id", "text"]].head(600))), title="All")
    queue_batch(StudyFolder(study.path), batch.name, audit_share=0.3, seed=1)
    review = Review(study)
    audited = [any(one.audited for one in tumor.reports) for tumor in review.tumors(review.listed("queue"))]
    assert np.flatnonzero(audited).mean() / len(audited) == pytest.approx(0.5, abs=0.07)


def test_blind_tumors_are_of_both_kinds_and_give_no_model_output(review, tumors):
    assert tumors("decoy")
    for tumor in (*tumors("decoy"), *tumors("audit")):
        assert not any((tumor.reasons, review.suggestions(tumor), tumor.shown.offer, tumor.label_doubt))
    seen = tumors("held")[0]
    assert [len(review.suggestions(seen)[task]) for task in ("site", "histology")] == [3, 3]


def test_one_audit_report_makes_its_whole_tumor_blind_and_overwrites_no_decision(study, night, text_of):
    review = Review(study)
    night(("A", "P", text_of("C50 8500")))
    review.record(review.find("A")[0].shown, "R", "coded", {"site": "C50", "histology": "8520"})
    night(("B", "P", text_of("C50 8500", 1)), audit=1)
    tumor = review.take_next("S", "queue")
    assert (len(tumor.reports), tumor.seen, tumor.shown.offer, tumor.reasons) == (2, [], {}, ())
    review.record(tumor.shown, "S", "coded", {"site": "C50", "histology": "8500"})
    conflict = review.take_next("T", "conflicts")
    review.record(conflict.shown, "T", "coded", {"site": "C50", "histology": "8522"})
    assert audit(review) == Audit(right=1)


def test_the_second_list_has_the_confident_disagreements_surest_first(review, triaged, tumors):
    scored, expected = triaged.scored, {}
    blind = [tumor.reports[0].row for tumor in (*tumors("decoy"), *tumors("audit"))]
    for (row, _), confidence in (
        scored.scores.confidence[scored.labelled & ~scored.correct & triaged.answering].stack().items()
    ):
        if confidence >= 0.9 and row not in blind:
            expected[row] = max(confidence, expected.get(row, 0))
    assert expected
    listed = [tumor.reports[0].row for tumor in review.tumors(review.listed("labels"))]
    assert listed == sorted(expected, key=expected.get, reverse=True)


def test_only_the_audit_moves_the_estimate_and_passed_over_reports_widen_it(review, tumors):
    audited = tumors("audit")
    for tumor in (*audited[:4], tumors("decoy")[0], tumors("held")[0]):
        review.record(tumor.shown, "A", "coded", {task: tumor.reports[0].guess[task] for task in ("site", "histology")})
    review.record(audited[4].shown, "A", "coded", {"site": audited[4].reports[0].codes["site"], "histology": "9989"})
    for tumor, action in zip(
        audited[5:9], ["not reportable", "several primaries", "skipped", "needs records"], strict=True
    ):
        review.record(tumor.shown, "A", action)
    review.record(audited[3].shown, "B", "not reportable")
    assert audit(review) == Audit(3, 3, 3, len(audited) - 9)


def test_the_interval_counts_unresolved_reports_both_ways():
    assert Audit(right=9, wrong=1, not_reached=50).interval == running_interval(9, 10)
    assert Audit(right=8, wrong=1, unresolved=1).interval == (running_interval(8, 10)[0], running_interval(9, 10)[1])


def test_decisions_carry_over_when_a_batch_is_queued_again_but_not_into_its_audit(review, tumors):
    held, audited = tumors("held")[0], tumors("audit")[0]
    for tumor in (held, audited):
        review.record(tumor.shown, "A", "not reportable")
    queue_batch(review.study, "batch-1", audit_share=0.2, seed=1)
    assert [tumor.waits_in for tumor in review.tumors([held.id, audited.id])] == ["", "queue"]
    assert audit(review) == Audit(not_reached=len(tumors("audit")))


def test_the_reports_that_the_study_was_made_from_are_never_queued(study):
    with pytest.raises(InputError, match="can't be queued"):
        queue_batch(study, "training")


def test_decisions_that_a_release_stored_on_held_out_reports_stay_in_the_log_and_out_of_the_export(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store" / "formats" / "2", tmp_path / "study")
    with closing(sqlite3.connect(path / "study.sqlite")) as database, database:
        database.executescript("""
            INSERT INTO review_queues SELECT 'q', 'training', json_set(record, '$.id', 'q', '$.batch', 'training')
                FROM review_queues LIMIT 1;
            INSERT INTO intakes SELECT 3, 'training', record FROM intakes LIMIT 1;
            INSERT INTO received SELECT 7, 3, 7, 9, '', 'own', '', '', 1, 0, 0, 'q', record FROM received LIMIT 1;
            INSERT INTO tumors SELECT 9, '', 1, 'T9', numbers, status, '', since, lot, 0, skips, records
                FROM tumors LIMIT 1;
            INSERT INTO review_log SELECT 2, time, 'B', model, model_sha256, policy, 'q', 'training', 7, action, record
                FROM review_log""")
    review = Review(StudyFolder(path))
    latest = review.log_table().loc[0, ["reviewer", "report_id", "site", "stands"]].tolist()
    assert latest == ["B", review.study.reports().at[7, "report_id"], "C50", True]
    assert (review.counts("status").total(), review.undo("B")) == (8, None)


def test_reports_without_keys_or_text_can_be_reviewed_and_get_no_code(study):
    files = [Upload("new.csv", b"id,text\n1,\n1,zzq xxv qqj\n"), Upload("scan.pdf", b"%PDF-1.4")]
    take_in(study, read_reports(files), title="New", audit_share=1)
    review = Review(study)
    queued = sorted(review.tumors(review.listed("queue")), key=lambda tumor: tumor.reports[0].row)
    assert [(review.suggestions(tumor), tumor.shown.offer) for tumor in queued] == [({}, {})] * 3
    review.record(queued[1].shown, "A", "not reportable")
    assert review.report_table()["review_status"].tolist() == ["open", "not reportable", "open"]


@pytest.mark.parametrize("share", [-0.1, 5, float("nan")])
def test_an_impossible_audit_share_is_refused(review, share):
    with pytest.raises(InputError, match="between 0 and 100%"):
        queue_batch(review.study, "batch-1", audit_share=share)


def test_what_is_not_reportable_is_set_aside_and_audited_and_a_person_can_overrule_it(study, night, exported):
    benign = "FINAL DIAGNOSIS: Breast, left, core biopsy: fibroadenoma. Negative for atypia and malignancy."
    review = Review(study)
    assert [night((name, name, benign), audit=share)["set_aside"] for name, share in (("A", 0), ("B", 1))] == [1, 1]
    assert exported() == [["A", "set aside", ""], ["B", "set aside", ""]]
    aside, drawn = (review.take_next("R", name) for name in ("screened", "queue"))
    assert (aside.shown.report_id, drawn.is_blind, review.triaged(drawn, drawn.reports[0])) == ("A", True, None)
    for tumor in (aside, drawn):
        review.record(tumor.shown, "R", "coded", {"site": "C50", "histology": "9020"})
    assert (exported(), audit(review)) == ([[name, "reviewed", "9020"] for name in "AB"], Audit(wrong=1))


def test_each_night_keeps_its_coding_rules_for_the_export_and_the_audit(study, night, exported, dac, text_of):
    study.policies.activate("model")
    night(("A", "P", text_of("C61 8140")), audit=1)
    assert dac("rules", study.path, "--add", "C61:8550=8140")[0] == 0
    night(("B", "Q", text_of("C61 8140")), audit=1)
    assert exported(columns=["coding_rules"]) == [[""], ["C61:8550=8140"]]
    review = Review(StudyFolder(study.path))
    for [tumor] in map(review.find, "AB"):
        review.record(tumor.shown, "R", "coded", {**tumor.codes, "histology": "8550"})
    assert list(review.audits().values()) == [Audit(right=1), Audit(wrong=1)]
