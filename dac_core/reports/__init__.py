"""Readers, codes and their names, and splits."""
