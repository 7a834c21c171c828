"""Keyword counts, exact tests and discovery: tables in, tables out."""
