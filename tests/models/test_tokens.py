# ruff: noqa: RUF001
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dac_core.models.tokens import STOP_WORDS, UNKNOWN, Vocabulary, count_words, split_words

AWKWARD = "aAbB12٣²..._ -\n\0ΣσςİıßéÉ\u0301µ\ud800漢😀𝟑\xad\x02\ufffeﬁ½™"
TEXTS = st.lists(st.text(AWKWARD, max_size=12) | st.text("aB12. ", max_size=20) | st.text(max_size=8), max_size=8)


def assert_encodes_like_the_plain_form(vocabulary, texts):
    encoded = vocabulary.encode(texts)
    assert [ids.tolist() for ids in encoded.ids] == [vocabulary.ids(vocabulary.split(text)).tolist() for text in texts]
    assert encoded.word_counts.tolist() == [len(vocabulary.spans(text)) for text in texts]
    assert all(ids.dtype == np.int32 for ids in encoded.ids)


def test_digits_sides_and_negations_are_words():
    assert split_words("No LEFT mass, <2.5cm; grade 2. pT1_a") == [
        "no",
        "left",
        "mass",
        "2.5",
        "cm",
        "grade",
        "2",
        "pt1",
        "a",
    ]


@settings(max_examples=200)
@given(known=TEXTS, other=TEXTS, max_words=st.integers(1, 9))
@example(known=["1.2.3 a1.5b 1. .5 1.𝟑", "ΟΔΟΣ İS"], other=["1", ".5", "a", "b"], max_words=9)
def test_compiled_encoding_equals_the_plain_form(known, other, max_words):
    assert_encodes_like_the_plain_form(Vocabulary.fit(known, max_words=max_words, min_reports=1), known + other)


def test_every_alphabet_encodes_like_the_plain_form():
    codes = [*range(0x3100), *range(0x3100, sys.maxunicode, 997)]
    texts = [f"{character} a{character} {character}.1 1.{character}" for character in map(chr, codes)]
    vocabulary = Vocabulary.fit(texts[::2], min_reports=1)
    assert_encodes_like_the_plain_form(vocabulary, texts)
    assert_encodes_like_the_plain_form(replace(vocabulary, tokenizer_version=1), texts)


COMMONEST_FIRST = Vocabulary(("no", "carcinoma", "non", "small", "infiltrating", "lesion", "nonsmall", "noma"))


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        (["Inﬁltrating", "car\xadci\xadnoma"], "infiltrating carcinoma"),
        (["le\u0301sion", "Lésion", "cafe\u0301"], "lesion lesion cafe"),
        *(([f"Carci{mark}noma", "no"], "carcinoma no") for mark in ("-\n", "- \r\n  ", "\xad\n", "\ufffe", "\x02")),
        (["chole-\ncystitis"], "cholecystitis"),
    ],
)
def test_typeset_words_read_as_the_plain_ones_and_keep_their_offsets(written, plain):
    text = ", ".join(written)
    tokens = COMMONEST_FIRST.tokenize(text)
    assert COMMONEST_FIRST.split(text) == plain.split()
    assert [text[start:end] for start, end in tokens.spans] == written
    assert tokens.ids.tolist() == COMMONEST_FIRST.encode([text]).ids[0].tolist()


@pytest.mark.parametrize("text", ["non-\nsmall", "non\ufffesmall", "excision-\nno", "2-\n3", "carci-noma", "no™ 1½"])
def test_a_hyphen_between_two_words_joins_nothing(text):
    assert len(COMMONEST_FIRST.split(text)) == 2
    assert [text[start:end] for start, end in COMMONEST_FIRST.spans(text)] == COMMONEST_FIRST.split(text)


def test_the_first_version_reads_the_text_as_written():
    words = replace(COMMONEST_FIRST, tokenizer_version=1).split("Inﬁltrating carci-\nnoma le\u0301sion é")
    assert words == ["inﬁltrating", "carci", "noma", "le", "sion", "é"]


def test_words_past_the_limit_are_counted_and_not_read():
    vocabulary = Vocabulary(("left", "lung"), max_words=3)
    encoded = vocabulary.encode(["Left upper LUNG left lung", ""])
    assert [ids.tolist() for ids in encoded.ids] == [[1, UNKNOWN, 2], []]
    assert encoded.word_counts.tolist() == [5, 0]
    assert vocabulary.tokenize("Left upper LUNG left lung").unread_from == 16


def test_a_capped_vocabulary_keeps_the_words_of_most_reports():
    texts = ["a b c d d d", "a b c", "c b", "c"]
    assert Vocabulary.fit(texts).words == ("c", "b", "a")
    assert Vocabulary.fit(texts, max_size=2).words == ("c", "b")


@pytest.mark.parametrize("ending", ["", " 漢"])  # The second takes the plain path.
def test_stop_words_are_passed_over_but_count_toward_the_limit(ending):
    text = "There is NO tumor in the left lobe, and grade I is not of 2 kinds" + ending
    vocabulary = Vocabulary.fit([text, text], max_words=15, stop_words=STOP_WORDS)
    tokens, read = vocabulary.tokenize(text), ["NO", "tumor", "in", "left", "lobe", "grade", "I", "not", "2"]
    assert [text[start:end] for start, end in tokens.spans] == read
    assert [vocabulary.words[token - 1] for token in tokens.ids] == [word.lower() for word in read]
    assert (
        vocabulary.encode([text]).ids[0].tolist() == vocabulary.ids(split_words(text)).tolist() == tokens.ids.tolist()
    )
    assert tokens.unread_from == text.index("kinds")


def test_words_are_counted_without_a_vocabulary():
    assert count_words(["Grade 2, 2.5 cm", "", "?", "İki 細胞 " * 2000]).tolist() == [4, 0, 0, 4000]
