"""Getting the Abstention reasons page ready while the user reads something else."""

from concurrent.futures import ThreadPoolExecutor

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import Focus, opening_task
from dac_core.reasons.abstentions import ALL_SITES
from dac_core.store.study import StudyFolder

# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


def read_ahead(view: View) -> None:
    """Only from what the study's cache has: merely opening a study starts no long work, and writes nothing."""
    if view.policy is view.saved_policy:
        _start(view.study, view.batch, view)


@cached(8)
def _start(study: StudyFolder, batch: str, _view: View) -> None:
    _READER.submit(_read, _view)


def _read(view: View) -> None:
    focus = Focus(view, opening_task(view), ALL_SITES)
    if focus.untested.empty:
        focus.reasons(focus.sampled)
        for kind in ("class", view.policy.doubt_output(focus.task)):
            view.top_words(focus.task, kind)
