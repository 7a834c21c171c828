"""Write the table and document samples in this folder from reports.csv and report.txt. All of them are synthetic.

Run: python data_samples/formats/build.py
"""

import gzip
import zipfile
from pathlib import Path

import docx
import pandas as pd

from dac_core.reports.export import to_xlsx_bytes

FOLDER = Path(__file__).parent


def pdf_bytes(lines: list[str], *, drawing: str = "", annotations: str = "") -> bytes:
    """A page of Helvetica. ``drawing`` and ``annotations`` are PDF source, and may show the gray image /Gray."""
    escaped = (line.replace("\\", "\\\\").replace("(", r"\(").replace(")", r"\)") for line in lines)
    content = f"q {drawing} Q BT /F1 10 Tf 14 TL 50 750 Td " + " ".join(f"({line}) '" for line in escaped) + " ET"
    resources = "/Resources << /Font << /F1 5 0 R >> /XObject << /Gray 6 0 R >> >>"
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {'/AcroForm << /Fields [] >>' if annotations else ''} >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R {resources} /Annots [{annotations}] >>",
        f"<< /Length {len(content)} >>\nstream\n{content}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding >>",
        "<< /Subtype /Image /Width 1 /Height 1 /ColorSpace /DeviceGray /BitsPerComponent 8 /Length 1 >>\n"
        "stream\nz\nendstream",
    ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, source in enumerate(objects, start=1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{source}\nendobj\n"
    size = len(objects) + 1
    trailer = f"trailer\n<< /Size {size} /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n"
    return f"{body}xref\n0 {size}\n{table}{trailer}".encode("cp1252")


def write_tables(reports: pd.DataFrame) -> None:
    reports.to_csv(FOLDER / "reports.tsv", sep="\t", index=False, lineterminator="\n")
    (FOLDER / "reports.csv.gz").write_bytes(gzip.compress((FOLDER / "reports.csv").read_bytes(), mtime=0))
    (FOLDER / "reports.xlsx").write_bytes(to_xlsx_bytes(reports))
    reports.to_parquet(FOLDER / "reports.parquet", index=False)
    reports.to_json(FOLDER / "reports.jsonl", orient="records", lines=True, force_ascii=False)
    with zipfile.ZipFile(FOLDER / "documents.zip", "w") as archive:
        for accession, text in zip(reports["accession"], reports["text"], strict=True):
            archive.writestr(zipfile.ZipInfo(f"{accession}.txt"), text)
    reports.drop(columns=["report_id", "text"]).to_csv(FOLDER / "labels.csv", index=False, lineterminator="\n")


def write_documents(lines: list[str]) -> None:
    (FOLDER / "report.pdf").write_bytes(pdf_bytes(lines))
    document = docx.Document()
    document.core_properties.author = ""
    for line in lines:
        document.add_paragraph(line)
    document.save(str(FOLDER / "report.docx"))
    body = "".join(c if c.isascii() else f"\\u{ord(c)}?" for c in "\\par\n".join(lines))
    (FOLDER / "report.rtf").write_bytes(f"{{\\rtf1\\ansi{{\\fonttbl{{\\f0 Helvetica;}}}}\\f0 {body}}}\n".encode())


if __name__ == "__main__":
    write_tables(pd.read_csv(FOLDER / "reports.csv", dtype=str, keep_default_na=False))
    write_documents((FOLDER / "report.txt").read_text(encoding="utf-8").splitlines())
