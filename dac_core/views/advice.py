"""Advice, forecasts and coding rules in words."""

import os
import shlex
import subprocess
from collections.abc import Sequence

import pandas as pd

from dac_core.reasons.advice import Advice
from dac_core.reports.coding_rules import CodingRule, written
from dac_core.reports.names import CodeNames
from dac_core.triage.certification import Forecast
from dac_core.views.guarantee import target
from dac_core.views.words import counted, listed, percent

ADVICE_COLUMNS = ("kind", "action", "reports_freed", "forecast", "chance", "gives_up", "command")

_command = subprocess.list2cmdline if os.name == "nt" else shlex.join  # Each system quotes in its own way.


def rule_sentence(rule: CodingRule, names: CodeNames) -> str:
    code, counts_as = (names.label(rule.task, code) for code in (rule.code, rule.target))
    return f"At {names.label('site', rule.site)}, count {code} as {counts_as}"


def rule_gives_up(rule: CodingRule) -> str:
    return f"At {rule.site}, {rule.code} is no longer told from {rule.target}."


def advice_table(advice: Sequence[Advice], names: CodeNames, study: str, *, is_certified: bool) -> pd.DataFrame:
    """A row for each piece of advice. ``study`` is its path, for the commands."""
    rows = []
    for one in advice:
        action, gives_up, options = _words(one, names)
        if not is_certified or one.kind == "drop-item":
            options = ["--tasks", ",".join(one.forecast.goal.tasks), *options]
        command = _command(["dac", "calibrate", study, *["--again"] * is_certified, *options])
        if added := [word for rule in one.rules for word in ("--add", str(rule))]:
            command = f"{_command(['dac', 'rules', study, *added])} && {command}"
        rows.append((one.kind, action, one.freed, one.forecast.coded, one.forecast.chance, gives_up, command))
    return pd.DataFrame(rows, columns=ADVICE_COLUMNS)


def _words(advice: Advice, names: CodeNames) -> tuple[str, str, list[str]]:
    """The action, what it gives up, and the options of ``dac calibrate`` that take it."""
    goal, subject = advice.forecast.goal, advice.subject
    match advice.kind:
        case "certify":
            action = f"Certify {listed(goal.tasks)} at {target(goal.accuracy)}"
            return action, "Only one more try on the calibration reports.", []
        case "rule":
            several = f"Add the {len(advice.rules)} coding rules together: {written(advice.rules)}"
            action = several if len(advice.rules) > 1 else rule_sentence(advice.rules[0], names)
            return action, " ".join(map(rule_gives_up, advice.rules)), []
        case "drop-item":
            return f"Drop {subject} from the policy", f"A coded report has no {subject}, unless a person adds it.", []
        case "leave-out-site":
            gives_up = "People code all of that site's reports."
            return f"Leave out {names.label('site', subject)}", gives_up, ["--without-site", subject]
        case "leave-out-lab":
            gives_up = "People code all of that lab's reports, and those that name no lab."
            return f"Leave out the lab {subject}", gives_up, ["--without-lab", subject]
        case "label-more":
            action = f"Label a random report of {counted(int(subject), 'more patient')} for calibration"
            return action, "The time to label them.", ["LABELLED_REPORTS.csv"]
        case "lower-target":
            gives_up = f"Up to {target(1 - goal.accuracy)} of the coded reports may be wrong."
            return f"Lower the target to {target(goal.accuracy)}", gives_up, ["--accuracy", f"{goal.accuracy:g}"]


def outlook_sentence(coded: float, reports: int, advice: Sequence[Advice]) -> str:
    if not reports:
        return "Nothing can be forecast: the study has no tuning report that this policy speaks for."
    today = f"Today {percent(coded, 0)} of the {counted(reports, 'tuning report')} are coded."
    if not advice:
        return f"{today} No change of the policy is likely to code more. Train on more reports."
    if len(advice) > 1 and (alone := [one.forecast.coded for one in advice if one.kind == "certify"]):
        today += f" Certifying alone would code about {percent(alone[0], 0)}, and every other gain includes that."
    return f"{today} Each forecast is for one change alone, and may be off by several points."


def wish_sentence(wish: float, coded: float, table: pd.DataFrame) -> str:
    """``table`` is an ``advice_table``."""
    if coded >= wish:
        return f"{target(wish)} is reached already."
    if len(enough := table[table["forecast"] >= wish]):
        return f"{target(wish)} is within reach of: {'; '.join(enough['action'])}."
    return (
        f"{target(wish)} is out of reach of any one of these, which give at most "
        f"{percent(max([coded, *table['forecast']]), 0)}. Take one and ask again, or see what accuracy that much "
        f"allows with `dac calibrate STUDY --coverage {wish:g}`."
    )


def forecast_beside_result(forecast: Forecast, coded: float) -> str:
    expected = percent(forecast.coded, 0) if forecast.is_likely else "that it would fail"
    return f"It codes {percent(coded, 0)} of the tuning reports. The forecast was {expected}."


def alternative_phrase(forecast: Forecast) -> str:
    return f"{listed(forecast.goal.tasks)} (about {percent(forecast.coded, 0)} coded)"


def alternatives_lines(alternatives: Sequence[Forecast]) -> list[str]:
    phrases = "; ".join(map(alternative_phrase, alternatives))
    return [f"These data items are likely to certify at that accuracy: {phrases}."] if alternatives else []
