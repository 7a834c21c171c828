"""Choosing one report's main reason for one task: the first cause in a fixed order for which there is evidence."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dac_core.diagnosis.families import covers
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.peers import Peers
from dac_core.reasons.causes.precedents import FEW_REPORTS, READ_TASKS, Precedents, Wording, wording_title
from dac_core.reports.names import CodeNames

_OBSERVED = (catalogue.DAMAGED_TEXT, catalogue.HEDGED, catalogue.METASTASIS, catalogue.LYMPH_NODE)
_LEAST_RIVAL = 0.03  # the confidence that makes a second code a rival


class Reason(NamedTuple):
    reason: str
    evidence: str
    codes: str = ""  # that the reason is about, with "|" between them
    start: int = 0  # of the passage that shows it; none if ``end`` is 0
    end: int = 0
    doubt_before: float = float("nan")  # where the cause was tested, as probabilities
    doubt_after: float = float("nan")
    doubt_control: float = float("nan")
    action: str = ""  # where the reason's own would not do


class Facts(NamedTuple):
    """What is known of one report, for one task."""

    best: str  # the model's code
    second: str  # its runner-up or, for a wrong answer, the true code
    second_confidence: float
    doubt: float
    site: str  # the model's
    stated: str  # the text's code, or ""
    named: Sequence[str]  # every code that the text gives grounds for
    term: str  # the main tumor as the text names it, or ""
    wording: Wording
    unanswerable: Reason | None  # no threshold would make the model answer
    tested: Sequence[Reason]  # causes in the text that an edit has confirmed, strongest first
    observed: Mapping[str, Reason]  # causes that no edit could test, by name
    rule: Reason | None  # a rule holds the report


@dataclass(frozen=True, eq=False)
class Reasoner:
    task: str
    names: CodeNames
    precedents: Precedents
    reads_diagnoses: bool  # the diagnosis reader suits the study
    accuracy: float  # that the policy aims for
    peers: Peers

    def why_held(self, facts: Facts) -> Reason:
        return self._first(facts, self._cautious, self._somewhat_disputed, self._rare_wording)

    def why_wrong(self, facts: Facts) -> Reason:
        return self._first(facts, self._rare_truth, self._truth_has_precedent, self._rare_wording)

    def _first(self, facts: Facts, *last: Callable[[Facts], Reason | None]) -> Reason:
        first = (self._in_text, self._not_stated, self._by_rule, self._rare, self._both_named, self._disputed)
        found = (cause(facts) for cause in (*first, self._template, *last))
        return facts.unanswerable or next(filter(None, found), None) or self._unexplained(facts)

    def _in_text(self, facts: Facts) -> Reason | None:
        tested = (each for each in facts.tested if each.reason != catalogue.UNFAMILIAR_WORDING)
        observed = (facts.observed[name] for name in _OBSERVED if name in facts.observed and self.reads_diagnoses)
        return next(tested, None) or next(observed, None)

    def _by_rule(self, facts: Facts) -> Reason | None:
        return facts.rule if facts.rule and facts.rule.reason != catalogue.UNEXPLAINED else None

    def _template(self, facts: Facts) -> Reason | None:
        return next((each for each in facts.tested if each.reason == catalogue.UNFAMILIAR_WORDING), None)

    def _not_stated(self, facts: Facts) -> Reason | None:
        if facts.rule and facts.rule.reason == catalogue.NOT_STATED:
            return facts.rule
        if not self.reads_diagnoses or self.task not in READ_TASKS:
            return None
        if facts.stated:
            return facts.observed.get(catalogue.NOT_STATED) if self.task == "histology" else None
        if not facts.term:
            return Reason(catalogue.NOT_STATED, "No diagnosis of a tumor was found in the report.")
        item = {"laterality": "side", "histology": "more exact type of cancer"}.get(self.task, self.task)
        return Reason(catalogue.NOT_STATED, f"The report names “{facts.term.lower()}”, but no {item} was found in it.")

    def _rare(self, facts: Facts) -> Reason | None:
        """Wording that training has often is not rare, even if it was always given another code."""
        code = facts.stated or facts.best
        if (
            self.precedents.code_counts[code] >= FEW_REPORTS
            or self.precedents.codes(facts.wording).total() >= FEW_REPORTS
        ):
            return None
        return self._rare_code("The text states" if facts.stated else "The model's best code is", code)

    def _rare_wording(self, facts: Facts) -> Reason | None:
        """A common code can be rare at a site."""
        count = self.precedents.codes(facts.wording).total()
        if not facts.stated or count >= FEW_REPORTS:
            return None
        said = f"The text states {wording_title(facts.wording, self.task, self.names)}, which {_having(count)}."
        return Reason(catalogue.RARE_CODE, said, facts.stated)

    def _rare_truth(self, facts: Facts) -> Reason | None:
        is_rare = self.precedents.code_counts[facts.second] < FEW_REPORTS
        return self._rare_code("The registry coded", facts.second) if is_rare else None

    def _rare_code(self, opening: str, code: str) -> Reason:
        having = _having(self.precedents.code_counts[code])
        return Reason(catalogue.RARE_CODE, f"{opening} {self._label(code)}, which {having}.", code)

    def _both_named(self, facts: Facts) -> Reason | None:
        pair = sorted({facts.best, facts.second})
        if facts.second_confidence < _LEAST_RIVAL or len(pair) < 2 or not set(pair) <= set(facts.named):
            return None
        said = f"The text names both {self._label(pair[0])} and {self._label(pair[1])}."
        return Reason(catalogue.RIVAL_CODES, said, "|".join(pair))

    def _disputed(self, facts: Facts) -> Reason | None:
        return self._coded_both_ways(facts) if self.precedents.is_disputed(facts.wording) else None

    def _somewhat_disputed(self, facts: Facts) -> Reason | None:
        """Even a faultless reader of such reports would miss the policy's accuracy."""
        return self._coded_both_ways(facts) if self.precedents.is_disputed(facts.wording, 1 - self.accuracy) else None

    def _truth_has_precedent(self, facts: Facts) -> Reason | None:
        return self._coded_both_ways(facts) if self.precedents.codes(facts.wording)[facts.second] > 1 else None

    def _coded_both_ways(self, facts: Facts) -> Reason | None:
        codes = self.precedents.codes(facts.wording)
        if not codes[facts.best] or len(codes) < 2:
            return None
        ranked = [code for code, _ in codes.most_common()]
        rival = facts.second if codes[facts.second] > 1 else next(code for code in ranked if code != facts.best)
        shown = [code for code in ranked if code in (*ranked[:2], facts.best, rival)]
        counts = [f"{codes[code]:,} as {self._label(code)}" for code in shown]
        if rest := codes.total() - sum(codes[code] for code in shown):
            counts.append(f"{rest:,} otherwise")
        wording = wording_title(facts.wording, self.task, self.names)
        said = f"The training reports that state {wording} were coded in more than one way: {'; '.join(counts)}."
        return Reason(catalogue.RIVAL_CODES, said, "|".join(sorted([facts.best, rival])))

    def _cautious(self, facts: Facts) -> Reason | None:
        is_read = self.reads_diagnoses and self.task in READ_TASKS
        if facts.rule or (is_read and not self._agrees(facts)):
            return None
        peers = self.peers.accuracy(facts.site, facts.best, facts.stated if is_read else facts.best, facts.doubt)
        if peers is None or peers.value < self.accuracy:
            return None
        said = (
            f"{'The text and the model both give' if is_read else 'The model gives'} {self._label(facts.best)}. "
            f"With no more doubt than here, that was right in {peers.count:,} of {peers.total:,} such reports; "
            f"the aim is {100 * self.accuracy:g}%."
        )
        return Reason(catalogue.CAUTIOUS, said, facts.best)

    def _agrees(self, facts: Facts) -> bool:
        """Whether the text gives the model's code, or a more specific name for it."""
        is_finer = self.task == "histology" and bool(facts.stated) and covers(facts.best, facts.stated, facts.site)
        return facts.stated == facts.best or is_finer

    def _unexplained(self, facts: Facts) -> Reason:
        rule = f"{facts.rule.evidence} " if facts.rule else ""
        stated = f"The text states {self._label(facts.stated)}. " * bool(facts.stated)
        return Reason(catalogue.UNEXPLAINED, f"{rule}{stated}The model's best code is {self._label(facts.best)}.")

    def _label(self, code: str) -> str:
        return self.names.label(self.task, code)


def _having(count: int) -> str:
    if count > 1:
        return f"only {count} training reports have"
    return "only one training report has" if count else "no training report has"
