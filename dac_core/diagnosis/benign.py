"""Whether a report reads as benign. A list of cancers' names is never complete, so the burden lies on this side.

Harmless words can spell a cancer: "adenoma in the submucosa". So each word or listed phrase becomes a letter, by its
kind (``tables/word_kinds.csv``), and every phrase of a diagnosis must have one of a few shapes.
"""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cache
from itertools import pairwise, product

from dac_core.diagnosis.assertion import assertion
from dac_core.diagnosis.families import is_listed, sites_agree
from dac_core.diagnosis.layout import OTHER_HEADING, Layout, Span
from dac_core.diagnosis.lexicon import PLACES, lexicon, listed_phrases
from dac_core.diagnosis.matching import Mark, Phrases
from dac_core.diagnosis.mentions import Mention
from dac_core.diagnosis.results import CONCLUDING
from dac_core.diagnosis.spelling import plain
from dac_core.diagnosis.terms import CODES, table
from dac_core.diagnosis.vocabulary import LETTERS, WORDS, letter_of
from dac_core.diagnosis.words import CLOSE, COLON, PAUSE, SLASH, STOP

_END = r"(?=[.,:&>iaonNR]|$)"
_DESCRIBED = r"(?:[HJDQPBLKYMUAFIS]|C(?=[FTKA])|T(?=[HJDQ]*T)|(?<=[JD])[ao](?=[JDP]))*"
# One noun only, since a line break may have been lost: "no H. pylori signet ring cells".
_DENIED = r"(?:[HJDQPBLYMv]|(?<=[JQ])[,ao](?=[JDQ])|(?<=[Dv])o(?=[JDQv]))*(?:[FTICLS]+|[WGO]C?|[XZ]|[JDQv]K|vD)[KB]*"
# "Margins free of carcinoma" and "nipple free of carcinoma" speak of a cancer elsewhere.
_OF_THE_WHOLE = r"(?:(?<![PE])(?<!E[,:])|(?![^.]*X))"
_EVIDENCE = (
    rf"{_OF_THE_WHOLE}N{_DENIED}(?:,{_DENIED})*,?a{_DENIED}",  # negative for atypia and tumor
    rf"{_OF_THE_WHOLE}[nN](?:[JQo]*K[&>])?{_DENIED}(?:(?:,{_DENIED})*(?:,?o{_DENIED})+)?",  # no sign of atypia or tumor
    rf"{_DENIED}(?:(?:,{_DENIED})*[ao]{_DENIED})?(?:[,:]?z|:[gn]|(?<=[FIB])g)",  # atypia is not seen
    r"[JDQP]*[XZ]+|(?<=^.)g",  # [ ] carcinoma; Node: negative
    rf"{_DESCRIBED}[FT](?:[KYQIPLSB]|J+P)*",  # chronic active gastritis
    rf"{_DESCRIBED}A(?:[HJDQPMF]|(?<=[JDP])a)*(?:C+(?:aC)?)?[KYQIPLSB]*",  # benign ducts and lobules
    r"(?:[HJQPKYMUF]|[JD]a)*S+[QB]*",  # colonic mucosa
)
_HARMLESS = (
    r"[QPMUJ]*I+[QK]*(?:o?U)?",  # rare eosinophils
    r"(?:(?<!>)|(?![QJH]*[PL]))(?:[QPMJH]*[PLB]|Q)[QPLB]*(?::?g|(?<=B):?z)?",  # mild; left colon; the stain is negative
    r"[QJ]*K+(?=[&>R])",  # features of
    r"(?<=,)g|(?<=go)M|M(?=,\.)",  # (0/3); two (2)
    r"(?<=[TFR][,a])[HJQa]*Y|(?<=F,)J",  # keratosis, reticulated type; gastritis, severe
    r"(?:[VzN][i&]?)?[QPJBa]*E+(?:[,:]?[Qgz]+)?",  # extending to the deep margin
    r"(?<!>)[QMJ]*R[RMUQ&io,:]*",  # see comment
)
_PHRASE = re.compile(
    # "In" may place a finding. Of a tumor or a tissue, it may tell how far that has spread.
    rf"(?:(?<!i)|(?<=[FI]i)|(?<=[GXZ]i)(?=[QMJP]*L)|(?=[BQ]+{_END}|[QPJBa]*E|{_DESCRIBED}[FT]K*{_END}))"
    rf"(?:(?P<evidence>{'|'.join(_EVIDENCE)})|{'|'.join(_HARMLESS)}|(?P<size>Q*M+U[QMUo]*)"
    r"|(?P<heading>(?<![&>ia])[HJQPLBMUKS][HJQPLBMUKS,&ia]*(?=:))"  # Aorta, ascending:
    rf"|(?P<label>(?<!:)[QPLHJMUB]*(?:C(?!&)|G(?=[.,][QPHJ]*B)))){_END}"  # Left renal mass. Core biopsy.
    r"|(?P<unread>[^.,:&>iao]+|(?<=:)&)"  # Anything else; and no statement begins with "with".
)
_NOT_A_LABEL = re.compile(r"[?uvWO]|D(?![A-Z])")
# A history or a gross description may hold any word, unless it stands as a diagnosis does: "Kidney: ChRCC".
_ANSWER_TO_AN_ORGAN = re.compile(r"[PLB][^.:]{0,30}:(?:[^.]{0,30}?\?|[DvW])")
_NUMBERING = re.compile(r"[a-z]|\d\d?|[ivx]{1,4}")
_NAME = r"(?:(?:[A-Z]\.|[A-Z][a-z'’-]+|[A-Z]{5,}),? ?){1,3}\b"
_TITLE = r"dr\.?|(?:pathologist|cytotechnologist|physician|surgeon|patient|name):"
_SIGNED = r"(?:signed|verified|reviewed)(?: out)? by:?"
_PERSON = re.compile(rf"\b(?:(?i:{_TITLE}|{_SIGNED}) +{_NAME}|{_NAME}(?:M\.?D|Ph\.?D|FRCPath|FRCPA|MBBS)\b)")
# In a specimen with a word of such a class, the words that are "alarming with" it take this letter.
_CONTEXTS = {"marrow": "C", "node": "C", "serosa": "C", "cytology": "W", "endometrium": "W", "neuraxis": "W"}
_ALARMING = {word for context in _CONTEXTS for word in WORDS[f"alarming with {context}"]}
_OF_THE_THYROID = ("colloid", "follicular cell")
_OBSERVING = CONCLUDING | {"comment", "microscopic", "frozen"}


