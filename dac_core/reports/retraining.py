"""Which labels a study's next model learns from. A patient's role never changes."""

from collections.abc import Sequence
from typing import NamedTuple

import pandas as pd

from dac_core.reports.identity import IDENTITY_COLUMNS, column, linked_groups, may_share_patient, report_keys, text_keys
from dac_core.reports.label_sources import GIVEN, REVIEWED, source_of

TEXT_KEY = "text_key"
_TRUST = {GIVEN: 1, REVIEWED: 2}


class TrainingSet(NamedTuple):
    reports: pd.DataFrame  # the first model's training reports, then the added ones, with the labels that count
    repeats: pd.Series  # flags the copies of a report that gave way to a later one
    notes: list[str]


def identities(reports: pd.DataFrame) -> pd.DataFrame:
    """What ``known_to`` needs of reports, without their text."""
    return reports.filter(IDENTITY_COLUMNS).assign(**{TEXT_KEY: text_keys(reports["text"])})


def known_to(reports: pd.DataFrame, others: pd.DataFrame) -> "pd.Series[bool]":
    """Which ``identities`` may be of a patient, text or report among the others. A doubt counts as yes."""
    # Tables from several files may name the issuer of an id in some rows, and only its lab in the rest.
    by_lab = [table.filter(["patient_id", "registry"]) for table in (reports, others)]
    patient = may_share_patient(reports, others) | may_share_patient(*by_lab)
    text = reports[TEXT_KEY].isin(others[TEXT_KEY]) & (reports[TEXT_KEY] != "")
    keys, other_keys = report_keys(reports), report_keys(others)
    nameless, other_nameless = (column(table, "patient_id") == "" for table in (reports, others))
    version = keys.isin(other_keys[other_nameless]) | (keys.isin(other_keys) & nameless)
    return patient | text | (version & (keys != ""))


def choose_training_set(
    first: pd.DataFrame, offered: pd.DataFrame, tasks: Sequence[str], *, reserved: pd.Series, learnt: pd.DataFrame
) -> TrainingSet:
    """Add the ``offered`` labels to those that trained a study's ``first`` model, whose reports have a ``role``.

    ``reserved`` flags the offered reports that are meant for testing or calibration, which holds for their patients
    unless a model has learnt from them. ``learnt`` has the ``identities`` of what earlier retraining added.
    """
    trains = first["role"] == "train"
    old, new = identities(first), identities(offered)
    reserved = reserved & ~known_to(new, old[trains]) & ~known_to(new, learnt)
    barred = known_to(new, old[~trains]) | known_to(new, new[reserved]) | reserved
    barred = barred.groupby(linked_groups(offered)).transform("any").astype(bool)
    # A model that learnt from automatic codes would only confirm its own mistakes.
    trusted = {task: column(offered, task).where(source_of(offered, task).isin(_TRUST), "") for task in tasks}
    offered = offered.assign(**trusted)
    labelled = (offered[list(tasks)] != "").any(axis=1) & (offered["text"] != "")
    added = offered[labelled & ~barred].join(new[TEXT_KEY])
    kept = first[trains & (first["text"] != "")].join(old[TEXT_KEY])
    pool = pd.concat([kept, added], ignore_index=True).fillna("")
    merged, repeats = _merge_copies(pool, tasks, first_added=len(kept))
    reviewed = pd.DataFrame({task: source_of(added, task) == REVIEWED for task in tasks}).any(axis=1)
    counts = {
        "Reports that the first model learnt from": len(kept),
        "Added reports with reviewed codes": reviewed.sum(),
        "Added reports with labels of their own": (~reviewed).sum(),
        "Copies of one report, merged with the most trusted and latest label": repeats.sum(),
        "Left out, because the patient or text serves to tune, certify or test": (labelled & barred).sum(),
    }
    notes = [f"{what}: {count:,}." for what, count in counts.items() if count]
    if added.empty:
        notes.append("There are no new labels to learn from, so only another preset or seed will change the model.")
    return TrainingSet(merged, repeats, notes)


def _merge_copies(pool: pd.DataFrame, tasks: Sequence[str], *, first_added: int) -> tuple[pd.DataFrame, pd.Series]:
    """Where an added report is there twice, its last copy takes each task's best label, and the others lose theirs."""
    copies = pool.groupby([pool[TEXT_KEY], column(pool, "patient_id")], sort=False).ngroup()
    merging = copies.isin(copies[first_added:])
    repeats = merging & copies.duplicated(keep="last")
    labels = {}
    for task in tasks:
        trust = source_of(pool, task).map(_TRUST).fillna(0).sort_values(kind="stable")
        best = pool[task].loc[trust.index].groupby(copies).transform("last")
        labels[task] = pool[task].mask(merging, best).mask(repeats, "")
    return pool.assign(**labels), repeats
