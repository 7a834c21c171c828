"""The linear models that a network has to beat."""
