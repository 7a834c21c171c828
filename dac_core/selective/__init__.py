"""Scores, curves, policies and certification: arrays in, arrays out."""
