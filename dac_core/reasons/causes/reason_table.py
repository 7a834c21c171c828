"""From all that is known of some reports to a table of their main reasons for one task."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import pandas as pd
from scipy.special import expit

from dac_core.diagnosis.summary import SUMMARY_COLUMNS
from dac_core.models.scoring import ranked_codes
from dac_core.reasons.abstentions import Subject, browsing_sites
from dac_core.reasons.causes import catalogue
from dac_core.reasons.causes.main_reason import Facts, Reason, Reasoner
from dac_core.reasons.causes.precedents import stated_codes, wordings
from dac_core.reasons.causes.trials import LEAST_WEIGHED, causes_of_doubt, causes_of_error
from dac_core.reasons.concepts import Concept
from dac_core.triage.holds import Hold
from dac_core.triage.outcomes import Triage

_WEAKER = {"": 1, catalogue.CONFLICT: 2}  # than the other reasons of holds
_CODES_TO_NAME = {
    Hold.SITE_OUT_OF_SCOPE: ("site",),
    Hold.SUBSITE_OUTSIDE_SITE: ("site", "subsite"),
    Hold.FORBIDDEN_LATERALITY: ("site", "laterality"),
}
_ALL_STATED = {"site": "stated_sites", "histology": "stated_histologies"}


def stated_in(triaged: Triage, rows: pd.Index) -> pd.DataFrame:
    """The diagnosis reader's summaries; blank where it doesn't suit the study."""
    stated = triaged.scored.stated
    return pd.DataFrame("", index=rows, columns=SUMMARY_COLUMNS, dtype=str) if stated is None else stated.loc[rows]


def no_reasons() -> pd.DataFrame:
    return pd.DataFrame(columns=Reason._fields, index=pd.Index([], dtype="int64")).astype(Reason.__annotations__)


def reason_table(
    reasoner: Reasoner,
    triaged: Triage,
    rows: pd.Index,
    trials: pd.DataFrame,
    subject: Subject,
    concepts: Sequence[Concept],
) -> pd.DataFrame:
    """With the fields of a ``Reason``. ``trials`` are those of ``rows`` at least."""
    why = reasoner.why_wrong if subject == "wrong" else reasoner.why_held
    word_counts = triaged.scored.reports["word_count"].loc[rows]
    reasons = [
        _as_named(why(facts), facts, words, concepts)
        for facts, words in zip(_facts(reasoner, triaged, rows, trials, subject), word_counts, strict=True)
    ]
    table = pd.DataFrame(reasons, index=rows, columns=Reason._fields).astype(Reason.__annotations__)
    usual = table["reason"].map(lambda reason: catalogue.describe(reason).action).astype(str)
    return table.assign(action=table["action"].where(table["action"] != "", usual))


def _as_named(found: Reason, facts: Facts, words: int, concepts: Sequence[Concept]) -> Reason:
    """A reason that the study's users have named comes before the built-in ones."""
    tested = {each.reason: each for each in reversed(facts.tested)}
    for concept in concepts:
        if concept.name in tested and not facts.unanswerable:
            return tested[concept.name]
        if concept.several_organs and found.reason == catalogue.SEVERAL_TUMORS:
            return found._replace(reason=concept.name)
        if words < concept.shorter_than and found.reason not in tested:
            return Reason(concept.name, f"The report has only {words:,} words.")
    return found


def _facts(reasoner: Reasoner, triaged: Triage, rows: pd.Index, trials: pd.DataFrame, subject: Subject) -> list[Facts]:
    task, scored = reasoner.task, triaged.scored
    summaries, sites = stated_in(triaged, rows), browsing_sites(scored).loc[rows]
    codes, confidences = ranked_codes(scored.ranked.loc[rows], task)
    others = [
        {code: sure for code, sure in zip(its[1:], shares[1:], strict=True) if sure >= LEAST_WEIGHED}
        for its, shares in zip(codes, confidences, strict=True)
    ]
    if subject == "wrong":
        others = [{truth: 1.0} for truth in scored.labels[task].loc[rows]]
    stated = stated_codes(summaries, task)
    trials = trials[trials["row"].isin(rows) & trials["task"].isin(("", task))]
    tested, observed = _tested(reasoner, triaged, trials, subject), _observed(trials)
    cues = _cues(trials, scored.scores.predicted[task])
    unanswerable, rules = _of_holds(reasoner, triaged, rows, trials)
    columns = zip(
        rows,
        codes[:, 0],
        confidences[:, 0],
        others,
        sites,
        stated,
        map(str.split, summaries.get(_ALL_STATED.get(task, ""), stated)),
        summaries["stated_term"],
        wordings(summaries.assign(site=sites), task),
        triaged.unsure[task].loc[rows],
        strict=True,
    )
    return [
        Facts._make([*cells, unanswerable.get(row), rules.get(row), tested[row], observed[row], cues.get(row)])
        for row, *cells in columns
    ]


