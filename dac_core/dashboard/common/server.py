"""Starting Streamlit so that patient data stays on this machine, and with its owner.

Everyone on a machine can reach its ports, but only the owner can read the file with the dashboard's key.
"""

import hmac
import os
import secrets
import signal
import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import streamlit as st
import typer
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose
from streamlit.web import cli

from dac_core.errors import InputError
from dac_core.files import write_text
from dac_core.jobs.job import clear_killed_jobs
from dac_core.locations import APP_ROOT, home

ADDRESS = "127.0.0.1"
STUDY_VARIABLE = "DAC_STUDY"
_KEY_BYTES = 32
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow
_NO_TRACE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_REFUSAL = """<!doctype html><title>DAC Explorer</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 5rem auto; color-scheme: light dark">
<h1>This dashboard needs its key</h1>
<p>It shows patient data. Open the address that <code>dac app</code> printed when it started, which ends in the key.
This browser will then remember it.</p>
<p>If you didn't start it, it is another person's: run <code>dac app</code> for your own.</p>"""


def serve(study: Path | None, port: int | None) -> None:
    """Run the dashboard until it is stopped."""
    arguments = ["run", str(APP_ROOT / "app.py"), *_private_flags()]
    if port is not None:
        try:
            socket.create_server((ADDRESS, port)).close()
        except OSError as error:
            raise InputError(f"Port {port} is not free. Choose another with --port.") from error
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


def owners_key() -> str:
    """The same at every start. One that others could read is replaced, and so is one that was deleted."""
    path = home() / "dashboard.key"
    with suppress(OSError, ValueError):
        key = bytes.fromhex(path.read_text(encoding="ascii"))
        # Windows has no such modes, and guards a user's data folder as a whole.
        if len(key) == _KEY_BYTES and (os.name == "nt" or not path.stat().st_mode & 0o077):
            return key.hex()
    write_text(path, new_key := secrets.token_hex(_KEY_BYTES))
    return new_key


class RequireKey:
    """ASGI middleware, before every page, websocket, upload and download. It trades the key for a cookie."""

    guards_this_server = False

    def __init__(self, app: ASGIApp, key: str) -> None:
        RequireKey.guards_this_server = True
        self._app, self._key = app, key
        # A browser keeps one set of cookies for all the ports of a host, so each key needs a name of its own.
        self._cookie_name, self._cookie = f"dac-{self._derived('name')[:12]}", self._derived("value")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._answer(scope)(scope, receive, send)

    def _answer(self, scope: Scope) -> ASGIApp:
        if scope["type"] == "lifespan" or scope["path"] == "/_stcore/health":
            return self._app
        request = HTTPConnection(scope)
        is_known = _same(request.cookies.get(self._cookie_name, ""), self._cookie) and not _is_from_elsewhere(request)
        if scope["type"] == "websocket":
            return self._app if is_known else WebSocketClose()
        key = request.query_params.get("key")
        if key is not None and (is_known or _same(key, self._key)):
            response = RedirectResponse(request.url.remove_query_params("key"), 303, _NO_TRACE)
            response.set_cookie(self._cookie_name, self._cookie, _COOKIE_SECONDS, httponly=True, samesite="lax")
            return response
        return self._app if is_known else HTMLResponse(_REFUSAL, 403, _NO_TRACE)

    def _derived(self, purpose: str) -> str:
        return hmac.new(self._key.encode(), purpose.encode(), "sha256").hexdigest()


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())


def _is_from_elsewhere(request: HTTPConnection) -> bool:
    """A browser adds the cookie for a page on any other port too, and Streamlit trusts those. A link is fine."""
    headers = request.headers
    if (origin := headers.get("origin")) and origin.partition("://")[2] != headers.get("host"):
        return True
    return headers.get("sec-fetch-site") in ("same-site", "cross-site") and headers.get("sec-fetch-dest") != "document"
