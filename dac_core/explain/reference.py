"""The second engine: the ``lime`` package, running the plain ``conv1d`` network, or any model, on every sample."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from dac_core.explain.exact import Outputs
from dac_core.explain.explanation import Target
from dac_core.explain.masks import KERNEL_WIDTH, Doubles, Masks
from dac_core.explain.surrogate import Surrogate, fit_surrogates
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Trunk
from dac_core.models.tokens import UNKNOWN, TokenIds

Keeps = NDArray[np.bool_]  # (samples, words)

_KEPT, _MASKED = "k", "m"
_TEXTS_AT_ONCE = 512


@dataclass(frozen=True)
class MaskedModel:
    """Some outputs of a model on one text, as a function of which words are kept."""

    word_count: int
    output_count: int
    outputs: Callable[[Keeps], Doubles]  # gives (outputs, samples)

    def __call__(self, masks: Masks) -> Doubles:
        return _padded(self.outputs(masks.to_array()), masks)


def plain_network(
    classifier: Classifier, ids: TokenIds, targets: Sequence[Target], *, batch_size: int = 8
) -> MaskedModel:
    """A classifier's targets, found by running its networks on each masked report."""
    trunks, outputs = [Trunk.from_frozen(trunk) for trunk in classifier.trunks], Outputs(classifier, ids, targets)
    heads = {target.task: classifier.heads[target.task] for target in targets}

    def of_batch(keeps: Keeps) -> Doubles:
        masked, lengths = torch.from_numpy(np.where(keeps, ids, UNKNOWN)).long(), torch.full((len(keeps),), len(ids))
        with torch.no_grad():
            features = torch.cat([trunk(masked, lengths) for trunk in trunks], dim=1)
        products = {task: (features @ torch.from_numpy(head.weight).T).numpy() for task, head in heads.items()}
        return outputs.of_logits({task: head.logits(products[task]) for task, head in heads.items()})

    return MaskedModel(len(ids), len(targets), partial(_in_batches, of_batch, batch_size))


def text_model(predict: Callable[[list[str]], Doubles], text: str, spans: NDArray[np.int32], mask: str) -> MaskedModel:
    """The one output that ``predict`` gives for each copy of the text, in which ``mask`` replaces the masked words."""
    cuts = [0, *spans.ravel().tolist(), len(text)]
    whole = np.array([text[start:end] for start, end in pairwise(cuts)], dtype=object)

    def masked(keep: Keeps) -> str:
        pieces = whole.copy()
        pieces[1::2][~keep] = mask  # Every second piece is a word.
        return "".join(pieces)

    def of_batch(keeps: Keeps) -> Doubles:
        return predict(list(map(masked, keeps)))[None]

    return MaskedModel(len(spans), 1, partial(_in_batches, of_batch, _TEXTS_AT_ONCE))


def _in_batches(outputs: Callable[[Keeps], Doubles], size: int, keeps: Keeps) -> Doubles:
    return np.hstack([outputs(keeps[first : first + size]) for first in range(0, len(keeps), size)])


def run_lime(network: MaskedModel, *, samples: int, top: int, seed: int) -> tuple[Any, Keeps, Doubles]:
    """The package's own explanation, the masks that it drew (samples, words), and the outputs (targets, samples)."""
    from lime.lime_text import LimeTextExplainer  # slow to import, and rarely needed

    seen: list[Any] = []

    def predict(texts: list[str]) -> Doubles:
        keeps = np.array([[word == _KEPT for word in text.split()] for text in texts])
        seen.extend([keeps, network.outputs(keeps)])
        return np.asarray(seen[1].T)

    explainer = LimeTextExplainer(
        kernel_width=KERNEL_WIDTH,
        feature_selection="highest_weights",
        bow=False,
        mask_string=_MASKED,
        random_state=seed,
    )
    # Positional LIME never looks at a word's spelling. A stand-in for each word makes it split the text as we do.
    stand_in = " ".join([_KEPT] * network.word_count)
    found = explainer.explain_instance(
        stand_in, predict, labels=range(network.output_count), num_features=top, num_samples=samples
    )
    return found, seen[0], seen[1]


def lime_surrogates(network: MaskedModel, *, samples: int, top: int, seed: int) -> tuple[list[Surrogate], Doubles]:
    """The package's words and weights, with standard errors added from its samples; and the unmasked outputs."""
    found, keeps, outputs = run_lime(network, samples=samples, top=top, seed=seed)
    weights_of = [dict(found.local_exp[row]) for row in range(network.output_count)]
    order = np.argsort(-keeps.sum(axis=1), kind="stable")
    masks = Masks.from_array(keeps[order])
    chosen = [np.array(list(weights), dtype=np.intp) for weights in weights_of]
    ours = fit_surrogates(masks, _padded(outputs[:, order], masks), top=top, chosen=chosen)
    surrogates = [
        replace(fit, weights=np.array([weights_of[row][at] for at in fit.positions]), intercept=found.intercept[row])
        for row, fit in enumerate(ours)
    ]
    return surrogates, outputs[:, 0]


def _padded(outputs: Doubles, masks: Masks) -> Doubles:
    return np.pad(outputs, ((0, 0), (0, len(masks) - outputs.shape[1])))
