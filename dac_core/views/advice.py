"""What to do about a study that lacks something."""

NO_TEST_REPORTS = (
    "Train it again with more reports that were labelled apart from any review queue. A fifth of those are kept for "
    "testing, unless your file itself says which reports to test on."
)
