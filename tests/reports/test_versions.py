import random

import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.registry.arrivals import DIGEST, arrivals, deliveries_of, digests, version_states, with_times_sent
from dac_core.reports.export import to_csv_bytes
from dac_core.reports.identity import column
from dac_core.reports.label_sources import given_labels_only
from dac_core.reports.read import Upload
from dac_core.reports.status import is_final_and_whole, status_of
from dac_core.reports.training_set import prepare_reports
from dac_core.workflows.read import iter_reports, read_reports

ADDENDUM, GROSS, COMMENT = "35265-8", "22634-0", "22638-1"


def message(text, status="F", day=1, *, result=None, code="22637-3", order="SP", lab="Lab", patient="P1", sent=20):
    issued = f"202403{day:02}1200" if isinstance(day, int) else day
    return (
        f"MSH|^~\\&|LIS|{lab}|||202403{sent}||ORU^R01|1|P|2.5.1\rPID|1||{patient}\r"
        f"OBR|1||S1|{order}{'|' * 18}{issued}|||{status}\rOBX|1|TX|{code}||{text}||||||{result or status}\r"
    )


def results(status, day, *observations, order="SP"):
    """Each observation is its set id, sub-id, text and status, and perhaps its code."""
    head = message("", status, day, order=order, sent=20 + day).partition("OBX")[0]
    lines = [(*one, "22637-3")[:5] for one in observations]
    return head + "".join(f"OBX|{at}|TX|{code}|{sub}|{text}||||||{letter}\r" for at, sub, text, letter, code in lines)


TWO = results("F", 1, (1, 1, "one", "F"), (2, 2, "two", "F"))
NOTED = results("F", 1, (1, "", "one", "F"), (2, "", "note", "F", COMMENT))


def uploads(*messages):
    return [Upload(f"{at}.hl7", one.encode()) for at, one in enumerate(messages)]


def read(*messages):
    return read_reports(uploads(*messages)).reports


def read_csv(text, **options):
    return read_reports(Upload("a.csv", text.encode()), **options).reports


