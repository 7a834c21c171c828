"""The evidence that a report is benign: a benign finding in each part, and no word left over that could be a cancer.

A list of cancers' names can never be complete, so the burden lies on the other side. A word is left over unless the
reader can account for it.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from operator import attrgetter

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.layout import CONCLUDING, OTHER_HEADING, Layout, Span
from dac_core.diagnosis.lexicon import PLACES, SIDES, Mark
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.vocabulary import WORD_CLASSES, is_real_word, kind_of
from dac_core.diagnosis.words import COLON, COMMA, DASH, LINE, OPEN, SEMICOLON, STOP

OBSERVING = CONCLUDING | {"comment", "microscopic", "frozen"}

_WHERE = PLACES | {*SIDES, "part", "procedure"}
_HARMLESS_MARKS = _WHERE | {"benign", "harmless", "negation", "list negation", "denial", "answer", "history", "likely"}
_WARNINGS = ("doubt", "staging", "pending")
# In a report with a word of such a class, the words that are "alarming with" it are no longer harmless.
_CONTEXTS = ("cytology", "marrow", "node", "severity")
_NEURAXIS = ("C41.0", "C41.2", "C41.4", "C70", "C71", "C72", "C75.1", "C75.2", "C75.3")
_MOST_PERCENT = {"blast": 4, "myeloblast": 4, "plasma": 9}
_PAUSE = COMMA | COLON | SEMICOLON | STOP | LINE | DASH | OPEN
_CODE = re.compile(r"[89][0-9]{3} ?/|[345] ?\+ ?[345]")
_PERCENT = re.compile(r"([0-9]+(?:\.[0-9]+)?) ?(?:%|percent)")
_OTHER_SCRIPT = re.compile("[\u3040-\ud7ff]+")
_NAME = r"(?:(?:[A-Z]\.|[A-Z][a-z'’-]+|[A-Z]{5,}),? ?){1,3}\b"
_TITLE = (
    r"dr\.?|(?:pathologist|cytotechnologist|physician|surgeon|patient|name):|(?:signed|verified|reviewed)(?: out)? by:?"
)
_PERSON = re.compile(rf"\b(?:(?i:{_TITLE}) +{_NAME}|{_NAME}(?:M\.?D|Ph\.?D|FRCPath|FRCPA|MBBS)\b)")
_IN_ANY_NAME = frozenset({"tumor", "neoplasm", "carcinoma", "adenocarcinoma", "cancer"})
_REACH = 30


def benign_statement(mentions: list[Mention], layout: Layout, first: int, end: int) -> Mark | None:
    """Words between these two that name something harmless, or deny a cancer."""
    for mention in _between(mentions, first, end):
        if mention.status == "negated":
            return _with_cue(Mark(mention.first, mention.end), mention.cue)
        if mention.is_current and not mention.is_cancer:
            return Mark(mention.first, mention.end)
    spelled = layout.words.spelled
    for at in range(first, end):
        mark = layout.mark_over(at)
        if not mark or mark.kind not in ("benign", "doubt"):
            mark = Mark(at, at + 1)
        is_finding = mark.kind == "benign" or (not mark.kind and kind_of(spelled[at]) == "finding")
        is_organ_tissue = at > first and spelled[at] in WORD_CLASSES["tissue"] and _is_place(layout, at - 1)
        is_finding |= is_organ_tissue and not mark.kind and layout.mark_over(at) is None
        if spelled[at] in ("negative", "neg") and at == first:
            return mark
        if is_finding or spelled[at] in WORD_CLASSES["deniable"]:
            status, cue, likely = assertion(layout, mark.first, mark.end)
            if status == "negated" and spelled[at] not in WORD_CLASSES["all clear"]:
                return _with_cue(mark, cue)
            if is_finding and (status == "affirmed" or likely):
                return mark
    return None


def parts_without_finding(mentions: list[Mention], layout: Layout) -> Iterator[Span]:
    """The specimens for which the report states nothing benign, and no tumor."""
    for part in (part for part in layout.parts if part.kind != OTHER_HEADING):
        own = _between(mentions, part.first, part.end)
        if not any(mention.is_current for mention in own) and not benign_statement(own, layout, part.body, part.end):
            yield part


def words_left_over(mentions: list[Mention], layout: Layout) -> Iterator[Mark]:
    """The words that could be a diagnosis. Any tumor among ``mentions`` must be known not to be reportable."""
    account = _Account(mentions, layout)
    for section in layout.sections:
        is_header = section.first == section.body == 0 and layout.has_diagnosis
        may_hold_diagnosis = section.kind == "specimen" and not layout.has_diagnosis
        is_read_closely = (section.kind in OBSERVING and not is_header) or may_hold_diagnosis
        for at in range(section.body, section.end):
            if is_read_closely or (is_header and (part := layout.part_of(at)) and part.kind != OTHER_HEADING):
                if mark := account.left_over_at(at, is_concluding=section.kind in CONCLUDING):
                    yield mark
            elif _answers_an_organ(layout, at) and at not in account.in_names:
                yield Mark(at, at + 1)


def names_the_neuraxis(layout: Layout) -> bool:
    """Whether a report names the brain, the spinal cord or the bones around them."""
    is_named = any(mark.kind in PLACES and str(mark.value).startswith(_NEURAXIS) for mark in layout.marks)
    return is_named or not WORD_CLASSES["neuraxis"].isdisjoint(layout.words.spelled)


def has_another_script(text: str) -> bool:
    """Chinese, Japanese and Korean aren't split into words, so the reader would pass over them."""
    return _OTHER_SCRIPT.search(text) is not None


