"""The network's outputs on masked copies of a report, without running the network on them.

The heads are applied once to a chunk's usual features, and then to each sample's differences from those.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logsumexp

from dac_core.explain.explanation import CONFIDENCE, Target
from dac_core.explain.masks import CHUNK, Bits, Doubles, Masks, padded_to, transpose_into
from dac_core.explain.pooling import BLOCK, USUAL, Block, Pairs, list_pairs, pool_block, show_chunk
from dac_core.kernels.pool import kernel, run_parallel
from dac_core.kernels.products import Floats, aligned
from dac_core.kernels.vectors import LANES, full, load, lowest_one, multiply_add, store
from dac_core.models.cnn.classifier import Classifier
from dac_core.models.cnn.frozen import Head
from dac_core.models.protocol import ABSTAIN, class_probabilities
from dac_core.models.tokens import TokenIds

# A tile of logits fills the registers, and its weights for a block of filters fit in the first-level cache.
# LLVM keeps a vector in registers only if its length is a power of two, so a tile is two vectors.
_LARGE, _SMALL = 64, 32
_TILE = _LARGE + _SMALL

# Below this a float32 exponential is subnormal, which is slow and adds nothing to a sum of at least one.
_LOWEST_EXPONENT = np.float32(-80)
_LN_2, _LOG2_E = np.float32(math.log(2)), np.float32(1 / math.log(2))
_SERIES = np.array([1 / math.factorial(degree) for degree in range(8)], dtype=np.float32)


class Outputs:
    """From one report's logits to its targets, which need only a few: the ``picks``, each a task and a place in it.

    A pick's *relative* logit is less the log of the summed exponentials of its task's real classes.
    """

    def __init__(self, classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> None:
        unmasked = classifier.logits([ids]) if any(target.output == CONFIDENCE for target in targets) else {}
        self._targets, self._ends = targets, []
        self.picks: list[tuple[str, int]] = []
        for target in targets:
            classes = classifier.classes[target.task]
            self.picks += [
                (target.task, place) for place in (*_summed_classes(target, classes, unmasked), len(classes))
            ]
            self._ends.append(len(self.picks))

    def __call__(self, relative: Doubles) -> Doubles:
        """From (picks, samples) to (targets, samples)."""
        rows = []
        for target, own in zip(self._targets, np.split(relative, self._ends[:-1]), strict=True):
            if target.output == ABSTAIN:
                rows.append(expit(own[-1]))
            else:
                rows.append(np.exp(own[:-1]).sum(axis=0) * (1 if target.output == CONFIDENCE else expit(-own[-1])))
        return np.array(rows)

    def of_logits(self, logits: Mapping[str, Floats]) -> Doubles:
        """From (samples, classes + 1) for each task to (targets, samples)."""
        totals = {task: logsumexp(values[:, :-1].astype(np.float64), axis=1) for task, values in logits.items()}
        return self(np.array([logits[task][:, place] - totals[task] for task, place in self.picks]))


def _summed_classes(target: Target, classes: Sequence[str], unmasked: Mapping[str, Floats]) -> Sequence[int]:
    if target.output == ABSTAIN:
        return []
    members = target.members(classes)
    if target.output != CONFIDENCE:
        return members[target.output]
    [shares] = class_probabilities(unmasked[target.task]).tolist()
    return max(members.values(), key=lambda places: sum(map(shares.__getitem__, places)))


class _Softmax(NamedTuple):
    """Outputs of a task's head that compete: all but the members of its groups, or the members of one group."""

    task: str
    outputs: tuple[int, ...]
    summed: int  # how many of them, from the first: abstain isn't


def _choices(task: str, head: Head, place: int) -> list[tuple[_Softmax, int]]:
    """The one or two softmaxes, each with an output, whose relative logits add up to that of a class or of abstain."""
    grouped = set().union(*head.groups)
    outputs = tuple(output for output in range(len(head.bias)) if output not in grouped)
    first = _Softmax(task, outputs, len(outputs) - 1)
    for output, members in enumerate(head.groups, start=head.class_count):
        if place in members:
            return [(first, output), (_Softmax(task, members, len(members)), place)]
    return [(first, outputs[-1] if place == head.class_count else place)]