# The messages, the first letter of each one's status, the text that may be coded, or else a word of why none may.
HISTORIES = {
    "correction": ([message("a"), message("b", "C", 2)], "sf", ["b"]),
    "correction at the same time": ([message("a"), message("b", "C")], "sf", ["b"]),
    "two corrections": ([message("a"), message("b", "C", 2), message("c", "C", 3)], "ssf", ["c"]),
    "time zones": ([message("a", day="202403011200+0100"), message("b", day="202403011000-0500")], "sf", ["b"]),
    "original sent again": (
        [message("a", day=""), message("b", "C", "", sent=21), message("a", day="", sent=22)],
        "sfs",
        ["b"],
    ),
    "draft, then final": ([message("a", "P"), message("b", day=2)], "sf", ["b"]),
    "draft made final": ([message("a", "P"), message("", "F", 2, result="U")], "sf", ["a"]),
    "draft observation": ([message("a", result="P")], "p", "preliminary"),
    "some results only": ([message("a", "A", result="F")], "p", "preliminary"),
    "cancelled": ([message("a"), message("b", "C", 2), message("", "X", 3)], "www", "withdrawn"),
    "issued again": ([message("a"), message("a", "X", 2), message("b", day=3)], "wwf", ["b"]),
    "wrong patient": (
        [message("a"), message("a", "C", 2, result="W"), message("b", day=3, patient="P2")],
        "wwf",
        ["b"],
    ),
    "addenda": (
        [message("a"), message("b", "C", 2, code=ADDENDUM), message("Addendum c", day=3)],
        "ssf",
        ["a\n\nb\n\nAddendum c"],
    ),
    "report sent again with its addendum": (
        [message("a"), message("a~Addendum b", day=2, result="B")],
        "sf",
        ["a\nAddendum b"],
    ),
    "addendum withdrawn": (
        [message("a"), message("b", day=2, code=ADDENDUM), message("b", "X", 3, code=ADDENDUM)],
        "fww",
        ["a"],
    ),
    "draft addendum": ([message("a"), message("b", "P", 2, code=ADDENDUM)], "sp", "preliminary"),
    "addendum alone": ([message("b", code=ADDENDUM)], "f", "only adds"),
    "another order": (
        [message("a"), message("b", day=2, order="FLOW"), message("c", "C", 3, order="FLOW")],
        "ssf",
        ["a\n\nc"],
    ),
    "another order cancelled": ([message("a"), message("", "X", 2, order="FLOW")], "fw", ["a"]),
    "correction of one section": ([message("a"), message("b", "C", 2, code=GROSS)], "sf", "leaves out"),
    "the same, in a lab's own codes": (
        [message("a", code="DX^Final Diagnosis"), message("b", "C", 2, code="GR^Gross")],
        "sf",
        "leaves out",
    ),
    "correction with a date alone": ([message("a"), message("b", "C", "20240301")], "sf", ["b"]),
    "original with a date alone": ([message("a", day="20240301"), message("b", "C", "202403010800")], "sf", ["b"]),
    "the same, on an evening west of Greenwich": (
        [message("a", day="202403192100-0500"), message("b", "C", "20240319")],
        "sf",
        ["b"],
    ),
    "a date alone, before a later correction": (
        [message("a"), message("b", "C", "20240301"), message("c", "C", "202403011500", sent=21)],
        "ssf",
        ["c"],
    ),
    "a to b and back": ([message("a"), message("b", "C", 2), message("a", "C", 3)], "ssf", ["a"]),
    "a to b and back, told only by the sending": (
        [message("a", day="", sent=21), message("b", day="", sent=22), message("a", day="", sent=23)],
        "ssf",
        ["a"],
    ),
    "the same, in corrections of one date": (
        [message("a", "C", sent=21), message("b", "C", sent=22), message("a", "C", sent=23)],
        "ssf",
        ["a"],
    ),
    "issued again on the day that it was cancelled": (
        [message("a", day="20240301"), message("a", "X", "20240301", sent=21), message("b", day="20240301", sent=22)],
        "wwf",
        ["b"],
    ),
    "a result that couldn't be had": ([TWO, results("C", 2, (1, "", "no stain", "X", COMMENT))], "fw", ["one\ntwo"]),
    "a comment deleted": ([NOTED, results("C", 2, (2, "", "note", "D", COMMENT))], "sf", ["one"]),
    "every result deleted": ([TWO, results("C", 2, (1, 1, "one", "W"), (2, 2, "", "D"))], "ww", "withdrawn"),
    "all sent again, with one deleted": ([TWO, results("C", 2, (1, 1, "one", "F"), (2, 2, "two", "D"))], "sf", ["one"]),
    "one of a message's two orders cancelled": (
        [
            message("a") + message("b", order="FLOW").partition("P1\r")[2],
            message("b", "X", 2, order="FLOW"),
        ],
        "sf",
        ["a"],
    ),
    "tie": ([message("a"), message("b")], "sf", "same time"),
    "lab renamed": ([message("a", lab="Lab^12D3456789"), message("b", "C", 2, lab="The Lab^12D3456789")], "sf", ["b"]),
    "lab without its number": ([message("a", lab="Lab^12D3456789"), message("b", "C", 2)], "sf", ["b"]),
    "namesakes": ([message("a", lab="Lab^12D3456789"), message("b", "C", 2, lab="Lab^98D7654321")], "ff", ["a", "b"]),
    "two labs": ([message("a"), message("b", "C", 2, lab="Other")], "ff", ["a", "b"]),
    "two patients": ([message("a"), message("b", day=2, patient="P2")], "ff", ["a", "b"]),
    "correction names another patient": ([message("a"), message("b", "C", 2, patient="P2")], "sf", ["b"]),
}


@pytest.mark.parametrize(("messages", "statuses", "expected"), HISTORIES.values(), ids=HISTORIES)
def test_a_history_settles_the_same_whichever_file_comes_first(messages, statuses, expected):
    for order in (slice(None), slice(None, None, -1)):
        reports = read(*messages[order])[order]
        assert "".join(reports.status.str[0]) == statuses
        assert reports.text[is_final_and_whole(reports)].tolist() == ([] if isinstance(expected, str) else expected)
        assert not isinstance(expected, str) or expected in " ".join(reports.drop(columns="text").iloc[-1])


UNLETTERED = results("F", 1, (1, "", "one", "F"), (2, "", "two", "F"))
IN_PART = {
    "the second result": (TWO, results("C", 2, (2, 2, "new", "C")), "one\n\nnew"),
    "the first result": (TWO, results("C", 2, (1, 1, "new", "C")), "two\n\nnew"),
    "a further result": (TWO, results("F", 2, (1, 3, "new", "F")), "one\ntwo\n\nnew"),
    "another section": (NOTED, results("C", 2, (1, "", "new", "C", COMMENT)), "one\n\nnew"),
    "told by its set id": (UNLETTERED, results("C", 2, (2, "", "new", "C")), "one\ntwo\n\nnew"),
    "told by its specimen": (message("A. one~more~B. two"), message("B. new", "C", 2), "A. one\nmore\n\nB. new"),
    "of a draft": (
        results("P", 1, (1, 1, "one", "F"), (2, 2, "two", "P")),
        results("F", 2, (2, 2, "new", "F")),
        "one\n\nnew",
    ),
    "a diagnosis deleted": (TWO, results("C", 2, (2, 2, "", "D")), "one"),
    "one of a result's lines deleted": (UNLETTERED, results("C", 2, (1, "", "one", "D")), "one\ntwo"),
    "a diagnosis that couldn't be had": (message("one"), message("no stain", "C", 2, result="X"), "one"),
}