class BenignReading:
    """One reading of a report in which no reportable tumor was found."""

    def __init__(self, mentions: list[Mention], layout: Layout) -> None:
        self._mentions, self._layout = mentions, layout
        parts = {layout.part_of(term.first) for term in mentions if term.is_current and term.behavior == "3"}
        self._with_skin_cancer = parts | {None} if parts else parts
        self._letters = self._letter_the_words()
        self.evidence: list[Mark] = []
        """For each specimen that ``left_over`` has read, the first words that show it to be benign."""

    def left_over(self) -> Iterator[Mark]:
        """The phrases that could be a diagnosis, and each specimen that has no benign finding."""
        layout = self._layout
        parts = [Span("", 0, 0, layout.size), *(part for part in layout.parts if part.kind != OTHER_HEADING)]
        for part, end in zip(parts, [*(part.first for part in parts[1:]), layout.size], strict=True):
            labels, statements, others = list(range(part.first, part.body)), list[int](), list[int]()
            for at in range(part.body, end):
                section = layout.section_of(at)
                is_letterhead = section.body == 0 and layout.has_diagnosis and not part.kind
                if at >= section.body:
                    is_label = section.kind == "specimen" and not layout.has_diagnosis
                    is_statement = section.kind in _OBSERVING and not is_letterhead
                    (labels if is_label else statements if is_statement else others).append(at)
            for words, pattern in ((labels, _NOT_A_LABEL), (others, _ANSWER_TO_AN_ORGAN)):
                letters, places = self._spell(words)
                yield from (self._words(places[odd.end() - 1 : odd.end()]) for odd in pattern.finditer(letters))
            yield from self._parse(*self._spell(statements), part)

    def _parse(self, letters: str, places: list[int], part: Span) -> Iterator[Mark]:
        if "T" not in letters:
            letters = re.sub("[EO]", "u", letters)  # Only a tumor has margins, or could invade.
        is_headed, is_benign, limit = bool(part.kind), False, part.end
        for phrase in _PHRASE.finditer(letters):
            shape, words = phrase.lastgroup, self._words(places[phrase.start() : phrase.end()])
            # "B. Kidney: 3 cm, with hemorrhage" has lost its diagnosis.
            is_early = shape == "size" and is_headed and not is_benign
            if shape == "unread" or is_early or (shape == "label" and (is_headed or is_benign)):
                yield words
            elif shape == "heading":
                limit = self._layout.section_of(words.first).end if is_benign else limit
                is_headed, is_benign = True, False
            elif shape == "evidence" and not is_benign and words.first < limit:
                status, _, likely = assertion(self._layout, words.first, words.end)
                if is_benign := status == "affirmed" or likely or phrase[0][-1] in "XZ":
                    self.evidence.append(words)
        if is_headed and not is_benign:
            yield Mark(part.first, limit, "specimen")

    def _words(self, places: list[int]) -> Mark:
        later = range(places[-1] + 1, self._layout.size)
        return Mark(places[0], next((at for at in later if self._letters[at] != "-"), self._layout.size))

    def _spell(self, words: list[int]) -> tuple[str, list[int]]:
        """The letters of these words and of the punctuation between them, and the word at which each letter begins."""
        layout, letters, places = self._layout, "", []
        for last, at in pairwise([-2, *words]):
            gap = layout.words.gaps[at]
            pause = "." if at in layout.breaks else "," if gap & PAUSE else "o" if gap & SLASH else ""
            pause = ":" if gap & COLON and (at == last + 1 or not letters) else "." if at > last + 1 else pause
            if self._letters[at] != "-":
                own = ("" if letters.endswith(pause) else pause) + self._letters[at].strip("_")
                letters += own
                places += [at] * len(own)
        return letters, places

    def _letter_the_words(self) -> list[str]:
        """A letter for each word; "-" for the later words of a listed phrase."""
        layout, words = self._layout, self._layout.words
        letters = list(map(letter_of, words.spelled))
        for name in _PERSON.finditer(words.text):
            first, end = (bisect_left(words.starts, offset) for offset in name.span())
            letters[first:end] = "R" * (end - first)
        for mark in words.find(_phrases(), layout.breaks):
            if letters[mark.first] != "R" or mark.kind in "DWuv":
                letters[mark.first : mark.end] = self._in_context(mark) + "-" * (mark.end - mark.first - 1)
        for at, word in reversed(list(enumerate(words.spelled))):
            is_in_range = word.isalpha() and at in layout.breaks and letters[at + 1 : at + 2] == ["."]  # "D-F."
            is_set_off = is_in_range or words.gaps[at + 1] & (CLOSE | STOP * (at + 1 < layout.size))
            if is_set_off and letters[at] in "MH_" and _NUMBERING.fullmatch(word):
                letters[at] = "."
        for mention in self._mentions:
            self._mark_term(mention, letters)
        return letters

    def _in_context(self, phrase: Mark) -> str:
        """Squamous epithelium is a cancer in a lymph node, and "invasive" is no news of an exempt skin cancer."""
        layout, words = self._layout, self._layout.words.spelled[phrase.first : phrase.end]
        if words[-1] in WORDS["of a skin cancer"] and layout.part_of(phrase.first) in self._with_skin_cancer:
            return "T" if phrase.kind in "GO" else "Q"
        if phrase.kind in "SI" and _is_out_of_place(phrase, layout):
            return "C"
        for context, letter in () if phrase.kind == "A" or _ALARMING.isdisjoint(words) else _CONTEXTS.items():
            if not WORDS[f"alarming with {context}"].isdisjoint(words):
                said = layout.words.spelled[slice(*layout.words_on_specimen(phrase.first))]
                if not WORDS[context].isdisjoint(said) or (context == "neuraxis" and names_the_neuraxis(layout)):
                    return letter
        return phrase.kind

    def _mark_term(self, mention: Mention, letters: list[str]) -> None:
        """A term accounts for all that describes a denied or a past tumor, but only for the name of a present one."""
        words, cue = self._layout.words, mention.cue
        if not mention.is_current and (mention.is_cancer or mention.status in ("negated", "history")):
            is_elsewhere = mention.behavior == "3" and mention.histology > "8005" and "residual" not in mention.phrase
            is_elsewhere &= self._layout.part_of(mention.first) not in self._with_skin_cancer
            letter = "R" if mention.status != "negated" else "X" if is_elsewhere else "Z"
            first, end = mention.phrase_first, mention.phrase_end
            letters[first:end] = letter + "-" * (end - first - 1)
            if cue and (letter == "R" or (cue.first >= end and cue.kind != "denial")):
                letters[cue.first : cue.end] = ("R" if letter == "R" else ".") * (cue.end - cue.first)
        else:
            name = {*self._layout.lexicon.splitter.split(mention.name).spelled, *WORDS["in any name"]}
            for at in range(mention.first, mention.end):
                word, written = words.spelled[at], words.written(at, at + 1)
                # A guess at a benign tumor's spelling may be wrong.
                is_guessed = word.endswith("oma") and written.isalnum() and plain(written) != word
                if (word in name and not is_guessed) or (word == "insitu" and mention.is_cancer):
                    letters[at] = "T"
            # A comment may give its reasons in any known words: "It is CD117 positive, which supports oncocytoma".
            if mention.section not in CONCLUDING and letters[mention.phrase_first - 1] == ">":
                reasons = slice(self._layout.clause(mention.first, 30)[0], mention.phrase_first)
                letters[reasons] = [letter if letter in "?vWO" else "_" for letter in letters[reasons]]


