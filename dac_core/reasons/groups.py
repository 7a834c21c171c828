"""Giving each report the one reason that its explanation points to.

``words`` has a row for each highlighted word: row, start, end, word (categorical), weight and stable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from dac_core.reasons.concepts import UNEXPLAINED, Concept
from dac_core.reasons.highlights import of_reports

# A reason's words must together weigh this much of the report's strongest word.
LEAST_STRENGTH = 0.5
MOST_FOUND = 18
FEWEST_IN_A_GROUP = 5

# Reports name neighbouring organs in passing, as lung reports do the pleura.
_LEAST_ORGAN_STRENGTH = 0.25
_FUNCTION_WORDS = (
    "a",
    "an",
    "and",
    "are",
    "as",
    "at",
    "by",
    "for",
    "from",
    "in",
    "is",
    "of",
    "on",
    "or",
    "the",
    "to",
    "was",
    "with",
)


@dataclass(frozen=True)
class Grouping:
    reasons: pd.Series  # by row; its categories are the concepts, the groups found and ``UNEXPLAINED``
    evidence: pd.DataFrame  # the highlighted words that gave each report its reason, with their strength
    found: tuple[str, ...]

    def rows(self, reason: str) -> pd.Index:
        return self.reasons.index[self.reasons == reason]

    def take(self, rows: pd.Index) -> "Grouping":
        kept = self.reasons[self.reasons.index.isin(rows)]
        return Grouping(kept, self.evidence[self.evidence["row"].isin(rows)], self.found)


def group_reports(
    words: pd.DataFrame, word_counts: pd.Series, concepts: Sequence[Concept], organs: Sequence[str] = ()
) -> Grouping:
    """Group the reports in ``word_counts``. ``organs`` are the starts of the words that name organs.

    The strongest concept comes first, then shortness, and then groups are found among the reports that are left.
    """
    pushing = _with_strength(words[words["stable"] & (words["weight"] > 0) & of_reports(words, word_counts.index)])
    claims = [_claims(concept, pushing, organs).assign(reason=concept.name) for concept in concepts]
    evidence = _strongest_claims(pd.concat([pushing.iloc[:0].assign(reason=""), *claims], ignore_index=True))
    reasons = evidence.groupby("row")["reason"].first().astype(object).reindex(word_counts.index)
    for concept in concepts:
        reasons = reasons.mask(reasons.isna() & (word_counts < concept.shorter_than), concept.name)
    groups = dict(_found_groups(pushing[of_reports(pushing, reasons.index[reasons.isna()])]))
    for name, members in groups.items():
        reasons.loc[members["row"].unique()] = name
    names = [*(concept.name for concept in concepts), *groups, UNEXPLAINED]
    return Grouping(
        reasons.fillna(UNEXPLAINED).astype(pd.CategoricalDtype(names)),
        pd.concat([evidence, *(members.assign(reason=name) for name, members in groups.items())], ignore_index=True),
        tuple(groups),
    )


def _with_strength(pushing: pd.DataFrame) -> pd.DataFrame:
    """Weights as parts of the report's strongest word, all of whose occurrences count."""
    by_word = pushing.groupby(["row", "word"], observed=True)["weight"].transform("sum")
    return pushing.assign(strength=pushing["weight"] / by_word.groupby(pushing["row"]).transform("max"))


def _claims(concept: Concept, pushing: pd.DataFrame, organs: Sequence[str]) -> pd.DataFrame:
    spellings, codes = pushing["word"].cat.categories, pushing["word"].cat.codes.to_numpy()
    claimed = concept.matches(spellings)[codes]
    if concept.several_organs:
        organ = np.array([next((name for name in organs if word.startswith(name)), "") for word in spellings], str)
        named = pushing.assign(organ=organ[codes])[organ[codes] != ""]
        counts = (named.groupby(["row", "organ"])["strength"].sum() >= _LEAST_ORGAN_STRENGTH).groupby("row").sum()
        claimed |= (organ[codes] != "") & pushing["row"].isin(counts.index[counts > 1]).to_numpy()
    return pushing[claimed]


def _strongest_claims(claims: pd.DataFrame) -> pd.DataFrame:
    totals = claims.groupby(["row", "reason"], as_index=False, sort=False)[["strength"]].sum()
    strong = totals[totals["strength"] >= LEAST_STRENGTH].sort_values("strength", ascending=False, kind="stable")
    return claims.merge(strong.drop_duplicates("row")[["row", "reason"]])


def _found_groups(pushing: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """Again and again, the word that leads most of the remaining explanations takes its reports."""
    by_word = pushing.groupby(["row", "word"], observed=True, as_index=False)[["strength"]].sum()
    leading = by_word[(by_word["strength"] >= LEAST_STRENGTH) & ~by_word["word"].isin(_FUNCTION_WORDS)]
    rows, codes, strengths = leading["row"].to_numpy(), leading["word"].cat.codes.to_numpy(), leading["strength"]
    candidates = pushing.merge(leading[["row", "word"]])
    left = np.ones(len(leading), dtype=bool)
    for _ in range(MOST_FOUND):
        support = np.bincount(codes[left], strengths[left]) * (np.bincount(codes[left]) >= FEWEST_IN_A_GROUP)
        if not support.any():
            return
        head = int(support.argmax())
        members = rows[left & (codes == head)]
        yield f"“{leading['word'].cat.categories[head]}”", candidates[candidates["row"].isin(members)]
        left &= ~np.isin(rows, members)
