"""Finding tumor terms. A term's words may stand in any order around its noun: "carcinoma, ductal, invasive"."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from dac_core.diagnosis.layout import Layout, Span
from dac_core.diagnosis.lexicon import Noun, Pattern, patterns_within
from dac_core.diagnosis.matching import Mark
from dac_core.diagnosis.results import Status
from dac_core.diagnosis.vocabulary import WORDS
from dac_core.diagnosis.words import COLON, COMMA, DASH, LINE, PAUSE, QUERY, SEMICOLON, STOP

_REACH = 12
_ENDS = PAUSE | STOP | LINE
_FILLERS = WORDS["filler"]
_VAGUE_NOUNS = frozenset({"tumor", "neoplasm", "neoplasia"})
_CUES = frozenset({"list negation", "likely", "possible", "stop", "denial", "history"})
_DENYING = frozenset({"no", "not", "without", "negative"})
_GRADES = {"2": "grade2", "ii": "grade2", "3": "grade3", "iii": "grade3"}
_ALSO_MEANS = {"bcell": "b", "tcell": "t", "b": "bcell", "t": "tcell", "infiltrative": "invasive"}


class Assertion(NamedTuple):
    """What a report says of a phrase, and the cue by which it does."""

    status: Status
    cue: Mark | None = None
    likely: bool = False


@dataclass(slots=True, eq=False)
class Mention:
    """A tumor term in a text, in words. Matching fills the first fields, and coding the others."""

    first: int
    end: int
    phrase_first: int
    phrase_end: int
    phrase: frozenset[str]
    """The words around the noun, with those that merely describe, such as "moderately differentiated"."""
    patterns: list[Pattern]
    """The terms that fit, best first. The site decides among them."""
    section: str = ""
    specimen: int | None = None
    status: Status = "affirmed"
    cue: Mark | None = None
    likely: bool = False
    """Hedged with one of the words that SEER takes as a diagnosis."""
    spread: Literal["", "stated", "implied"] = ""
    name: str = ""
    is_subtyped: bool = False
    """Whether words of its own name its kind. In the breast, "invasive carcinoma" is 8500 only for want of any."""
    histology: str = ""
    behavior: str = ""
    places: dict[str, float] = field(default_factory=dict)
    """The weight of the evidence, near the term, that the tumor arose in each subsite."""
    subsite: str = ""
    side: str = ""

    @property
    def is_current(self) -> bool:
        return self.status in ("affirmed", "metastatic") or (self.status == "hedged" and self.likely)

    @property
    def is_cancer(self) -> bool:
        return self.behavior in ("2", "3")

    @property
    def is_specific(self) -> bool:
        """Whether it says more than "malignant" or "carcinoma"."""
        return self.histology > "8011"


def find_mentions(layout: Layout) -> list[Mention]:
    """Every tumor term but a bare "tumor" or "neoplasm", which tells no code."""
    spelled, nouns = layout.words.spelled, layout.lexicon.nouns
    mentions: list[Mention] = []
    done = 0
    for at in layout.lexicon.noun_keys.places_in(layout.words.keys):
        noun, is_vague = nouns[spelled[at]], spelled[at] in _VAGUE_NOUNS
        is_lone = noun.modifiers.isdisjoint(spelled[max(at - 3, 0) : at + 4]) and "with" not in spelled[at + 1 : at + 2]
        if at < done or (is_lone and (is_vague or not noun.stands_alone)) or not _is_noun(layout, at):
            continue
        mention = _match(layout, at, noun, done)
        if mention and not (is_vague and mention.end - mention.first == 1):
            mentions.append(mention)
            done = mention.phrase_end
    synoptic = [section for section in layout.sections if section.kind == "synoptic"]
    typed = [mention for section in synoptic if (mention := _type_without_noun(layout, section, mentions))]
    return sorted(mentions + typed, key=lambda mention: mention.first) if typed else mentions


def _type_without_noun(layout: Layout, section: Span, mentions: list[Mention]) -> Mention | None:
    """The "squamous cell" of "Carcinoma of the lung. Histologic type: squamous cell" borrows the noun before it."""
    spelled, first = layout.words.spelled, section.body
    if first == section.end or spelled[first - 1] not in ("type", "subtype"):
        return None
    stop = layout.clause(first, _REACH)[1]
    named = [word for word in spelled[max(first - _REACH, 0) : first] if word.endswith("oma")]
    noun = layout.lexicon.nouns.get(named[-1]) if named else None
    if not noun or any(mention.phrase_first < stop and first < mention.phrase_end for mention in mentions):
        return None
    end = next((at for at in range(first, stop) if not _describes(layout, at, noun)), stop)
    phrase = frozenset(spelled[first:end])
    patterns = [each for each in patterns_within(noun, phrase & noun.modifiers) if each.strength]
    return Mention(first, end, first, end, phrase, patterns) if patterns else None


def _is_noun(layout: Layout, at: int) -> bool:
    """Not so in "cancer center", "lymphoma kinase" or "carcinoid tumor", or where "net" is a plain word."""
    words, word = layout.words, layout.words.spelled[at]
    mark = layout.mark_over(at)
    if mark and mark.end - mark.first > 1 and mark.kind in ("harmless", "benign", "staging", "site item"):
        return False
    if word == "all":
        return words.written(at, at + 1) == "ALL" and not words.gaps[at] & _ENDS
    if len(word) <= 4 and word in layout.lexicon.abbreviations and layout.has_cases:
        return words.written(at, at + 1)[-3:-1].isupper() or word in ("scc", "bcc", "dcis", "lcis", "sqcc")
    if at + 1 < layout.size and words.spelled[at + 1] in WORDS["not a tumor"] and not words.gaps[at + 1] & _ENDS:
        return False
    following = layout.lexicon.nouns.get(words.spelled[at + 1]) if at + 1 < layout.size else None
    return not (following and word in following.modifiers and not words.gaps[at + 1] & _ENDS)


def _match(layout: Layout, at: int, noun: Noun, floor: int) -> Mention | None:
    spelled = layout.words.spelled
    first, end = _phrase_start(layout, at, noun, floor), _phrase_end(layout, at, noun)
    phrase = frozenset(spelled[first:at] + spelled[at + 1 : end])
    if spelled[at] == "neoplasia" and at + 1 < layout.size and spelled[at + 1] in _GRADES:
        phrase |= {_GRADES[spelled[at + 1]]}
    if not phrase.isdisjoint(_ALSO_MEANS):
        phrase |= {_ALSO_MEANS[word] for word in phrase & _ALSO_MEANS.keys()}
    following = _following(layout, at, end)
    patterns = patterns_within(noun, phrase & noun.modifiers, noun.followers.intersection(following))
    if "invasive" in phrase:
        patterns = [pattern for pattern in patterns if pattern.term.behavior != "2"] or patterns
    if not patterns:
        return None
    best = patterns[0]
    telling = best.beside | WORDS["behavior"]
    used = [place for place in range(first, end) if place == at or spelled[place] in telling]
    if best.after:
        end = max(end, at + 2 + max(following.index(word) for word in best.after))
        used.append(end - 1)
    return Mention(used[0], used[-1] + 1, first, end, phrase, patterns)


def _following(layout: Layout, at: int, end: int) -> list[str]:
    """The words after a noun, as far as they still speak of it."""
    last = max(end, layout.clause(end - 1, _REACH)[1])
    spelled = layout.words.spelled
    for place in range(end + 1, last):
        if spelled[place] in _DENYING:
            return spelled[at + 1 : place]
    return spelled[at + 1 : last]


def _describes(layout: Layout, at: int, noun: Noun) -> bool:
    """Not so if the word, such as "negative" or "typical", belongs to a cue here."""
    word, mark = layout.words.spelled[at], layout.mark_over(at)
    if word in noun.modifiers or word in _FILLERS or word in _ALSO_MEANS:
        return mark is None or mark.kind not in _CUES
    if word[0].isdigit():
        return layout.words.spelled[at + 1 : at + 2] in (["cm"], ["mm"])
    return mark is not None and (mark.kind == "adjective" or (mark.kind == "name" and mark.end - mark.first == 1))


def _runs_on(layout: Layout, at: int) -> bool:
    """Whether a term may run on into this word, even over a full stop that stands for a line's end."""
    if at not in layout.breaks:
        return True
    wraps = layout.is_lower_case(at) or layout.words.spelled[at - 1] in WORDS["wrapping"]
    return wraps and not layout.words.gaps[at] & (DASH | SEMICOLON | QUERY)


