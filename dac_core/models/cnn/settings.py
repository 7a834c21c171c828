"""The size of the network and the recipe that trains it."""

from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Literal, get_args

from dac_core.errors import InputError

Scheme = Literal["multitask", "single-task", "coarse-to-fine", "specialists"]
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)

_MAY_BE_ZERO = ("warmup_epochs", "lessons")  # of the whole numbers
_POSITIVE = ("learning_rate", "initial_alpha", "embedding_spread")
_SHARES = ("dropout", "word_dropout", "passage_dropout", "max_abstention")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The defaults are the ``paper`` preset."""

    max_words: int = 1500  # read from each report
    max_vocabulary: int = 50_000
    remove_stop_words: bool = False
    embeddings: str | None = None  # a word2vec or GloVe file to start from, whose width then counts
    embedding_width: int = 300
    embedding_spread: float = 0.2  # small, so that a rare word's random start doesn't drown what is learnt about it
    widths: tuple[int, ...] = (3, 4, 5)
    filters: int = 300  # of each width
    dropout: float = 0.5

    scheme: Scheme = "multitask"
    abstain: bool = True
    class_weights: bool = False  # inverse to prevalence
    epochs: int = 18
    warmup_epochs: int = 6  # the first epochs, which train without abstention
    fine_epochs: int = 12  # of coarse-to-fine's second stage, with the same share of warm-up
    specialists: int = 6  # the networks of that scheme
    feature_floor: float = -1.0  # of specialists, in standard deviations from the mean; higher is sparser
    batch_size: int = 64  # a small corpus gets smaller batches
    learning_rate: float = 4e-3  # the peak of one cycle
    weight_decay: float = 0.01
    word_dropout: float = 0.2  # the share of training words replaced by the unknown token
    passage_dropout: float = 0.0  # the share of a training report left out, in runs of words
    initial_alpha: float = 0.15  # steered from there; specialists keep it, and use it in their last stage
    lessons: int = 0  # synthetic reports that join each batch, where the tasks are ICD-O codes

    target_accuracy: float = 0.97  # on the retained reports
    max_abstention: float = 0.5  # wins when both can't hold

    def __post_init__(self) -> None:
        object.__setattr__(self, "widths", tuple(self.widths))  # JSON gives a list.
        counts = [each.name for each in fields(self) if each.type is int and each.name not in _MAY_BE_ZERO]
        rules = [
            *((name, getattr(self, name) >= 1, "at least 1") for name in counts),
            *((name, getattr(self, name) > 0, "above 0") for name in _POSITIVE),
            *((name, 0 <= getattr(self, name) < 1, "at least 0 and below 1") for name in _SHARES),
            ("weight_decay", self.weight_decay >= 0, "at least 0"),
            ("feature_floor", -1 <= self.feature_floor <= 2, "from -1 to 2"),
            ("lessons", self.lessons >= 0, "at least 0"),
            ("scheme", self.scheme in SCHEMES, f"one of {', '.join(SCHEMES)}"),
            ("widths", min(self.widths, default=0) >= 1, "one or more widths of at least 1"),
            ("warmup_epochs", 0 <= self.warmup_epochs < self.epochs, "at least 0 and below epochs"),
            ("target_accuracy", 0 < self.target_accuracy <= 1, "above 0 and at most 1"),
        ]
        problems = [f"{name} must be {rule}, not {getattr(self, name)}." for name, holds, rule in rules if not holds]
        if problems:
            raise InputError(" ".join(problems))

    def as_record(self) -> dict[str, Any]:
        """What a study keeps. A path may name a person or a server, so only the file's name is in it."""
        return asdict(self) | {"embeddings": self.embeddings and Path(self.embeddings).name}


DEFAULT_PRESET = "best"
PRESETS = {
    "quick": Settings(
        embedding_width=64,
        filters=96,
        dropout=0.3,
        warmup_epochs=3,
        learning_rate=6e-3,
        word_dropout=0.15,
        initial_alpha=0.3,
    ),
    "paper": Settings(),
    "best": Settings(
        scheme="specialists",
        max_words=3000,
        embedding_width=64,
        embedding_spread=0.05,
        widths=(2, 3, 5),
        filters=128,
        dropout=0.3,
        feature_floor=0.4,
        epochs=15,
        warmup_epochs=4,
        initial_alpha=0.1,
        batch_size=52,
        learning_rate=3.5e-3,
        weight_decay=0.8,
        word_dropout=0.15,
        passage_dropout=0.15,
        lessons=208,
    ),
}


def find_preset(name: str) -> Settings:
    if name not in PRESETS:
        raise InputError(f"There is no preset {name!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[name]
