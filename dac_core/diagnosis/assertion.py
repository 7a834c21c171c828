"""Whether a report affirms a term, denies it, hedges it, or only recalls it.

A cue governs a term only through a chain of words that shows it does. "No atypia or carcinoma" has one, and
"no atypia invasive carcinoma", whose line break was lost, has none: a stray "no" must never hide a cancer.
"""

import re
from typing import Literal, NamedTuple

from dac_core.diagnosis.layout import PLACES, SIDES, Layout
from dac_core.diagnosis.lexicon import WORD_CLASSES, Mark
from dac_core.diagnosis.results import Status
from dac_core.diagnosis.words import (
    CLOSE,
    COLON,
    COMMA,
    DASH,
    LINE,
    OPEN,
    QUESTION,
    SLASH,
    STOP,
    TICKED,
    UNTICKED,
)

_REACH = 30
_ADJECTIVE = re.compile(r".{3,}(al|ic|ous|ive|ary|ed|ent|ant|ar|ly|oid|ing|ble)")
_YEAR = re.compile(r"(19|20)\d\d")
_SEEN_THROUGH = WORD_CLASSES["transparent"] | WORD_CLASSES["filler"]
_NEGATIONS = ("negation", "list negation")
_LEADING = frozenset({*_NEGATIONS, "likely", "possible", "history", "stop"})
_QUESTIONS = frozenset({"invasion", "involved", "involvement", "necrosis", "present", "identified", "extension"})


class Assertion(NamedTuple):
    status: Status
    cue: Mark | None = None
    likely: bool = False


def assertion(layout: Layout, first: int, end: int, *, is_specific: bool = False) -> Assertion:
    """What the report says of the phrase from word ``first`` up to ``end``."""
    start, stop = layout.clause(first, _REACH)[0], layout.clause(end - 1, _REACH)[1]
    if _is_unticked(layout, start, stop):
        return Assertion("negated")
    before = _from_before(layout, start, first, end, stop, is_specific)
    after = _from_after(layout, end, stop)
    if after and not (before and before.status == "negated"):
        return after
    if before:
        return before
    gaps = layout.words.gaps
    is_asked = gaps[end] & QUESTION or (gaps[first] & QUESTION and start == first)
    # The "no" of "... or malignancy" may have been lost, and an alternative is no diagnosis in any case.
    is_alternative = first > start and layout.words.spelled[_before_adjectives(layout, start + 1, first) - 1] == "or"
    return Assertion("hedged" if is_asked or is_alternative else "affirmed")


def _is_unticked(layout: Layout, start: int, stop: int) -> bool:
    words = layout.words
    if words.gaps[start] & UNTICKED and words.spelled[start] != "x":
        box = words.text[words.ends[start - 1] if start else 0 : words.starts[start]]
        if box.rpartition("\n")[2].strip(" \t-*•") and not words.gaps[start] & TICKED:
            return True
    if words.gaps[stop] & UNTICKED and words.gaps[stop] & LINE:
        box = words.text[words.ends[stop - 1] : words.starts[stop] if stop < layout.size else None]
        return bool(re.match(r"[ \t:]*(\[[ _]*\]|[☐□])[ \t]*(\n|$)", box[:40]))
    return False


def _from_before(layout: Layout, start: int, first: int, end: int, stop: int, is_specific: bool) -> Assertion | None:
    """The nearest cue speaks, unless a negation before it takes it back: "no features suggestive of"."""
    found: Assertion | None = None
    gaps = layout.words.gaps
    for cue in reversed(layout.marks_in(start, first)):
        if cue.kind not in _LEADING or cue.end > first:
            continue
        if cue.kind == "stop" or any(gap & COLON for gap in gaps[cue.end + 1 : first + 1]):
            break
        if cue.kind in _NEGATIONS and _answers_a_question(layout, cue):
            break
        link = _link(layout, cue, first, end, stop, is_specific) if found is None else _link_to_cue(layout, cue, first)
        if cue.kind in _NEGATIONS:
            if link:
                return Assertion("negated" if link == "sure" else "hedged", cue)
            if not found and not is_specific and _may_reach(layout, cue, first, end):
                return Assertion("hedged", cue)
            break
        if cue.kind == "history" and not found and _is_recalled(layout, cue, first, end):
            found = Assertion("history", cue)
        elif cue.kind == "possible" and (link == "sure" or "differential" in layout.words.spelled[cue.first : cue.end]):
            found = Assertion("hedged", cue)
        elif cue.kind == "likely" and link == "sure" and (not found or found.status == "history"):
            found = Assertion("hedged", cue, likely=True)
        if found and found.cue is cue:
            first = cue.first
    if found and found.status == "history" and layout.words.spelled[max(first - 3, 0) : first].count("by"):
        return None  # "involved by the patient's known lymphoma"
    return found


