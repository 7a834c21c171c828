"""A report with its words shaded by weight, and the same weights as bars."""

import math
import re
from collections.abc import Sequence
from itertools import pairwise

import altair as alt
import numpy as np
from markupsafe import Markup, escape

from dac_core.explain.explanation import Explanation
from dac_core.models.tokens import word_spans
from dac_core.views import colours, html
from dac_core.views.words import axis_label, listed, percent

_HEADINGS = (
    r"(?:final |pathologic(?:al)? |clinical |pre-?operative |post-?operative |frozen section )?diagnos[ie]s"
    r"|(?:gross|macroscopic|microscopic)(?: description| examination)?|m[ai]croscopy"
    r"|clinical (?:history|information|notes?|data)|specimens?(?:\(s\))?(?: received| submitted)?"
    r"|intraoperative consultation|synoptic report|comments?|addendum|summary|interpretation"
)
# After a full stop: a heading with its colon, or one that is a sentence of its own.
_SECTION = re.compile(rf"(?<=\. )(?=[A-Z])(?i:{_HEADINGS}) ?[:.]")
_CHARACTERS_PER_LINE_BREAK = 600
_PASSAGE_REACH = 110  # characters on each side
# With fewer, even a word that matters is often lost in sampling noise.
_AMPLE_SAMPLES_A_WORD = 20

Spans = Sequence[Sequence[int]]  # the start and end of each


def sign_colours(explanation: Explanation) -> tuple[str, str]:
    """For a positive and a negative weight. Doubt is one colour whichever output is explained."""
    return (colours.ABSTAIN, colours.ANSWER) if explanation.output == "abstain" else (colours.ANSWER, colours.ABSTAIN)


def sign_meanings(explanation: Explanation, output_name: str) -> tuple[str, str]:
    meanings = {"abstain": ("for abstaining", "against abstaining"), "confidence": ("adds confidence", "casts doubt")}
    return meanings.get(explanation.output, (f"for {output_name}", f"against {output_name}"))


def section_starts(text: str) -> list[int]:
    """Where sections begin, in a text that has lost its line breaks."""
    if text.strip().count("\n") * _CHARACTERS_PER_LINE_BREAK > len(text):
        return []
    return [match.start() for match in _SECTION.finditer(text)]


def highlighted_text(
    text: str, explanation: Explanation | None = None, *, masked: Spans = (), underlined: Spans = ()
) -> Markup:
    """Every character of the text, as typed. Section breaks and the note on unread text are drawn by the style.

    ``masked`` has the start and end of each word to strike out, and ``underlined`` of each passage that was sought.
    """
    return Markup('<div class="dac-report">{}</div>').format(_marked(text, explanation, masked, underlined))


def _marked(text: str, explanation: Explanation | None, masked: Spans, underlined: Spans) -> Markup:
    marks = _marks(explanation) if explanation else {}
    marks |= {start: (end, Markup('<del title="masked">{}</del>')) for start, end in masked}
    unread_from = explanation.unread_from if explanation else None
    read_to = len(text) if unread_from is None else unread_from
    sections = {start for start in section_starts(text) if start < read_to}
    sought = np.zeros(len(text), dtype=bool)
    for start, end in underlined:
        sought[start:end] = True
    edges = (np.flatnonzero(np.diff(sought)) + 1).tolist()
    cuts = sorted({0, read_to, len(text), *sections, *edges, *marks, *(end for end, _ in marks.values())})
    read, unread = list[Markup](), list[Markup]()
    for start, end in pairwise(cuts):
        piece = marks[start][1].format(text[start:end]) if start in marks else escape(text[start:end])
        piece = Markup('<u class="sought">{}</u>').format(piece) if sought[start] else piece
        section = Markup('<span class="section"></span>' if start in sections else "")
        (read if start < read_to else unread).append(section + piece)
    if unread:
        note = Markup('<span class="unread" data-note="The model does not read past this line.">{}</span>')
        read.append(note.format(Markup("").join(unread)))
    return Markup("").join(read)


def passage(text: str, spans: Spans) -> Markup:
    """The words around the first span, cut between words, with the spans in it underlined."""
    first, last = spans[0] if spans else (0, _PASSAGE_REACH)
    start, end = max(first - _PASSAGE_REACH, 0), min(last + _PASSAGE_REACH, len(text))
    if start > 0:
        start = max(text.find(" ", start, first) + 1, start)
    if end < len(text) and (space := text.rfind(" ", last, end)) >= 0:
        end = space
    opening, closing = "… " if start > 0 else "", " …" if end < len(text) else ""
    shift = len(opening) - start
    inside = [(low + shift, high + shift) for low, high in spans if start <= low and high <= end]
    shown = _marked(opening + text[start:end] + closing, None, (), inside)
    return Markup('<div class="dac-passage">{}</div>').format(shown)


