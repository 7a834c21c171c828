from dataclasses import replace

import numpy as np
import pytest
import torch

from dac_core.errors import InputError
from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import Target
from dac_core.explain.masks import draw_masks
from dac_core.models.cnn.abstention import MISSING
from dac_core.models.cnn.classifier import load_classifier, save_classifier
from dac_core.models.cnn.examples import Examples
from dac_core.models.cnn.network import Network
from dac_core.models.cnn.settings import SCHEMES, Settings
from dac_core.models.cnn.training import train_classifier
from dac_core.models.tokens import UNKNOWN

from .toy_corpus import corpus

SMALL = Settings(
    embedding_width=16, filters=16, widths=(1, 3), dropout=0.1, epochs=4, warmup_epochs=2, fine_epochs=6,
    learning_rate=0.03, initial_alpha=0.4,
)  # fmt: skip


@pytest.fixture(scope="module")
def fit():
    """Kidney reports have no side, so a coarse stage never sees that site."""

    def reports(count, seed):
        whole = corpus(count, seed)
        return whole.assign(side=whole["side"].mask(whole["site"] == "kidney", ""), text="the " + whole["text"])

    def fit(train=None, **changes):
        train, settings = reports(120, 0) if train is None else train, replace(SMALL, **changes)
        return train_classifier(train, reports(40, 1), tasks=["site", "side"], settings=settings, seed=0)

    return fit


@pytest.fixture(scope="module")
def coarse_to_fine(fit):
    return fit(scheme="coarse-to-fine", remove_stop_words=True)


def logits_of(classifier, texts):
    return classifier.logits(classifier.vocabulary.encode(texts).ids)


def test_the_fine_stage_learns_a_site_that_the_coarse_stage_never_saw(coarse_to_fine):
    classifier, history, notes = coarse_to_fine.classifier, coarse_to_fine.history, coarse_to_fine.notes
    reports = corpus(100, 2)
    unanswerable, logits = reports["text"].str.contains("unspecified"), logits_of(classifier, reports["text"])["site"]
    answers = np.array([*classifier.classes["site"], "abstain"])[logits.argmax(axis=1)]
    assert (answers == reports["site"])[~unanswerable].mean() > 0.95
    assert (answers == "abstain")[unanswerable].mean() > 0.5
    accuracy = history[history["task"] == "site"].set_index("epoch")["accuracy"]
    assert accuracy[SMALL.epochs] < 0.75 < accuracy.iloc[-1]
    assert "only the fine stage saw: 1 of site." in notes[0]


def test_each_task_starts_from_its_own_copy_of_the_coarse_network(fit):
    first, second = fit(scheme="coarse-to-fine", fine_epochs=1).classifier.networks
    assert (first.tasks, second.tasks) == (("site",), ("side",))
    embeddings = [network.trunk.embeddings.flatten() for network in (first, second)]
    assert 0.5 < np.corrcoef(embeddings)[0, 1] < 0.9999


def test_the_history_runs_through_both_stages_and_keeps_a_fine_epoch(coarse_to_fine):
    history = coarse_to_fine.history
    assert history["epoch"].tolist() == [epoch for epoch in range(1, 11) for _ in ("site", "side")]
    assert history["alpha"].notna().equals(history["epoch"] > 7)
    assert sorted(history.loc[history["kept"] & (history["epoch"] > 7), "task"]) == ["side", "site"]
    assert history["kept"].sum() == 2


@pytest.mark.parametrize("complete", [0, 9])
def test_too_few_complete_reports_are_refused_with_the_task_to_drop(fit, complete):
    train = corpus(40, 0)
    train.loc[:29, "site"], train.loc[30 + complete :, "side"] = "", ""
    with pytest.raises(InputError, match=rf"{complete} of the 40 .* such as site"):
        fit(train, scheme="coarse-to-fine")


def test_a_saved_model_of_several_trunks_is_explained_exactly(coarse_to_fine, tmp_path):
    save_classifier(coarse_to_fine.classifier, tmp_path)
    classifier, text = load_classifier(tmp_path), "The tumor of the left lung is seen at the margin"
    assert classifier.vocabulary == coarse_to_fine.classifier.vocabulary
    ids = classifier.vocabulary.tokenize(text).ids
    assert len(ids) == 5
    masks = draw_masks(len(ids), 64, np.random.default_rng(0))
    masked = torch.from_numpy(np.where(masks.to_array(), ids, UNKNOWN)).long()
    with torch.no_grad():
        site, side = (
            Network.from_frozen(network)(masked, torch.full((64,), 5)) for network in coarse_to_fine.classifier.networks
        )
    expected = [site["site"].softmax(dim=1)[:, -1], side["side"].softmax(dim=1)[:, 0]]
    found = MaskedNetwork(classifier, ids, [Target("site", "abstain"), Target("side", "left")])(masks)
    np.testing.assert_allclose(found[:, :64], torch.stack(expected), atol=1e-5)


def test_single_task_networks_share_nothing(fit):
    train = corpus(20, 0)
    first, other = (
        fit(frame, scheme="single-task").classifier
        for frame in (train, train.assign(side=train["side"].to_numpy()[::-1]))
    )
    assert [network.tasks for network in first.networks] == [("site",), ("side",)]
    assert np.array_equal(first.trunks[0].embeddings, other.trunks[0].embeddings)


@pytest.mark.parametrize("scheme", SCHEMES)
def test_a_network_without_abstention_answers_every_text(fit, scheme):
    trained = fit(corpus(20, 0), scheme=scheme, abstain=False)
    classifier, history = trained.classifier, trained.history
    assert history["alpha"].isna().all()
    assert (history["abstention"] == 0).all()
    assert history.groupby("task")["kept"].sum().eq(1).all()
    for logits in logits_of(classifier, ["", "unheard of", "unspecified " * 99, "left lung right kidney"]).values():
        margins = logits[:, -1] - logits[:, :-1].max(axis=1)
        assert np.isfinite(margins).all()
        assert (margins < -19).all()


def test_class_weights_give_each_class_the_same_total():
    examples = Examples([[]] * 5, {"site": torch.tensor([0, 0, MISSING, 2, 0])})
    np.testing.assert_allclose(examples.class_weights("site"), [2 / 3, 2 / 3, 0, 2, 2 / 3])


def test_class_weights_lift_a_rare_class_to_even_odds(fit):
    train = corpus(120, 0).assign(text="tumor seen", side=["left"] * 108 + ["right"] * 12)
    odds = []
    for weighted in (False, True):
        classifier = fit(train, abstain=False, warmup_epochs=3, class_weights=weighted).classifier
        left, right, _ = logits_of(classifier, ["tumor seen"])["side"][0]
        odds.append(left - right)
    assert odds == pytest.approx([np.log(9), 0], abs=0.6)


def test_training_starts_from_the_embeddings_file_and_keeps_only_its_name(fit, tmp_path):
    path = tmp_path / "glove.txt"
    path.write_text("lung 1 -1 1\nleft -1 -1 1\nthymus 5 5 5\n")
    trained = fit(corpus(20, 0), embeddings=str(path), learning_rate=1e-9)
    classifier, notes = trained.classifier, trained.notes
    rows = classifier.trunks[0].embeddings[classifier.vocabulary.ids(["lung", "left"])]
    np.testing.assert_allclose(rows, 0.2 * np.array([[1, -1, 1], [-1, -1, 1]]), atol=1e-5)
    assert notes[0] == "The embeddings file has 2 of the model's 10 words."
    assert replace(SMALL, embeddings=str(path)).as_record()["embeddings"] == "glove.txt"
