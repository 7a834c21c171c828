import gzip
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import docx
import pytest
from docx.enum.style import WD_STYLE_TYPE
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports import limits
from dac_core.reports.read import Upload
from dac_core.reports.status import is_final_and_whole
from dac_core.workflows.read import read_reports

ROOT = Path(__file__).parents[2]
SAMPLES = ROOT / "data_samples" / "formats"
REPORT = (SAMPLES / "report.txt").read_text(encoding="utf-8").strip()
SAMPLE_FILES = sorted(path for path in SAMPLES.iterdir() if path.is_file() and path.suffix != ".py")


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return stream.getvalue()


@pytest.mark.parametrize("ending", ["txt", "pdf", "docx", "rtf"])
def test_every_document_format_gives_the_same_text(ending):
    reports = read_reports(SAMPLES / f"report.{ending}").reports
    assert reports[["report_id", "text"]].to_numpy().tolist() == [["report", REPORT]]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16", "utf-16-be"])
@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_text_saved_on_any_system_is_the_same(encoding, ending):
    data = (REPORT.replace("\n", ending).replace("4 µm", "4\xa0µm") + ending).encode(encoding)
    assert read_reports(Upload("a.txt", data)).reports.text[0] == REPORT


@pytest.mark.parametrize(
    "text", ["Café", "4 µm", "“mass”", "3 × 2", "37°", "page\x0cpage é", "Site, Diagnosis\nlung, mass"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_very_short_text_is_read_as_written(text, encoding):
    assert read_reports(Upload("a.txt", text.encode(encoding))).reports.text[0] == text


@pytest.mark.parametrize("text", ["mass", REPORT])
def test_the_end_mark_of_old_programs_is_no_part_of_the_text(text):
    assert read_reports(Upload("a.txt", f"{text}\r\n\x1a".encode("cp1252"))).reports.text[0] == text


def test_word_tables_are_read_in_place_and_page_headers_are_not():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "SURNAME, GIVEN"
    document.add_paragraph("before")
    document.add_table(1, 1).cell(0, 0).text = "in the table"
    document.add_paragraph("after")
    stream = io.BytesIO()
    document.save(stream)
    assert read_reports(Upload("a.docx", stream.getvalue())).reports.text[0] == "before\nin the table\nafter"


def read_one(name, data):
    return read_reports(Upload(name, data)).reports.iloc[0]


def test_struck_and_hidden_words_in_word_are_left_out():
    document = docx.Document()
    document.styles.add_style("Gone", WD_STYLE_TYPE.CHARACTER).font.strike = True
    paragraph = document.add_paragraph("Invasive ")
    paragraph.add_run("ductal ").font.strike = True
    paragraph.add_run("tubular ").font.double_strike = True
    paragraph.add_run("mucinous ").font.hidden = True
    paragraph.add_run("medullary ", "Gone")
    paragraph.add_run("lobular ", "Gone").font.strike = False
    paragraph.add_run("carcinoma").bold = True
    stream = io.BytesIO()
    document.save(stream)
    assert read_one("a.docx", stream.getvalue()).text == "Invasive lobular carcinoma"


@pytest.mark.parametrize(
    "unseen",
    [
        r"{\deleted\revauthdel1 ductal }",
        r"\strike ductal \strike0 ",
        r"{\striked1 d\'e9 \u181? {\b ductal} }",
        r"\v ductal\plain ",
    ],
)
def test_deleted_struck_and_hidden_words_in_rtf_are_left_out(unseen):
    source = r"{\rtf1\ansi\viewkind4 Invasive " + unseen + "lobular carcinoma}"
    assert read_one("a.rtf", source.encode()).text == "Invasive lobular carcinoma"


@pytest.mark.parametrize(
    ("rest", "missing"),
    [
        ("", "cut short"),
        (r"{\pict\picwgoal9000\pichgoal9000 00}}", "may be a scan"),
        (r"{\shp{\*\shpinst{\shptxt carcinoma}}}}", "text box"),
    ],
)
def test_rtf_that_holds_more_than_its_text_says_so(rest, missing):
    report = read_one("a.rtf", (r"{\rtf1 Left breast" + rest).encode())
    assert report.text == "Left breast"
    assert missing in report.unreadable


def test_an_html_file_gives_what_it_shows():
    page = b"<html><head><title>Name</title></head>Size <less than 1 mm<p><s>ductal</s> lobular</p></html>"
    assert read_one("a.html", page).text == "Size <less than 1 mm\nlobular"


def test_a_stray_control_character_does_not_refuse_a_text():
    assert read_one("a.txt", b"mass\x01 here").text.split() == ["mass\x01", "here"]


def test_a_folder_and_its_zip_keep_each_bad_file_as_a_row_in_order(tmp_path):
    files = {"r1.txt": b"one", "r2.pdf": b"%PDF-1.4 cut", "r3.txt": b"", "r10.txt": b"ten", "sub/r1.png": b"\x89PNG"}
    (tmp_path / "sub").mkdir()
    for name, data in (files | {".DS_Store": b"x"}).items():
        (tmp_path / name).write_bytes(data)
    for source in (tmp_path, Upload("all.zip", zipped(files | {"__MACOSX/r1.txt": b"x"}))):
        read = read_reports(source)
        assert read.reports.report_id.tolist() == ["r1", "r2", "r3", "r10", "r1"]
        assert read.reports.text.tolist() == ["one", "", "", "ten", ""]
        for reason, cause in zip(read.reports.unreadable, ["", "damaged", "empty", "", "image"], strict=True):
            assert cause in reason
            assert bool(cause) == bool(reason)
        assert read.account.lines()[0] == "Read 2 reports from 5 files; 3 more could not be read."
        assert "Skipped 1 hidden or system file: '" in str(read.account)


def test_a_table_that_breaks_part_way_does_not_stop_the_other_files():
    broken = Upload("a.csv", b"id,text\n" + b"1,mass\n" * 60 + b'2,"open\n')
    reports = read_reports([broken, Upload("b.txt", b"last")]).reports
    assert reports.text.tolist() == ["mass"] * 60 + ["", "last"]
    assert reports.unreadable[60].startswith("a.csv, from report 61 on")


def test_nothing_to_read_is_an_error_with_the_cause(tmp_path):
    with pytest.raises(InputError, match="no files to read"):
        read_reports(tmp_path)
    with pytest.raises(InputError, match="no file or folder called"):
        read_reports(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"a\.txt: the file is empty\. b\.xls: .*old Office format"):
        read_reports([Upload("a.txt", b""), Upload("b.xls", b"\xd0\xcf\x11\xe0")])
    with pytest.raises(InputError, match="not text"):
        read_reports(Upload("a.txt", bytes(range(256)) * 8))


@pytest.mark.parametrize("path", SAMPLE_FILES, ids=lambda path: path.name)
@given(data=st.data())
def test_a_damaged_file_gives_reports_or_a_message(path, data):
    whole = path.read_bytes()
    start = data.draw(st.integers(0, len(whole)))
    damaged = (
        whole[:start] + data.draw(st.binary(max_size=4)) + whole[start + data.draw(st.sampled_from([0, 3, 9999])) :]
    )
    reports = read_reports([Upload(path.name, damaged), Upload("last.txt", b"last")]).reports
    assert reports.text.iloc[-1] == "last"
    assert not is_final_and_whole(reports)[reports.text == ""].any()


def test_a_report_past_the_length_limit_is_held_and_one_at_it_is_read():
    longest = "x" * limits.REPORT_CHARACTERS
    reports = read_reports(Upload("a.csv", f"id,text\n1,{longest}\n2,{longest}x\n".encode())).reports
    assert reports.text.tolist() == [longest, ""]
    assert "over the limit of 1,000,000 characters" in reports.unreadable[1]


def test_an_archive_that_swells_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_ALWAYS_ALLOWED", 100_000)
    swollen = b"text\n" + b"a" * 3_000_000
    for upload in (
        Upload("a.csv.gz", gzip.compress(swollen)),
        Upload("a.zip", zipped({"a.csv": swollen})),
        Upload("a.zip", zipped({"b.zip": zipped({"a.csv": swollen})})),
        Upload("a.xlsx", zipped({"sheet.xml": swollen})),
        Upload("a.docx", zipped({"document.xml": swollen})),
    ):
        with pytest.raises(InputError, match="unpacks to over 200 times its size"):
            read_reports(upload)


def test_archives_nest_only_so_deep():
    data = zipped({"a.zip": zipped({"a.zip": zipped({"a.txt": b"mass"})})})
    assert read_reports(Upload("a.zip", data)).reports.text[0] == "mass"
    with pytest.raises(InputError, match="limit of 3 levels"):
        read_reports(Upload("a.zip", zipped({"a.zip": data})))


def test_a_file_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MEGABYTE)
    with pytest.raises(InputError, match="over the limit of 1 MB"):
        read_reports(Upload("a.csv", b"text\n" * limits.MEGABYTE))


def test_importing_the_reader_loads_no_library_of_a_format():
    libraries = {"openpyxl", "xlsxwriter", "pypdfium2", "docx", "striprtf", "lxml", "chardet", "rapidocr", "PIL"}
    code = f"import sys, dac_core.workflows.read; print(sorted({libraries} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "[]"


def test_html_gives_its_fields_and_not_what_a_class_strikes_out():
    sheet = "<style>span.old, .gone {text-decoration: line-through} @media print {.a {} .dx {display: none}}</style>"
    body = '<p class="dx"><span class="x old">ductal</span> lobular, grade<input value="2"><input type=hidden value=7>'
    assert read_one("a.html", f"<html>{sheet}{body}</html>".encode()).text == "lobular, grade 2"


def test_a_tag_in_a_text_file_is_text_unless_the_file_is_a_page():
    typed = "Margin <1 mm. <b>bold</b> <del>kept</del> &amp;"
    assert read_one("a.txt", typed.encode()).text == typed
    assert read_one("a.txt", f"<html>{typed}".encode()).text == "Margin <1 mm. bold &"
