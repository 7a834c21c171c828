"""Does masking a term move a score more than masking control words does?

A fixed network reacts a little, and always the same way, to nearly any word. A test against zero, or against the mean
of the controls, would therefore confirm any word once there are enough reports. The null hypothesis here is that a
term's mean effect lies within the *range* of its controls' mean effects.
"""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr, stdtrit

from dac_core.models.tokens import UNKNOWN, TokenIds, Vocabulary

LONGEST_PHRASE = 3  # in words
MOST_PATIENTS_A_TERM = 40

_MASKED_AT_ONCE = 4096

# From row ids and the tokens to read for them: each one's score, and whether its outcome differs from the stored one.
Scorer = Callable[[pd.Index, Sequence[TokenIds]], tuple[NDArray[np.float64], NDArray[np.bool_]]]

FALSE_DISCOVERY_RATE = 0.05
FEWEST_PATIENTS = 3
CONTROLS = 30
CONTROL_QUANTILE = 0.95

_FEWEST_CONTROLS = 10
_CONTROLS_A_DOUBLING = 15


def masked(report: TokenIds, term: TokenIds) -> TokenIds:
    """The report with every occurrence of the term unknown, as in an explanation's samples."""
    starts = np.flatnonzero(report[: max(len(report) - len(term) + 1, 0)] == term[0])
    for offset in range(1, len(term)):
        starts = starts[report[starts + offset] == term[offset]]
    copy = report.copy()
    copy[starts[:, None] + np.arange(len(term))] = UNKNOWN
    return copy


