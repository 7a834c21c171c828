"""What certification found, in plain sentences, for the page and the command alike."""

from dac_core.selective.certification import Certificate, Goal, Shortfall
from dac_core.selective.drift import FEWEST_PATIENTS, Check, Drift
from dac_core.selective.policy import Policy
from dac_core.selective.saved import SavedPolicy, Try, joint_confidence
from dac_core.selective.scores import SCORE_TITLES
from dac_core.selective.sequence import fewest_reports
from dac_core.selective.workload import REPORTS, Workload
from dac_core.views.words import counted, fraction, listed, percent


def target(share: float) -> str:
    """A chosen percentage with all its digits, as in "95%" and "99.95%"."""
    return f"{share * 100:.10g}%"


def promise(goal: Goal) -> str:
    whose = f" from {goal.registry}" if goal.registry else ""
    return (
        f"With {target(goal.confidence)} confidence, at least {target(goal.accuracy)} of the automatically coded "
        f"reports{whose} have {listed(goal.tasks)} right."
    )


def certificate_facts(certificate: Certificate, all_tasks: tuple[str, ...]) -> dict[str, str]:
    goal, evidence = certificate.goal, certificate.evidence
    sites = [site for site in certificate.scope.sites if site]
    scope = f"{counted(len(sites), 'site')} that calibration covered" if sites else "Any site"
    chooser = "by hand" if goal.score else "on the tuning reports"
    uncounted = f", leaving out {counted(evidence.uncounted, 'right one')} that brought a site into scope" * (
        evidence.uncounted > 0
    )
    facts = {
        "Threshold": f"{_threshold(certificate)}. The score was chosen {chooser}.",
        "Evidence": f"It coded {fraction(evidence.coverage)} calibration reports ({percent(evidence.coverage.value)}), "
        f"{evidence.wrong:,} of them wrongly. Exact binomial test{uncounted}: p = {evidence.p_value:.2g}.",
        "Unit": f"{evidence.unit.capitalize()}.",
        "Scope": f"{scope}{f', at {goal.registry} only' if goal.registry else ''}. Other reports are held, as are "
        "codes that contradict each other.",
    }
    if others := [task for task in all_tasks if task not in goal.tasks]:
        facts["Left out"] = f"Exports mark {listed(others)} as uncertified."
    return facts


def policy_facts(saved: SavedPolicy, all_tasks: tuple[str, ...]) -> dict[str, str]:
    facts = certificate_facts(saved.certificate, all_tasks)
    if saved.batches and not saved.certificate.goal.registry:
        facts["Evidence"] += " They are the calibration half and added reports, so the promise is for a mix of the two."
    return facts | {"Saved": f"{saved.created:%Y-%m-%d %H:%M} UTC, for the model with hash {saved.model_sha256[:12]}."}


def _threshold(certificate: Certificate) -> str:
    several = len(certificate.goal.tasks) > 1
    if certificate.score == "margin":
        return f"An abstain margin of at most {certificate.threshold:.4g}{' on each task' * several}"
    score = "confidence" if certificate.score == "confidence" else "combined score"
    return f"A {score} of at least {certificate.threshold:.4g}{', multiplied over the tasks' * several}"


def shortfall_lines(shortfall: Shortfall) -> list[str]:
    goal, best, more = shortfall.goal, shortfall.best_accuracy, shortfall.more_patients
    wanted = target(goal.accuracy)
    return [
        f"{wanted} accuracy on {listed(goal.tasks)} is out of reach at {target(goal.confidence)} confidence, on "
        f"{counted(shortfall.patients, 'calibration report')}.",
        f"The best accuracy that can be certified is {target(best)}." if best else "No accuracy can be certified.",
        f"About {more:,} more labelled reports, each of a new patient, would give {wanted} a fair chance."
        if more
        else f"Even a faultless model would need {fewest_reports(goal.accuracy, goal.confidence):,} labelled reports. "
        "This one's error rate so far leaves no room for the target, so more labelled reports alone may not help: "
        "choose fewer tasks, or train on more reports.",
    ]


def tries_sentence(tries: list[Try]) -> str:
    if len(tries) < 2:
        return "The confidence holds for a goal that is chosen once, in advance. Each different try weakens it."
    return (
        f"{len(tries)} different goals have been tried on this model. Each try is another chance to pass by luck: for "
        f"a policy picked from among them, the confidence may be as low as {target(joint_confidence(tries))}. Before "
        "you sign, confirm your choice on labelled reports that no try has seen."
    )


def workload_sentence(load: Workload, review_minutes: float, promised: float) -> str:
    return (
        f"Of {REPORTS:,} reports, about {load.coded:,} are coded automatically and {load.wrong:,} of those are wrong "
        f"(by the guarantee, about {load.coded * (1 - promised):,.0f} at most). At {review_minutes:g} minutes a "
        f"review, that saves {load.hours_saved:,.0f} hours."
    )


def left_out_sentence(count: int) -> str:
    return f"Left out of calibration: {counted(count, 'added report')} whose patient or text the study has already met."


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
        "over. Label a random sample of them, and recalibrate for their registry."
    )


def too_few_sentence(drift: Drift) -> str:
    short = f"these reports have {drift.patients:,}" if drift.patients < FEWEST_PATIENTS else "calibration has fewer"
    return f"Too few to check for drift: it takes {FEWEST_PATIENTS} patients in scope on each side, and {short}."
