"""The compiled loops, each against a plain form of the same rule."""

import random
import re
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest

from dac_core.diagnosis import matching
from dac_core.diagnosis.lexicon import lexicon
from dac_core.diagnosis.matching import KeySet, Phrases, PieceMemo, cut, keys_of

LETTERS = r"[0-9A-Za-zÀ-ÖØ-öø-\u02af\u0300-\u1fff\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a]+"
WORD = re.compile(
    rf"({LETTERS}+(?:[\xad\u200b-\u200d\u2060]+{LETTERS}|\.(?<=\d\.)\d+|:(?<=\d:)[03]0\b|['’][sStT]\b)*+)"
)
BITS = [*"a1Zé.:'’st_ -\n\xad\u200b\u0301\ufb01\uff15\u0663²×中😀\x00\ud800", ":30", ":00", ".5", "'s", "n't"]


def random_texts(count, most_bits):
    draw = random.Random(0)
    return ["".join(draw.choices(BITS, k=draw.randint(0, most_bits))) for _ in range(count)]


def test_a_text_is_cut_as_the_pattern_of_a_word_would_cut_it():
    keys_of_pieces = {}
    for text in random_texts(4000, 12):
        edges, keys = cut(text)
        pieces = [text[start:end] for start, end in pairwise(edges)]
        assert pieces == WORD.split(text)
        for piece, key in zip(pieces, keys.tolist(), strict=True):
            assert keys_of_pieces.setdefault(piece, key) == key
    assert len(set(keys_of_pieces.values())) == len(keys_of_pieces)


def test_a_memo_that_overflows_gives_the_same_to_several_threads(monkeypatch):
    monkeypatch.setattr(matching, "_MEMO_SLOTS", 16)
    memo, texts = PieceMemo(str.upper, len), random_texts(600, 60)
    with ThreadPoolExecutor(4) as threads:
        for text, (_, numbers, spelled) in zip(texts, threads.map(memo.read, texts), strict=True):
            pieces = WORD.split(text)
            assert spelled == [word.upper() for word in pieces[1::2]]
            assert numbers[1::2].tolist() == keys_of(spelled).tolist()
            assert numbers[::2].tolist() == list(map(len, pieces[::2]))


def test_an_interrupted_reading_leaves_no_word_half_learnt():
    def spell(word):
        if not interrupted:
            interrupted.append(word)
            raise KeyboardInterrupt
        return word.lower()

    interrupted, memo = [], PieceMemo(spell, len)
    with pytest.raises(KeyboardInterrupt):
        memo.read("No Carcinoma")
    assert memo.read("No Carcinoma")[2] == ["no", "carcinoma"]


def test_a_set_of_keys_tells_where_its_words_stand():
    words = [str(number) for number in range(500)]
    assert KeySet(keys_of(words[::7])).places_in(keys_of(words)) == list(range(0, 500, 7))


def test_the_longest_phrase_is_found_at_each_place():
    draw = random.Random(0)
    listed = ["".join(draw.choices("abcd", k=draw.randint(1, 4))) for _ in range(25)]
    phrases = Phrases(listed, [(phrase, number) for number, phrase in enumerate(listed)])
    longest_first = re.compile("|".join(sorted(listed, key=len, reverse=True)))
    for _ in range(300):
        text = "".join(draw.choices("abcde,", k=draw.randint(0, 30)))
        places = [at for at, letter in enumerate(text) if letter != ","]
        parted = np.array([text[at - 1] == "," for at in places], dtype=np.int64)
        marks = phrases.find(keys_of(text.replace(",", "")), parted)
        found = [(places[mark.first], mark.end - mark.first, mark.kind, mark.value) for mark in marks]
        assert found == [
            (each.start(), len(each[0]), each[0], listed.index(each[0])) for each in longest_first.finditer(text)
        ]


def test_words_that_are_parted_or_joined_keep_their_offsets_and_keys():
    words = lexicon().splitter.split("Invasivecarcinoma, in situ; adeno-\ncarcinoma, non small coll ductalcarcinoma")
    written = [words.written(at, at + 1) for at in range(len(words.spelled))]
    assert written[:4] == ["Invasive", "carcinoma", "in situ", "adeno-\ncarcinoma"]
    assert written[-2:] == ["ductal", "carcinoma"]
    assert words.spelled[:4] == ["invasive", "carcinoma", "insitu", "adenocarcinoma"]
    assert words.keys.tolist() == keys_of(words.spelled).tolist()
    assert words.gaps == words.gap_bits.tolist()
    assert len(words.gaps) == len(written) + 1


def test_texts_are_spelled_together_as_they_are_apart():
    splitter, texts = lexicon().splitter, ["in", "situ", "", "non", "small cell", "carcinoma in-", "situ (DCIS)"]
    assert splitter.spell_each(texts) == [splitter.split(text).spelled for text in texts]
