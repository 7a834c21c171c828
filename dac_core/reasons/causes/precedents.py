"""How reports with the same wording were coded before.

A *wording* is what the diagnosis reader finds for a task, such as "adenocarcinoma" in the lung. Tables here have a row
a report, with the reader's ``stated_*`` columns, ``site``, ``lab``, and ``code``: the task's label, or "".
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from dac_core.diagnosis.families import sites_agree
from dac_core.reasons.causes.passages import NO_TYPE
from dac_core.reports.names import CodeNames

MOST_PRECEDENTS = 20_000
FEW_REPORTS = 15  # to learn a code from
READ_TASKS = ("site", "subsite", "histology", "behavior", "laterality")  # on which the reader has something to say

_FEWEST_TO_DISAGREE = 3
_CLEAR_MINORITY = 0.12
_MORE_THAN_A_SLIP = 0.04  # of a wording's reports

Wording = tuple[str, str]  # the site that it is read at, if that matters, and the stated code


def precedent_rows(roles: pd.Series) -> pd.Index:
    """The training reports or, of very many, a fixed random part."""
    training = roles[roles == "train"]
    return training.sample(min(len(training), MOST_PRECEDENTS), random_state=0).index.sort_values()


def stated_codes(reports: pd.DataFrame, task: str) -> pd.Series:
    """What the text gives for a task; "" where it doesn't, or where the reader has nothing to say on the task."""
    blank = pd.Series("", index=reports.index, dtype=str)
    codes = reports.get(f"stated_{task}", blank) if task in READ_TASKS else blank
    if task == "histology":
        return codes.where((codes > NO_TYPE) & (reports["reportable"] != "no"), "")
    return codes


def wordings(reports: pd.DataFrame, task: str) -> list[Wording]:
    if task in ("site", "subsite"):
        return [("", subsite) for subsite in stated_codes(reports, "subsite")]
    return list(zip(reports["site"], stated_codes(reports, task), strict=True))


def wording_title(wording: Wording, task: str, names: CodeNames) -> str:
    site, stated = wording
    name = names.name("subsite" if task == "site" else task, stated) or stated
    return f"“{name.removesuffix(', NOS')}”" + (f" at {names.label('site', site)}" if site else "")


@dataclass(frozen=True, eq=False)
class Precedents:
    """The training reports, for one task."""

    reports: pd.DataFrame
    task: str
    code_counts: Counter[str]  # over all training reports, of which ``reports`` may be a sample

    @cached_property
    def labelled(self) -> pd.DataFrame:
        """With their ``wording``. A site far from the stated one is a slip, and no other way of coding it."""
        table = self.reports.assign(wording=pd.Series(wordings(self.reports, self.task), self.reports.index))
        kept = [
            bool(code and stated) and (self.task not in ("site", "subsite") or sites_agree(code, stated))
            for code, (_, stated) in zip(table["code"], table["wording"], strict=True)
        ]
        return table.loc[kept]

    @cached_property
    def _codes(self) -> dict[Wording, Counter[str]]:
        codes: dict[Wording, Counter[str]] = {}
        for wording, code in zip(self.labelled["wording"], self.labelled["code"], strict=True):
            codes.setdefault(wording, Counter())[code] += 1
        return codes

    def codes(self, wording: Wording) -> Counter[str]:
        return self._codes.get(wording, Counter())

    def usual_codes(self, wording: Wording) -> list[str]:
        """Those that it got too often for a slip, the commonest first."""
        codes = self.codes(wording)
        return [code for code, count in codes.most_common() if count >= max(2, _MORE_THAN_A_SLIP * codes.total())]

    def is_disputed(self, wording: Wording, site: str | None = None) -> bool:
        """Whether a clear minority of its reports got other codes than its usual one."""
        codes = self.codes(wording)
        usual, runner_up, *_ = [*sorted(codes.values(), reverse=True), 0, 0]
        others = codes.total() - usual
        is_split = runner_up > 1 and others >= _FEWEST_TO_DISAGREE and others > _CLEAR_MINORITY * codes.total()
        return is_split and site in (None, *self._sites(wording))

    def disagreements(self, site: str | None = None) -> pd.DataFrame:
        """A row for each disputed wording, with most in the minority first: wording, reports, minority and codes."""
        rows = [
            (wording, codes.total(), codes.total() - max(codes.values()), codes.most_common())
            for wording, codes in self._codes.items()
            if self.is_disputed(wording, site)
        ]
        table = pd.DataFrame(rows, columns=["wording", "reports", "minority", "codes"])
        return table.sort_values(["minority", "reports"], ascending=False, ignore_index=True)

    def _sites(self, wording: Wording) -> list[str]:
        """Where a wording is a site itself, also those that it is often coded as."""
        site, stated = wording
        return [site] if site else [stated[:3], *(code[:3] for code, _ in self.codes(wording).most_common(2))]

    def with_wording(self, wording: Wording) -> pd.DataFrame:
        return self.labelled.loc[[each == wording for each in self.labelled["wording"]]]
