"""The fields of a segment, and the escapes in them."""

import re
from dataclasses import dataclass
from functools import cached_property, lru_cache

from dac_core.reports.files import USUAL_CODE_PAGE
from dac_core.reports.text import decode

NULL = '""'

# HL7's table 0211. Senders who state Latin-1 mostly send Windows' superset of it.
_CHARSETS = {f"8859/{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 15)} | {
    "8859/1": "cp1252",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc-kr",
    "BIG-5": "big5",
    "ISO IR14": "shift-jis",
}


@dataclass(frozen=True)
class Encoding:
    """What a message's header says of how it is written."""

    field: str
    component: str
    repeat: str
    escape: str
    subcomponent: str
    charset: str  # blank where it states none but ASCII or Unicode

    def unescape(self, text: str) -> str:
        """A backslash that starts no escape is kept, as senders leave many."""
        return self._escapes.sub(self._unescaped, text) if self.escape in text else text

    @cached_property
    def _escapes(self) -> re.Pattern[str]:
        mark = re.escape(self.escape)
        # Hex escapes in a row are taken together, since one character can span several.
        hexes = rf"X(?:[0-9A-Fa-f]{{2}})+(?:{mark}{mark}X(?:[0-9A-Fa-f]{{2}})+)*"
        return re.compile(rf"{mark}([FSTREHN]|{hexes}|\.[a-z]{{2}} ?[+-]?\d*){mark}")

    def _unescaped(self, escape: re.Match[str]) -> str:
        code = escape[1]
        if code.startswith("X"):
            data = bytes.fromhex(code.replace("X", "").replace(self.escape, ""))
            return re.sub(r"[\0-\x08\x0e-\x1f]", " ", decode(data, self.charset or USUAL_CODE_PAGE, "replace"))
        if code.startswith("."):
            return "\n" if code.startswith((".br", ".sp", ".ce")) else " "
        marks = {"F": self.field, "S": self.component, "R": self.repeat, "E": self.escape, "T": self.subcomponent}
        return marks.get(code, "")


def encoding_of(header: str) -> Encoding:
    fields = header.split(header[3])
    return _encoding(header[3] + fields[1], fields[17].strip().upper() if len(fields) > 17 else "")


@lru_cache(maxsize=64)
def _encoding(marks: str, charsets: str) -> Encoding:
    field, component, repeat, escape, subcomponent = [*marks, *"|^~\\&"[len(marks) :]][:5]
    stated = charsets.split(repeat)[0].replace("ISO-8859-", "8859/")
    return Encoding(field, component, repeat, escape, subcomponent, _CHARSETS.get(stated, ""))


class Segment:
    """Fields are numbered as in the standard. One that is absent or null is blank."""

    __slots__ = ("encoding", "fields", "name")

    def __init__(self, line: str, encoding: Encoding) -> None:
        self.encoding = encoding
        self.fields = line.split(encoding.field)
        self.name = self.fields[0]
        if self.name == "MSH":
            self.fields.insert(1, encoding.field)

    def raw(self, field: int) -> str:
        return self.fields[field] if field < len(self.fields) else ""

    def repeats(self, field: int, components: int = 1) -> list[list[str]]:
        """The components of each repeat, at least as many as were asked for."""
        found = [value.split(self.encoding.component) for value in self.raw(field).split(self.encoding.repeat)]
        return [[*map(self._plain, parts), *[""] * (components - len(parts))] for parts in found]

    def components(self, field: int, count: int) -> list[str]:
        return self.repeats(field, count)[0][:count]

    def value(self, field: int) -> str:
        return self.repeats(field)[0][0] if self.raw(field) else ""

    def prose(self, field: int) -> str:
        """Text has no components, so a ^ or & that the sender didn't escape is kept. Each repeat is a line."""
        lines = self.raw(field).split(self.encoding.repeat)
        return "\n".join(self.encoding.unescape(line) for line in lines if line != NULL)

    def rejoin(self, first: int, last: int) -> None:
        """Make one field of several that a separator in its text has split."""
        self.fields[first : last + 1] = [self.encoding.field.join(self.fields[first : last + 1]).rstrip("|")]

    def _plain(self, part: str) -> str:
        part = self.encoding.unescape(part).strip()
        return "" if part == NULL else part
