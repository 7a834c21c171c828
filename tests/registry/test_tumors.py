import itertools
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from dac_core.registry import gathering
from dac_core.registry.log import Decision, Entry, History
from dac_core.registry.received import Queue, Received
from dac_core.registry.tumors import Moved, Tumor

NIGHT = Queue("q", "batch-1", "model", "", "policy", 0, 0, datetime(2026, 3, 1, tzinfo=UTC))
ENTRY_IDS = itertools.count(1)


def codes(written):
    return dict(zip(("site", "histology", "laterality", "subsite"), written.split(), strict=False))


def automatic(row, written, **fields):
    fields = {"patient_key": "P", "version_key": f"R{row}", "name": f"R{row}", "cells": {}, **fields}
    fields.setdefault("stated", {} if "laterality" in codes(written) else {"laterality": "2"})
    fixed = {"queue": NIGHT, "digest": str(row), "status": "final", "required": ("site", "histology")}
    return Received(row=row, codes=codes(written), guess=codes(written), **fixed | fields)


def held(row, written, **fields):
    return replace(automatic(row, written, **fields), codes={}, held_reason="unsure")


def logged(report, decision):
    entry = Entry(next(ENTRY_IDS), NIGHT.created, "A", "", "", "q", report.row, decision)
    return replace(report, history=History.of([*report.history.entries, entry]))


def decided(reports, written, action="coded"):
    shown = one_tumor(reports).shown
    decision = Decision(action, codes(written), rows=shown.current, replaces=shown.seen, act=f"act {next(ENTRY_IDS)}")
    return [logged(report, decision) for report in reports]


def placed(*reports):
    return [logged(report, Decision("merged", rows=tuple(one.row for one in reports))) for report in reports]


def gone(report, status="withdrawn"):
    return replace(report, status=status)


def superseded(report):
    return gone(report, "superseded")


def benign(row, **fields):
    return replace(held(row, "C50 8500", **fields), set_aside=True, no_cancer=True)


def dated(row, written, day):
    return automatic(row, written, cells={"specimen_date": day})


def one_tumor(reports):
    return Tumor(1, "T1", reports)


def gather(reports, former=None):
    return gathering.gather([list(reports)], former or {}, lambda _: False)


def rows(reports):
    return [[report.row for report in tumor.reports] for tumor in gather(reports)]


def test_a_patients_reports_are_gathered_by_primary_and_never_across_patients():
    reports = [
        automatic(1, "C50 8500"),
        automatic(2, "C34 8140"),
        automatic(3, "C50 8520"),
        automatic(4, "C50 8500", patient_key="Q"),
        *(automatic(row, "C50 8500", patient_key="") for row in (5, 6)),
    ]
    assert rows(reports) == [[1, 3], [2], [4], [5], [6]]


def test_a_tumor_id_overrules_the_codes_both_ways():
    written = [("C50 8500", "a"), ("C50 8500", "b"), ("C34 8070", "a")]
    assert rows(automatic(row, text, tumor_key=key) for row, (text, key) in enumerate(written)) == [[0, 2], [1]]


def test_an_unspecified_carcinoma_does_not_make_one_tumor_of_two():
    for order in itertools.permutations(["C34 8010", "C34 8140", "C34 8070"]):
        tumors = gather(automatic(row, written) for row, written in enumerate(order))
        assert sorted(tumor.shown.offer["histology"] for tumor in tumors) == ["8070", "8140"]


def test_what_is_not_reportable_or_has_no_guess_joins_no_tumor():
    aside = replace(held(2, "C50 8500"), set_aside=True)
    refused = decided([held(3, "C50 8500")], "", "not reportable")
    tumors = gather([automatic(1, "C50 8500"), aside, *refused, held(4, "")])
    assert [tumor.status for tumor in tumors] == ["automatic", "set aside", "not reportable", "open"]


def test_a_persons_codes_take_the_place_of_the_guess_in_gathering():
    first, second = automatic(1, "C50 8500"), held(2, "C34 8140")
    assert rows([first, second]) == [[1], [2]]
    assert rows([first, *decided([second], "C50 8500")]) == [[1, 2]]


