"""One lesson: its tumor, which is often a common one and now and then of any other code, and its text.

``phrases.csv`` has what pathology reports say around a diagnosis. In its templates ``[this|that]`` is a choice, and
``{name}`` is filled in. A model reads no punctuation, no case, and only a few words at a time, so the order of phrases
hardly matters.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from random import Random
from typing import TypeVar

from dac_core.diagnosis.families import covers, lineage
from dac_core.diagnosis.terms import (
    TumorTerm,
    organ_terms,
    other_terms,
    plausible_subsites,
    regions,
    table,
    tumor_terms,
)

Option = TypeVar("Option")

_ANY_SUBSITE_SHARE = 0.25
_GENERAL_HISTOLOGIES = ("8010", "8046", "8070", "8120", "8140", "8312", "8720", "8800", "9050", "9380", "9400", "9590")
_BRAIN_AND_NEAR = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")  # where benign tumors are reported too

_JOINED_PREFIX = re.compile(r"\b(non|adreno|micro|extra)(?=[a-z]{5})")
_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_STRAY_WORDS = 30
_GRADED = re.compile("grade|differentiated")
_STAY_FIRST = ("invasive", "infiltrating", "malignant", "non-small", "noninvasive")
_IN_SITU_PARTS = {
    "C50": ("8500", "8500", "8520"),
    "C67": ("8120",),
    "C44": ("8720",),
    "C53": ("8077",),
    "C62": ("9064",),
}


@dataclass(frozen=True, eq=False)
class CommonCancer:
    """A row of ``common_cancers.csv``. Its weights are rough, and only set how often it is taught."""

    subsites: tuple[str, ...]
    weight: float
    morphologies: dict[str, float]
    specimens: tuple[str, ...]  # what reports call the first subsite
    beside: tuple[str, ...]  # what else comes out in a resection
    signs: tuple[str, ...]  # what else its reports say


@dataclass(frozen=True)
class LessonTumor:
    term: TumorTerm
    subsite: str
    kind: CommonCancer | None  # whose reports its own resembles


@cache
def common_cancers() -> tuple[CommonCancer, ...]:
    return tuple(
        CommonCancer(
            tuple(row["subsites"].split()),
            float(row["weight"]),
            {code: float(weight) for code, weight in (item.split(":") for item in row["morphologies"].split())},
            *(tuple(row[column].split(";")) for column in ("specimens", "beside", "signs")),
        )
        for row in table("common_cancers", "models/lessons")
    )


def draw_tumor(random: Random, common_share: float, evenness: float = 0) -> LessonTumor:
    """A common cancer; or else any morphology where it occurs, or any subsite with a morphology that is common."""
    if random.random() < common_share:
        return draw_common_tumor(random, evenness)
    if random.random() < _ANY_SUBSITE_SHARE:
        subsite, terms = random.choice(_usual_terms_by_subsite())
        term = random.choice(terms)
    else:
        term = random.choice(random.choice(_terms_by_code()))
        subsite = random.choice(_early_one(_subsites_by_site(term), random))
    return LessonTumor(term, subsite, _kind_at(subsite[:3]))


def draw_common_tumor(random: Random, evenness: float = 0) -> LessonTumor:
    [kind] = random.choices(common_cancers(), [kind.weight for kind in common_cancers()])
    shares = [share ** (1 - evenness) for share in kind.morphologies.values()]
    [code] = random.choices(list(kind.morphologies), shares)
    subsite = _early_one(kind.subsites, random)
    return LessonTumor(random.choice(names_of(code, subsite)), subsite, kind)


def twin_in_situ(tumor: LessonTumor, random: Random) -> LessonTumor:
    """The same histology in situ, if it has a name there. Twins show which words tell the behavior."""
    names = names_of(f"{tumor.term.histology}/2", tumor.subsite) if tumor.term.behavior == "3" else ()
    return replace(tumor, term=random.choice(names)) if names else tumor


@cache
def names_of(code: str, subsite: str) -> tuple[TumorTerm, ...]:
    """The terms that mean a morphology such as 8140/3 at a subsite. The usual ones are listed several times."""
    terms = _terms_of().get(code, [])
    own = [term for term in terms if term.where and subsite.startswith(term.where)]
    general = [term for term in terms if not term.where and term.text.lower() not in _own_wordings(subsite)]
    # The last general term is the code's own name.
    return (*own, *own[:1] * 3, *general, *general[-1:] * (len(general) + len(own)))


@cache
def vaguer_names(histology: str, subsite: str) -> tuple[str, ...]:
    """What a report may also call the tumor, as "carcinoma" for a lobular carcinoma."""
    codes = (f"{general}/3" for general in _GENERAL_HISTOLOGIES if covers(general, histology, subsite[:3]))
    return tuple(names[-1].text for code in codes if (names := names_of(code, subsite)))


def organ_words(subsite: str, kind: str) -> list[str]:
    """A subsite's terms of one kind: name, adjective, procedure or part; or region, such as "forearm" for skin."""
    return _organ_words().get((subsite, kind), [])