def _may_reach(layout: Layout, cue: Mark, first: int, end: int) -> bool:
    """A bare "carcinoma" soon after a negation is too weak a statement to report, even with no chain between them."""
    return first - cue.end <= 6 and "invasive" not in layout.words.spelled[first:end]


def _is_recalled(layout: Layout, cue: Mark, first: int, end: int) -> bool:
    """So in "prior excision of melanoma", but not in "prior biopsy site and residual melanoma"."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    between = spelled[cue.end : _before_adjectives(layout, cue.end, first)]
    if not {"residual", "recurrent", "persistent"}.isdisjoint(spelled[cue.end : end]):
        return spelled[cue.end - 1] == "of" and not between
    if not between:
        return not gaps[cue.end] & (COMMA | DASH)
    if between[-1] in ("and", "or"):
        return any(word.endswith(("oma", "cancer", "emia")) for word in between)
    is_unbroken = len(between) <= 5 and not any(gap & (COMMA | DASH) for gap in gaps[cue.end : first + 1])
    return is_unbroken and (between[-1] in ("of", "for", "as") or "showed" in spelled[cue.end : first])


def _answers_a_question(layout: Layout, cue: Mark) -> bool:
    """Whether a "no" closes the item before it, as in "Necrosis: no", and opens nothing."""
    words = layout.words
    if cue.kind != "negation" or not cue.first or not words.gaps[cue.first] & COLON:
        return False
    asked = words.spelled[cue.first - 1]
    return asked in _QUESTIONS or (asked in layout.lexicon.nouns and asked.endswith("oma")) or asked == "insitu"


def _before_adjectives(layout: Layout, floor: int, at: int) -> int:
    """Where a noun phrase begins, with its unlisted adjectives and its organ."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    while at > floor and not gaps[at] & (COMMA | SLASH | DASH | OPEN):
        word = spelled[at - 1]
        if word not in _SEEN_THROUGH and (word in WORD_CLASSES["finished"] or not _ADJECTIVE.fullmatch(word)):
            mark = layout.mark_over(at - 1)
            if not mark or not (mark.kind in PLACES or mark.kind in SIDES):
                break
        at -= 1
    return at


def _link_to_cue(layout: Layout, cue: Mark, first: int) -> Literal["sure", ""]:
    between = range(cue.end, first + 1)
    is_parted = any(layout.words.gaps[at] & (COMMA | DASH | OPEN) for at in between)
    is_finished = not WORD_CLASSES["finished"].isdisjoint(layout.words.spelled[cue.end : first])
    is_listed = not {"or", "nor"}.isdisjoint(layout.words.spelled[cue.end : first])
    return "sure" if is_listed or (len(between) <= 5 and not is_parted and not is_finished) else ""


def _link(
    layout: Layout, cue: Mark, first: int, end: int, stop: int, is_specific: bool
) -> Literal["sure", "doubtful", ""]:
    spelled, gaps = layout.words.spelled, layout.words.gaps
    at = _before_adjectives(layout, cue.end, first)
    if at == cue.end:
        return "" if gaps[at] & (COMMA | DASH) and cue.kind == "negation" else "sure"
    word, between = spelled[at - 1], spelled[cue.end : at]
    if word in ("or", "nor") or gaps[at] & SLASH:
        return "sure"
    if not WORD_CLASSES["finished"].isdisjoint(between[:-2]) and word != "and":
        return ""
    if gaps[at] & COMMA:
        goes_on = not {"or", "nor"}.isdisjoint(spelled[end:stop]) or (
            cue.kind != "negation" and "and" in spelled[end:stop]
        )
        is_bare = end == stop and not is_specific
        return "sure" if (goes_on and "with" not in spelled[end:stop]) or is_bare else "doubtful"
    if word == "and":
        return "sure" if cue.kind != "negation" or not is_specific else "doubtful"
    if word in WORD_CLASSES["linking"]:
        is_definite = spelled[at] in ("the", "this") or spelled[first] == "the"
        has_paused = any(gap & (COMMA | DASH) for gap in gaps[cue.end : at]) and "or" not in between
        return "doubtful" if is_definite or has_paused else "sure"
    return ""


