import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from scipy.special import softmax

from dac_core.errors import StudyError
from dac_core.models.cnn import finishing
from dac_core.models.cnn.classifier import DESCRIPTION_FILE, WEIGHTS_FILE, load_classifier, save_classifier
from dac_core.models.cnn.finishing import with_groups
from dac_core.models.cnn.frozen import Head
from dac_core.models.cnn.settings import PRESETS
from dac_core.models.cnn.training import train_classifier

from .toy_corpus import corpus

CLASSES = 200


def detectors(labels, seed):
    """A feature for each class, which is high on its reports."""
    noise = torch.rand(len(labels), CLASSES, generator=torch.Generator().manual_seed(seed))
    return torch.nn.functional.one_hot(labels, CLASSES) + 0.2 * noise


@pytest.fixture(scope="module")
def plain():
    return Head(8 * np.eye(CLASSES + 1, CLASSES, dtype=np.float32), np.zeros(CLASSES + 1, dtype=np.float32))


def test_rare_classes_go_into_groups_and_are_still_found(plain):
    common = torch.arange(0, CLASSES, 4)
    head = with_groups(plain, detectors(torch.arange(CLASSES).repeat(30), 0), common.repeat(10))
    grouped = set().union(*head.groups)
    assert (len(grouped), len(head.groups)) == (120, 15)
    assert grouped.isdisjoint(common.tolist())
    fresh = detectors(torch.arange(CLASSES), 1).numpy()
    before, after = (each.logits(fresh @ each.weight.T) for each in (plain, head))
    assert after.argmax(axis=1).tolist() == list(range(CLASSES))
    np.testing.assert_allclose(after[:, [*common, -1]], before[:, [*common, -1]], rtol=1e-6)
    confidences = [softmax(logits, axis=1).max(axis=1)[list(grouped)].mean() for logits in (before, after)]
    assert confidences[1] == pytest.approx(confidences[0], abs=0.05)


@pytest.mark.parametrize(("in_use", "grouped"), [(150, 51), (200, 0)])
def test_groups_take_at_most_a_hundredth_of_the_training_reports(plain, in_use, grouped):
    head = with_groups(plain, detectors(torch.arange(CLASSES), 0), torch.arange(in_use).repeat(3))
    assert sum(map(len, head.groups)) == grouped


@pytest.fixture(scope="module")
def trained():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"_MANY_CLASSES": 2, "_UNGROUPED": 1, "_GROUPS": 1, "_MOST_GROUPED": 0.9}.items():
            patch.setattr(finishing, name, value)
        settings = replace(PRESETS["best"], embedding_width=16, filters=16, specialists=2, epochs=5, learning_rate=0.01)
        return train_classifier(corpus(200, 0), corpus(60, 1), tasks=["site", "side"], settings=settings, seed=0)


def test_the_history_ends_with_the_grouped_model_which_survives_saving(trained, tmp_path):
    classifier, tuning = trained.classifier, corpus(60, 1)
    assert len(classifier.heads["site"].groups) == 1
    logits = classifier.text_logits(tuning["text"])["site"]
    right = np.array(classifier.classes["site"])[logits[:, :-1].argmax(axis=1)] == tuning["site"]
    last = trained.history.query("kept and task == 'site'").iloc[0]
    assert last["accuracy"] == pytest.approx(right.mean())
    assert last["abstention"] == pytest.approx((logits.argmax(axis=1) == logits.shape[1] - 1).mean())
    save_classifier(classifier, tmp_path)
    loaded = load_classifier(tmp_path)
    np.testing.assert_array_equal(loaded.text_logits(tuning["text"])["site"], logits)
    np.testing.assert_array_equal(loaded.text_logits(tuning["text"][7:8])["site"], logits[7:8])


@pytest.mark.parametrize("groups", [[], [[]], [[0, 0]], [[-1]], [[99]], [[0], [1]]])
def test_groups_that_dont_fit_the_model_are_refused(trained, tmp_path, groups):
    save_classifier(trained.classifier, tmp_path)
    file = tmp_path / DESCRIPTION_FILE
    file.write_text(json.dumps(json.loads(file.read_text()) | {"groups": {"site": groups}}))
    with pytest.raises(StudyError, match="damaged"):
        load_classifier(tmp_path)


def test_groups_are_read_as_format_3_stores_them(tmp_path):
    network = {"tasks": ["site"], "embedding_width": 1, "widths": [1], "filters": 1}
    description = {"tokenizer_version": 2, "max_words": 9, "vocabulary": ["lung"], "networks": [network]}
    description |= {"classes": {"site": ["a", "b", "c"]}, "groups": {"site": [[0, 2]]}}
    arrays = {
        "0.trunk.embedding.weight": [[0], [1]],
        "0.trunk.convolutions.0.weight": [[[1]]],
        "0.trunk.convolutions.0.bias": [0],
        "0.heads.0.weight": np.log([[10], [2], [30], [4], [2]]),  # the classes, the group, and abstain
        "0.heads.0.bias": np.zeros(5),
    }
    (tmp_path / DESCRIPTION_FILE).write_text(json.dumps(description))
    save_file({name: np.array(array, dtype=np.float32) for name, array in arrays.items()}, tmp_path / WEIGHTS_FILE)
    [logits] = load_classifier(tmp_path).text_logits(["lung"])["site"]
    assert softmax(logits) == pytest.approx([1 / 8, 2 / 8, 3 / 8, 2 / 8])