@cache
def _organ_words() -> dict[tuple[str, str], list[str]]:
    words: dict[tuple[str, str], list[str]] = defaultdict(list)
    for term in organ_terms():
        words[term.subsite, term.kind].append(term.text)
    for region in regions():
        for subsite in (region.skin, region.soft_tissue, region.lymph_node):
            words[subsite, "region"].append(region.text)
    return words


@cache
def _terms_of() -> dict[str, list[TumorTerm]]:
    by_code = defaultdict(list)
    for term in tumor_terms():
        by_code[f"{term.histology}/{term.behavior}"].append(term)
    return dict(by_code)


@cache
def _own_wordings(subsite: str) -> set[str]:
    return {term.text.lower() for term in tumor_terms() if term.where and subsite.startswith(term.where)}


@cache
def _kind_at(site: str) -> CommonCancer | None:
    kinds = (kind for kind in common_cancers() if any(subsite.startswith(site) for subsite in kind.subsites))
    return next(kinds, None)


@cache
def _subsites_by_site(term: TumorTerm) -> list[list[str]]:
    """Where the term names a tumor that a registry reports, the likeliest site first."""
    by_site = defaultdict(list)
    for subsite in plausible_subsites(term):
        if term.behavior in "23" or subsite.startswith(_BRAIN_AND_NEAR):
            by_site[subsite[:3]].append(subsite)
    return list(by_site.values())


@cache
def _terms_by_code() -> list[list[TumorTerm]]:
    """Of reportable codes. A code's own name is listed twice."""
    reportable = ([term for term in terms if _subsites_by_site(term)] for terms in _terms_of().values())
    return [[*terms, terms[-1]] for terms in reportable if terms]


@cache
def _usual_terms_by_subsite() -> list[tuple[str, list[TumorTerm]]]:
    weights: Counter[str] = Counter()
    for kind in common_cancers():
        weights.update({code: round(kind.weight * share / 20) for code, share in kind.morphologies.items()})
    by_subsite: dict[str, list[TumorTerm]] = defaultdict(list)
    for terms in _terms_by_code():
        term = terms[-1]
        for subsite in chain.from_iterable(_subsites_by_site(term)):
            by_subsite[subsite] += [term] * (1 + weights[f"{term.histology}/{term.behavior}"])
    return list(by_subsite.items())


def _early_one(options: Sequence[Option], random: Random) -> Option:
    return random.choices(options, [1 / (rank + 1) for rank in range(len(options))])[0]


