"""What the model and the diagnosis rules decided: for one report, for a list, and for a report with other words."""

import pandas as pd
from markupsafe import Markup

from dac_core.diagnosis.fit import Fit
from dac_core.explain.doubt_words import MOST_WORDS, DoubtWords
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate
from dac_core.selective.scores import all_of
from dac_core.triage.evaluation import headline_tasks
from dac_core.triage.holds import MEANINGS, Hold, Outcome
from dac_core.triage.outcomes import Triage
from dac_core.triage.scored import ScoredReports
from dac_core.views import colours, html
from dac_core.views.words import counted, fraction, listed, percent, task_title

OUTCOME_TITLES = {
    "correct": "Answered rightly",
    "wrong": "Answered wrongly",
    "abstained": "Abstained",
    "held by another task": "Held for another data item",
    "unlabelled": "Answered, with no code to check",
    "set aside": "Set aside",
    "not current": "Not current",
}
_MODEL_HEADERS = ["Decision", "Model's best code", "Confidence"]
_STATED_TASKS = ("site", "subsite", "histology", "behavior", "laterality")
_REPORTABLE = {
    "yes": ("Reportable", colours.ANSWER),
    "no": ("Not reportable", colours.NEUTRAL),
    "unsure": ("May be reportable", colours.ABSTAIN),
}


def named_code(codes: pd.DataFrame, row: int, task: str, names: CodeNames) -> str:
    """A report's code with its name, which for a histology depends on the behavior beside it."""
    return names.label(task, str(codes.at[row, task]), str(codes.loc[row].get("behavior", "")))


def named_codes(codes: pd.DataFrame, task: str, names: CodeNames) -> pd.Series:
    """``named_code`` for every row."""
    pairs = pd.MultiIndex.from_arrays([codes[task], codes.get("behavior", codes[task].str[:0])])
    which, distinct = pairs.factorize()
    labels = pd.array([names.label(task, code, behavior) for code, behavior in distinct], dtype="str")
    return pd.Series(labels.take(which), index=codes.index)


def has_codes(triaged: Triage) -> pd.Series:
    """The model gives some cancer's codes to any text. They mean nothing where it is no report, or states no cancer."""
    return triaged.scored.usable & ~triaged.set_aside


def decision_table(triaged: Triage, row: int, names: CodeNames) -> Markup:
    """The model's codes beside those that the text states and, where it has coded the report, the registry's."""
    scored, stated, rows = triaged.scored, stated_codes(triaged.scored, row), []
    usable, labelled = has_codes(triaged)[row], scored.labelled.loc[row].any()
    for task in scored.tasks:
        cells = [task_title(task), *_model_cells(triaged, row, task, names)]
        if stated:
            code = names.label(task, stated.get(task, ""), stated.get("behavior", "")) or "–"
            differs = usable and task in stated and stated[task] != scored.scores.predicted.at[row, task]
            cells.append(html.bold(code) if differs else code)
        if labelled:
            cells.append(named_code(scored.labels, row, task, names) or "–")
        rows.append(cells)
    others = [title for title, shown in (("The text states", stated), ("Registry's code", labelled)) if shown]
    return html.table("Data item", {"": _MODEL_HEADERS + others}, rows, text=_MODEL_HEADERS[:2] + others)


def _model_cells(triaged: Triage, row: int, task: str, names: CodeNames) -> list[str]:
    scores, verdict = triaged.scored.scores, _verdict(triaged, row, task)
    if not has_codes(triaged)[row]:
        return [verdict, "–", "–"]
    return [verdict, named_code(scores.predicted, row, task, names), percent(scores.confidence[task].loc[row])]


def comparison_table(before: Triage, after: Triage, row: int, names: CodeNames) -> Markup:
    """One report under two texts. What differs after is in bold."""
    rows = []
    for task in before.scored.tasks:
        old, new = _model_cells(before, row, task, names), _model_cells(after, row, task, names)
        marked = [cell if cell == was else html.bold(cell) for was, cell in zip(old, new, strict=True)]
        rows.append([task_title(task), *old, *marked])
    return html.table("Data item", {"Before": _MODEL_HEADERS, "After": _MODEL_HEADERS}, rows, text=_MODEL_HEADERS[:2])


def verdict_sentence(triaged: Triage, row: int) -> str:
    why = triaged.held_reason[row]
    sentences = {
        Outcome.CODED: "Coded automatically.",
        Outcome.HELD: f"Held for review: {why}.",
        Outcome.SET_ASIDE: "Set aside as not reportable.",
        Outcome.NOT_CURRENT: f"Not coded: {why}.",
    }
    return sentences[triaged.outcome[row]]


