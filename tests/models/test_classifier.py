import json
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from dac_core.errors import StudyError
from dac_core.models.cnn.classifier import DESCRIPTION_FILE, WEIGHTS_FILE, load_classifier, save_classifier
from dac_core.models.cnn.frozen import BIG_BATCH
from dac_core.models.cnn.network import Network, device_features, plain_features
from dac_core.models.tokens import Batch

LENGTHS = [0, 1, 2, 3, 4, 5, 4500, 33]


@torch.no_grad()
def test_logits_are_the_mean_of_the_plain_networks(classifier, make_reports):
    reports = make_reports(LENGTHS)
    networks = map(Network.from_frozen, classifier.networks)
    first, second = (network.classify(plain_features(network.trunk, Batch.of(reports))) for network in networks)
    logits = classifier.logits(reports)
    np.testing.assert_allclose(logits["site"], first["site"], atol=1e-5)
    np.testing.assert_allclose(logits["côté"], (first["côté"] + second["côté"]) / 2, atol=1e-5)


def test_a_prediction_does_not_depend_on_its_batch(classifier, make_reports, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    reports = make_reports(LENGTHS)
    alone = np.vstack([classifier.logits([report])["site"] for report in reports])
    np.testing.assert_array_equal(classifier.logits(reports[::-1])["site"][::-1], alone)
    crowd = make_reports([9] * 2045)  # so that the reports straddle two batches, and use the whole vocabulary's table
    np.testing.assert_array_equal(classifier.logits(crowd + reports)["site"][len(crowd) :], alone)


def test_no_reports_give_no_rows(classifier):
    assert classifier.features([]).shape == (0, 68)
    assert classifier.logits([])["site"].shape == (0, 21)


@pytest.mark.parametrize("token", [-1, 60])
def test_an_id_of_another_vocabulary_is_refused(classifier, token):
    with pytest.raises(IndexError):
        classifier.logits([np.array([token], dtype=np.int32)])


def test_threads_get_their_own_answers(classifier, make_reports):
    batches = [make_reports([20 + count] * count) for count in (1, BIG_BATCH, 7, BIG_BATCH + 1, 2)] * 4
    with ThreadPoolExecutor(5) as threads:
        together = list(threads.map(classifier.logits, batches))
    for batch, logits in zip(batches, together, strict=True):
        np.testing.assert_array_equal(logits["site"], classifier.logits(batch)["site"])


def test_the_gpu_form_agrees_with_the_tables(classifier, make_reports):
    reports = make_reports([*LENGTHS[:6], *range(90, 10, -1)])
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    features = np.hstack([device_features(trunk, Batch.of(reports), device) for trunk in classifier.trunks])
    np.testing.assert_allclose(features, classifier.features(reports), atol=1e-5)


def test_a_copy_for_another_process_carries_no_table(classifier, make_reports):
    before = len(pickle.dumps(classifier))
    classifier.logits(make_reports([9] * BIG_BATCH))
    assert len(pickle.dumps(classifier)) == before


def test_a_saved_classifier_predicts_the_same(classifier, make_reports, tmp_path):
    save_classifier(classifier, tmp_path / "model")
    loaded, reports = load_classifier(tmp_path / "model"), make_reports(LENGTHS)
    assert (loaded.vocabulary, loaded.classes) == (classifier.vocabulary, classifier.classes)
    np.testing.assert_equal(loaded.logits(reports), classifier.logits(reports))


@pytest.mark.parametrize("name", [DESCRIPTION_FILE, WEIGHTS_FILE])
def test_a_cut_or_missing_file_gives_a_plain_error(classifier, tmp_path, name):
    save_classifier(classifier, tmp_path)
    (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-9])
    with pytest.raises(StudyError, match="damaged"):
        load_classifier(tmp_path)
    (tmp_path / name).unlink()
    with pytest.raises(StudyError, match="missing"):
        load_classifier(tmp_path)


def test_weights_that_do_not_fit_the_vocabulary_are_refused(classifier, tmp_path):
    save_classifier(classifier, tmp_path)
    path = tmp_path / DESCRIPTION_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | {"vocabulary": ["w"] * 99}))
    with pytest.raises(StudyError, match="damaged"):
        load_classifier(tmp_path)


def test_predicting_and_explaining_import_no_torch(trained_study):
    script = (
        "import sys, dac_core; study = dac_core.open_study(sys.argv[1]); text = 'Left lung: adenocarcinoma.';"
        "study.predict([text] * 300); study.explain(text, task='site', samples=100); sys.exit('torch' in sys.modules)"
    )
    run = subprocess.run(
        [sys.executable, "-c", script, trained_study], capture_output=True, env=os.environ | {"PATH": ""}
    )
    assert run.returncode == 0, run.stderr


def test_a_model_of_a_later_tokenizer_is_refused(classifier, tmp_path):
    save_classifier(classifier, tmp_path)
    path = tmp_path / DESCRIPTION_FILE
    path.write_text(json.dumps(json.loads(path.read_text()) | {"tokenizer_version": 99}))
    with pytest.raises(StudyError, match="newer"):
        load_classifier(tmp_path)