class _TiledHeads(NamedTuple):
    """The outputs that some picks need, softmax after softmax."""

    weights: Floats  # (tiles, filters of the pairs padded to blocks, tile)
    biases: Floats  # (tiles × tile,)
    used: NDArray[np.bool_]  # (tiles, blocks): a network that has no say in a task leaves whole blocks of zeros
    sums: NDArray[np.int64]  # (softmaxes, 2): the first column of each one's sum, and its end
    terms: NDArray[np.int64]  # (terms, 3): a pick, a softmax, and the column whose relative logit adds to the pick's

    @classmethod
    def of(cls, heads: Mapping[str, Head], picks: Sequence[tuple[str, int]], live: NDArray[np.intp]) -> "_TiledHeads":
        choices = {(task, place): _choices(task, heads[task], place) for task, place in set(picks)}
        # Small tasks, which use all the networks, share a tile. One that doesn't fit in it begins the next.
        softmaxes = sorted({each for own in choices.values() for each, _ in own}, key=lambda each: (each.summed, each))
        starts, end = {}, 0
        for softmax in softmaxes:
            starts[softmax] = end if len(softmax.outputs) <= -end % _TILE else padded_to(end, _TILE)
            end = starts[softmax] + len(softmax.outputs)
        biases = np.zeros(padded_to(end, _TILE), dtype=np.float32)
        columns = np.zeros((len(biases), padded_to(len(live), BLOCK)), dtype=np.float32)
        for (task, outputs, _), start in starts.items():
            biases[start : start + len(outputs)] = heads[task].bias.take(outputs)
            columns[start : start + len(outputs), : len(live)] = heads[task].weight[outputs, :].take(live, axis=1)
        tiles = aligned(len(biases) // _TILE, columns.shape[1], _TILE)
        tiles[:] = columns.reshape(len(tiles), _TILE, -1).transpose(0, 2, 1)
        used = np.asarray(tiles.reshape(len(tiles), -1, BLOCK * _TILE).any(axis=2))
        sums = [(start, start + softmax.summed) for softmax, start in starts.items()]
        terms = [
            (number, softmaxes.index(softmax), starts[softmax] + softmax.outputs.index(output))
            for number, pick in enumerate(picks)
            for softmax, output in choices[pick]
        ]
        return cls(tiles, biases, used, np.array(sums, dtype=np.int64), np.array(terms, dtype=np.int64))


class MaskedNetwork:
    """A classifier's targets as a function of the mask, on one report of at least one word.

    No target depends on the others, to the last bit.
    """

    def __init__(self, classifier: Classifier, ids: TokenIds, targets: Sequence[Target]) -> None:
        self._outputs = Outputs(classifier, ids, targets)
        tasks = {target.task for target in targets}
        has_say = np.array([not tasks.isdisjoint(network.heads) for network in classifier.networks])
        self._pairs = list_pairs([classifier.trunks[index] for index in np.flatnonzero(has_say)], ids)
        listed = np.flatnonzero(np.repeat(has_say, [trunk.feature_count for trunk in classifier.trunks]))
        self._heads = _TiledHeads.of(classifier.heads, self._outputs.picks, listed[self._pairs.features])

    def __call__(self, masks: Masks) -> Doubles:
        """Shape (targets, samples)."""
        heads = self._heads

        def of_part(part: slice) -> Doubles:
            relative = np.zeros((len(self._outputs.picks), part.stop - part.start))
            differing, totals = np.empty((1, USUAL + 1), dtype=np.int64), aligned(len(heads.weights), USUAL + 1, _TILE)
            logits, log_sums = aligned(len(heads.biases)), np.empty(len(heads.sums))
            scratch = Block.empty(masks.words), differing, totals, logits, log_sums
            _fill_relative(masks.by_word[part.start // 64 :], self._pairs, heads, *scratch, relative)
            return self._outputs(relative)

        # Samples that mask most take longest, so they go first.
        return np.hstack(run_parallel(of_part, masks.parts[::-1])[::-1])


@kernel
def _fill_relative(
    by_word: Bits,
    pairs: Pairs,
    heads: _TiledHeads,
    block: Block,
    differing: Bits,
    totals: Floats,
    logits: Floats,
    log_sums: Doubles,
    relative: Doubles,
) -> None:
    weights, biases, used, sums, terms = heads
    totals[:] = 0
    for first_sample in range(0, relative.shape[1], CHUNK):
        show_chunk(by_word, first_sample, block)
        for tile in range(len(weights)):
            for column in range(_TILE):
                totals[tile, USUAL, column] = biases[tile * _TILE + column]
        for first in range(0, len(pairs.features), BLOCK):
            filters = min(BLOCK, len(pairs.features) - first)
            pool_block(pairs, first, filters, block)
            transpose_into(block.differing, differing[:, :CHUNK], block.tally)
            differing[0, USUAL] = ~(-2 << (filters - 1))  # The usual values pass for a sample that differs in all.
            for tile in range(len(weights)):
                if used[tile, first // BLOCK]:
                    _add_products(differing[0], block.differences, weights[tile, first:], totals[tile])
        for sample in range(CHUNK):
            _take_logits(totals, sample, logits)
            for softmax in range(len(sums)):
                log_sums[softmax] = _log_sum_exp(logits, sums[softmax, 0], sums[softmax, 1])
            for term in range(len(terms)):
                relative[terms[term, 0], first_sample + sample] += logits[terms[term, 2]] - log_sums[terms[term, 1]]


@kernel
def _add_products(differing: Bits, differences: Floats, weights: Floats, totals: Floats) -> None:
    """To each sample's totals, add the weights of the filters in which it differs, times those differences."""
    for sample in range(len(differing)):
        remaining, start = differing[sample], sample * _TILE
        large, small = load(totals, start, _LARGE), load(totals, start + _LARGE, _SMALL)
        while remaining:
            row = lowest_one(remaining)
            remaining &= remaining - 1
            difference = differences[row, sample]
            large = multiply_add(difference, load(weights, row * _TILE, _LARGE), large)
            small = multiply_add(difference, load(weights, row * _TILE + _LARGE, _SMALL), small)
        store(totals, start, large)
        store(totals, start + _LARGE, small)


@kernel(inline="always")
def _take_logits(totals: Floats, sample: int, logits: Floats) -> None:
    """A sample's totals plus the usual ones. Zeros are left for the next chunk, while they are in the cache."""
    for tile in range(len(totals)):
        own, usual = (tile * (USUAL + 1) + sample) * _TILE, (tile * (USUAL + 1) + USUAL) * _TILE
        for column in range(0, _TILE, LANES):
            total = load(totals, own + column, LANES) + load(totals, usual + column, LANES)
            store(logits, tile * _TILE + column, total)
            store(totals, own + column, full(LANES, np.float32(0)))


@kernel(fastmath=True)
def _log_sum_exp(logits: Floats, first: int, end: int) -> float:
    """Each term is a power of two times a short series: as precise as float32, and unlike ``exp`` vectorised.

    The largest term is kept apart from the sum of the others, so that a probability very near one still varies.
    """
    largest = logits[first]
    for index in range(end - first):
        largest = max(largest, logits[np.uint64(first + index)])
    others, ties = np.float32(0), np.float32(-1)
    for index in range(end - first):
        exponent = max(logits[np.uint64(first + index)] - largest, _LOWEST_EXPONENT)
        power = np.rint(exponent * _LOG2_E)
        rest = exponent - power * _LN_2
        series = np.float32(0)
        for degree in range(len(_SERIES) - 1, -1, -1):
            series = series * rest + _SERIES[degree]
        term = series * np.int32((np.int32(power) + 127) << 23).view(np.float32)
        others += term if exponent < 0 else np.float32(0)
        ties += np.float32(0) if exponent < 0 else np.float32(1)
    return float(np.float64(largest) + math.log1p(np.float64(others) + np.float64(ties)))
