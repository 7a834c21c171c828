"""From a message's patients and orders to reports. OBR-25 speaks for an order, and OBX-11 for its own result."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from dac_core.reports import status
from dac_core.reports.account import Account
from dac_core.reports.columns import MRN, SPECIMEN_DATE
from dac_core.reports.files import CUT_SHORT, File
from dac_core.reports.formats.extract import Extract
from dac_core.reports.formats.hl7.messages import Message, Segment, messages
from dac_core.reports.formats.hl7.results import run_texts
from dac_core.reports.formats.observations import is_ssn, without_phrases
from dac_core.reports.formats.table import Record
from dac_core.reports.formats.text_clues import as_pathology, names_a_tumor
from dac_core.reports.identity import issuer_called
from dac_core.reports.status import APPENDED, CORRECTED, FINAL, PRELIMINARY, VERIFIED, WITHDRAWN, stated_status
from dac_core.reports.text import tidy

# HL7's table 0085. D and W delete a result. X says that it couldn't be had, which deletes none that was sent before.
_DELETED, _NOT_HAD = {"D", "W"}, "X"
_RESULT_STATUSES = dict.fromkeys("IPRS", PRELIMINARY) | {"C": CORRECTED, "A": CORRECTED, "B": APPENDED, "U": VERIFIED}
_STRONGEST_FIRST = (PRELIMINARY, CORRECTED, VERIFIED, APPENDED, FINAL, WITHDRAWN)
_ADDENDUM_CODES = {"35265-8", "22639-9", "60569-1"}
# By LOINC's code, or by the name of a lab's own.
_DIAGNOSIS = re.compile(r"^22637-3|\^(final |pathologic(al)? )*diagnos[ie]s(\^|$)", re.IGNORECASE)
_TIME = re.compile(r"(\d{8})(\d{0,6}(?:\.\d+)?)([+-]\d{4})?")

_PUBLIC_NUMBER_DIGITS = 7
_OTHER_RESULTS = ("MDM", "OUL", "ORF", "OPU")


@dataclass
class Order:
    """An OBR, with its observations and notes."""

    request: Segment
    results: list[Segment] = field(default_factory=list)
    specimens: list[Segment] = field(default_factory=list)

    @cached_property
    def code(self) -> str:
        return "_".join(self.request.value(4).split())

    @property
    def is_cancelled(self) -> bool:
        return stated_status(self.request.value(25)) == WITHDRAWN

    @property
    def collected(self) -> str:
        times = (specimen.value(17).partition(specimen.encoding.subcomponent)[0] for specimen in self.specimens)
        return min(filter(None, times), default=self.request.value(7))

    @cached_property
    def observations(self) -> list[Segment]:
        return [segment for segment in self.results if segment.name == "OBX"]

    @cached_property
    def status(self) -> str:
        stated = stated_status(self.request.value(25) or FINAL) or PRELIMINARY
        letters = {_letter(segment) for segment in self.observations}
        if stated == WITHDRAWN or (letters and letters <= {*_DELETED, _NOT_HAD}):
            return WITHDRAWN
        return min({stated, *(_RESULT_STATUSES.get(letter, FINAL) for letter in letters)}, key=_strength)

    @cached_property
    def has_diagnosis(self) -> bool:
        return any(map(_DIAGNOSIS.search, {segment.raw(3) for segment in self.observations}))

    @property
    def is_addendum(self) -> bool:
        if self.observations and all(_names_an_addendum(segment, 3) for segment in self.observations):
            return True
        return _names_an_addendum(self.request, 4) and not self.has_diagnosis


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
            extract, results = _read_results(orders, personal, account)
            requests = [order.request for order in orders]
            kinds = ([one.value(24) for one in requests], [name for one in requests for name in one.components(4, 2)])
            if (whole := as_pathology(extract.also_lacking(*message.missing), *kinds)) is None:
                account.skip("imaging report", accession)
                continue
            keys = {"report_id": accession, "accession": accession, **_patient_keys(patient.segment, header)}
            keys["report_issuer"] = issuer_called(*_sender(header), *issuer)
            facts = {"registry": next(filter(None, header.components(4, 2)), ""), "year": orders[0].request.value(7)}
            facts[SPECIMEN_DATE] = min(filter(None, (order.collected for order in orders)), default="")
            reports.append(keys | facts | _version_columns(header, orders, results) | whole.as_columns())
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
        elif segment.name in ("OBX", "NTE"):
            account.skip("HL7 observation|outside any order", message.segments[0].value(10))
            if names_a_tumor(segment.raw(5 if segment.name == "OBX" else 3)):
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


def _read_results(orders: list[Order], personal: Sequence[str], account: Account) -> tuple[Extract, str]:
    """A report's text and its ``version_results``. One that is withdrawn as a whole keeps its text."""
    is_withdrawn = all(order.status == WITHDRAWN for order in orders)
    parts, sizes, cancels = [], [], Counter[str]()
    for order in orders:
        standing, deleted = list[tuple[Segment, str]](), list[tuple[Segment, str]]()
        for segment, key, letter in _keyed(order):
            (deleted if letter in _DELETED else standing).append((segment, f"{key}|X" if letter == _NOT_HAD else key))
            if letter == _NOT_HAD:
                cancels[key] += 0
            elif letter in _DELETED and segment.name == "OBX" and not is_withdrawn:
                account.skip("withdrawn HL7 observation", order.request.value(3))
        for extract, lines in _runs(standing, personal, account):
            parts.append(extract)
            sizes += [f"{key}:{size}" for key, size in lines if size and not is_withdrawn]
        gone = Counter[str]()
        for extract, lines in _runs(deleted, personal, Account()):
            parts += [extract] if is_withdrawn else []
            gone.update(key for key, size in lines for _ in range(size))
        cancels.update(gone | Counter(key for _, key in deleted))
    if all(order.is_cancelled for order in orders):
        return Extract.join(parts), ""
    numbers = [one.raw(1) for order in orders for one in order.observations]
    marks = [status.EXCERPT] if any(number.isdecimal() and int(number[:9]) > len(numbers) for number in numbers) else []
    return Extract.join(parts), " ".join([*marks, *sizes, *(f"{key}:{-size}" for key, size in cancels.items())])


