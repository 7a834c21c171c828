"""Scores, curves and certified thresholds: arrays in, arrays out."""
