"""The text of a DiagnosticReport: the report as printed, its observations and its conclusion."""

import base64
import html
import re
from collections.abc import Iterable, Iterator

from dac_core.reports.account import Account
from dac_core.reports.formats import observations
from dac_core.reports.formats.documents import attachment_text
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.fhir.references import References, subject_of
from dac_core.reports.formats.json_rows import JsonObject
from dac_core.reports.formats.markup import html_text, without_markup
from dac_core.reports.formats.table import cell_text

_MOST_FAITHFUL_FIRST = ("plain", "html", "rtf", "word", "pdf", "")
_CAP_FORM = re.compile(rb"<(\w+:)?(SDC|FormDesign)")


def standing_results(references: References, account: Account) -> list[JsonObject]:
    """The report's standing observations in order, with an empty one for each that can't be found."""
    found: list[JsonObject] = []
    seen: set[int] = set()
    waiting = list(reversed(references.report.get("result", ())))
    while waiting:
        observation = references.resolve(waiting.pop(), "Observation")
        if not observation or _is_of_another_patient(observation, references):
            found.append({})
        elif id(observation) not in seen:
            seen.add(id(observation))
            if observation.get("status") in ("entered-in-error", "cancelled"):
                account.skip("withdrawn FHIR observation", cell_text(observation.get("id")))
            else:
                found.append(observation)
                waiting += reversed(observation.get("hasMember", ()))
    return found


def report_text(references: References, results: list[JsonObject], account: Account) -> Extract:
    report = references.report
    findings = Extract.join(_findings(results, account))
    printed = _printed(references, account, has_findings=bool(findings.text))
    conclusion = without_markup(report.get("conclusion", ""))
    codes = Extract.join(map(_concept, report.get("conclusionCode", ())))
    parts = [printed, findings, conclusion, Extract(codes.text) if conclusion.text or printed.text else codes]
    remarks = [*report.get("note", ()), *report.get("media", ())]
    parts += (Extract(remark.get("text") or remark.get("comment", "")) for remark in remarks)
    narrative = report.get("text", {})
    says_more = narrative.get("status") in ("additional", "extensions") or not any(part.text for part in parts)
    if narrative.get("div") and narrative.get("status") != "empty" and says_more:
        parts.append(html_text(narrative["div"]))
    if absent := results.count({}):
        parts.append(Extract.lacking(f"{absent:,} of the report's observations can't be found in the files"))
    return Extract.join_new(parts)


def _is_of_another_patient(observation: JsonObject, references: References) -> bool:
    subjects = subject_of(observation), subject_of(references.report)
    return all(subject.startswith("Patient/") for subject in subjects) and subjects[0] != subjects[1]


def _printed(references: References, account: Account, *, has_findings: bool) -> Extract:
    """Every attachment. FHIR says that all are the same report, but labs send an addendum as a second one."""
    report = references.report
    forms = list(report.get("presentedForm", ()))
    for media in report.get("media", ()):
        linked = references.resolve(media.get("link", {}), "Media").get("content", {})
        if linked.get("contentType", "image").startswith(("image", "video", "application/dicom")):
            account.skip("picture|beside a FHIR report", cell_text(report.get("id")))
        else:
            forms.append(linked)
    forms = [form for form in forms if not (has_findings and _is_cap_form(form))]
    return Extract.join_new((_attachment(form, references) for form in sorted(forms, key=_faithfulness)), "\n\n")


def _faithfulness(form: JsonObject) -> int:
    return next(at for at, word in enumerate(_MOST_FAITHFUL_FIRST) if word in form.get("contentType", ""))


def _is_cap_form(form: JsonObject) -> bool:
    """Its XML holds the same answers as the report's observations."""
    is_xml = "xml" in form.get("contentType", "")
    return is_xml and bool(_CAP_FORM.search(base64.b64decode(f"{form.get('data', '')}==")))


def _attachment(form: JsonObject, references: References) -> Extract:
    if "data" not in form:
        form = form | references.resolve({"reference": form.get("url", "")}, "Binary")
    # Before FHIR R4, a Binary's data was called its content.
    if not (data := form.get("data") or form.get("content")):
        return Extract.lacking("the report only points to its document, which is not in the files")
    content_type = form.get("contentType", "")
    charset = re.search(r"charset=\"?([\w-]+)", content_type)
    try:
        document = base64.b64decode(f"{data}==")
    except ValueError:
        return Extract.lacking("an attachment's base64 data is damaged or cut short")
    extract = attachment_text(document, content_type, charset[1] if charset else references.file.code_page)
    # Some senders state the size of the base64.
    if str(size := form.get("size", "")).isdecimal() and len(document) < int(size) != len(data):
        return extract.also_lacking("an attachment is shorter than its stated size")
    return extract


def _findings(results: Iterable[JsonObject], account: Account) -> Iterator[Extract]:
    heading = None
    for observation in filter(None, results):
        for item in (observation, *observation.get("component", ())):
            question = _concept(item.get("code", {}), in_words=True).text
            code = next((coding.get("code", "") for coding in item.get("code", {}).get("coding", ())), "")
            if observations.is_about_the_person(code, question):
                account.skipped["observation|of a name, an address or a birth date"] += 1
            elif code not in observations.FORM_DETAILS:
                answer = next((_answer(item[key]) for key in item if key.startswith("value")), Extract())
                if "valueAttachment" in item:
                    answer = Extract.lacking("an observation is an attachment, which was not read")
                is_section = question == heading or observations.is_narrative(code, question, free_text=True)
                is_prose = "valueString" in item and is_section
                heading = question if "valueString" in item else None
                yield answer if is_prose else Extract(observations.question_line(question, answer.text), answer.missing)
        yield from (Extract(note.get("text", "")) for note in observation.get("note", ()))


def _answer(value: object) -> Extract:
    if isinstance(value, bool):
        return Extract("yes" if value else "no")
    if not isinstance(value, dict):
        return without_markup(cell_text(value))
    if "value" in value:
        unit = value.get("unit") or value.get("code", "")
        return Extract(f"{value.get('comparator', '')}{cell_text(value['value'])} {unit}".strip())
    for first, joint, second in (("low", " to ", "high"), ("numerator", " / ", "denominator")):
        if first in value or second in value:
            return Extract.join((_answer(value[end]) for end in (first, second) if end in value), joint)
    return _concept(value)


def _concept(concept: JsonObject, *, in_words: bool = False) -> Extract:
    codings = concept.get("coding", [concept])
    words = concept.get("text") or next(filter(None, (coding.get("display") for coding in codings)), "")
    # Converters of CAP forms leave the escapes of the XML that they came from.
    words = html.unescape(cell_text(words))
    if words or in_words:
        return Extract(words)
    answers = (observations.coded_answer(cell_text(coding.get("code")), "") for coding in codings)
    return min(answers, key=lambda answer: len(answer.missing), default=Extract())
