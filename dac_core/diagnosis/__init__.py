"""Reading what a pathology report states: its tumors, their codes, and whether a registry must report them."""
