"""One message for whatever a format's library raises on a damaged file."""

from collections.abc import Iterator
from contextlib import contextmanager

from dac_core.errors import DacError, InputError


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
