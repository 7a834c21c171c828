import numpy as np
import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.reports.read import Upload, read_reports
from dac_core.review.audit import Audit, audit_of
from dac_core.review.queues import choose_items
from dac_core.selective.policy import OWN_POLICY
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import add_batch
from dac_core.workflows.review import Review, make_queue, queues_of


def test_the_queue_holds_what_the_policy_held_and_outlives_a_change_of_policy(study, review):
    decisions = review.worklist.decisions
    held = {row: item.reason for row, item in review.worklist.items.items() if item.kind == "held"}
    assert held == decisions.held_reason[~decisions.auto_coded].to_dict()
    assert all(held.values())
    before = review.final_codes()

    study.policies.activate(OWN_POLICY)
    reopened = StudyFolder(study.path)
    again = Review(reopened, queues_of(reopened, "training")[0])
    assert (again.worklist.items, again.worklist.decisions.policy.name) == (review.worklist.items, "signed")
    pd.testing.assert_frame_equal(again.final_codes(), before)


def test_the_audit_is_the_asked_share_of_the_automatic_reports_and_one_a_patient(review, rows):
    automatic, audit = review.worklist.decisions.auto_coded, rows("audit")
    assert len(audit) == np.ceil(0.05 * automatic.sum())
    assert automatic[audit].all()
    everyone = [
        item.row for item in choose_items(review.worklist.decisions, audit_share=1, seed=0) if item.kind == "audit"
    ]
    assert review.worklist.decisions.scored.reports["patient_id"][everyone].is_unique
    assert not any(item.blind for item in choose_items(review.worklist.decisions, audit_share=0, seed=0))


def test_the_audit_favours_no_confidence_and_no_place_in_the_queue(review):
    rank = review.worklist.decisions.scored.scores.confidence["histology"][review.worklist.decisions.auto_coded].rank(
        pct=True
    )
    ranks, places = [], []
    for seed in range(20):
        items = choose_items(review.worklist.decisions, audit_share=0.05, seed=seed)
        audit = {place / len(items): item.row for place, item in enumerate(items) if item.kind == "audit"}
        ranks += rank[list(audit.values())].tolist()
        places += audit
    assert np.mean(ranks) == pytest.approx(0.5, abs=0.05)
    assert np.mean(places) == pytest.approx(0.5, abs=0.05)


def test_blind_reports_are_of_both_kinds_and_give_no_model_output(review, rows):
    assert rows("held", blind=True)
    for row in (*rows("held", blind=True), *rows("audit"), *rows("companion")):
        shown = (
            review.worklist.held_reason(row),
            review.worklist.suggestions(row),
            review.worklist.proposal(row),
            review.worklist.doubted_tasks(row),
        )
        assert not any(shown)
        assert row not in review.worklist.disagreements
    seen = rows("held")[0]
    assert review.worklist.held_reason(seen)
    assert [len(review.worklist.suggestions(seen)[task]) for task in ("site", "histology")] == [3, 3]


def test_a_tumors_reports_come_together_and_are_blind_together(review):
    tumors = review.worklist.decisions.scored.reports["tumor_id"]
    queued = tumors[list(review.worklist.items)]
    assert queued.duplicated().any()
    assert (queued != queued.shift()).sum() == queued.nunique()
    blind = [row for row in review.worklist.items if review.worklist.is_blind(row)]
    assert set(tumors.index[tumors.isin(tumors[blind])]) == set(blind)


def test_the_second_list_has_the_confident_disagreements_surest_first(review):
    scored, expected = review.worklist.decisions.scored, {}
    wrong = scored.labelled & ~scored.correct & ~review.worklist.decisions.abstained
    for (row, _), confidence in scored.scores.confidence[wrong].stack().items():
        if confidence >= 0.9 and not review.worklist.is_blind(row):
            expected[row] = max(confidence, expected.get(row, 0))
    assert expected
    assert list(review.worklist.disagreements) == sorted(expected, key=expected.get, reverse=True)


def test_only_the_audit_moves_the_estimate_and_passed_over_reports_widen_it(review, rows):
    audit, predicted = rows("audit"), review.worklist.decisions.scored.scores.predicted[["site", "histology"]]
    for row in (*audit[:4], rows("held", blind=True)[0], rows("held")[0], *rows("companion")[:1]):
        review.record(row, "A", "coded", predicted.loc[row].to_dict())
    review.record(audit[4], "A", "coded", {"site": predicted.at[audit[4], "site"], "histology": "9989"})
    for row, action in zip(
        audit[5:9], ["not reportable", "several primaries", "skipped", "needs records"], strict=True
    ):
        review.record(row, "A", action)
    review.record(audit[3], "B", "not reportable")
    assert audit_of(review.worklist, review.histories()) == Audit(3, 3, 3, len(audit) - 9)


def test_the_interval_is_clopper_pearson_with_unresolved_reports_counted_both_ways():
    assert Audit(right=9, wrong=1, not_reached=50).interval == pytest.approx((0.55498, 0.99747), abs=1e-5)
    assert Audit(right=8, wrong=1, unresolved=1).interval == pytest.approx((0.44390, 0.99747), abs=1e-5)


def test_decisions_carry_over_to_a_new_queue_but_not_into_its_audit(study, review, rows):
    held, audited = rows("held")[0], rows("audit")[0]
    review.record(held, "A", "not reportable")
    review.record(audited, "A", "not reportable")
    second = Review(study, make_queue(study, "training", audit_share=0.05, seed=1))
    histories = second.histories()
    assert second.worklist.standing(held, histories)
    assert not second.worklist.standing(audited, histories)
    assert audit_of(second.worklist, histories) == Audit(not_reached=len(rows("audit")))


def test_an_added_batch_without_keys_or_labels_can_be_reviewed(study):
    read = read_reports(Upload("new.csv", b"id,text\n1,\n1,the quick brown fox\n"))
    batch = add_batch(study, read, title="New").name
    study = StudyFolder(study.path)
    review = Review(study, make_queue(study, batch))
    first, second = sorted(review.worklist.items)
    assert (
        review.worklist.suggestions(first),
        review.worklist.with_related([first]),
        review.worklist.disagreements,
    ) == ({}, [first], {})
    review.record(second, "A", "not reportable")
    assert review.final_codes()["review_status"].tolist() == ["open", "not reportable"]


@pytest.mark.parametrize("share", [-0.1, 5, float("nan")])
def test_an_impossible_audit_share_is_refused(study, share):
    with pytest.raises(InputError, match="between 0 and 100%"):
        make_queue(study, "training", audit_share=share)
