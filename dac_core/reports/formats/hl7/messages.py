"""From a file to its messages and their segments, with what was split in transit put back together."""

import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import takewhile

from dac_core.errors import InputError
from dac_core.reports.files import CUT_SHORT, USUAL_CODE_PAGE, File
from dac_core.reports.status import WITHDRAWN, stated_status
from dac_core.reports.text import FENCE, decode, open_text

NULL = '""'

# HL7's table 0211. Senders who state Latin-1 mostly send Windows' superset of it.
_CHARSETS = {f"8859/{part}": f"iso8859-{part}" for part in (2, 3, 4, 5, 6, 7, 8, 9, 15)} | {
    "8859/1": "cp1252",
    "GB 18030-2000": "gb18030",
    "KS X 1001": "euc-kr",
    "BIG-5": "big5",
    "ISO IR14": "shift-jis",
}

_HEADER = re.compile(r"(?:\s|\ufeff|ï»¿)*(MSH[^\w\s]{4})")
_RUN_ON = re.compile(r"(?:\ufeff|ï»¿)?(?=(?:MSH|FHS|BHS)([^\w\s])(?:(?!\1)[^\w\s]){3,5}\1)")
_NO_LINE_END = "\0"  # as a line of its own, after a segment that runs into the next message
_SEGMENT = re.compile(r"[A-Z][A-Z0-9]{2}[^\w\s]")
_ENVELOPE = ("FHS", "BHS", "BTS", "FTS")
_STATUSES = frozenset("ABCDFINOPRSUVWX")  # HL7's table 0085
_WORD = re.compile("[a-z]{2}")
_VALUE, _STATUS = 5, 11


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


@dataclass
class Message:
    segments: list[Segment]
    missing: list[str] = field(default_factory=list)


def messages(file: File) -> Iterator[Message]:
    """A message that ends in DSC goes on in the next, which names it in MSH-14."""
    waiting: list[str] = []
    before = Message([])
    for lines in _lines_by_message(_lines(file)):
        if waiting and (pointer := _pointer(waiting)) and pointer == _header(lines).value(14):
            waiting[-1:] = lines[1:]
            continue
        if waiting:
            yield (before := _message(waiting))
        waiting = lines
    if waiting:
        message = _message(waiting)
        if _stops_early(before.segments + message.segments):
            message.missing.append(f"the file {CUT_SHORT} in the middle of this HL7 message")
        yield message


def _lines(file: File) -> Iterator[str]:
    """Each message states its own character set, in MSH-18."""
    if b"\0" in file.head()[:8]:  # UTF-16 or UTF-32
        with open_text(file) as stream:
            yield from _apart(stream)
        return
    charset = file.code_page
    with file.open() as data:
        for line in _apart(io.TextIOWrapper(data, encoding="latin-1")):
            if header := _HEADER.match(line):
                charset = encoding_of(line[header.start(1) :]).charset or file.code_page
            yield line if line.isascii() else decode(line.encode("latin-1"), charset, "replace")


def _apart(lines: Iterable[str]) -> Iterator[str]:
    """Files that were joined without a line end have a header in the middle of a line."""
    for line in lines:
        *before, last = _RUN_ON.split(line)[::2] if "MSH" in line or "HS" in line else (line,)
        for piece in before:
            if piece.strip():
                yield from (piece, _NO_LINE_END) if _SEGMENT.match(piece) else (piece,)
        yield last


def _lines_by_message(lines: Iterable[str]) -> Iterator[list[str]]:
    message: list[str] = []
    for line in lines:
        # The standard's manual prints <CR> for the end of a segment, and files copied from it keep that.
        for piece in re.split(r"<CR>\s*", line) if "<CR>" in line else (line,):
            text = piece.strip("\x0b\x1c\x1a\n\ufeff")
            if not text.strip() or FENCE.match(text) or (text.startswith(_ENVELOPE) and _SEGMENT.match(text)):
                continue
            if text == _NO_LINE_END and not message:
                continue
            if header := _HEADER.match(text):
                if message:
                    yield message
                message = [text[header.start(1) :]]
            elif not message:
                raise InputError("the file is not HL7: it doesn't start with an MSH segment")
            else:
                message.append(text)
    if message:
        yield message


