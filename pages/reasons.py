"""Why is this site's work held, and what can be done about it?"""

import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.pieces import answer, lead_on
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.reasons.advice_panel import show_advice, show_disagreements
from dac_core.dashboard.reasons.focus import choose_focus, count_sentence, fill_in
from dac_core.dashboard.reasons.reasons_panel import show_labelling, show_labs, show_reasons
from dac_core.dashboard.reasons.words_panel import show_words

view = current_view()
# The last tab has two views, and goes by the name of the one that is open.
words = "discover" if selection.recall("view") == "discover" else "keywords"
tabs = {
    "reason": ("Reasons", show_reasons),
    "disagreements": ("Coding disagreements", show_disagreements),
    "label": ("What to label next", show_labelling),
    "labs": ("By lab", show_labs),
    words: ("Words", show_words),
}

top, advice = st.container(), st.container()
focus = choose_focus(view)
titles = {name: title for name, (title, _) in tabs.items()}
shown = selection.switch("View", "view", titles, label_visibility="collapsed", width="stretch")
sentence = tabs[shown][1](focus)
answer(f"{count_sentence(focus)} {sentence}", top)

lead_on("reports", "Which words drove this decision?")
with advice:
    show_advice(view)
if shown in ("reason", "label", "labs"):
    fill_in(focus)
