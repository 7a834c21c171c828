"""Timing the same work in this checkout and in an earlier one, each in processes of its own.

Run as a script, this file does one piece of that work with whichever ``dac_core`` is first on the path.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from statistics import median
from typing import Any

THIS_CHECKOUT = Path(__file__).parents[1]


def seconds(work: Callable[..., object], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def python_in(checkout: Path, *arguments: object, given: str = "") -> str:
    """Run Python on a checkout's code, with its bytecode kept as in an install, and give what it prints."""
    settings = os.environ | {"PYTHONPATH": str(checkout.absolute()), "PYTHONDONTWRITEBYTECODE": ""}
    command = [sys.executable, "-P", *map(str, arguments)]
    done = subprocess.run(command, env=settings, input=given, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return done.stdout


def call_in(checkout: Path, function: Callable[..., list[float]], *arguments: object) -> list[float]:
    """Call a function of this file in a new process, on a checkout's code."""
    found: list[float] = json.loads(python_in(checkout, __file__, function.__name__, given=json.dumps(arguments)))
    return found


def time_predictions(study: str, texts: list[str]) -> list[float]:
    """The first large ``study.predict``, and a later one. One text has loaded the model and the kernels."""
    from dac_core import open_study

    opened = open_study(study)
    opened.predict(texts[:1])
    return [seconds(opened.predict, texts), median(seconds(opened.predict, texts) for _ in range(3))]


def time_explanations(jobs: list[tuple[str, str, list[tuple[str, str]], int]]) -> list[float]:
    """For each model folder, text, targets and number of samples."""
    import dac_core
    from dac_core.explain.engines import explain_text
    from dac_core.explain.explanation import Target

    has_cnn_package = (Path(dac_core.__file__).parent / "models" / "cnn").is_dir()
    storage = import_module("dac_core.models.cnn.storage" if has_cnn_package else "dac_core.model.storage")
    models = {folder: storage.load_classifier(Path(folder)) for folder in {job[0] for job in jobs}}
    times = []
    for folder, text, outputs, samples in jobs:
        targets = [Target(*output) for output in outputs]
        times.append(median(seconds(explain_text, models[folder], text, targets, samples=samples) for _ in range(3)))
    return times


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*json.load(sys.stdin))))