def _found(clue: Any, evidence: str, *doubts: Any) -> Reason:
    """From a row of the trials. Where the text itself fits two codes, a coding rule would not help."""
    action = catalogue.CHOOSE_FROM_THE_TEXT if clue.reason == catalogue.RIVAL_CODES else ""
    return Reason(clue.reason, evidence, "", clue.start, clue.end, *doubts)._replace(action=action)


def _tested(reasoner: Reasoner, triaged: Triage, trials: pd.DataFrame, subject: Subject) -> dict[int, list[Reason]]:
    task, scored = reasoner.task, triaged.scored
    tested: dict[int, list[Reason]] = defaultdict(list)
    clue: Any
    if subject == "wrong":
        for clue in causes_of_error(trials, scored.scores, scored.labels[task], task).itertuples():
            said = f"{clue.finding} {clue.change} gives the registry's code, and a harmless edit doesn't."
            tested[clue.row].append(_found(clue, said))
        return tested
    unsure = trials[triaged.unsure[task].loc[trials["row"]].to_numpy()]
    for clue in causes_of_doubt(unsure, scored.scores, triaged.policy, task).itertuples():
        before, after, control = expit([clue.before, clue.after, clue.control])
        then = f", and it answers {reasoner.names.label(task, clue.code)}" if clue.answers else ""
        said = (
            f"{clue.finding} {clue.change} takes the model's doubt from {_percent(before)} to {_percent(after)}{then}. "
            f"A harmless edit of that size leaves {_percent(control)}."
        )
        tested[clue.row].append(_found(clue, said, before, after, control))
    return tested


def _percent(share: float) -> str:
    """With the digits that tell apart the doubts near 0 and 1, where strict thresholds lie."""
    rest = min(share, 1 - share)
    if rest < 0.0001:
        return "under 0.01%" if share < 0.5 else "over 99.99%"
    return f"{share:.{2 if rest < 0.001 else 1 if rest < 0.01 else 0}%}"


def _observed(trials: pd.DataFrame) -> dict[int, list[Reason]]:
    observed: dict[int, list[Reason]] = defaultdict(list)
    clue: Any
    for clue in trials.loc[(trials["change"] == "") & (trials["reason"] != ""), "row":"end"].itertuples():
        observed[clue.row].append(_found(clue, clue.finding))
    return observed


def _cues(trials: pd.DataFrame, best: pd.Series) -> dict[int, Reason]:
    clues: Any = trials.loc[trials["points_to"] == best.loc[trials["row"]].to_numpy(), "row":"end"].itertuples()
    return {clue.row: _found(clue, clue.finding) for clue in clues}


def _of_holds(reasoner: Reasoner, triaged: Triage, rows: pd.Index, trials: pd.DataFrame) -> list[dict[int, Reason]]:
    """By row: the reasons that leave no room for another, and those of other rules that hold the item."""
    task, codes = reasoner.task, triaged.scored.scores.predicted
    final, other = dict[int, Reason](), dict[int, Reason]()
    misread = trials[trials["reason"] == catalogue.DAMAGED_TEXT].drop_duplicates("row").set_index("row")
    for row in rows[(triaged.held_by_rule_on([task]) | triaged.set_aside).loc[rows]]:
        holds = [held for held in triaged.holds_of(row, task) if held.hold != Hold.UNSURE]
        held = min(holds, key=lambda held: (held.hold != Hold.UNTRAINED, _WEAKER.get(held.meaning.reason, 0)))
        named = [item for item in _CODES_TO_NAME.get(held.hold, ()) if item in codes]
        given = "; ".join(reasoner.names.label(item, str(codes.at[row, item])) for item in named)
        said = f"{held.evidence} The model gives {given}." if given else held.evidence
        reason = Reason(held.meaning.reason, said, action=held.meaning.action)
        # A text that doesn't read like a report may be one that is badly misread.
        if held.hold == Hold.UNFAMILIAR and row in misread.index:
            finding, start, end = misread.loc[row, ["finding", "start", "end"]]
            reason = Reason(catalogue.DAMAGED_TEXT, f"{held.evidence} {finding}", "", start, end)
        (final if held.meaning.final or held.hold == Hold.UNTRAINED else other)[row] = reason
    return [final, other]
