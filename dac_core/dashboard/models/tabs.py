"""The tabs of a comparison."""

from dataclasses import dataclass
from functools import partial

import pandas as pd
import streamlit as st

from dac_core.dashboard.common import selection
from dac_core.dashboard.common.charts import clickable, show_chart
from dac_core.dashboard.common.pieces import download, list_reports, plain
from dac_core.dashboard.explorer.report_list import choose_report
from dac_core.models.contenders import OWN
from dac_core.reports.names import CodeNames
from dac_core.selective.paired import changes, changes_by
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.views import comparison as views
from dac_core.views import html, model_change
from dac_core.views.confusion import MOST_CODES, confusion_chart, confusions
from dac_core.views.highlights import highlighted_text
from dac_core.views.words import task_title
from dac_core.workflows.compare.opening import Comparison


@dataclass(frozen=True)
class ComparedPair:
    """What the tabs look at: two of a comparison's models, on one task and split."""

    comparison: Comparison
    subject: str
    reference: str
    task: str
    split: str
    names: CodeNames

    @property
    def results(self) -> views.Results:
        return self.comparison.results(self.task, self.split)

    def label(self, code: str) -> str:
        return self.names.label(self.task, code)


def scores_tab(pair: ComparedPair) -> None:
    show_chart(views.models_chart(pair.results), "model-curves")
    st.caption("Higher is better. A dot marks the threshold that met the target on other reports: here it may not.")
    st.html(views.measures_table(pair.results, pair.reference))
    st.caption(
        "**Right** is the share of reports coded rightly (micro F). **Mean F** weighs every code the same (macro F), "
        f"and **rare** codes have fewer than {views.RARE_BELOW} training reports. **Mean risk** is the share of wrong "
        "answers, averaged over all thresholds. Each has its 95% interval, and its difference in points from "
        f"{plain(views.in_sentence(pair.reference))}. A marked difference is unlikely to be chance, though among many "
        "a few will be."
    )
    download(lambda: views.measures_frame(pair.results, pair.reference, pair.task), "models")


def changes_tab(pair: ComparedPair) -> None:
    paired = pair.comparison.paired(pair.subject, pair.reference, [pair.task], pair.split)
    opening = f"On {pair.task}, in place of {views.in_sentence(pair.reference)}, {views.in_sentence(pair.subject)}"
    st.markdown(f"{plain(opening)} {model_change.changes_sentence(changes(paired))}")
    changed = paired[paired["correct"] != paired["before"]]
    if changed.empty:
        return
    for group, title in model_change.GROUP_TITLES.items():
        if group in paired and paired[group].any():
            table = changes_by(paired, group)
            shown = model_change.most_changed(table, partial(pair.names.label, group))
            st.html(model_change.as_html(model_change.changes_table(shown, title)))
            download(table.reset_index(names=group), f"changes-by-{group}", f"Download all {title.lower()}s")
    kinds = {"broken": changed.index[changed["before"]], "fixed": changed.index[changed["correct"]]}
    titles = {kind: f"{kind.capitalize()} ({len(rows):,})" for kind, rows in kinds.items() if len(rows)}
    _show_reports(pair, kinds[selection.switch("Reports", "change", titles)])


def confusion_tab(pair: ComparedPair) -> None:
    judged = pair.results[pair.subject].judged
    cells = confusions(judged)
    clickable(
        confusion_chart(cells, pair.label),
        "confusion",
        lambda cell: selection.remember(cell=f"{cell['truth']}>{cell['predicted']}"),
    )
    st.caption(
        f"The true codes with most mistakes, up to {MOST_CODES}. Each row adds up to all of a code's reports: blue is "
        "right, pink wrong. Click a cell to read them."
    )
    download(cells, "confusions")
    mistakes_first = cells.loc[(cells["truth"] == cells["predicted"]).sort_values(kind="stable").index]
    titles = {
        f"{truth}>{coded}": f"{pair.label(truth)}, coded as {pair.label(coded)} ({reports:,})"
        for truth, coded, reports, _ in mistakes_first.itertuples(index=False)
    }
    cell = selection.choose("Reports of", "cell", titles)
    _show_reports(pair, judged.index[judged["truth"] + ">" + judged["predicted"] == cell])


def abstention_tab(pair: ComparedPair) -> None:
    if "multitask" not in pair.results or not (pair.subject == "dac" or pair.subject.startswith(OWN)):
        st.info("Choose a network that abstains as the model. The comparison needs the plain multitask network too.")
        return
    rows = {}
    for task in pair.comparison.splits[pair.split]:
        results = pair.comparison.results(task, pair.split)
        rows[task_title(task)] = views.abstention_rates(results[pair.subject].judged, results["multitask"].judged)
    titles = list(rows[task_title(pair.task)])
    groups = {views.model_title(pair.subject): titles[:3], "Plain multitask network: right": titles[3:]}
    st.html(html.table("", groups, [[task, *map(html.rate_cell, rates.values())] for task, rates in rows.items()]))
    st.caption(
        "The first paper's Table 1, under the network's own rule. If the plain network does as well on the retained "
        "reports, the gain comes from setting hard reports aside. If it does as well on its own surest, a threshold on "
        "confidence sets them aside as well. Intervals are exact, at 95%."
    )
    flat = [{"task": task, "measure": name, **rate.as_json()} for task in rows for name, rate in rows[task].items()]
    download(pd.DataFrame(flat), "abstention")


def _show_reports(pair: ComparedPair, rows: pd.Index) -> None:
    judged = pair.results[pair.subject].judged
    codes = {"True code": judged["truth"]}
    codes |= {views.model_title(model): result.judged["predicted"] for model, result in pair.results.items()}
    listing = pd.DataFrame(codes).loc[rows].map(pair.label).assign(Confidence=judged["confidence"])
    listing.insert(0, "Report", judged["report_id"])
    report = choose_report(rows, lambda some: listing.loc[some], name="compared")
    of_open_study = any(model.startswith(OWN) for model in pair.results)
    if of_open_study and st.button("See which words drove the active model", icon=":material/manage_search:"):
        list_reports(batch=TRAINING_BATCH, task=pair.task, report=str(report))
    with st.container(border=True, height=320):
        st.html(highlighted_text(pair.comparison.text(report)))
