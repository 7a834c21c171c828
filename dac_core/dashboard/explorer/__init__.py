"""The Report explorer page."""
