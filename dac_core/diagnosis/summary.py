"""A diagnosis as one flat row, to be stored beside its report. It depends on no model."""

import hashlib
from collections.abc import Iterable
from importlib import resources
from typing import NamedTuple

import pandas as pd

from dac_core.diagnosis.reader import Reading
from dac_core.diagnosis.terms import TumorTerm, tumor_terms
from dac_core.diagnosis.tumors import TermGroup
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import count_words

_LANGUAGE_SAMPLE = 1000
_WORTH_THE_START = 8_000_000  # characters: a few seconds on one core
_TEXTS_A_PIECE = 250


class Summary(NamedTuple):
    """Codes that the text doesn't state are "". A column in the plural lists codes with spaces."""

    reportable: str
    reportable_why: str
    # The main tumor: the suggestion for a registrar.
    stated_term: str
    stated_site: str
    stated_subsite: str
    stated_histology: str
    stated_behavior: str
    stated_laterality: str
    # Every code that the text gives grounds for. A prediction is contradicted only if it fits none.
    stated_sites: str
    stated_histologies: str
    other_tumors: str
    """Further reportable tumors, in words."""
    only_metastasis: bool
    only_history: bool
    amended: bool
    addendum_word: int
    """How many words a model must read to reach what the last addendum says; 0 without one."""
    english: bool


SUMMARY_COLUMNS = Summary._fields


def summarize(texts: Iterable[str], *, terms: tuple[TumorTerm, ...] = ()) -> pd.DataFrame:
    """A row for each text. A Series keeps its index."""
    rows = [_summary(Reading(text, terms)) for text in texts]
    table = pd.DataFrame(rows, columns=SUMMARY_COLUMNS, index=texts.index if isinstance(texts, pd.Series) else None)
    return table.astype(Summary.__annotations__)


def fingerprint(terms: tuple[TumorTerm, ...] = ()) -> str:
    """Changes with the reader's code, its tables and a registry's terms. Summaries stored under another are stale."""
    package = resources.files("dac_core.diagnosis")
    files = sorted((*package.iterdir(), *(package / "tables").iterdir()), key=lambda file: file.name)
    texts = [file.read_text(encoding="utf-8") for file in files if file.name.endswith((".py", ".csv"))]
    return hashlib.sha256(repr((texts, tumor_terms(), terms)).encode()).hexdigest()[:16]


def _summary(reading: Reading) -> Summary:
    main = next(iter(reading.tumors), None)
    cancers = {mention.status for mention in reading.mentions if mention.is_cancer}
    sample = set(reading.layout.words.text[:_LANGUAGE_SAMPLE].lower().split())
    return Summary(
        *reading.verdict,
        stated_term=main.lead.name if main else "",
        stated_site=main.subsite[:3] if main else "",
        stated_subsite=main.subsite if main else "",
        stated_histology=main.histology if main else "",
        stated_behavior=main.behavior if main else "",
        stated_laterality=main.laterality if main else "",
        stated_sites=" ".join([main.subsite[:3], *main.other_sites]).strip() if main else "",
        stated_histologies=" ".join([main.histology, *main.other_histologies]) if main else "",
        other_tumors="; ".join(_described(tumor) for tumor in reading.tumors[1:] if tumor.verdict.reportable == "yes"),
        only_metastasis=bool(main and main.metastatic),
        only_history="history" in cancers and cancers <= {"history", "negated"} and not main,
        amended=reading.amended,
        addendum_word=_addendum_word(reading),
        english=len(sample & WORDS["english"]) >= len(sample & WORDS["foreign"]),
    )


def _described(tumor: TermGroup) -> str:
    side = {"1": "right", "2": "left"}.get(tumor.laterality, "")
    codes = ", ".join(filter(None, (f"{tumor.histology}/{tumor.behavior}", tumor.subsite, side)))
    return f"{tumor.lead.name} ({codes})"


def _addendum_word(reading: Reading) -> int:
    words = reading.layout.words
    starts = [words.starts[section.first] + 1 for section in reading.layout.sections if section.kind == "addendum"]
    ends = [words.ends[mention.end - 1] for mention in reading.mentions if mention.section == "addendum"]
    return count_words(words.text[: max(starts + ends)]) if starts else 0


def summarize_in_parallel(texts: pd.Series, *, terms: tuple[TumorTerm, ...] = ()) -> pd.DataFrame:
    """On all cores, if that is worth it. The reader is plain Python, so it takes processes."""
    if sum(map(len, texts)) < _WORTH_THE_START:
        return summarize(texts, terms=terms)
    from joblib import Parallel, delayed

    pieces = (texts.iloc[start : start + _TEXTS_A_PIECE] for start in range(0, len(texts), _TEXTS_A_PIECE))
    summaries: list[pd.DataFrame] = Parallel(n_jobs=-1)(delayed(summarize)(piece, terms=terms) for piece in pieces)
    return pd.concat(summaries)