def test_a_correction_stays_with_its_report_unless_it_names_another_patient():
    first = superseded(automatic(1, "C50 8500"))
    assert rows([first, automatic(2, "C34 8070", version_key="R1")]) == [[1, 2]]
    moved = gather([first, automatic(2, "C50 8500", version_key="R1", patient_key="Q")])
    assert [tumor.status for tumor in moved] == ["open", "automatic"]


def test_a_split_or_merge_overrules_ids_and_rules_and_later_reports_still_find_their_tumor():
    split = [placed(automatic(row, "C50 8500", tumor_key="a"))[0] for row in (1, 2)]
    assert rows([*split, automatic(3, "C50 8500", version_key="R2", tumor_key="a")]) == [[1], [2, 3]]
    merged = placed(automatic(1, "C50 8500"), automatic(2, "C34 8500", patient_key="Q"))
    assert rows([*merged, automatic(3, "C50 8500", patient_key="Q")]) == [[1, 2, 3]]


def test_ids_stay_with_the_oldest_report_through_a_split_and_a_merge():
    one, two, three = (automatic(row, "C50 8500") for row in (1, 2, 3))
    apart = [*placed(one), *placed(two), *placed(three)]
    ids = [tumor.id for tumor in gather(apart, {1: [7], 2: [7], 3: [7, 9]})]
    assert (ids[0], ids[2], len(set(ids))) == (7, 9, 3)
    assert [tumor.id for tumor in gather([one, two, three], {1: [9], 2: [7]})] == [9]


def test_ids_and_record_numbers_depend_neither_on_the_order_of_reports_nor_on_their_nights():
    written = {"A": "C50 8500", "B": "C61 8140", "C": "C50 8520", "D": "C34 8070", "E": ""}

    def named(order, first_night):
        reports = [automatic(row, written[name], name=name, digest=name) for row, name in enumerate(order)]
        before = gather(reports[:first_night])
        after = gather(reports, {report.row: [tumor.id] for tumor in before for report in tumor.reports})
        given = {number: ("P", had) for number, had in gathering.record_numbers(before, {}).items()}
        numbers = gathering.record_numbers(after, given)
        return frozenset((report.name, tumor.name, *numbers[tumor.id]) for tumor in after for report in tumor.reports)

    [always] = {named(order, first_night) for order in itertools.permutations(written) for first_night in (0, 2)}
    assert len({name for _, name, _ in always}) == len({number for *_, number in always}) == 4


def test_no_two_of_a_patients_tumors_share_a_number_and_a_given_one_comes_first():
    tumors = [Tumor(99 * step, f"T{step}", [automatic(step, "C50 8500")]) for step in range(1, 5)]
    numbers = gathering.record_numbers([*tumors, Tumor(1000, "01", [automatic(9, "C50")])], {5: ("P", [2])})
    assert numbers == {1000: [1], 99: [3], 198: [4], 297: [5], 396: [6]}


@pytest.mark.parametrize(
    ("one", "other", "days", "sign"),
    [
        ("C50 8500 1", "C50 8500 1", ("2025-01-10", "2026-01-10"), ""),
        ("C50 8500 1", "C50 8500 1", ("2025", "2025-07"), ""),
        ("C50 8500 1", "C50 8500 1", ("", ""), ""),
        ("C18 8140 0 C18.2", "C18 8140 0 C18.2", ("", "2026-02"), ""),
        ("C61 8140 0", "C61 8140 0", ("", ""), ""),
        ("C44 8720 2 C44.6", "C44 8720 2 C44.6", ("2026-01-05", "2026-02-20"), ""),
        ("C50 8500 1", "C50 8500 2", ("", ""), "different sides"),
        ("C50 8500 1", "C50 8500 9", ("", ""), "doesn't tell the side"),
        ("C18 8140 0 C18.2", "C18 8140 0 C18.7", ("", ""), "different parts"),
        ("C44 8720 2 C44.6", "C44 8720 2 C44.7", ("", ""), "different parts"),
        ("C32 8070 0 C32.0", "C32 8070 0 C32.1", ("", ""), "different parts"),
        ("C05 8070 0 C05.0", "C05 8070 0 C05.1", ("", ""), "different parts"),
        ("C18 8140 0 C18.9", "C18 8140 0 C18.9", ("", ""), "doesn't tell the part"),
        ("C61 8140 0", "C61 8140 0", ("2025-01-10", "2026-01-11"), "over a year"),
        ("C61 8140 0", "C61 8140 0", ("2025", "2026"), "over a year"),
        ("C61 8140 0", "C61 8140 0", ("2019-05-02", ""), "over a year"),
        ("C44 8720 2 C44.6", "C44 8720 2 C44.6", ("2026-01-05", "2026-04-20"), "over 60 days"),
    ],
)
def test_reports_are_joined_automatically_only_where_seers_rules_would_join_them_too(one, other, days, sign):
    reports = dated(1, one, days[0]), dated(2, other, days[1])
    for [tumor] in (gather(reports), gather([*decided(reports[:1], one), reports[1]])):
        assert sign in " ".join(tumor.reasons)
        assert (tumor.status == "open") == bool(sign)
    assert one_tumor(decided(reports, one)).status == "reviewed"


