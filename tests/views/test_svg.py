import subprocess
import sys

from lxml import etree

DRAW = r"""
import sys
import altair as alt
import pandas as pd
from dac_core.views.charts import to_svg

odd = [*map(chr, range(32)), "\x7f", "\x85", "\u2028", "\ufffe", "\uffff", "<&\"'>", "\U0001f9ea" * 90]
labs = ["if", "constructor", *(f"Lab {number}{text}north" for number, text in enumerate(odd))]
chart = alt.Chart(pd.DataFrame({"lab": labs})).mark_point().encode(alt.Y("lab:N", sort=labs))
sys.stdout.buffer.write(to_svg(chart).encode())
"""


def test_no_name_ends_the_process_that_draws_it():
    svg = etree.fromstring(subprocess.check_output([sys.executable, "-c", DRAW]))
    labels = [text.text for text in svg.iter("{*}text")]
    assert labels[:3] == ["if", "constructor", "Lab 0\N{REPLACEMENT CHARACTER}north"]
    assert sum(label.startswith("Lab ") for label in labels) == 39
