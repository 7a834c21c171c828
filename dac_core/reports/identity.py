"""When two rows of a report table are the same patient, report, tumor or text.

An id means something only with its issuer: two labs can both have a patient 1001. Where a table names no issuer, its
``registry`` stands in. Any column but ``text`` may be absent. A key is a string that equal things share, also across
tables, and is blank where the row doesn't tell.
"""

import hashlib
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.reports.columns import ID_BY_FILE_NAME, ID_BY_POSITION, ISSUER_COLUMNS, KEY_COLUMNS, REGISTRY_NUMBER

IDENTITY_COLUMNS = (*KEY_COLUMNS, *ISSUER_COLUMNS, ID_BY_POSITION, "registry")
"""What a table must keep for the functions here to tell its rows apart."""

Numbers = NDArray[np.intp]

_JOINT = "\x1f"
_ALSO_KNOWN_AS = " / "
_SSN = re.compile(r"\d{3}[- ]\d\d[- ]\d{4}")


def column(reports: pd.DataFrame, name: str) -> "pd.Series[str]":
    """A column as text without spaces around it, blank where it is absent."""
    if name not in reports:
        return pd.Series("", index=reports.index, dtype=str)
    return reports[name].astype(str).fillna("").str.strip()


def patient_keys(reports: pd.DataFrame) -> "pd.Series[str]":
    issuers = _patient_issuers(reports)
    return _key(column(reports, "patient_id"), issuers.mask(_is_registry_number(reports), issuers + _JOINT))


def report_keys(reports: pd.DataFrame) -> "pd.Series[str]":
    """Shared by the versions of a report."""
    ids = column(reports, "report_id").where(column(reports, ID_BY_POSITION) == "", "")
    return _key(ids, report_issuers(reports))


def has_own_id(reports: pd.DataFrame) -> "pd.Series[bool]":
    """Neither a report's position nor its file's name tells which other report it is a version of."""
    return (column(reports, ID_BY_POSITION) == "") & (column(reports, ID_BY_FILE_NAME) == "")


def tumor_keys(reports: pd.DataFrame) -> "pd.Series[str]":
    """Blank unless both the patient and the tumor are named, since a patient may have several primaries."""
    patients = patient_keys(reports)
    return _key(column(reports, "tumor_id"), patients).where(patients != "", "")


def text_key(text: str) -> str:
    """Shared by texts that differ only in case and spacing."""
    plain = " ".join(text.lower().split())
    return plain and hashlib.blake2b(plain.encode(errors="surrogatepass"), digest_size=16).hexdigest()


def text_keys(texts: "pd.Series[str]") -> "pd.Series[str]":
    return pd.Series([text_key(text) for text in texts], index=texts.index, dtype=str)


def report_issuers(reports: pd.DataFrame) -> "pd.Series[str]":
    stated = column(reports, "report_issuer")
    return stated.where(stated != "", column(reports, "registry")).str.lower()


def issuer_called(*names: str) -> str:
    """One value for an issuer column, from all that a message calls the issuer, such as its name and CLIA number."""
    return _ALSO_KNOWN_AS.join(dict.fromkeys(filter(None, names)))


def issuer_names(issuer: str) -> frozenset[str]:
    return frozenset(issuer.lower().split(_ALSO_KNOWN_AS)) - {""}


def looks_like_ssn(identifier: str) -> bool:
    return bool(_SSN.fullmatch(identifier))


def key_numbers(keys: "pd.Series[str]") -> Numbers:
    """A number from 0 for each key, in order of first appearance. Each blank key gets one of its own."""
    shared = np.where(keys == "", -1 - np.arange(len(keys)), pd.factorize(keys)[0])
    return pd.factorize(shared)[0]


def may_share_patient(reports: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[bool]":
    """Which reports may be of a patient in ``others``: the id is equal, and no two issuers tell them apart."""
    if "patient_issuer" not in reports or "patient_issuer" not in others:
        # One side can only name the lab that sent the id, so the other must go by that too.
        reports, others = (table.filter(["patient_id", "registry"]) for table in (reports, others))
    ids, other_ids = column(reports, "patient_id"), column(others, "patient_id")
    issuers, other_issuers = _patient_issuers(reports), _patient_issuers(others)
    same = _key(ids, issuers).isin(_key(other_ids, other_issuers))
    open_to_doubt = ids.isin(other_ids[other_issuers == ""]) | (ids.isin(other_ids) & (issuers == ""))
    return (same | open_to_doubt) & (ids != "")


def linked_groups(reports: pd.DataFrame) -> Numbers:
    """A number for each report, shared by all that a chain of patients and texts connects.

    An id without an issuer is linked to every patient who has that id, so that no split can leak.
    """
    reports = reports.reset_index(drop=True)
    ids, issuers = column(reports, "patient_id"), _patient_issuers(reports)
    patients = _key(ids, issuers.mask(ids.isin(ids[issuers == ""]), ""))
    # Groups are numbered in sorted order, so that shuffling a file changes no role.
    keys = pd.DataFrame({"text": text_keys(reports["text"]), "patient": patients}).sort_values(["text", "patient"])
    groups = np.empty(len(keys), dtype=np.intp)
    groups[keys.index] = _connect(keys[name] for name in keys)
    return groups


def _connect(keys: Iterable["pd.Series[str]"]) -> Numbers:
    """A number for each row, shared by all that a chain of equal keys connects."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    numbers = [key_numbers(key) for key in keys]
    size = len(numbers[0])
    firsts = np.concatenate([np.unique(shared, return_index=True)[1][shared] for shared in numbers])
    links = coo_array((np.ones(len(firsts)), (np.tile(np.arange(size), len(numbers)), firsts)), shape=(size, size))
    return np.asarray(connected_components(links, directed=False)[1], dtype=np.intp)


def _patient_issuers(reports: pd.DataFrame) -> "pd.Series[str]":
    # A registry numbers its patients across hospitals, so the reporting facility is not that number's issuer.
    stated = column(reports, "patient_issuer")
    return stated.where((stated != "") | _is_registry_number(reports), column(reports, "registry")).str.lower()


def _is_registry_number(reports: pd.DataFrame) -> "pd.Series[bool]":
    return column(reports, "patient_id_type") == REGISTRY_NUMBER


def _key(ids: "pd.Series[str]", issuers: "pd.Series[str]") -> "pd.Series[str]":
    return (ids + _JOINT + issuers).where(ids != "", "")
