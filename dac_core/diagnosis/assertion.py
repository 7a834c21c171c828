"""Whether a report affirms a term, denies it, hedges it, or only recalls it.

A cue governs a term only through a chain of words that shows it does. "No atypia or carcinoma" has one, and
"no atypia invasive carcinoma", whose line break was lost, has none: a stray "no" must never hide a cancer.
"""

import re
from typing import Literal

from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import PLACES, SIDES
from dac_core.diagnosis.matching import Mark
from dac_core.diagnosis.mentions import Assertion, Mention
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import BOX, CLOSE, COLON, COMMA, DASH, LINE, OPEN, PARAGRAPH, QUERY, SLASH, STOP, UNTICKED

_Link = Literal["sure", "doubtful", ""]
_REACH = 30
_PARTED = COMMA | DASH
_BEFORE_NO = ("is", "are", "show")  # Not so in "Case no: 12".
_SUGGESTING = ("suggest", "suspicio", "consistent", "compatible", "concern", "worrisome", "apparent")
_ADJECTIVE = re.compile(r".{3,}(al|ic|ous|ive|ary|ed|ent|ant|ar|ly|oid|ing|ble)")
_SEEN_THROUGH = WORDS["transparent"] | WORDS["filler"]
_NEGATIONS = ("negation", "list negation")
_OPENING_A_LIST = frozenset({*_NEGATIONS, "denial", "answer"})
_LEADING = frozenset({*_NEGATIONS, "likely", "possible", "history", "stop"})
_YEAR = re.compile(r"(19|20)\d\d")


def assertion(layout: Layout, first: int, end: int, *, is_specific: bool = False) -> Assertion:
    """What the report says of the phrase from word ``first`` up to ``end``."""
    start, stop = layout.clause(first, _REACH)[0], layout.clause(end - 1, _REACH)[1]
    if _is_unticked(layout, start, stop):
        # With no box ticked anywhere, the ticks may have been lost, or the box may be a blank or a bullet.
        return Assertion("negated" if layout.has_ticked_box else "hedged")
    before = _from_before(layout, start, first, end, stop, is_specific)
    after = _from_after(layout, end, stop)
    if after and not (before and before.status == "negated"):
        return after
    if before:
        return before
    if cue := _doubt_in_clause(layout, start, first, end, stop) or _heading_of_denied_list(layout, start, stop):
        return Assertion("history" if cue.kind == "relative" else "hedged", cue)
    gaps = layout.words.gaps
    is_asked = gaps[end] & QUERY or (gaps[first] & QUERY and start == first)
    # The "no" of "... or malignancy" may have been lost, and an alternative is no diagnosis in any case.
    is_alternative = first > start and layout.words.spelled[_before_adjectives(layout, start + 1, first) - 1] == "or"
    return Assertion("hedged" if is_asked or is_alternative else "affirmed")


def is_in_prose(mention: Mention, layout: Layout) -> bool:
    """A diagnosis is terse. Disclaimers and advice say what "may" be so, or what a "test" "can" do."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    first, end = layout.sentence_start(mention.first, 20), layout.clause(mention.first, 20)[1]
    first = max((at - 1 for at in range(first + 1, mention.first + 1) if gaps[at] & COLON), default=first)
    ends = (at for at in range(mention.phrase_end, end) if spelled[at] in ("with", "see") or gaps[at] & (COMMA | OPEN))
    before, around = spelled[first : mention.first], spelled[first : next(ends, end)]
    if not WORDS["modal"].isdisjoint(around):
        return True
    is_definite = spelled[mention.phrase_first] in ("the", "this")
    follows_in = spelled[mention.phrase_first - 1] == "in"
    if mention.likely or is_definite or not (follows_in or WORDS["concluding verb"].isdisjoint(before[-4:])):
        return False
    is_where_found = follows_in and not {"is", "are"}.isdisjoint(before)
    is_defined = spelled[mention.phrase_end : mention.phrase_end + 2] in (["is", "a"], ["is", "an"])
    return is_where_found or is_defined or not WORDS["prose"].isdisjoint(around)


def is_general_remark(mention: Mention, layout: Layout) -> bool:
    """Whether a sentence speaks of a kind of tumor, and not of the patient's: "as is typical in gliomas"."""
    spelled, start = layout.words.spelled, layout.sentence_start(mention.first, _REACH)
    first = _before_adjectives(layout, start, mention.phrase_first)
    if first <= start or spelled[first - 1] not in ("in", "of", "for", "including"):
        return False
    return (is_plural(mention, layout) and spelled[first - 2] not in WORDS["counted"]) or is_in_prose(mention, layout)


