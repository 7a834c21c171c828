"""The second engine: the ``lime`` package, running the plain ``conv1d`` network on every sample."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray

from dac_core.explain.explanation import Target
from dac_core.explain.masks import KERNEL_WIDTH, Doubles, Masks
from dac_core.explain.outputs import Outputs
from dac_core.explain.surrogate import Surrogate, fit_surrogates
from dac_core.kernels.products import Floats
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.network import Trunk
from dac_core.models.tokens import UNKNOWN, TokenIds

_KEPT, _MASKED = "k", "m"


class MaskedModel(Protocol):
    """Some outputs of a model on one text, as a function of which words are kept."""

    word_count: int

    def __len__(self) -> int:
        """The number of outputs."""

    def outputs(self, keeps: NDArray[np.bool_]) -> Doubles:
        """From a plain matrix (samples, words) to (outputs, samples)."""


class PlainNetwork:
    """A classifier's targets as a function of the mask, by running its networks on each masked report."""

    def __init__(
        self, classifier: Classifier, ids: TokenIds, targets: Sequence[Target], *, batch_size: int = 8
    ) -> None:
        self.ids, self.word_count = ids, len(ids)
        self._trunks = [Trunk.from_frozen(trunk) for trunk in classifier.trunks]
        self._heads = {target.task: classifier.heads[target.task] for target in targets}
        self._batch = batch_size
        self._outputs, self._target_count = Outputs(classifier, ids, targets), len(targets)

    def __len__(self) -> int:
        return self._target_count

    def __call__(self, masks: Masks) -> Doubles:
        """Shape (targets, samples)."""
        return padded(self.outputs(masks.to_array()), masks)

    def outputs(self, keeps: NDArray[np.bool_]) -> Doubles:
        starts = range(0, len(keeps), self._batch)
        return np.hstack([self._outputs.of_logits(self._logits(keeps[at : at + self._batch])) for at in starts])

    def _logits(self, keeps: NDArray[np.bool_]) -> dict[str, Floats]:
        ids = torch.from_numpy(np.where(keeps, self.ids, UNKNOWN)).long()
        lengths = torch.full((len(ids),), len(self.ids))
        with torch.no_grad():
            features = torch.cat([trunk(ids, lengths) for trunk in self._trunks], dim=1)
            return {
                task: (features @ torch.from_numpy(head.weight).T).numpy() + head.bias
                for task, head in self._heads.items()
            }


def run_lime(network: MaskedModel, *, samples: int, top: int, seed: int) -> tuple[Any, NDArray[np.bool_], Doubles]:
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
        stand_in, predict, labels=range(len(network)), num_features=top, num_samples=samples
    )
    return found, seen[0], seen[1]


def lime_surrogates(network: MaskedModel, *, samples: int, top: int, seed: int) -> tuple[list[Surrogate], Doubles]:
    """The package's words and weights, with standard errors added from its samples; and the unmasked outputs."""
    found, keeps, outputs = run_lime(network, samples=samples, top=top, seed=seed)
    weights_of = [dict(found.local_exp[row]) for row in range(len(network))]
    order = np.argsort(-keeps.sum(axis=1), kind="stable")
    masks = Masks.from_array(keeps[order])
    chosen = [np.array(list(weights), dtype=np.intp) for weights in weights_of]
    ours = fit_surrogates(masks, padded(outputs[:, order], masks), top=top, chosen=chosen)
    surrogates = [
        replace(fit, weights=np.array([weights_of[row][at] for at in fit.positions]), intercept=found.intercept[row])
        for row, fit in enumerate(ours)
    ]
    return surrogates, outputs[:, 0]


def padded(outputs: Doubles, masks: Masks) -> Doubles:
    return np.pad(outputs, ((0, 0), (0, len(masks) - outputs.shape[1])))
