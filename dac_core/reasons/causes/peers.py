"""How often the model is right on labelled reports like a given one."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dac_core.reasons.causes.precedents import READ_TASKS, stated_codes
from dac_core.reasons.causes.trials import doubt
from dac_core.selective.rates import Rate
from dac_core.triage.policy import Policy
from dac_core.triage.scored import ScoredReports

FEWEST_PEERS = 10


class Peers:
    """Labelled reports, by the model's code and the text's."""

    def __init__(self, scored: ScoredReports, policy: Policy, task: str) -> None:
        self._given = scored, policy, task

    @cached_property
    def _ranked(self) -> dict[tuple[str, ...], tuple[NDArray[Any], NDArray[Any]]]:
        """Each group's doubts in order, and how many are right up to each."""
        scored, policy, task = self._given
        codes, summaries = scored.scores.predicted[task], scored.stated
        table = pd.DataFrame(
            {
                "site": scored.predicted_sites,
                "code": codes,
                "stated": stated_codes(summaries, task) if summaries is not None and task in READ_TASKS else codes,
                "doubt": doubt(scored.scores, policy, task),
                "right": scored.correct[task],
            }
        )[scored.labelled[task] & scored.answerable[task]].sort_values("doubt")
        doubts, right = table["doubt"].to_numpy(), table["right"].to_numpy()
        groups: dict[Any, Any] = {
            **table.groupby(["site", "code", "stated"]).indices,
            **table.groupby(["code", "stated"]).indices,
        }
        return {key: (doubts[rows], np.cumsum(right[rows])) for key, rows in groups.items()}

    def accuracy(self, site: str, code: str, stated: str, doubt: float) -> Rate | None:
        """On those with these codes that a threshold at this doubt would answer: at this site or, if too few, any."""
        for key in ((site, code, stated), (code, stated)):
            doubts, right = self._ranked.get(key, ((), ()))
            if (count := int(np.searchsorted(doubts, doubt, side="right"))) >= FEWEST_PEERS:
                return Rate(int(right[count - 1]), count)
        return None
