"""The paper's keyword tests, and the discovery of words, on a batch of a study."""

import warnings
from collections.abc import Sequence
from functools import partial
from hashlib import sha256

import pandas as pd

from dac_core.errors import InputError
from dac_core.explain.explanation import BULK_SAMPLES, CONFIDENCE
from dac_core.kernels.pool import run_parallel
from dac_core.reasons.abstentions import (
    ALL_SITES,
    FEWEST_TO_TEST,
    Subject,
    TopWords,
    browsing_sites,
    doubt_words,
    driving_words,
)
from dac_core.reasons.discovery import Discovery, discover
from dac_core.reasons.keyword_groups import Group, KeywordGroups, group_rows
from dac_core.reasons.keywords import default_keywords, parse_keywords
from dac_core.store.cache import cached_rows
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.store.word_index import containing
from dac_core.triage.outcomes import Triage


def keyword_groups(
    triaged: Triage,
    top_words: TopWords,
    explained: pd.Index,
    *,
    task: str,
    site: str = ALL_SITES,
    least_confident: bool = False,
    cap: int | None = None,
    stable_only: bool = False,
) -> KeywordGroups:
    """Of the ``explained`` reports. ``cap`` draws at most that many for each group, as the paper does with 320."""

    def group(rows: pd.Index, words: pd.DataFrame) -> Group:
        members = rows[rows.isin(explained)].to_series()
        drawn = members.sample(cap, random_state=0) if cap and len(members) > cap else members
        return Group(drawn.index, words, stable_only)

    correct, doubted = group_rows(triaged, task, site, least_confident=least_confident)
    doubt = doubt_words(top_words, task, CONFIDENCE if least_confident else triaged.policy.doubt_output(task))
    return KeywordGroups(group(correct, top_words(task, "class")), group(doubted, doubt), least_confident)


def keyword_table(
    study: StudyFolder,
    triaged: Triage,
    *,
    task: str,
    site: str | None = None,
    keywords: str | Sequence[str] | None = None,
    least_confident: bool = False,
) -> pd.DataFrame:
    """Table 3 of the held-out reports. Those without a stored explanation get one now, for this table alone."""
    site = site.strip().upper() if site and site != ALL_SITES else ALL_SITES
    if site not in (ALL_SITES, *(sites := sorted(set(browsing_sites(triaged.scored)) - {""}))):
        raise InputError(f"No held-out report has the site {site!r}. They have: {', '.join(sites) or 'none'}.")
    if keywords is None:
        keywords = default_keywords(study.names.keyword(site))
    typed = keywords if isinstance(keywords, str) else " ".join(keywords)
    if not (words := parse_keywords(typed, study.classifier.vocabulary)):
        raise InputError("Give at least one keyword, such as metast.")
    warn = partial(warnings.warn, stacklevel=3)
    abstained = len(group_rows(triaged, task, site)[1])
    if not least_confident and abstained < FEWEST_TO_TEST:
        least_confident = True
        warn(f"The model abstains on only {abstained} of these reports, so the least confident stand in for them.")
    correct, doubted = group_rows(triaged, task, site, least_confident=least_confident)
    if min(len(correct), len(doubted)) < FEWEST_TO_TEST:
        warn(
            f"The tests need {FEWEST_TO_TEST} reports in each group, and have {len(correct)} answered rightly and "
            f"{len(doubted)} in doubt. Their p-values show nothing. Choose a larger site."
        )

    def top_words(task: str, kind: str) -> pd.DataFrame:
        stored = study.explanations().top_words(task, kind)
        missing = (correct if kind == "class" else doubted).difference(pd.Index(stored["row"].unique()))
        if missing.empty:
            return stored
        basis = sha256(repr((study.model.sha256, study.rules, task, kind)).encode()).hexdigest()[:16]
        path = study.cache / f"top-words-{basis}.parquet"
        fresh = cached_rows(path, missing, partial(_explain, study, task, kind))
        return pd.concat([stored, fresh[fresh["row"].isin(missing)]], ignore_index=True).astype({"word": "category"})

    everything = triaged.unsure.index
    groups = keyword_groups(triaged, top_words, everything, task=task, site=site, least_confident=least_confident)
    return groups.table(words, containing(study, TRAINING_BATCH, words))


def _explain(study: StudyFolder, task: str, kind: str, rows: pd.Index) -> pd.DataFrame:
    from dac_core.explain.engines import explain_text

    texts, best = study.texts(TRAINING_BATCH, rows.tolist()), study.scored().scores.predicted[task]

    def words_of(row: int) -> pd.DataFrame:
        target = study.scored().target(row, task, best[row] if kind == "class" else kind)
        words = explain_text(study.classifier, texts[row], [target], samples=BULK_SAMPLES)[0].words
        return words.drop(columns="std_error").assign(
            row=row, word=words["word"].map(study.classifier.vocabulary.spell)
        )

    return pd.concat(run_parallel(words_of, rows.tolist()), ignore_index=True)


def discover_words(
    study: StudyFolder,
    batch: str,
    triaged: Triage,
    top_words: TopWords,
    *,
    task: str,
    site: str = ALL_SITES,
    subject: Subject = "abstained",
    terms: Sequence[str] | None = None,
) -> Discovery:
    """``terms`` are tested in place of those that the explanations propose."""
    words = driving_words(top_words, triaged, task, subject)
    texts_of = partial(study.texts, batch)
    return discover(study.classifier, triaged, words, texts_of, task=task, site=site, subject=subject, terms=terms)
