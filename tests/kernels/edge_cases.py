"""Small inputs that reach the edges of the kernels. Run as a script, it saves the results to a file."""

import sys
from dataclasses import replace

import numpy as np
import torch

from dac_core.diagnosis.matching import KeySet, Phrases, PieceMemo
from dac_core.explain.exact import MaskedNetwork
from dac_core.explain.explanation import Target
from dac_core.explain.masks import draw_masks
from dac_core.explain.surrogate import fit_surrogates
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Network, Trunk, fast_features
from dac_core.models.tokens import Batch, Vocabulary

VOCABULARY = Vocabulary((*(f"w{number}" for number in range(57)), "1.2", "é"), max_words=5000)
CLASSES = {"site": tuple(map(str, range(130))), "grade": ("1", "2")}
TARGETS = [Target("site", "129"), Target("site", "confidence"), Target("grade", "abstain")]


def make_trunk(widths, filters, bias=0.0):
    torch.manual_seed(0)
    trunk = Trunk(vocabulary_size=len(VOCABULARY), embedding_width=11, widths=widths, filters=filters)
    for convolution in trunk.convolutions:
        convolution.bias.data += bias
    return trunk


def make_ids(length):
    return np.random.default_rng(length).integers(len(VOCABULARY), size=length, dtype=np.int32)


def tokens():
    texts = ["", "w1", "1.", ".5", "1.2", "1.2.3 W2", "1.😀", "É", "w1 漢", "İ w1", "w3 " * 9, "w1.\ud800"]
    for vocabulary in (VOCABULARY, Vocabulary(VOCABULARY.words, 2, tokenizer_version=1), Vocabulary((), 0)):
        for batch in (texts, *([text] for text in texts)):
            ids, counts = vocabulary.encode(batch)
            yield np.concatenate([*ids, counts])


def training():
    for widths, filters in [((3, 4, 5), 21), ((1, 7), 16), ((2,), 1)]:
        for lengths in [[0, 1, 2, 3, 4, 5], [5, 4, 3, 2, 1, 0], [0], [1], [4500, 17], [36, 36, 70, 70]]:
            trunk = make_trunk(widths, filters)
            features = fast_features(trunk, Batch.of([make_ids(length) for length in lengths]))
            features.sum().backward()
            yield features.detach().numpy()
            yield from (parameter.grad.numpy() for parameter in trunk.parameters())


def explanations():
    sizes = [(1, 2), (2, 63), (4, 64), (5, 65), (6, 512), (64, 601), (131, 70), (30, 4097)]
    for widths, filters, bias in [((3, 4, 5), 7, 0.5), ((1, 2, 7), 67, -0.7), ((2,), 64, 1), ((3,), 5, -50)]:
        first = Network(make_trunk(widths, filters, bias), {"site": 131, "grade": 2}).frozen()
        networks = (
            replace(first, heads={**first.heads, "site": replace(first.heads["site"], groups=((0, 129),))}),
            Network(make_trunk((2,), 3, bias), {"grade": 2}).frozen(),
        )
        for words, samples in sizes:
            masks = draw_masks(words, samples, np.random.default_rng(0))
            yield MaskedNetwork(Classifier(VOCABULARY, networks, CLASSES), make_ids(words), TARGETS)(masks)
    for words, samples in sizes:
        random = np.random.default_rng(0)
        masks = draw_masks(words, samples, random)
        for fit in fit_surrogates(masks, random.standard_normal((9, len(masks))), top=70):
            yield np.sort([fit.weights, fit.std_errors])


def readings():
    phrases = Phrases([["a"], ["a", "b"], ["b", "a", "b"]], [("", None)] * 3)
    for text in ["", "a", " ", "b a", "a b a b", "1.", "1:3", "1:30", "a'", "a's", "a\xad", "1.5a1.5a", "a😀"]:
        edges, numbers, _ = PieceMemo(str.lower, len).read(text)
        keys = numbers[1::2].copy()
        marks = phrases.find(keys, np.zeros_like(keys))
        yield np.array([*edges, *KeySet(keys[:1]).places_in(keys), *(mark.end for mark in marks)])


def results():
    return [*tokens(), *readings(), *training(), *explanations()]


if __name__ == "__main__":
    np.savez(sys.argv[1], *results())