@pytest.mark.parametrize(
    ("task", "stated", "status"),
    [("behavior", "2 3", "open"), ("histology", "8480 8490", "open"), ("histology", "8140 8480", "automatic")],
)
def test_texts_that_state_two_primaries_go_to_a_person_though_the_model_codes_them_alike(task, stated, status):
    reports = [automatic(row, "C16 8140", stated={task: code}) for row, code in enumerate(stated.split())]
    assert one_tumor(reports).status == status


def test_two_tumors_that_were_decided_apart_do_not_become_one_unseen():
    early, late = held(1, "C67", cells={"specimen_date": "2019"}), held(2, "C20", cells={"specimen_date": "2026"})
    [tumor] = gather([*decided([early], "C61 8140"), *decided([late], "C61 8140")])
    assert tumor.reasons == ("its reports may be of two primaries: they may be over a year apart",)


@pytest.mark.parametrize("action", ["withdrawn", "not reportable"])
def test_a_decision_does_not_speak_for_a_report_that_has_come_back_since(action):
    [cancelled] = decided([gone(automatic(1, "C50 8500"))], "", action)
    assert one_tumor([replace(cancelled, status="final")]).reasons == ("report R1 is current again",)


@pytest.mark.parametrize("first", [automatic, held])
@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"stated": {"laterality": "1"}}, "open"),
        ({"stated": {"histology": "8480"}}, "open"),
        ({"cells": {"specimen_date": "2019-03-01"}}, "open"),
        ({"states_several": True}, "open"),
        ({"stated": {"histology": "8010"}}, "automatic"),
    ],
)
def test_a_version_with_the_same_codes_replaces_no_other_cancer_unseen(first, fields, status):
    stated, cells = {"laterality": "2", "histology": "8500"}, {"specimen_date": "2026-02-01"}
    later = automatic(2, "C50 8500", version_key="R1", stated=stated, cells=cells)
    assert one_tumor([superseded(first(1, "C50 8500", **fields)), later]).status == status


def test_a_version_without_a_patient_carries_no_tumor_from_one_patient_to_another():
    versions = [automatic(row, "C50 8500", version_key="R", patient_key=key) for row, key in enumerate(["P", "", "Q"])]
    assert rows([*map(superseded, versions[:2]), versions[2]]) == [[0, 1], [2]]


def test_a_benign_report_gives_its_tumor_one_id_whether_or_not_its_correction_came_the_same_night():
    [alone] = gather([benign(1)])
    draft = superseded(held(1, "C50 8500", no_cancer=True))
    assert [tumor.id for tumor in gather([draft, automatic(2, "C50 8500", version_key="R1")])] == [alone.id]


def test_of_two_tumors_whose_ids_give_one_number_the_earlier_has_it_in_one_night_as_over_two():
    early, late = Tumor(198, "T198", [dated(1, "C50", "2026-01")]), Tumor(99, "T99", [dated(2, "C34", "2026-02")])
    first_night = {198: ("P", gathering.record_numbers([early], {})[198])}
    assert gathering.record_numbers([late, early], {}) == gathering.record_numbers([late, early], first_night)


