"""What a registry has on record: versions of a report, tumors, review and export. Rules, with no SQL."""