def _from_after(layout: Layout, end: int, stop: int) -> Assertion | None:
    spelled, gaps = layout.words.spelled, layout.words.gaps
    if answer := _answer(layout, end):
        return Assertion("negated", answer)
    if dated := _dated(spelled, end, stop):
        return Assertion("history", dated)
    for cue in layout.marks_in(end, stop):
        if cue.kind == "stop":
            break
        if cue.kind not in ("denial", "possible after", "history after", "likely", "possible"):
            continue
        between = [word for word in spelled[end : cue.first] if word not in WORD_CLASSES["copula"]]
        is_last = cue.end == stop or gaps[cue.end] & (COMMA | CLOSE)
        if gaps[cue.first] & COMMA and not is_last:
            break
        if between and not _is_joint_subject(layout, end, cue):
            break
        if cue.kind == "denial":
            return None if "margin" in spelled[cue.end : stop] else Assertion("negated", cue)
        if cue.kind == "history after":
            return Assertion("history", cue)
        if cue.kind == "possible after" or is_last or spelled[cue.first] in ("versus", "vs"):
            return Assertion("hedged", cue, likely=cue.kind == "likely")
        break
    return None


def _dated(spelled: list[str], end: int, stop: int) -> Mark | None:
    """The "in 2016" of "melanoma, excised in 2016"."""
    for at in range(end, min(end + 3, stop - 1)):
        if spelled[at] == "in" and _YEAR.fullmatch(spelled[at + 1]):
            return Mark(at, at + 2)
    return None


def _is_joint_subject(layout: Layout, end: int, cue: Mark) -> bool:
    """Whether the term begins a list that the cue ends: "carcinoma, atypia and necrosis are not seen"."""
    between = layout.words.spelled[end : cue.first]
    if len(between) > 10 or any(gap & (COLON | DASH) for gap in layout.words.gaps[end : cue.first]):
        return False
    if between[0] in ("or", "nor"):
        return True
    return between[0] == "and" and between[-1] in ("are", "were")


def _answer(layout: Layout, end: int) -> Mark | None:
    """The "No" of a synoptic item, as in "Carcinoma: No" or "Carcinoma [ ] yes [x] no"."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    at = end + (spelled[end : end + 1] in (["present"], ["identified"], ["seen"]))
    if at >= layout.size:
        return None
    if spelled[at] == "free" and layout.words.written(at - 1, at + 1).lower().endswith("-free"):
        return Mark(at, at + 1, "answer", None)
    is_asked = gaps[at] & (COLON | QUESTION | UNTICKED | TICKED) or spelled[at] == "x"
    if not is_asked and not (gaps[at] & (DASH | OPEN) and not gaps[at] & (LINE | STOP)):
        return None
    if gaps[at] & UNTICKED and spelled[at] in ("yes", "present"):
        at += 1
    at += spelled[at : at + 1] == ["x"]
    mark = layout.mark_over(at) if at < layout.size and not gaps[at] & UNTICKED else None
    if not mark or not (mark.kind in ("denial", "answer") or spelled[mark.first : mark.end] == ["no"]):
        return None
    is_whole = mark.end in layout.breaks or gaps[mark.end] & (LINE | STOP | COMMA | OPEN | CLOSE)
    begins_next_item = any(gap & COLON for gap in gaps[mark.end + 1 : mark.end + 6]) and not layout.is_lower_case(
        mark.end
    )
    return mark if is_whole or begins_next_item else None