def _is_out_of_place(phrase: Mark, layout: Layout) -> bool:
    """A tissue, or what it makes, may be a metastasis in another organ: "Bone: thyroid tissue", "Lung: colloid"."""
    part, words = layout.part_of(phrase.first), layout.words.spelled[phrase.first : phrase.end]
    if part and phrase.first < part.body:
        return False
    first, end = (part.first, part.body) if part else (0, layout.size)
    organs = _sites(layout, first, end, "operation")
    if " ".join(words) in _OF_THE_THYROID:
        return "C73" not in organs
    is_lined = organs.difference(CODES["without epithelium"]) or WORDS["lined"] & {*layout.words.spelled[first:end]}
    if not is_lined and not WORDS["epithelial"].isdisjoint(words):
        return True
    sites, named = _sites(layout, first, end), _sites(layout, phrase.first - 1, phrase.end)
    is_native = any(sites_agree(*pair) or is_listed("system", *pair) for pair in product(sites, named))
    return phrase.kind == "S" and bool(part and sites and named - {"C49"}) and not is_native


def _sites(layout: Layout, first: int, end: int, *kinds: str) -> set[str]:
    return {mark.value[:3] for mark in layout.marks_in(first, end) if mark.kind in ("name", "adjective", *kinds)}


def names_the_neuraxis(layout: Layout) -> bool:
    """Whether a report names the brain, the spinal cord or the bones around them."""
    sites = CODES["central nervous system"] + CODES["skull and spine"]
    is_named = any(mark.kind in PLACES and str(mark.value).startswith(sites) for mark in layout.marks)
    return is_named or not WORDS["neuraxis"].isdisjoint(layout.words.spelled)


@cache
def _phrases() -> Phrases:
    """Where two tables list a phrase, the more telling kind has it."""
    entries = [(text, row["kind"]) for row in table("words") for text in row["words"].split()]
    for text, kind, code in listed_phrases():
        if kind in LETTERS and code != "C80.9":
            is_node = kind == "name" and code.startswith(("C77", "C42.1"))
            entries.append((text, "node" if is_node else "place" if kind == "adjective" else kind))
    entries.sort(key=lambda entry: entry[1] in ("noun", "adjective", "real"))
    texts = [text for text, _ in entries]
    spelled = iter(lexicon().splitter.spell_each([text for text in texts if not text.isalnum()]))
    phrases = [[plain(text)] if text.isalnum() else next(spelled) for text in texts]
    return Phrases(phrases, [(LETTERS[kind], None) for _, kind in entries])
