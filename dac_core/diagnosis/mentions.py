"""Finding tumor terms. A term's words may stand in any order around its noun: "carcinoma, ductal, invasive"."""

from dataclasses import dataclass, field
from itertools import compress, count

from dac_core.diagnosis.layout import Layout
from dac_core.diagnosis.lexicon import WORD_CLASSES, Head, Mark, Pattern
from dac_core.diagnosis.results import Status
from dac_core.diagnosis.words import CLOSE, COLON, COMMA, DASH, LINE, OPEN, SEMICOLON, STOP

_REACH = 12
_FILLERS = WORD_CLASSES["filler"]
_LINKS = frozenset({"and", "or", "to", "of"})
_PAUSE = COMMA | OPEN | CLOSE | DASH | COLON | STOP | LINE | SEMICOLON
_VAGUE_NOUNS = frozenset({"tumor", "neoplasm", "neoplasia"})
_ENDS_A_DESCRIPTION = frozenset({"type", "subtype", "variant", "pattern", "predominant", "insitu", "nst"})
_BEGINS_ANOTHER_PHRASE = frozenset({"with", "without", "in", "is", "are", "was", "at", "see", "present", "identified"})


@dataclass(slots=True)
class Mention:
    """A tumor term in a text, in words. Matching fills the first fields, and later steps the others."""

    first: int
    end: int
    phrase_first: int
    phrase_end: int
    """The phrase also has the words that merely describe, such as "moderately differentiated"."""
    phrase: frozenset[str]
    patterns: list[Pattern]
    """The terms that fit, best first. The site decides among them."""
    section: str = ""
    status: Status = "affirmed"
    cue: Mark | None = None
    likely: bool = False
    """Hedged with one of the words that SEER takes as a diagnosis."""
    spread: bool = False
    name: str = ""
    histology: str = ""
    behavior: str = ""
    places: dict[str, float] = field(default_factory=dict)
    """The weight of the evidence, near the term, for each subsite."""
    subsite: str = ""
    side: str = ""

    @property
    def is_current(self) -> bool:
        return self.status in ("affirmed", "metastatic") or (self.status == "hedged" and self.likely)

    @property
    def is_cancer(self) -> bool:
        return self.behavior in ("2", "3")


def find_mentions(layout: Layout) -> list[Mention]:
    """Every tumor term but a bare "tumor" or "neoplasm", which tells no code."""
    spelled, heads = layout.words.spelled, layout.lexicon.heads
    mentions: list[Mention] = []
    done = 0
    for at in compress(count(), map(heads.__contains__, spelled)):
        head = heads[spelled[at]]
        needs_company = not head.stands_alone or spelled[at] in _VAGUE_NOUNS
        if at < done or (needs_company and head.modifiers.isdisjoint(spelled[max(at - 3, 0) : at + 4])):
            continue
        if not _is_noun(layout, at):
            continue
        mention = _match(layout, at, head, done)
        if mention and not (spelled[at] in _VAGUE_NOUNS and mention.end - mention.first == 1):
            mentions.append(mention)
            done = mention.phrase_end
    return mentions


def _is_noun(layout: Layout, at: int) -> bool:
    """Not so in "cancer center", in "carcinoid tumor", or where "net" is a plain word."""
    words, heads = layout.words, layout.lexicon.heads
    mark = layout.mark_over(at)
    if mark and mark.end - mark.first > 1 and mark.kind in ("harmless", "benign", "origin"):
        return mark.first == at - 1 and words.spelled[mark.first] in ("no", "without")
    word = words.spelled[at]
    if len(word) <= 3 and word != "ca" and layout.is_lower_case(at):
        return False
    if word == "all":
        return words.text[words.starts[at] - 1 : words.ends[at]] == "-ALL"
    following = heads.get(words.spelled[at + 1]) if at + 1 < layout.size else None
    return not (following and word in following.modifiers and not words.gaps[at + 1] & _PAUSE)


