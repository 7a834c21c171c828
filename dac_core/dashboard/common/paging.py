"""A table of any length, of which the browser gets one page."""

import math
from collections.abc import Callable, Sequence
from typing import TypeVar

import pandas as pd
import streamlit as st

from dac_core.dashboard.common.pieces import download

Item = TypeVar("Item")

_ITEMS_A_PAGE = 100


def paged_table(items: Sequence[Item], listing: Callable[[Sequence[Item]], pd.DataFrame], name: str) -> None:
    """``listing`` makes the rows of some items. ``name`` must be unique on the page."""
    table, pages, first = st.container(), math.ceil(len(items) / _ITEMS_A_PAGE), 0
    with st.container(horizontal=True, vertical_alignment="center"):
        if pages > 1:
            first = (st.pagination(pages, key=f"page-of-{name}") - 1) * _ITEMS_A_PAGE
            st.caption(f"{first + 1:,} to {min(first + _ITEMS_A_PAGE, len(items)):,} of {len(items):,}")
        download(lambda: listing(items), name, "Download the whole table")
    table.dataframe(listing(items[first : first + _ITEMS_A_PAGE]), hide_index=True)
