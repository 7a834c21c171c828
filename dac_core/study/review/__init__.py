"""The review of a batch: its frozen queue, the log of decisions, worksheets and the final codes."""
