import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from dac_core.models.tokens import split_words
from dac_core.store import word_index as word_search
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing, index_file
from dac_core.workflows.batches import add_batch
from dac_core.workflows.read import read_reports

WORDS = ["no", "node", "Nodes", "lymph", "2.5", "2", "x", "é", "Ödem", "z", "細胞", "𠀀", "z𠀀"]
PHRASES = [*WORDS, "nod", "ö", "q", "lymph no", "no no", "x lymph node", "node lymph", "2 5", "lymph q", "q lymph"]


def stands_in(words, phrase, whole):
    return f" {' '.join(split_words(phrase))}{' ' * whole}" in f" {' '.join(words)} "


@pytest.fixture
def study(tmp_path):
    return StudyFolder(shutil.copytree(Path(__file__).parent / "formats" / "1", tmp_path / "study"))


def with_batch(study, texts):
    file = study.path.parent / "new.csv"
    pd.DataFrame({"report_id": "A", "text": texts}).to_csv(file, index=False)
    batch = add_batch(study, read_reports(file), title="New")
    return StudyFolder(study.path), batch.name


@pytest.mark.parametrize("whole", [False, True])
@pytest.mark.parametrize("unread_too", [False, True])
def test_the_index_finds_what_a_plain_search_finds(study, monkeypatch, whole, unread_too):
    monkeypatch.setattr(word_search, "_REPORTS_AT_ONCE", 7)
    dice, limit = random.Random(0), study.model.max_words
    texts = [" ".join(dice.choices(WORDS, k=dice.randrange(9))) for _ in range(60)] + ["?"] * 14
    texts += [f"{'benign ' * (limit - before)}x lymph node" for before in range(5)]
    study, batch = with_batch(study, texts)
    searched = [split_words(text)[: None if unread_too else limit] for text in texts]
    found = containing(study, batch, PHRASES, whole=whole, unread_too=unread_too)
    assert found.to_numpy().tolist() == [[stands_in(words, phrase, whole) for phrase in PHRASES] for words in searched]


def test_a_phrase_does_not_run_from_one_report_into_the_next(study):
    study, batch = with_batch(study, ["one lymph", "node two"])
    assert containing(study, batch, ["lymph node", "?", "node"]).sum().tolist() == [0, 0, 1]


def test_a_new_batch_is_indexed_at_once_and_a_damaged_index_is_made_again(study):
    study, batch = with_batch(study, ["lymph node", "breast"])
    whole = index_file(study, batch).read_bytes()
    index_file(study, batch).write_bytes(whole[:100])
    assert containing(study, batch, ["node"])["node"].tolist() == [True, False]
    assert index_file(study, batch).read_bytes() == whole


def test_a_study_whose_cache_cannot_be_written_is_searched_all_the_same(study):
    (study.path / "cache").write_text("in the way")
    found = containing(study, "training", ["breast", "left lung"])
    (study.path / "cache").unlink()
    assert found["breast"].any()
    assert found.equals(containing(study, "training", ["breast", "left lung"]))
