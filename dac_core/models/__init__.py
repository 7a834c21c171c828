"""What turns a report's text into scores: one protocol, and the models that follow it."""
