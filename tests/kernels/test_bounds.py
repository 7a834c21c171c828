import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np

EDGE_CASES = Path(__file__).with_name("edge_cases.py")
PACKAGE = Path(__file__).parents[2] / "dac_core"


def test_kernels_stay_in_bounds_and_need_no_particular_processor(tmp_path):
    """The edge cases give the same when compiled with bounds checks, for a processor without extensions."""
    settings = {
        "NUMBA_BOUNDSCHECK": "1",
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_OPT": "1",
        "NUMBA_CACHE_DIR": str(tmp_path),
        "PYTHONPATH": str(PACKAGE.parent),
    }
    subprocess.run([sys.executable, EDGE_CASES, tmp_path / "checked.npz"], env=os.environ | settings, check=True)
    with np.load(tmp_path / "checked.npz") as checked:
        for found, expected in zip(checked.values(), runpy.run_path(str(EDGE_CASES))["results"](), strict=True):
            np.testing.assert_allclose(found, expected, atol=2e-6, rtol=2e-5)

    sources = [path for path in PACKAGE.rglob("*.py") if path.parent.name != "linear"]
    kernels = re.findall(r"@kernel(?!\(inline).*\n *def (\w+)", "".join(path.read_text("utf-8") for path in sources))
    assert {path.name.split("-")[0].split(".")[-1] for path in tmp_path.rglob("*.nbi")} == set(kernels)
