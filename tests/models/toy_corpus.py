import numpy as np
import pandas as pd


def corpus(count, seed):
    """Every fifth report names no organ, so its site can't be known."""
    random = np.random.default_rng(seed)
    sites, sides = random.choice(["lung", "breast", "kidney"], count), random.choice(["left", "right"], count)
    organs = np.where(np.arange(count) % 5, sites, "unspecified")
    filler = [" ".join(random.choice(["tumor", "margin", "tissue", "seen"], 3)) for _ in range(count)]
    texts = [f"{side} {organ} {words} {organ} {side}" for side, organ, words in zip(sides, organs, filler, strict=True)]
    return pd.DataFrame({"text": texts, "site": sites, "side": sides})
