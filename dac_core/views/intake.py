"""The words, tables and charts of the nightly intake."""

from collections.abc import Mapping, Sequence
from datetime import datetime

import altair as alt
import pandas as pd

from dac_core.registry.nights import Intake, Lab, TakenBack
from dac_core.views import colours
from dac_core.views.review import local_time, policy_title
from dac_core.views.words import counted

NIGHTS_DRAWN = 60
_OUTCOMES = {
    "Coded automatically": colours.ANSWER,
    "Held": colours.ABSTAIN,
    "Set aside": colours.NEUTRAL,
    "Withdrawn": colours.WRONG,
    "Superseded": colours.SERIES[1],
}
_AGES = {"Under 2 days": 2, "2 to 6 days": 7, "1 to 4 weeks": 28, "1 to 3 months": 91, "Longer": float("inf")}
_FILES_LISTED = 50
WHAT_STAYS = (
    "What stays: a report that another intake brought too, reviewers' codes in the log, the words that a retrained "
    "model has learnt, and the record of an exported tumor until its withdrawal has been exported."
)


def intake_lines(number: int, intake: Intake) -> list[str]:
    counts = {
        "new": intake.new,
        "replacing an earlier version": intake.replaced,
        "unreadable": intake.unreadable - len(intake.bad_files),
        "sent again": intake.repeated,
    }
    found = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    refused = f"; {counted(len(intake.bad_files), 'file')} refused" if intake.bad_files else ""
    lines = [f"Intake {number}: {found or 'nothing new'}{refused}."]
    if intake.brought:
        lines.append(f"Under {policy_title(intake.policy)}: {outcome_words(intake)}.")
    if intake.recoded:
        lines.append(f"Coded again, as they now read otherwise: {counted(intake.recoded, 'earlier report')}.")
    if intake.in_unchanged_files:
        lines.append(f"Passed over, in files that haven't changed: {counted(intake.in_unchanged_files, 'report')}.")
    return [*lines, *intake.skipped, *intake.assumed, *([f"Warning: {intake.drift}"] if intake.drift else [])]


def outcome_words(intake: Intake) -> str:
    """They add up to what it brought."""
    return ", ".join(f"{count:,} {outcome.lower()}" for outcome, count in _outcomes(intake).items() if count)


def file_lines(intake: Intake) -> list[str]:
    lines = [
        *(f"Can't read {name}: {problem.rstrip('.')}." for name, problem in intake.bad_files.items()),
        *(f"Still being written, and left for the next intake: {name}" for name in intake.unfinished_files),
    ]
    more = len(lines) - _FILES_LISTED
    return lines[:_FILES_LISTED] + ([f"And {counted(more, 'more file')}."] if more > 0 else [])


def taken_back_sentence(number: int, taken_back: TakenBack) -> str:
    return (
        f"Intake {number} is taken back, and {counted(taken_back.reports, 'report')} removed from the study. Its files "
        f"won't bring them in again. {WHAT_STAYS}"
    )


def skipped_table(intakes: Mapping[int, Intake]) -> pd.DataFrame:
    """All that was skipped and has an id or a name, newest first."""
    rows = [
        (number, kind.replace("|", " "), name)
        for number, intake in reversed(list(intakes.items()))
        for kind, names in intake.skipped_names.items()
        for name in names
    ]
    return pd.DataFrame(rows, columns=["Intake", "Skipped", "Id or name"])


def nights_table(intakes: Mapping[int, Intake], taken_back: Mapping[int, TakenBack]) -> pd.DataFrame:
    """Newest first."""

    def remark(number: int, intake: Intake) -> str:
        if back := taken_back.get(number):
            return f"Taken back by {back.by}, {local_time(back.time)}. {back.reason}".strip()
        files = len(intake.bad_files) + len(intake.unfinished_files)
        remarks = {"Drift.": intake.drift, f"{counted(files, 'file')} not read.": files}
        return " ".join([*(text for text, applies in remarks.items() if applies), *intake.skipped])

    rows = [
        {
            "Intake": number,
            "Time": local_time(intake.time),
            "Brought": intake.brought,
            **_outcomes(intake),
            "New": intake.new,
            "Replaced": intake.replaced,
            "Unreadable": intake.unreadable - len(intake.bad_files),
            "Sent again": intake.repeated,
            "Remark": remark(number, intake),
            "Model": intake.model,
            "Policy": intake.policy,
        }
        for number, intake in reversed(list(intakes.items()))
    ]
    return pd.DataFrame(rows)


