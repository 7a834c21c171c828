"""The tumors that lessons are about: the common ones often, and every other code now and then."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain
from random import Random
from typing import TypeVar

from dac_core.diagnosis.families import covers
from dac_core.diagnosis.terms import TumorTerm, organ_terms, plausible_subsites, regions, table, tumor_terms

Option = TypeVar("Option")

_ANY_SUBSITE_SHARE = 0.25
_GENERAL_HISTOLOGIES = ("8010", "8046", "8070", "8120", "8140", "8312", "8720", "8800", "9050", "9380", "9400", "9590")
_BRAIN_AND_NEAR = ("C70", "C71", "C72", "C75.1", "C75.2", "C75.3")  # where benign tumors are reported too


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
