"""What the model decided for one report, task by task."""

from markupsafe import Markup

from dac_core.reports.names import CodeNames
from dac_core.selective.policy import Decisions
from dac_core.selective.scores import sites_of
from dac_core.views import colours, html
from dac_core.views.words import percent, task_title


def decision_table(decisions: Decisions, row: int, names: CodeNames) -> Markup:
    scored = decisions.scored
    predicted, labels = scored.scores.predicted.loc[row], scored.labels.loc[row]
    has_labels = bool((labels != "").any())
    rows = [
        [
            task_title(task),
            _verdict(decisions, row, task, names),
            names.label(task, predicted[task], predicted.get("behavior", "")),
            *[names.label(task, labels[task], labels.get("behavior", "")) or "–"] * has_labels,
            percent(scored.scores.confidence[task].loc[row]),
        ]
        for task in scored.tasks
    ]
    text = ["Decision", "Model's best code", *["True code"] * has_labels]
    return html.table("Task", {"": [*text, "Confidence"]}, rows, text=text)


def _verdict(decisions: Decisions, row: int, task: str, names: CodeNames) -> Markup:
    scored = decisions.scored
    if scored.reports.at[row, "unusable"]:
        return html.tag("held", colours.NEUTRAL)
    if scored.untrained.at[row, task]:
        site = names.label("site", sites_of(scored.scores.predicted.loc[[row]]).iloc[0])
        return html.with_note(html.tag("held", colours.NEUTRAL), f"no training labels for {task} at {site}")
    if decisions.unsure.at[row, task]:
        return html.tag("abstained", colours.ABSTAIN)
    if not scored.labelled.at[row, task]:
        return html.tag("answered", colours.ANSWER)
    return html.tag("correct", colours.ANSWER) if scored.correct.at[row, task] else html.tag("wrong", colours.WRONG)
