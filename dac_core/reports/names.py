"""The names of codes."""

import csv
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import resources
from pathlib import Path

from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.codes import read_label
from dac_core.reports.columns import RECOGNISED_TASKS, recognise
from dac_core.reports.files import as_sources, list_files
from dac_core.reports.formats.delimited import named_cells

Names = Mapping[tuple[str, str], str]

_COLUMNS = ("task", "code", "name", "keyword")
_BEHAVIOR_WORDS = {"0": "benign", "1": "uncertain behavior", "2": "in situ", "3": "malignant", "6": "metastatic"}


@dataclass(frozen=True, eq=False)
class CodeNames:
    """Names by task and code. A histology is keyed with its behavior, as 8500/3."""

    names: Names
    keywords: Mapping[str, str]

    @classmethod
    def load(cls, replacement: Path | None = None) -> "CodeNames":
        """The built-in names, with those of a CSV file (task, code, name, and optionally keyword) laid over them."""
        built_in_names, built_in_keywords = _built_in()
        names, keywords = dict(built_in_names), dict(built_in_keywords)
        for task, code, name, keyword in _replacements(replacement) if replacement else ():
            if name:
                names[task, code] = name
            if keyword:
                keywords[code] = keyword.lower()
        return cls(names, keywords)

    def name(self, task: str, code: str, behavior: str = "") -> str:
        """The code's name, or "". A histology without a behavior is taken as malignant, if it can be."""
        if task != "histology" or "/" in code:
            return self.names.get((task, code), "")
        if exact := self.names.get((task, f"{code}/{behavior or 3}")):
            return exact
        # ICD-O lets any behavior go with any histology, listed or not.
        nearest = next(filter(None, (self.names.get((task, f"{code}/{digit}")) for digit in "3210")), "")
        if nearest and behavior in _BEHAVIOR_WORDS:
            return f"{nearest} (coded as {_BEHAVIOR_WORDS[behavior]})"
        return nearest

    def label(self, task: str, code: str, behavior: str = "") -> str:
        """The code with its name, as in "C50 Breast"."""
        return f"{code} {self.name(task, code, behavior)}".rstrip()

    def keyword(self, site: str) -> str:
        """The word, or the start of the words, that reports use for a site or subsite; "" if it has none."""
        return self.keywords.get(site) or self.keywords.get(site[:3], "")


@cache
def _built_in() -> tuple[Names, Mapping[str, str]]:
    names: dict[tuple[str, str], str] = {}
    keywords: dict[str, str] = {}
    for row in _packaged("topography.csv"):
        names["subsite" if "." in row["code"] else "site", row["code"]] = row["name"]
        if row["keyword"]:
            keywords[row["code"]] = row["keyword"]
    names |= {("histology", row["code"]): row["name"] for row in _packaged("morphology.csv")}
    for row in _packaged("other.csv"):
        names |= {(task, row["code"]): row["name"] for task in row["tasks"].split()}
    return names, keywords


def _packaged(name: str) -> Iterator[dict[str, str]]:
    text = (resources.files("dac_core.reports") / "code_names" / name).read_text(encoding="utf-8")
    return csv.DictReader(text.splitlines())


def _replacements(path: Path) -> list[tuple[str, str, str, str]]:
    files = list_files(as_sources(path), Account())
    try:
        rows = (row for file in files for row in named_cells(file, _COLUMNS, needed=("code", "name")))
        return [(*_keyed(task, code), name, keyword) for task, code, name, keyword in rows]
    except InputError as error:
        raise InputError(f"Can't read the code names in {path}: {error}.") from error


def _keyed(task: str, written: str) -> tuple[str, str]:
    """A user's task and code in our spelling. Topography and morphology codes tell their own task."""
    if not task and not re.match(r"[Cc]\d\d|[89]\d{3}", written):
        raise InputError(f"the code '{written}' needs a task")
    task = task or ("site" if written[0] in "Cc" else "histology")
    if (ours := recognise(task)) and ours in RECOGNISED_TASKS:
        task = ours
    codes = dict(read_label(task, written) or ())
    if not codes:
        raise InputError(f"'{written}' is not a {task} code")
    if task == "histology":
        return task, f"{codes[task]}/{codes.get('behavior', '3')}"
    return list(codes.items())[-1]
