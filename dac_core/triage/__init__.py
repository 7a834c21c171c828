"""What becomes of one report: coded, held or set aside, and why."""
