"""Whether a report affirms a term, denies it, hedges it, or only recalls it."""

from dac_core.diagnosis.clauses import Clauses
from dac_core.diagnosis.cues_after import from_after, is_unticked
from dac_core.diagnosis.cues_before import before_adjectives, from_before
from dac_core.diagnosis.mentions import Assertion
from dac_core.diagnosis.words import QUESTION

_REACH = 30


def assertion(clauses: Clauses, first: int, end: int, *, is_specific: bool = False) -> Assertion:
    """What the report says of the phrase from word ``first`` up to ``end``."""
    start, stop = clauses.clause(first, _REACH)[0], clauses.clause(end - 1, _REACH)[1]
    if is_unticked(clauses, start, stop):
        # With no box ticked anywhere, the ticks may have been lost, or the box may be a blank or a bullet.
        return Assertion("negated" if clauses.has_ticked_box else "hedged")
    before = from_before(clauses, start, first, end, stop, is_specific)
    after = from_after(clauses, end, stop)
    if after and not (before and before.status == "negated"):
        return after
    if before:
        return before
    gaps = clauses.words.gaps
    is_asked = gaps[end] & QUESTION or (gaps[first] & QUESTION and start == first)
    # The "no" of "... or malignancy" may have been lost, and an alternative is no diagnosis in any case.
    is_alternative = first > start and clauses.words.spelled[before_adjectives(clauses, start + 1, first) - 1] == "or"
    return Assertion("hedged" if is_asked or is_alternative else "affirmed")