class Writer(Random):
    """Writes of a tumor and its side, which is "left", "right" or "". One seed gives one series of texts."""

    def choice(self, options: Sequence[Option]) -> Option:  # type: ignore[override]
        """Three times as quick as the exact one, in which most of the writing time would go."""
        return options[int(self.random() * len(options))]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def say(self, phrase: str, **fields: str) -> str:
        """One wording of one of the phrase's templates."""
        templates = _phrases()[phrase]
        return self._fill(self.choice(templates) if len(templates) > 1 else templates[0], fields)

    def _fill(self, template: str, fields: dict[str, str]) -> str:
        return self.choice(_wordings(template)).format_map(fields)

    def biopsy(self, tumor: LessonTumor, side: str) -> str:
        """A biopsy's diagnosis in a line or two."""
        before = [self.say("history", other=self._other_cancer())] if self.chance(0.1) else []
        after = [self.say("remark") for _ in range(self.choice((0, 0, 0, 1, 1, 2)))]
        after += self._behavior_remarks(tumor) + self._signs(tumor, self.choice((0, 0, 0, 1, 2, 3)))
        if self.chance(0.12):
            after.append(self.say("denial", other=self._other_cancer()))
        if self.chance(0.2):
            after.append(self.choice(_benign_findings()))
        if self.chance(0.15):
            self.choice((before, after)).append(self._other_specimen(tumor))
        self.shuffle(after)
        return ". ".join([*before, self.say("heading"), self._statement(tumor, side), *after])

    def graft(self, tumor: LessonTumor, side: str) -> str:
        """All that a resection's report says of its own tumor. A real report will supply the rest."""
        parts = [self.biopsy(tumor, side), *self._signs(tumor, self.randint(0, 5)), *self._behavior_remarks(tumor)]
        parts += [self._statement(tumor, side) for _ in range(self.randint(0, 2))]
        parts += [self._place(tumor, side) for _ in range(self.randint(0, 2))]
        if tumor.term.behavior == "3" and (vaguer := vaguer_names(tumor.term.histology, tumor.subsite)):
            parts += [self.say("in passing", vague=name) for name in self.choices(vaguer, k=self.randint(0, 3))]
        if tumor.kind:
            organs = self.choices(tumor.kind.beside, k=self.randint(0, 10))
            parts += [self.say("beside", organ=organ) for organ in organs]
        return ". ".join(parts)

    def resection(self, tumor: LessonTumor, side: str) -> str:
        """A whole report of a resection. Its stray words keep any common word from telling a code alone."""
        parts = self.choices(_boilerplate(), k=self.randint(3, 40))
        parts += self.choices(_stray_words(), k=self.randint(0, _STRAY_WORDS))
        self.shuffle(parts)
        return ". ".join([self.graft(tumor, side), *parts])

    def benign(self, tumor: LessonTumor, side: str) -> str:
        """A biopsy of the same place that finds no cancer."""
        finding = self.say("benign", benign=self.choice(_benign_findings()), other=tumor.term.text)
        history = self.say("history", other=tumor.term.text) if self.chance(0.2) else ""
        return ". ".join([history, self._place(tumor, side), self.say("procedure"), finding])

    def _statement(self, tumor: LessonTumor, side: str) -> str:
        """The specimen and its diagnosis. A few are of a metastasis, and name the organ that it came from."""
        fields = {"diagnosis": self._diagnosis(tumor), "procedure": self.say("procedure")}
        origins = organ_words(tumor.subsite, "name") + organ_words(tumor.subsite, "adjective")
        can_spread = tumor.term.behavior == "3" and lineage(tumor.term.histology) == "carcinoma"
        if origins and can_spread and self.chance(0.06):
            return self.say("spread", host=self.say("host"), origin=self.choice(origins), **fields)
        if (procedures := organ_words(tumor.subsite, "procedure")) and self.chance(0.3):
            fields["procedure"] = self.choice(procedures)
        return self.say("statement", place=self._place(tumor, side), **fields)

    def _diagnosis(self, tumor: LessonTumor) -> str:
        text = self._reworded(tumor.term.text.lower(), tumor.subsite)
        is_carcinoma = "carcinoma" in text
        if (is_carcinoma or "sarcoma" in text) and not _GRADED.search(text) and self.chance(0.5):
            grade = self.say("grade")
            text = self.choice((f"{grade} {text}", f"{text} {grade}"))
        if tumor.term.behavior == "2":
            if text.endswith(" in situ") and self.chance(0.15):
                text = f"in situ {text.removesuffix(' in situ')}"
            if "noninvasive " in text and self.chance(0.4):
                text = f"{text.replace('noninvasive ', '')} {self.say('not invasive')}"
        if tumor.term.behavior == "3":
            if (is_carcinoma or "melanoma" in text) and "invasive" not in text and self.chance(0.35):
                text = f"{self.say('invasive')} {text}"
            if self.chance(0.06) and (vaguer := vaguer_names(tumor.term.histology, tumor.subsite)):
                text = self.say("refinement", vague=self.choice(vaguer), diagnosis=text)
        return _JOINED_PREFIX.sub(r"\1-", text) if self.chance(0.3) else text

    def _reworded(self, term: str, subsite: str) -> str:
        """Now and then "carcinoma, lobular type" or "lobular mammary carcinoma" for "lobular carcinoma"."""
        words = term.split()
        ends_in_noun = words[-1].endswith(("oma", "emia"))
        if len(words) > 1 and ends_in_noun and words[0] not in _STAY_FIRST and self.chance(0.25):
            cut = self.choice([at for at in range(1, len(words)) if words[at] != "cell"])
            return f"{' '.join(words[cut:])} {' '.join(words[:cut]).removeprefix('type ')} {self.say('type')}"
        if "carcinoma" in term and (adjectives := organ_words(subsite, "adjective")) and self.chance(0.12):
            words.insert(self.choice((0, len(words) - 1)) if ends_in_noun else 0, self.choice(adjectives))
        return " ".join(words)

    def _place(self, tumor: LessonTumor, side: str) -> str:
        organ = self._organ(tumor)
        side_word = self.say(side or "no side")
        first, _, rest = organ.partition(" ")
        placed = self.choice((f"{side_word} {organ}", f"{side_word} {organ}", f"{organ} {side_word}"))
        if first in ("skin", "lung", "brain", "breast") and self.chance(0.5):
            placed = f"{first} {side_word} {rest}"
        return f"{placed} {self.say('lesion')}"

    def _organ(self, tumor: LessonTumor) -> str:
        subsite, kind = tumor.subsite, tumor.kind
        if kind and subsite == kind.subsites[0] and self.chance(0.7):
            return self.choice(kind.specimens)
        whole = self.choice(organ_words(f"{subsite[:3]}.9", "name")[:2] or [""])
        ways = [*organ_words(subsite, "name"), *organ_words(subsite, "name")[:1]]
        if not subsite.endswith("9") and self.chance(0.4):
            ways = [f"{whole} {name}" for name in ways]
        ways += [f"{whole} {part}" for part in organ_words(subsite, "part")]
        ways += [f"{adjective} {self.say('after adjective')}" for adjective in organ_words(subsite, "adjective")]
        ways += [self.say(f"region in {subsite[:3]}", region=region) for region in organ_words(subsite, "region")]
        return self.choice(ways or [whole])

    def _behavior_remarks(self, tumor: LessonTumor) -> list[str]:
        """An in situ tumor's report often denies invasion, and an invasive one's often adds an in situ part."""
        if tumor.term.behavior == "2":
            return [self.say("not invasive")] if self.chance(0.45) else []
        if tumor.term.behavior != "3" or lineage(tumor.term.histology) not in ("carcinoma", "melanoma", "germ cell"):
            return []
        if not self.chance(0.4 if tumor.subsite[:3] in _IN_SITU_PARTS else 0.1):
            return [self.say("invading")] if self.chance(0.5 if tumor.subsite[:3] == "C67" else 0.1) else []
        own = tumor.term.histology
        names = names_of(f"{self.choice((own, *_IN_SITU_PARTS.get(tumor.subsite[:3], ())))}/2", tumor.subsite)
        in_situ = self.choice(names).text if names and self.chance(0.8) else self.say("in situ")
        invading = [self.say("invading")] if self.chance(0.4) else []
        return [self.say("with in situ", in_situ=in_situ), *invading]

    def _signs(self, tumor: LessonTumor, count: int) -> list[str]:
        return self.choices(tumor.kind.signs, k=count) if tumor.kind else []

    def _other_cancer(self) -> str:
        other = draw_common_tumor(self) if self.chance(0.8) else draw_tumor(self, 0)
        organs = organ_words(f"{other.subsite[:3]}.9", "name")
        return f"{organs[0]} {self.say('after organ')}" if organs and self.chance(0.3) else other.term.text

    def _other_specimen(self, tumor: LessonTumor) -> str:
        """A second part of the case, without a cancer."""
        if tumor.kind and self.chance(0.5):
            return self._fill(_phrases()["beside"][0], {"organ": self.choice(tumor.kind.beside)})
        return f"{self._organ(tumor)} {self.say('procedure')} {self.choice(_benign_findings())}"