def _match(layout: Layout, at: int, head: Head, floor: int) -> Mention | None:
    spelled = layout.words.spelled
    first, end = _phrase_start(layout, at, head, floor), _phrase_end(layout, at, head)
    phrase = frozenset(spelled[first:at] + spelled[at + 1 : end])
    if spelled[at] == "neoplasia" and at + 1 < layout.size and spelled[at + 1] in _GRADES:
        phrase |= {_GRADES[spelled[at + 1]]}
    phrase |= {_SHORT_FOR[word] for word in phrase & _SHORT_FOR.keys()}
    following = _following(layout, at, end)
    patterns = [pattern for pattern in head.patterns if pattern.beside <= phrase and pattern.after <= set(following)]
    if "invasive" in phrase:
        patterns = [pattern for pattern in patterns if pattern.term.behavior != "2"] or patterns
    if not patterns:
        return None
    best = patterns[0]
    used = [
        place for place in range(first, end) if place == at or spelled[place] in best.beside or _tells(spelled[place])
    ]
    if best.after:
        end = max(end, at + 2 + max(following.index(word) for word in best.after))
        used.append(end - 1)
    return Mention(used[0], used[-1] + 1, first, end, phrase, patterns)


_GRADES = {"2": "grade2", "ii": "grade2", "3": "grade3", "iii": "grade3"}
_SHORT_FOR = {"bcell": "b", "tcell": "t", "b": "bcell", "t": "tcell", "infiltrative": "invasive"}


def _tells(word: str) -> bool:
    return word in ("invasive", "insitu", "noninvasive", "malignant")


def _following(layout: Layout, at: int, end: int) -> list[str]:
    """The words after a noun, as far as they still speak of it."""
    last = max(end, layout.clause(end - 1, _REACH)[1])
    spelled = layout.words.spelled
    denied = (place for place in range(end + 1, last) if spelled[place] in ("no", "not", "without", "negative"))
    return spelled[at + 1 : next(denied, last)]


def _describes(layout: Layout, at: int, head: Head) -> bool:
    word = layout.words.spelled[at]
    if word in head.modifiers or word in _FILLERS or word in _SHORT_FOR:
        return True
    mark = layout.mark_over(at)
    return mark is not None and mark.kind == "adjective"


def _runs_on(layout: Layout, at: int) -> bool:
    """Whether a term may run on into this word, over a full stop that stands for a line's end."""
    return at not in layout.breaks or (layout.is_lower_case(at) and not layout.words.gaps[at] & DASH)


def _phrase_start(layout: Layout, at: int, head: Head, floor: int) -> int:
    spelled, gaps = layout.words.spelled, layout.words.gaps
    first = at
    for before in range(at - 1, max(floor, at - _REACH) - 1, -1):
        wraps = spelled[before] in (
            "cell",
            "ductal",
            "lobular",
            "papillary",
            "squamous",
            "urothelial",
            "renal",
            "serous",
        )
        if gaps[before + 1] & (COLON | DASH | SEMICOLON) or not (wraps or _runs_on(layout, before + 1)):
            break
        if spelled[before] in _LINKS:
            if before == at - 1 or (spelled[before] == "of" and spelled[before - 1] not in ("variant", "type")):
                break
        elif _describes(layout, before, head) and not _is_cue(layout, before):
            first = before
        else:
            break
    return first


def _is_cue(layout: Layout, at: int) -> bool:
    """Whether a word such as "negative" or "typical" begins a cue here, and isn't part of a term."""
    mark = layout.mark_over(at)
    return mark is not None and mark.kind in ("list negation", "likely", "possible", "stop", "denial", "history")


def _phrase_end(layout: Layout, at: int, head: Head) -> int:
    """Words after the noun count in whole groups, so that "carcinoma, squamous mucosa" is not squamous carcinoma."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    end = pending = at + 1
    for after in range(at + 1, min(at + _REACH, layout.size) + 1):
        if after == layout.size or gaps[after] & _PAUSE or spelled[after] in _LINKS:
            end = pending
        if after == layout.size or not _runs_on(layout, after):
            break
        word = spelled[after]
        if word in _LINKS:
            continue
        if not _describes(layout, after, head) or _is_cue(layout, after):
            is_own_noun = word in layout.lexicon.heads
            if not is_own_noun and (word in _BEGINS_ANOTHER_PHRASE or word.endswith("ing") or word[0].isdigit()):
                end = pending
            break
        pending = after + 1
        if word in _ENDS_A_DESCRIPTION and not _leads_to_noun(layout, after, at):
            end = pending
    return end


def _leads_to_noun(layout: Layout, after: int, at: int) -> bool:
    """Whether a word describes the next tumor, as "in situ" does in "carcinoma and in situ melanoma"."""
    spelled = layout.words.spelled
    if after == at + 1 or after + 1 == layout.size or layout.words.gaps[after + 1] & _PAUSE:
        return False
    return any(word in layout.lexicon.heads or word == "component" for word in spelled[after + 1 : after + 3])