def _version_columns(header: Segment, orders: list[Order], results: str) -> Record:
    sent = _TIME.match(header.value(7))
    zone = (sent[3] or "") if sent else ""
    parts = {order.code: None for order in orders}
    parts |= {order.code + status.DIAGNOSIS_PART: None for order in orders if order.has_diagnosis}
    named_parts = "" if "" in parts else " ".join(parts)
    return {
        "version_status": min((order.status for order in orders), key=_strength),
        "version_time": max(_time(order.request.value(22), zone) for order in orders),
        "version_sent": _time(header.value(7), zone),
        "version_parts": status.ADDENDUM if all(order.is_addendum for order in orders) else named_parts,
        "version_results": results,
    }


def _keyed(order: Order) -> Iterator[tuple[Segment, str, str]]:
    """Each segment with its result's key and status. A note goes with the observation before it."""
    key, letter, is_cancelled = f"{order.code}||", "", order.is_cancelled
    for segment in order.results:
        if segment.name == "OBX":
            code = segment.raw(3).lstrip(segment.encoding.component).partition(segment.encoding.component)[0]
            key, letter = "_".join(f"{order.code}|{code}|{segment.raw(4)}".split()), _letter(segment)
        yield segment, key, "D" if is_cancelled else letter


def _runs(
    keyed: list[tuple[Segment, str]], personal: Sequence[str], account: Account
) -> Iterator[tuple[Extract, list[tuple[str, int]]]]:
    """The text of each run of segments, and how many of its lines each result has."""
    key_of = dict(keyed)
    for run, read in run_texts(list(key_of), account):
        extract = read._replace(text=without_phrases(read.text, personal))
        size, keys = len(status.filled_lines(tidy(extract.text))), [key_of[segment] for segment in run]
        if len(set(keys)) == 1:
            yield extract, [(keys[0], size)]
            continue
        sizes = [len(status.filled_lines(tidy(one.prose(5 if one.name == "OBX" else 3)))) for one in run]
        # The parts of a document have no lines of their own.
        is_plain = sum(sizes) == size and run[0].raw(2) != "ED"
        yield extract, list(zip(keys, sizes, strict=True)) if is_plain else [(keys[0], size)]


def _letter(observation: Segment) -> str:
    return observation.raw(11).strip()[:1].upper()


def _strength(stated: str) -> int:
    return _STRONGEST_FIRST.index(stated) if stated in _STRONGEST_FIRST else 0


def _names_an_addendum(segment: Segment, field_number: int) -> bool:
    code, name = segment.components(field_number, 2)
    return code in _ADDENDUM_CODES or "addend" in f"{code} {name}".lower()


def _time(written: str, zone: str) -> str:
    """A time without a zone is in that of the message's header. A date alone stays as it is, at midnight."""
    if not (found := _TIME.match(written)):
        return ""
    return status.version_time(f"{found[1]}T{found[2]}{found[3] or zone}" if found[2].strip("0") else found[1])
