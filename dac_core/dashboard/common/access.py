"""The dashboard's key. Everyone on a machine can reach its ports, but only the owner can read the key's file."""

import hmac
import os
import secrets
from contextlib import suppress

from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from dac_core.files import write_text
from dac_core.locations import home

_KEY_BYTES = 32
_COOKIE_SECONDS = 400 * 24 * 3600  # the longest that browsers allow
_NO_TRACE = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_REFUSAL = """<!doctype html><title>DAC Explorer</title>
<body style="font: 1.1rem/1.5 system-ui; max-width: 36rem; margin: 5rem auto; color-scheme: light dark">
<h1>This dashboard needs its key</h1>
<p>It shows patient data. Open the address that <code>dac app</code> printed when it started, which ends in the key.
This browser will then remember it.</p>
<p>If you didn't start it, it is another person's: run <code>dac app</code> for your own.</p>"""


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
            return self._without_key(request)
        return self._app if is_known else HTMLResponse(_REFUSAL, 403, _NO_TRACE)

    def _without_key(self, request: HTTPConnection) -> RedirectResponse:
        response = RedirectResponse(request.url.remove_query_params("key"), 303, _NO_TRACE)
        response.set_cookie(self._cookie_name, self._cookie, _COOKIE_SECONDS, httponly=True, samesite="lax")
        return response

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