def test_the_side_that_a_text_states_counts_where_the_model_codes_none():
    left, right = (automatic(row, "C50 8500", stated={"laterality": side}) for row, side in enumerate("21"))
    assert one_tumor([left, right]).reasons == ("its reports may be of two primaries: they are of different sides",)
    assert one_tumor([replace(report, tumor_key="a") for report in (left, right)]).status == "automatic"


@pytest.mark.parametrize(
    ("first", "second", "days"),
    [
        ("C50 8500 2", "C50 8500 1", ("2026", "2019")),
        ("C18 8140 0 C18.2", "C18 8140 0 C18.7", ("", "")),
        ("C61 8140 0", "C61 8140 0", ("2019", "2026")),
    ],
)
def test_after_a_split_the_next_report_joins_the_tumor_that_it_fits(first, second, days):
    together = decided([dated(1, first, days[0]), dated(2, second, days[1])], "", "needs records")
    left, right = (placed(report)[0] for report in together)
    later = dated(3, second, "2026")
    assert rows([left, right, later]) == rows([left, *decided([right, later], second)]) == [[1], [2, 3]]


def test_an_automatic_tumor_has_only_the_policys_codes_and_no_other_grade_opens_it():
    reports = [replace(automatic(row, "C61 8140 0"), codes=codes("C61 8140 0") | {"grade": str(row)}) for row in (1, 2)]
    assert (one_tumor(reports).status, one_tumor(reports).codes) == ("automatic", codes("C61 8140"))


@pytest.mark.parametrize("cancer", [automatic(1, "C50 8500"), held(1, "C50 8500"), held(1, "")])
@pytest.mark.parametrize("later", [[], [benign(2, version_key="R1")], [superseded(benign(2, version_key="R1"))]])
def test_a_cancer_that_is_replaced_goes_to_a_person_and_one_that_is_cancelled_does_not(cancer, later):
    [tumor] = gather([superseded(cancer), *later])
    assert (tumor.waits_in, len(tumor.reports), tumor.shown.gone) == ("queue", 1 + len(later), False)
    assert one_tumor(decided(tumor.reports, "", "not reportable")).waits_in == ""
    cancellation = gone(held(3, "", version_key="R1"))
    assert one_tumor([superseded(report) for report in tumor.reports] + [cancellation]).status == "withdrawn"


def test_a_held_cancer_is_not_replaced_by_another_unseen_and_a_benign_draft_needs_nobody():
    other = automatic(2, "C61 8140", version_key="R1")
    assert one_tumor([superseded(held(1, "C50 8500")), other]).reasons == ("report R1 was corrected",)
    draft = superseded(held(1, "C50 8500", no_cancer=True))
    assert one_tumor([draft, benign(2, version_key="R1")]).status == "set aside"


def test_a_coded_tumor_whose_report_was_cancelled_or_moved_is_to_be_withdrawn():
    [coded] = decided([held(1, "C50 8500")], "C50 8500")
    elsewhere = automatic(2, "C50 8500", version_key="R1", patient_key="Q", cells={"patient_id": "Q"})
    moved = Tumor(1, "T1", [superseded(coded)], [Moved(elsewhere, "T2")])
    assert moved.reasons == ("report R1 now belongs to tumor T2 (patient Q)",)
    for tumor in (one_tumor([gone(coded)]), moved):
        assert (tumor.status, tumor.shown.gone, tumor.shown.offer) == ("open", True, {})
        after = one_tumor(decided(tumor.reports, "", "withdrawn"))
        assert (after.status, after.codes, after.waits_in) == ("withdrawn", {}, "")
    assert not replace(moved, moved=[Moved(replace(elsewhere, patient_key="P"), "T2")]).shown.gone


def test_reports_that_agree_make_one_automatic_tumor():
    found = one_tumor([automatic(1, "C50 8500"), automatic(2, "C50 8500")])
    assert (found.status, found.codes) == ("automatic", codes("C50 8500"))


