"""Why a report is held, or coded wrongly: one main reason for each, with evidence and something to do."""