def is_plural(mention: Mention, layout: Layout) -> bool:
    return layout.words.written(mention.first, mention.end).lower().endswith(("omas", "emias", "cancers"))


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
                return Assertion("negated" if link == "sure" and _denies(layout, start, cue, found) else "hedged", cue)
            # A bare "carcinoma" soon after a negation is too weak to report, even with no chain between them.
            if not (found or is_specific or "invasive" in layout.words.spelled[first:end]) and first - cue.end <= 6:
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


def _denies(layout: Layout, start: int, cue: Mark, inner: Assertion | None) -> bool:
    """So in "no features suggestive of", but not in "not possible to exclude" or "not entirely free of"."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    if inner and inner.cue and inner.status != "history" and not spelled[inner.cue.first].startswith(_SUGGESTING):
        return False
    for before in range(cue.first - 1, max(start, cue.first - 5) - 1, -1):
        if gaps[before + 1] & (COMMA | COLON | DASH | OPEN) or spelled[before] in ("and", "or", "with", "neither"):
            break
        if spelled[before] in WORDS["unsettling"]:
            return False
    return True


def _doubt_in_clause(layout: Layout, start: int, first: int, end: int, stop: int) -> Mark | None:
    """The words that make a term a general remark, a relative's cancer, or one that isn't quite excluded."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    for cue in reversed(layout.marks_in(start, first)):
        if cue.kind in ("general", "relative") and not any(gap & COLON for gap in gaps[cue.end + 1 : first + 1]):
            return cue
    for cue in layout.marks_in(end, min(stop, end + 7)):
        is_excluding = spelled[cue.end - 1] in ("excluded", "out") and "be" in spelled[end : cue.end]
        if cue.kind == "relative" or (cue.kind == "denial" and is_excluding):
            return cue
    return None


def _heading_of_denied_list(layout: Layout, start: int, stop: int) -> Mark | None:
    """The "Negative for:" above a list of short items. Where such a list ends is never sure."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    for cue in reversed(layout.marks_in(max(start - _REACH, 0), stop)):
        if cue.kind not in _OPENING_A_LIST or (cue.kind == "negation" and spelled[cue.first - 1] not in _BEFORE_NO):
            continue
        first = cue.end + 2 * (spelled[cue.end : cue.end + 2] == ["the", "following"])
        is_answer = cue.kind != "list negation" and gaps[cue.first] & (COLON | DASH)
        if first >= stop or is_answer or not gaps[first] & (COLON | LINE * (cue.kind == "list negation")):
            continue
        # Under a colon or a dash, each line may end with a full stop.
        is_marked = gaps[first] & (COLON | DASH)
        for at in range(first + 1, stop):
            is_stop = at <= start and gaps[at] & STOP and not (is_marked and gaps[at] & LINE)
            if gaps[at] & (COLON | PARAGRAPH) or (is_stop and len(spelled[at - 1]) > 1):
                return None
        return cue
    return None


def _is_recalled(layout: Layout, cue: Mark, first: int, end: int) -> bool:
    """So in "prior excision of melanoma", but not in "prior biopsy site and residual melanoma"."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    between = spelled[cue.end : _before_adjectives(layout, cue.end, first)]
    if not {"residual", "recurrent", "persistent"}.isdisjoint(spelled[cue.end : end]):
        return spelled[cue.end - 1] == "of" and not between
    if not between:
        return not gaps[cue.end] & _PARTED
    if between[-1] in ("and", "or"):
        return any(word.endswith(("oma", "cancer", "emia")) for word in between)
    is_unbroken = len(between) <= 5 and not any(gap & _PARTED for gap in gaps[cue.end : first + 1])
    return is_unbroken and (between[-1] in ("of", "for", "as") or "showed" in spelled[cue.end : first])


