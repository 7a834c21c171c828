"""From DiagnosticReport, DocumentReference and Composition resources to reports: whose each is, and which version."""

import html
from collections.abc import Iterator
from urllib.parse import unquote

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.columns import MRN, SPECIMEN_DATE
from dac_core.reports.files import CUT_SHORT, File, parsing
from dac_core.reports.formats.fhir.content import report_text, standing_results
from dac_core.reports.formats.fhir.references import (
    BulkExport,
    References,
    ResourceIndex,
    entries,
    identifiers,
    server_of,
    subject_of,
    without_version,
)
from dac_core.reports.formats.json_rows import JsonObject, objects
from dac_core.reports.formats.observations import is_ssn, without_phrases
from dac_core.reports.formats.table import Record, cell_text
from dac_core.reports.formats.text_clues import as_pathology, names_a_tumor
from dac_core.reports.identity import issuer_called, looks_like_ssn
from dac_core.reports.status import FINAL, PRELIMINARY, WITHDRAWN, stated_status, version_time

_RESOURCE_ID = "FHIR id"
_STRAY_FINDING = "an observation beside the report names a tumor, and no report refers to it"
_OTHER_SUBJECTS = ("Group", "Device", "Location", "Organization", "Practitioner")


def read(file: File, export: BulkExport, account: Account) -> Iterator[Record]:
    for item in objects(file):
        if item is None:
            yield {"unreadable": f"{file.name}: a line {CUT_SHORT}, or is not a JSON object"}
            continue
        with parsing("FHIR"):
            resources = list(entries(item))
            bundle = ResourceIndex(resources)
            reports = [(url, report) for url, one in resources if (report := _as_report(one))]
            if len(reports) == 1:
                reports = [(url, _with_findings(report, resources)) for url, report in reports]
        if not reports:
            account.skipped["FHIR resource|without a report of its own"] += 1
            continue
        records = [_record(References(report, url, bundle, export, file), account) for url, report in reports]
        with parsing("FHIR"):
            in_doubt = _subjects_of_stray_findings(bundle, account)
        for (_, report), record in zip(reports, records, strict=True):
            if record:
                doubt = _STRAY_FINDING if in_doubt and (subject_of(report) in in_doubt or "" in in_doubt) else ""
                yield record | {"unreadable": record["unreadable"] or doubt}


def _as_report(resource: JsonObject) -> JsonObject | None:
    """A DiagnosticReport, or a DocumentReference or Composition under a DiagnosticReport's names."""
    kind = resource.get("resourceType")
    if kind not in ("DocumentReference", "Composition"):
        return resource if kind == "DiagnosticReport" else None
    sections, context, status = "".join(_narratives(resource)), resource.get("context"), resource.get("status")
    if kind == "Composition" and not sections:
        return None
    return resource | {
        # Each type of resource has its own ids.
        "id": f"{kind}/{resource['id']}" if "id" in resource else "",
        "code": [resource.get("type", {}), {"text": resource.get("description") or resource.get("title", "")}],
        "status": resource.get("docStatus", "") if status in ("current", None) else status,
        "issued": resource.get("date", ""),
        "effectivePeriod": context.get("period", {}) if isinstance(context, dict) else resource.get("period", {}),
        "performer": [resource["custodian"]] if "custodian" in resource else [],
        "presentedForm": [content.get("attachment", {}) for content in resource.get("content", ())],
        "text": {"div": sections},
    }


def _with_findings(report: JsonObject, resources: list[tuple[str, JsonObject]]) -> JsonObject:
    """A Bundle's only report, with its patient's observations of a tumor, which the sender may forget to list."""
    links = [
        {"reference": url or f"Observation/{one.get('id')}"}
        for url, one in resources
        if one.get("resourceType") == "Observation" and subject_of(one) == subject_of(report) and _tells_of_a_tumor(one)
    ]
    return report | {"result": [*report.get("result", ()), *links]}


def _tells_of_a_tumor(observation: JsonObject) -> bool:
    answers = [value for key, value in observation.items() if key.startswith(("value", "component", "note"))]
    return names_a_tumor(str(answers))


def _narratives(resource: JsonObject) -> Iterator[str]:
    for section in resource.get("section", ()):
        if div := section.get("text", {}).get("div"):
            yield f"<h2>{html.escape(section.get('title', ''))}</h2>{div}"
        yield from _narratives(section)


def _subjects_of_stray_findings(bundle: ResourceIndex, account: Account) -> set[str]:
    """Whose observations name a tumor, and are in none of the Bundle's reports."""
    strays = bundle.never_found("Observation")
    for observation in strays:
        account.skip("FHIR observation|that no report refers to", cell_text(observation.get("id")))
    return {subject_of(one) for one in strays if _tells_of_a_tumor(one)}


