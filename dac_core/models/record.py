"""What a study's manifest says of a model. Part of the stored format, so fields may be added only with a default."""

from datetime import UTC, datetime
from typing import Any

from pydantic import BaseModel, Field

MIN_WORDS = 3  # in a text that can be coded


class FamiliarityRecord(BaseModel, frozen=True):
    """What tells a report from other text: see ``familiarity.py``."""

    stop_word_ids: tuple[int, ...]
    common_words: int
    floor: float
    lesson_word_ids: tuple[int, ...] = ()  # familiar too, however rare in the real reports


class ModelRecord(BaseModel, frozen=True):
    name: str
    preset: str
    settings: dict[str, Any]
    seed: int
    sha256: str
    data_sha256: str
    tokenizer_version: int
    max_words: int
    classes: dict[str, tuple[str, ...]]
    untrained_sites: dict[str, tuple[str, ...]]  # for each task, the sites where training had no label for it
    # For each task that lessons taught, what the real training reports had, such as "C50 8500".
    real_codes: dict[str, tuple[str, ...]] = {}
    unproven_tasks: dict[str, str]  # why the model's own rule holds a task: see ``unproven.py``
    familiarity: FamiliarityRecord
    retraining_account: tuple[str, ...] = ()  # what a later model learnt from; empty for a study's first
    created: datetime = Field(default_factory=lambda: datetime.now(UTC).replace(microsecond=0))

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self.classes)
