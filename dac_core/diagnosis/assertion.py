"""Whether a report affirms a term, denies it, hedges it, or only recalls it.

A cue governs a term only through a chain of words that shows it does. "No atypia or carcinoma" has one, and
"no atypia invasive carcinoma", whose line break was lost, has none: a stray "no" must never hide a cancer.
"""

import re
from typing import Literal

from dac_core.diagnosis.clauses import Clauses
from dac_core.diagnosis.lexicon import PLACES, SIDES, WORD_CLASSES, Mark
from dac_core.diagnosis.mentions import Assertion
from dac_core.diagnosis.words import CLOSE, COLON, COMMA, DASH, LINE, OPEN, QUESTION, SLASH, STOP, TICKED, UNTICKED

_REACH = 30
_ADJECTIVE = re.compile(r".{3,}(al|ic|ous|ive|ary|ed|ent|ant|ar|ly|oid|ing|ble)")
_SEEN_THROUGH = WORD_CLASSES["transparent"] | WORD_CLASSES["filler"]
_NEGATIONS = ("negation", "list negation")
_LEADING = frozenset({*_NEGATIONS, "likely", "possible", "history", "stop"})
_QUESTIONS = frozenset({"invasion", "involved", "involvement", "necrosis", "present", "identified", "extension"})
_YEAR = re.compile(r"(19|20)\d\d")


def assertion(clauses: Clauses, first: int, end: int, *, is_specific: bool = False) -> Assertion:
    """What the report says of the phrase from word ``first`` up to ``end``."""
    start, stop = clauses.clause(first, _REACH)[0], clauses.clause(end - 1, _REACH)[1]
    if _is_unticked(clauses, start, stop):
        # With no box ticked anywhere, the ticks may have been lost, or the box may be a blank or a bullet.
        return Assertion("negated" if clauses.has_ticked_box else "hedged")
    before = _from_before(clauses, start, first, end, stop, is_specific)
    after = _from_after(clauses, end, stop)
    if after and not (before and before.status == "negated"):
        return after
    if before:
        return before
    gaps = clauses.words.gaps
    is_asked = gaps[end] & QUESTION or (gaps[first] & QUESTION and start == first)
    # The "no" of "... or malignancy" may have been lost, and an alternative is no diagnosis in any case.
    is_alternative = first > start and clauses.words.spelled[_before_adjectives(clauses, start + 1, first) - 1] == "or"
    return Assertion("hedged" if is_asked or is_alternative else "affirmed")


def _from_before(clauses: Clauses, start: int, first: int, end: int, stop: int, is_specific: bool) -> Assertion | None:
    """The nearest cue speaks, unless a negation before it takes it back: "no features suggestive of"."""
    found: Assertion | None = None
    gaps = clauses.words.gaps
    for cue in reversed(clauses.marks_in(start, first)):
        if cue.kind not in _LEADING or cue.end > first:
            continue
        if cue.kind == "stop" or any(gap & COLON for gap in gaps[cue.end + 1 : first + 1]):
            break
        if cue.kind in _NEGATIONS and _answers_a_question(clauses, cue):
            break
        link = (
            _link(clauses, cue, first, end, stop, is_specific) if found is None else _link_to_cue(clauses, cue, first)
        )
        if cue.kind in _NEGATIONS:
            if link:
                return Assertion("negated" if link == "sure" else "hedged", cue)
            if not found and not is_specific and _may_reach(clauses, cue, first, end):
                return Assertion("hedged", cue)
            break
        if cue.kind == "history" and not found and _is_recalled(clauses, cue, first, end):
            found = Assertion("history", cue)
        elif cue.kind == "possible" and (
            link == "sure" or "differential" in clauses.words.spelled[cue.first : cue.end]
        ):
            found = Assertion("hedged", cue)
        elif cue.kind == "likely" and link == "sure" and (not found or found.status == "history"):
            found = Assertion("hedged", cue, likely=True)
        if found and found.cue is cue:
            first = cue.first
    if found and found.status == "history" and clauses.words.spelled[max(first - 3, 0) : first].count("by"):
        return None  # "involved by the patient's known lymphoma"
    return found


def _may_reach(clauses: Clauses, cue: Mark, first: int, end: int) -> bool:
    """A bare "carcinoma" soon after a negation is too weak a statement to report, even with no chain between them."""
    return first - cue.end <= 6 and "invasive" not in clauses.words.spelled[first:end]


