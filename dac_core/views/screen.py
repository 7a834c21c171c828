"""The diagnosis screen in words and tables: its state, what its rules hold, and what one report's text states."""

import pandas as pd
from markupsafe import Markup

from dac_core.diagnosis.fit import Fit
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of
from dac_core.triage.holds import MEANINGS, Hold
from dac_core.triage.outcomes import Triage
from dac_core.triage.scored import ScoredReports
from dac_core.views import colours, html
from dac_core.views.words import fraction, percent, task_title

_STATED_TASKS = ("site", "subsite", "histology", "behavior", "laterality")
_REPORTABLE = {
    "yes": ("Reportable", colours.ANSWER),
    "no": ("Not reportable", colours.NEUTRAL),
    "unsure": ("May be reportable", colours.ABSTAIN),
}


def state_sentence(switch: str, fit: Fit) -> str:
    """``switch`` is "on", "off" or "auto"."""
    fits = f"they {'fit' if fit.fits else 'do not fit'} this study. {fit.why}"
    if switch == "auto":
        return f"The diagnosis rules are {'on' if fit.fits else 'off'}, since {fits}"
    return f"The diagnosis rules are switched {switch}, {'and' if fit.fits == (switch == 'on') else 'though'} {fits}"


def rules_frame(triaged: Triage) -> pd.DataFrame:
    """A row for each rule that holds any report, the busiest first.

    Of the ``reports`` that it holds, ``else_coded`` pass the thresholds, and ``wrong`` of the ``labelled`` ones among
    those would have been coded wrongly.
    """
    scored, tasks = triaged.scored, triaged.policy.tasks
    sure = all_of(triaged.answering, tasks)
    labelled = sure & all_of(scored.labelled, tasks)
    wrong = labelled & ~all_of(scored.correct, tasks)
    among = {"reports": True, "else_coded": sure, "labelled": labelled, "wrong": wrong}
    held = {MEANINGS[hold].title: triaged.raised(hold) for hold in Hold if hold not in (Hold.UNSURE, Hold.SET_ASIDE)}
    counts = pd.DataFrame(held).astype(int).T @ pd.DataFrame(among).astype(int)
    return counts[counts["reports"] > 0].sort_values("reports", ascending=False).reset_index(names="rule")


def rules_table(frame: pd.DataFrame, total: int) -> Markup:
    rows = []
    for rule, reports, else_coded, labelled, wrong in frame.itertuples(index=False):
        held = html.with_note(f"{reports:,}", percent(reports / total))
        rows.append([task_title(rule), held, f"{else_coded:,}", fraction(Rate(wrong, labelled)) if labelled else "–"])
    return html.table("Rule", {"": ["Reports", "The model was sure of", "Of those, wrong"]}, rows)


def stated_codes(scored: ScoredReports, row: int) -> dict[str, str]:
    """The codes that a report's text states for the study's tasks: suggestions for a person."""
    if scored.stated is None:
        return {}
    codes = {task: str(scored.stated.at[row, f"stated_{task}"]) for task in scored.tasks if task in _STATED_TASKS}
    return {task: code for task, code in codes.items() if code}


def stated_html(triaged: Triage, row: int, names: CodeNames) -> Markup:
    """What a report's text states beside what the model says; empty where the screen is off."""
    scored = triaged.scored
    if scored.stated is None:
        return Markup("")
    summary, codes, predicted = scored.stated.loc[row], stated_codes(scored, row), scored.scores.predicted.loc[row]
    of_text = (held.evidence for held in triaged.holds_of(row) if held.meaning.evidence)
    why = next(of_text, summary["reportable_why"])
    verdict = Markup("<p>{} {}</p>").format(html.tag(*_REPORTABLE[str(summary["reportable"])]), why)
    rows = []
    for task, code in codes.items():
        stated = names.label(task, code, str(summary["stated_behavior"]))
        said = names.label(task, str(predicted[task]), str(predicted.get("behavior", "")))
        if not scored.answerable.at[row, task]:
            said = "–"
        elif triaged.unsure.at[row, task]:
            said = html.with_note(said, "but it abstains")
        if code != predicted[task]:
            stated = html.with_note(html.bold(stated), "a suggestion")
        rows.append([task_title(task), stated, said])
    headers = ["The text states", "The model says"]
    return verdict + html.table("Data item", {"": headers}, rows, text=headers) if rows else verdict
