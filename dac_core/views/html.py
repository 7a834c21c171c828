"""Small pieces of HTML. Whatever is not ``Markup`` is escaped, so users' text stays text."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import resources
from itertools import chain

import pandas as pd
from markupsafe import Markup

from dac_core.selective.rates import Rate
from dac_core.views.colours import translucent
from dac_core.views.words import fraction, interval_text, percent

STYLE = (resources.files(__package__) / "style.css").read_text(encoding="utf-8")


def tag(text: str, colour: str, opacity: float = 0.28) -> Markup:
    return Markup('<span class="dac-tag" style="background:{}">{}</span>').format(translucent(colour, opacity), text)


def bold(text: str) -> Markup:
    return Markup("<b>{}</b>").format(text)


def with_note(text: str, *notes: str) -> Markup:
    """A cell with lines of small print below it."""
    return Markup("").join([text, *(Markup("<small>{}</small>").format(note) for note in notes if note)])


def rate_cell(rate: Rate) -> Markup:
    if not rate.total:
        return with_note("–", "no reports")
    return with_note(bold(percent(rate.value)), interval_text(rate), fraction(rate))


def table(
    corner: str, groups: Mapping[str, Sequence[str]], rows: Sequence[Sequence[str]], *, text: Sequence[str] = ()
) -> Markup:
    """Each row is its title and then its cells. ``groups`` gives the headers, under a title that may be "".

    The columns named in ``text`` are set to the left.
    """
    classes = [
        ("text" if header in text else "") + (" starts-group" if title and index == 0 else "")
        for title, headers in groups.items()
        for index, header in enumerate(headers)
    ]

    def styled(element: str, cells: Iterable[str]) -> Markup:
        cell = Markup('<{0} class="{1}">{2}</{0}>')
        return Markup("").join(cell.format(element, *pair) for pair in zip(classes, cells, strict=True))

    titles = Markup("").join(
        Markup('<th class="group{}" colspan="{}">{}</th>').format(" starts-group" if title else "", len(headers), title)
        for title, headers in groups.items()
    )
    head = Markup("<tr><th></th>{}</tr>").format(titles) if any(groups) else Markup("")
    head += Markup('<tr><th class="text">{}</th>{}</tr>').format(corner, styled("th", chain(*groups.values())))
    row = Markup('<tr><th scope="row">{}</th>{}</tr>')
    body = Markup("").join(row.format(title, styled("td", cells)) for title, *cells in rows)
    whole = Markup('<table class="dac-table"><thead>{}</thead><tbody>{}</tbody></table>').format(head, body)
    return Markup('<div class="dac-table-frame">{}</div>').format(whole)


def frame_table(frame: pd.DataFrame, *, text: Sequence[str] = ()) -> Markup:
    """Of a table of text, whose first column titles the rows."""
    return table(frame.columns[0], {"": list(frame.columns[1:])}, frame.to_numpy().tolist(), text=text)
