"""The built-in reasons. Their names are part of the public interface."""

from typing import NamedTuple

DAMAGED_TEXT = "damaged-text"
SEVERAL_TUMORS = "several-tumors"
METASTASIS = "metastasis"
LYMPH_NODE = "lymph-node"
HEDGED = "hedged"
NOT_STATED = "not-stated"
UNCLEAR = "unclear-diagnosis"
RARE_CODE = "rare-code"
RIVAL_CODES = "rival-codes"
UNFAMILIAR_WORDING = "unfamiliar-wording"
CONFLICT = "conflicting-codes"
CAUTIOUS = "cautious"
UNEXPLAINED = "unexplained"

CHOOSE_FROM_THE_TEXT = "Choose the code from the text, at the review desk"


class Description(NamedTuple):
    title: str
    meaning: str
    action: str


REASONS = {
    DAMAGED_TEXT: Description(
        "Damaged text", "The diagnosis has misread words, or can't be read.", "Ask the lab for text, not scans"
    ),
    SEVERAL_TUMORS: Description("Several tumors", "The report states more than one tumor.", "Abstract each tumor"),
    METASTASIS: Description("Metastasis", "The specimen is a metastasis, not the primary.", "Find the primary"),
    LYMPH_NODE: Description("Lymph-node specimen", "The tumor is in a lymph node.", "Find the primary"),
    HEDGED: Description(
        "Hedged diagnosis", "The pathologist is not sure.", "Decide at the review desk, or ask the lab"
    ),
    UNCLEAR: Description(
        "Unclear diagnosis",
        "The text gives no plain diagnosis of a reportable tumor.",
        "Decide whether it is reportable",
    ),
    NOT_STATED: Description("Not stated", "The report doesn't give this data item.", "Ask the lab for it"),
    RARE_CODE: Description("Rare code", "The model learned from few such reports, or none.", "Label more of this code"),
    RIVAL_CODES: Description(
        "Rival codes",
        "The wording has been coded in several ways, or fits two codes.",
        "Agree on one code for this wording with your registrars",
    ),
    UNFAMILIAR_WORDING: Description(
        "Unfamiliar wording", "The report is worded unlike the training reports.", "Label some of this lab's reports"
    ),
    "amended": Description("Amended diagnosis", "An addendum changes the diagnosis.", "Compare it with the diagnosis"),
    "unread-addendum": Description(
        "Addendum too far in", "An addendum lies past the words that the model reads.", "Read the addendum"
    ),
    "not-final": Description("Not final", "The lab may still change the report.", "Wait for the final report"),
    "not-current": Description(
        "Not current", "The lab has replaced or withdrawn the report.", "Use the current version, if there is one"
    ),
    "not-reportable": Description(
        "Not reportable", "The text states no reportable tumor.", "Code it under Set aside, if that is wrong"
    ),
    "void-policy": Description("Void policy", "The policy's test no longer passes.", "Certify again"),
    CONFLICT: Description(
        "Conflicting codes", "The model's codes contradict the text, or each other.", CHOOSE_FROM_THE_TEXT
    ),
    CAUTIOUS: Description(
        "Cautious model",
        "Text and model agree, but the model is not sure enough.",
        "Confirm the code at the review desk",
    ),
    UNEXPLAINED: Description("Unexplained", "None of the causes that were tried holds.", CHOOSE_FROM_THE_TEXT),
}


def describe(reason: str) -> Description:
    """Any other reason is one that the study's users have named."""
    own = Description(reason, "A reason that your registry has named.", "Follow your registry's rule for it")
    return REASONS.get(reason, own)
