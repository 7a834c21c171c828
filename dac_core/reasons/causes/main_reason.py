"""Choosing one report's main reason for one task: the first cause in a fixed order that this report bears out."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dac_core.diagnosis.families import covers
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.catalogue import CHOOSE_FROM_THE_TEXT
from dac_core.reasons.causes.precedents import FEW_REPORTS, READ_TASKS, Precedents, Wording, wording_title
from dac_core.reports.coding_rules import CodingRule
from dac_core.reports.names import CodeNames
from dac_core.selective.rates import Rate

_OBSERVED = (catalogue.DAMAGED_TEXT, catalogue.HEDGED, catalogue.METASTASIS, catalogue.LYMPH_NODE)
# What the text may show of why a rule holds it.
_BEHIND_A_RULE = {
    catalogue.SEVERAL_TUMORS: (catalogue.SEVERAL_TUMORS,),
    catalogue.METASTASIS: (catalogue.DAMAGED_TEXT, catalogue.METASTASIS, catalogue.LYMPH_NODE),
    catalogue.UNCLEAR: (catalogue.DAMAGED_TEXT, catalogue.HEDGED, catalogue.NOT_STATED),
}
_PART_OF_THE_DOUBT = 0.4  # that other codes must take before they are its cause
_HARDLY_ANY = 5  # training reports
_FAIRLY_SURE, _MORE_LIKELY_THAN_NOT = 0.8, 0.5


class Reason(NamedTuple):
    reason: str
    evidence: str
    codes: str = ""  # that the action is about, with "|" between them
    start: int = 0  # of the passage that shows it; none if ``end`` is 0
    end: int = 0
    doubt_before: float = float("nan")  # where the cause was tested, as probabilities
    doubt_after: float = float("nan")
    doubt_control: float = float("nan")
    action: str = ""  # where the reason's own would not do


class Facts(NamedTuple):
    """What is known of one report, for one task."""

    best: str  # the model's code
    confidence: float
    others: Mapping[str, float]  # its next codes with their confidences; for a wrong answer, the true code with 1
    site: str  # that the report is counted under
    stated: str  # the text's code, or ""
    named: Sequence[str]  # every code that the text gives grounds for
    term: str  # the main tumor as the text names it, or ""
    wording: Wording
    unsure: bool = True  # the model's score falls short
    unanswerable: Reason | None = None  # nothing else about the report matters
    rule: Reason | None = None  # a rule holds the report; the reason is blank if it names no cause
    tested: Sequence[Reason] = ()  # causes in the text that an edit has confirmed, strongest first
    observed: Sequence[Reason] = ()  # causes that no edit could test
    cue: Reason | None = None  # words for the model's code, which the diagnosis reader did not take for it

    def taking_the_doubt(self, codes: Sequence[str]) -> list[str]:
        """Those of the model's next codes that are among these, if together they take enough of its doubt."""
        found = [code for code in self.others if code in codes]
        return found if sum(map(self.others.__getitem__, found)) >= _PART_OF_THE_DOUBT * (1 - self.confidence) else []


