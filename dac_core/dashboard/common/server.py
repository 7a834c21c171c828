"""Starting Streamlit so that patient data stays on this machine."""

import os
import signal
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import streamlit as st
import typer
from streamlit.web import cli

from dac_core.errors import InputError
from dac_core.files import write_text
from dac_core.jobs.job import clear_killed_jobs
from dac_core.locations import APP_ROOT, home

ADDRESS = "127.0.0.1"
STUDY_VARIABLE = "DAC_STUDY"


def serve(study: Path | None, port: int | None) -> None:
    """Run the dashboard until it is stopped."""
    arguments = ["run", str(APP_ROOT / "app.py"), *_private_flags()]
    if port is not None:
        _check_free(port)
        arguments.append(f"--server.port={port}")
    if study is not None:
        os.environ[STUDY_VARIABLE] = str(study)
    clear_killed_jobs()
    # The server shuts down, and then passes the signal on. Being stopped is how this command ends, not a failure.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, lambda *_: sys.exit())
    cli.main(arguments, prog_name="dac app")


@asynccontextmanager
async def announcing(key: str, _app: st.App) -> AsyncIterator[None]:
    """The server's lifespan, which starts once its port is settled."""
    address = f"http://{st.get_option('server.address')}:{st.get_option('server.port')}/?key={key}"
    typer.echo(f"The dashboard is at {address}\nWhoever has this address can read your reports. Ctrl+C stops it.")
    if not st.get_option("server.headless"):
        # The browser's command line is there for every user to see, so it gets an owner-only page that leads on.
        page = home() / "open-dashboard.html"
        write_text(page, f'<meta http-equiv="refresh" content="0; url={address}"><a href="{address}">DAC Explorer</a>')
        threading.Thread(target=webbrowser.open, args=(page.as_uri(),), daemon=True).start()
    yield


def _private_flags() -> list[str]:
    """The privacy settings again as flags, which outrank the environment as the file does not."""
    config = tomllib.loads((APP_ROOT / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    return [
        f"--{section}.{name}={str(item).lower()}"
        for section in ("server", "browser", "client", "logger")
        for name, value in config[section].items()
        for item in (value if isinstance(value, list) else [value])
    ]


def _check_free(port: int) -> None:
    try:
        socket.create_server((ADDRESS, port)).close()
    except OSError as error:
        raise InputError(f"Port {port} is not free. Choose another with --port.") from error