class _Account:
    """Accounts for the words of a report, one by one."""

    def __init__(self, mentions: list[Mention], layout: Layout) -> None:
        self._layout, self._spelled = layout, layout.words.spelled
        starts = layout.words.starts
        self.in_names = {
            at
            for name in _PERSON.finditer(layout.words.text)
            for at in range(bisect_left(starts, name.start()), bisect_left(starts, name.end()))
        }
        self._in_terms = {at for mention in mentions for at in _words_of_term(mention, layout)}
        tumors = [mention for mention in mentions if mention.is_current]
        self._has_tumor = {layout.part_of(mention.first) for mention in tumors} | ({None} if tumors else set())
        # A skin cancer that isn't reportable may still invade, and have a stage.
        invasive = [mention for mention in tumors if mention.behavior == "3"]
        self._has_cancer = {layout.part_of(mention.first) for mention in invasive} | ({None} if invasive else set())
        said = {
            word
            for section in layout.sections
            if section.kind in OBSERVING or section.kind == "specimen"
            for word in self._spelled[section.first : section.end]
        }
        contexts = [kind for kind in _CONTEXTS if not WORD_CLASSES[kind].isdisjoint(said)]
        contexts += ["neuraxis"] if names_the_neuraxis(layout) else []
        self._alarming = frozenset().union(*(WORD_CLASSES[f"alarming with {kind}"] for kind in contexts))

    def left_over_at(self, at: int, *, is_concluding: bool) -> Mark | None:
        if at in self._in_terms:
            return None
        layout, mark = self._layout, self._layout.mark_over(at)
        if mark and mark.kind in _WARNINGS:
            is_harmless = self._is_harmless_warning(mark)
        else:
            is_harmless = self._is_harmless(at, mark, is_concluding=is_concluding)
            mark = mark if mark and mark.kind == "benign" else Mark(at, at + 1)
        if self._spelled[at] in WORD_CLASSES["all clear"]:
            # "No normal tissue" is a warning, but in "no atypia, benign" the denial has ended.
            return None if layout.words.gaps[at] & _PAUSE or assertion(layout, at, at + 1).status != "negated" else mark
        if is_harmless or (at in self.in_names and not layout.mark_over(at)):
            return None
        if self._spelled[at] in WORD_CLASSES["around benign glands"]:
            return mark
        is_denied = assertion(layout, *self._noun_phrase(mark)).status == "negated"
        return None if is_denied and (layout.mark_over(at) or is_real_word(self._spelled[at])) else mark

    def _is_harmless(self, at: int, mark: Mark | None, *, is_concluding: bool) -> bool:
        layout, word = self._layout, self._spelled[at]
        part = layout.part_of(at)
        in_heading = at < part.body < part.end if part else layout.section_of(at).kind == "specimen"
        if word in self._alarming and not (in_heading and word in WORD_CLASSES["growth"] and word != "tumor"):
            return self._is_called_benign(at) and word not in WORD_CLASSES["alarming with neuraxis"]
        if word in WORD_CLASSES["around benign glands"]:
            return WORD_CLASSES["loss"].isdisjoint(self._spelled[slice(*layout.clause(at, 5))])
        if word in _MOST_PERCENT:
            return self._is_small_share(at)
        if mark and mark.kind in _HARMLESS_MARKS:
            return True
        if part in self._has_cancer and word in WORD_CLASSES["of a skin cancer"]:
            return True
        in_heading = in_heading or (word in WORD_CLASSES["sampled"] and self._names_the_specimen(at))
        if word in WORD_CLASSES["growth"]:
            return in_heading or self._is_known_growth(at, part)
        if _is_code_or_initials(layout, at):
            return False
        if (kind := kind_of(word)) != "descriptive":
            return bool(kind)
        first, end = layout.clause(at, _REACH)
        first = max(first, part.body) if part else first
        after = self._noun_phrase(Mark(at, at + 1))[1]
        if layout.words.gaps[after] & COMMA or self._spelled[after : after + 1] in (["with"], ["type"]):
            end = after  # In "clear cell, with a cyst" it doesn't describe the cyst.
        return in_heading or not is_concluding or part in self._has_tumor or self._has_finding(first, end)

    def _is_harmless_warning(self, mark: Mark) -> bool:
        part, word = self._layout.part_of(mark.first), self._spelled[mark.first]
        if part in self._has_cancer and (word in WORD_CLASSES["of a skin cancer"] or word.startswith("pt")):
            return True
        is_label = part is not None and mark.first < part.body < part.end and word == "suspicious"
        return is_label or (mark.kind == "doubt" and word == "lymphoid" and self._is_called_benign(mark.first))

    def _names_the_specimen(self, at: int) -> bool:
        """So in a report that opens with "Left renal mass. Core biopsy.", a heading with no colon."""
        layout = self._layout
        first, end = layout.clause(at, _REACH)
        if end - at > 3 or any(gap & COLON for gap in layout.words.gaps[first : at + 1]) or at > _REACH:
            return False
        kinds = {mark.kind for mark in layout.marks_in(first, min(end + 3, layout.size))}
        is_taken = self._spelled[at] not in WORD_CLASSES["neoplastic"] or bool(kinds & {"procedure", "operation"})
        is_bare = all(
            layout.mark_over(before) or kind_of(self._spelled[before]) == "plain" for before in range(first, at)
        )
        return bool(kinds & PLACES) and is_taken and is_bare and not benign_statement([], layout, 0, first)

    def _is_known_growth(self, at: int, part: Span | None) -> bool:
        """A "lesion" or a "tumor" is one that the report has named, or names here as benign."""
        layout = self._layout
        following = layout.marks_in(at + 1, at + 4)
        if self._is_called_benign(at) or any(mark.kind == "likely" for mark in following):
            return True
        is_definite = at in layout.breaks or self._spelled[at - 1] in ("the", "this", "of", "by", "residual")
        if self._spelled[at] in WORD_CLASSES["neoplastic"]:
            return is_definite and part in self._has_tumor
        first, end = (part.body, part.end) if part else (0, layout.size)
        return is_definite and (part in self._has_tumor or self._has_finding(first, end))

    def _is_called_benign(self, at: int) -> bool:
        """Whether "benign" or a like word stands just before it, in the same phrase."""
        for before in range(at - 1, max(at - 5, -1), -1):
            word = self._spelled[before]
            if self._layout.words.gaps[before + 1] & _PAUSE or word in ("and", "with", "or", "in"):
                break
            is_all_clear = word in WORD_CLASSES["all clear"] or word == "inflammatory"
            if word == "benign" or (is_all_clear and self._spelled[at] not in WORD_CLASSES["neoplastic"]):
                return True
        return False

    def _is_small_share(self, at: int) -> bool:
        """Blasts are harmless only if few. Plasma cells are harmless unless many, or in the marrow."""
        first, end = self._layout.clause(at, 6)
        near = self._spelled[first:end]
        if not WORD_CLASSES["many"].isdisjoint(near):
            return "not" in near
        words = self._layout.words
        if shares := _PERCENT.findall(words.text[words.starts[first] : words.ends[end - 1] + 2]):
            return max(map(float, shares)) <= _MOST_PERCENT[self._spelled[at]]
        return self._spelled[at] == "plasma" and ("marrow" not in self._spelled or self._is_called_benign(at))

    def _has_finding(self, first: int, end: int) -> bool:
        has_term = not self._in_terms.isdisjoint(range(first, end))
        return has_term or benign_statement([], self._layout, first, end) is not None

    def _noun_phrase(self, mark: Mark) -> tuple[int, int]:
        """A denial covers a noun with the words that describe it: "no clonal plasma cell population"."""
        gaps, first, end = self._layout.words.gaps, mark.first, mark.end
        while first > max(mark.first - 4, 0) and not gaps[first] & _PAUSE and self._describes(first - 1):
            first -= 1
        while end < min(self._layout.size, mark.end + 4) and not gaps[end] & _PAUSE and self._describes(end):
            end += 1
        return first, end

    def _describes(self, at: int) -> bool:
        word = self._spelled[at]
        is_noun = word == "cell" or word in WORD_CLASSES["growth"] or word in _MOST_PERCENT
        return (
            is_noun
            or (kind_of(word) == "descriptive" and word != "atypia")
            or word in WORD_CLASSES["deniable"] - {"atypia"}
        )


