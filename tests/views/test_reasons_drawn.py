import shutil
from functools import partial

import pytest
from lxml import html

from dac_core.reasons.abstentions import browsing_sites
from dac_core.reasons.causes.shares import reason_shares
from dac_core.store.manifest import TRAINING_BATCH
from dac_core.store.study import StudyFolder
from dac_core.triage.outcomes import triage
from dac_core.views.reasons import codes_sentence, reasons_summary, report_reasons_html, shares_chart
from dac_core.workflows.reasons import ReasonFinder, rows_needing_reasons


@pytest.fixture(scope="module")
def study(explained_study, tmp_path_factory):
    return StudyFolder(shutil.copytree(explained_study, tmp_path_factory.mktemp("drawn") / "study"))


@pytest.mark.parametrize("subject", ["abstained", "wrong"])
def test_every_sites_reasons_and_every_reports_evidence_can_be_drawn(study, subject):
    triaged = triage(study.explorable(), study.policies.find())
    wanted = {task: rows_needing_reasons(triaged, task, subject) for task in study.tasks}
    texts = study.texts(TRAINING_BATCH, triaged.scored.reports.index.tolist())
    passages = 0
    for task, table in ReasonFinder(study).of_stored(TRAINING_BATCH, triaged, wanted, subject).items():
        assert sorted(table.index) == sorted(wanted[task])
        for _, reports in table.groupby(browsing_sites(triaged.scored)):
            shares = reason_shares(reports)
            assert shares_chart(shares, subject).data["reports"].sum() == len(reports)
            assert reasons_summary(shares) + codes_sentence(reports, partial(study.names.label, task))
        for row in table.index:
            reason = table.loc[row]  # A row taken so has NumPy's numbers, not Python's.
            shown = html.fromstring(report_reasons_html({task: reason}, texts[row], subject))
            assert shown.find_class("dac-evidence")[0].text_content() == reason["evidence"]
            underlined = "".join(part.text_content() for part in shown.find_class("sought"))
            assert underlined == texts[row][reason["start"] : reason["end"]].replace("\r\n", "\n")
            passages += bool(underlined)
    assert passages
