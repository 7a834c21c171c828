import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

from dac_core.errors import InputError
from dac_core.registry.export import fitted_to_cells
from dac_core.registry.worksheets import DECISION, ITEM, NOTE, REPORT, REVIEWER
from dac_core.reports.export import to_xlsx_bytes
from dac_core.reports.read import Upload
from dac_core.store.entering import queue_batch
from dac_core.store.study import StudyFolder
from dac_core.workflows.batches import add_batch
from dac_core.workflows.read import read_reports
from dac_core.workflows.review import (
    Review,
    import_worksheet,
    issue_worksheet,
    take_back,
    worksheet_file,
    worksheets_of,
)


@pytest.fixture
def rows(tumors):
    return lambda kind: [tumor.reports[0].row for tumor in tumors(kind)]


@pytest.fixture
def sheet(review, tumors):
    """Just long enough to hold tumors of every kind."""
    needed = (tumors("audit")[0].id, tumors("decoy")[0].id, tumors("held")[8].id)
    return issue_worksheet(review, "Desk 2", size=1 + max(map(review.listed("queue").index, needed)))


def shown(review, row):
    return review.tumor_of(row).shown


def next_row(review, reviewer):
    return review.take_next(reviewer, "queue").reports[0].row


@pytest.fixture
def table(review, sheet):
    """The worksheet as a registrar sees it, by row id."""
    return opened(review, sheet).set_axis(sheet.rows)


def saved(table, name="back.xlsx"):
    stream = io.BytesIO()
    (table.to_excel if name.endswith("xlsx") else table.to_csv)(stream, index=False)
    return Upload(name, stream.getvalue())


def fill(table, row, cells):
    for column, value in cells.items():
        table.at[row, column] = value


def test_what_is_out_goes_to_nobody_else_until_it_is_taken_back(review, sheet):
    assert next_row(review, "A") not in sheet.rows
    other = issue_worksheet(review, "Desk 3", size=5)
    assert set(other.rows).isdisjoint({*sheet.rows, next_row(review, "A")})
    take_back(review, sheet)
    assert next_row(review, "B") == sheet.rows[0]


def test_blind_rows_look_alike_and_the_others_show_reason_and_named_suggestions(table, rows, review, tumors):
    blind = table[table.index.isin([*rows("audit"), *rows("decoy")])]
    assert len(blind.filter(regex="^(?!Text|Worksheet item|Report id|Patient)").drop_duplicates()) == 1
    tumor = tumors("held")[0]
    said = table.at[rows("held")[0], "Why held, and suggestions"]
    assert tumor.reasons[0] in said
    assert all(review.study.names.label("site", code) in said for code, _ in review.suggestions(tumor)["site"])


@pytest.mark.parametrize("name", ["back.xlsx", "back.csv"])
def test_a_sheet_comes_back_sorted_cut_and_typed_in_any_spelling(review, sheet, table, rows, name):
    accepted, corrected, benign, deleted, *_ = rows("held")
    blind = rows("audit")[0]
    fill(table, accepted, {DECISION: "Accept "})
    fill(table, corrected, {DECISION: "correct", "histology": 9989, NOTE: "see addendum", REVIEWER: "Desk 4"})
    fill(table, benign, {"site": "Not Reportable"})
    fill(table, blind, {"subsite": "c509", "histology": "8500/3", "laterality": "L", "grade": 2.0})
    result = import_worksheet(review, saved(table.drop(deleted).sort_values(REPORT).iloc[:, ::-1], name))

    assert (result.recorded, result.returned, result.problems) == (4, len(table) - 4, [])
    final, tasks = review.report_table(), list(review.study.tasks)
    assert final.loc[accepted, tasks].to_dict() == sheet.shown[sheet.rows.index(accepted)].offer
    assert final.loc[corrected, tasks].to_dict() == sheet.shown[sheet.rows.index(corrected)].offer | {
        "histology": "9989"
    }
    assert final.loc[blind, tasks].tolist() == ["C50", "C50.9", "8500", "2", "3", "2"]
    assert final.loc[[benign, deleted], "review_status"].tolist() == ["not reportable", "open"]
    assert final.loc[[accepted, corrected], "reviewed_by"].tolist() == ["Desk 2", "Desk 4"]
    assert all(returns for _, returns in worksheets_of(review))
    assert next(iter(review.audits().values())).unresolved == len(set(rows("audit")) & set(table.index)) - 1