class _TermIndex:
    """Which reports hold which terms. A term's number has its token ids as digits."""

    def __init__(self, reports: Sequence[TokenIds], base: int) -> None:
        self.base, found = base, []
        for report in reports:
            windows = sliding_window_view(np.append(report, [UNKNOWN] * LONGEST_PHRASE), LONGEST_PHRASE)
            numbers = np.cumsum(windows * base ** np.arange(LONGEST_PHRASE), axis=1)
            found.append(pd.unique(numbers[np.logical_and.accumulate(windows != UNKNOWN, axis=1)]))
        # Each report's distinct terms, report after report.
        self.numbers = np.concatenate([np.empty(0, dtype=np.int64), *found])
        self.holders = np.repeat(np.arange(len(found)), [len(terms) for terms in found])

    def number(self, term: TokenIds) -> int:
        """Zero, which no report holds, for a term that the model can't read or that is too long."""
        if UNKNOWN in term or len(term) > LONGEST_PHRASE:
            return 0
        return sum(int(token) * self.base**place for place, token in enumerate(term))

    def digits(self, numbers: Sequence[int] | pd.Index) -> TokenIds:
        """Shape (terms, LONGEST_PHRASE), with zeros after a term's end."""
        places = self.base ** np.arange(LONGEST_PHRASE)
        return (np.asarray(numbers, dtype=np.int64)[:, None] // places % self.base).astype(np.int32)

    def frequencies(self) -> pd.Series:
        numbers, counts = np.unique(self.numbers, return_counts=True)
        return pd.Series(counts, index=numbers)

    def trials(self, numbers: Sequence[int]) -> pd.DataFrame:
        """The first reports that hold each term: term and holder, in the order of holders, which scores faster."""
        kept = pd.Index(self.numbers).isin(numbers)
        pairs = pd.DataFrame({"term": self.numbers[kept], "holder": self.holders[kept]})
        return pairs.groupby("term").head(MOST_PATIENTS_A_TERM)


def masking_effects(terms: Sequence[str], texts: pd.Series, vocabulary: Vocabulary, scorer: Scorer) -> pd.DataFrame:
    """The ``effect_table`` of the terms, with ``containing`` and ``changed`` outcomes. An effect is the score's drop.

    ``texts`` has one report a patient, in random order, by row id.
    """
    reports = vocabulary.encode(texts.tolist()).ids
    index = _TermIndex(reports, len(vocabulary))
    numbers = [index.number(vocabulary.ids(vocabulary.split(term))) for term in terms]
    frequencies = index.frequencies()
    controls = _controls(numbers, frequencies, index)
    trials = index.trials([*numbers, *(control for matched in controls.values() for control in matched)])
    results = _run(trials, texts.index, reports, index, scorer).groupby("term")
    means = results["effect"].mean()
    effects = {term: group.to_numpy() for term, group in results["effect"]}
    table = effect_table(
        [effects.get(number, []) for number in numbers],
        [control_range(means.loc[controls.get(number, [])]) for number in numbers],
    )
    table.insert(0, "term", pd.Series(terms, dtype=str))
    return table.assign(
        containing=frequencies.reindex(numbers, fill_value=0).to_numpy(),
        changed=results["changed"].sum().reindex(numbers, fill_value=0).to_numpy(dtype=int),
    )


def _controls(numbers: Sequence[int], frequencies: pd.Series, index: _TermIndex) -> dict[int, pd.Index]:
    """Terms of the same length, which share no word with any term under test."""
    common = frequencies[frequencies >= FEWEST_PATIENTS]
    digits = index.digits(common.index)
    lengths = np.count_nonzero(digits, axis=1)
    wanted = common.index.isin(numbers)
    unrelated = ~np.isin(digits, np.setdiff1d(index.digits(numbers), [UNKNOWN])).any(axis=1)
    controls: dict[int, pd.Index] = {}
    for length in np.unique(lengths[wanted]):
        controls |= match_controls(common[wanted & (lengths == length)], common[unrelated & (lengths == length)])
    return controls


def _run(
    trials: pd.DataFrame, rows: pd.Index, reports: Sequence[TokenIds], index: _TermIndex, scorer: Scorer
) -> pd.DataFrame:
    holders, digits = trials["holder"].to_numpy(), index.digits(pd.Index(trials["term"]))
    before, _ = scorer(rows, reports)
    after, changed = np.empty(len(trials)), np.empty(len(trials), dtype=bool)
    for start in range(0, len(trials), _MASKED_AT_ONCE):
        part = slice(start, start + _MASKED_AT_ONCE)
        copies = [
            masked(reports[holder], term[term != UNKNOWN])
            for holder, term in zip(holders[part], digits[part], strict=True)
        ]
        after[part], changed[part] = scorer(rows[holders[part]], copies)
    return trials.assign(effect=before[holders] - after, changed=changed)


def match_controls(wanted: pd.Series, available: pd.Series) -> dict[int, pd.Index]:
    """For each wanted term, the available terms nearest in frequency. Both give frequencies, by a term's number.

    The available terms are first thinned at random, so that terms of like frequency share their controls.
    """
    shuffled = np.log2(available[available >= FEWEST_PATIENTS].sample(frac=1, random_state=0))
    thinned = shuffled.groupby(np.floor(shuffled)).head(_CONTROLS_A_DOUBLING)
    offered = thinned if len(thinned) >= CONTROLS else shuffled
    return {
        term: (offered - np.log2(frequency)).abs().nsmallest(CONTROLS).index
        for term, frequency in zip(wanted.index, wanted, strict=True)
    }


def control_range(mean_effects: ArrayLike) -> float:
    """How far, either way, nearly all of the controls move the score. NaN if they are too few to tell."""
    sizes = np.abs(mean_effects)
    return float(np.quantile(sizes, CONTROL_QUANTILE)) if len(sizes) >= _FEWEST_CONTROLS else np.nan


def effect_table(effects: Sequence[ArrayLike], ranges: Sequence[float]) -> pd.DataFrame:
    """A row a term, from its effect in each patient and its ``control_range``: a one-sided t-test and a 95% interval.

    The p-value is NaN where there are too few patients or controls.
    """
    samples = [np.asarray(sample, dtype=float) for sample in effects]
    patients = np.array([len(sample) for sample in samples], dtype=int)
    mean = np.array([sample.mean() if len(sample) else np.nan for sample in samples])
    spread = np.array([sample.std(ddof=1) if len(sample) >= FEWEST_PATIENTS else np.nan for sample in samples])
    error = spread / np.sqrt(patients)
    reach = stdtrit(patients - 1, 0.975) * error
    with np.errstate(divide="ignore", invalid="ignore"):
        excess = mean - np.asarray(ranges, dtype=float)
        # Equal effects, as in copies of one report, say nothing of the spread among patients.
        p = np.where((error == 0) & ~np.isnan(excess), 1.0, stdtr(patients - 1, -excess / error))
    columns = {"patients": patients, "effect": mean, "low": mean - reach, "high": mean + reach}
    return pd.DataFrame({**columns, "control_range": np.asarray(ranges, dtype=float), "p": p})


def with_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    """Add Benjamini-Hochberg q-values over all tested rows, and rank the confirmed first, by effect."""
    from scipy.stats import false_discovery_control  # slow to import, and pages open without it

    tested = table["p"].notna().to_numpy()
    q = np.full(len(table), np.nan)
    if tested.any():
        q[tested] = false_discovery_control(table["p"].to_numpy()[tested])
    judged = table.assign(q=q, tested=tested, confirmed=q <= FALSE_DISCOVERY_RATE)
    return judged.sort_values(["confirmed", "tested", "effect"], ascending=False, ignore_index=True)
