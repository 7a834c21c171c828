"""A study's saved policies, which of them is active, and the log of every try to certify one.

A saved policy never changes, since predictions and reviews name the policy that made them.
"""

import re
import sqlite3
from dataclasses import dataclass
from datetime import datetime

from pydantic import TypeAdapter

from dac_core.errors import InputError, StudyError
from dac_core.selective.certification import Certificate, Goal
from dac_core.selective.policy import HAND_MOVED, OWN_POLICY, Policy
from dac_core.store.database import reading, writing
from dac_core.store.manifest import now
from dac_core.store.study import StudyFolder

_NAME = re.compile(r"\w[\w .+%-]{0,79}")
_SCHEMA = """
CREATE TABLE IF NOT EXISTS policies (name TEXT PRIMARY KEY, record TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS policy_activations (
    id INTEGER PRIMARY KEY, time TEXT NOT NULL, model TEXT NOT NULL, policy TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS certification_tries (
    id INTEGER PRIMARY KEY, model_sha256 TEXT NOT NULL, record TEXT NOT NULL
)
"""


@dataclass(frozen=True)
class SavedPolicy:
    """Part of the stored format, as is all that it holds: fields may be added only with a default."""

    name: str
    certificate: Certificate
    batches: tuple[str, ...]  # the added batches that calibration read
    model_sha256: str
    created: datetime

    @property
    def policy(self) -> Policy:
        return self.certificate.policy(self.name)


@dataclass(frozen=True)
class Try:
    goal: Goal
    batches: tuple[str, ...]
    certified: bool
    time: datetime


_SAVED, _TRY = TypeAdapter(SavedPolicy), TypeAdapter(Try)


def find_policy(study: StudyFolder, name: str | None = None) -> Policy:
    """The policy of that name, or the active one."""
    saved = find_saved(study, name)
    return saved.policy if saved else Policy.own(study.tasks)


def find_saved(study: StudyFolder, name: str | None = None) -> SavedPolicy | None:
    """As ``find_policy``, with the evidence. None stands for the model's own abstention."""
    name = active_name(study) if name is None else name
    if name == OWN_POLICY:
        return None
    with reading(study.path, _SCHEMA) as database:
        saved = _named(database, name)
    if saved is None:
        names = ", ".join([OWN_POLICY, *(other.name for other in saved_policies(study))])
        raise StudyError(f"The study has no policy named {name!r}. It has: {names}.")
    if saved.model_sha256 != study.model.sha256:
        raise StudyError(
            f"The policy {name!r} was certified for another model, and says nothing of this one. Certify again with "
            f"`dac calibrate`, or return to the model's own abstention with `dac calibrate STUDY --use {OWN_POLICY}`."
        )
    return saved


def saved_policies(study: StudyFolder) -> list[SavedPolicy]:
    """Those of this model, oldest first."""
    with reading(study.path, _SCHEMA) as database:
        saved = [
            _SAVED.validate_json(row["record"]) for row in database.execute("SELECT * FROM policies ORDER BY rowid")
        ]
    return [policy for policy in saved if policy.model_sha256 == study.model.sha256]


def active_name(study: StudyFolder) -> str:
    with reading(study.path, _SCHEMA) as database:
        query = "SELECT policy FROM policy_activations WHERE model = ? ORDER BY id DESC LIMIT 1"
        row = database.execute(query, [study.model.name]).fetchone()
    return str(row["policy"]) if row else OWN_POLICY


def activate(study: StudyFolder, name: str) -> None:
    find_saved(study, name)
    with writing(study.path, _SCHEMA) as database:
        _activate(database, study, name)


def check_name(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise InputError(
            "A policy's name starts with a letter or digit, and has up to 80 of them, spaces and . + % - _"
        )
    if name.lower() in (OWN_POLICY, HAND_MOVED):
        raise InputError(f"The name {name!r} is reserved. Choose another.")


def save_policy(
    study: StudyFolder, certificate: Certificate, *, name: str | None = None, batches: tuple[str, ...] = ()
) -> SavedPolicy:
    """Save and activate. Without a ``name``, one is made of the goal."""
    if name is not None:
        check_name(name)
    wanted, copy = name or _default_name(certificate.goal), 1
    with writing(study.path, _SCHEMA) as database:
        free = wanted
        while (saved := _named(database, free)) and not _is_same(saved, study, certificate):
            if name:
                raise StudyError(f"There is already another policy named {name!r}. Choose a new name.")
            copy += 1
            free = f"{wanted}-{copy}"
        if saved is None:
            saved = SavedPolicy(free, certificate, batches, study.model.sha256, now())
            database.execute("INSERT INTO policies VALUES (?, ?)", [free, _SAVED.dump_json(saved).decode()])
        _activate(database, study, free)
    return saved


def log_try(study: StudyFolder, goal: Goal, batches: tuple[str, ...], *, certified: bool) -> None:
    record = _TRY.dump_json(Try(goal, batches, certified, now())).decode()
    with writing(study.path, _SCHEMA) as database:
        database.execute("INSERT INTO certification_tries VALUES (NULL, ?, ?)", [study.model.sha256, record])


def distinct_tries(study: StudyFolder) -> list[Try]:
    """This model's, oldest first. Asking the same again gives the same answer, so it is no new try."""
    with reading(study.path, _SCHEMA) as database:
        query = "SELECT record FROM certification_tries WHERE model_sha256 = ? ORDER BY id"
        logged = [_TRY.validate_json(row["record"]) for row in database.execute(query, [study.model.sha256])]
    firsts: dict[tuple[Goal, tuple[str, ...]], Try] = {}
    for attempt in logged:
        firsts.setdefault((attempt.goal, attempt.batches), attempt)
    return list(firsts.values())


def joint_confidence(tries: list[Try]) -> float:
    """A floor on the chance that none of the tries certifies something false: their risks add up, at worst."""
    return max(0.0, 1 - sum(1 - attempt.goal.confidence for attempt in tries))


def _named(database: sqlite3.Connection, name: str) -> SavedPolicy | None:
    row = database.execute("SELECT record FROM policies WHERE name = ?", [name]).fetchone()
    return _SAVED.validate_json(row["record"]) if row else None


def _is_same(saved: SavedPolicy, study: StudyFolder, certificate: Certificate) -> bool:
    return saved.certificate == certificate and saved.model_sha256 == study.model.sha256


def _activate(database: sqlite3.Connection, study: StudyFolder, name: str) -> None:
    database.execute(
        "INSERT INTO policy_activations VALUES (NULL, ?, ?, ?)", [now().isoformat(), study.model.name, name]
    )


def _default_name(goal: Goal) -> str:
    parts = [goal.registry or "", "+".join(goal.tasks), f"{goal.accuracy * 100:g}"]
    return re.sub(r"[^\w.+]+", "-", " ".join(parts)).strip("-.+")