def test_each_faulty_row_is_named_and_the_good_ones_are_kept(review, table, rows):
    good, *held = rows("held")
    fill(table, good, {DECISION: "accept"})
    faults = {
        held[0]: ({DECISION: "maybe"}, "not a decision"),
        held[1]: ({DECISION: "correct", "site": "=1+1"}, "not a site code"),
        held[2]: ({"histology": "8500"}, "put 'correct'"),
        held[3]: ({DECISION: "needs records", "site": "C50"}, "Clear one"),
        held[4]: ({DECISION: "accept", REPORT: "other"}, "some of the columns sorted"),
        held[5]: ({DECISION: "accept", ITEM: "W0-1"}, "on no worksheet"),
        held[6]: ({DECISION: "correct"}, "has no code"),
        held[7]: ({DECISION: "correct", "histology": "8499/3"}, "confirm it at the desk"),
        rows("decoy")[0]: ({"subsite": "C50.9", "histology": "8500", "laterality": "0"}, "can't be right"),
        rows("audit")[0]: ({DECISION: "accept"}, "no offered codes"),
    }
    for row, (cells, _) in faults.items():
        fill(table, row, cells)
    result = import_worksheet(review, saved(table, "back.csv"))
    problems = {item: problem for item, _, problem in result.problems}
    assert (result.recorded, len(problems)) == (1, len(faults))
    for row, (_, message) in faults.items():
        assert message in problems[table.at[row, ITEM]]


def test_a_repeated_import_adds_only_what_changed(review, table, rows):
    same, changed = rows("held")[:2]
    table.loc[[same, changed], DECISION] = "accept"
    import_worksheet(review, first := saved(table))
    entries = len(review.log_table())

    fill(table, changed, {DECISION: "several primaries"})
    result = import_worksheet(review, saved(table))
    assert (result.recorded, result.repeated, len(review.log_table())) == (1, 1, entries + 1)
    with pytest.raises(InputError, match="imported before"):
        import_worksheet(review, first)
    statuses = review.report_table().loc[[same, changed], "review_status"]
    assert statuses.tolist() == ["reviewed", "open: several primaries"]


def opened(review, sheet):
    return pd.read_excel(io.BytesIO(worksheet_file(review, sheet)), dtype=object, engine="openpyxl").fillna("")


@pytest.mark.parametrize("change", ["split", "merged", "decided", "corrected", "cancelled"])
def test_a_row_whose_tumor_has_changed_since_is_listed_as_out_of_date(study, night, exported, text_of, change):
    review, first = Review(study), {"report_id": "A", "patient_id": "P", "text": text_of("C50 8500")}
    night(first, ("B", "P", text_of("C50 8520")), ("C", "Q", text_of("C50 8500", 1)))
    table, [tumor] = opened(review, issue_worksheet(review, "Desk 2", size=1)), review.find("A")
    if change == "split":
        review.split(tumor.shown, tumor.shown.rows[1:], "A")
    elif change == "merged":
        review.merge(tumor.shown, review.find("C")[0].shown, "A")
    elif change == "decided":
        review.record(tumor.shown, "A", "coded", {"site": "C50", "histology": "8522"})
    else:
        night(first | {"report_status": change, "text": text_of("C50 8520", 1)})
    before, entries = exported(), len(review.log_table())
    result = import_worksheet(review, saved(table.assign(**{DECISION: "correct", "site": "C50", "histology": "8500"})))
    [(_, report, problem)] = result.problems
    assert (result.recorded, report, exported(), len(review.log_table())) == (0, "A", before, entries)
    assert problem.startswith("Out of date")
    assert change in problem


