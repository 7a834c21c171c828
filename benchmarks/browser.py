"""Chromium and a running dashboard, for the benchmarks and the browser tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path

_BROWSERS = ("chromium-headless-shell", "chromium", "google-chrome")  # the quickest first
_SECONDS_TO_START = 60


def find_chromium() -> str | None:
    return os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, _BROWSERS)), None)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def running(
    *arguments: object, port: int, home: str | Path, headless: bool = True
) -> Iterator[subprocess.Popen[bytes]]:
    """``python -m ARGUMENTS``, once it answers on the port. It is killed at the end, with no chance to tidy up."""
    command = [sys.executable, "-m", *map(str, arguments)]
    environment = {**os.environ, "DAC_HOME": str(home), "STREAMLIT_SERVER_HEADLESS": str(headless)}
    deadline = time.monotonic() + _SECONDS_TO_START
    with subprocess.Popen(command, env=environment, stdout=sys.stderr) as server:
        try:
            while not _answers(port):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError("The dashboard did not start.")
                time.sleep(0.02)
            yield server
        finally:
            server.kill()


def address_with_key(port: int, home: str | Path) -> str:
    return f"http://127.0.0.1:{port}/?key={(Path(home) / 'dashboard.key').read_text(encoding='ascii')}"


def _answers(port: int) -> bool:
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=_SECONDS_TO_START)) as connection:
        connection.request("GET", "/_stcore/health")
        return connection.getresponse().status == HTTPStatus.OK
    return False
