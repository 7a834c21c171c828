"""The reasons behind holds that no threshold lifts: a text that can't be used, and the rules of a policy."""

import re

import pandas as pd

from dac_core.diagnosis import holds
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.main_reason import Reason
from dac_core.triage.outcomes import Triage

# For each rule that names a cause: its reason, and an action where that reason's own would not do. The others, such as
# the contradictions, say that something is wrong but not why.
_DIAGNOSIS_RULES = {
    holds.NOT_REPORTABLE_RULE: (catalogue.NOT_STATED, "Check that it is not reportable"),
    holds.ONLY_HISTORY: (catalogue.NOT_STATED, "Check whether the earlier cancer is registered"),
    holds.UNSURE: (catalogue.HEDGED, "Decide whether it is reportable"),
    holds.AMENDED: (catalogue.HEDGED, "Code from the addendum"),
    holds.SEVERAL_TUMORS: (catalogue.SEVERAL_TUMORS, ""),
    holds.ONLY_METASTASIS: (catalogue.METASTASIS, ""),
    holds.ADDENDUM_UNREAD: (catalogue.HEDGED, "Read the addendum"),
}
# These holds are worded case by case, and are known by a part of their words.
_OTHER_HOLDS = {
    r"is preliminary": (catalogue.HEDGED, "Wait for the final report"),
    r"superseded|withdrawn|version": (catalogue.HEDGED, "Use the report's current version"),
    r"no text$|too little text": (catalogue.NOT_STATED, "Ask the lab for the report's text"),
    r"does not read like|scope is the": (catalogue.UNFAMILIAR_WORDING, ""),
    r"outside the policy's scope": (catalogue.RARE_CODE, "Label more of this site, and certify again"),
}


def rules_on(triaged: Triage, task: str) -> pd.DataFrame:
    """The broken rules that bear on one of the policy's tasks: all but those that name only others of them."""
    tasks = triaged.policy.tasks

    def bears(rule: str) -> bool:
        named = [each for each in tasks if re.search(rf"\b{re.escape(each)}\b", rule)]
        return task in tasks and (task in named or not named or "scope" in rule)

    return triaged.broken_rules[[rule for rule in triaged.broken_rules.columns if bears(rule)]]


def held_rows(triaged: Triage, task: str) -> pd.Index:
    """The reports on which the model abstains for this task, and those that a rule holds."""
    held = triaged.abstained[task] | rules_on(triaged, task).any(axis=1)
    return held.index[held]


def reason_of_hold(hold: str, *, otherwise: str = catalogue.UNEXPLAINED) -> Reason:
    """``hold`` is the name of a rule, or why a text is unusable."""
    fitting = (cause for pattern, cause in _OTHER_HOLDS.items() if re.search(pattern, hold))
    reason, action = _DIAGNOSIS_RULES.get(hold) or next(fitting, (otherwise, ""))
    return Reason(reason, f"{hold[:1].upper()}{hold[1:].rstrip('.')}.", action=action)


def rule_reasons(triaged: Triage, task: str, rows: pd.Index) -> dict[int, Reason]:
    """For each of these reports that rules hold: the first rule that names a cause, or else the first."""
    broken, scored, found = rules_on(triaged, task).loc[rows], triaged.scored, dict[int, Reason]()
    reasons = {rule: reason_of_hold(rule) for rule in broken.columns}
    if (unproven := scored.unproven.get(task)) in reasons:
        reasons[unproven] = reasons[unproven]._replace(reason=catalogue.RARE_CODE, action="Label more, and train again")
    for rule in sorted(reasons, key=lambda rule: reasons[rule].reason == catalogue.UNEXPLAINED):
        held = pd.Index([row for row in broken.index[broken[rule]] if row not in found], dtype="int64")
        found |= dict.fromkeys(held, reasons[rule])
        if rule in _DIAGNOSIS_RULES and len(held) and scored.screen and scored.stated is not None:
            codes = scored.scores.predicted.loc[held]
            said = holds.explain_holds(scored.stated.loc[held], codes, max_words=scored.screen.max_words)
            found |= {row: reasons[rule]._replace(evidence=sentence) for row, sentence in zip(held, said, strict=True)}
    return found
