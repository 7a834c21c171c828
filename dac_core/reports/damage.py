"""The errors of a file that gives no reports."""

from collections.abc import Iterator
from contextlib import contextmanager

from dac_core.errors import DacError, InputError

CUT_SHORT = "is cut short"
"""In each reason that more of the file would mend, so that an intake can tell one that is still being written."""


@contextmanager
def reading(what: str) -> Iterator[None]:
    """Parsers document no complete list of their errors: a damaged workbook alone can raise a dozen kinds."""
    try:
        yield
    except (DacError, MemoryError, ImportError):
        raise
    except Exception as error:
        detail = str(error).partition("\n")[0][:200].rstrip(".") or type(error).__name__
        raise InputError(f"the file is damaged, or is not {what} ({detail})") from error


class NoPathologyError(InputError):
    """The file is sound and has no report of its own, like the observations of a bulk export."""