def nights_chart(intakes: Mapping[int, Intake]) -> alt.Chart:
    rows = [
        {"Intake": number, "Time": local_time(intake.time), "Outcome": outcome, "Reports": count, "place": place}
        for number, intake in list(intakes.items())[-NIGHTS_DRAWN:]
        for place, (outcome, count) in enumerate(_outcomes(intake).items())
    ]
    scale = alt.Scale(domain=list(_OUTCOMES), range=list(_OUTCOMES.values()))
    bars: alt.Chart = alt.Chart(pd.DataFrame(rows), height=280).mark_bar()
    return bars.encode(
        alt.X("Intake:O").axis(labelAngle=0, labelOverlap=True),
        alt.Y("Reports:Q").axis(tickMinStep=1, format=",d"),
        alt.Color("Outcome:N", scale=scale).legend(orient="top", title=None),
        alt.Order("place:Q"),
        tooltip=["Intake", "Time", "Outcome", "Reports"],
    )


def backlog_chart(backlog: Mapping[datetime, int], now: datetime) -> alt.Chart:
    counts = dict.fromkeys(_AGES, 0)
    for since, count in backlog.items():
        counts[next(age for age, days in _AGES.items() if (now - since).days < days)] += count
    data = pd.DataFrame(counts.items(), columns=["Waiting", "Tumors"])
    bars: alt.Chart = alt.Chart(data, height=280).mark_bar(color=colours.ABSTAIN)
    tumors = alt.X("Tumors:Q", title="Tumors in the queue").axis(tickMinStep=1, format=",d")
    return bars.encode(tumors, alt.Y("Waiting:N", sort=list(_AGES), title=None), tooltip=["Waiting", "Tumors"])


def backlog_sentence(backlog: Mapping[datetime, int], now: datetime) -> str:
    """In Markdown."""
    if not backlog:
        return "**Nothing waits** for review."
    days = (now - min(backlog)).days
    age = f"the oldest for **{counted(days, 'day')}**" if days else "none for a whole day yet"
    return f"Waiting for review: **{counted(sum(backlog.values()), 'tumor')}**, {age}."


def labs_table(labs: Sequence[Lab], last: Intake) -> pd.DataFrame:
    """The quiet ones first."""
    rows = []
    for lab in sorted(labs, key=lambda lab: (not lab.quiet, -lab.reports)):
        warning, latest = "quiet" if lab.quiet else "", last.labs.get(lab.name, 0)
        rows.append((lab.name, warning, latest, lab.reports, lab.nights, local_time(lab.last)))
    return pd.DataFrame(rows, columns=["Lab", "Warning", "Last intake", "All reports", "Nights", "Last sent"])


def lab_nights_table(intakes: Mapping[int, Intake]) -> pd.DataFrame:
    rows = [(number, local_time(one.time), *sent) for number, one in intakes.items() for sent in one.labs.items()]
    return pd.DataFrame(rows, columns=["Intake", "Time", "Lab", "Reports"])


def labs_chart(intakes: Mapping[int, Intake]) -> alt.Chart:
    recent = lab_nights_table(dict([pair for pair in intakes.items() if pair[1].labs][-NIGHTS_DRAWN:]))
    dots: alt.Chart = alt.Chart(recent, height=alt.Step(18)).mark_circle(color=colours.ANSWER, opacity=1)
    return dots.encode(
        alt.X("Intake:O").axis(labelAngle=0, labelOverlap=True),
        alt.Y("Lab:N", title=None).axis(labelLimit=220),
        alt.Size("Reports:Q").scale(range=[8, 170]).legend(orient="top"),
        tooltip=["Lab", "Intake", "Time", "Reports"],
    )


def _outcomes(intake: Intake) -> dict[str, int]:
    counts = (intake.automatic, intake.held, intake.set_aside, intake.withdrawn, intake.superseded)
    return dict(zip(_OUTCOMES, counts, strict=True))