@pytest.mark.parametrize(
    ("one", "other", "reason", "offered"),
    [
        ("C50 8500", "C50 8520", "disagree on histology", "C50"),
        ("C50 8010", "C50 8520", "more specific histology", "C50 8520"),
        ("C80 8140", "C34 8140", "may be of another primary", "C34 8140"),
        ("C50", "C50", "may be of another primary", "C50"),
    ],
)
def test_reports_that_differ_open_their_tumor_whichever_comes_first(one, other, reason, offered):
    for order in ((one, other), (other, one)):
        [tumor] = gather(automatic(row, written) for row, written in enumerate(order))
        assert (tumor.status, tumor.codes, tumor.shown.offer) == ("open", {}, codes(offered))
        assert reason in tumor.reasons[0]


@pytest.mark.parametrize(("guess", "offered"), [("C50 8520", "8520"), ("C50 8070", "8140")])
def test_a_guess_is_offered_only_where_it_is_more_specific(guess, offered):
    tumor = [automatic(1, "C50 8140"), held(2, guess)]
    assert (one_tumor(tumor).reasons, one_tumor(tumor).shown.offer["histology"]) == (("unsure",), offered)


@pytest.mark.parametrize(
    ("later", "status", "offered"),
    [
        (automatic(2, "C50 8140"), "reviewed", "8140"),
        (automatic(2, "C50 8010"), "reviewed", "8140"),
        (automatic(2, "C50 8500"), "open", "8500"),
        (automatic(2, "C50 8070", tumor_key="a"), "open", None),
        (held(2, "C50 8140"), "open", "8140"),
    ],
)
def test_a_later_report_may_reopen_a_decision_and_never_changes_it(later, status, offered):
    tumor = [*decided([held(1, "C50 8520")], "C50 8140"), later]
    found = one_tumor(tumor)
    assert (found.status, found.codes, found.shown.offer.get("histology")) == (
        status,
        codes("C50 8140"),
        offered,
    )
    assert one_tumor(decided(tumor, "C50 8480")).status == "reviewed"


def test_a_correction_a_withdrawal_and_a_split_each_reopen_a_decision():
    one, two = decided([held(1, "C50 8500"), held(2, "C50 8500")], "C50 8500")
    changed = {
        "R2 was corrected": [one, gone(two), automatic(3, "C50 8500", version_key="R2")],
        "R2 was withdrawn": [one, gone(two)],
        "R1 was withdrawn": [gone(one), gone(two)],
        "no longer part of it": [one],
    }
    for reason, tumor in changed.items():
        found = one_tumor(tumor)
        assert (found.status, found.codes) == ("open", codes("C50 8500"))
        assert reason in found.reasons[0]
        assert one_tumor(decided(tumor, "", "not reportable")).status == "not reportable"


def test_an_automatic_tumor_is_reopened_when_what_it_rested_on_changes():
    first = gone(automatic(1, "C50 8500"))
    assert one_tumor([first]).status == "withdrawn"
    assert one_tumor([first, automatic(2, "C50 8500")]).reasons == ("report R1 was withdrawn",)
    assert one_tumor([first, automatic(2, "C50 8500", version_key="R1")]).status == "automatic"
    for written in ("C50 8520", ""):
        tumor = one_tumor([first, automatic(2, written, version_key="R1", set_aside=not written)])
        assert (tumor.reasons, tumor.shown.offer) == (
            ("report R1 was corrected",),
            codes(written),
        )


def test_a_final_report_closes_the_tumor_that_its_preliminary_one_held_open():
    assert (
        one_tumor([superseded(held(1, "C50 8010")), automatic(2, "C50 8500", version_key="R1")]).status == "automatic"
    )


def test_decisions_that_differ_are_a_conflict_and_waiting_ends_with_a_new_report():
    one, other = decided([held(1, "C50")], "C50 8500"), decided([held(2, "C50")], "C50 8520")
    assert one_tumor([*one, *other]).status == "open: conflict"
    waiting = decided([held(1, "C50 8500")], "", "needs records")
    assert one_tumor(waiting).status == "open: needs records"
    [tumor] = gather([*waiting, automatic(2, "C50 8500")])
    assert tumor.reasons == ("report R2 came after it was marked 'needs records'",)
