"""The named reasons of a study, as its users have edited them."""

from collections.abc import Sequence

from pydantic import TypeAdapter, ValidationError

from dac_core.errors import InputError, StudyError
from dac_core.reasons.concepts import DEFAULT_CONCEPTS, Concept, check_concepts
from dac_core.store.files import write_text
from dac_core.store.study import StudyFolder

CONCEPTS = "concepts.json"

_STORED = TypeAdapter(tuple[Concept, ...])


def load_concepts(study: StudyFolder) -> tuple[Concept, ...]:
    path = study.path / CONCEPTS
    if not path.exists():
        return DEFAULT_CONCEPTS
    try:
        concepts = _STORED.validate_json(path.read_text(encoding="utf-8-sig"))
        check_concepts(concepts)
    except (ValidationError, UnicodeError, InputError) as error:
        raise StudyError(f"{path} is damaged. Delete it to return to the built-in reasons.") from error
    return concepts


def save_concepts(study: StudyFolder, concepts: Sequence[Concept]) -> None:
    check_concepts(concepts)
    write_text(study.path / CONCEPTS, _STORED.dump_json(tuple(concepts), indent=1).decode())


def reset_concepts(study: StudyFolder) -> None:
    (study.path / CONCEPTS).unlink(missing_ok=True)