def _words_of_term(mention: Mention, layout: Layout) -> Iterator[int]:
    """The words that a term accounts for: all that describe a denied tumor, but only the name of a present one."""
    words = layout.words
    if mention.status in ("negated", "history") or (mention.status == "hedged" and mention.is_cancer):
        yield from range(mention.phrase_first, mention.phrase_end)
        yield from range(mention.cue.first, mention.cue.end) if mention.cue else ()
    elif mention.is_current:
        name = set(layout.lexicon.spell(mention.name)) | _IN_ANY_NAME | ({"insitu"} if mention.is_cancer else set())
        for at in range(mention.first, mention.end):
            # A guess at a benign tumor's spelling may be wrong.
            is_guessed = words.written(at, at + 1).isalnum() and plain(words.written(at, at + 1)) != words.spelled[at]
            if words.spelled[at] in name and not (is_guessed and words.spelled[at].endswith("oma")):
                yield at


def _is_code_or_initials(layout: Layout, at: int) -> bool:
    """So for "8140/3" and "3+4", and for "MM" or "ALL" where they don't read as the ordinary words."""
    spelled, gaps = layout.words.spelled, layout.words.gaps
    if spelled[at] == "mm":
        return not (at and spelled[at - 1][0].isdigit())
    if spelled[at] == "all":
        return bool(gaps[at + 1] & _PAUSE) or (
            layout.is_lower_case(at + 1) and layout.words.written(at, at + 1) == "ALL"
        )
    return _CODE.match(layout.words.text, layout.words.starts[at]) is not None


def _answers_an_organ(layout: Layout, at: int) -> bool:
    """A history or a gross description may hold any word, unless it stands as a diagnosis does: "Kidney: ChRCC"."""
    word = layout.words.spelled[at]
    if kind_of(word) or layout.mark_over(at) or is_real_word(word):
        return False
    first = layout.clause(at, _REACH)[0]
    colons = [after for after in range(first + 1, at + 1) if layout.words.gaps[after] & COLON]
    return bool(colons) and any(mark.kind in _WHERE for mark in layout.marks_in(first, colons[-1]))


def _between(mentions: list[Mention], first: int, end: int) -> list[Mention]:
    start = attrgetter("first")
    return mentions[bisect_left(mentions, first, key=start) : bisect_left(mentions, end, key=start)]


def _is_place(layout: Layout, at: int) -> bool:
    mark = layout.mark_over(at)
    return mark is not None and mark.kind in PLACES and not layout.words.gaps[at + 1] & _PAUSE


def _with_cue(phrase: Mark, cue: Mark | None) -> Mark:
    return Mark(min(phrase.first, cue.first), max(phrase.end, cue.end)) if cue else phrase
