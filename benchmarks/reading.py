"""Reading each format, beside another checkout: ``python -m benchmarks.reading REPORTS.csv OTHER_CHECKOUT``.

The other checkout's own requirements must be installed. Times are CPU seconds, the best of a few runs.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from xml.sax.saxutils import escape

import pandas as pd

from data_samples.formats.build import pdf_bytes

DOCUMENTS = 300
_TIMED = """
import sys, time
from dac_core import read_reports
def once():
    start = time.process_time()
    read_reports(sys.argv[1])
    return time.process_time() - start
print(min(once() for _ in range(3)))
"""


def hl7(number: int, text: str) -> str:
    lines = text.translate(dict.fromkeys(map(ord, "|^~\\&"), " ")).splitlines()
    header = f"MSH|^~\\&|LIS|Lab|||20240305||ORU^R01|{number}|P|2.5.1\rPID|1||{number}^^^^MR||NAME{number}^GIVEN\r"
    results = "".join(f"OBX|{at}|TX|22637-3^Final diagnosis^LN||{line}||||||F\r" for at, line in enumerate(lines, 1))
    return f"{header}OBR|1||S{number}|11529-5|||20240301{'|' * 18}F\r{results}"


def fhir(number: int, text: str) -> str:
    subject = {"reference": f"Patient/{number}"}
    report = {"resourceType": "DiagnosticReport", "id": str(number), "status": "final", "subject": subject}
    return json.dumps(report | {"conclusion": text}) + "\n"


def fhir_bundle(number: int, text: str) -> str:
    """The report in ten observations, with its patient."""
    patient = {"resourceType": "Patient", "id": str(number), "name": [{"family": f"NAME{number}", "given": ["GIVEN"]}]}
    size = len(text) // 10 + 1
    results = [
        {"resourceType": "Observation", "id": f"o{at}", "code": {"text": f"Item {at}"}, "valueString": text[at:][:size]}
        for at in range(0, len(text), size)
    ]
    report = json.loads(fhir(number, "")) | {"result": [{"reference": f"Observation/{one['id']}"} for one in results]}
    return (
        json.dumps({"resourceType": "Bundle", "entry": [{"resource": one} for one in (report, patient, *results)]})
        + "\n"
    )


def naaccr(number: int, text: str) -> str:
    printable = "".join(character for character in text if character >= " " or character == "\n")
    tumor = f'<Tumor><Item naaccrId="textDxProcPath">{escape(printable)}</Item></Tumor>'
    return f'<Patient><Item naaccrId="patientIdNumber">{number}</Item>{tumor}</Patient>\n'


def write_inputs(reports: pd.DataFrame, folder: Path) -> list[Path]:
    def each(write: Callable[[int, str], str]) -> str:
        return "".join(write(number, text) for number, text in enumerate(reports["text"]))

    reports.to_csv(folder / "reports.csv", index=False)
    reports.to_parquet(folder / "reports.parquet")
    (folder / "reports.hl7").write_bytes(each(hl7).encode())
    (folder / "reports.ndjson").write_bytes(each(fhir).encode())
    (folder / "bundles.ndjson").write_bytes(each(fhir_bundle).encode())
    (folder / "reports.xml").write_bytes(f"<NaaccrData>{each(naaccr)}</NaaccrData>".encode())
    for kind in ("txt", "pdf"):
        (folder / kind).mkdir()
    for number, text in enumerate(reports["text"][:DOCUMENTS]):
        plain = text.encode("ascii", "ignore").decode().replace("\n", " ")
        (folder / "txt" / f"{number}.txt").write_bytes(text.encode())
        (folder / "pdf" / f"{number}.pdf").write_bytes(pdf_bytes([plain[at : at + 90] for at in range(0, 4500, 90)]))
    return sorted(folder.iterdir())


def seconds(checkout: Path, source: Path) -> float:
    # With -c, Python imports from the working folder first.
    return float(subprocess.check_output([sys.executable, "-c", _TIMED, str(source)], cwd=checkout))


def run(reports_file: Path, other: Path) -> pd.DataFrame:
    """``growth`` is the time for all reports over that for a quarter of them, which is 4 if reading is linear."""
    reports = pd.read_csv(reports_file, dtype=str, keep_default_na=False)
    here = Path(__file__).parents[1]
    rows = []
    with tempfile.TemporaryDirectory() as whole, tempfile.TemporaryDirectory() as quarter:
        smaller = write_inputs(reports[::4], Path(quarter))
        for source, part in zip(write_inputs(reports, Path(whole)), smaller, strict=True):
            ours, theirs = seconds(here, source), seconds(other, source)
            growth = ours / seconds(here, part) if source.is_file() else None
            rows.append(
                {"input": source.name, "seconds": ours, "other": theirs, "ratio": ours / theirs, "growth": growth}
            )
    return pd.DataFrame(rows)


if __name__ == "__main__":
    print(run(*map(Path, sys.argv[1:])).to_string(index=False, float_format="{:.2f}".format, na_rep=""))
