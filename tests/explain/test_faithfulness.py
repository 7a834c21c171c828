import numpy as np
import pytest
from scipy.special import softmax

from benchmarks import faithfulness
from dac_core.locations import EXAMPLE_REPORTS
from dac_core.models.tokens import UNKNOWN
from dac_core.store.study import StudyFolder

TEXT = (EXAMPLE_REPORTS / "lung.txt").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def demo_classifier(trained_study):
    return StudyFolder(trained_study).classifier


def test_occlusion_is_the_networks_own_fall_for_each_word(demo_classifier):
    ids = demo_classifier.vocabulary.tokenize(TEXT).ids
    targets = faithfulness.chosen_outputs(demo_classifier, ids, ["site"])
    copies = [np.where(np.arange(len(ids)) == place, UNKNOWN, ids) for place in range(-1, len(ids))]
    chances = softmax(demo_classifier.logits(copies)["site"], axis=1).T[
        faithfulness.column_of(demo_classifier, *targets)
    ]
    scores = faithfulness.occlusion_scores(demo_classifier, ids, targets)[0]
    assert scores == pytest.approx(chances[0] - chances[1:], abs=1e-5)


def test_every_method_beats_random_words_on_a_plain_report(demo_classifier):
    falls = faithfulness.falls(demo_classifier, TEXT, np.random.default_rng(0), ["site"])
    at_ten = falls[falls["masked"] == 10].set_index("method")["fall"]
    assert (at_ten.drop("random") > at_ten["random"] + 0.1).all()
