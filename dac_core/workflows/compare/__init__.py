"""Training several models on the same reports, and judging them side by side."""
