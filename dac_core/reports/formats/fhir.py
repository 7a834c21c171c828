"""FHIR DiagnosticReport resources in JSON: alone, in a Bundle, or one a line."""

import base64
import html
from collections.abc import Iterable, Iterator

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.damage import reading
from dac_core.reports.files import File
from dac_core.reports.formats import documents
from dac_core.reports.formats.json_rows import JsonObject, objects
from dac_core.reports.formats.observations import (
    is_about_the_person,
    is_form_detail,
    is_narrative,
    question_line,
    without_phrases,
)
from dac_core.reports.formats.table import Record, cell_text

Index = dict[str, JsonObject]


def read(file: File, account: Account) -> Iterator[Record]:
    found = False
    for item in objects(file):
        if item is None:
            yield {"unreadable": f"{file.name}: a line is not a JSON object"}
            continue
        with reading("FHIR"):
            entries = list(_entries(item))
            index = _index(entries)
            reports = [resource for _, resource in entries if resource.get("resourceType") == "DiagnosticReport"]
        if not reports:
            account.skipped["FHIR resource|without a DiagnosticReport"] += 1
        for report in reports:
            found = True
            try:
                with reading("FHIR"):
                    record = _record(report, index, account)
            except InputError as error:
                record = {"report_id": cell_text(report.get("id")), "unreadable": f"{file.name}: {error}"}
            yield record
    if not found:
        raise InputError("the FHIR file holds no DiagnosticReport")


def _entries(resource: JsonObject, url: str = "") -> Iterator[tuple[str, JsonObject]]:
    yield url, resource
    if resource.get("resourceType") == "Bundle":
        for entry in resource.get("entry", ()):
            yield from _entries(entry.get("resource", {}), entry.get("fullUrl", ""))


def _index(entries: Iterable[tuple[str, JsonObject]]) -> Index:
    """Resources under each name that a reference may call them by."""
    index: Index = {}
    for url, resource in entries:
        kind = resource.get("resourceType")
        for identifier in _identifiers(resource):
            index.setdefault(_loosely(f"{kind}/{identifier.get('value')}"), resource)
        index[_loosely(f"{kind}/{resource.get('id')}")] = index[_loosely(url)] = resource
    index.pop("", None)
    return index


def _loosely(name: str) -> str:
    # An id can't hold a slash, so converters of CAP forms write a full stop for it in references.
    return name.replace("/", ".")


def _identifiers(resource: JsonObject) -> list[JsonObject]:
    identifiers = resource.get("identifier", [])
    return identifiers if isinstance(identifiers, list) else [identifiers]


def _resolve(reference: JsonObject, kind: str, index: Index, report: JsonObject) -> JsonObject | None:
    target = reference.get("reference", "").partition("/_history/")[0]
    if target.startswith("#"):
        return next((inner for inner in report.get("contained", ()) if inner.get("id") == target[1:]), None)
    names = (target, "/".join(target.split("/")[-2:]), f"{kind}/{reference.get('identifier', {}).get('value', '')}")
    return next((index[name] for name in map(_loosely, names) if name in index), None)


def _identifier(resource: JsonObject, preferred: str) -> str:
    """The identifier of the preferred type, or else the first, and never a social security number."""
    typed = [
        ({coding.get("code") for coding in one.get("type", {}).get("coding", ())}, cell_text(one.get("value")))
        for one in _identifiers(resource)
        if not one.get("system", "").endswith("us-ssn")
    ]
    typed.sort(key=lambda one: preferred not in one[0])
    return next((value for types, value in typed if "SS" not in types), "")


def _record(report: JsonObject, index: Index, account: Account) -> Record:
    subject = report.get("subject", {})
    patient = _resolve(subject, "Patient", index, report) or subject
    accession = _identifier(report, "ACSN")
    record = {
        "report_id": cell_text(report.get("id")) or accession,
        "patient_id": _identifier(patient, "MR") or subject.get("reference", "").rpartition("/")[2],
        "accession": accession,
        "year": report.get("effectiveDateTime") or report.get("effectivePeriod", {}).get("start", ""),
    }
    if report.get("status") == "entered-in-error":
        return record | {"unreadable": "the report is marked as entered in error"}
    return {name: cell_text(value) for name, value in record.items()} | {"text": _text(report, index, account)}