def _is_recalled(clauses: Clauses, cue: Mark, first: int, end: int) -> bool:
    """So in "prior excision of melanoma", but not in "prior biopsy site and residual melanoma"."""
    spelled, gaps = clauses.words.spelled, clauses.words.gaps
    between = spelled[cue.end : _before_adjectives(clauses, cue.end, first)]
    if not {"residual", "recurrent", "persistent"}.isdisjoint(spelled[cue.end : end]):
        return spelled[cue.end - 1] == "of" and not between
    if not between:
        return not gaps[cue.end] & (COMMA | DASH)
    if between[-1] in ("and", "or"):
        return any(word.endswith(("oma", "cancer", "emia")) for word in between)
    is_unbroken = len(between) <= 5 and not any(gap & (COMMA | DASH) for gap in gaps[cue.end : first + 1])
    return is_unbroken and (between[-1] in ("of", "for", "as") or "showed" in spelled[cue.end : first])


def _answers_a_question(clauses: Clauses, cue: Mark) -> bool:
    """Whether a "no" closes the item before it, as in "Necrosis: no", and opens nothing."""
    words = clauses.words
    if cue.kind != "negation" or not cue.first or not words.gaps[cue.first] & COLON:
        return False
    asked = words.spelled[cue.first - 1]
    return asked in _QUESTIONS or (asked in clauses.lexicon.nouns and asked.endswith("oma")) or asked == "insitu"


def _before_adjectives(clauses: Clauses, floor: int, at: int) -> int:
    """Where a noun phrase begins, with its unlisted adjectives and its organ."""
    spelled, gaps = clauses.words.spelled, clauses.words.gaps
    while at > floor and not gaps[at] & (COMMA | SLASH | DASH | OPEN):
        word = spelled[at - 1]
        if word not in _SEEN_THROUGH and (word in WORD_CLASSES["finished"] or not _ADJECTIVE.fullmatch(word)):
            mark = clauses.mark_over(at - 1)
            if not mark or not (mark.kind in PLACES or mark.kind in SIDES):
                break
        at -= 1
    return at


def _link_to_cue(clauses: Clauses, cue: Mark, first: int) -> Literal["sure", ""]:
    """Whether a cue reaches the later cue that begins at ``first``."""
    between = range(cue.end, first + 1)
    is_parted = any(clauses.words.gaps[at] & (COMMA | DASH | OPEN) for at in between)
    is_finished = not WORD_CLASSES["finished"].isdisjoint(clauses.words.spelled[cue.end : first])
    is_listed = not {"or", "nor"}.isdisjoint(clauses.words.spelled[cue.end : first])
    return "sure" if is_listed or (len(between) <= 5 and not is_parted and not is_finished) else ""


def _link(
    clauses: Clauses, cue: Mark, first: int, end: int, stop: int, is_specific: bool
) -> Literal["sure", "doubtful", ""]:
    """How firmly the words between a cue and a phrase tie them together."""
    spelled, gaps = clauses.words.spelled, clauses.words.gaps
    at = _before_adjectives(clauses, cue.end, first)
    if at == cue.end:
        return "" if gaps[at] & (COMMA | DASH) and cue.kind == "negation" else "sure"
    word, between = spelled[at - 1], spelled[cue.end : at]
    if word in ("or", "nor"):
        return "sure"
    if gaps[at] & SLASH:
        # Some exports write a slash for a line break.
        is_spaced = clauses.words.text[clauses.words.starts[at] - 1] != "/"
        return "doubtful" if is_specific and is_spaced and not clauses.is_lower_case(at) else "sure"
    if not WORD_CLASSES["finished"].isdisjoint(between[:-2]) and word != "and":
        return ""
    if gaps[at] & COMMA:
        rest = spelled[end:stop]
        goes_on = "or" in rest or "nor" in rest or (cue.kind != "negation" and "and" in rest)
        is_bare = end == stop and not is_specific
        return "sure" if (goes_on and "with" not in rest) or is_bare else "doubtful"
    if word == "and":
        return "sure" if cue.kind != "negation" or not is_specific else "doubtful"
    if word in WORD_CLASSES["linking"]:
        is_definite = spelled[at] in ("the", "this") or spelled[first] == "the"
        has_paused = any(gap & (COMMA | DASH) for gap in gaps[cue.end : at]) and "or" not in between
        return "doubtful" if is_definite or has_paused else "sure"
    return ""