@cache
def _phrases() -> dict[str, list[str]]:
    templates: dict[str, list[str]] = {}
    for row in table("phrases", "models/lessons"):
        templates.setdefault(row["phrase"], []).extend([row["template"]] * int(row["weight"]))
    return templates


@cache
def _wordings(template: str) -> tuple[str, ...]:
    """Every text that a template stands for. One that it offers twice is listed twice."""
    choice = _INNERMOST_CHOICE.search(template)
    if not choice:
        return (template,)
    before, after = template[: choice.start()], template[choice.end() :]
    return tuple(text for option in choice[1].split("|") for text in _wordings(before + option + after))


@cache
def _benign_findings() -> list[str]:
    tumors = ["tubular adenoma", "hyperplastic polyp", "fibroadenoma", "seborrheic keratosis", "nevus", "leiomyoma"]
    return other_terms("benign") + tumors * 4


@cache
def _boilerplate() -> list[str]:
    """Each template about equally often."""
    each = [_wordings(template) for template in _phrases()["remark"] + _phrases()["boilerplate"]]
    return [text for texts in each for text in texts * max(300 // len(texts), 1)]


@cache
def _stray_words() -> list[str]:
    """The words of tumor terms that several codes share, which any report may use in passing."""
    codes = defaultdict(set)
    for term in tumor_terms():
        for word in term.text.lower().split():
            codes[word].add(term.histology)
    return [word for word, each in codes.items() if len(each) >= 3 and not word.endswith(("oma", "emia", "situ"))]
