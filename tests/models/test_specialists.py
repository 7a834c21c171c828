from dataclasses import replace

import numpy as np
import pytest
import torch

from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import Target
from dac_core.explain.masks import draw_masks
from dac_core.models.cnn import finishing, learner
from dac_core.models.cnn.abstention import MISSING, UNSEEN
from dac_core.models.cnn.classifier import load_classifier, save_classifier
from dac_core.models.cnn.examples import Examples
from dac_core.models.cnn.finishing import fit_abstention, fit_shares, own_threshold
from dac_core.models.cnn.network import Network, fast_features, plain_features
from dac_core.models.cnn.settings import PRESETS, Settings
from dac_core.models.cnn.specialists import (
    Specialist,
    feature_floors,
    specialties,
    spelling_pieces,
)
from dac_core.models.cnn.training import train_classifier
from dac_core.models.tokens import UNKNOWN, Batch

from .toy_corpus import corpus

SMALL = replace(PRESETS["best"], embedding_width=16, filters=16, specialists=2, epochs=5, learning_rate=0.01)


def fit(train, tuning, **changes):
    return train_classifier(train, tuning, tasks=["site", "side"], settings=replace(SMALL, **changes), seed=0)


def answers(classifier, reports):
    logits = classifier.logits(classifier.vocabulary.encode(reports["text"]).ids)
    return {task: np.array([*classifier.classes[task], "abstain"])[logits[task].argmax(axis=1)] for task in logits}


@pytest.fixture(scope="module")
def trained():
    return fit(corpus(240, 0), corpus(100, 1))


def test_specialists_answer_what_they_can_and_abstain_on_the_rest(trained):
    reports = corpus(200, 2)
    given, unanswerable = answers(trained.classifier, reports), reports["text"].str.contains("unspecified")
    assert (given["site"] == reports["site"])[~unanswerable].mean() > 0.97
    assert (given["site"] == "abstain")[unanswerable].mean() > 0.6
    assert (given["side"] == reports["side"]).all()


def test_the_last_row_of_the_history_is_the_finished_model(trained):
    tuning, history = corpus(100, 1), trained.history
    assert history["epoch"].tolist() == [epoch for epoch in range(1, 7) for _ in ("site", "side")]
    assert history["kept"].equals(history["epoch"] == 6)
    given, kept = answers(trained.classifier, tuning)["site"], history[history["kept"]].set_index("task").loc["site"]
    assert kept["abstention"] == (given == "abstain").mean()
    assert kept["retained_accuracy"] == (given == tuning["site"])[given != "abstain"].mean() >= SMALL.target_accuracy


@torch.no_grad()
def test_saved_specialists_are_explained_exactly(trained, tmp_path):
    save_classifier(trained.classifier, tmp_path)
    classifier = load_classifier(tmp_path)
    ids = classifier.vocabulary.tokenize("left lung tumor margin unspecified kidney seen right").ids
    masks = draw_masks(len(ids), 64, np.random.default_rng(0))
    masked = torch.from_numpy(np.where(masks.to_array(), ids, UNKNOWN)).long(), torch.full((64,), len(ids))
    logits = torch.stack(
        [Network.from_frozen(network)(*masked)["site"] for network in trained.classifier.networks]
    ).mean(dim=0)
    found = MaskedNetwork(classifier, ids, [Target("site", "breast"), Target("site", "abstain")])(masks)
    np.testing.assert_allclose(found[:, :64], logits.softmax(dim=1)[:, [0, -1]].T, atol=1e-5)


