"""Small pieces of HTML. Whatever is not ``Markup`` is escaped, so users' text stays text."""

from collections.abc import Mapping, Sequence
from importlib import resources

from markupsafe import Markup

from dac_core.selective.rates import Rate
from dac_core.views.colours import translucent
from dac_core.views.words import fraction, interval_text, percent

STYLE = (resources.files(__package__) / "style.css").read_text(encoding="utf-8")


def tag(text: str, colour: str, opacity: float = 0.28) -> Markup:
    return Markup('<span class="dac-tag" style="background:{}">{}</span>').format(translucent(colour, opacity), text)


def with_note(text: str, *notes: str) -> Markup:
    """A cell with lines of small print below it."""
    return Markup("").join([text, *(Markup("<small>{}</small>").format(note) for note in notes if note)])


def rate_cell(rate: Rate) -> Markup:
    if not rate.total:
        return with_note("–", "no reports")
    return with_note(Markup("<b>{}</b>").format(percent(rate.value)), interval_text(rate), fraction(rate))


def table(
    corner: str, groups: Mapping[str, Sequence[str]], rows: Sequence[Sequence[str]], *, text: Sequence[str] = ()
) -> Markup:
    """Each row is its title and then its cells. ``groups`` gives the headers, under a title that may be "".

    The columns named in ``text`` are set to the left.
    """
    columns = [
        (header, ("text" if header in text else "") + (" starts-group" if title and index == 0 else ""))
        for title, headers in groups.items()
        for index, header in enumerate(headers)
    ]
    titles = Markup("").join(
        Markup('<th class="group{}" colspan="{}">{}</th>').format(" starts-group" if title else "", len(headers), title)
        for title, headers in groups.items()
    )
    head = Markup("<tr><th></th>{}</tr>").format(titles) if any(groups) else Markup("")
    head += Markup('<tr><th class="text">{}</th>{}</tr>').format(corner, _cells("th", columns))
    body = Markup("").join(
        Markup('<tr><th scope="row">{}</th>{}</tr>').format(
            title, _cells("td", [(cell, classes) for cell, (_, classes) in zip(cells, columns, strict=True)])
        )
        for title, *cells in rows
    )
    frame = Markup(
        '<div class="dac-table-frame"><table class="dac-table"><thead>{}</thead><tbody>{}</tbody></table></div>'
    )
    return frame.format(head, body)


def _cells(element: str, cells: Sequence[tuple[str, str]]) -> Markup:
    return Markup("").join(
        Markup('<{0} class="{1}">{2}</{0}>').format(element, classes, cell) for cell, classes in cells
    )
