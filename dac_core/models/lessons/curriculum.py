"""Which lessons a study gets, and their labels."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import pandas as pd

from dac_core.diagnosis.fit import judge_fit
from dac_core.diagnosis.reader import read_diagnosis
from dac_core.diagnosis.summary import summarize
from dac_core.diagnosis.terms import TumorTerm
from dac_core.models.lessons.writing import LessonTumor, Writer, draw_tumor, organ_words, twin_in_situ
from dac_core.models.tokens import distinct_words
from dac_core.progress import Progress, silent
from dac_core.reports.codes import NOT_REPORTABLE, normalise
from dac_core.reports.columns import TUMOR_TASKS
from dac_core.reports.laterality import forbidden_lateralities, is_paired

READ_REPORTS = 1000  # that tell whether lessons fit a study, and what it codes in its own way
_ENOUGH_REPORTS = 4
_AGREEMENT = 0.7
_BENIGN_SHARE = 0.25
_NOT_PAIRED = "0"


class _Form(NamedTuple):
    write: Callable[[Writer, LessonTumor, str], str]
    share: float
    common_share: float  # of its tumors; the rest go through all the codes
    evenness: float  # 0 draws an organ's morphologies as often as they occur, and 1 all equally
    in_situ_share: float  # of its invasive tumors, which become their twins in situ


FORMS = {
    "biopsy": _Form(Writer.biopsy, 0.64, 0.5, 0.45, 0.12),
    "graft": _Form(Writer.graft, 0.23, 0.65, 0.6, 0),
    "resection": _Form(Writer.resection, 0.13, 0.7, 0, 0),
}
# Short real reports can't show how much a long one says in passing, so the graft has to.
SHORT_HOST = 1500  # characters
_PADDED_GRAFT = FORMS["graft"]._replace(write=Writer.resection)


class Curriculum(NamedTuple):
    """``lessons`` has ``text``, ``form`` and every code of a tumor, with "" where a lesson doesn't teach it."""

    lessons: pd.DataFrame
    tasks: tuple[str, ...]  # those of the study that are taught; none where lessons don't fit
    words: tuple[str, ...]
    note: str


NO_LESSONS = Curriculum(pd.DataFrame(), (), (), "")


def write_curriculum(
    train: pd.DataFrame, tasks: Sequence[str], count: int, seed: int, progress: Progress = silent
) -> Curriculum:
    """Lessons for the tasks that are ICD-O codes, if the study's own reports read as the lessons do."""
    taught = tuple(task for task in tasks if task in TUMOR_TASKS and _holds_codes(task, train[task]))
    if not set(taught) - {"laterality"}:
        return _no_lessons("The study's data items are not ICD-O codes.")
    progress("Writing lessons", 0, count)
    sample = train.sample(min(len(train), READ_REPORTS), random_state=0)
    stated = summarize(sample["text"])
    fit = judge_fit(stated, sample[list(taught)])
    if not fit.fits:
        return _no_lessons(fit.why)
    writer, rows = Writer(seed), []
    forms = FORMS if sample["text"].str.len().median() > SHORT_HOST else FORMS | {"graft": _PADDED_GRAFT}
    screening = [task for task in taught if (train[task] == NOT_REPORTABLE).any()]
    for done in range(1, count + 1):
        rows.append(_lesson(writer, forms, screening))
        if done % 2000 == 0 or done == count:
            progress("Writing lessons", done, count)
    lessons = pd.DataFrame(rows, columns=["text", "form", *TUMOR_TASKS]).fillna("")
    for task in {"subsite", "histology", "laterality"}.intersection(taught):
        is_habit = (lessons["site"] + lessons[task]).isin(_habits(stated, sample[task], task))
        lessons.loc[is_habit & (lessons["form"] != "biopsy"), task] = ""
    note = f"The model also learnt the ICD-O codes of {', '.join(taught)} from {count:,} synthetic lessons."
    note += " No accuracy is measured or certified on them."
    return Curriculum(lessons, taught, distinct_words(lessons["text"]), note)


def _no_lessons(why: str) -> Curriculum:
    return NO_LESSONS._replace(note=f"{why} So the model knows only the codes of its training reports.")


def _holds_codes(task: str, labels: pd.Series) -> bool:
    return all(normalise(task, label) == label for label in labels.unique() if label)


def _lesson(writer: Writer, forms: Mapping[str, _Form], screening: Sequence[str]) -> dict[str, str]:
    """``screening`` are the tasks that have the class "not reportable", which lessons then have to teach too."""
    [form] = writer.choices(list(forms), [form.share for form in forms.values()])
    _, _, common_share, evenness, in_situ_share = forms[form]
    tumor = draw_tumor(writer, common_share, evenness)
    if form != "biopsy" and tumor.term.behavior != "3" and writer.chance(0.75):  # Most resections find invasion.
        tumor = draw_tumor(writer, common_share, evenness)
    if writer.chance(in_situ_share):
        tumor = twin_in_situ(tumor, writer)
    side, laterality = writer.choice(_sides(tumor.subsite))
    if screening and ((benign := writer.chance(_BENIGN_SHARE)) or not _is_reportable(tumor.term, tumor.subsite)):
        text = writer.benign(tumor, side) if benign else writer.biopsy(tumor, side)
        return {"text": text, "form": "biopsy", **dict.fromkeys(screening, NOT_REPORTABLE)}
    return {
        "text": forms[form].write(writer, tumor, side),
        "form": form,
        "site": tumor.subsite[:3],
        "subsite": tumor.subsite,
        "histology": tumor.term.histology,
        "behavior": tumor.term.behavior,
        "laterality": laterality,
    }


@cache
def _sides(subsite: str) -> list[tuple[str, str]]:
    """The sides that a report may state, each with the laterality that it means here."""
    stated = [("right", "1"), ("left", "2")]
    paired = is_paired(subsite)
    if paired is False:
        return [(side, _NOT_PAIRED) for side, _ in stated] + [("", _NOT_PAIRED)] * 10
    return [(side, code) for side, code in stated if code not in forbidden_lateralities(subsite)] * 2 + [("", "")]


@cache
def _is_reportable(term: TumorTerm, subsite: str) -> bool:
    organ = next(iter(organ_words(subsite, "name") or organ_words(f"{subsite[:3]}.9", "name")), "")
    return read_diagnosis(f"{organ}, biopsy: {term.text}.").reportable != "no"


def _habits(stated: pd.DataFrame, labels: pd.Series, task: str) -> list[str]:
    """Each site and code that the reports state but their labels often pass over, such as a breast's quadrant.

    A long lesson leaves these to the real reports, so that the model keeps to the registry's habits.
    """
    codes = stated[f"stated_{task}"][labels != ""]
    agreement = (codes == labels[labels != ""]).groupby(stated["stated_site"] + codes).agg(["mean", "size"])
    return agreement.index[(agreement["size"] >= _ENOUGH_REPORTS) & (agreement["mean"] < _AGREEMENT)].tolist()
