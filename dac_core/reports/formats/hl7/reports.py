"""From a message's patients and orders to reports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dac_core.reports.account import Account
from dac_core.reports.columns import MRN
from dac_core.reports.files import CUT_SHORT, File, NoPathologyError
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.hl7.messages import Message, messages
from dac_core.reports.formats.hl7.results import results_text
from dac_core.reports.formats.hl7.segments import Segment
from dac_core.reports.formats.hl7.statuses import Order, standing_results, version_columns
from dac_core.reports.formats.observations import is_imaging, is_ssn, without_phrases
from dac_core.reports.formats.table import Record
from dac_core.reports.identity import issuer_called

_PUBLIC_NUMBER_DIGITS = 7


@dataclass
class _Patient:
    segment: Segment
    orders: dict[tuple[str, ...], list[Order]] = field(default_factory=dict)
    """By accession, with its issuer."""


def read(file: File, account: Account) -> Iterator[Record]:
    """A report for each patient and accession in a message: orders that share an accession are its parts."""
    found = skipped = False
    for message in messages(file):
        reports = _reports(message, account)
        found, skipped = found or bool(reports), skipped or not reports
        yield from reports
    if skipped and not found:
        raise NoPathologyError("the HL7 file holds no pathology result")


def _reports(message: Message, account: Account) -> list[Record]:
    header = message.segments[0]
    if (kind := header.value(9)) not in ("ORU", ""):
        account.skipped[f"HL7 message|of type {kind}, which is not a result"] += 1
        return []
    patients = _patients(message, account)
    if not any(patient.orders for patient in patients):
        reason = message.missing[0] if message.missing else f"the HL7 message {CUT_SHORT}, or has no OBR segment"
        return [_patient_keys(patients[-1].segment, header) | {"unreadable": reason}]
    personal = [phrase for patient in patients for phrase in _name_and_street(patient.segment)]
    reports = []
    for patient in patients:
        for (accession, *issuer), orders in patient.orders.items():
            if all(is_imaging((order.request.value(24),), tuple(order.request.components(4, 2))) for order in orders):
                account.skipped["imaging report"] += 1
                continue
            parts = [results_text(results, account) for results in standing_results(orders, account)]
            extract = Extract.join([*parts, Extract(missing=tuple(message.missing))])
            keys = {"report_id": accession, "accession": accession, **_patient_keys(patient.segment, header)}
            keys["report_issuer"] = issuer_called(*_sender(header), *issuer)
            facts = {"registry": next(filter(None, header.components(4, 2)), ""), "year": orders[0].request.value(7)}
            text = extract._replace(text=without_phrases(extract.text, personal)).as_columns()
            reports.append(keys | facts | version_columns(header, orders) | text)
    return reports


def _patients(message: Message, account: Account) -> list[_Patient]:
    patients = [_Patient(Segment("PID", message.segments[0].encoding))]
    order: Order | None = None
    for segment in message.segments:
        if segment.name == "PID":
            patients.append(_Patient(segment))
            order = None
        elif segment.name == "OBR":
            order = Order(segment)
            accession = tuple(segment.components(3 if segment.value(3) else 2, 3))
            same = next((key for key in patients[-1].orders if _is_one_accession(key, accession)), accession)
            patients[-1].orders.setdefault(same, []).append(order)
        elif order and segment.name in ("OBX", "NTE"):
            order.results.append(segment)
        elif segment.name == "OBX":
            account.skipped["HL7 observation|outside any order"] += 1
    return patients


def _is_one_accession(first: tuple[str, ...], other: tuple[str, ...]) -> bool:
    return first == other or (first[0] == other[0] and not (any(first[1:]) and any(other[1:])))


def _sender(header: Segment) -> list[str]:
    """A lab spells its name in many ways, so its CLIA or other public number is enough."""
    name, number = header.components(4, 2)
    if sum(map(str.isdigit, number)) >= _PUBLIC_NUMBER_DIGITS:
        return [number]
    return [name, number] if name or number else header.components(3, 2)


def _patient_keys(patient: Segment, header: Segment) -> Record:
    """The medical record number if there is one, and never the social security number."""
    identifiers = [parts for parts in patient.repeats(3, components=5) if parts[0]]
    numbers = {re.sub(r"\W", "", parts[0]) for parts in identifiers if is_ssn(parts[0], parts[4], parts[3])}
    numbers.add(re.sub(r"\W", "", patient.value(19)))
    usable = [parts for parts in identifiers if re.sub(r"\W", "", parts[0]) not in numbers]
    if not usable:
        return {"patient_id": ""}
    chosen = min(usable, key=lambda parts: parts[4] != "MR")
    authority = chosen[3].split(patient.encoding.subcomponent)[:2]
    issuer = issuer_called(*authority) or issuer_called(*_sender(header))
    return {"patient_id": chosen[0], "patient_id_type": MRN, "patient_issuer": issuer}


def _name_and_street(patient: Segment) -> list[str]:
    names = [f"{parts[1]} {parts[0]}" for parts in patient.repeats(5, components=2)]
    return names + [parts[0] for parts in patient.repeats(11)]
