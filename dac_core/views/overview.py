"""How much is coded automatically, how well, and where the other reports go."""

from collections.abc import Callable, Sequence
from typing import Any

from dac_core.selective.rates import Rate
from dac_core.triage.certification import Forecast
from dac_core.triage.curves import coverage_curve
from dac_core.triage.evaluation import Evaluation, headline_tasks, performance
from dac_core.triage.policy import Policy
from dac_core.views import guarantee
from dac_core.views.curves import curves_chart, policy_point
from dac_core.views.words import CODED, SPLIT_PHRASES, SPLIT_TITLES, fraction, listed, percent

NO_TEST_REPORTS = (
    "Train it again with more reports that were labelled apart from any review queue. A fifth of those are kept for "
    "testing, unless your file itself says which reports to test on."
)


def headline(evaluation: Evaluation, *, bold: str, name: Callable[[str], str]) -> str:
    """Of the first set of reports. ``name`` writes the names of the data items, which may be a user's."""
    split, row = next(iter(evaluation.overall.items()))
    coded = f"{bold.format(percent(row.answered.value))} of the {SPLIT_PHRASES[split]} are coded automatically"
    if not row.retained_accuracy.total:
        return f"{coded} ({fraction(row.answered)})."
    those = "those" if row.retained_accuracy.total == row.answered.count else "those with labels"
    right = bold.format(percent(row.retained_accuracy.value))
    return f"{coded}, and {right} of {those} have {name(listed(row.tasks))} right."


def outlook(forecast: Forecast, *, name: Callable[[str], str]) -> str:
    goal = forecast.goal
    return (
        f"Nothing is certified yet. About **{percent(forecast.coded, 0)}** of reports could be coded automatically, "
        f"and at least **{guarantee.target(goal.accuracy)}** of those would have {name(listed(goal.tasks))} right."
    )


def requirement(policy: Policy) -> str:
    return f"A report is coded automatically when the model answers {listed(policy.tasks)}, and no rule holds it."


def worse_outside(evaluation: Evaluation) -> str:
    """A warning, if the policy's items or else the curve's are clearly less often right in the external split."""
    if not {"test", "external"} <= set(evaluation.triaged):
        return ""
    for tasks in (evaluation.policy.tasks, headline_tasks(evaluation.policy)):
        test, external = (
            performance(evaluation.triaged[name], tasks).retained_accuracy for name in ("test", "external")
        )
        if external.interval[1] < test.value:
            alone = "" if tasks == evaluation.policy.tasks else " alone, as on the curve"
            return (
                f"For {listed(tasks)}{alone}, accuracy is clearly lower at labs or in years that the model never saw: "
                f"{percent(external.value)} ({fraction(external)}), against {percent(test.value)} ({fraction(test)}) "
                "on the test reports. Check it on labelled reports of your own before you rely on it."
            )
    return ""


def cards(evaluation: Evaluation) -> dict[str, dict[str, Rate]]:
    tasks = evaluation.policy.tasks
    right = f"Right on {listed(tasks)}" if len(tasks) <= 3 else f"Right on all {len(tasks)} data items"
    return {
        SPLIT_TITLES[split]: {CODED: row.answered, right: row.retained_accuracy}
        for split, row in evaluation.overall.items()
    }


def splits_chart(
    evaluation: Evaluation, tasks: Sequence[str], *, target: float | None = None, height: int = 430
) -> dict[str, Any] | None:
    """A curve for each set of reports that has labels, by the policy's score and with its rules."""
    policy, curves, points = evaluation.policy, {}, []
    for split, triaged in evaluation.triaged.items():
        title = SPLIT_TITLES.get(split, split)
        curve = coverage_curve(triaged.scored, tasks, policy.score, held=triaged.held_by_rule_on(tasks))
        if len(curve):
            curves[title] = curve
            points.append(policy_point(triaged, tasks, title))
    return curves_chart(curves, points, target=target, height=height) if curves else None
