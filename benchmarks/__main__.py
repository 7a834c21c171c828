"""All the speed comparisons in one run: ``python -m benchmarks STUDY REPORTS.csv``, with a ``paper`` study."""

import sys
from pathlib import Path

from benchmarks import explanation, prediction, training
from dac_core.store.models import model_folder
from dac_core.store.study import StudyFolder

study, reports = StudyFolder(sys.argv[1]), Path(sys.argv[2])
for benchmark in (explanation, training, prediction):
    table = benchmark.run(model_folder(study.path, study.model.name), reports)
    print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""), end="\n\n", flush=True)
