"""Figures and HTML from tables."""
