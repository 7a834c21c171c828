from streamlit.testing.v1 import AppTest


def listing_page():
    import pandas as pd
    import streamlit as st

    from dac_core.dashboard.common.pieces import paged_table

    paged_table(range(st.session_state["items"]), lambda items: pd.DataFrame({"item": items}), "list")


def shown(items, page):
    app = AppTest.from_function(listing_page)
    app.session_state["items"], app.session_state["page-of-list"] = items, page
    assert not app.run().exception
    return app.dataframe[0].value["item"].tolist()


def test_the_pages_hold_every_item_once():
    assert [shown(201, page) for page in (1, 2, 3)] == [list(range(100)), list(range(100, 200)), [200]]


def test_a_list_that_shrank_under_its_page_still_shows_rows():
    assert shown(100, 2) == list(range(100))
    assert shown(200, 3) in (list(range(100)), list(range(100, 200)))
