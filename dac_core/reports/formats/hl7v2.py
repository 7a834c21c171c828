"""HL7 v2 ORU messages, as NAACCR's Volume V lays them out."""

import base64
import re
from collections.abc import Iterable, Iterator
from typing import Any

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.damage import reading
from dac_core.reports.files import File
from dac_core.reports.formats import documents
from dac_core.reports.formats.observations import (
    is_about_the_person,
    is_form_detail,
    is_narrative,
    question_line,
    without_phrases,
)
from dac_core.reports.formats.table import Record
from dac_core.reports.text import decode, open_text

_SEGMENT = re.compile(r"[A-Z][A-Z0-9]{2}[^\w\s]")
_ENVELOPE = ("FHS", "BHS", "BTS", "FTS")
_CODED = ("CE", "CWE", "CNE", "CF")
# OBX-11: deleted, or posted for the wrong patient.
_WITHDRAWN = ("D", "W")


def read(file: File, account: Account) -> Iterator[Record]:
    """A report for each patient and accession in a message: orders that share an accession are its parts."""
    with open_text(file) as stream:
        for number, segments in enumerate(_messages(stream), start=1):
            try:
                with reading("HL7"):
                    reports = _reports(segments, account)
            except InputError as error:
                reports = [{"unreadable": f"{file.name}, message {number}: {error}"}]
            yield from reports


def _messages(lines: Iterable[str]) -> Iterator[list[str]]:
    segments: list[str] = []
    for line in lines:
        # The standard's manual prints <CR> for the end of a segment, and files copied from it keep that.
        for piece in re.split(r"<CR>\s*", line):
            segment = piece.strip("\x0b\x1c\x1a\n\ufeff")
            if not segment.strip() or (segment.startswith(_ENVELOPE) and _SEGMENT.match(segment)):
                continue
            if re.match(r"\s*MSH[^\w\s]{4}", segment):
                if segments:
                    yield segments
                segments = [segment.lstrip()]
            elif not segments:
                raise InputError("the file is not HL7: it doesn't start with an MSH segment")
            elif _SEGMENT.match(segment) and segment[3] == segments[0][3]:
                segments.append(segment)
            else:
                # A line break that the sender didn't escape.
                segments[-1] += f"\n{segment}"
    if segments:
        yield segments


def _reports(segments: list[str], account: Account) -> list[Record]:
    import hl7

    message = hl7.parse("\r".join(segments))
    header = message[0]
    if (kind := _value(message, header, 9)) not in ("ORU", ""):
        account.skipped[f"HL7 message|of type {kind}, which is not a result"] += 1
        return []
    reports: dict[tuple[str, str], Record] = {}
    patient = ""
    personal: list[str] = []
    report: Record | None = None
    for segment in message:
        name = str(segment[0])
        if name == "PID":
            patient, report = _patient_id(message, segment), None
            personal += [f"{' '.join(parts[1:2])} {parts[0]}" for parts in _repeats(message, segment, 5)]
            personal += [parts[0] for parts in _repeats(message, segment, 11)]
        elif name == "OBR":
            accession = _value(message, segment, 3) or _value(message, segment, 2)
            keys = {"report_id": accession, "patient_id": patient, "accession": accession}
            facts = {"registry": _value(message, header, 4), "year": _value(message, segment, 7), "text": ""}
            report = reports.setdefault((patient, accession), keys | facts)
        elif name == "OBX" and report is None:
            account.skipped["HL7 observation|outside any order"] += 1
        elif report is not None and name in ("OBX", "NTE"):
            line = _observation(message, segment, account) if name == "OBX" else _prose(message, segment, 3)
            report["text"] += f"{line}\n" if line else ""
    for report in reports.values():
        report["text"] = without_phrases(report["text"], personal)
    return list(reports.values()) or [{"patient_id": patient, "unreadable": "the HL7 message has no OBR segment"}]


def _patient_id(message: Any, segment: Any) -> str:
    """The medical record number if there is one, and never the social security number."""
    identifiers = [parts for parts in _repeats(message, segment, 3) if parts[0] and "SS" not in parts[4:5]]
    identifiers.sort(key=lambda parts: "MR" not in parts[4:5])
    return identifiers[0][0] if identifiers else ""


def _observation(message: Any, segment: Any, account: Account) -> str:
    kind = _value(message, segment, 2)
    code, question, *_ = *_repeats(message, segment, 3)[0], ""
    if _value(message, segment, 11) in _WITHDRAWN:
        account.skipped["withdrawn HL7 observation"] += 1
        return ""
    if kind in ("XPN", "XAD", "XTN", "PN", "AD") or is_about_the_person(code, question):
        account.skipped["observation|of a name, an address or a birth date"] += 1
        return ""
    if is_form_detail(code):
        return ""
    values = _repeats(message, segment, 5)
    if kind in ("ED", "RP"):
        return _attachment(values[0], account)
    if kind in _CODED:
        answer = "; ".join(
            next(filter(None, [*parts[1:2], *parts[8:9], *parts[4:5], parts[0]]), "") for parts in values
        )
    elif kind == "SN":
        answer = "".join(values[0])
    else:
        answer = _prose(message, segment, 5)
    if kind not in _CODED and is_narrative(code, question, free_text=kind in ("TX", "FT")):
        return answer
    return question_line(question, answer, _value(message, segment, 6))


def _attachment(parts: list[str], account: Account) -> str:
    if len(parts) >= 5 and parts[3].lower() == "base64":
        try:
            return documents.attachment_text(base64.b64decode(parts[4]), "/".join(parts[1:3]), account)
        except ValueError:
            pass
    account.skipped["attachment|without readable text"] += 1
    return ""


def _raw(segment: Any, field: int) -> str:
    return str(segment[field]) if field < len(segment) else ""


def _repeats(message: Any, segment: Any, field: int) -> list[list[str]]:
    repeat, component = message.separators[2:4]
    return [
        [_unescape(message, part).strip() for part in value.split(component)]
        for value in _raw(segment, field).split(repeat)
    ]


def _value(message: Any, segment: Any, field: int) -> str:
    return _repeats(message, segment, field)[0][0]


def _prose(message: Any, segment: Any, field: int) -> str:
    """Text has no components, so a ^ or & that the sender didn't escape is kept. Each repeat is a line."""
    lines = _raw(segment, field).split(message.separators[2])
    return "\n".join(_unescape(message, line) for line in lines if line != '""')


def _unescape(message: Any, text: str) -> str:
    """Decode each escape on its own: given a whole field, the library drops what follows a stray backslash."""
    if message.esc not in text:
        return text
    mark = re.escape(message.esc)

    def decoded(escape: re.Match[str]) -> str:
        if escape[1].startswith("X"):
            return decode(b"".join(map(bytes.fromhex, re.findall("[0-9A-Fa-f]{2}", escape[0]))))
        if escape[1].startswith((".br", ".sp", ".ce")):
            return "\n"
        return str(message.unescape(escape[0])) if escape[1] in "FSTRE" else " " * escape[1].startswith(".")

    # Hex escapes in a row are taken together, since one character can span several.
    hexes = rf"X(?:[0-9A-Fa-f]{{2}})+(?:{mark}{mark}X(?:[0-9A-Fa-f]{{2}})+)*"
    return re.sub(rf"{mark}([FSTREHN]|{hexes}|\.[a-z]{{2}} ?[+-]?\d*){mark}", decoded, text)