def _marks(explanation: Explanation) -> dict[int, tuple[int, Markup]]:
    """By where a word starts: its end, and the element to put it in."""
    words = explanation.words
    strongest = words["weight"].abs().max()
    positive, negative = sign_colours(explanation)
    marks = {}
    for start, end, weight, error, stable in words[["start", "end", "weight", "std_error", "stable"]].to_numpy(object):
        if weight == 0:
            continue
        strength = np.sqrt(abs(weight) / strongest)
        shade = colours.translucent(positive if weight > 0 else negative, 0.2 + 0.5 * strength if stable else 0.1)
        tip = f"weight {weight:+.3g} ± {error:.2g}{'' if stable else ', within sampling noise'}"
        element = Markup('<mark class="{}" style="background:{}" title="{}">{{}}</mark>')
        marks[start] = (end, element.format("stable" if stable else "unstable", shade, tip))
    return marks


def legend(explanation: Explanation, output_name: str) -> Markup:
    meanings = sign_meanings(explanation, output_name)
    tags = [html.tag(*pair, 0.5) for pair in zip(meanings, sign_colours(explanation), strict=True)]
    tags.append(html.tag("faint: may be sampling noise", colours.NEUTRAL, 0.12))
    return Markup('<div class="dac-legend">{}</div>').format(Markup("").join(tags))


def weights_chart(explanation: Explanation, count: int = 18) -> alt.LayerChart:
    """The strongest words, each with its 95% interval."""
    words = explanation.words.head(count)
    turns = zip(words["word"], words.groupby("word").cumcount() + 1, strict=True)
    labels = [axis_label(word) if turn == 1 else f"{word} ({turn})" for word, turn in turns]
    positive, negative = sign_colours(explanation)
    data = words.assign(
        label=labels,
        colour=np.where(words["weight"] > 0, positive, negative),
        opacity=np.where(words["stable"], 0.9, 0.3),
        low=words["weight"] - 1.96 * words["std_error"],
        high=words["weight"] + 1.96 * words["std_error"],
    )
    base = alt.Chart(data).encode(alt.Y("label:N", sort=labels, title=None, axis=alt.Axis(labelOverlap=False)))
    bars = base.mark_bar(cornerRadiusEnd=2).encode(
        alt.X("weight:Q", title="Weight, with its 95% interval", axis=alt.Axis(format="~g", tickCount=4)),
        alt.Color("colour:N", scale=None),
        alt.Opacity("opacity:Q", scale=None),
        tooltip=["word", alt.Tooltip("weight:Q", format="+.3g"), alt.Tooltip("std_error:Q", format=".2g"), "stable"],
    )
    intervals = base.mark_rule(color=colours.NEUTRAL, strokeWidth=1.5).encode(x="low:Q", x2="high:Q")
    return alt.LayerChart(layer=[bars, intervals], height=alt.Step(23))


def summary(text: str, explanation: Explanation, output_name: str) -> str:
    """The end of a sentence that names the strongest stable words."""
    words = explanation.words
    subjects = {"abstain": "abstaining on", "confidence": "confidence in"}
    subject = subjects.get(explanation.output, f"{output_name} as the")
    strongest = words["word"][words["stable"] & (words["weight"] > 0)].str.lower().drop_duplicates().head(3)
    read = len(word_spans(text[: explanation.unread_from]))
    if strongest.empty and words["weight"].any() and explanation.samples < _AMPLE_SAMPLES_A_WORD * read:
        return f"{explanation.samples:,} samples were too few to tell which of its {read:,} words matter."
    if strongest.empty:
        return f"no word stands out for {subject} {explanation.task}."
    return f"{listed([f'“{word}”' for word in strongest])} did most for {subject} {explanation.task}."


def provenance(explanation: Explanation, name: str) -> str:
    """As Markdown, which ``name`` must be too."""
    subject = {"abstain": "Probability of abstaining", "confidence": "Confidence"}.get(explanation.output)
    probability = f"{subject or f'Probability of {name}'}: **{percent(explanation.probability)}**"
    if subject is None:
        probability += ", with abstaining as one of the choices. Its confidence leaves abstaining out, so can be higher"
    words = explanation.words
    fit = "" if math.isnan(explanation.fit) else f" Fit: R² {explanation.fit:.2f}."
    return (
        f"{probability}. From **{explanation.samples:,} samples**; "
        f"{words['stable'].sum()} of the top {len(words)} words are stable.{fit}"
    )
