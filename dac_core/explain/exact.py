"""The network's outputs on masked copies of a report, without running the network on them."""

from collections.abc import Sequence

import numpy as np

from dac_core.explain.explanation import Target
from dac_core.explain.heads import MaskedLogits
from dac_core.explain.masks import CHUNK, Doubles, Masks
from dac_core.explain.outputs import Outputs
from dac_core.explain.windows import list_pairs
from dac_core.kernels.pool import run_parallel
from dac_core.kernels.products import Floats
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.tokens import TokenIds


class MaskedNetwork:
    """A classifier's targets as a function of the mask, on one report of at least one word."""

    def __init__(self, classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> None:
        heads = {target.task: classifier.heads[target.task] for target in targets}
        used = np.array([not heads.keys().isdisjoint(network.tasks) for network in classifier.networks])
        self.pairs = list_pairs([classifier.trunks[index] for index in np.flatnonzero(used)], ids)
        features = np.flatnonzero(np.repeat(used, [trunk.feature_count for trunk in classifier.trunks]))
        weights = np.vstack([head.weight[:, features[self.pairs.features]] for head in heads.values()])
        self._all_logits = MaskedLogits(self.pairs, weights, np.concatenate([head.bias for head in heads.values()]))
        ends = np.cumsum([len(head.bias) for head in heads.values()])
        self._rows = {task: slice(end - len(heads[task].bias), end) for task, end in zip(heads, ends, strict=True)}

        unmasked = self._logits(Masks.from_array(np.ones((CHUNK, len(ids)), dtype=bool)), slice(0, CHUNK))
        self._outputs = Outputs(targets, classifier.classes, {task: values[:, 0] for task, values in unmasked.items()})
        self._target_count = len(targets)

    def __call__(self, masks: Masks) -> Doubles:
        """Shape (targets, samples)."""
        outputs = np.empty((self._target_count, len(masks)))

        def fill(part: slice) -> None:
            outputs[:, part] = self._outputs(self._logits(masks, part))

        # Samples that mask most take longest, so they go first.
        run_parallel(fill, masks.parts[::-1])
        return outputs

    def _logits(self, masks: Masks, part: slice) -> dict[str, Floats]:
        logits = self._all_logits(masks, part)
        return {task: logits[rows] for task, rows in self._rows.items()}
