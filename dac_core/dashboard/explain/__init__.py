"""The Explain a report page."""
