"""Known causes of doubt, planted in a report's text. Each comes in several forms, of which the dice choose one.

They are plain rules on the text, and use nothing of the diagnosis reader that the reasons rest on.
"""

import re
from collections.abc import Callable
from random import Random

_TUMOR = re.compile(
    r"\b(?:(?:invasive|infiltrating|papillary|serous|squamous|cell|clear|renal|ductal|duct|lobular|urothelial"
    r"|transitional|hepatocellular|endometrioid|malignant|chromophobe|thyroid|prostatic|mucinous)[ ,.\n]+)*"
    r"\w*(?:carcinoma|sarcoma|melanoma|blastoma|cytoma|glioma|seminoma|lymphoma|thymoma|thelioma)s?\b",
    re.IGNORECASE,
)
_ORGAN = re.compile(
    r"\b(?:breast|lung|kidney|renal|prostat\w+|thyroid\w*|colon\w*|bladder|liver|stomach|gastric|ovar\w+|uter\w+"
    r"|endometri\w+|brain|pancrea\w+|cervi\w+|testi\w+|skin|\w+ectomy)\b",
    re.IGNORECASE,
)
_SLIPS = {
    "i": "l1",
    "l": "1I",
    "o": "0c",
    "e": "co",
    "m": ["rn", "n"],
    "c": "eo",
    "n": ["ri", "u"],
    "a": "oe",
    "s": "5",
}
_OTHER_TUMORS = (
    ("Left kidney", "nephrectomy", "clear cell renal cell carcinoma"),
    ("Right breast", "lumpectomy", "invasive ductal carcinoma"),
    ("Thyroid", "thyroidectomy", "papillary thyroid carcinoma"),
    ("Sigmoid colon", "colectomy", "invasive adenocarcinoma"),
    ("Lung, right upper lobe", "lobectomy", "squamous cell carcinoma"),
    ("Urinary bladder", "cystectomy", "high grade urothelial carcinoma"),
    ("Skin of back", "excision", "malignant melanoma"),
)

Planting = Callable[[str, str, Random], str]  # from a text, the text of a report of another site, and dice


def misread(text: str, other: str, dice: Random) -> str:
    def slip(word: re.Match[str], rate: float) -> str:
        letters = list(word[0].lower())
        places = [at for at, letter in enumerate(letters) if letter in _SLIPS]
        for at in dice.sample(places, min(len(places), max(1, round(rate * len(letters))))):
            letters[at] = dice.choice(_SLIPS[letters[at]])
        return "".join(letters)

    def slipped(passage: re.Match[str]) -> str:
        return re.sub(r"[A-Za-z]{4,}", lambda word: slip(word, rate), passage[0])

    rate, form = dice.choice([0.1, 0.2]), dice.randrange(4)
    if form == 0:
        return re.sub(r"[A-Za-z]{5,}", lambda word: slip(word, rate) if dice.random() < 0.6 else word[0], text)
    if form == 1:  # Any letter, lost or replaced.
        return _ORGAN.sub(
            slipped, _TUMOR.sub(lambda term: re.sub(r"[A-Za-z]{6,}", lambda word: _typo(word[0], dice), term[0]), text)
        )
    return _TUMOR.sub(slipped, _ORGAN.sub(slipped, text) if form == 2 else text)


def _typo(word: str, dice: Random) -> str:
    at = dice.randrange(1, len(word) - 1)
    return word[:at] + dice.choice(["", "x", "~", " "]) + word[at + 1 :]


def second_tumor(text: str, other: str, dice: Random) -> str:
    organ, procedure, tumor = _absent_tumor(text, dice)
    first = _TUMOR.search(other)
    passage = other[max(first.start() - 150, 0) : first.end() + 150] if first else other
    return dice.choice(
        [
            f"{text}\nB. {organ}, {procedure}: {tumor}.",
            f"{organ.upper()}, {procedure.upper()}: {tumor.upper()}.\n{text}",
            f"{text} A second, separate primary tumor is present: {tumor} of the {organ.lower()}.",
            f"{text}\n{passage}",
            f"{text}\n{other}",
        ]
    )


def hedge(text: str, other: str, dice: Random) -> str:
    rival = _absent_tumor(text, dice)[2]
    form = dice.choice(
        [
            "atypical cells, suspicious for {term}",
            "favor {term}, cannot exclude {rival}",
            "{term} versus {rival}",
            "possible {term}; {rival} cannot be ruled out",
            "",
        ]
    )
    if not form:
        return f"{text} Comment: the findings are equivocal, and the differential diagnosis includes {rival}."
    return _TUMOR.sub(lambda term: form.format(term=term[0], rival=rival), text)


def deleted_diagnosis(text: str, other: str, dice: Random) -> str:
    if dice.random() < 0.5:
        return _TUMOR.sub("", text)
    kept = [part for part in re.split(r"(?<=[.\n])", text) if not _TUMOR.search(part)]
    return "".join(kept)


def metastasis(text: str, other: str, dice: Random) -> str:
    organ, _, rival = _absent_tumor(text, dice)
    host = dice.choice(["liver", "brain", "bone", "adrenal gland"])
    marked = _TUMOR.sub(r"metastatic \g<0>", text)
    return dice.choice(
        [
            marked,
            f"{host.title()}, biopsy: {_ORGAN.sub(host, marked)}",
            f"{text}\n{host.title()}, biopsy: metastatic carcinoma, primary site unknown.",
            f"{host.title()}, excision: metastatic {rival}, consistent with a {organ.lower()} primary.\n{text}",
        ]
    )


def _absent_tumor(text: str, dice: Random) -> tuple[str, str, str]:
    lower = text.lower()
    absent = [each for each in _OTHER_TUMORS if each[1] not in lower and " ".join(each[2].split()[-2:]) not in lower]
    return dice.choice(absent or _OTHER_TUMORS)


PLANTINGS: dict[str, Planting] = {
    "damaged-text": misread,
    "several-tumors": second_tumor,
    "hedged": hedge,
    "not-stated": deleted_diagnosis,
    "metastasis": metastasis,
}