def _phrase_start(layout: Layout, at: int, noun: Noun, floor: int) -> int:
    spelled, gaps = layout.words.spelled, layout.words.gaps
    first = at
    for before in range(at - 1, max(floor, at - _REACH) - 1, -1):
        if gaps[before + 1] & (COLON | DASH | SEMICOLON) or not _runs_on(layout, before + 1):
            break
        if spelled[before] in ("and", "or", "to", "of"):
            if before == at - 1 or (spelled[before] == "of" and spelled[before - 1] not in ("variant", "type")):
                break
        elif not _describes(layout, before, noun):
            break
        elif gaps[before + 1] & COMMA and (mark := layout.mark_over(before)) and mark.kind == "name":
            break  # In "Breast, ductal carcinoma" the organ is the specimen's.
        else:
            first = before
    return first


def _phrase_end(layout: Layout, at: int, noun: Noun) -> int:
    """Words after the noun count in whole groups, so that "carcinoma, squamous mucosa" is not squamous carcinoma."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    end = pending = at + 1
    for after in range(at + 1, min(at + _REACH, layout.size) + 1):
        if after == layout.size or not _runs_on(layout, after):
            return pending
        word = spelled[after]
        if gaps[after] & PAUSE or word in ("and", "to", "of"):
            end = pending
        if word in ("and", "to", "of"):
            continue
        if not _describes(layout, after, noun):
            is_next_phrase = word in WORDS["begins a phrase"] or word.endswith(("ing", "ed")) or word[0].isdigit()
            return pending if is_next_phrase or after in layout.breaks else end
        pending = after + 1
        if word in WORDS["ends a description"] and not _leads_to_noun(layout, after, at):
            end = pending
    return end


def _leads_to_noun(layout: Layout, after: int, at: int) -> bool:
    """Whether a word describes the next tumor, as "in situ" does in "carcinoma and in situ melanoma"."""
    if after == at + 1 or after + 1 == layout.size or layout.words.gaps[after + 1] & _ENDS:
        return False
    following = layout.words.spelled[after + 1 : after + 3]
    return any(word in layout.lexicon.nouns or word == "component" for word in following)
