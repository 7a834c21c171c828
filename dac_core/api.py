"""The public face of a study."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
from scipy.special import softmax

from dac_core.errors import InputError, StudyError
from dac_core.explain.engines import explain_text
from dac_core.explain.explanation import Explanation
from dac_core.models.cnn.settings import DEFAULT_PRESET, find_preset
from dac_core.models.protocol import ABSTAIN
from dac_core.models.scoring import under_rules
from dac_core.reports.coding_rules import written
from dac_core.reports.files import as_upload
from dac_core.reports.read import Source
from dac_core.store.lifecycle import check_destination
from dac_core.store.study import StudyFolder
from dac_core.triage.certification import Goal, Shortfall, usual_accuracy
from dac_core.triage.evaluation import Evaluation, headline_tasks
from dac_core.triage.outcomes import triage
from dac_core.triage.saved import SavedPolicy
from dac_core.workflows.predict import prediction_table, score_new
from dac_core.workflows.read import read_reports
from dac_core.workflows.reasons import ReasonFinder, list_reasons

if TYPE_CHECKING:
    import altair as alt

Texts = str | Iterable[str] | pd.DataFrame


class Study:
    """A trained study. Get one from ``open_study``; several threads may use it at once.

    Each call sees the study as it is then, with any rules, terms, policy or model that were set elsewhere.

    ``texts`` is one text, several, or a table with a ``text`` column such as ``read_reports(...).reports``.
    """

    def __init__(self, folder: StudyFolder) -> None:
        self._kept = ReasonFinder(folder)

    def __repr__(self) -> str:
        return f"<Study {str(self.path)!r}: {', '.join(self.tasks)}>"

    @property
    def path(self) -> Path:
        return self._kept.study.path

    @property
    def tasks(self) -> tuple[str, ...]:
        return self._kept.study.tasks

    def predict(self, texts: Texts, policy: str | None = None) -> pd.DataFrame:
        """The prediction table, a row a text and in order, under a saved policy's name or the active one."""
        study = self._finder().study
        chosen = study.policies.find(policy)
        return prediction_table(triage(score_new(study, [_as_reports(texts)]), chosen))

    def predict_proba(self, texts: Texts, task: str = "site") -> pd.DataFrame:
        """The full softmax: a row a text, a column a class, and last "abstain"."""
        self._check_task(task)
        study = self._finder().study
        unruled = study.classifier.text_logits(_as_reports(texts)["text"].tolist())
        logits, classes = under_rules(unruled, study.classifier.classes, study.rules)
        return pd.DataFrame(softmax(logits[task].astype(float), axis=1), columns=[*classes[task], ABSTAIN])

    def explain(
        self,
        text: str,
        task: str = "site",
        output: str | None = None,
        samples: int = 100_000,
        top: int = 40,
        seed: int = 0,
        engine: str = "exact",
    ) -> Explanation:
        """The ``top`` words that most move one output, by positional LIME on ``samples`` masked copies of the text.

        ``output`` is a column of ``predict_proba``, or "confidence"; by default the largest column. ``engine`` is
        "exact", or "lime" for the far slower ``lime`` package.
        """
        self._check_task(task)
        if not isinstance(text, str):
            raise InputError(f"explain takes one text as a string, not {type(text).__name__}.")
        if output is None:
            output = str(self.predict_proba(text, task).iloc[0].idxmax())
        study = self._finder().study
        target = score_new(study, [_as_reports(text)]).target(0, task, output)
        return explain_text(study.classifier, text, [target], samples=samples, top=top, seed=seed, engine=engine)[0]

    def evaluate(self, reports: pd.DataFrame | Source | None = None, policy: str | None = None) -> pd.DataFrame:
        """The paper's Tables 1 and 2: a row for each split and task, and for the usual sets of tasks.

        Args:
            reports: Labelled reports, as a table or as ``read_reports`` takes them; their split is named "files". By
                default the study's "test" and "external" splits. Reports that the model learnt from give a warning.
            policy: A saved policy's name, or "model" for the model's own rule; by default the active one.

        Returns:
            The columns ``split``, ``tasks`` (joined by ", "), the counts ``reports``, ``retained`` and
            ``held_by_rule``, and the rates ``accuracy`` (without abstaining), ``abstention`` and
            ``retained_accuracy``, each with the ``_low`` and ``_high`` end of its exact 95% interval.
        """
        from dac_core.views.performance import performance_frame

        study = self._finder().study
        table = performance_frame(_evaluation(study, reports, policy).both_tables)
        return table.assign(coding_rules=written(study.rules)) if study.rules else table

    def certify(
        self,
        tasks: str | Sequence[str] | None = None,
        accuracy: float | None = None,
        confidence: float = 0.95,
        *,
        coverage: float | None = None,
        name: str | None = None,
    ) -> SavedPolicy:
        """Find the loosest threshold that certifies an accuracy, and make it the active policy, as ``dac calibrate``.

        The guarantee covers reports like the study's calibration reports, and a goal that is chosen once: each other
        goal that you try is logged, and is another chance to pass by luck.

        Args:
            tasks: Those that must all be right; by default the fields that a registry must fill.
            accuracy: The least share of automatically coded reports that must be right; by default 0.95.
            confidence: At 0.95, at most one certification in twenty promises an accuracy that isn't there.
            coverage: The share of reports to code, at the best accuracy that can be certified with that much.
            name: What to save the policy as; by default it is named after the goal.

        Returns:
            The policy, whose ``name`` the other methods take.

        Raises:
            DacError: The accuracy is out of reach. The message says what is not, and the active policy stays.
        """
        from dac_core.views.advice import alternatives_lines
        from dac_core.views.guarantee import shortfall_lines, weak_goal_warning
        from dac_core.workflows.certify import certify_study, required_tasks

        study, accuracy = self._finder().study, usual_accuracy(coverage) if accuracy is None else accuracy
        chosen = required_tasks(study) if tasks is None else [tasks] if isinstance(tasks, str) else tasks
        goal = Goal(tuple(chosen), accuracy, confidence, coverage=coverage)
        done = certify_study(study, goal, name=name)
        if isinstance(result := done.result, Shortfall):
            raise StudyError(" ".join([*shortfall_lines(result), *alternatives_lines(done.alternatives)]))
        if warning := weak_goal_warning(goal):
            warnings.warn(warning, stacklevel=2)
        return result

    def advice(self) -> pd.DataFrame:
        """What would code more reports, the greatest gain first. It changes nothing, and spends no try.

        Returns:
            A row an ``action``, with the share of ``reports_freed``, the ``forecast`` share coded afterwards, the
            ``chance`` that it certifies, what it ``gives_up``, its ``kind``, and the ``command`` that takes it.
        """
        from dac_core.views.advice import advice_table
        from dac_core.workflows.certify import advise_study

        outlook = advise_study(finder := self._finder())
        return advice_table(outlook.advice, finder.study.names, str(self.path), is_certified=outlook.is_certified)

    def coverage_chart(
        self,
        tasks: str | Sequence[str] | None = None,
        reports: pd.DataFrame | Source | None = None,
        policy: str | None = None,
    ) -> "alt.LayerChart":
        """Accuracy against coverage, with a curve a split and the policy's place on it, as on the Overview.

        It is an Altair chart: a notebook shows it, and ``.save("curve.svg")`` writes it. ``tasks`` must all be right,
        and are by default the certified ones, or the paper's three. The other arguments are those of ``evaluate``.
        """
        from dac_core.views.charts import to_altair
        from dac_core.views.guarantee import rules_note
        from dac_core.views.performance import splits_chart

        study = self._finder().study
        evaluation = _evaluation(study, reports, policy)
        chosen = [tasks] if isinstance(tasks, str) else tasks or headline_tasks(evaluation.policy)
        for task in chosen:
            self._check_task(task)
        if (chart := splits_chart(evaluation, chosen)) is None:
            raise InputError(f"None of the reports that the policy can answer has labels for {', '.join(chosen)}.")
        return to_altair(chart, rules_note(study.rules))

    def reasons(self, texts: Texts | None = None, task: str = "site", policy: str | None = None) -> pd.DataFrame:
        """A row a text, in order: the main ``reason`` why it is held on the task, its ``evidence``, and an ``action``.

        They are blank where it is answered. Without ``texts``, the rows are the study's held-out reports.
        """
        self._check_task(task)
        finder, reports = self._finder(), None if texts is None else _as_reports(texts)
        return list_reasons(finder, finder.study.policies.find(policy), [task], reports).reset_index(drop=True)

    def keyword_table(
        self,
        task: str = "site",
        site: str | None = None,
        keywords: str | Sequence[str] | None = None,
        *,
        least_confident: bool = False,
        policy: str | None = None,
    ) -> pd.DataFrame:
        """The paper's Table 3 for one site's held-out reports, or for all: a row a keyword, which is a word's start.

        The keywords are by default the paper's. ``least_confident`` puts a site's least confident tenth in the place of
        its abstentions. Reports that ``dac explain`` has not reached are explained now, which can take minutes.
        """
        from dac_core.workflows.keywords import keyword_table

        self._check_task(task)
        study = self._finder().study
        triaged = triage(study.explorable(), study.policies.find(policy))
        return keyword_table(study, triaged, task=task, site=site, keywords=keywords, least_confident=least_confident)

    def _finder(self) -> ReasonFinder:
        """Of the study as it is now."""
        kept = self._kept
        if (study := kept.study.refreshed()) is not kept.study:
            kept = self._kept = ReasonFinder(study)
        return kept

    def _check_task(self, task: str) -> None:
        if task not in self.tasks:
            raise InputError(f"The study has no task {task!r}. It has: {', '.join(self.tasks)}.")


