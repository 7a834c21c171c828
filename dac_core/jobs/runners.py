"""Where a job's pieces run: in this process, or on a Dask cluster.

Only the calling process writes to the study. A worker that dies has its piece done again, and results arrive in order,
so a cluster gives what a local run gives.
"""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Protocol, TypeVar

from dac_core.errors import DacError, InputError
from dac_core.models.cnn.classifier import Classifier
from dac_core.store.study import StudyFolder

Result = TypeVar("Result")

_SECONDS_TO_CONNECT = 10
_PIECES_PER_WORKER = 2


class Runner(Protocol):
    """Gives ``work(classifier, *piece)`` for each piece, in order, drawing on the pieces only a little ahead."""

    def __call__(self, work: Callable[..., Result], pieces: Iterable[tuple[Any, ...]], /) -> Iterator[Result]: ...


@contextmanager
def open_runner(study: StudyFolder, scheduler: str | None) -> Iterator[Runner]:
    """On the cluster at that address, if there is one. Its workers need no access to the study's folder."""
    if scheduler is None:
        yield lambda work, pieces: (work(study.classifier, *piece) for piece in pieces)
        return
    with _connect(scheduler) as client:
        with warnings.catch_warnings():
            # Dask advises scattering, but what is scattered dies with the workers that hold it, and a task is rerun.
            warnings.filterwarnings("ignore", "Sending large graph")
            classifier = client.submit(partial(_same, study.classifier), pure=False)
        yield partial(_run_on_cluster, client, classifier)


def _connect(scheduler: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask: install DAC Explorer with its extra, pip install ".[dask]".'
        ) from None
    try:
        return Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {scheduler}. Give its address as tcp://HOST:PORT.") from error


def _same(classifier: Classifier) -> Classifier:
    return classifier


def _run_on_cluster(
    client: Any, classifier: Any, work: Callable[..., Result], pieces: Iterable[tuple[Any, ...]], /
) -> Iterator[Result]:
    pending: deque[Any] = deque()
    for piece in pieces:
        # Wrapped, so that Dask doesn't search the reports for task keys.
        pending.append(client.submit(partial(_apply, work, piece), classifier, pure=False))
        while len(pending) > _PIECES_PER_WORKER * max(len(client.nthreads()), 1):
            yield _result(pending.popleft())
    while pending:
        yield _result(pending.popleft())


def _apply(work: Callable[..., Result], piece: tuple[Any, ...], classifier: Classifier) -> Result:
    return work(classifier, *piece)


def _result(future: Any) -> Any:
    try:
        return future.result()
    except DacError:
        raise
    except Exception as error:
        raise DacError(
            f"The cluster could not do the work ({type(error).__name__}: {error}). Check that its scheduler and "
            "workers run the same DAC Explorer and have enough memory, then run the command again."
        ) from error
