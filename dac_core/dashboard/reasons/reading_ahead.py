"""Getting the Abstention reasons page, and then its slowest tabs, ready while the user reads something else."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import Focus, finder_of, opening_view
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.store.study import StudyFolder

# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


def read_ahead(view: View) -> None:
    """Only from what the study's cache has: merely opening a study starts no long work, and writes nothing."""
    if view.policy is view.saved_policy:
        _start(view.study, view.batch, view)


def read_tabs_ahead(focus: Focus) -> None:
    """For the first focus alone: work in the background slows each click that it overlaps."""
    _start_tabs(focus.view.study, focus.view.batch, focus)


@cached(8)
def _start(study: StudyFolder, batch: str, _view: View) -> None:
    _READER.submit(lambda: _find_reasons(Focus(_view, *opening_view(_view))))


@cached(8)
def _start_tabs(study: StudyFolder, batch: str, _focus: Focus) -> None:
    view, task = _focus.view, _focus.task
    _READER.submit(_find_reasons, replace(_focus, site=ALL_SITES))
    for kind in ("class", view.policy.doubt_output(task)):
        _READER.submit(view.top_words, task, kind)


def _find_reasons(focus: Focus) -> None:
    if finder_of(focus.view.study).has_tested(focus.view.batch, focus.rows):
        focus.reasons()
