"""The coding rules that a registry's own labels call for."""

from collections import Counter

import numpy as np
import pandas as pd

from dac_core.reasons.causes.precedents import Precedents, Wording
from dac_core.reports.coding_rules import CodingRule

# A behavior or a side is never a lab's habit.
RULED_TASKS = ("histology", "subsite")

_FEWEST_REPORTS = 4  # with the rarer code
_UNEXPLAINED = 0.4  # of their number, that still disagree once each wording gets its usual code
_SHUFFLES = 4000
_BY_CHANCE = 0.001  # strict, since every pair of codes at every site is tried


def propose_rules(precedents: Precedents) -> dict[CodingRule, Wording]:
    """Where labs code the same wording differently, and the text doesn't tell the codes apart, the rarer gives way.

    Each rule comes with the wording that shows it best.
    """
    rules = {}
    for site, here in precedents.labelled.groupby("site") if precedents.task in RULED_TASKS else ():
        counts = here["code"].value_counts()
        usual, *rarer = counts.index[counts >= _FEWEST_REPORTS].tolist() or [""]
        targets = [usual]
        for code in rarer:
            target = next((one for one in targets if is_habit(here[here["code"].isin((code, one))])), None)
            if target:
                wordings = Counter(here["wording"][here["code"] == code]) & Counter(
                    here["wording"][here["code"] == target]
                )
                rules[CodingRule(str(site), precedents.task, code, target)] = wordings.most_common(1)[0][0]
            else:
                targets.append(code)
    return rules


def is_habit(reports: pd.DataFrame) -> bool:
    """``reports`` have one of two codes, with their ``wording`` and ``lab``."""
    rarer = reports["code"] == reports["code"].value_counts().idxmin()
    wordings = pd.factorize(reports["wording"])[0]
    one, both = np.bincount(wordings, rarer), np.bincount(wordings)
    if np.minimum(one, both - one).sum() < _UNEXPLAINED * rarer.sum():
        return False
    return _labs_differ(rarer.to_numpy(), wordings, pd.factorize(reports["lab"])[0])


def _labs_differ(rarer: np.ndarray, wordings: np.ndarray, labs: np.ndarray) -> bool:
    """A permutation test of the labs' shares of the rarer code, within each wording."""
    random, spread = np.random.default_rng(0), np.zeros(_SHUFFLES + 1)
    for wording in np.unique(wordings):
        here = wordings == wording
        if 0 < (share := rarer[here].mean()) < 1:
            sizes, observed = np.bincount(labs[here]), np.bincount(labs[here], rarer[here])
            shuffled = random.multivariate_hypergeometric(sizes, int(rarer[here].sum()), _SHUFFLES)
            excess = np.vstack([observed, shuffled]) - sizes * share
            spread += (excess**2 / np.maximum(sizes, 1)).sum(axis=1) / (share * (1 - share))
    return bool(np.mean(spread >= spread[0] - 1e-9) <= _BY_CHANCE)
