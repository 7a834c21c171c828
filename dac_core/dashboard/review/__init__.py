"""The Review queue page."""
