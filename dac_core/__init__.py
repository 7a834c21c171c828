"""DAC Explorer: train a deep abstaining classifier on pathology reports, and see why it abstains.

The names in ``__all__`` are the public interface. The modules below this one may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dac_core.errors import DacError

if TYPE_CHECKING:
    from dac_core.api import open_study, train
    from dac_core.diagnosis.reader import read_diagnosis
    from dac_core.explain.engines import explain_model
    from dac_core.models.cnn.abstention import abstention_loss
    from dac_core.reasons.exact_tests import KeywordCounts, keyword_tests
    from dac_core.selective.any_model import certify_scores
    from dac_core.workflows.read import read_reports

__all__ = [
    "DacError",
    "KeywordCounts",
    "abstention_loss",
    "certify_scores",
    "explain_model",
    "keyword_tests",
    "open_study",
    "read_diagnosis",
    "read_reports",
    "train",
]

# Imported on first use, so that `dac --help` and the dashboard's first page don't wait for torch.
_HOMES = {
    "KeywordCounts": "reasons.exact_tests",
    "explain_model": "explain.engines",
    "abstention_loss": "models.cnn.abstention",
    "certify_scores": "selective.any_model",
    "keyword_tests": "reasons.exact_tests",
    "open_study": "api",
    "train": "api",
    "read_diagnosis": "diagnosis.reader",
    "read_reports": "workflows.read",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
