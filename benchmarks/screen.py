"""The screen beside the rule of SEER's screener: ``python -m benchmarks.screen REPORTS.csv KEYWORDS.txt``.

The reports must all be cancers, with the columns of the TCGA table. The keywords are the list of
imsweb/reportability-screener, a ``keyword|group`` on each line. Reports that aren't reportable come from the tests'
synthetic diagnoses, on which the reader was developed.
"""

import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from dac_core import read_diagnosis
from dac_core.diagnosis.summary import summarize
from dac_core.triage.checks import text_holds

WORDINGS = Path(__file__).parents[1] / "tests" / "diagnosis"
SYNTHETIC = {
    "synthetic, benign": "benign.txt",
    "synthetic, hard wordings of cancers": "never_no.txt",
    "synthetic, cancers only mentioned": "never_yes.txt",
}
MAX_WORDS = 1500
HOSTILE = {
    "terms": "invasive ductal carcinoma ",
    "negations": "no carcinoma or ",
    "specimens": "A. Left breast, biopsy: melanoma.\n",
    "addenda": "Addendum: amended to lymphoma. ",
    "benign specimens": "B. Skin, arm: nevus, no melanoma. Comment: may be lymphoma.\n",
    "one word": "carcinoma",
    "punctuation": "[ ] -\n",
}


def seer_screener(keywords: Path) -> Callable[[str], bool]:
    """Reportable if the text has a positive keyword, as whole words, that lies within no negative one."""
    listed = [line.lower().rsplit("|", 1) for line in keywords.read_text(encoding="utf-8").splitlines() if line]
    positive, negative = ([word for word, group in listed if group == wanted] for wanted in ("positive", "negative"))

    def spans(words: Sequence[str], text: str) -> list[tuple[int, int]]:
        present = (rf"(?<![a-z]){re.escape(word)}(?![a-z])" for word in words if word in text)
        return [found.span() for pattern in present for found in re.finditer(pattern, text)]

    def screen(text: str) -> bool:
        denied = spans(negative, text.lower())
        return any(
            all(first > start or end > last for first, last in denied) for start, end in spans(positive, text.lower())
        )

    return screen


def _lines(file: Path) -> list[str]:
    return [line.replace("\\n", "\n") for line in file.read_text(encoding="utf-8").splitlines() if line[:1] != "#"]


def compare_screens(reports: pd.DataFrame, summaries: pd.DataFrame, keywords: Path) -> pd.DataFrame:
    """The share of each set of reports that each screen sets aside."""
    synthetic = pd.concat(
        [pd.DataFrame({"set": name, "text": _lines(WORDINGS / file)}) for name, file in SYNTHETIC.items()],
        ignore_index=True,
    )
    synthetic["reportable"] = summarize(synthetic["text"])["reportable"]
    real = reports.assign(set="cancers, " + reports["split"], reportable=summaries["reportable"])
    both = pd.concat([real, synthetic], ignore_index=True)
    both = both.assign(
        no=both["reportable"] == "no",
        unsure=both["reportable"] == "unsure",
        seer_no=~both["text"].map(seer_screener(keywords)),
    )
    return both.groupby("set")[["no", "unsure", "seer_no"]].mean().assign(reports=both.groupby("set").size())


def cost_of_rules(reports: pd.DataFrame, summaries: pd.DataFrame) -> pd.DataFrame:
    """The share of reports that each rule would hold of a model that is always right, and how often the text is."""
    held = pd.DataFrame({hold.name: on for hold, on in text_holds(summaries, reports, MAX_WORDS).items()})
    rules = pd.get_dummies(held.idxmax(axis=1).where(held.any(axis=1))).reindex(columns=held.columns, fill_value=False)
    agree = {
        f"stated {task} is the label": summaries[f"stated_{task}"] == reports[task] for task in ("site", "histology")
    }
    return rules.assign(**{"any rule": held.any(axis=1)}, **agree).groupby(reports["split"]).mean().T


def growth() -> pd.Series:
    """The time for a hostile text of a million characters, over that for a tenth of it: 10 is linear."""

    def seconds(piece: str, length: int) -> float:
        start = time.process_time()
        read_diagnosis(piece * (length // len(piece)))
        return time.process_time() - start

    return pd.Series({name: seconds(piece, 1_000_000) / seconds(piece, 100_000) for name, piece in HOSTILE.items()})


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], dtype=str, keep_default_na=False)
    read = summarize(table["text"])
    for result in (compare_screens(table, read, Path(sys.argv[2])), cost_of_rules(table, read), growth()):
        print(result.to_string(float_format="{:.4f}".format), end="\n\n")
