"""The cues that follow a term, such as "is not seen", and the answers and tick boxes of a form."""

import re

from dac_core.diagnosis.clauses import Clauses
from dac_core.diagnosis.lexicon import WORD_CLASSES, Mark
from dac_core.diagnosis.mentions import Assertion
from dac_core.diagnosis.words import (
    CLOSE,
    COLON,
    COMMA,
    DASH,
    LINE,
    OPEN,
    QUESTION,
    STOP,
    TICKED,
    UNTICKED,
)

_YEAR = re.compile(r"(19|20)\d\d")


def from_after(clauses: Clauses, end: int, stop: int) -> Assertion | None:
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


def is_unticked(clauses: Clauses, start: int, stop: int) -> bool:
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
