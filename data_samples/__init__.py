"""Synthetic reports to try DAC Explorer on, and the generator that writes them."""
