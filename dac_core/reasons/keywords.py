"""The table of keyword statistics, and the keyword lists that go into it."""

import math
import re
from collections.abc import Mapping
from dataclasses import asdict, astuple, dataclass, fields
from decimal import Decimal

import pandas as pd

from dac_core.models.tokens import Vocabulary
from dac_core.reasons.exact_tests import KeywordCounts, keyword_tests

GROUPS = ("correct", "abstained")
TESTS = ("occurrence", "pickup", "correct_sign", "abstained_sign")
SIGNIFICANCE_LEVELS = (0.05, 0.01, 0.001)

_AS_WRITTEN = Vocabulary((), tokenizer_version=1)

PAPER_KEYWORDS = "metast primary origin lymph node cancer malignan"
_COLUMN_TYPES = {
    "keyword": "str",
    **{f"{group}_{count.name}": "int64" for group in GROUPS for count in fields(KeywordCounts)},
    **{f"{test}_{part}": "str" if part == "mark" else "float64" for test in TESTS for part in ("p", "log10_p", "mark")},
}


def default_keywords(site_word: str) -> list[str]:
    """The paper's keywords: the site's own name, then words of metastasis, of lymph nodes and of any cancer."""
    return parse_keywords(f"{site_word} {PAPER_KEYWORDS}")


def parse_keywords(text: str, vocabulary: Vocabulary = _AS_WRITTEN) -> list[str]:
    """The distinct words of a typed or pasted list, in lower case, without its separators, quotes and bullets."""
    return list(dict.fromkeys(vocabulary.split(text)))


@dataclass(frozen=True)
class Search:
    """Words that stand together in a report. Unless it is ``whole``, the last may be the start of a longer one."""

    phrase: str
    whole: bool

    def spans(self, text: str, vocabulary: Vocabulary) -> list[tuple[int, int]]:
        """Where it stands in a text."""
        *leading, last = self.phrase.split()
        words, spans = vocabulary.split(text), vocabulary.spans(text).tolist()
        return [
            (spans[at - len(leading)][0], spans[at][1])
            for at in range(len(leading), len(words))
            if (words[at] == last if self.whole else words[at].startswith(last))
            and words[at - len(leading) : at] == leading
        ]


def parse_search(text: str, vocabulary: Vocabulary = _AS_WRITTEN) -> list[Search]:
    """What stands in quotes is sought exactly; any other word as the start of a word."""
    pieces = re.split('["“”]', text)
    exact = [Search(" ".join(words), whole=True) for words in map(vocabulary.split, pieces[1::2]) if words]
    return exact + [Search(word, whole=False) for word in parse_keywords(" ".join(pieces[::2]), vocabulary)]


def keyword_table(counts: Mapping[str, tuple[KeywordCounts, KeywordCounts]]) -> pd.DataFrame:
    """The paper's Table 3, from each keyword's counts in the correct and in the abstained reports."""
    rows = []
    for keyword, (correct, abstained) in counts.items():
        p = asdict(keyword_tests(correct=correct, abstained=abstained))
        row = [keyword, *astuple(correct), *astuple(abstained)]
        for test in TESTS:
            mark = "*" * sum(p[f"{test}_p"] < level / len(counts) for level in SIGNIFICANCE_LEVELS)
            row += [p[f"{test}_p"], p[f"{test}_log10_p"], mark]
        rows.append(row)
    return pd.DataFrame(rows, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)


def format_p(log10_p: float) -> str:
    """A p-value to two significant digits, however small: 1.0, 0.062, 6.2e-4, 4.3e-1700."""
    exponent = math.floor(log10_p)
    # Rounding 9.96 up to 10 moves the exponent.
    digits, carry = f"{10 ** (log10_p - exponent):.1e}".split("e")
    exponent += int(carry)
    return f"{Decimal(digits).scaleb(exponent):f}" if exponent >= -3 else f"{digits}e{exponent}"