def test_a_reopened_tumors_row_shows_the_earlier_decision_and_can_replace_it(study, night, exported, text_of):
    review = Review(study)
    night(("A", "P", text_of("C50 8500")))
    review.record(review.find("A")[0].shown, "Desk 1", "coded", {"site": "C50", "histology": "8522"}, note="mixed")
    night(("B", "P", text_of("C50 8520")))
    table = opened(review, issue_worksheet(review, "Desk 2", size=1))
    assert re.match(r"Earlier decision: Desk 1, .*histology 8522.*mixed", table.at[0, "Why held, and suggestions"])
    import_worksheet(review, saved(table.assign(**{DECISION: "correct", "histology": "8520"})))
    assert exported() == [["A; B", "reviewed", "8520"]]


def test_a_site_that_is_corrected_alone_drops_the_offered_subsite(review, table, rows):
    row = next(row for row in rows("held") if shown(review, row).offer["site"] != "C18")
    fill(table, row, {DECISION: "correct", "site": "C18"})
    assert import_worksheet(review, saved(table)).problems == []
    codes = review.report_table().loc[row, ["site", "subsite", "laterality", "histology"]].tolist()
    assert codes == ["C18", "", "", review.tumor_of(row).reports[0].guess["histology"]]


@pytest.mark.parametrize("cells", [{DECISION: "skip"}, {DECISION: ""}, {DECISION: "correct", "histology": "848"}])
def test_a_row_that_no_longer_decides_takes_its_decision_back(review, table, rows, cells):
    changed, deleted = rows("held")[:2]
    table.loc[[changed, deleted], DECISION] = "accept"
    import_worksheet(review, saved(table))
    fill(table, changed, cells)
    result = import_worksheet(review, saved(table.drop(deleted)))
    assert (result.withdrawn, result.returned) == ([shown(review, changed).report_id], len(table) - 1)
    final = review.report_table()
    assert final.loc[changed, ["review_status", "site", "reviewed_by"]].tolist() == ["open", "", ""]
    assert final.at[deleted, "review_status"] == "reviewed"
    assert review.tumor_of(changed).waits_in == "queue"

    fill(table, changed, {DECISION: "accept", "histology": ""})
    assert import_worksheet(review, saved(table, "back.csv")).recorded == 1
    assert review.report_table().at[changed, "review_status"] == "reviewed"


def test_a_row_with_a_new_name_replaces_its_earlier_self(review, table, rows):
    row = rows("held")[0]
    fill(table, row, {DECISION: "accept"})
    import_worksheet(review, saved(table))
    fill(table, row, {DECISION: "correct", "histology": "9989", REVIEWER: "Desk 4"})
    result = import_worksheet(review, saved(table))
    assert (result.replaced, result.problems) == ([shown(review, row).report_id], [])
    assert review.report_table().loc[row, ["histology", "reviewed_by"]].tolist() == ["9989", "Desk 4"]


def test_a_worksheet_stays_out_when_its_batch_is_queued_again_and_comes_back_as_issued(review, sheet, table, rows):
    queue_batch(review.study, "batch-1", audit_share=0)
    assert [out for out, _ in worksheets_of(review)] == [sheet]
    assert set(issue_worksheet(review, "Desk 3", size=5000).rows).isdisjoint(sheet.rows)
    again = opened(review, sheet)
    assert again.set_axis(sheet.rows).equals(table)
    fill(table, rows("held")[0], {DECISION: "accept"})
    assert import_worksheet(review, saved(table)).recorded == 1
    assert review.report_table().at[rows("held")[0], "review_status"] == "reviewed"


