"""A change of model in words, tables and a chart, for the page and the commands alike."""

from collections.abc import Callable

import altair as alt
import pandas as pd
from markupsafe import Markup

from dac_core.selective.paired import Changes
from dac_core.triage.certification import Certificate, Shortfall
from dac_core.triage.policy import OWN_POLICY
from dac_core.views import colours, html
from dac_core.views.guarantee import promise, shortfall_lines
from dac_core.views.words import counted, fraction, percent

GROUP_TITLES = {"site": "Site", "registry": "Lab"}
NIGHTS_NOTE = (
    "Checked reports have a reviewer's code or a label of their own, and are of patients that retraining never saw. "
    "Reviewed ones were mostly held back, so they are harder than the rest. A model is too sure of what it has learnt."
)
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


def prospect_sentence(found: Certificate | Shortfall | None, name: str) -> str:
    if found is None:
        return f"No certified policy is active, so model {name} would follow its own rule, with no guarantee."
    if isinstance(found, Shortfall):
        return " ".join([f"Model {name} can't keep the active policy's promise.", *shortfall_lines(found)])
    coverage = found.evidence.coverage
    return (
        f"Model {name} is certified. {promise(found.goal)} It codes {fraction(coverage)} calibration reports "
        f"({percent(coverage.value)})."
    )


def refusal(shortfall: Shortfall, name: str, active: str) -> str:
    return (
        f"{prospect_sentence(shortfall, name)} Model {active} stays active. To switch all the same, first certify a "
        f"lower accuracy for model {active}."
    )


def p_text(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.2g}"


def changes_sentence(found: Changes) -> str:
    """Markdown that follows a model's name."""
    judgement = {1: "a clear gain", -1: "a clear loss", 0: "which chance could explain"}[found.sign]
    return (
        f"fixes **{found.fixed:,}** and breaks **{found.broken:,}** of {counted(found.reports, 'report')}, "
        f"{judgement} (paired test, p {'' if found.p < 0.001 else '= '}{p_text(found.p)})."
    )


def most_changed(groups: pd.DataFrame, most: int, label: Callable[[str], str]) -> pd.DataFrame:
    """Of a ``changes_by`` table: the groups that lose or gain most, in its order and under their labels."""
    changed = groups[groups["fixed"] + groups["broken"] > 0]
    weight = changed["net"].abs() + (changed["fixed"] + changed["broken"]) / (changed["reports"].sum() + 1)
    shown = changed[changed.index.isin(weight.nlargest(most).index)]
    return shown.set_axis([label(group) if group else "Not given" for group in shown.index])


def changes_chart(groups: pd.DataFrame) -> alt.Chart:
    """Broken reports to the left and fixed ones to the right, for each of ``most_changed``."""
    data = groups.assign(group=groups.index, Fixed=groups["fixed"], Broken=-groups["broken"])
    data = data.melt(["group", "reports", "fixed", "broken", "p_holm"], ["Broken", "Fixed"], "change", "count")
    chart: alt.Chart = alt.Chart(data, height=alt.Step(24)).mark_bar()
    return chart.encode(
        alt.X("count:Q", title="Reports").axis(tickMinStep=1, format="d", labelExpr="abs(datum.value)"),
        alt.Y("group:N", title=None, sort=list(groups.index)).axis(labelLimit=260, maxExtent=260, labelOverlap=False),
        alt.Color("change:N", title=None)
        .scale(domain=["Broken", "Fixed"], range=[colours.WRONG, colours.ANSWER])
        .legend(orient="top"),
        tooltip=[
            alt.Tooltip("group:N", title="Group"),
            *(alt.Tooltip(f"{name}:Q", title=name.capitalize()) for name in ("reports", "fixed", "broken")),
            alt.Tooltip("p_holm:Q", title="p, allowing for all groups", format=".2~g"),
        ],
    )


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


def as_html(table: pd.DataFrame) -> Markup:
    """One of the tables of text here."""
    return html.table(table.columns[0], {"": list(table.columns[1:])}, table.to_numpy().tolist())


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
