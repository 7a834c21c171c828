"""A registry's coding rules: at a site, one code counts as another."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE, normalise
from dac_core.reports.names import CodeNames
from dac_core.reports.sites import sites_of

_WRITTEN = re.compile(r"(?P<site>[^:=]+):(?:(?P<task>[^:=]+):)?(?P<code>[^:=]+)(?:=(?P<target>[^:=]+))?")
_KNOWN_BY_FORM = ("histology", "subsite")


@dataclass(frozen=True, order=True)
class CodingRule:
    site: str
    task: str
    code: str
    target: str

    def __str__(self) -> str:
        task = "" if self.task in _KNOWN_BY_FORM else f"{self.task}:"
        return f"{self.site}:{task}{self.code}={self.target}"


Rules = tuple[CodingRule, ...]


def written(rules: Rules) -> str:
    return "; ".join(map(str, rules))


def parse_rule(typed: str) -> CodingRule:
    """From "C61:8550=8140", or "C61:grade:4=3" for another item. Without "=", the target is blank."""
    found = _WRITTEN.fullmatch(typed.strip())
    if not found:
        raise InputError(f"{typed!r} is not a coding rule. Write C61:8550=8140 for: at C61, 8550 counts as 8140.")
    task = (found["task"] or ("subsite" if found["code"].strip()[:1] in "Cc" else "histology")).strip()
    target = _spelt(task, found["target"]) if found["target"] else ""
    return CodingRule(_spelt("site", found["site"]), task, _spelt(task, found["code"]), target)


def _spelt(task: str, typed: str) -> str:
    return normalise(task, typed.strip()) or typed.strip()


def check_rule(rule: CodingRule, others: Rules, classes: Mapping[str, Sequence[str]], names: CodeNames) -> None:
    """``classes`` are a model's. A code is valid if ICD-O or the registry names it, or the model knows it."""
    if not {"site", "subsite"} & set(classes):
        raise InputError("A coding rule holds at a site, and this study has no data item site or subsite.")
    if rule.task not in classes or rule.task == "site":
        choices = ", ".join(task for task in classes if task != "site")
        raise InputError(f"A coding rule can't change {rule.task!r}. It can change: {choices}.")
    if not rule.target or rule.target == rule.code:
        raise InputError(f"Say which other code {rule.code} counts as, as in C61:8550=8140.")
    for task, code in (("site", rule.site), (rule.task, rule.code), (rule.task, rule.target)):
        if code == NOT_REPORTABLE or not (names.name(task, code) or code in classes.get(task, ())):
            raise InputError(f"{code!r} is not a code of {task}.")
        if task == "subsite" and not code.startswith(f"{rule.site}."):
            raise InputError(f"The subsite {code} lies outside {rule.site}.")
    for other in others:
        overlaps = rule.code in (other.code, other.target) or rule.target == other.code
        if (other.site, other.task) == (rule.site, rule.task) and overlaps:
            raise InputError(f"The rule {rule} clashes with {other}. Remove that one first.")


def by_site(rules: Rules) -> dict[str, Rules]:
    return {rule.site: tuple(other for other in rules if other.site == rule.site) for rule in rules}


def counts_as(rules: Rules, site: str, task: str) -> dict[str, str]:
    return {rule.code: rule.target for rule in rules if (rule.site, rule.task) == (site, task)}


def recode(codes: pd.DataFrame, rules: Rules, sites: pd.Series | None = None) -> pd.DataFrame:
    """A table with a column for some of the tasks, under the rules. The ``sites`` are by default its own."""
    for rule in rules:
        if rule.task in codes:
            ruled = ((sites_of(codes) if sites is None else sites) == rule.site) & (codes[rule.task] == rule.code)
            codes = codes.assign(**{rule.task: codes[rule.task].mask(ruled, rule.target)})
    return codes