def _text(report: JsonObject, index: Index, account: Account) -> str:
    """The findings as data, and for want of them the report as printed, whose letterhead names the patient."""
    findings = list(_findings(report.get("result", ()), index, report, account, set()))
    body = "\n".join(filter(None, findings)) or _printed(report, account)
    conclusions = [report.get("conclusion", ""), *map(_concept, report.get("conclusionCode", ()))]
    text = "\n".join(filter(None, [body, *(line for line in conclusions if line not in body)]))
    narrative = report.get("text", {})
    if not text and narrative.get("div") and narrative.get("status") != "empty":
        text = documents.html_text(narrative["div"])
    return _without_the_patient(text, report, index)


def _printed(report: JsonObject, account: Account) -> str:
    # Each form is the same report, so one is enough; plain text is the most faithful.
    for form in sorted(report.get("presentedForm", ()), key=lambda form: "plain" not in form.get("contentType", "")):
        try:
            return documents.attachment_text(base64.b64decode(form["data"]), form.get("contentType", ""), account)
        except (KeyError, ValueError):
            account.skipped["attachment|without readable text (a scan, a link or another format)"] += 1
    return ""


def _without_the_patient(text: str, report: JsonObject, index: Index) -> str:
    subject = report.get("subject", {})
    patient = _resolve(subject, "Patient", index, report) or {}
    phrases = [subject.get("display", "")]
    for name in patient.get("name", ()):
        phrases += [name.get("text", ""), f"{' '.join(name.get('given', ()))} {name.get('family', '')}"]
        phrases += [f"{given} {name.get('family', '')}" for given in name.get("given", ())[:1]]
    for address in patient.get("address", ()):
        phrases += [address.get("text", ""), *address.get("line", ())]
    return without_phrases(text, phrases)


def _findings(
    references: Iterable[JsonObject], index: Index, report: JsonObject, account: Account, seen: set[int]
) -> Iterator[str]:
    for reference in references:
        observation = _resolve(reference, "Observation", index, report)
        if observation is None:
            account.skipped["FHIR observation|that a report refers to but the file lacks"] += 1
        elif observation.get("status") in ("entered-in-error", "cancelled"):
            account.skipped["withdrawn FHIR observation"] += 1
        elif id(observation) not in seen:
            seen.add(id(observation))
            yield from (_line(item, account) for item in (observation, *observation.get("component", ())))
            yield from (note.get("text", "") for note in observation.get("note", ()))
            yield from _findings(observation.get("hasMember", ()), index, report, account, seen)


def _line(item: JsonObject, account: Account) -> str:
    question = _concept(item.get("code", {}))
    code = next((coding.get("code", "") for coding in item.get("code", {}).get("coding", ())), "")
    if is_about_the_person(code, question):
        account.skipped["observation|of a name, an address or a birth date"] += 1
        return ""
    if is_form_detail(code):
        return ""
    answer = next((_answer(value) for key, value in item.items() if key.startswith("value")), "")
    narrative = "valueString" in item and is_narrative(code, question, free_text=True)
    return answer if narrative else question_line(question, answer)


def _answer(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if not isinstance(value, dict):
        return cell_text(value)
    if "value" in value:
        return f"{value.get('comparator', '')}{cell_text(value['value'])} {value.get('unit', '')}".strip()
    for first, joint, second in (("low", " to ", "high"), ("numerator", " / ", "denominator")):
        if first in value or second in value:
            return joint.join(_answer(value[end]) for end in (first, second) if end in value)
    return _concept(value)


def _concept(concept: JsonObject) -> str:
    displays = (coding.get("display") for coding in concept.get("coding", ()))
    # Converters of CAP forms leave the escapes of the XML that they came from.
    return html.unescape(cell_text(concept.get("text") or next(filter(None, displays), "")))
