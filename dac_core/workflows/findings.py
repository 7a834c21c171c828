"""Why the model abstains on a task, gathered for a file that leaves the study."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import pandas as pd

from dac_core.reasons.abstentions import ALL_SITES, FEWEST_TO_TEST, TopWords, abstentions_by_site
from dac_core.reasons.discovery import Discovery
from dac_core.reasons.grouping import Passage, find_reasons, reason_words, typical_passages
from dac_core.reasons.groups import Grouping
from dac_core.reasons.keywords import default_keywords
from dac_core.selective.policy import Decisions
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.workflows.keywords import discover_words, keyword_groups
from dac_core.workflows.rare_words import common_terms

RARE_WORDS = "Rare words (withheld)"

_WORDS_A_REASON = 5
_PASSAGES_A_REASON = 2


@dataclass(frozen=True)
class KeywordTests:
    site: str
    table: pd.DataFrame


@dataclass(frozen=True)
class Findings:
    """Unless text was asked for, every word in here is one of ``common_terms``, and there are no passages."""

    grouping: Grouping
    words: Mapping[str, pd.Series]  # for each reason that has reports, some of ``reason_words``
    passages: Mapping[str, list[Passage]]
    discovery: Discovery
    withheld_terms: int  # that masking confirmed
    keyword_tests: KeywordTests | None


def task_findings(
    study: StudyFolder, decisions: Decisions, explained: pd.Index, task: str, *, include_text: bool
) -> Findings | None:
    """None if too few abstentions are explained. ``decisions`` are those on the held-out reports."""
    if ((decisions.outcomes(task) == "abstained") & decisions.unsure.index.isin(explained)).sum() < FEWEST_TO_TEST:
        return None
    top_words = cache(study.explanations(TRAINING_BATCH).top_words)
    shareable = partial(_shareable, study, include_text=include_text)
    grouping = find_reasons(study, decisions, top_words, explained, study.concepts.load(), task=task)
    grouping = _naming_only(grouping, shareable(map(_head_word, grouping.found)))
    words = {reason: reason_words(grouping, reason).head(_WORDS_A_REASON) for reason in grouping.reasons.unique()}
    discovery = discover_words(study, TRAINING_BATCH, decisions, top_words, task=task)
    allowed = shareable([*discovery.terms["term"], *(word for counts in words.values() for word in counts.index)])
    shown = discovery.terms["term"].isin(allowed)
    passages = partial(typical_passages, study, TRAINING_BATCH, grouping, count=_PASSAGES_A_REASON)
    return Findings(
        grouping=grouping,
        words={reason: counts[counts.index.isin(allowed)] for reason, counts in words.items()},
        passages={reason: passages(reason) for reason in words} if include_text else {},
        discovery=replace(discovery, terms=discovery.terms[shown]),
        withheld_terms=int(discovery.terms["confirmed"][~shown].sum()),
        keyword_tests=_keyword_tests(study, decisions, top_words, explained, task),
    )


def _shareable(study: StudyFolder, terms: Iterable[str], *, include_text: bool) -> set[str]:
    return set(terms) if include_text else common_terms(study, terms)


def _head_word(found_reason: str) -> str:
    return found_reason.strip("“”")


def _naming_only(grouping: Grouping, allowed: set[str]) -> Grouping:
    """The groups that other words name become one, without its evidence."""
    rare = [name for name in grouping.found if _head_word(name) not in allowed]
    if not rare:
        return grouping
    *named, unexplained = grouping.reasons.cat.categories.drop(rare)
    order = pd.CategoricalDtype(list(dict.fromkeys([*named, RARE_WORDS, unexplained])))
    return Grouping(
        grouping.reasons.astype(str).replace(rare, RARE_WORDS).astype(order),
        grouping.evidence[~grouping.evidence["reason"].isin(rare)],
        (*(name for name in grouping.found if name not in rare), RARE_WORDS),
    )


def _keyword_tests(
    study: StudyFolder, decisions: Decisions, top_words: TopWords, explained: pd.Index, task: str
) -> KeywordTests | None:
    """The paper's keywords, which come from no report, at the site with most to test, or else at all sites."""
    by_site = abstentions_by_site(decisions, task).set_index("site")
    fullest = str(by_site[["abstained", "correct"]].min(axis=1).idxmax())
    for site in (fullest or ALL_SITES, ALL_SITES):
        comparison = keyword_groups(decisions, top_words, explained, task=task, site=site)
        if comparison.testable:
            keywords = default_keywords(study.names.keyword(site))
            return KeywordTests(site, comparison.table(keywords, containing(study, TRAINING_BATCH, keywords)))
    return None
