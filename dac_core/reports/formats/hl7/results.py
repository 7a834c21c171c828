"""The text of an order's OBX and NTE segments."""

import base64
import binascii
import re
from collections.abc import Iterator
from itertools import groupby

from dac_core.reports.account import Account
from dac_core.reports.formats import observations
from dac_core.reports.formats.documents import DOCUMENT_STARTS, attachment_text
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.hl7.messages import Segment
from dac_core.reports.formats.markup import RTF_START, without_markup

_CODED = ("CE", "CWE", "CNE", "CF")
_PROSE = ("TX", "FT")
_PERSONAL = ("XPN", "XAD", "XTN", "PN", "AD")
_ENCODINGS = ("a", "hex", "base64")  # HL7's table 0299
_PDF_IN_BASE64 = "JVBERi0"  # which some senders put in a field for text
_ENDS_AN_RTF_LINE = re.compile(r"\\(par|line|tab)$")


def run_texts(segments: list[Segment], account: Account) -> Iterator[tuple[list[Segment], Extract]]:
    """Labs send a section a line to a segment, and a document in parts, so each run of one kind is read as a whole."""
    for run in (list(run) for _, run in groupby(segments, _kind)):
        yield run, _run_text(run, account)


def _kind(segment: Segment) -> tuple[str, ...]:
    if segment.name == "NTE" or segment.raw(2) == "ED":
        return segment.name, segment.raw(2) * (segment.name == "OBX")
    return segment.name, segment.raw(2), segment.raw(3)


def _run_text(run: list[Segment], account: Account) -> Extract:
    if run[0].name == "NTE":
        return _prose(run, 3)
    kind = run[0].value(2).upper()
    code, question = run[0].components(3, 2)
    if kind in _PERSONAL or observations.is_about_the_person(code, question):
        account.skipped["observation|of a name, an address or a birth date"] += len(run)
        return Extract()
    if code in observations.FORM_DETAILS:
        return Extract()
    if kind == "ED" or _PDF_IN_BASE64 in run[0].raw(5)[:80]:
        return Extract.join(_documents(run))
    if kind == "RP":
        return Extract.lacking("the message only points to a document, which it doesn't hold")
    if kind in _CODED:
        answers = [_coded(segment) for segment in run]
    elif kind == "SN":
        answers = [Extract("".join(segment.repeats(5)[0])) for segment in run]
    elif observations.is_narrative(code, question, free_text=kind in _PROSE):
        return _prose(run, 5)
    elif kind in (*_PROSE, "ST", "") and not any(segment.raw(6) for segment in run):
        run, answers = run[:1], [_prose(run, 5)]
    else:
        answers = [Extract(segment.prose(5)) for segment in run]
    return Extract.join(
        Extract(observations.question_line(question, answer.text, segment.value(6)), answer.missing)
        for segment, answer in zip(run, answers, strict=True)
    )


def _prose(run: list[Segment], field: int) -> Extract:
    if not run[0].prose(field).lstrip().startswith(RTF_START):
        return without_markup("\n".join(filter(None, (segment.prose(field) for segment in run))))
    # RTF is cut anywhere, even inside an escape.
    pieces = (segment.raw(field) for segment in run)
    source = "".join(piece + "\n" * bool(_ENDS_AN_RTF_LINE.search(piece[-6:])) for piece in pieces)
    return without_markup(run[0].encoding.unescape(source))


def _coded(segment: Segment) -> Extract:
    repeats = segment.repeats(5, components=9)
    return Extract.join(
        (observations.coded_answer(parts[0], parts[1] or parts[8] or parts[4]) for parts in repeats), "; "
    )


def _documents(run: list[Segment]) -> Iterator[Extract]:
    """A part that doesn't start like a document continues the one before it."""
    documents: list[tuple[str, str, list[str]]] = []
    marks = run[0].encoding
    for segment in run:
        for value in [segment.raw(5)] if "^A^" in segment.raw(5) else segment.raw(5).split(marks.repeat):
            content_type, encoding, data = _encapsulated(value.split(marks.component), marks.component)
            data = marks.unescape(data)
            same_kind = documents and encoding in ("", documents[-1][1]) and content_type in ("", documents[-1][0])
            if same_kind and not _starts_a_document(data, encoding or documents[-1][1]):
                documents[-1][2].append(data)
            elif data:
                documents.append((content_type, encoding, [data]))
    for content_type, encoding, parts in documents:
        try:
            data_bytes = _decoded(parts, encoding)
        except ValueError:
            yield Extract.lacking(f"an attachment's {encoding or 'encoded'} data is damaged or cut short")
        else:
            yield attachment_text(data_bytes, content_type or "text" * (encoding == "a"))


def _encapsulated(parts: list[str], component: str) -> tuple[str, str, str]:
    """The type, encoding and data of an ED value. The later parts of a document may have only their data."""
    at = next((at for at in (3, 2, 1) if at < len(parts) - 1 and parts[at].lower() in _ENCODINGS), None)
    if at is None:
        return "", "", parts[-1]
    return "/".join(filter(None, parts[1:at])), parts[at].lower(), component.join(parts[at + 1 :])


def _starts_a_document(data: str, encoding: str) -> bool:
    try:
        return _decoded([data[:16]], encoding).startswith(tuple(DOCUMENT_STARTS))
    except ValueError:
        return False


def _decoded(parts: list[str], encoding: str) -> bytes:
    if encoding == "a":
        return ("" if parts[0].startswith(RTF_START) else "\n").join(parts).encode()
    data = "".join("".join(parts).split())
    if encoding == "hex":
        return binascii.unhexlify(data)
    # Each part may have been encoded by itself, and so end in padding.
    return b"".join(base64.b64decode(f"{piece}==", validate=False) for piece in re.split("=+", data))