@pytest.mark.parametrize(("original", "update", "text"), IN_PART.values(), ids=IN_PART)
def test_an_update_of_a_part_keeps_the_rest_and_is_held(original, update, text):
    first, second = uploads(original, update)
    for reports in (read(original, update), night_by_night([[first], [second]]), night_by_night([[second], [first]])):
        [(current, _, _, doubt)] = current_texts(reports)
        assert (current, bool(doubt)) == (text, True)


def test_a_files_name_makes_it_no_version_of_anything():
    files = [Upload("north/S1.txt", b"a"), Upload("south/S1.txt", b"b"), *uploads(message("c", "C"))]
    for reports in (read_reports(files).reports, night_by_night([[file] for file in files])):
        assert current_texts(reports) == [(text, "final", "", "") for text in "abc"]


def current_texts(reports):
    current = reports[status_of(reports).isin(["final", "preliminary"])]
    doubts = column(current, "version_doubt")
    return sorted(zip(current.text, status_of(current), current.unreadable, doubts, strict=True))


def night_by_night(nights):
    """What an intake stores, by the registry's rules alone."""
    stored, sent = pd.DataFrame(columns=["text", DIGEST], dtype=str), None
    for files in nights:
        fresh = read_reports(files).reports
        fresh = fresh.assign(**{DIGEST: digests(fresh)})
        sent, fresh = pd.concat([sent, deliveries_of(fresh)]), fresh.drop_duplicates(DIGEST)
        added = arrivals(
            with_times_sent(stored, sent), with_times_sent(fresh[~fresh[DIGEST].isin(stored[DIGEST])], sent)
        )
        stored = pd.concat([stored, added.reports], ignore_index=True).fillna("")
    return stored.assign(status=version_states(with_times_sent(stored, sent)).status)


