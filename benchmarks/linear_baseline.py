"""The linear baseline's time and peak memory: ``python -m benchmarks.linear_baseline REPORTS.csv FOLDER [SIZE...]``.

It is all of ``dac compare --own-split --models linear``, from reading the file to the intervals, on every task.
"""

import shutil
import sys
from pathlib import Path

import pandas as pd

from benchmarks.scale import DAC, SIZES, measured, step


def one_size(source: Path, folder: Path, size: int) -> dict[str, float]:
    corpus, out = folder / f"reports-{size}.csv", folder / f"comparison-{size}"
    if not corpus.exists():
        step("large_study", "write_corpus", source, size, corpus)
    shutil.rmtree(out, ignore_errors=True)
    return {"reports": size, **measured(*DAC, "compare", corpus, "--out", out, "--own-split", "--models", "linear")}


if __name__ == "__main__":
    source, folder = map(Path, sys.argv[1:3])
    folder.mkdir(parents=True, exist_ok=True)
    rows = [one_size(source, folder, size) for size in [*map(int, sys.argv[3:])] or SIZES]
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format))
