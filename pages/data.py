"""How do I use my own reports?"""

import streamlit as st

from dac_core.dashboard.common.pieces import answer, showing_errors
from dac_core.dashboard.common.selection import tabs
from dac_core.dashboard.common.shell import current_view
from dac_core.dashboard.data.studies import add_a_batch, describe_study, job_card, open_another_study, show_jobs
from dac_core.dashboard.data.training import train_a_study

view = current_view()
answer(
    "Train a study on your own labelled reports, or add new reports to this one to have them coded. "
    "They stay on this computer."
)

jobs = st.container()
train, add, this, other = tabs("data", ["Train a study", "Add a batch", "This study", "Open another study"])

# A job stands below the button that started it, where the user is looking. The others stand at the top.
started = None
with train, showing_errors():
    if started := train_a_study():
        job_card(started, view.study.path)
with jobs:
    show_jobs(view.study.path, besides=started)
with add, showing_errors():
    add_a_batch(view)
with this, showing_errors():
    describe_study(view)
with other, showing_errors():
    open_another_study()
