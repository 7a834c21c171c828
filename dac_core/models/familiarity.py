"""Telling a report from other text.

A network answers whatever it is given, and can be sure of a recipe. So a text is held when too few of its content
words are among those that training met most often, or that its lessons taught.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dac_core.models.record import FamiliarityRecord
from dac_core.models.tokens import UNKNOWN, TokenIds, Vocabulary

_COMMON_WORDS = 1000
_HIGHEST_FLOOR = 0.3


def fit_familiarity(
    vocabulary: Vocabulary, training_reports: Sequence[TokenIds], lesson_words: Sequence[str]
) -> FamiliarityRecord:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    stop_word_ids = tuple(i for i, word in enumerate(vocabulary.words, start=1) if word in ENGLISH_STOP_WORDS)
    taught = set(lesson_words)
    lesson_word_ids = tuple(
        i for i, word in enumerate(vocabulary.words, start=1) if word in taught and i > _COMMON_WORDS
    )
    record = FamiliarityRecord(
        stop_word_ids=stop_word_ids, common_words=_COMMON_WORDS, floor=0, lesson_word_ids=lesson_word_ids
    )
    typical = float(np.median(familiar_shares(vocabulary, record, training_reports)))
    return record.model_copy(update={"floor": min(typical / 2, _HIGHEST_FLOOR)})


def familiar_shares(
    vocabulary: Vocabulary, record: FamiliarityRecord, reports: Sequence[TokenIds]
) -> NDArray[np.float64]:
    """For each report, the share of its content words that are common in training."""
    content = vocabulary.is_wordy.copy()
    content[list(record.stop_word_ids)] = False
    common = content.copy()
    common[UNKNOWN] = False
    common[record.common_words + 1 :] = False
    common[list(record.lesson_word_ids)] = content[list(record.lesson_word_ids)]
    count = np.count_nonzero
    return np.array([count(common.take(ids)) / (count(content.take(ids)) or 1) for ids in reports])
