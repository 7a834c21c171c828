import csv
import io

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dac_core.errors import InputError
from dac_core.reports.export import to_csv_bytes, to_xlsx_bytes, write_csv
from dac_core.reports.read import Upload
from dac_core.workflows.read import read_reports

FRAME = pd.DataFrame(
    {"=id": ["=1+1", "@SUM(A1)", " +A1", "-1.5", "007"], "weight": [-0.5, 2.0, None, 1.0, 3.0], "held": [True] * 5}
)


def test_csv_guards_formulas_and_leaves_numbers():
    rows = list(csv.reader(io.StringIO(to_csv_bytes(FRAME).decode("utf-8-sig"))))
    assert [row[0] for row in rows] == ["'=id", "'=1+1", "'@SUM(A1)", "' +A1", "-1.5", "007"]
    assert rows[1][1:] == ["-0.5", "True"]
    assert FRAME["=id"][0] == "=1+1"


def test_a_carriage_return_cannot_start_a_row_with_a_formula():
    stream = io.StringIO()
    write_csv(pd.DataFrame({"a": pd.Categorical(["x\r=1"])}), stream, header=False)
    assert stream.getvalue() == '"x\n=1"\n'


def test_xlsx_types_text_as_text_and_numbers_as_numbers():
    sheet = openpyxl.load_workbook(io.BytesIO(to_xlsx_bytes(FRAME))).active
    assert [(cell.value, cell.data_type) for cell in sheet[2]] == [("=1+1", "s"), (-0.5, "n"), (True, "b")]
    assert (sheet["A6"].value, sheet["B4"].value) == ("007", None)


def test_xlsx_refuses_a_cell_that_it_would_cut():
    with pytest.raises(InputError, match="Save it as CSV"):
        to_xlsx_bytes(pd.DataFrame({"text": ["x" * 40_000]}))


@pytest.mark.parametrize(("name", "export"), [("a.csv", to_csv_bytes), ("a.xlsx", to_xlsx_bytes)])
@given(cells=st.lists(st.text("=+-@'\"01a,\n é", max_size=6).map(str.strip).filter(bool), min_size=1, max_size=4))
def test_an_export_reads_back_to_the_same_values(name, export, cells):
    frame = pd.DataFrame({"report_id": cells, "text": cells})
    reports = read_reports(Upload(name, export(frame))).reports
    assert reports.report_id.tolist() == reports.text.tolist() == cells
