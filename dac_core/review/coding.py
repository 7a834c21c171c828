"""The codes that a reviewer can choose from, and reading those that one types."""

from collections.abc import Mapping, Sequence

from dac_core.errors import InputError
from dac_core.reports.codes import NOT_REPORTABLE, read_label
from dac_core.reports.columns import RECOGNISED_TASKS, RESERVED_CLASSES
from dac_core.store.study import StudyFolder


def code_choices(study: StudyFolder, task: str) -> list[str]:
    """Every named code and every class of the model. A histology comes with its behavior, if that is a task too."""
    named = {code for its_task, code in study.names.names if its_task == task}
    classes = set(study.model.classes[task]) - {NOT_REPORTABLE}
    if task != "histology":
        return sorted(named | classes)
    bare = {code.partition("/")[0] for code in named}
    return sorted(named | (classes - bare) if "behavior" in study.tasks else bare | classes)


def code_named(study: StudyFolder, task: str, typed: str) -> str:
    """The one code that has this name, or these words in its name. What reads as a code is given back as typed."""
    if read_label(task, typed) is not None:
        return typed
    words = typed.casefold().split()
    names = {code: study.names.name(task, code).casefold() for code in code_choices(study, task)}
    exact = [code for code, name in names.items() if name.split() == words]
    found = exact or [code for code, name in names.items() if all(word in name for word in words)]
    if len(found) > 1:
        raise InputError(
            f"'{typed[:40]}' fits {len(found)} {task} codes. Choose one from the list with the arrow keys."
        )
    return found[0] if found else typed


def read_code(study: StudyFolder, task: str, typed: str) -> dict[str, str]:
    """The study's codes that one cell states: C509 gives a subsite and a site, and 8500/3 a behavior too."""
    stated = read_label(task, typed)
    if stated is None or not all(_exists(study, *pair) for pair in stated):
        raise InputError(f"'{typed[:40]}' is not a {task} code.")
    codes = {its_task: code for its_task, code in stated if its_task in study.tasks}
    if stated and task not in codes:
        raise InputError(f"'{typed[:40]}' is not a whole {task} code.")
    if codes and task not in RECOGNISED_TASKS:
        same = (name for name in study.model.classes[task] if name.casefold() == codes[task].casefold())
        codes[task] = codes[task] if codes[task] in study.model.classes[task] else next(same, codes[task])
    return codes


def read_codes(study: StudyFolder, typed: Mapping[str, str]) -> dict[str, str]:
    """One report's codes, without the blank ones. They must not contradict each other."""
    codes: dict[str, str] = {}
    stated_by: dict[str, str] = {}
    for task, cell in typed.items():
        for its_task, code in read_code(study, task, cell).items():
            if codes.setdefault(its_task, code) != code:
                raise InputError(f"The {stated_by[its_task]} and the {task} {cell} contradict each other.")
            stated_by[its_task] = f"{task} {cell}"
    if NOT_REPORTABLE in codes.values() and len(set(codes.values())) > 1:
        raise InputError(f"A report has either codes or is {NOT_REPORTABLE}, not both.")
    return {task: codes[task] for task in study.tasks if task in codes}


def with_code(study: StudyFolder, codes: Mapping[str, str], task: str, typed: str) -> dict[str, str]:
    """A draft after one field is changed. What the new code implies follows, and a subsite outside the site goes."""
    changed = {**codes, task: "", **read_code(study, task, typed)}
    subsite = changed.get("subsite", "")
    if task == "site" and changed["site"] and subsite and not subsite.startswith(changed["site"]):
        changed["subsite"] = ""
    return {name: code for name, code in changed.items() if code}


def check_complete(codes: Mapping[str, str], required: Sequence[str]) -> None:
    if missing := [task for task in required if task not in codes]:
        raise InputError(f"A code is missing for: {', '.join(missing)}.")


def _exists(study: StudyFolder, task: str, code: str) -> bool:
    if task not in ("site", "subsite"):
        return code.casefold() not in RESERVED_CLASSES
    return code == NOT_REPORTABLE or (task, code) in study.names.names or code in study.model.classes.get(task, ())