def open_study(path: str | os.PathLike[str]) -> Study:
    """Open the folder that ``dac train`` made."""
    return Study(StudyFolder(Path(path)))


def train(
    reports: pd.DataFrame | Source,
    out: str | os.PathLike[str],
    preset: str = DEFAULT_PRESET,
    seed: int = 0,
    *,
    tasks: Sequence[str] | None = None,
    abstain: bool = True,
    overwrite: bool = False,
) -> Study:
    """Train a model and make a study at ``out``, as ``dac train`` does. What would weaken it is given as warnings.

    ``reports`` is a table with the text and the labels, or whatever ``read_reports`` takes. ``preset`` is "best",
    "paper" or "quick". ``tasks`` names the label columns; by default the recognised ones. With ``abstain=False`` it
    trains the plain network, which never abstains: the baseline of the first paper's Table 1.
    """
    from dac_core.workflows.train import create_study

    settings, path = replace(find_preset(preset), abstain=abstain), Path(out).expanduser()
    check_destination(path, overwrite=overwrite)
    read = read_reports(as_upload(reports) if isinstance(reports, pd.DataFrame) else reports, tasks=tasks)
    folder = create_study(
        read.reports,
        path,
        tasks=read.tasks,
        account=read.account.lines(),
        preset=preset,
        settings=settings,
        seed=seed,
        overwrite=overwrite,
        before_training=lambda plan: [warnings.warn(warning, stacklevel=4) for warning in plan.warnings()],
    )
    return Study(folder)


