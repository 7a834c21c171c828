"""The commands that set and measure what is coded automatically: calibrate, evaluate, advise, rules and screen."""

from __future__ import annotations

import math
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from dac_core.cli.options import Columns, Labels, On, StudyPath, TextEncoding, comma_list, reading_options
from dac_core.cli.output import print_json, print_table, say, showing_progress
from dac_core.errors import InputError

if TYPE_CHECKING:
    from dac_core.store.study import StudyFolder
    from dac_core.triage.saved import SavedPolicy


def calibrate(
    study: StudyPath,
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE...]", help="More labelled reports to calibrate on. The study keeps them."),
    ] = None,
    tasks: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="The data items that must all be right; else a registry's fields."),
    ] = None,
    accuracy: Annotated[
        float | None, typer.Option(help="The least share of coded reports that must be right; else 0.95.")
    ] = None,
    coverage: Annotated[
        float | None, typer.Option(help="The share of reports to code, at the best accuracy that can be certified.")
    ] = None,
    confidence: Annotated[float | None, typer.Option(help="How sure that must be; else 0.95.")] = None,
    again: Annotated[
        bool, typer.Option("--again", help="Start from the active policy's goal and reports; options change it.")
    ] = False,
    without_site: Annotated[list[str] | None, typer.Option(metavar="SITE", help="Hold this site's reports.")] = None,
    without_lab: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Hold this lab's reports.")] = None,
    score: Annotated[
        Literal["margin", "confidence", "combined"] | None, typer.Option(help="Else the one that best finds errors.")
    ] = None,
    registry: Annotated[
        str | None, typer.Option(metavar="NAME", help="Certify for this lab or registry alone, on its own reports.")
    ] = None,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="What to save the policy as.")] = None,
    review_minutes: Annotated[float, typer.Option(help="How long a person takes to code a report.")] = 5,
    use: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only activate this saved policy; `model` is the model's own rule."),
    ] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Find the loosest threshold that certifies an accuracy, and save it as the active policy.

    If the accuracy is out of reach, the active policy stays as it was and the exit status is 1.
    """
    from dac_core.store.study import StudyFolder
    from dac_core.triage.certification import Goal, Shortfall, usual_accuracy
    from dac_core.triage.saved import check_name
    from dac_core.views.advice import alternatives_lines
    from dac_core.views.guarantee import shortfall_lines, tries_sentence
    from dac_core.workflows.batches import keep_labelled, read_labelled
    from dac_core.workflows.certify import certify_study, in_study_order, required_tasks

    folder = StudyFolder(study)
    if not 0 < review_minutes < math.inf:
        raise InputError(f"--review-minutes must be more than 0, not {review_minutes:g}.")
    if use is not None:
        if any((files, tasks, accuracy, confidence, score, registry, name, coverage, again, without_site, without_lab)):
            raise InputError("--use only switches to a saved policy. Leave it out to certify a new one.")
        folder.policies.activate(use)
        say(f"The active policy is now {use!r}.")
        if saved := folder.policies.saved(use):
            _describe(folder, saved, review_minutes)
        return
    active = folder.policies.saved() if again else None
    if again and active is None:
        raise InputError("--again repeats the active policy's goal, and no certified policy is active.")
    start = active.certificate.goal if active else Goal(required_tasks(folder))
    given: dict[str, Any] = {
        "tasks": None if tasks is None else tuple(comma_list(tasks)),
        "accuracy": usual_accuracy(coverage) if coverage and accuracy is None else accuracy,
        "confidence": confidence,
        "score": score,
        "registry": registry,
        "without_sites": (*start.without_sites, *(site.upper() for site in without_site or ())),
        "without_labs": (*start.without_labs, *(without_lab or ())),
        "coverage": coverage,
    }
    # Both are checked before the study keeps any file.
    goal = in_study_order(folder, replace(start, **{key: value for key, value in given.items() if value is not None}))
    if name is not None:
        check_name(name)
    batches = list(active.batches if active else ())
    if files:
        read = read_labelled(folder, files, **reading_options(column, labels, on, encoding=encoding))
        say(*read.account.lines())
        with showing_progress() as progress:
            title = ", ".join(path.name for path in files)
            batches.insert(0, keep_labelled(folder, read, goal.tasks, title=title, progress=progress))
        folder = folder.reopen()
    done = certify_study(folder, goal, batches=batches, name=name)
    if isinstance(done.result, Shortfall):
        say(*done.notes, *shortfall_lines(done.result), *alternatives_lines(done.alternatives))
        say(f"The active policy is still {folder.policies.active_name()!r}.")
    else:
        typer.echo(f"Certified, and now the active policy: {done.result.name}")
        _describe(folder, done.result, review_minutes)
        say(*done.notes)
    say(tries_sentence(folder.policies.distinct_tries()))
    raise typer.Exit(1 if isinstance(done.result, Shortfall) else 0)


def _describe(folder: StudyFolder, saved: SavedPolicy, review_minutes: float) -> None:
    from dac_core.triage.evaluation import workload
    from dac_core.views.guarantee import policy_facts, promise, weak_goal_warning, workload_sentence

    if void := folder.policies.find(saved.name).void:
        say(f"Warning: {void}")
        return
    certificate = saved.certificate
    typer.echo(promise(certificate.goal))
    for title, fact in policy_facts(saved, folder.policies.retested(saved), folder.tasks, folder.rules).items():
        typer.echo(f"  {title}: {fact}")
    load = workload(certificate.evidence.coverage, certificate.evidence.accuracy, review_minutes=review_minutes)
    typer.echo(workload_sentence(load, review_minutes, certificate.goal.accuracy))
    if warning := weak_goal_warning(certificate.goal):
        say(f"Warning: {warning} For 95%, write 0.95. To undo this, use --use model or another policy's name.")


def evaluate(
    study: StudyPath,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE...]", help="Labelled reports.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not tables.")] = False,
    policy: Annotated[str | None, typer.Option(metavar="NAME", help="A saved policy; else the active one.")] = None,
    column: Columns = None,
    encoding: TextEncoding = None,
    labels: Labels = None,
    on: On = None,
) -> None:
    """Measure accuracy and abstention on labelled reports, or on those that the study kept for testing."""
    import pandas as pd

    from dac_core.store.batches import truncation_lines
    from dac_core.store.study import StudyFolder
    from dac_core.views.guarantee import policy_phrase, rules_caveat
    from dac_core.views.words import RATE_TITLES, SPLIT_PHRASES, interval_text, percent
    from dac_core.workflows.batches import read_labelled
    from dac_core.workflows.evaluate import GIVEN_REPORTS, evaluate_study, flattery_warning

    folder = StudyFolder(study)
    chosen = folder.policies.find(policy)
    if files:
        read = read_labelled(folder, files, **reading_options(column, labels, on, encoding=encoding))
        say(*read.account.lines())
        evaluation = evaluate_study(folder, chosen, read.reports)
        say(*truncation_lines(evaluation.triaged[GIVEN_REPORTS].scored.reports["word_count"], folder.model.max_words))
        if warning := flattery_warning(folder, read.reports):
            say(f"Warning: {warning}")
    else:
        evaluation = evaluate_study(folder, chosen)
    if as_json:
        splits = {
            split: [{"tasks": row.tasks} | {name: rate.as_json() for name, rate in row.rates.items()} for row in rows]
            for split, rows in evaluation.both_tables.items()
        }
        print_json({"policy": chosen.name, "coding_rules": list(map(str, folder.rules)), "splits": splits})
        return
    for split, rows in evaluation.both_tables.items():
        coded, reports = evaluation.overall[split].answered, SPLIT_PHRASES.get(split, "reports")
        title = f"{coded.total:,} {reports}, {coded.count:,} coded automatically under {policy_phrase(chosen)}"
        cells = [[f"{percent(r.value)} of {r.total:,}\n{interval_text(r)}" for r in row.rates.values()] for row in rows]
        table = pd.DataFrame(cells, columns=list(RATE_TITLES.values()))
        table.insert(0, "Data items", [", ".join(row.tasks) for row in rows])
        print_table(table, title, "With exact 95% intervals. Retained reports are those that the model answers.")
    if folder.rules:
        typer.echo(rules_caveat(folder.rules))


def advise(
    study: StudyPath,
    coverage: Annotated[
        float | None, typer.Option(help="The share of reports that you wish to code, such as 0.75.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Write JSON, not sentences.")] = False,
) -> None:
    """List what would code more reports, the greatest gain first, each with its forecast. It changes nothing."""
    from dac_core.selective.sequence import check_shares
    from dac_core.store.study import StudyFolder
    from dac_core.views import advice as words
    from dac_core.views.guarantee import rules_caveat
    from dac_core.views.words import percent
    from dac_core.workflows.certify import advise_study
    from dac_core.workflows.reasons import ReasonFinder

    if coverage is not None:
        check_shares(coverage=coverage)
    folder = StudyFolder(study)
    outlook = advise_study(ReasonFinder(folder))
    table = words.advice_table(outlook.advice, folder.names, str(study), is_certified=outlook.is_certified)
    if as_json:
        about = {"policy": folder.policies.active_name(), "coding_rules": list(map(str, folder.rules))}
        print_json(about | {"coded": outlook.coded, "advice": table.to_dict("records")})
    else:
        typer.echo(words.outlook_sentence(outlook.coded, outlook.reports, outlook.advice))
        for row in table.to_dict("records"):
            freed, coded = percent(row["reports_freed"], 0), percent(row["forecast"], 0)
            typer.echo(f"\n{row['action']}\n  Frees {freed} of reports: about {coded} coded.")
            typer.echo(f"  Gives up: {row['gives_up']}\n  {row['command']}")
    if coverage is not None:
        say(words.wish_sentence(coverage, outlook.coded, table))
    if folder.rules:
        say(rules_caveat(folder.rules))


def rules(
    study: StudyPath,
    add: Annotated[
        list[str] | None, typer.Option(metavar="SITE:CODE=CODE", help="C61:8550=8140: at C61, 8550 counts as 8140.")
    ] = None,
    remove: Annotated[list[str] | None, typer.Option(metavar="SITE:CODE", help="Such as C61:8550.")] = None,
    log: Annotated[bool, typer.Option("--log", help="List every change, not the rules in force.")] = False,
) -> None:
    """List or change the coding rules. A rule says that at a site, one code counts as another."""
    from dac_core.reports.coding_rules import parse_rule
    from dac_core.store.study import StudyFolder
    from dac_core.views.advice import rule_sentence
    from dac_core.workflows.certify import change_rules

    folder = StudyFolder(study)
    if add or remove:
        folder = change_rules(folder, add=list(map(parse_rule, add or ())), remove=list(map(parse_rule, remove or ())))
    for change in folder.coding_rules.log() if log else ():
        typer.echo(f"{change.time:%Y-%m-%d %H:%M} UTC  {change.action}  {change.rule}")
    for rule in () if log else folder.rules:
        typer.echo(f"{rule}  {rule_sentence(rule, folder.names)}.")
    if not folder.rules:
        say(f"The study has no coding rule. To see whether one would help: dac advise {study}")
    if (add or remove) and (policy := folder.policies.find()).certified:
        again = f"dac calibrate {study} --again"
        say(f"Warning: {policy.void}" if policy.void else f"The policy {policy.name!r} still passes its test.")
        say(f"To find its threshold under these rules: {again}")


def screen(
    study: StudyPath,
    on: Annotated[bool, typer.Option("--on", help="Apply the rules, even if they don't fit the study.")] = False,
    off: Annotated[bool, typer.Option("--off", help="Apply none of them.")] = False,
    auto: Annotated[bool, typer.Option("--auto", help="Let the study's labelled reports decide.")] = False,
    terms: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The registry's own tumor terms: a CSV of term, code and site.")
    ] = None,
    no_terms: Annotated[bool, typer.Option("--no-terms", help="Remove the registry's own terms.")] = False,
) -> None:
    """Show or switch the diagnosis rules, which set aside what isn't reportable and hold what the text contradicts."""
    from dac_core.reports.files import Upload
    from dac_core.store.manifest import TRAINING_BATCH
    from dac_core.store.study import StudyFolder
    from dac_core.views.outcomes import state_sentence

    if on + off + auto > 1 or (terms and no_terms):
        raise InputError("Give at most one of --on, --off and --auto, and at most one of --terms and --no-terms.")
    folder = StudyFolder(study)
    if terms or no_terms:
        folder.diagnoses.set_terms(Upload(terms.name, terms.read_bytes()) if terms else None)
    if on or off or auto:
        folder.diagnoses.set_switch("on" if on else "off" if off else "auto")
    folder = folder.reopen()
    if on or auto or terms or no_terms:
        with showing_progress() as progress:
            folder.diagnoses.read_ahead(TRAINING_BATCH, progress)
    typer.echo(state_sentence(folder.diagnoses.switch, folder.diagnoses.fit))
    typer.echo(f"The registry's own terms: {len(folder.diagnoses.terms):,}.")
    if warning := folder.policies.find().void:
        say(f"Warning: {warning}")
