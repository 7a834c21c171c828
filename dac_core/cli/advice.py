"""``dac advise`` and ``dac rules``."""

import json
from typing import Annotated

import typer

from dac_core.cli.options import StudyPath
from dac_core.cli.output import say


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
    from dac_core.workflows.advice import advise_study
    from dac_core.workflows.reasons import ReasonFinder

    if coverage is not None:
        check_shares(coverage=coverage)
    folder = StudyFolder(study)
    outlook = advise_study(ReasonFinder(folder))
    table = words.advice_table(outlook.advice, folder.names, str(study), is_certified=outlook.is_certified)
    if as_json:
        about = {"policy": folder.policies.active_name(), "coding_rules": list(map(str, folder.rules))}
        typer.echo(json.dumps(about | {"coded": outlook.coded, "advice": table.to_dict("records")}, indent=1))
    else:
        typer.echo(words.outlook_sentence(outlook.coded, outlook.reports, outlook.advice))
        for row in table.to_dict("records"):
            typer.echo(f"\n{row['action']}")
            typer.echo(
                f"  Frees {percent(row['reports_freed'], 0)} of reports: about {percent(row['forecast'], 0)} coded."
            )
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
    from dac_core.workflows.advice import change_rules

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
