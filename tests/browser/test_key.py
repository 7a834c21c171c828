"""Only a browser that has been given the key gets anything from the dashboard."""

import os
import signal
import sys
import time
from contextlib import closing
from http.client import HTTPConnection

import psutil
import pytest
from playwright.sync_api import expect

from benchmarks.browser import address_with_key, free_port, running
from dac_core.dashboard.common.server import owners_key
from dac_core.locations import APP_ROOT, home

STREAM = "/_stcore/stream"
WEBSOCKET = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}


def ask(port, path, headers=(), method="GET"):
    with closing(HTTPConnection("127.0.0.1", port, timeout=30)) as connection:
        connection.request(method, path, headers=dict(headers))
        response = connection.getresponse()
        response.body = response.read()
        return response


def listens_on(server):
    return {found.laddr.ip for found in psutil.Process(server.pid).net_connections() if found.status == "LISTEN"}


def test_a_page_that_is_run_by_itself_shows_no_data(browser, tmp_path):
    port, script = free_port(), APP_ROOT / "pages" / "reports.py"
    options = "--server.port", port, "--server.address", "127.0.0.1"
    with running("streamlit", "run", script, *options, port=port, home=tmp_path), browser.new_page() as page:
        page.goto(f"http://127.0.0.1:{port}")
        expect(page.get_by_test_id("stAlert")).to_contain_text("has no key", timeout=60_000)
        expect(page.get_by_test_id("stSidebar")).to_have_count(0)


def test_streamlit_run_serves_nothing_without_the_key(tmp_path):
    port = free_port()
    with running("streamlit", "run", APP_ROOT / "app.py", "--server.port", port, port=port, home=tmp_path) as server:
        assert listens_on(server) == {"127.0.0.1"}
        key = (tmp_path / "dashboard.key").read_text()
        welcome = ask(port, f"/reasons?key={key}&task=site")
        assert (welcome.status, welcome.headers["Location"]) == (303, f"http://127.0.0.1:{port}/reasons?task=site")
        assert "HttpOnly" in welcome.headers["Set-Cookie"]
        assert key not in welcome.headers["Set-Cookie"]
        known = {"Cookie": welcome.headers["Set-Cookie"].partition(";")[0]}
        forged = {"Cookie": known["Cookie"][:-1]}

        paths = {"/": 200, "/reports": 200, "/media/0.csv": 404, "/_stcore/metrics": 200, "/_stcore/host-config": 200}
        assert {path: ask(port, path, known).status for path in paths} == paths
        for stranger in ({}, forged):
            assert {ask(port, path, stranger).status for path in (*paths, "/?key=", "/?key=%C3%A9")} == {403}
            assert ask(port, STREAM, WEBSOCKET | stranger).status == 403
            assert b"needs its key" in ask(port, "/_stcore/upload_file/a/b", stranger, "PUT").body

        # A page on another port of this machine gets the cookie sent for it.
        origins = {f"http://127.0.0.1:{port}": 101, "http://127.0.0.1:9": 403, "null": 403}
        assert {one: ask(port, STREAM, WEBSOCKET | known | {"Origin": one}).status for one in origins} == origins
        for use, status in {"iframe": 403, "script": 403, "document": 200}.items():
            assert ask(port, "/", known | {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": use}).status == status
        assert ask(port, STREAM, WEBSOCKET | known | {"Host": "localhost"}).status == 101
        assert ask(port, STREAM, WEBSOCKET | known | {"Host": "rebound.invalid"}).status == 403


@pytest.mark.skipif(sys.platform != "linux", reason="stands a script in for the browser")
def test_the_owner_gets_in_with_no_step_and_again_after_a_restart(browser, trained_study, tmp_path, monkeypatch, capfd):
    opener, opened, port = tmp_path / "browser", tmp_path / "opened", free_port()
    opener.write_text(f'#!/bin/sh\necho "$@" > {opened}.part; mv {opened}.part {opened}\n')
    opener.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(opener))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("STREAMLIT_SERVER_ADDRESS", "127.0.0.2")
    command, url = ("dac_core", "app", trained_study, "--port", port), f"http://127.0.0.1:{port}"
    with browser.browser.new_context() as context:
        page = context.new_page()
        with running(*command, port=port, home=tmp_path, headless=False) as server:
            assert listens_on(server) == {"127.0.0.1"}
            page.goto(url)
            expect(page.get_by_role("heading")).to_have_text("This dashboard needs its key")
            while not opened.exists() and server.poll() is None:
                time.sleep(0.05)
            assert address_with_key(port, tmp_path) in capfd.readouterr().err
            key = (tmp_path / "dashboard.key").read_text()
            assert key not in opened.read_text() + " ".join(psutil.Process(server.pid).cmdline())
            page.goto(opened.read_text().strip())
            expect(page.get_by_text("Synthetic demo data")).to_be_visible()
            assert key not in page.url
            server.send_signal(signal.SIGINT)
            assert server.wait(30) == 0
            page.goto("about:blank")
        # A page's own address as the first request also makes Streamlit run that page without app.py.
        with running(*command, port=port, home=tmp_path):
            page.goto(f"{url}/thresholds")
            expect(page.locator(".st-key-answer")).to_contain_text("%")
            expect(page.get_by_test_id("stSidebar").get_by_role("link", name="Abstention reasons")).to_be_visible()


@pytest.mark.skipif(os.name == "nt", reason="Windows has no file modes")
def test_the_key_is_the_owners_alone_and_is_replaced_once_it_is_not():
    first, path = owners_key(), home() / "dashboard.key"
    assert (owners_key(), path.stat().st_mode & 0o777) == (first, 0o600)
    path.chmod(0o644)
    assert owners_key() != first
    path.write_text("")
    assert len(owners_key()) == 64