def divided(items, draw):
    cuts = sorted(draw.sample(range(1, len(items)), draw.randrange(len(items))))
    return [items[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def any_message(draw):
    status, subs = draw.choice("FFCCCPX"), draw.sample([1, 2], draw.randint(1, 2))
    code = draw.choice(["22637-3", "22637-3", GROSS, ADDENDUM])
    lines = [(sub, sub, draw.choice(["a", "b", "c~d"]), draw.choice([status] * 4 + ["D", "X"]), code) for sub in subs]
    written = results(status, draw.randint(1, 2), *lines, order=draw.choice(["SP", "SP", "FLOW"]))
    return written.replace("1200|", draw.choice(["1200|", "|"])).replace("||ORU", f"{draw.randint(10, 13)}||ORU")


@pytest.mark.parametrize("seed", [*range(12), 101])
def test_any_division_of_messages_into_files_and_nights_gives_the_same_current_text(seed):
    draw = random.Random(seed)
    messages = [any_message(draw) for _ in range(draw.randint(2, 5))]
    messages.append(draw.choice(messages).replace("||ORU", "30||ORU"))  # sent again
    together = read("".join(messages))
    draw.shuffle(messages)
    files = uploads(*map("".join, divided(messages, draw)))
    assert current_texts(night_by_night(divided(files, draw))) == current_texts(together)


def test_two_texts_of_one_id_in_a_format_without_versions_are_both_current_and_an_intake_holds_the_later():
    files = [Upload("a.csv", f"Report ID,text\nS-1,{text}\n".encode()) for text in "ab"]
    assert read_reports(files).reports.status.tolist() == ["final", "final"]
    for nights in ([files], [[file] for file in files]):
        stored = night_by_night(nights)
        assert (stored.status.tolist(), (stored.version_doubt != "").tolist()) == (["final", "final"], [False, True])
        assert version_states(stored).version_key.nunique() == 1


def test_a_saved_read_reads_back_the_same():
    reports = read(*HISTORIES["addenda"][0], message("d", code=ADDENDUM, patient="P2"))
    again = read_reports(Upload("a.csv", to_csv_bytes(reports))).reports
    pd.testing.assert_frame_equal(again[reports.columns], reports)


def test_a_late_correction_reaches_a_chunk_that_was_read_long_before(monkeypatch):
    monkeypatch.setattr("dac_core.reports.read._CHUNK_REPORTS", 1)
    parts = list(iter_reports(uploads(message("a"), message("b", patient="P2"), message("c", "C", 2))))
    assert [part.reports.status.tolist() for part in parts] == [["superseded"], ["final"], ["final"]]
    assert "Kept 1 report as superseded." in parts[-1].account.lines()


@pytest.mark.parametrize("header", ["status", "Status", "Report Status", "report_status"])
def test_a_table_can_state_versions(header):
    rows = ["1,Corrected,2024-03-02,b", "1,Final,2024-03-01,a", "2,Preliminary,,c", "3,,,d", "3,Addendum,,e"]
    reports = read_csv("\n".join([f"id,{header},Report Date,text", *rows]))
    assert reports.status.tolist() == ["final", "superseded", "preliminary", "superseded", "final"]
    assert reports.text[4] == "d\n\ne"


@pytest.mark.parametrize(
    ("later", "earlier", "settled"),
    [
        ("4/1/2024 1:00 PM", "3/15/2024", True),
        ("01.04.2024", "15.03.2024", True),
        ("1 Apr 2024", "2024/03/15", True),
        ("4/1/2024", "3/5/2024", False),
    ],
)
def test_a_tables_dates_order_its_versions_unless_day_and_month_cannot_be_told(later, earlier, settled):
    reports = read_csv(f"id,status,report_date,text\n1,Corrected,{later},a\n1,Corrected,{earlier},b\n")
    assert reports.text[is_final_and_whole(reports)].tolist() == ["a"] * settled


def test_a_status_that_is_not_understood_is_not_final():
    assert read_csv("id,Report Status,text\n1,F,a\n2,On hold,b\n").status.tolist() == ["final", "preliminary"]


@pytest.mark.parametrize(
    ("header", "values", "statuses"),
    [
        ("status", "Final Cancelled Pending Odd", "fwpp"),
        ("result_status", "Draft Voided", "pw"),
        ("result_status", " " * 1000 + "cancelled", "f" * 1000 + "w"),
    ],
    ids=["odd values", "a lab's own words", "far down"],
)
def test_a_tables_withdrawals_are_found_among_any_other_values(header, values, statuses):
    rows = "".join(f"R{at},{value},a\n" for at, value in enumerate(values.split(" ")))
    assert "".join(read_csv(f"id,{header},text\n{rows}").status.str[0]) == statuses


def test_rows_that_share_only_a_row_number_are_no_versions():
    assert read_csv("id,status,text\n1,final,a\n1,final,b\n").status.tolist() == ["final", "final"]
    assert read_csv("status,text\nfinal,a\ncancelled,b\n").status.tolist() == ["final", "withdrawn"]


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (["enrolled", "withdrawn"], {}),
        (["A", "D"], {}),
        (["M", "F"], {}),
        (["final", "withdrawn"], {"tasks": "status"}),
    ],
)
def test_a_users_own_status_column_or_task_stays_theirs(values, options):
    reports = read_csv(f"id,status,text\n1,{values[0]},a\n2,{values[1]},b\n", **options)
    assert reports.status.tolist() == values
    assert status_of(reports).tolist() == ["final", "final"]


def test_a_table_without_the_columns_is_final():
    assert is_final_and_whole(pd.DataFrame({"text": ["a"]})).all()
    assert is_final_and_whole(pd.DataFrame({"status": ["withdrawn"], "status_source": ["given"]})).all()


def test_only_final_whole_reports_train_or_measure():
    reports = pd.DataFrame(
        {
            "text": ["a", "b", "c", "d", "e", ""],
            "status": ["final", "preliminary", "superseded", "withdrawn", "final", "final"],
            "unreadable": ["", "", "", "", "page 2 is a scan", "the text is empty"],
            "site": "C50",
        }
    )
    prepared, notes = prepare_reports(reports, ["site"], seed=0)
    assert prepared.text.tolist() == ["a", ""]
    assert "not wholly read: 4." in notes[-1]
    measured = given_labels_only(reports.assign(word_count=reports.text.str.len()), ["site"])
    assert measured.site.tolist() == ["C50", "", "", "", "", "C50"]
    with pytest.raises(InputError, match=r"preliminary \(1\)"):
        prepare_reports(reports[1:2], ["site"], seed=0)
