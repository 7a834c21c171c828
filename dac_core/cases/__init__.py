"""Tumors: which reports are of one, what its codes are, and its record for a registry."""
