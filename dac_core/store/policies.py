"""A model's saved policies, which of them is active, and the log of every try to certify one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from pydantic import TypeAdapter
from sqlalchemy import Connection, column, select

from dac_core.errors import StudyError
from dac_core.models.record import ModelRecord
from dac_core.reports.coding_rules import Rules
from dac_core.store.database import Database, add_record, certification_tries, policies, policy_activations
from dac_core.store.manifest import now
from dac_core.triage.certification import CalibrationResult, Certificate, Goal
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.triage.saved import SavedPolicy, Try, check_name, default_name
from dac_core.triage.scored import ScoredReports

_SAVED, _TRY = TypeAdapter(SavedPolicy), TypeAdapter(Try)


@dataclass(frozen=True)
class PolicyStore:
    """A saved policy never changes, since predictions and reviews name the policy that made them."""

    database: Database
    model: ModelRecord
    calibration_pool: Callable[[str | None, Sequence[str]], ScoredReports]  # as today's reader and rules see them
    _in_force: dict[str, Policy] = field(default_factory=dict, compare=False)

    def find(self, name: str | None = None) -> Policy:
        """The policy of that name, or the active one. It is void if its test no longer passes."""
        saved = self.saved(name)
        if saved is None:
            return Policy.own(self.model.tasks)
        # Tested again whenever a study is opened, so that a change counts by what it does.
        if saved.name not in self._in_force:
            self._in_force[saved.name] = saved.certificate.in_force(saved.name, self.certified_on(saved))
        return self._in_force[saved.name]

    def certified_on(self, saved: SavedPolicy) -> ScoredReports:
        return self.calibration_pool(saved.certificate.goal.registry, saved.batches)

    def retested(self, saved: SavedPolicy) -> CalibrationResult:
        return saved.certificate.retest(self.certified_on(saved))

    def saved(self, name: str | None = None) -> SavedPolicy | None:
        """As ``find``, with the evidence. None stands for the model's own abstention."""
        name = self.active_name() if name is None else name
        if name == OWN_POLICY:
            return None
        with self.database.reading() as connection:
            saved = _named(connection, name)
        if saved is None:
            names = ", ".join([OWN_POLICY, *(other.name for other in self.all_saved())])
            raise StudyError(f"The study has no policy named {name!r}. It has: {names}.")
        if saved.model_sha256 != self.model.sha256:
            raise StudyError(
                f"The policy {name!r} was certified for another model, and says nothing of this one. Certify again "
                "with `dac calibrate`, or return to the model's own abstention with "
                f"`dac calibrate STUDY --use {OWN_POLICY}`."
            )
        return saved

    def all_saved(self) -> list[SavedPolicy]:
        """Oldest first."""
        with self.database.reading() as connection:
            saved = map(_SAVED.validate_json, connection.scalars(select(policies.c.record).order_by(column("rowid"))))
            return [policy for policy in saved if policy.model_sha256 == self.model.sha256]

    def active_name(self) -> str:
        query = select(policy_activations.c.policy).where(policy_activations.c.model == self.model.name)
        with self.database.reading() as connection:
            return connection.scalar(query.order_by(policy_activations.c.id.desc()).limit(1)) or OWN_POLICY

    def activate(self, name: str) -> None:
        self.saved(name)
        with self.database.writing() as connection:
            self._activate(connection, name)

    def save(self, certificate: Certificate, *, name: str | None = None, batches: tuple[str, ...] = ()) -> SavedPolicy:
        """Save and activate. Without a ``name``, one is made of the goal."""
        if name is not None:
            check_name(name)
        wanted, copy = name or default_name(certificate.goal), 1
        with self.database.writing() as connection:
            free, same = wanted, (certificate, self.model.sha256)
            while (saved := _named(connection, free)) and (saved.certificate, saved.model_sha256) != same:
                if name:
                    raise StudyError(f"There is already another policy named {name!r}. Choose a new name.")
                copy += 1
                free = f"{wanted}-{copy}"
            if saved is None:
                saved = SavedPolicy(free, certificate, batches, self.model.sha256, now())
                add_record(connection, policies, saved, name=free)
            self._activate(connection, free)
        return saved

    def log_try(self, goal: Goal, batches: tuple[str, ...], *, certified: bool, screen: str, rules: Rules) -> None:
        record = Try(goal, batches, certified, now(), screen, rules, self.model.name)
        with self.database.writing() as connection:
            add_record(connection, certification_tries, record, model_sha256=self.model.sha256)

    def distinct_tries(self) -> list[Try]:
        """Of all the study's models, which share its calibration reports. Asking the same again is no new try."""
        query = select(*certification_tries.c["model_sha256", "record"]).order_by(certification_tries.c.id)
        firsts: dict[object, Try] = {}
        with self.database.reading() as connection:
            for model, record in connection.execute(query):
                tried = _TRY.validate_json(record)
                firsts.setdefault((model, tried.goal, tried.batches, tried.screen, tried.rules), tried)
        return list(firsts.values())

    def _activate(self, connection: Connection, name: str) -> None:
        activation = {"time": now().isoformat(), "model": self.model.name, "policy": name}
        connection.execute(policy_activations.insert(), activation)


def _named(connection: Connection, name: str) -> SavedPolicy | None:
    record = connection.scalar(select(policies.c.record).where(policies.c.name == name))
    return _SAVED.validate_json(record) if record else None
