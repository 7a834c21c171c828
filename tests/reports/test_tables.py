import csv
import gzip
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.formats.choose import table_starts
from dac_core.reports.read import Upload
from dac_core.workflows.read import iter_reports, read_reports

SAMPLES = Path(__file__).parents[2] / "data_samples" / "formats"
CLEAN = read_reports(SAMPLES / "reports.csv").reports
with (SAMPLES / "reports.csv").open(encoding="utf-8", newline="") as sample:
    ROWS = list(csv.reader(sample))


def read_csv(text, **options):
    return read_reports(Upload("export.csv", text.encode()), **options)


def saved(rows, encoding="utf-8", **dialect):
    stream = io.StringIO()
    csv.writer(stream, **dialect).writerows(rows)
    return stream.getvalue().encode(encoding)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def uploaded(book):
    stream = io.BytesIO()
    book.save(stream)
    return Upload("export.xlsx", stream.getvalue())


def test_the_sample_gives_codes_in_our_spelling_and_keeps_leading_zeros():
    first = CLEAN.iloc[0]
    assert (first.patient_id, first.tumor_id, first.site, first.subsite) == ("00000101", "01", "C50", "C50.4")
    assert first.text.endswith("18 × 12 mm. Margins are clear.")
    assert CLEAN.site.tolist() == ["C50", "C34", "C61", "C18", "not reportable"]


@pytest.mark.parametrize("ending", ["tsv", "csv.gz", "xlsx", "parquet", "jsonl"])
def test_every_table_format_gives_the_same_reports(ending):
    pd.testing.assert_frame_equal(read_reports(SAMPLES / f"reports.{ending}").reports, CLEAN)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize(("name", "separator"), [("a.csv", ","), ("a.CSV", ";"), ("a.txt", "\t"), ("a.csv", "|")])
def test_a_table_saved_as_users_do_reads_like_the_clean_one(encoding, name, separator):
    header = [f" {cell.upper().replace('_', ' ')} " for cell in ROWS[0]]
    rows = [["Pathology report"], ["Exported", "2024"], [], header, *ROWS[1:3], [""] * 12, header, *ROWS[3:]]
    read = read_reports(Upload(name, saved(rows, encoding, delimiter=separator)))
    pd.testing.assert_frame_equal(read.reports, CLEAN)
    assert "Skipped 2 rows above the header." in read.account.lines()
    assert "Skipped 1 empty row." in read.account.lines()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_an_accent_far_down_a_large_file_decides_the_encoding(encoding):
    rows = [["id", "text"], *([n, "plain " * 200] for n in range(300)), ["last", "4 µm"]]
    assert read_reports(Upload("a.csv", saved(rows, encoding))).reports.text.iloc[-1] == "4 µm"


@pytest.mark.parametrize("padding", ["", "x", "xx"])
def test_a_character_cut_by_the_encoding_sample_does_not_mislead(padding):
    text = padding + "’" * 50_000
    assert read_csv(f"id,text\n1,{text}\n").reports.text[0] == text


TEXTS = st.text("abcXYZ019 ,;|\t\n\"'\\éµ×–", min_size=1).map(lambda text: f"a{text}z")


