"""Text as it would be typed plainly: without ligatures, accents, soft hyphens, and words broken at a line's end."""

import re
import unicodedata
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# Given the letters before and after a hyphen at a line's end, whether they are one word.
IsOneWord = Callable[[str, str], bool]

_PDFIUM_BREAK = "\x02"  # PDFium writes this or U+FFFE for a hyphen and the line break after it.
_LINE_END = r"[ \t]*(?:\r\n?|\n)[ \t]*"

_SOFT_HYPHEN_AT_LINE_END = re.compile(f"\xad(?={_LINE_END})")
_BREAK = re.compile(rf"-{_LINE_END}(?=([^\W\d_][^\W_]*))")
_LAST_WORD = re.compile(r"[^\W_]*\Z")
_LONGEST_WORD = 40
_PLAIN_BYTES = bytes(code for code in range(128) if chr(code) != _PDFIUM_BREAK)
_FEW_CHARACTERS = 16

_PLAIN_FORMS = {
    **dict.fromkeys("\xad\u200c\u200d\u2060\ufeff", ""),  # invisible, and no end of a word
    **dict.fromkeys(f"{_PDFIUM_BREAK}\ufffe\u200b", "-\n"),
    **dict.fromkeys("\u2010\u2011", "-"),
}


class _PlainForms(dict[int, str]):
    """A table for ``str.translate`` that learns each character when it first meets it."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        bare = "".join(
            part for part in unicodedata.normalize("NFKD", character) if unicodedata.category(part)[0] != "M"
        )
        # A sign such as ™ or ½ is not spelt out, since that would join it to its neighbours.
        self[code] = bare if not bare or (bare.isalnum() and character.isalnum()) else character
        return self[code]


_plain_forms = _PlainForms(str.maketrans(_PLAIN_FORMS))


def respell(text: str, is_one_word: IsOneWord) -> str:
    plain = _plain_characters(_show_soft_hyphens(text))
    return _BREAK.sub(lambda found: "" if _joins(found, is_one_word) else found[0], plain)


def origins(text: str, is_one_word: IsOneWord) -> NDArray[np.int32]:
    """The place in ``text`` of each character of its respelling, and last the length of ``text``."""
    text = _show_soft_hyphens(text)
    places = np.repeat(np.arange(len(text) + 1, dtype=np.int32), [*(len(_plain_forms[ord(each)]) for each in text), 1])
    kept = np.ones(len(places), dtype=bool)
    for found in _BREAK.finditer(_plain_characters(text)):
        kept[found.start() : found.end()] = not _joins(found, is_one_word)
    return places[kept]


def _show_soft_hyphens(text: str) -> str:
    return _SOFT_HYPHEN_AT_LINE_END.sub("-", text) if "\xad" in text else text


def _plain_characters(text: str) -> str:
    """``text.translate(_plain_forms)``, which is slow, so the few odd characters of a usual text are sought out."""
    if text.isascii() and _PDFIUM_BREAK not in text:
        return text
    odd = set(text.encode(errors="surrogatepass").translate(None, _PLAIN_BYTES).decode(errors="surrogatepass"))
    if len(odd) > _FEW_CHARACTERS:
        return text.translate(_plain_forms)
    for character in odd:
        text = text.replace(character, _plain_forms[ord(character)])
    return text


def _joins(found: re.Match[str], is_one_word: IsOneWord) -> bool:
    before = _LAST_WORD.search(found.string, max(found.start() - _LONGEST_WORD, 0), found.start())
    return before is not None and before[0].isalpha() and is_one_word(before[0].lower(), found[1].lower())
