"""Positional LIME: masks, the two engines and the surrogate fit."""