def _answers_a_question(layout: Layout, cue: Mark) -> bool:
    """Whether a "no" closes the item before it, as in "Necrosis: no", and opens nothing."""
    words = layout.words
    if cue.kind != "negation" or not cue.first or not words.gaps[cue.first] & COLON:
        return False
    asked = words.spelled[cue.first - 1]
    return asked in WORDS["asked"] or (asked in layout.lexicon.nouns and asked.endswith("oma")) or asked == "insitu"


def _before_adjectives(layout: Layout, floor: int, at: int) -> int:
    """Where a noun phrase begins, with its unlisted adjectives and its organ."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    while at > floor and not gaps[at] & (COMMA | SLASH | DASH | OPEN):
        word = spelled[at - 1]
        if word not in _SEEN_THROUGH and (word in WORDS["finished"] or not _ADJECTIVE.fullmatch(word)):
            mark = layout.mark_over(at - 1)
            if not mark or not (mark.kind in PLACES or mark.kind in SIDES):
                break
        at -= 1
    return at


def _link_to_cue(layout: Layout, cue: Mark, first: int) -> _Link:
    """Whether a cue reaches the later cue that begins at ``first``."""
    between = range(cue.end, first + 1)
    is_parted = any(layout.words.gaps[at] & (COMMA | DASH | OPEN) for at in between)
    is_finished = not WORDS["finished"].isdisjoint(layout.words.spelled[cue.end : first])
    is_listed = not {"or", "nor"}.isdisjoint(layout.words.spelled[cue.end : first])
    return "sure" if is_listed or (len(between) <= 5 and not is_parted and not is_finished) else ""


def _link(layout: Layout, cue: Mark, first: int, end: int, stop: int, is_specific: bool) -> _Link:
    """How firmly the words between a cue and a phrase tie them together."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    at = _before_adjectives(layout, cue.end, first)
    if at == cue.end and gaps[at] & _PARTED and cue.kind == "negation":
        return ""
    # "Free of the carcinoma" speaks of one that is there.
    is_definite = cue.kind in _NEGATIONS and not {"the", "this"}.isdisjoint(spelled[at : first + 1])
    if at == cue.end:
        return "doubtful" if is_definite else "sure"
    word, between = spelled[at - 1], spelled[cue.end : at]
    if word in ("or", "nor"):
        return "sure"
    if gaps[at] & SLASH:
        # Some exports write a slash for a line break.
        is_spaced = layout.words.text[layout.words.starts[at] - 1] != "/"
        return "doubtful" if is_specific and is_spaced and not layout.is_lower_case(at) else "sure"
    if not WORDS["finished"].isdisjoint(between[:-2]) and word != "and":
        return ""
    names_cancer = is_specific or any(word.endswith("oma") for word in spelled[first:end])
    rest = spelled[end:stop]
    if gaps[at] & COMMA:
        goes_on = "or" in rest or "nor" in rest or (cue.kind != "negation" and "and" in rest)
        is_item = goes_on and (not names_cancer or gaps[end] & (COMMA | OPEN) or rest[0] in ("or", "nor", "and"))
        return "sure" if (is_item and "with" not in rest) or (end == stop and not names_cancer) else "doubtful"
    if word == "and":
        ends_list = not rest or gaps[end] & (COMMA | OPEN) or rest[0] in ("or", "and")
        is_list = cue.kind != "negation" and spelled[cue.first] != "without" and ends_list
        return "sure" if is_list or not names_cancer else "doubtful"
    if word in WORDS["linking"]:
        has_paused = "than" in between or ("or" not in between and any(gap & _PARTED for gap in gaps[cue.end : at]))
        # "No sign of" denies a cancer, and "no regression of" only something about it.
        is_about = word in ("of", "for", "by") and len(between) > 1 and between[-2] not in WORDS["evidence"]
        is_definite = spelled[at] in ("the", "this") or spelled[first] == "the"
        return "doubtful" if is_definite or has_paused or (is_about and cue.kind in _NEGATIONS) else "sure"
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
        between = [word for word in spelled[end : cue.first] if word not in WORDS["copula"]]
        is_last = cue.end == stop or gaps[cue.end] & (COMMA | CLOSE)
        if gaps[cue.first] & COMMA and not is_last:
            break
        if between and not _is_joint_subject(layout, end, cue):
            break
        if cue.kind == "denial":
            return _denied_after(layout, end, cue, stop)
        if cue.kind == "history after":
            return Assertion("history", cue) if is_last or gaps[cue.end] & COLON else None
        if cue.kind == "possible after" or is_last or spelled[cue.first] in ("versus", "vs"):
            return Assertion("hedged", cue, likely=cue.kind == "likely")
        break
    return None