def test_a_row_is_a_tumor_and_speaks_for_the_reports_that_it_had_when_it_went_out(study, night, exported, text_of):
    review = Review(study)
    night(("A", "P", text_of("C50 8500")), ("B", "P", text_of("C50 8520")))
    sheet = issue_worksheet(review, "Desk 2", size=5)
    night(("C", "P", text_of("C50 8500", 1)))
    table = opened(review, sheet)
    assert re.findall(r"REPORT (\w) \(", " ".join(table.iloc[0])) == ["A", "B"]
    import_worksheet(review, saved(table.assign(**{DECISION: "correct", "subsite": "C50.9", "histology": "8520"})))
    assert exported() == [["A; B; C", "open", ""]]
    assert review.find("A")[0].codes["histology"] == "8520"


def test_a_worksheet_that_format_1_handed_out_still_comes_back(tmp_path):
    path = shutil.copytree(Path(__file__).parents[1] / "store" / "formats" / "1", tmp_path / "study")
    with closing(sqlite3.connect(path / "study.sqlite")) as database, database:
        undecided = (
            "SELECT queue, row FROM review_items WHERE list = 'queue' AND row NOT IN (SELECT row FROM review_log)"
        )
        queue, row = database.execute(undecided).fetchone()
        record = {"id": "W1", "queue": queue, "reviewer": "B", "rows": [row], "created": "2025-01-01T00:00:00Z"}
        database.execute("INSERT INTO review_worksheets VALUES ('W1', ?, ?)", [queue, json.dumps(record)])
    review = Review(StudyFolder(path))
    [(sheet, _)] = (one for one in worksheets_of(review) if one[0].id == "W1")
    table = opened(review, sheet)
    assert import_worksheet(review, saved(table.assign(site="C61"))).recorded == 1
    assert review.report_table().loc[row, ["site", "reviewed_by"]].tolist() == ["C61", "B"]


def test_an_item_that_is_decided_twice_in_one_file_is_pointed_out(review, table):
    twice = table.iloc[[0, 0]].assign(**{DECISION: ["not reportable", "needs records"]})
    result = import_worksheet(review, saved(twice))
    assert (result.recorded, len(result.problems)) == (1, 1)
    assert "earlier row" in result.problems[0][2]


def test_a_foreign_or_damaged_file_is_refused_whole(review, table):
    table[DECISION] = "not reportable"
    cases = [
        (saved(table.head(0)), "no rows"),
        (saved(table.assign(**{ITEM: "WFFFFFFFF-0001"})), "not issued by this study"),
        (saved(table.drop(columns="histology")), "missing: 'histology'"),
        (Upload("a.csv", b"id,text\n1,mass\n"), "not a review worksheet"),
        (Upload("a.xlsx", b"PK nothing"), "Can't import a.xlsx"),
        (Upload("a.pdf", b"%PDF-1.4"), "not a table"),
    ]
    for upload, message in cases:
        with pytest.raises(InputError, match=message):
            import_worksheet(review, upload)
    assert review.log_table().empty


def test_formulas_stay_text_and_a_very_long_report_stays_whole(study):
    long = " ".join(f"w{number}" for number in range(12_000))
    given = pd.DataFrame({"id": ["=A1", "2"], "text": ["=SUM(1,2)", long]})
    batch = add_batch(study, read_reports(saved(given, "new.csv")), title="New").name
    study = StudyFolder(study.path)
    queue_batch(study, batch)
    review = Review(study)
    data = worksheet_file(review, issue_worksheet(review, "=B2", size=2))
    cells = [cell for row in openpyxl.load_workbook(io.BytesIO(data))["Review"].iter_rows() for cell in row]
    assert {cell.data_type for cell in cells if cell.value} == {"s"}
    assert {"=A1", "=B2", "=SUM(1,2)"} <= {cell.value for cell in cells}
    assert long in " ".join(word for cell in cells for word in (cell.value or "").split())
    assert import_worksheet(review, Upload("back.xlsx", data)).problems == []

    exported = Upload("final.xlsx", to_xlsx_bytes(fitted_to_cells(review.report_table(text=True))))
    assert [text.split() for text in read_reports(exported).reports["text"]] == [["=SUM(1,2)"], long.split()]