def _from_after(clauses: Clauses, end: int, stop: int) -> Assertion | None:
    spelled, gaps = clauses.words.spelled, clauses.words.gaps
    if answer := _answer(clauses, end):
        return Assertion("negated", answer)
    if dated := _dated(spelled, end, stop):
        return Assertion("history", dated)
    for cue in clauses.marks_in(end, stop):
        if cue.kind == "stop":
            break
        if cue.kind not in ("denial", "possible after", "history after", "likely", "possible"):
            continue
        between = [word for word in spelled[end : cue.first] if word not in WORD_CLASSES["copula"]]
        is_last = cue.end == stop or gaps[cue.end] & (COMMA | CLOSE)
        if gaps[cue.first] & COMMA and not is_last:
            break
        if between and not _is_joint_subject(clauses, end, cue):
            break
        if cue.kind == "denial":
            return None if "margin" in spelled[cue.end : stop] else Assertion("negated", cue)
        if cue.kind == "history after":
            return Assertion("history", cue) if is_last or gaps[cue.end] & COLON else None
        if cue.kind == "possible after" or is_last or spelled[cue.first] in ("versus", "vs"):
            return Assertion("hedged", cue, likely=cue.kind == "likely")
        break
    return None


def _is_unticked(clauses: Clauses, start: int, stop: int) -> bool:
    words = clauses.words
    if words.gaps[start] & UNTICKED and words.spelled[start] != "x":
        box = words.text[words.ends[start - 1] if start else 0 : words.starts[start]]
        if box.rpartition("\n")[2].strip(" \t-*•") and not words.gaps[start] & TICKED:
            return True
    if words.gaps[stop] & UNTICKED and words.gaps[stop] & LINE:
        box = words.text[words.ends[stop - 1] : words.starts[stop] if stop < clauses.size else None]
        return bool(re.match(r"[ \t:]*(\[[ _]*\]|[☐□])[ \t]*(\n|$)", box[:40]))
    return False


def _dated(spelled: list[str], end: int, stop: int) -> Mark | None:
    """The "in 2016" of "melanoma, excised in 2016"."""
    for at in range(end, min(end + 3, stop - 1)):
        if spelled[at] == "in" and _YEAR.fullmatch(spelled[at + 1]):
            return Mark(at, at + 2)
    return None


def _is_joint_subject(clauses: Clauses, end: int, cue: Mark) -> bool:
    """Whether the term begins a list that the cue ends: "carcinoma, atypia and necrosis are not seen"."""
    between = clauses.words.spelled[end : cue.first]
    if len(between) > 10 or any(gap & (COLON | DASH) for gap in clauses.words.gaps[end : cue.first]):
        return False
    if between[0] in ("or", "nor"):
        return True
    return between[0] == "and" and between[-1] in ("are", "were")


def _answer(clauses: Clauses, end: int) -> Mark | None:
    """The "No" of a synoptic item, as in "Carcinoma: No" or "Carcinoma [ ] yes [x] no"."""
    spelled, gaps = clauses.words.spelled, clauses.words.gaps
    at = end + (spelled[end : end + 1] in (["present"], ["identified"], ["seen"]))
    if at >= clauses.size:
        return None
    if spelled[at] == "free" and clauses.words.written(at - 1, at + 1).lower().endswith("-free"):
        return Mark(at, at + 1, "answer")
    is_asked = gaps[at] & (COLON | QUESTION | UNTICKED | TICKED) or spelled[at] == "x"
    if not is_asked and not (gaps[at] & (DASH | OPEN) and not gaps[at] & (LINE | STOP)):
        return None
    if gaps[at] & UNTICKED and spelled[at] in ("yes", "present"):
        at += 1
    at += spelled[at : at + 1] == ["x"]
    mark = clauses.mark_over(at) if at < clauses.size and not gaps[at] & UNTICKED else None
    if not mark or not (mark.kind in ("denial", "answer") or spelled[mark.first : mark.end] == ["no"]):
        return None
    if spelled[mark.end : mark.end + 1] == ["of"]:
        return None  # "no. of foci"
    is_whole = mark.end in clauses.breaks or gaps[mark.end] & (LINE | STOP | COMMA | OPEN | CLOSE)
    next_item_follows = any(gap & COLON for gap in gaps[mark.end + 1 : mark.end + 6])
    return mark if is_whole or (next_item_follows and not clauses.is_lower_case(mark.end)) else None