def test_threads_give_the_same_model_as_one_core(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    threaded = fit(corpus(20, 0), corpus(10, 1)).classifier
    monkeypatch.setattr(learner, "run_parallel", lambda job, items: [job(item) for item in [*items][::-1]][::-1])
    np.testing.assert_array_equal(
        fit(corpus(20, 0), corpus(10, 1)).classifier.heads["site"].weight, threaded.heads["site"].weight
    )


@pytest.mark.parametrize("train", [corpus(1, 0), corpus(9, 0).assign(text=""), corpus(9, 0).assign(side="left")])
@pytest.mark.parametrize("tuning", [corpus(0, 1), corpus(3, 1).assign(site="thymus")])
def test_next_to_no_data_still_gives_finite_logits(train, tuning):
    for head in fit(train, tuning).classifier.heads.values():
        assert np.isfinite(head.weight).all()
        assert np.isfinite(head.bias).all()


@pytest.mark.parametrize("floor", [-1, 0.4])
@pytest.mark.parametrize("features_of", [fast_features, plain_features])
@torch.no_grad()
def test_folding_changes_no_logit(make_trunk, make_reports, features_of, floor):
    pieces = spelling_pieces([first + "tumor" + last for first in "abcdef" for last in "abcdefghij"][:59])
    specialist = Specialist(Network(make_trunk(), {"site": 4}), pieces, floor)
    specialist.trunk.embedding.piece_vectors.normal_()
    for _ in range(40):
        specialist.classify(features_of(specialist.trunk, Batch.of(make_reports([30] * 8))))
    batch = Batch.of(make_reports([1, 2, 5, 30, 200]))
    before = specialist.eval().classify(features_of(specialist.trunk, batch))["site"]
    folded = Network.from_frozen(specialist.folded())
    after = folded.classify(plain_features(folded.trunk, batch))["site"]
    np.testing.assert_allclose(after, before, atol=1e-4)


def test_the_floor_leaves_most_filters_silent(trained):
    dense = fit(corpus(240, 0), corpus(100, 1), feature_floor=-1, epochs=2, warmup_epochs=0, abstain=False).classifier
    reports = dense.vocabulary.encode(corpus(100, 2)["text"]).ids
    assert (trained.classifier.features(reports) > 0).mean() < 0.5 < (dense.features(reports) > 0).mean()
    assert not (answers(dense, corpus(100, 2))["site"] == "abstain").any()


def test_one_specialist_of_subsite_and_one_of_histology_stay_dense():
    assert feature_floors(["site", "histology"], replace(SMALL, specialists=4)) == [0.4, -1, 0.4, 0.4]
    assert feature_floors(["subsite", "site", "histology"], replace(SMALL, specialists=4)) == [-1, 0.4, -1, 0.4]
    assert feature_floors(["site"], SMALL) == [0.4, 0.4]


def test_a_task_of_many_classes_keeps_the_networks_with_most_say(monkeypatch):
    monkeypatch.setattr(finishing, "_MANY_CLASSES", 2)
    classifier = fit(corpus(120, 0), corpus(60, 1), specialists=4, epochs=3, warmup_epochs=0).classifier
    say = {task: [task in network.tasks for network in classifier.networks] for task in classifier.tasks}
    assert (sum(say["site"]), sum(say["side"])) == (3, 4)
    assert say["site"][::2] == [True, True]  # its own specialists


@pytest.mark.parametrize("alpha", [0.1, 0.4])
def test_the_abstain_output_minimizes_the_abstention_loss(alpha):
    """With nothing to tell reports apart, the loss is least where 1 - p = alpha / CE."""
    features, labels = torch.ones(40, 3), torch.tensor([0, 1, MISSING, MISSING] * 10)
    weight, bias = fit_abstention(features, labels, torch.zeros(2, 3), torch.zeros(2), alpha)
    answering = torch.sigmoid(np.log(2) - (features[0] @ weight + bias))
    assert float(answering) == pytest.approx(alpha / np.log(2), abs=0.01)


def test_misspellings_share_pieces_and_numbers_share_none():
    pieces = spelling_pieces(["carcinoma", "carcinorna", "carcinomas", "lung", "81401", "81402", "81403"])
    alike = (pieces @ pieces.T).toarray()
    assert alike[1, 1] == pytest.approx(1)
    assert alike[1, 2] > 0.9
    assert not alike[[UNKNOWN, 4, 5, 6, 7]].any()


def test_passages_are_left_out_whole_and_in_order():
    settings = Settings(passage_dropout=0.25, word_dropout=0)
    batch, _ = Examples([np.arange(20_000, dtype=np.int32)], {}).draw(np.array([0]), settings, np.random.default_rng(0))
    assert len(batch.ids) == pytest.approx(15_000, rel=0.05)
    assert (np.diff(batch.ids) % 20 == 1).all()


@pytest.mark.parametrize(
    ("tasks", "networks", "expected"),
    [("ab", 3, ["a", "b", "a"]), ("abc", 3, ["a", "b", "c"]), ("abc", 2, ["ac", "b"])],
)
def test_every_task_has_a_specialist(tasks, networks, expected):
    assert specialties(tasks, networks) == expected


def test_shares_undo_overconfidence_and_silence_a_network_that_guesses():
    labels, usual = torch.tensor([0] * 900 + [1] * 100 + [MISSING, UNSEEN]), torch.tensor([0.5, 0.5])
    too_sure = torch.tensor([[3 * np.log(9), 0]] * 1002, dtype=torch.float32)
    real = torch.stack([too_sure, 5 * torch.randn(1002, 2, generator=torch.Generator().manual_seed(0))], dim=2)
    assert fit_shares(real, labels, usual).tolist() == pytest.approx([1 / 3, 0], abs=0.04)
    assert torch.equal(fit_shares(real[:0], labels[:0], usual), usual)


@pytest.mark.parametrize(
    ("margins", "labels", "cap", "expected"),
    [
        ([1, 2, 3, 4, 5], [0, 0, 0, 1, 1], 0.5, 3.5),
        ([1, 2, 3, 4, 5], [0, UNSEEN, 1, 1, 1], 0.5, 3.5),  # the cap wins
        ([1, 2, 3, 3, 5], [0, 0, 0, 1, 1], 0.9, 2.5),  # equal margins stay together
        ([-3, -2, 9], [0, 0, MISSING], 0.5, 0),
        ([1, 2], [1, 1], 0, 2.01),
    ],
)
def test_the_threshold_retains_the_most_reports_that_meet_the_target(margins, labels, cap, expected):
    logits = torch.tensor([[0.0, -1.0, margin] for margin in margins])
    assert own_threshold(logits, torch.tensor(labels), Settings(max_abstention=cap)) == pytest.approx(expected)
