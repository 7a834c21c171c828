"""The named reasons of a study, as its users have edited them."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from dac_core.errors import InputError, StudyError
from dac_core.files import write_text
from dac_core.reasons.concepts import Concept, check_concepts
from dac_core.store.manifest import Changing

CONCEPTS = "concepts.json"

_STORED = TypeAdapter(tuple[Concept, ...])


@dataclass(frozen=True)
class ConceptStore:
    folder: Path
    changing: Changing = nullcontext

    @property
    def path(self) -> Path:
        return self.folder / CONCEPTS

    def load(self) -> tuple[Concept, ...]:
        if not self.path.exists():
            return ()
        try:
            concepts = _STORED.validate_json(self.path.read_text(encoding="utf-8-sig"))
            check_concepts(concepts)
        except (ValidationError, UnicodeError, InputError) as error:
            raise StudyError(f"{self.path} is damaged. Delete it to return to the built-in reasons.") from error
        return concepts

    def save(self, concepts: Sequence[Concept], *, edited_from: Sequence[Concept]) -> None:
        """Refused if someone else has saved since ``edited_from`` was loaded."""
        check_concepts(concepts)
        with self.changing():
            if self.load() != tuple(edited_from):
                raise StudyError("Someone else has changed the reasons meanwhile, so yours were not saved.")
            write_text(self.path, _STORED.dump_json(tuple(concepts), indent=1).decode())

    def reset(self) -> None:
        with self.changing():
            self.path.unlink(missing_ok=True)
