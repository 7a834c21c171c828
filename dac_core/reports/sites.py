"""The site that a row of codes stands for."""

import pandas as pd


def sites_of(codes: pd.DataFrame) -> pd.Series:
    """The site that each row of codes stands for; empty where the tasks don't tell."""
    if "site" in codes:
        return codes["site"]
    if "subsite" in codes:
        return site_of_subsite(codes["subsite"])
    return pd.Series("", index=codes.index, dtype=str)


def at_sites(codes: pd.DataFrame, task: str) -> pd.Series:
    """Each row's code for a task after its site, as in "C50 8500"."""
    return sites_of(codes) + " " + codes[task]


def site_of_subsite(subsites: pd.Series) -> pd.Series:
    which, distinct = pd.factorize(subsites)
    return pd.Series(distinct.astype(str).str.replace(r"\..*", "", regex=True).take(which), index=subsites.index)
