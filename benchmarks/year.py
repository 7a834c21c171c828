"""A year of nightly intakes: ``python -m benchmarks.year STUDY REPORTS.csv [--nights 250] [--reports 240]``.

A copy of the study takes in the table's texts under made-up ids, from 40 labs and an inbox that is never emptied. Of a
night's reports 5% were sent before, 3% are corrections, 0.5% withdrawals, and 20% of a known patient. Reviewers keep up
with four in five of the queue. The tenth and the last night each run as ``dac intake``, in a process of their own.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd

from dac_core.registry.log import CODED, Decision
from dac_core.registry.tumors import QUEUE
from dac_core.reports import inbox as reading
from dac_core.reports.codes import NOT_REPORTABLE
from dac_core.store.study import StudyFolder
from dac_core.workflows.export import XML, log_export, plan_export
from dac_core.workflows.intake import intake_log, take_in_files
from dac_core.workflows.review import Review

LABS, REVIEWED_SHARE, EARLY_NIGHT, NIGHTS_AVERAGED = 40, 0.8, 10, 5
KINDS = {"repeat": 0.05, "corrected": 0.03, "withdrawn": 0.005, "known patient": 0.2, "new patient": 0.715}

Report = dict[str, str]


def nights_of(texts: list[str], size: int) -> Iterator[list[Report]]:
    dice, sent = random.Random(0), list[Report]()
    while True:
        night: list[Report] = []
        for kind in dice.choices(list(KINDS), list(KINDS.values()), k=size):
            serial = len(sent) + len(night)
            issued = (pd.Timestamp("2025-01-01") + pd.Timedelta(minutes=serial)).isoformat()
            new = {"report_id": f"S{serial}", "report_status": "final", "issued": issued}
            if kind == "new patient" or not sent:
                night.append(
                    new | {"patient_id": f"P{serial}", "lab": f"Lab {serial % LABS}", "text": dice.choice(texts)}
                )
                continue
            earlier = dice.choice(sent)
            changes = {"repeat": {}, "known patient": new}.get(kind, {"report_status": kind, "issued": issued})
            night.append(
                earlier | changes | ({"text": f"{earlier['text']} Typo mended."} if kind == "corrected" else {})
            )
        sent += night
        yield night


def timed(work: Callable[[], object]) -> dict[str, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def as_command(study: Path, inbox: Path) -> dict[str, float]:
    start = time.perf_counter()
    command = [sys.executable, "-m", "dac_core", "intake", str(study), str(inbox)]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit("The intake failed.")
    used = {"cpu_seconds": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}
    return {"seconds": time.perf_counter() - start, **used}


def review_some(study: Path, left_before: int) -> int:
    """Accept the offer for most of what has joined the queue, and say how many tumors are left."""
    review = Review(StudyFolder(study))
    queued = review.listed(QUEUE)
    count = max(round(REVIEWED_SHARE * (len(queued) - left_before)), 0)
    shown = [tumor.shown for tumor in review.tumors(queued[:count])]
    triaged = (Decision(CODED, one.offer, blind=one.blind, rows=one.current, replaces=one.seen) for one in shown)
    with review.writing() as register:
        register.log(*(one.entries("A", decision) for one, decision in zip(shown, triaged, strict=True)))
    return len(queued) - count


def next_tumor(review: Review) -> tuple[object, ...]:
    """All that the desk asks for between one tumor and the next."""
    if last := review.take_next("B", QUEUE):
        review.record(last.shown, "B", NOT_REPORTABLE)
    tumor = review.take_next("B", QUEUE) or sys.exit("The queue is empty: ask for more nights or reports.")
    shown = review.texts(tumor.reports), review.suggestions(tumor), review.stated_codes(tumor)
    return shown, review.others_of_patient(tumor), review.claim(tumor, "B"), review.listed(QUEUE), review.counts()


def export(study: StudyFolder, *, only_changed: bool) -> None:
    log_export(study, plan_export(study, XML, only_changed=only_changed))


def run(source: Path, reports: Path, folder: Path, *, nights: int, size: int) -> pd.DataFrame:
    study, inbox = Path(shutil.copytree(source, folder / "study")), folder / "inbox"
    inbox.mkdir()
    reading.SECONDS_AT_REST = 0
    texts = pd.read_csv(reports, dtype=str, keep_default_na=False)["text"].tolist()
    rows, within, left = {}, [], 0
    for number, night in zip(range(1, nights + 1), nights_of(texts, size), strict=False):
        pd.DataFrame(night).to_csv(file := inbox / f"night-{number}.csv", index=False)
        os.utime(file, (0, number))
        if number in (EARLY_NIGHT, nights):
            rows[f"night {number}, as a command"] = as_command(study, inbox)
        else:
            within.append(timed(lambda: take_in_files(StudyFolder(study), [inbox])))
        left = review_some(study, left)
    for name, end in ((EARLY_NIGHT, EARLY_NIGHT - 1), (nights, len(within))):
        median = pd.DataFrame(within[end - NIGHTS_AVERAGED : end]).median()
        rows[f"the {NIGHTS_AVERAGED} nights before night {name}, median without start-up"] = dict(median)
    folder_now, review = StudyFolder(study), Review(StudyFolder(study))
    rows["deciding, and the next tumor: the first time"] = timed(lambda: next_tumor(review))
    rows["deciding, and the next tumor: slowest of 20"] = dict(
        pd.DataFrame([timed(lambda: next_tumor(review)) for _ in range(20)]).max()
    )
    rows["the Intake page's figures"] = timed(lambda: (intake_log(folder_now), review.audits()))
    rows["exporting all as XML"] = timed(lambda: export(folder_now, only_changed=False))
    export(folder_now, only_changed=True)
    review_some(study, 0)
    rows["exporting the changes"] = timed(lambda: export(folder_now, only_changed=True))
    megabytes = sum(path.stat().st_size for path in study.rglob("*")) / 2**20
    print(f"Tumors: {dict(review.counts('status'))}. The study has {megabytes:,.0f} MB.")
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("table", type=Path)
    parser.add_argument("--nights", type=int, default=250, choices=range(EARLY_NIGHT + 1, 10_000), metavar="N")
    parser.add_argument("--reports", type=int, default=240)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the study and its inbox")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        table = run(
            options.study, options.table, options.keep or Path(scratch), nights=options.nights, size=options.reports
        )
    print(table.to_string(float_format="{:.2f}".format, na_rep=""))