@dataclass(frozen=True, eq=False)
class Reasoner:
    task: str
    names: CodeNames
    precedents: Precedents
    reads_diagnoses: bool  # the diagnosis reader suits the study
    certified: bool  # so the threshold is the loosest that can be certified
    proposed_rules: Callable[[], Iterable[CodingRule]]
    when_agreed: Callable[[], Rate]  # how often the model is right on held reports whose text gives its code

    def why_held(self, facts: Facts) -> Reason:
        return self._first(facts, self._rare_wording, self._cautious)

    def why_wrong(self, facts: Facts) -> Reason:
        return self._first(facts, self._rare_truth, self._truth_has_precedent, self._rare_wording)

    def _first(self, facts: Facts, *last: Callable[[Facts], Reason | None]) -> Reason:
        in_text = (self._by_rule, self._in_text, self._not_stated, self._worded_for_another)
        in_training = (self._disputed, self._rare, self._both_named, self._template)
        found = (cause(facts) for cause in (*in_text, *in_training, *last))
        return facts.unanswerable or next(filter(None, found), None) or self._unexplained(facts)

    def _by_rule(self, facts: Facts) -> Reason | None:
        """No threshold frees such a report, so it comes first. But a model in doubt often gives codes that conflict."""
        rule = facts.rule
        if not rule or not rule.reason or (rule.reason == catalogue.CONFLICT and facts.unsure):
            return None
        found = _among((*facts.tested, *facts.observed), *_BEHIND_A_RULE.get(rule.reason, ()))
        if found and found.reason == catalogue.NOT_STATED:  # A word that the reader doesn't know may be the diagnosis.
            action = "Read the report, and ask the lab if it gives no diagnosis"
            return found._replace(evidence=f"{found.evidence} {rule.evidence}", action=action)
        return found or rule

    def _in_text(self, facts: Facts) -> Reason | None:
        later = (catalogue.UNFAMILIAR_WORDING, catalogue.RIVAL_CODES)
        tested = next((each for each in facts.tested if each.reason not in later), None)
        return tested or (_among(facts.observed, *_OBSERVED) if self.reads_diagnoses else None)

    def _template(self, facts: Facts) -> Reason | None:
        return _among(facts.tested, catalogue.UNFAMILIAR_WORDING)

    def _not_stated(self, facts: Facts) -> Reason | None:
        """That the reader found no code doesn't show that the text gives none."""
        if facts.stated or not self._is_read:
            return None
        if self.task == "histology" and (elsewhere := _among(facts.observed, catalogue.UNCLEAR)):
            return elsewhere
        if facts.cue:
            return facts.cue._replace(reason=catalogue.UNFAMILIAR_WORDING, action=CHOOSE_FROM_THE_TEXT)
        if not facts.term:
            return _among(facts.observed, catalogue.NOT_STATED, catalogue.UNCLEAR)
        item = {"laterality": "side", "histology": "more exact type of cancer"}.get(self.task, self.task)
        names = f"The report names “{facts.term.lower()}”"
        if self.task in ("site", "subsite") and facts.confidence >= _FAIRLY_SURE:
            said = f"{names}, and the model gives {self._label(facts.best)}, but no usual word for a site was found."
            return Reason(catalogue.UNFAMILIAR_WORDING, said, action=CHOOSE_FROM_THE_TEXT)
        return Reason(catalogue.NOT_STATED, f"{names}, but no {item} was found anywhere in it.")

    def _worded_for_another(self, facts: Facts) -> Reason | None:
        """Then the text tells the codes apart, however the training reports of its main wording were coded."""
        return _among(facts.tested, catalogue.RIVAL_CODES) or (facts.cue if self._is_read else None)

    def _disputed(self, facts: Facts) -> Reason | None:
        """Training coded the wording in several ways, and those are the very codes that the model wavers between."""
        for wording in self._wordings(facts):
            usual = self.precedents.usual_codes(wording)
            if facts.best not in usual or not self.precedents.is_disputed(wording, facts.site):
                continue
            stated = wording[1][:3] if self.task == "site" else wording[1]
            if rivals := facts.taking_the_doubt(usual) or [code for code in usual if code == stated != facts.best]:
                pair = sorted([facts.best, rivals[0]])
                rule = self._proposed.get((facts.site, *pair))
                action = f"Add the coding rule {rule}, with `dac rules`" if rule else ""
                return Reason(catalogue.RIVAL_CODES, self._coded(wording, *pair), "|".join(pair), action=action)
        return None

    @cached_property
    def _proposed(self) -> dict[tuple[str, ...], CodingRule]:
        return {(rule.site, *sorted([rule.code, rule.target])): rule for rule in self.proposed_rules()}

    def _wordings(self, facts: Facts) -> Iterator[Wording]:
        yield facts.wording
        if self.task == "histology":
            yield from ((facts.site, code) for code in facts.named if code == facts.best or code in facts.others)

    def _coded(self, wording: Wording, *rivals: str) -> str:
        codes = self.precedents.codes(wording)
        ranked = [code for code, _ in codes.most_common()]
        shown = [code for code in ranked if code in (*ranked[:2], *rivals)]
        counts = [f"{codes[code]:,} as {self._label(code)}" for code in shown]
        if rest := codes.total() - sum(codes[code] for code in shown):
            counts.append(f"{rest:,} otherwise")
        title = wording_title(wording, self.task, self.names)
        return f"The text states {title}. Training reports that do were coded in several ways: {'; '.join(counts)}."

    def _rare(self, facts: Facts) -> Reason | None:
        """Wording that training has often is not rare, even if it was always given another code."""
        code, counts = self._stated(facts), self.precedents.code_counts
        # Of the organs that a text names, the reader may take the wrong one for the origin.
        if self.task in ("site", "subsite") and len(facts.named) > 1 and code not in facts.others:
            code = facts.best if facts.best in facts.named else code
        if counts[code or facts.best] >= FEW_REPORTS or self.precedents.codes(facts.wording).total() >= FEW_REPORTS:
            return None
        return self._rare_code("The text states" if code else "The model's best code is", code or facts.best)

    def _rare_wording(self, facts: Facts) -> Reason | None:
        """A common code can be rare at a site. More labels of that code elsewhere would not help."""
        count = self.precedents.codes(facts.wording).total()
        fewest = _HARDLY_ANY if self._stated(facts) == facts.best and facts.confidence >= _FAIRLY_SURE else FEW_REPORTS
        if self.task != "histology" or not facts.stated or self._stated(facts) != facts.stated or count >= fewest:
            return None
        said = f"The text states {wording_title(facts.wording, self.task, self.names)}, which {_having(count)}."
        return Reason(catalogue.RARE_CODE, said, action="Label more such reports of this site")

    def _rare_truth(self, facts: Facts) -> Reason | None:
        [truth] = facts.others
        return (
            self._rare_code("The registry coded", truth) if self.precedents.code_counts[truth] < FEW_REPORTS else None
        )

    def _rare_code(self, opening: str, code: str) -> Reason:
        having = _having(self.precedents.code_counts[code])
        return Reason(catalogue.RARE_CODE, f"{opening} {self._label(code)}, which {having}.", code)

    def _both_named(self, facts: Facts) -> Reason | None:
        rivals = facts.taking_the_doubt(facts.named) or [code for code in facts.others if code == facts.stated]
        if facts.best not in facts.named or not rivals:
            return None
        said = f"The text names both {self._label(facts.best)} and {self._label(rivals[0])}."
        return Reason(catalogue.RIVAL_CODES, said, action=CHOOSE_FROM_THE_TEXT)

    def _truth_has_precedent(self, facts: Facts) -> Reason | None:
        [truth], codes = facts.others, self.precedents.codes(facts.wording)
        if codes[truth] < 2 or not codes[facts.best]:
            return None
        said = self._coded(facts.wording, facts.best, truth)
        return Reason(catalogue.RIVAL_CODES, said, action="Check the registry's code against the text")

    def _cautious(self, facts: Facts) -> Reason | None:
        agrees = self._is_read and self._stated(facts) == facts.best and facts.confidence >= _MORE_LIKELY_THAN_NOT
        if facts.rule or not agrees:
            return None
        said = f"The text and the model both give {self._label(facts.best)}, but the model is not sure enough of it."
        if (record := self.when_agreed()).total:
            said += f" On held reports where they agree, it was right in {record.count:,} of {record.total:,}."
        action = "" if self.certified else "Certify a policy, which finds the loosest safe threshold"
        return Reason(catalogue.CAUTIOUS, said, facts.best, action=action)

    def _unexplained(self, facts: Facts) -> Reason:
        if facts.rule:
            return facts.rule._replace(reason=catalogue.CONFLICT)
        stated = f"The text states {self._label(facts.stated)}. " if facts.stated else ""
        return Reason(catalogue.UNEXPLAINED, f"{stated}The model's best code is {self._label(facts.best)}.")

    def _stated(self, facts: Facts) -> str:
        """Where the text also names the model's code, as a finer kind of its main term, that one."""
        is_finer = (
            self.task == "histology" and facts.best in facts.named and covers(facts.stated, facts.best, facts.site)
        )
        return facts.best if is_finer and facts.stated else facts.stated

    @property
    def _is_read(self) -> bool:
        return self.reads_diagnoses and self.task in READ_TASKS

    def _label(self, code: str) -> str:
        return self.names.label(self.task, code)


def _among(found: Sequence[Reason], *reasons: str) -> Reason | None:
    return next((each for each in found if each.reason in reasons), None)


def _having(count: int) -> str:
    if count > 1:
        return f"only {count} training reports have"
    return "only one training report has" if count else "no training report has"
