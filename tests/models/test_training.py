from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from dac_core.errors import InputError
from dac_core.models.cnn import learner as learning
from dac_core.models.cnn.network import plain_features
from dac_core.models.cnn.settings import PRESETS, Settings
from dac_core.models.cnn.training import train_classifier

from .toy_corpus import corpus

TINY = Settings(embedding_width=8, filters=8, epochs=3, warmup_epochs=1)


def train_tiny(train=None, tuning=None, *, tasks=("site", "side"), seed=0, **options):
    train, tuning = corpus(20, 0) if train is None else train, corpus(10, 1) if tuning is None else tuning
    return train_classifier(train, tuning, tasks=tasks, settings=TINY, seed=seed, **options)


def score(classifier, reports):
    logits = classifier.logits(classifier.vocabulary.encode(reports["text"]).ids)
    return SimpleNamespace(
        predicted={task: np.array(classifier.classes[task])[logits[task][:, :-1].argmax(axis=1)] for task in logits},
        margin={task: logits[task][:, -1] - logits[task][:, :-1].max(axis=1) for task in logits},
    )


@pytest.fixture(scope="module")
def trained():
    return train_classifier(corpus(160, 0), corpus(40, 1), tasks=["site", "side"], settings=PRESETS["quick"], seed=0)


def test_a_small_corpus_learns_to_answer_what_it_can_and_abstain_on_the_rest(trained):
    reports = corpus(200, 2)
    scores, unanswerable = score(trained.classifier, reports), reports["text"].str.contains("unspecified")
    assert (scores.predicted["site"] == reports["site"])[~unanswerable].mean() > 0.97
    assert (scores.predicted["side"] == reports["side"]).mean() > 0.97
    assert (scores.margin["site"] > 0)[unanswerable].mean() > 0.7
    assert (scores.margin["site"] > 0)[~unanswerable].mean() < 0.05
    assert (scores.margin["side"] > 0).mean() < 0.05


def test_the_kept_row_of_the_history_describes_the_classifier(trained):
    tuning, history = corpus(40, 1), trained.history
    assert list(history) == ["epoch", "task", "alpha", "loss", "accuracy", "abstention", "retained_accuracy", "kept"]
    assert history["alpha"].isna().equals(history["epoch"] <= PRESETS["quick"].warmup_epochs)
    scores, kept = score(trained.classifier, tuning), history[history["kept"]].set_index("task")
    assert list(kept.index) == ["site", "side"]
    assert kept.loc["site", "abstention"] == (scores.margin["site"] > 0).mean()
    assert kept.loc["site", "accuracy"] == (scores.predicted["site"] == tuning["site"]).mean()


def test_the_best_checkpoint_is_restored(monkeypatch):
    costs, biases = iter([0, 1, 2]), []
    measure = learning.Learner.measure

    def measure_and_note(learner, examples):
        biases.append(learner.network.heads[0].bias.tolist())
        return measure(learner, examples)

    monkeypatch.setattr(learning, "shortfall", lambda *_: next(costs))
    monkeypatch.setattr(learning.Learner, "measure", measure_and_note)
    trained = train_tiny(tasks=["site"])
    classifier, history = trained.classifier, trained.history
    assert history["kept"].tolist() == [False, True, False]  # The warm-up can't be chosen.
    assert classifier.heads["site"].bias.tolist() == biases[1] != biases[2]


def test_a_seed_fixes_the_model_and_leaves_torch_as_it_was(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    state, threads = torch.get_rng_state(), torch.get_num_threads()
    first, again, other = (train_tiny(seed=seed).classifier.heads["site"].weight for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
    assert torch.equal(state, torch.get_rng_state())
    assert threads == torch.get_num_threads()


def test_training_on_the_plain_form_takes_the_same_course(monkeypatch):
    fast = train_tiny().history
    monkeypatch.setattr(learning, "fast_features", plain_features)
    np.testing.assert_allclose(train_tiny().history["loss"], fast["loss"], rtol=1e-3)


def test_the_vocabulary_and_classes_come_from_training_alone():
    trained = train_tiny(tuning=corpus(10, 1).assign(text="thymus", site="thymus"))
    classifier, history = trained.classifier, trained.history
    assert "thymus" not in classifier.vocabulary.words + classifier.classes["site"]
    assert (history.loc[history["task"] == "site", "accuracy"] == 0).all()


def test_a_task_of_one_class_is_answered():
    train, tuning = corpus(20, 0).assign(side="left"), corpus(10, 1).assign(side="left")
    scores = score(train_tiny(train, tuning).classifier, tuning)
    assert (scores.predicted["side"] == "left").all()
    assert (scores.margin["side"] < 0).all()


@pytest.mark.parametrize("tuning", [corpus(10, 1).assign(site="", side=""), corpus(10, 1)[:0]])
def test_without_tuning_labels_alpha_stays_and_the_last_epoch_is_kept(tuning):
    history = train_tiny(tuning=tuning).history
    assert history["accuracy"].isna().all()
    assert set(history["alpha"].dropna()) == {TINY.initial_alpha}
    assert history["kept"].equals(history["epoch"] == TINY.epochs)


@pytest.mark.parametrize(
    "train", [corpus(1, 0), corpus(9, 0).assign(text=""), corpus(9, 0).assign(side=["left"] + [""] * 8)]
)
def test_next_to_no_data_still_gives_finite_losses(train):
    assert np.isfinite(train_tiny(train).history["loss"]).all()


def test_a_task_without_training_labels_is_named():
    with pytest.raises(InputError, match="label for side"):
        train_tiny(corpus(20, 0).assign(side=""))


def test_progress_counts_every_step_and_can_cancel():
    calls = []
    train_tiny(progress=lambda *call: calls.append(call))
    assert [call[1:] for call in calls if call[0] == "Training"] == [(done, 15) for done in range(1, 16)]

    def cancel(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_tiny(progress=cancel)


def test_all_wrong_settings_are_named_at_once():
    with pytest.raises(InputError, match=r"filters must be at least 1, not 0\. target_accuracy .* not 97"):
        replace(TINY, filters=0, target_accuracy=97)
