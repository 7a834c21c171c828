"""The dashboard: ``dac app``, or ``streamlit run app.py``.

Streamlit imports this file once, to start the server, and then runs it as a script each time that it draws a page.
"""

import streamlit as st

if __name__ != "__main__":
    from functools import partial

    from starlette.middleware import Middleware

    from dac_core.dashboard.common.server import RequireKey, announcing, owners_key

    key = owners_key()
    app = st.App(__file__, middleware=[Middleware(RequireKey, key=key)], lifespan=partial(announcing, key))
else:
    from dac_core.dashboard.common.shell import run

    run(
        [
            st.Page("pages/overview.py", title="Overview", icon=":material/dashboard:", default=True),
            st.Page("pages/thresholds.py", title="Thresholds", icon=":material/tune:"),
            st.Page("pages/reasons.py", title="Abstention reasons", icon=":material/help:"),
            st.Page("pages/reports.py", title="Report explorer", icon=":material/manage_search:"),
            st.Page("pages/explain.py", title="Explain a report", icon=":material/ink_highlighter:"),
            st.Page("pages/intake.py", title="Intake", icon=":material/move_to_inbox:"),
            st.Page("pages/review.py", title="Review queue", icon=":material/checklist:"),
            st.Page("pages/models.py", title="Models", icon=":material/leaderboard:"),
            st.Page("pages/data.py", title="Data", icon=":material/database:"),
        ]
    )
