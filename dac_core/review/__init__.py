"""The rules of review: queues, the blind audit, worksheets and the final codes."""