@given(
    texts=st.lists(TEXTS, min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    ending=st.sampled_from(["\n", "\r\n"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_survives_any_dialect(texts, separator, encoding, ending, quoting):
    rows = [["report_id", "text"], *([f"{n:03}", text] for n, text in enumerate(texts))]
    data = saved(rows, encoding, delimiter=separator, lineterminator=ending, quoting=quoting)
    assert read_reports(Upload("a.csv", data)).reports[["report_id", "text"]].to_numpy().tolist() == rows[1:]


@given(texts=st.lists(TEXTS, min_size=1, max_size=4))
def test_any_text_survives_json_lines(texts):
    data = "\n".join(json.dumps({"text": text}, ensure_ascii=False) for text in texts).encode()
    assert read_reports(Upload("a.jsonl", data)).reports.text.tolist() == texts


def test_naaccr_headers_are_recognised_and_the_account_says_which():
    read = read_csv(
        "Patient ID Number,primarySite,histologicTypeIcdO3,Behavior Code ICD-O-3,gradeClinical,Report Text\n"
        "007,C509,8500,2,H,DCIS\n"
    )
    assert read.tasks == ("site", "subsite", "histology", "behavior", "grade_clinical")
    assert read.reports.loc[0, list(read.tasks)].tolist() == ["C50", "C50.9", "8500", "2", "H"]
    assert read.account.columns["subsite"] == ["primarySite"]
    assert "patient_id from 'Patient ID Number'" in str(read.account)


def test_sections_are_joined_in_the_order_of_the_file():
    assert read_csv("Gross Description,Microscopic,Final Diagnosis\nfirm,,duct\n").reports.text[0] == "firm\n\nduct"


def test_a_diagnosis_column_beside_the_whole_text_stays_out_and_is_mentioned():
    read = read_csv("text,diagnosis\nfirm mass,ductal carcinoma\n")
    assert read.reports.text[0] == "firm mass"
    assert "Not taken as text: 'diagnosis'" in str(read.account)


def test_unknown_headers_are_listed_and_can_be_named():
    upload = Upload("a.csv", b"Pathology report\nNr;Befund;Zusatz;ER Status\n01;eins, zwei;drei;pos\n02;vier;;neg\n")
    assert [headers for headers, _ in table_starts(upload)] == [["Nr", "Befund", "Zusatz", "ER Status"]]
    with pytest.raises(InputError, match=r"no column was recognised.*'Befund'"):
        read_reports(upload)
    read = read_reports(upload, columns={"text": ["befund", "Zusatz"], "report_id": "Nr"}, tasks=["ER Status"])
    assert read.tasks == ("ER Status",)
    assert read.reports.loc[0, ["report_id", "text", "ER Status"]].tolist() == ["01", "eins, zwei\n\ndrei", "pos"]


def test_values_that_look_like_headers_are_not_taken_for_the_header():
    with pytest.raises(InputError, match="no column was recognised"):
        read_csv("a,b,c,d,e\n1,2,3,4,5\nx,y,z,text,Patient\n")


def test_a_single_column_keeps_its_commas():
    assert read_csv("text\nleft, upper\nright, lower\n").reports.text.tolist() == ["left, upper", "right, lower"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tasks": ["stage"]}, "no column for the task 'stage'"),
        ({"columns": {"site": "Organ"}}, "no column 'Organ'"),
        ({"columns": {"text": "Body"}}, "the text should be in 'Body'"),
        ({"tasks": ["policy"]}, "can't be called 'policy'"),
        ({"tasks": ["site_confidence"]}, "can't be called"),
        ({"tasks": ["triage"]}, "has a class 'Abstain'"),
        ({"on": "accession"}, "no file of labels"),
    ],
)
def test_a_wrong_option_is_named(options, message):
    with pytest.raises(InputError, match=message):
        read_csv("text,site,triage,policy\nmass,C50,Abstain,x\n", **options)


def test_the_account_counts_what_was_not_understood_empty_or_repeated():
    read = read_csv(
        "id,text,site,subsite,split,year,site_source\n"
        "1,mass,Breast,,Training,20240301,given\n"
        "1,mass,C34,C50.9,val,3/1/2023,automatic\n"
        "2,,C50,,later,24,audit\n"
    )
    assert read.reports.site.tolist() == ["", "C34", "C50"]
    assert read.reports.split.tolist() == ["train", "validation", ""]
    assert read.reports.year.tolist() == ["2024", "2023", ""]
    assert read.reports.site_source.tolist() == ["given", "automatic", "audit"]
    assert read.reports.unreadable.tolist() == ["", "", "the text is empty"]
    account = read.account
    assert [line for line in account.lines() if line.startswith("Left")] == [
        f"Left 1 {column} value blank as not understood: '{value}'."
        for column, value in (("site", "Breast"), ("year", "24"), ("split", "later"))
    ]
    assert (account.duplicate_ids, account.duplicate_texts, account.conflicts) == (1, 1, {"site": 1})


def test_a_row_whose_cells_have_slid_is_held_not_misread():
    read = read_csv("id,text,site\n1,left, upper,C50\n2,lung,C34\n3,colon\n")
    assert read.reports[["report_id", "text", "site"]].to_numpy().tolist()[:2] == [["1", "", ""], ["2", "lung", "C34"]]
    assert "more cells than the header" in read.reports.unreadable[0]
    assert "1 row with fewer cells" in str(read.account)


def test_an_unclosed_quote_is_refused_with_its_line():
    with pytest.raises(InputError, match="line 3 has a quotation mark"):
        read_csv('id,text\n1,fine\n2,"open\n3,swallowed\n')


def texts(read):
    return read.reports.text.tolist()


def test_stray_quotes_in_tsv_are_text_and_merge_no_rows():
    rows = ['"Left mass" core', '"Left mass', "colon", 'ellipse 2"', '"open', "last"]
    source = "id\ttext\n" + "".join(f"R{at}\t{text}\n" for at, text in enumerate(rows))
    assert texts(read_csv(source)) == rows
    assert texts(read_csv('id\ttext\nR1\t"Size\t2 cm\nGrade\t2"\n')) == ["Size\t2 cm\nGrade\t2"]


def test_stray_quotes_that_would_merge_csv_rows_are_refused_with_the_line():
    with pytest.raises(InputError, match="line 2 has a quotation mark"):
        read_csv('id,text\nR1,"Left mass\nR2,colon\nR3,ellipse 2"\n')


@pytest.mark.parametrize(
    ("cell", "text"),
    [
        (r"{\rtf1\ansi Left\par\b breast}", "Left\nbreast"),
        ("Left<br>breast, <1 mm", "Left\nbreast, <1 mm"),
        (r"Specimen A:\r\nLeft\nbreast", "Specimen A:\nLeft\nbreast"),
        (r"Left\.br\breast", "Left\nbreast"),
        (r"positive\negative", r"positive\negative"),
        (r"see C:\files\new", r"see C:\files\new"),
        ("ER <1%, Ki-67 >20% <see note>", "ER <1%, Ki-67 >20% <see note>"),
        ("inﬁltrating duc\xadtal carci-\nnoma", "inﬁltrating duc\xadtal carci-\nnoma"),
    ],
)
def test_markup_in_a_cell_goes_and_all_else_stays_as_written(cell, text):
    assert texts(read_reports(Upload("a.csv", saved([["id", "text"], [1, cell]])))) == [text]


def test_a_text_that_a_line_break_or_excel_has_cut_is_held():
    reports = read_csv(f"id,text\n1,History\nDuctal carcinoma\n2,{'x' * 32_767}\n3,whole\n").reports
    assert "go on in the next" in reports.unreadable[0]
    assert "cut off" in reports.unreadable[2]
    assert reports.unreadable[3] == ""


def test_numbered_lines_are_joined_in_their_order_and_by_their_lab():
    rows = ["A,1,10,third,", "A,2,1,other,", "B,1,1,elsewhere,", *(f"A,1,{n},line {n},C50" for n in range(9, 0, -1))]
    read = read_csv("\n".join(["lab,id,Line No,text,site", *rows]))
    assert texts(read) == ["\n".join([*(f"line {n}" for n in range(1, 10)), "third"]), "other", "elsewhere"]
    assert read.reports.site.tolist() == ["C50", "", ""]
    assert (read.reports.unreadable == "").all()


def test_a_report_with_a_line_missing_or_twice_is_held():
    reports = read_csv("id,line,text\n1,1,a\n1,3,c\n2,2,b\n3,1,a\n3,1,b\n4,1,a\n4,1,a\n").reports
    assert [reason[:13] for reason in reports.unreadable] == ["line 2 of the", "line 1 of the", "two rows of t", ""]


def test_a_line_number_may_have_a_point_but_not_be_absent():
    reports = read_csv("id,line,text\n1,2.0,b\n1,1.0,a\n2,1,a\n2,,b\n").reports
    assert (reports.text[0], reports.unreadable.tolist()) == ("a\nb", ["", "a row of the report has no line number"])


def test_a_line_column_of_another_meaning_changes_nothing():
    reports = read_csv("id,line,text\n1,3,a\n2,2,b\n").reports
    assert (reports.line.tolist(), reports.unreadable.tolist()) == (["3", "2"], ["", ""])


def test_omops_note_table_is_recognised():
    report = read_csv("note_id,person_id,note_title,note_text\n901,77,Pathology,mass\n").reports.iloc[0]
    assert (report.report_id, report.patient_id, report.text) == ("901", "77", "mass")


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("a.csv", "id,text\n1,mass"),
        ("a.csv", "text\nmass"),
        ("a.jsonl", '{"text": "mass"}'),
        ("a.json", '[\n{"text": "mass"}\n]'),
        ("a.txt", "MSH|^~\\&\nOBR|1\nOBX|1|TX|||mass"),
    ],
)
def test_a_markdown_fence_is_no_report(name, source):
    assert texts(read_reports(Upload(name, f"```text\n{source}\n```\n".encode()))) == ["mass"]


def test_a_workbook_gives_numbers_as_they_are_shown():
    book = workbook(Notes=[["Read me"]], Data=[["Title"], [], ["id", "histology", "text"], [42, 8500.0, "mass"]])
    book["Data"]["A4"].number_format = "00000"
    read = read_reports(uploaded(book))
    assert read.reports.loc[0, ["report_id", "histology"]].tolist() == ["00042", "8500"]
    assert "Skipped 1 sheet as hidden or without reports: 'Notes'" in str(read.account)


def test_sheets_with_the_same_header_are_read_in_turn():
    book = workbook(First=[["id", "text"], [1, "one"]], Second=[["id", "text"], [2, "two"]])
    assert read_reports(uploaded(book)).reports.text.tolist() == ["one", "two"]


def test_a_broken_json_line_keeps_its_place_and_late_keys_are_seen():
    data = b'{"text": "one"}\n{"text": \n{"text": "three \\ud800", "histology": 8500.0}\n'
    reports = read_reports(Upload("a.jsonl", data)).reports
    assert reports.text.tolist() == ["one", "", "three ?"]
    assert reports.histology.tolist() == ["", "", "8500"]
    assert "not a JSON object" in reports.unreadable[1]


def test_streaming_gives_the_same_reports_and_a_running_account(monkeypatch):
    monkeypatch.setattr("dac_core.reports.read._CHUNK_REPORTS", 2)
    chunks = list(iter_reports(SAMPLES / "reports.csv"))
    assert [len(chunk.reports) for chunk in chunks] == [2, 2, 1]
    assert [chunk.account.reports for chunk in chunks] == [3, 5, 5]
    pd.testing.assert_frame_equal(pd.concat([chunk.reports for chunk in chunks], ignore_index=True), CLEAN)


def test_streaming_yields_before_it_has_read_the_rest(monkeypatch):
    monkeypatch.setattr("dac_core.reports.read._CHUNK_REPORTS", 10)
    data = gzip.compress(b"id,text\n" + b"1,mass\n" * 100 + b'2,"open\n')
    chunks = iter_reports(Upload("a.csv.gz", data))
    assert len(next(chunks).reports) == 10
    with pytest.raises(InputError, match="from report 101 on"):
        list(chunks)


@pytest.mark.parametrize("header", ["LINE_NBR", "ord_line", "Set ID", "Page"])
def test_a_reports_rows_are_joined_under_each_name_for_their_numbers(header):
    assert read_csv(f"id,{header},text\nR,2,b\nR,1,a\n").reports.text.tolist() == ["a\nb"]


@pytest.mark.parametrize(
    ("rows", "held"),
    [("P,1 P,2 Q,1", [True, True, False]), ("P,1 P,2", [True, True]), ("P,1 Q,2 Q,3", [False] * 3)],
)
def test_lines_without_a_report_id_are_held_unless_they_only_count_the_rows(rows, held):
    reports = read_csv("patient_id,line,text\n" + "".join(f"{row},a\n" for row in rows.split())).reports
    assert (reports.unreadable != "").tolist() == held


def test_stray_quotes_merge_no_rows_whose_ids_are_hashes():
    rows = 'id\ttext\n7f3a9c01\t"Left mass\nb2004e1d\tSkin, 2"\n'
    assert read_csv(rows).reports.text.tolist() == ['"Left mass', 'Skin, 2"']


def test_escapes_of_excel_and_xml_are_undone():
    assert read_csv("id,text\n1,H&amp;E_x000D_Left&#10;R&D &copy\n").reports.text[0] == "H&E\nLeft\nR&D &copy"


@pytest.mark.parametrize(("end", "held"), [("", True), ("\n", False), (",Q", False)])
def test_a_last_row_that_stops_short_is_held(end, held):
    reports = read_csv(f"id,text,patient_id\n1,a,P\n2,No evid{end}").reports
    assert (reports.unreadable != "").tolist() == [False, held]
