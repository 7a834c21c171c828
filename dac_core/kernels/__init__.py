"""Compiled loops and the thread pool that runs them."""
