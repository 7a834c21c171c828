import gzip

import numpy as np
import pytest

from dac_core.errors import InputError
from dac_core.models.cnn.word_vectors import read_word_vectors

WORDS = ("lung", "côté", "absent", "her2")
ROWS = {"Lung": [9, 9], "lung": [1, -1], "LUNG": [8, 8], "other": [7, 7], "côté": [-1, 1], "HER2": [1, 1]}
GLOVE = "".join(f"{word} {first} {second}\n" for word, (first, second) in ROWS.items()).encode()
BINARY = b"6 2\n" + b"".join(f"{word} ".encode() + np.array(row, "<f4").tobytes() + b"\n" for word, row in ROWS.items())

GOOD = {
    "glove.txt": GLOVE,
    "spaced.txt": GLOVE + b". . . 3 3\n",
    "word2vec.vec": b"6 2\n" + GLOVE.replace(b"\n", b" \n"),
    "notepad.txt": b"\xef\xbb\xbf6 2\r\n" + GLOVE.replace(b"\n", b"\r\n") + b"\r\n",
    "glove.txt.gz": gzip.compress(GLOVE, mtime=0),
    "word2vec.bin": BINARY,
    "word2vec.BIN.gz": gzip.compress(BINARY, mtime=0),
}
BAD = {
    "empty.txt": (b"", "not a whole"),
    "prose.txt": (b"these are not numbers\n", "not a whole"),
    "ragged.txt": (GLOVE + b"more 1\n", "not a whole"),
    "nan.txt": (GLOVE + b"absent nan 1\n", "not a whole"),
    "cut.vec": (b"7 2\n" + GLOVE, "not a whole"),
    "cut.bin": (BINARY[:-3], "not a whole"),
    "wide.bin": (b"1 99999999999\n", "not a whole"),
    "binary.txt": (BINARY, r"ends in \.bin"),
    "cut.txt.gz": (GOOD["glove.txt.gz"][:-12], "Can't read"),
    "foreign.txt": (b"poumon 1 2\n", "no word"),
}


@pytest.mark.parametrize("name", GOOD)
def test_every_form_gives_the_same_vectors(tmp_path, name):
    (tmp_path / name).write_bytes(GOOD[name])
    vectors = read_word_vectors(tmp_path / name, WORDS)
    assert vectors.ids.tolist() == [1, 2, 4]
    assert vectors.values.tolist() == [[1, -1], [-1, 1], [1, 1]]


@pytest.mark.parametrize("name", BAD)
def test_a_bad_file_is_named_with_its_fault(tmp_path, name):
    content, message = BAD[name]
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message) as raised:
        read_word_vectors(tmp_path / name, WORDS)
    assert name in str(raised.value)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"Can't read .*nowhere\.txt"):
        read_word_vectors(tmp_path / "nowhere.txt", WORDS)