def _evaluation(study: StudyFolder, reports: pd.DataFrame | Source | None, policy: str | None) -> Evaluation:
    from dac_core.workflows.batches import read_labelled
    from dac_core.workflows.evaluate import evaluate_study, flattery_warning

    labelled = None
    if reports is not None:
        labelled = read_labelled(study, as_upload(reports) if isinstance(reports, pd.DataFrame) else reports).reports
        if warning := flattery_warning(study, labelled):
            warnings.warn(warning, stacklevel=3)
    return evaluate_study(study, study.policies.find(policy), labelled)


def _as_reports(texts: Texts) -> pd.DataFrame:
    if isinstance(texts, pd.DataFrame):
        reports = texts.reset_index(drop=True)
    elif isinstance(texts, Mapping) or not isinstance(texts, Iterable):
        raise InputError(f"Give a text, a list of texts or a table of reports, not {type(texts).__name__}.")
    else:
        reports = pd.DataFrame({"text": pd.Series([texts] if isinstance(texts, str) else list(texts), dtype=object)})
    if "text" not in reports:
        raise InputError("The table has no column named text.")
    if wrong := {type(text).__name__ for text in reports["text"].dropna() if not isinstance(text, str)}:
        raise InputError(f"Each text must be a string, not {', '.join(sorted(wrong))}.")
    if "report_id" not in reports:
        reports = reports.assign(report_id=reports.index + 1)
    return reports.astype(str).fillna("")
