"""Getting the Abstention reasons page ready while the user reads another."""

from concurrent.futures import ThreadPoolExecutor

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.focus import Focus, finder_of, opening_view
from dac_core.store.study import StudyFolder

# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


def read_ahead(view: View) -> None:
    """Only from what the study's cache has: merely opening a study starts no long work, and writes nothing."""
    if view.policy is view.saved_policy:
        _start(view.study, view.batch, view)


@cached(8)
def _start(study: StudyFolder, batch: str, _view: View) -> None:
    def fill() -> None:
        focus = Focus(_view, *opening_view(_view))
        if finder_of(study).has_tested(batch, focus.rows):
            focus.reasons()

    _READER.submit(fill)
