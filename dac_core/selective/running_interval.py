"""An interval for a rate that stays valid however often it is looked at while the count grows."""

from scipy.optimize import brentq
from scipy.special import betaln, xlog1py, xlogy

# Any prior is valid. This one makes the interval narrowest for the accuracies that policies aim at.
_PRIOR = (4.5, 0.5)
_EDGE = 1e-12


def running_interval(count: int, total: int, confidence: float = 0.95) -> tuple[float, float]:
    """Robbins's beta-binomial confidence sequence (1970): with that confidence, it holds the rate at every look.

    It keeps each rate whose likelihood is at least ``1 - confidence`` times the likelihood averaged over the prior.
    """
    misses = total - count
    floor = betaln(_PRIOR[0] + count, _PRIOR[1] + misses) - betaln(*_PRIOR) + xlog1py(1, -confidence)

    def above_floor(rate: float) -> float:
        return float(xlogy(count, rate) + xlog1py(misses, -rate) - floor)

    def end(edge: float) -> float:
        return float(round(edge) if above_floor(edge) >= 0 else brentq(above_floor, edge, count / total))

    return end(_EDGE), end(1 - _EDGE)
