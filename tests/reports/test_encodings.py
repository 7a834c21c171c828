import json

import pytest

from dac_core.errors import InputError
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports

POLISH = "nowotwór złośliwy"
TUMOR = f'<NaaccrData><Patient><Tumor><Item naaccrId="textDxProcPath">{POLISH}</Item></Tumor></Patient></NaaccrData>'
FILES = {
    "a.csv": f"id,text\n1,{POLISH}\n",
    "a.txt": POLISH,
    "a.html": f"<html>{POLISH}</html>",
    "a.jsonl": json.dumps({"text": POLISH}, ensure_ascii=False),
    "a.json": json.dumps({"resourceType": "DiagnosticReport", "conclusion": POLISH}, ensure_ascii=False, indent=1),
    "a.xml": TUMOR,
}


@pytest.mark.parametrize("name", FILES)
def test_a_code_page_is_assumed_with_a_note_until_it_is_named(name):
    upload = Upload(name, FILES[name].encode("cp1250"))
    assert f"Assumed the encoding Windows-1252 for '{name}', which gives ó ³ œ." in str(read_reports(upload).account)
    named = read_reports([upload, Upload(name, FILES[name].encode())], encoding="Windows-1250")
    assert named.reports.text.tolist() == [POLISH, POLISH]
    assert named.account.assumed_lines() == []


@pytest.mark.parametrize(
    ("name", "source", "encoding"),
    [
        ("a.xml", f'<?xml version="1.0" encoding="ISO-8859-2"?>{TUMOR}', "iso8859-2"),
        ("a.html", f'<html><head><meta charset="windows-1250"></head>{POLISH}</html>', "cp1250"),
        ("a.hl7", f"MSH|^~\\&{'|' * 16}8859/2\rOBR|1\rOBX|1|TX|||{POLISH}", "iso8859-2"),
        ("a.txt", POLISH, "utf-8"),
        ("a.txt", POLISH, "utf-16"),
    ],
)
def test_nothing_is_assumed_of_a_file_that_tells_its_encoding(name, source, encoding):
    read = read_reports(Upload(name, source.encode(encoding)))
    assert (read.reports.text[0], read.account.assumed_lines()) == (POLISH, [])


def test_a_wrong_encoding_is_refused_with_the_way_out():
    upload = Upload("a.txt", "Ťažký nález".encode("cp1250"))
    with pytest.raises(InputError, match="name its encoding"):
        read_reports(upload)
    with pytest.raises(InputError, match="'polish' is not the name of an encoding"):
        read_reports(upload, encoding="polish")
