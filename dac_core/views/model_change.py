"""A change of model in words and tables, for the page and the commands alike."""

from collections.abc import Callable

import pandas as pd

from dac_core.selective.paired import Changes
from dac_core.triage.certification import Forecast, Shortfall
from dac_core.triage.policy import OWN_POLICY
from dac_core.triage.saved import SavedPolicy
from dac_core.views.guarantee import promise, shortfall_lines
from dac_core.views.words import counted, fraction, p_text, percent

GROUP_TITLES = {"site": "Site", "registry": "Lab"}
NIGHTS_NOTE = (
    "Checked reports have a reviewer's code or a label of their own, and are of patients that retraining never saw. "
    "Reviewed ones were mostly held back, so they are harder than the rest. A model is too sure of what it has learnt."
)
_GROUPS_SHOWN = 8
_NIGHT_TITLES = {
    "reports": "Reports",
    "learnt_from": "Learnt from",
    "coded_before": "Coded now",
    "coded": "Would be",
    "coded_differently": "Codes differ",
    "checked": "Checked",
    "fixed": "Fixed",
    "broken": "Broken",
}


def prospect_sentence(found: SavedPolicy | Forecast | None, name: str) -> str:
    if found is None:
        return f"No certified policy is active, so model {name} would follow its own rule, with no guarantee."
    if isinstance(found, Forecast):
        coded = f", and would then code about {percent(found.coded, 0)} of reports" if found.chance else ""
        return (
            f"Switching tests model {name} for the active policy's goal, which is one more try. By the tuning reports, "
            f"it has a chance of {percent(found.chance, 0)} to pass{coded}."
        )
    coverage = found.certificate.evidence.coverage
    return (
        f"Model {name} is certified. {promise(found.certificate.goal)} It codes {fraction(coverage)} calibration "
        f"reports ({percent(coverage.value)})."
    )


def refusal(shortfall: Shortfall, name: str, active: str) -> str:
    return (
        f"Model {name} can't keep the active policy's promise. {' '.join(shortfall_lines(shortfall))} Model {active} "
        f"stays active. To switch all the same, first certify a lower accuracy for model {active}."
    )


def changes_sentence(found: Changes) -> str:
    """Markdown that follows a model's name."""
    judgement = {1: "a clear gain", -1: "a clear loss", 0: "which chance could explain"}[found.sign]
    return (
        f"fixes **{found.fixed:,}** and breaks **{found.broken:,}** of {counted(found.reports, 'report')}, "
        f"{judgement} (paired test, p {'' if found.p < 0.001 else '= '}{p_text(found.p)})."
    )


def changes_table(changes: pd.DataFrame, corner: str) -> pd.DataFrame:
    """``Changes`` by data item or group, as text."""
    shares = {"Active right": "before", "Candidate right": "correct"}
    columns = {
        corner: changes.index,
        **{title: changes[name].map(percent) for title, name in shares.items() if name in changes},
        **{name.capitalize(): changes[name].map("{:,}".format) for name in ("reports", "fixed", "broken")},
        "Paired test, p": changes["p_holm" if "p_holm" in changes else "p"].map(p_text),
    }
    return pd.DataFrame(columns)


def most_changed(groups: pd.DataFrame, label: Callable[[str], str]) -> pd.DataFrame:
    """Of a ``changes_by`` table: the groups that lose or gain most, in its order and under their labels."""
    changed = groups[groups["fixed"] + groups["broken"] > 0]
    shown = changed[changed.index.isin(changed["net"].abs().nlargest(_GROUPS_SHOWN).index)]
    return shown.set_axis([label(group) if group else "Not given" for group in shown.index])


def models_table(models: pd.DataFrame) -> pd.DataFrame:
    """``list_models`` as text."""
    columns = {
        "Model": models["model"],
        "State": models["active"].map({True: "Active", False: "Not in use"}),
        "Preset": models["preset"],
        "Trained": models["trained"].dt.strftime("%Y-%m-%d"),
        "Learnt from": models["training_reports"].map(lambda count: counted(count, "report")),
        "Policy": models["policy"].replace(OWN_POLICY, "None certified"),
    }
    return pd.DataFrame(columns)


def nights_sentence(nights: pd.DataFrame, name: str, active: str) -> str:
    total = nights.drop(columns=["title", "date"]).sum()
    batches = "the latest batch" if len(nights) == 1 else f"the latest {len(nights)} batches"
    coded = counted(total["checked_and_coded"], "checked report")
    checked = f" Model {name} would code {coded}, {total['coded_wrongly']:,} wrongly." if total["checked"] else ""
    return (
        f"Of {counted(total['reports'], 'report')} in {batches}, model {name} would code {total['coded']:,} "
        f"automatically, and model {active} codes {total['coded_before']:,}. Where both do, they differ on "
        f"{total['coded_differently']:,}.{checked}"
    )


def nights_table(nights: pd.DataFrame) -> pd.DataFrame:
    """``recent_nights`` as text."""
    counts = nights[list(_NIGHT_TITLES)].map("{:,}".format).rename(columns=_NIGHT_TITLES)
    return pd.concat([nights["title"].rename("Batch"), counts], axis=1)
