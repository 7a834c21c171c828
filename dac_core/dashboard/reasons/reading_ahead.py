"""Getting the Abstention reasons page ready while the user reads another. It rests on millions of stored words."""

from concurrent.futures import ThreadPoolExecutor

from dac_core.dashboard.common.caching import cached
from dac_core.dashboard.common.view import View
from dac_core.dashboard.reasons.reason_panel import first_task, grouping_of
from dac_core.jobs.job import Job

# Its errors are left unread: the page meets them again, and shows them.
_READER = ThreadPoolExecutor(max_workers=1, thread_name_prefix="reading-ahead")


def read_ahead(view: View) -> None:
    """Not while a job adds explanations, each file of which would outdate the work."""
    if not Job(view.study.path).active:
        _start(view)


@cached(8)
def _start(view: View) -> None:
    _READER.submit(lambda: grouping_of(view, first_task(view), "abstained"))
