"""The Abstention reasons page."""
