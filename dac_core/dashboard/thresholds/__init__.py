"""The Thresholds page. Each tab draws itself, and gives the sentence for the top of the page."""