def _denied_after(layout: Layout, end: int, cue: Mark, stop: int) -> Assertion | None:
    spelled = layout.words.spelled
    tail = [] if layout.words.gaps[cue.end] & (COMMA | OPEN | CLOSE | DASH) else spelled[cue.end : stop]
    if "margin" in spelled[cue.end : stop]:
        return None
    # "Carcinoma - absent invasion" denies the invasion, and "can be excluded by resection" denies nothing yet.
    has_verb = cue.first > end
    is_sure = (has_verb or not tail or tail[0] in ("in", "on", "within")) and "be" not in spelled[end : cue.first]
    return Assertion("negated" if is_sure else "hedged", cue)


def _is_unticked(layout: Layout, start: int, stop: int) -> bool:
    words = layout.words
    if words.gaps[start] & UNTICKED and words.spelled[start] != "x":
        box = words.text[words.ends[start - 1] if start else 0 : words.starts[start]]
        if box.rpartition("\n")[2].strip(" \t-*•") and words.gaps[start] & BOX == UNTICKED:
            return True
    if words.gaps[stop] & UNTICKED and words.gaps[stop] & LINE:
        box = words.text[words.ends[stop - 1] : words.starts[stop] if stop < layout.size else None]
        return bool(re.match(r"[ \t:]*(\[[ _]*\]|[☐□])[ \t]*(\n|$)", box[:40]))
    return False


def _dated(spelled: list[str], end: int, stop: int) -> Mark | None:
    """The "in 2016" of "melanoma, excised in 2016"."""
    near = range(end, min(end + 3, stop - 1))
    return next((Mark(at, at + 2) for at in near if spelled[at] == "in" and _YEAR.fullmatch(spelled[at + 1])), None)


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
        return Mark(at, at + 1, "answer")
    is_asked = gaps[at] & (COLON | QUERY | BOX) or spelled[at] == "x"
    if not is_asked and not (gaps[at] & (DASH | OPEN) and not gaps[at] & (LINE | STOP)):
        return None
    if gaps[at] & UNTICKED and spelled[at] in ("yes", "present"):
        at += 1
    at += spelled[at : at + 1] == ["x"]
    mark = layout.mark_over(at) if at < layout.size and not gaps[at] & UNTICKED else None
    if not mark or not (mark.kind in ("denial", "answer") or spelled[mark.first : mark.end] == ["no"]):
        return None
    if spelled[mark.end : mark.end + 1] == ["of"]:
        return None  # "no. of foci"
    is_whole = mark.end in layout.breaks or gaps[mark.end] & (LINE | STOP | COMMA | OPEN | CLOSE)
    pauses = (gap for gap in gaps[mark.end + 1 : mark.end + 6] if gap & (COLON | STOP | LINE))
    next_item_follows = next(pauses, 0) & COLON
    return mark if is_whole or (next_item_follows and not layout.is_lower_case(mark.end)) else None
