"""What a report says besides its tumor terms: words that leave a cancer open, and words that show it benign."""

import re
from collections.abc import Iterator

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.layout import CONCLUDING, Layout
from dac_core.diagnosis.lexicon import WORD_CLASSES, Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.words import COLON, DASH, LINE, SEMICOLON

OBSERVING = CONCLUDING | {"comment", "microscopic", "frozen"}

_BENIGN_ENDING = re.compile(r".{3,}(itis|(?<!gn)osis|iasis|pathy|ectasia|cele)")
_NO_FINDING = frozenset({"mitosis", "necrosis", "anastomosis", "lymphadenopathy"})
_TUMOR_ENDINGS = ("oma", "omatosis", "myelosis", "reticulosis")
_MOST_BLASTS = 4


def doubtful_signs(mentions: list[Mention], layout: Layout) -> Iterator[Mark]:
    """Words that no tumor term accounts for, and that a benign report wouldn't affirm."""
    spelled = layout.words.spelled
    taken = {at for mention in mentions for at in range(mention.phrase_first, mention.phrase_end)}
    current = [mention for mention in mentions if mention.is_current]
    # A skin cancer that isn't reportable may still invade, and have a stage.
    invades = any(mention.behavior == "3" for mention in current)
    for sign in _candidates(layout, has_tumor=bool(current)):
        if sign.first in taken or sign.end - 1 in taken or layout.section_of(sign.first).kind not in OBSERVING:
            continue
        if invades and (sign.kind == "staging" or spelled[sign.first].startswith("inva")):
            continue
        if _names_specimen(layout, sign.first) or "benign" in spelled[max(sign.first - 3, 0) : sign.first]:
            continue
        if assertion(layout, sign.first, sign.end).status in ("affirmed", "hedged"):
            yield sign


def _candidates(layout: Layout, *, has_tumor: bool) -> Iterator[Mark]:
    spelled, known = layout.words.spelled, layout.lexicon.speller.known
    is_cytology = not WORD_CLASSES["cytology"].isdisjoint(spelled)
    yield from (mark for mark in layout.marks if mark.kind in ("doubt", "staging", "pending"))
    for at, word in enumerate(spelled):
        if word in ("tumor", "neoplasm", "neoplastic"):
            mark = layout.mark_over(at)
            is_sign = not has_tumor and not (mark and mark.end - mark.first > 1)
        elif word == "atypical":
            # In cytology it is a category of its own.
            is_sign = is_cytology and layout.mark_over(at) is None
        elif word == "blast":
            numbers = [near for near in spelled[max(at - 2, 0) : at + 4] if re.fullmatch(r"[0-9]{1,3}", near)]
            is_sign = any(int(number) > _MOST_BLASTS for number in numbers)
        else:
            is_sign = word.endswith(_TUMOR_ENDINGS) and len(word) > 6 and word not in known
        if is_sign:
            yield Mark(at, at + 1)


def benign_statement(mentions: list[Mention], layout: Layout, sections: frozenset[str]) -> Mark | None:
    """Words in these sections that deny a cancer or name something harmless."""
    for mention in mentions:
        if mention.section in sections and mention.status == "negated":
            return _with_cue(mention.first, mention.end, mention.cue)
        if mention.section in sections and mention.is_current and not mention.is_cancer:
            return Mark(mention.first, mention.end)
    spelled = layout.words.spelled
    for section in (section for section in layout.sections if section.kind in sections):
        for mark in layout.marks_in(section.body, section.end):
            is_whole_answer = spelled[mark.first] == "negative" and _names_specimen(layout, mark.first - 1)
            if is_whole_answer or (mark.kind == "benign" and not _names_specimen(layout, mark.first)):
                return mark
        for at in range(section.body, section.end):
            if _BENIGN_ENDING.fullmatch(spelled[at]) and spelled[at] not in _NO_FINDING:
                return Mark(at, at + 1)
            if spelled[at] in WORD_CLASSES["deniable"]:
                status, cue, _ = assertion(layout, at, at + 1)
                if status == "negated":
                    return _with_cue(at, at + 1, cue)
    return None


def _names_specimen(layout: Layout, at: int) -> bool:
    """Whether a word stands in a heading, as in "Bladder tumor, resection:" or "Colon polyp:"."""
    if (index := layout.specimen_of(at)) is None:
        return False
    specimen = layout.specimens[index]
    return at < specimen.body < specimen.end and bool(
        layout.words.gaps[specimen.body] & (COLON | DASH | SEMICOLON | LINE)
    )


def _with_cue(first: int, end: int, cue: Mark | None) -> Mark:
    return Mark(min(first, cue.first), max(end, cue.end)) if cue else Mark(first, end)
