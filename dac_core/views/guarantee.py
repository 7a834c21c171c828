"""What certification found, in plain sentences and tables, for the page and the command alike."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict

import pandas as pd
from markupsafe import Markup

from dac_core.reports.coding_rules import Rules, written
from dac_core.selective.scores import SCORE_TITLES
from dac_core.selective.sequence import fewest_reports
from dac_core.triage.certification import CalibrationResult, Certificate, Goal, Shortfall
from dac_core.triage.drift import FEWEST_PATIENTS, Check, Drift
from dac_core.triage.evaluation import REPORTS, Performance, Workload, workload
from dac_core.triage.policy import OWN_POLICY, Policy
from dac_core.triage.saved import SavedPolicy, Try, joint_confidence
from dac_core.views import colours, html
from dac_core.views.words import CODED, counted, fraction, interval_text, listed, percent


def target(share: float) -> str:
    """A chosen percentage with all its digits, as in "95%" and "99.95%"."""
    return f"{share * 100:.10g}%"


def policy_phrase(policy: Policy) -> str:
    return "the model's own rule" if policy.name == OWN_POLICY else f"the policy {policy.name!r}"


def promise(goal: Goal) -> str:
    whose = f" from {goal.registry}" if goal.registry else ""
    return (
        f"With {target(goal.confidence)} confidence, at least {target(goal.accuracy)} of the automatically coded "
        f"reports{whose} have {listed(goal.tasks)} right."
    )


def rules_note(rules: Rules) -> str:
    return f"Under the coding rules {written(rules)}." if rules else ""


def rules_caveat(rules: Rules) -> str:
    """To stand beside any figure; empty without rules."""
    caveat = "They make codes coarser, so a higher accuracy or coverage does not mean a better model."
    return f"{rules_note(rules)} {caveat}" if rules else ""


def weak_goal_warning(goal: Goal) -> str:
    """Empty unless the goal promises little."""
    if not goal.promises_little:
        return ""
    if goal.accuracy > goal.confidence:
        return f"At {target(goal.confidence)} confidence, up to {target(1 - goal.confidence)} of promises are false."
    return f"A target of {target(goal.accuracy)} allows {target(1 - goal.accuracy)} of the automatic codes to be wrong."


def policy_facts(
    saved: SavedPolicy, retested: CalibrationResult, all_tasks: tuple[str, ...], rules: Rules
) -> dict[str, str]:
    """``rules`` are the coding rules in force."""
    certificate = saved.certificate
    goal, evidence = certificate.goal, certificate.evidence
    sites = [site for site in certificate.scope.sites if site]
    scope = f"{counted(len(sites), 'site')} that calibration covered" if sites else "Any site"
    left = (*goal.without_sites, *goal.without_labs)
    without = f", without {listed(left)}" if left else ""
    chooser = "by hand" if goal.score else "on the reports that guided training"
    left_out = f", leaving out {counted(evidence.uncounted, 'right one')} that brought a site into scope"
    uncounted = left_out if evidence.uncounted else ""
    facts = {
        "Threshold": f"{_threshold(certificate)}. The score was chosen {chooser}.",
        "Evidence": f"It coded {fraction(evidence.coverage)} calibration reports ({percent(evidence.coverage.value)}), "
        f"{evidence.wrong:,} of them wrongly. Exact binomial test{uncounted}: p = {evidence.p_value:.2g}. "
        f"{mix_caveat(saved)}".rstrip(),
        "Counted": f"{evidence.unit.capitalize()}.",
        "Scope": f"{scope}{f', at {goal.registry} only' if goal.registry else ''}{without}. Other reports are held, "
        "as are codes that contradict each other.",
        "Coding rules": rules_caveat(rules) or "None.",
    }
    if rules != certificate.rules:
        facts["Coding rules"] += f" It was certified under {written(certificate.rules) or 'none'}."
    if (retested.coded, retested.wrong) != (evidence.coded, evidence.wrong):
        facts["Repeated"] = certificate.why_void(retested) or (
            f"The reader or the rules have changed since, and the test still passes: {retested.wrong:,} wrong of "
            f"{retested.coded:,} coded, p = {retested.p_value:.2g}."
        )
    if others := [task for task in all_tasks if task not in goal.tasks]:
        facts["Left out"] = f"Exports leave {listed(others)} blank, unless a person codes them."
    return facts | {"Saved": f"{saved.created:%Y-%m-%d %H:%M} UTC, for the model with hash {saved.model_sha256[:12]}."}


def flattery_caveat(saved: SavedPolicy | None, rows: pd.Index) -> str:
    """Empty unless some of these reports certified the policy, as a lab's or an added batch's can."""
    count = int(rows.isin(saved.certificate.evidence.rows).sum()) if saved else 0
    return f"{count:,} of these reports certified the policy, so they flatter it." if count else ""


def mix_caveat(saved: SavedPolicy) -> str:
    pooled = saved.batches and not saved.certificate.goal.registry
    mix = "Calibration pooled the study's own reports with added ones, so the promise is for a mix of the two."
    return mix if pooled else ""


def _threshold(certificate: Certificate) -> str:
    several = len(certificate.goal.tasks) > 1
    if certificate.score == "margin":
        return f"An abstain margin of at most {certificate.threshold:.4g}{' on each data item' if several else ''}"
    score = "confidence" if certificate.score == "confidence" else "combined score"
    together = " that all the data items are right" if several else ""
    return f"A {score} of at least {certificate.threshold:.4g}{together}"


def shortfall_lines(shortfall: Shortfall) -> list[str]:
    goal, best = shortfall.goal, shortfall.best_accuracy
    wanted = target(goal.accuracy)
    if goal.coverage is not None:
        wish, held = f"Coding {target(goal.coverage)} of reports", percent(1 - (shortfall.most_coded or 0), 0)
        if best is None:
            why = f"Whatever the threshold, rules hold {held} of the calibration reports."
            return [f"{wish} is out of reach.", why]
        return [f"{wish} at {wanted} accuracy is out of reach.", f"That much can be certified at {target(best)}."]
    return [
        f"{wanted} accuracy on {listed(goal.tasks)} is out of reach at {target(goal.confidence)} confidence, on "
        f"{counted(shortfall.patients, 'calibration report')}.",
        f"The best accuracy that can be certified is {target(best)}." if best else "No accuracy can be certified.",
        _forecast(shortfall),
    ]


def _forecast(shortfall: Shortfall) -> str:
    goal, more, wanted = shortfall.goal, shortfall.more_patients, target(shortfall.goal.accuracy)
    if more:
        return f"About {more:,} more labelled reports, each of a new patient, would give {wanted} nine chances in ten."
    if shortfall.patients < (fewest := fewest_reports(goal.accuracy, goal.confidence)):
        return f"Even a faultless model would need {fewest:,} labelled reports, and this one may need many more."
    return (
        "The error rate so far leaves too little room for the target to say that more labels would help: choose "
        "fewer data items, or train on more reports."
    )


def tries_sentence(tries: Sequence[Try]) -> str:
    if len(tries) < 2:
        return "The confidence holds for a goal that is chosen once, in advance. Each different try weakens it."
    return (
        f"{len(tries)} different goals have been tried on this study. Each try is another chance to pass by luck: for "
        f"a policy picked from among them, the confidence may be as low as {target(joint_confidence(tries))}. Before "
        "you sign, confirm your choice on labelled reports that no try has seen."
    )


def workload_sentence(load: Workload, review_minutes: float, promised: float) -> str:
    return (
        f"Of {REPORTS:,} reports, about {load.coded:,} are coded automatically and {load.wrong:,} of those are wrong "
        f"(by the guarantee, about {load.coded * (1 - promised):,.0f} at most). At {review_minutes:g} minutes a "
        f"review, that saves {load.hours_saved:,.0f} hours."
    )


def left_out_lines(met: int, unlabelled: int) -> list[str]:
    lines = {
        f"{counted(met, 'added report')} whose patient or text the study has already met": met,
        f"{counted(unlabelled, 'report')} without a given label for each data item": unlabelled,
    }
    return [f"Left out of calibration: {line}." for line, count in lines.items() if count]


def check_title(check: Check, policy: Policy) -> str:
    titles = {"score": SCORE_TITLES[policy.score].lower(), "class mix": f"{check.task} mix"}
    return titles.get(check.signal, check.signal)


def drift_warning(drift: Drift, policy: Policy) -> str:
    """Empty when there is no alarm."""
    if not drift.alarms:
        return ""
    differences = listed([check_title(check, policy) for check in drift.alarms])
    at_stake = "guarantee" if policy.certified else "measured accuracy"
    return (
        f"These reports have drifted from the calibration reports in {differences}, so the {at_stake} may not carry "
        "over. Label a random sample of them, and recalibrate for their lab."
    )


def too_few_sentence(drift: Drift) -> str:
    if drift.calibrating and drift.patients < FEWEST_PATIENTS:
        return (
            f"Drift can't be checked: {drift.calibrating:,} of these are the calibration patients' own reports, which "
            f"can't be compared with themselves. It takes {FEWEST_PATIENTS} other patients."
        )
    short = f"these reports have {drift.patients:,}" if drift.patients < FEWEST_PATIENTS else "calibration has fewer"
    return f"Too few to check for drift: it takes {FEWEST_PATIENTS} patients in scope on each side, and {short}."


def facts_table(facts: Mapping[str, str]) -> Markup:
    rows = Markup("").join(
        Markup('<tr><th scope="row">{}</th><td class="text">{}</td></tr>').format(*fact) for fact in facts.items()
    )
    return Markup('<table class="dac-table">{}</table>').format(rows)


def workload_table(
    measured: Mapping[str, Performance], review_minutes: float, promised: float | None, *, kept: str = CODED
) -> Markup:
    """A row for each set of reports. ``kept`` titles the answered ones. Accuracy under the promised is marked."""
    rows = []
    for title, row in measured.items():
        coverage, accuracy = row.answered, row.retained_accuracy
        load = workload(coverage, accuracy, review_minutes=review_minutes)
        aside = round(REPORTS * row.set_aside.value)
        errors = f"{load.wrong or 0:,}"
        wrong = html.tag(errors, colours.WRONG) if accuracy.value < (promised or 0) else errors
        right = f"{percent(accuracy.value)} right ({interval_text(accuracy)})"
        coded = html.with_note(f"{load.coded:,}", f"{percent(coverage.value)} · {fraction(coverage)}")
        among = html.with_note(wrong, right, fraction(accuracy)) if accuracy.total else "–"
        left = html.with_note(f"{load.held - aside:,}", f"besides {aside:,} set aside" if aside else "")
        rows.append([title, coded, among, left, f"{load.hours_saved:,.0f}"])
    headers = [kept, "Wrong among those", "Left for review", "Review hours saved"]
    return html.table(f"Of {REPORTS:,} reports like", {"": headers}, rows)


def workload_frame(measured: Mapping[str, Performance], review_minutes: float) -> pd.DataFrame:
    loads = (workload(row.answered, row.retained_accuracy, review_minutes=review_minutes) for row in measured.values())
    return pd.DataFrame(
        {"like": title, "of": REPORTS, **asdict(load)} for title, load in zip(measured, loads, strict=True)
    )


def tries_frame(tries: Sequence[Try]) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Time (UTC)": f"{one.time:%Y-%m-%d %H:%M}",
            "Data items": ", ".join(one.goal.tasks),
            "Accuracy": f"best at {target(wish)} coded" if (wish := one.goal.coverage) else target(one.goal.accuracy),
            "Confidence": target(one.goal.confidence),
            "Score": one.goal.score or "automatic",
            "Lab": one.goal.registry or "any",
            "Model": one.model,
            "Coding rules": written(one.rules),
            "Added batches": len(one.batches),
            "Result": "certified" if one.certified else "out of reach",
        }
        for one in tries
    )
