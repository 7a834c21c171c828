"""The Abstention reasons page. Each view draws itself, and gives a sentence for the top of the page."""
