"""The Streamlit pieces: a folder a page, and those that all pages share."""
