"""From a message's patients and orders to reports."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from dac_core.reports.account import Account
from dac_core.reports.columns import MRN, SPECIMEN_DATE
from dac_core.reports.files import CUT_SHORT, File
from dac_core.reports.formats.hl7.messages import Message, Segment, messages
from dac_core.reports.formats.hl7.statuses import Order, read_results, version_columns
from dac_core.reports.formats.observations import is_ssn
from dac_core.reports.formats.table import Record
from dac_core.reports.formats.text_clues import as_pathology, names_a_tumor
from dac_core.reports.identity import issuer_called

_PUBLIC_NUMBER_DIGITS = 7
_OTHER_RESULTS = ("MDM", "OUL", "ORF", "OPU")


@dataclass
class _Patient:
    segment: Segment
    orders: dict[tuple[str, ...], list[Order]] = field(default_factory=dict)
    """By accession, with its issuer."""


def read(file: File, account: Account) -> Iterator[Record]:
    """A report for each patient and accession in a message: orders that share an accession are its parts."""
    for message in messages(file):
        yield from _reports(message, account)


def _reports(message: Message, account: Account) -> list[Record]:
    header = message.segments[0]
    if (kind := header.value(9)) not in ("ORU", "") and not _holds_a_cancer(message):
        account.skip(f"HL7 message|of type {kind}, which is not a result", header.value(10))
        return []
    patients = _patients(message, account)
    if not any(patient.orders for patient in patients):
        reason = message.missing[0] if message.missing else f"the HL7 message {CUT_SHORT}, or has no OBR segment"
        return [_patient_keys(patients[-1].segment, header) | {"unreadable": reason}]
    personal = [phrase for patient in patients for phrase in _name_and_street(patient.segment)]
    reports = []
    for patient in patients:
        for (accession, *issuer), orders in patient.orders.items():
            extract, results = read_results(orders, personal, account)
            requests = [order.request for order in orders]
            kinds = ([one.value(24) for one in requests], [name for one in requests for name in one.components(4, 2)])
            if (whole := as_pathology(extract.also_lacking(*message.missing), *kinds)) is None:
                account.skip("imaging report", accession)
                continue
            keys = {"report_id": accession, "accession": accession, **_patient_keys(patient.segment, header)}
            keys["report_issuer"] = issuer_called(*_sender(header), *issuer)
            facts = {"registry": next(filter(None, header.components(4, 2)), ""), "year": orders[0].request.value(7)}
            facts[SPECIMEN_DATE] = min(filter(None, (order.collected for order in orders)), default="")
            reports.append(keys | facts | version_columns(header, orders, results) | whole.as_columns())
    return reports


def _holds_a_cancer(message: Message) -> bool:
    """Some labs send their reports as documents or as results of another type. Such a message is read, and held."""
    kind, values = message.segments[0].value(9), (one.raw(5) for one in message.segments if one.name == "OBX")
    if holds := kind in _OTHER_RESULTS and any(map(names_a_tumor, values)):
        message.missing.append(f"the HL7 message is of type {kind}, not ORU, and names a tumor")
    return holds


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
        elif order and segment.name == "SPM":
            order.specimens.append(segment)
        elif segment.name == "OBX":
            account.skip("HL7 observation|outside any order", message.segments[0].value(10))
            if names_a_tumor(segment.raw(5)):
                message.missing.append("an observation outside any order names a tumor, and is not in the text")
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
