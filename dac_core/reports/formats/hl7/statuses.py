"""What OBR-25 and OBX-11 say of a report's version."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from dac_core.reports.account import Account
from dac_core.reports.formats.hl7.segments import Segment
from dac_core.reports.formats.table import Record
from dac_core.reports.status import (
    ADDENDUM,
    APPENDED,
    CORRECTED,
    FINAL,
    PRELIMINARY,
    VERIFIED,
    WITHDRAWN,
    stated_status,
    version_time,
)

# HL7's table 0085. Deleted and posted as wrong are withdrawn; X is a result that couldn't be had.
_DELETED = {"D", "W"}
_RESULT_STATUSES = dict.fromkeys("IPRS", PRELIMINARY) | {"C": CORRECTED, "A": CORRECTED, "B": APPENDED, "U": VERIFIED}
_STRONGEST_FIRST = (PRELIMINARY, VERIFIED, CORRECTED, APPENDED, FINAL, WITHDRAWN)
_ADDENDUM_CODES = {"35265-8", "22639-9", "60569-1"}
# By LOINC's code, or by the name of a lab's own.
_DIAGNOSIS = re.compile(r"^22637-3|\^(final |pathologic(al)? )*diagnos[ie]s(\^|$)", re.IGNORECASE)
_TIME = re.compile(r"(\d{8})(\d{0,6}(?:\.\d+)?)([+-]\d{4})?")


@dataclass
class Order:
    """An OBR, with its observations and notes."""

    request: Segment
    results: list[Segment] = field(default_factory=list)

    @cached_property
    def observations(self) -> list[Segment]:
        return [segment for segment in self.results if segment.name == "OBX"]

    @cached_property
    def status(self) -> str:
        written = self.request.value(25)
        stated = (stated_status(written) or PRELIMINARY) if written else FINAL
        letters = {_letter(segment) for segment in self.observations}
        if stated == WITHDRAWN or (letters and letters <= {*_DELETED, "X"}):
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


def standing_results(orders: list[Order], account: Account) -> Iterator[list[Segment]]:
    """Each order's segments, less the withdrawn ones. A report that is withdrawn as a whole keeps its text."""
    if all(order.status == WITHDRAWN for order in orders):
        yield from (order.results for order in orders)
        return
    for order in orders:
        kept, is_gone = [], order.status == WITHDRAWN
        for segment in order.results:
            # A note goes with the observation before it.
            if segment.name == "OBX" and (is_gone := order.status == WITHDRAWN or _letter(segment) in _DELETED):
                account.skipped["withdrawn HL7 observation"] += 1
            if not is_gone:
                kept.append(segment)
        yield kept


def version_columns(header: Segment, orders: list[Order]) -> Record:
    sent = _TIME.match(header.value(7))
    zone = (sent[3] or "") if sent else ""
    parts = {"_".join(order.request.value(4).split()): None for order in orders}
    parts |= {f"{'_'.join(order.request.value(4).split())}/diagnosis": None for order in orders if order.has_diagnosis}
    return {
        "version_status": min((order.status for order in orders), key=_strength),
        "version_time": max(_time(order.request.value(22), zone) for order in orders),
        "version_sent": _time(header.value(7), zone),
        "version_parts": ADDENDUM
        if all(order.is_addendum for order in orders)
        else " ".join(parts) * ("" not in parts),
    }


def _letter(observation: Segment) -> str:
    return observation.raw(11).strip()[:1].upper()


def _strength(status: str) -> int:
    return _STRONGEST_FIRST.index(status) if status in _STRONGEST_FIRST else 0


def _names_an_addendum(segment: Segment, field_number: int) -> bool:
    code, name = segment.components(field_number, 2)
    return code in _ADDENDUM_CODES or "addend" in f"{code} {name}".lower()


def _time(written: str, zone: str) -> str:
    """A time without a zone is in that of the message's header."""
    found = _TIME.match(written)
    return version_time(f"{found[1]}T{found[2] or '00'}{found[3] or zone}") if found else ""