def _header(lines: list[str]) -> Segment:
    return Segment(lines[0], encoding_of(lines[0]))


def _pointer(lines: list[str]) -> str:
    return Segment(lines[-1], encoding_of(lines[0])).value(1) if lines[-1].startswith("DSC") else ""


def _message(lines: list[str]) -> Message:
    runs_on, lines = _NO_LINE_END in lines, [line for line in lines if line != _NO_LINE_END]
    encoding = encoding_of(lines[0])
    pieces: list[list[str]] = []
    for line in lines:
        if line == "ADD" or line.startswith(f"ADD{encoding.field}"):
            pieces[-1].append(line)
        elif line[3:4] == encoding.field and _SEGMENT.match(line):
            pieces.append([line])
        else:
            # A line break that the sender didn't escape.
            pieces[-1].append(f"\n{line}")
    message = Message([_segment(first, further, encoding) for first, *further in pieces])
    if _pointer(lines) or (message.segments[0].value(14) and not any(one.name == "PID" for one in message.segments)):
        message.missing.append("the HL7 message is one of several parts, and the others aren't beside it")
    if runs_on and (last := message.segments[-1]).name == "OBX" and not last.raw(_STATUS):
        message.missing.append("the HL7 message breaks off in a result, where the next message starts")
    if any("\ufffd" in line for line in lines):
        message.missing.append("the HL7 message has characters that aren't of the character set in MSH-18")
    return message


def _segment(first: str, further: list[str], encoding: Encoding) -> Segment:
    """An ADD continues the segment before it, from wherever that stopped."""
    segment = Segment(first, encoding)
    if further:
        rest = "".join(piece[4:] if piece.startswith("ADD") else piece for piece in further)
        # Some senders close the observation first, and mean the ADD to continue its value.
        if segment.name == "OBX" and segment.raw(_STATUS) in _STATUSES and _WORD.search(rest.split(encoding.field)[0]):
            segment.fields[_VALUE] += rest.rstrip(encoding.field)
        else:
            segment = Segment(first + rest, encoding)
    if segment.name == "OBX":
        _mend_observation(segment)
    elif segment.name == "NTE" and len(segment.fields) > 4 and encoding.component not in segment.raw(4):
        segment.rejoin(3, max((at for at in range(4, len(segment.fields)) if _is_prose(segment.raw(at))), default=3))
    return segment


def _mend_observation(segment: Segment) -> None:
    """A separator that the sender didn't escape moves the status to the right by a field."""
    fields = segment.fields
    places = [at for at in range(_STATUS, len(fields)) if fields[at] in _STATUSES]
    # N and A are abnormal flags too.
    place = min(places, key=lambda at: fields[at] in "NA", default=_STATUS)
    if place > _STATUS:
        segment.rejoin(_VALUE, _VALUE + place - _STATUS)
    # Text has no units or range, so words there are the rest of it.
    if segment.raw(2) in ("TX", "FT") or not places:
        after = range(_VALUE + 1 + (segment.raw(2) not in ("TX", "FT", "ST")), min(len(fields), _STATUS))
        if words := [at for at in takewhile(lambda at: fields[at] or not places, after) if _is_prose(fields[at])]:
            tail = fields[words[-1] + 1 :]
            segment.rejoin(_VALUE, words[-1])
            fields[_VALUE + 1 :] = [""] * (words[-1] - _VALUE) + tail


def _is_prose(text: str) -> bool:
    return (" " in text or len(text) > 3) and "^" not in text and any(map(str.isalpha, text))


def _stops_early(segments: list[Segment]) -> bool:
    """Before the first result, or in one that lacks the status which all the others have."""
    *earlier, last = segments
    if last.name == "OBR":
        has_results = any(one.name == "OBX" for one in takewhile(lambda one: one.name != "MSH", reversed(earlier)))
        return not has_results and stated_status(last.value(25)) != WITHDRAWN
    statuses = [segment.raw(_STATUS) for segment in earlier if segment.name == "OBX"]
    return last.name == "OBX" and not last.raw(_STATUS) and bool(statuses) and all(statuses)
