"""Time and memory at 32,000 and 320,000 reports: ``python -m benchmarks.scale REPORTS.csv FOLDER [SIZE...]``."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

SIZES = (32_000, 320_000)
DAC = ("-m", "dac_core")


def measured(*arguments: object) -> dict[str, float]:
    """Run Python with these arguments in a process of its own, so that its peak memory is its own."""
    began = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([sys.executable, *map(str, arguments)]).pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return {
        "seconds": time.perf_counter() - began,
        "cpu_seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,
    }


def step(module: str, function: str, *arguments: object) -> dict[str, float]:
    given = ", ".join(f"Path({str(value)!r})" if isinstance(value, Path) else repr(value) for value in arguments)
    return measured("-c", f"from pathlib import Path; from benchmarks.{module} import {function}; {function}({given})")


def one_size(source: Path, folder: Path, size: int) -> Iterator[tuple[str, dict[str, float]]]:
    corpus, study = folder / f"reports-{size}.csv", folder / f"study-{size}"
    step("large_study", "write_corpus", source, size, corpus)
    yield "dac train, one epoch of paper", step("large_study", "train_one_epoch", corpus, study)
    yield "dac predict", measured(*DAC, "predict", study, corpus, "--out", folder / "predictions.csv")


def run(source: Path, folder: Path, sizes: Sequence[int] = SIZES) -> pd.DataFrame:
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for size in sizes:
        for work, figures in one_size(source, folder, size):
            rows.append({"work": work, "reports": size, **figures})
            print(rows[-1], file=sys.stderr)
    table = pd.DataFrame(rows).sort_values(["work", "reports"], ascending=[False, True])
    return table.assign(times_smallest=table["seconds"] / table.groupby("work")["seconds"].transform("first"))


if __name__ == "__main__":
    results = run(Path(sys.argv[1]), Path(sys.argv[2]), [int(size) for size in sys.argv[3:]] or SIZES)
    print(results.to_string(index=False, float_format="{:.1f}".format))
