"""Tables 1 to 3 of "Why I'm not Answering", and a figure of accuracy against coverage, for any study.

python examples/first_paper.py STUDY FOLDER
"""

import sys
from pathlib import Path

import dac_core


def main(study_path: str, folder: str) -> None:
    study, out = dac_core.open_study(study_path), Path(folder)
    out.mkdir(parents=True, exist_ok=True)

    measured = study.evaluate(policy="model")
    single = measured["tasks"].isin(study.tasks)
    measured[single].to_csv(out / "table1.csv", index=False)
    measured[~single].to_csv(out / "table2.csv", index=False)

    # The paper's keywords, on the reports of all sites. For one site, add site="C34".
    study.keyword_table(task=study.tasks[0], policy="model").to_csv(out / "table3.csv", index=False)

    study.coverage_chart(policy="model").save(out / "coverage.svg")


if __name__ == "__main__":
    main(*sys.argv[1:])