def _verdict(triaged: Triage, row: int, task: str) -> Markup:
    scored, holds = triaged.scored, [held.hold for held in triaged.holds_of(row, task)]
    if triaged.outcome[row] in (Outcome.SET_ASIDE, Outcome.NOT_CURRENT):
        return html.tag(triaged.outcome[row], colours.NEUTRAL)
    if holds:
        why = "" if holds[0] == Hold.UNSURE else MEANINGS[holds[0]].title
        return html.with_note(html.tag("abstained", colours.ABSTAIN), why)
    if not scored.labelled.at[row, task]:
        return html.tag("answered", colours.ANSWER)
    return html.tag("correct", colours.ANSWER) if scored.correct.at[row, task] else html.tag("wrong", colours.WRONG)


def report_list(triaged: Triage, rows: pd.Index, task: str, names: CodeNames) -> pd.DataFrame:
    """One task's outcome and codes."""
    scored = triaged.scored.take(rows)
    usable = has_codes(triaged).loc[rows]
    columns = {
        "Report": scored.reports["report_id"],
        "Outcome": triaged.item_outcomes(task).loc[rows].cat.rename_categories(OUTCOME_TITLES).astype(str),
        "Registry's code": named_codes(scored.labels, task, names),
        "Model's best code": named_codes(scored.scores.predicted, task, names).where(usable, ""),
        "Confidence": scored.scores.confidence[task].where(usable),
    }
    extras = {"Lab": scored.reports.get("registry"), "Year": scored.reports.get("year")}
    return pd.DataFrame(columns | {title: cells for title, cells in extras.items() if cells is not None}, index=rows)


def coding_list(triaged: Triage, rows: pd.Index, names: CodeNames) -> pd.DataFrame:
    """Each report's outcome, and its answered codes: of few data items, so that their names fit."""
    predicted = triaged.scored.scores.predicted.loc[rows]
    codes = pd.DataFrame({task: named_codes(predicted, task, names) for task in headline_tasks(triaged.policy)})
    about = {"Report": triaged.scored.reports["report_id"], "Outcome": triaged.outcome.map(task_title).astype(str)}
    answered = codes.mask(triaged.abstained, "–").rename(columns=task_title)
    return pd.concat([pd.DataFrame(about).loc[rows].drop(columns=answered.columns, errors="ignore"), answered], axis=1)


def doubt_words_sentence(found: DoubtWords) -> str:
    tasks = listed(found.tasks)
    if found.outcome == "already answered":
        return f"The model already answers {tasks}. Choose a data item or a report on which it abstains."
    if found.outcome == "held by a rule":
        return f"Masking can't make it answer {tasks}, because a rule holds the report. {found.rule}"
    if found.outcome == "not found":
        return (
            f"None found. Masking up to {MOST_WORDS} of the {counted(found.candidates, 'word')} that cast most doubt "
            f"did not make the model answer {tasks}{' together' if len(found.tasks) > 1 else ''}. Its doubt may come "
            "from what the report leaves out, which masking can't supply."
        )
    words = listed([f"“{word}”" for word in found.words])
    besides = f" A rule holds the report as well. {found.rule}" if found.rule else ""
    return f"Masking {words} ({counted(found.places, 'place')}) makes the model answer {tasks}.{besides}"


def similar_table(similar: pd.DataFrame, names: CodeNames) -> pd.DataFrame:
    """``similar`` has report_id, similarity, and then a label for each task."""
    labels = {task_title(task): named_codes(similar, task, names).replace("", "–") for task in similar.columns[2:]}
    return pd.DataFrame({"Training report": similar["report_id"], "Similarity": similar["similarity"], **labels})


def similar_sentence(similar: pd.DataFrame, predicted: pd.DataFrame, row: int, task: str, names: CodeNames) -> str:
    best, labels = predicted.at[row, task], similar[task]
    others, unlabelled = (~labels.isin(["", best])).sum(), (labels == "").sum()
    code = named_code(predicted, row, task, names)
    counts = [f"{(labels == best).sum()} with the model's best code for {task} ({code})"]
    counts += [f"{count} with {what}" for count, what in ((others, "another"), (unlabelled, "no label")) if count]
    return f"The {counted(len(labels), 'most similar training report')}: {listed(counts)}."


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
