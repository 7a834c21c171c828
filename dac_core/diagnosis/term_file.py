"""A registry's own tumor terms, from a CSV file with the columns ``term``, ``code`` and, if wanted, ``site``."""

import re
from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from dac_core.diagnosis.terms import TumorTerm
from dac_core.errors import InputError
from dac_core.reports.account import Account
from dac_core.reports.codes import read_label
from dac_core.reports.files import File, as_sources, in_memory, list_files
from dac_core.reports.formats.delimited import named_cells

_COLUMNS = ("term", "code", "site")
_MOST_WORDS = 10


def read_terms(source: str | PathLike[str] | bytes) -> tuple[TumorTerm, ...]:
    """The terms of a file, or of its bytes. Read it once, and pass them to ``read_diagnosis`` for each report."""
    terms: dict[tuple[str, tuple[str, ...]], TumorTerm] = {}
    try:
        for file in _files(source):
            for cells in filter(any, named_cells(file, _COLUMNS, needed=_COLUMNS[:2])):
                term = _term(*cells)
                if terms.setdefault((term.text.casefold(), term.where), term)[1:] != term[1:]:
                    raise InputError(f"'{term.text}' has two different codes")
    except InputError as error:
        name = "the file" if isinstance(source, bytes) else source
        raise InputError(f"Can't read the terms in {name}: {str(error).rstrip('.')}.") from error
    return tuple(terms.values())


def _files(source: str | PathLike[str] | bytes) -> Iterable[File]:
    if isinstance(source, bytes):
        return [in_memory("terms.csv", source)]
    return list_files(as_sources(Path(source)), Account())


def _term(text: str, code: str, sites: str) -> TumorTerm:
    if not re.search(r"[^\W\d_]", text):
        raise InputError(f"the code '{code}' has no term")
    if len(text.split()) > _MOST_WORDS:
        raise InputError(f"'{text[:80]}' is over the limit of {_MOST_WORDS} words")
    morphology = dict(read_label("histology", code) or ())
    if morphology.get("behavior") not in ("0", "1", "2", "3"):
        raise InputError(f"'{text}' needs a histology and a behavior from 0 to 3, such as 8500/3, and has '{code}'")
    where = []
    for site in re.findall(r"[^\s,;]+", sites):
        codes = dict(read_label("site", site) or ())
        if not codes:
            raise InputError(f"'{text}' has the site '{site}', which is not a code such as C50")
        where.append(codes.get("subsite", codes["site"]))
    return TumorTerm(text, morphology["histology"], morphology["behavior"], tuple(where))
