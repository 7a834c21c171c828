"""Where the product's own files lie, and where it keeps a user's."""

import os
from pathlib import Path

from platformdirs import user_data_path

_PACKAGE = Path(__file__).parent

# The wheel carries app.py, pages/ and the samples inside the package; a checkout has them beside it.
APP_ROOT = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent
DEMO_REPORTS = APP_ROOT / "data_samples" / "demo_reports.csv.gz"
EXAMPLE_REPORTS = APP_ROOT / "data_samples" / "reports"


def home() -> Path:
    """The folder of the demo, the studies made in the dashboard, and background jobs."""
    return Path(os.environ.get("DAC_HOME") or user_data_path("dac-explorer", appauthor=False)).absolute()
