from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html as lxml_html

from dac_core.explain.explanation import Explanation
from dac_core.models.tokens import word_spans
from dac_core.views import colours, html
from dac_core.views.highlights import highlighted_text, passage, section_starts, sign_colours, summary, weights_chart
from dac_core.views.words import listed, percent


def explanation_of(text, *, output="abstain", read=None):
    spans = word_spans(text)
    unread_from = int(spans[read, 0]) if read is not None and len(spans) > read else None
    starts, ends = spans[:read].T
    columns = {
        "start": starts,
        "end": ends,
        "word": np.array([text[start:end] for start, end in spans[:read]], dtype=object),
        "weight": np.resize([0.3, -0.1], len(starts)),
        "std_error": np.full(len(starts), 0.01),
        "stable": np.resize([True, False], len(starts)),
    }
    return Explanation("site", output, 100, 0, "exact", 0.5, 0.5, unread_from, columns)


PIECES = ["<1 mm", "<b>", "</div>", "&lt;", "**x**", "{0}", "{}", " ", "\n", "é", "node", ". Comment: ", '"', "2.5"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.integers(0, 6))
def test_a_report_is_shown_as_typed(text, read):
    shown = lxml_html.fromstring(str(highlighted_text(text, explanation_of(text, read=read))))
    assert shown.text_content() == text
    assert {element.tag for element in shown.iterdescendants()} <= {"mark", "span"}


def test_text_past_the_limit_is_marked_unread():
    text = "left upper lobe, wedge resection"
    shown = lxml_html.fromstring(str(highlighted_text(text, explanation_of(text, read=3))))
    assert shown.find_class("unread")[0].text == "wedge resection"
    assert [(mark.text, mark.get("class")) for mark in shown.iter("mark")] == [
        ("left", "stable"),
        ("upper", "unstable"),
        ("lobe", "stable"),
    ]


def test_sections_are_restored_only_where_line_breaks_were_lost():
    flat = "Left lung. GROSS DESCRIPTION: A lobe. See the comment: none. Final Diagnosis. Carcinoma."
    assert [flat[start : start + 5] for start in section_starts(flat)] == ["GROSS", "Final"]
    assert section_starts(flat.replace("A lobe.", "A lobe.\n")) == []


def test_doubt_has_one_colour_whichever_output_is_explained():
    assert sign_colours(explanation_of("a", output="abstain"))[0] == colours.ABSTAIN
    assert sign_colours(explanation_of("a", output="confidence"))[1] == colours.ABSTAIN


def test_a_table_escapes_its_cells_and_headers():
    shown = lxml_html.fromstring(str(html.table("<i>", {"<u>": ["<s>"]}, [["<a>", html.with_note("<p>", "<q>")]])))
    assert shown.text_content() == "<u><i><s><a><p><q>"


@pytest.mark.parametrize(
    ("share", "text"), [(1, "100.0%"), (0.99999, ">99.9%"), (0.00001, "<0.1%"), (0, "0.0%"), (float("nan"), "–")]
)
def test_a_percentage_never_rounds_exceptions_away(share, text):
    assert percent(share) == text


def test_lists_read_as_sentences():
    assert [listed(list("abc"[:count])) for count in range(4)] == ["", "a", "a and b", "a, b and c"]


def test_a_sought_word_is_marked_whatever_its_weight_and_where_the_model_does_not_read():
    text = "one lymph node, and a far node"
    shown = lxml_html.fromstring(highlighted_text(text, explanation_of(text, read=2), underlined=[(4, 14), (26, 30)]))
    assert shown.text_content() == text
    assert "".join(each.text_content() for each in shown.find_class("sought")) == "lymph nodenode"


@pytest.mark.parametrize(("samples", "said"), [(100, "100 samples were too few"), (10_000, "no word stands out")])
def test_too_few_samples_are_not_taken_for_a_report_without_telling_words(samples, said):
    text = "word " * 50
    noisy = explanation_of(text)
    noisy = replace(noisy, samples=samples, columns={**noisy.columns, "stable": np.zeros(50, dtype=bool)})
    assert summary(text, noisy, "").startswith(said)


def test_a_ranked_chart_states_its_order_since_a_browser_would_keep_the_last():
    assert weights_chart(explanation_of("zeta alpha zeta")).to_dict()["layer"][0]["encoding"]["y"]["sort"] == [
        "zeta",
        "alpha",
        "zeta (2)",
    ]


@pytest.mark.parametrize("number", [int, np.int64, np.int32])
@pytest.mark.parametrize(("start", "opens", "closes"), [(0, False, True), (200, True, True), (396, True, False)])
def test_a_passage_shows_where_it_was_cut_whatever_kind_of_number_places_it(number, start, opens, closes):
    shown = lxml_html.fromstring(passage("x" * 400, [(number(start), number(start + 4))])).text_content()
    assert (shown.startswith("… "), shown.endswith(" …")) == (opens, closes)
