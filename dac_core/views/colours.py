"""One meaning a colour, from the Okabe-Ito palette, chosen to show on a light and on a dark page."""

ANSWER = "#2b8fd6"  # a correct or retained answer, and a word that supports one
ABSTAIN = "#e69f00"  # an abstention, and a word that casts doubt
WRONG = "#cc5f9b"
NEUTRAL = "#8a919b"

# For things that are only told apart, such as scores, splits and models.
SERIES = ("#009e73", "#8b72d8", "#d55e00", "#56b4e9", "#b3a715", NEUTRAL)


def translucent(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity:.2f})"
