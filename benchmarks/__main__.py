"""All the speed comparisons in one run: ``python -m benchmarks STUDY REPORTS.csv BEFORE``.

``STUDY`` is the ``paper`` study of those reports, and ``BEFORE`` an earlier checkout that can open it.
"""

import sys
from pathlib import Path

from benchmarks import explanation, prediction, training
from dac_core.store.models import model_folder
from dac_core.store.study import StudyFolder

study, reports, before = map(Path, sys.argv[1:])
model = model_folder(study, StudyFolder(study).model.name)
for table in (explanation.run(study, before), training.run(model, reports), prediction.run(study, before)):
    print(table.to_string(index=False, float_format="{:.2f}".format, na_rep=""), end="\n\n")