def _record(references: References, account: Account) -> Record | None:
    report = references.report
    record = {"report_id": cell_text(report.get("id"))}
    try:
        with parsing("FHIR"):
            patient = references.resolve(report.get("subject", {}), "Patient")
            record = _keys(references, patient) | _version(report)
            results = standing_results(references, account)
            has_drafts = any(one.get("status") in ("preliminary", "registered") for one in results)
            if has_drafts and record["version_status"] != WITHDRAWN:
                record["version_status"] = PRELIMINARY
            is_document = report["resourceType"] != "DiagnosticReport"
            names = _names(report.get("category", [])), _names(report.get("code", []))
            extract = as_pathology(report_text(references, results, account), *names, of_any_kind=is_document)
            if extract is None:
                account.skip("document|of another kind" if is_document else "imaging report", record["report_id"])
                return None
            text = without_phrases(extract.text, _name_and_street(report.get("subject", {}), patient))
            return record | extract._replace(text=text).as_columns()
    except InputError as error:
        return record | {"unreadable": f"{references.file.name}: {error}"}


def _names(given: list[JsonObject] | JsonObject) -> tuple[str, ...]:
    concepts = given if isinstance(given, list) else [given]
    names = [concept.get("text", "") for concept in concepts]
    for concept in concepts:
        names += [str(coding.get(part, "")) for coding in concept.get("coding", ()) for part in ("code", "display")]
    return tuple(names)


def _keys(references: References, patient: JsonObject) -> Record:
    report = references.report
    accession, system = _identifier(report, "ACSN")
    lab, server = _lab(references), server_of(references.url)
    keys = {
        "report_id": cell_text(report.get("id")) or accession,
        "accession": accession,
        "report_issuer": issuer_called(system, lab, server),
        "year": _start(report, "effective"),
        SPECIMEN_DATE: _collected(references) or _start(report, "effective"),
    }
    sender = server or lab or system
    subject = report.get("subject", {})
    target = subject_of(report)
    if "identifier=" in target:
        patient_system, _, value = unquote(target.partition("identifier=")[2]).rpartition("|")
        subject, target = {"identifier": {"system": patient_system, "value": value}}, ""
    for number, issuer in (_identifier(one, "MR") for one in (patient, subject)):
        if number:
            return keys | {"patient_id": number, "patient_id_type": MRN, "patient_issuer": issuer or sender}
    kind, _, resource_id = target.rpartition("/")
    # A contained patient's id means nothing outside its report.
    if target.startswith("#") or kind.endswith(_OTHER_SUBJECTS) or not resource_id or looks_like_ssn(resource_id):
        return keys | {"patient_id": ""}
    issuer = server_of(target) or sender
    return keys | {"patient_id": resource_id, "patient_id_type": _RESOURCE_ID, "patient_issuer": issuer}


def _collected(references: References) -> str:
    """The time of the report's first specimen."""
    specimens = (references.resolve(one, "Specimen") for one in references.report.get("specimen", ()))
    return min(filter(None, (_start(one.get("collection", {}), "collected") for one in specimens)), default="")


def _start(resource: JsonObject, element: str) -> str:
    return cell_text(resource.get(f"{element}DateTime") or resource.get(f"{element}Period", {}).get("start"))


def _identifier(resource: JsonObject, preferred: str) -> tuple[str, str]:
    """The value and issuer of the preferred type of identifier, or else the first; never a social security number."""
    found = []
    for one in identifiers(resource):
        types = [coding.get("code", "") for coding in one.get("type", {}).get("coding", ())]
        value, issuer = cell_text(one.get("value")), one.get("system") or one.get("assigner", {}).get("display", "")
        described = f"{issuer} {one.get('type', {}).get('text', '')}"
        if value and not any(is_ssn(value, kind, described) for kind in types or [""]):
            found.append((preferred not in types, value, issuer))
    return min(found, key=lambda one: one[0], default=(True, "", ""))[1:]


def _lab(references: References) -> str:
    """A pathologist is no issuer: another may sign the correction."""
    for performer in references.report.get("performer", ()):
        target = without_version(performer.get("reference", ""))
        if "Practitioner" not in target + performer.get("type", ""):
            organization = references.resolve(performer, "Organization")
            if organization or "Organization" in target or not target:
                return cell_text(organization.get("name") or performer.get("display") or target)
    return ""


def _version(report: JsonObject) -> Record:
    meta = report.get("meta", {})
    issued, updated = version_time(report.get("issued", "")), version_time(meta.get("lastUpdated", ""))
    return {
        "version_status": stated_status(report.get("status") or FINAL) or PRELIMINARY,
        "version_time": issued,
        "version_sent": updated or (str(meta["versionId"]).zfill(12) if "versionId" in meta else ""),
    }


def _name_and_street(subject: JsonObject, patient: JsonObject) -> list[str]:
    phrases = [subject.get("display", "")]
    for name in patient.get("name", ()):
        phrases += [name.get("text", ""), f"{' '.join(name.get('given', ()))} {name.get('family', '')}"]
        phrases += [f"{given} {name.get('family', '')}" for given in name.get("given", ())[:1]]
    for address in patient.get("address", ()):
        phrases += [address.get("text", ""), *address.get("line", ())]
    return phrases
