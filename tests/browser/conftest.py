import json
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from benchmarks.browser import address_with_key, find_chromium, free_port, running

PATIENCE_MS = 60_000


@pytest.fixture(scope="session")
def browser(unavailable):
    from playwright.sync_api import expect, sync_playwright

    chromium = find_chromium()
    if not chromium:
        unavailable("needs Chromium on PATH, or its path in CHROMIUM")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        chosen = playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])
        # One context, so that its tabs share the cached scripts. Each tab is still a session of its own.
        context = chosen.new_context(viewport={"width": 1440, "height": 1400}, reduced_motion="reduce")
        context.set_default_timeout(PATIENCE_MS)
        yield context


@pytest.fixture
def page(browser):
    """A tab that fails its test if it shows a traceback, or asks for anything beyond this machine."""
    requested = []

    def note(request):
        requested.append(request.url)

    browser.on("request", note)
    tab = browser.new_page()
    tab.on("websocket", note)
    yield tab
    errors = [] if tab.is_closed() else tab.get_by_test_id("stException").all_inner_texts()
    browser.remove_listener("request", note)
    for each in browser.pages:
        each.close()
    assert errors == []
    assert {urlsplit(url).hostname for url in requested if not url.startswith(("data:", "blob:"))} <= {"127.0.0.1"}


@pytest.fixture(scope="session")
def serving(browser, tmp_path_factory):
    """``with serving(study) as url`` runs ``dac app``, gives the browser its key, and kills it at the end."""

    @contextmanager
    def serve(study=None, *, home=None, port=None):
        port, home = port or free_port(), home or tmp_path_factory.mktemp("home")
        with running("dac_core", "app", *([study] if study else []), "--port", port, port=port, home=home):
            browser.request.get(address_with_key(port, home))
            yield f"http://127.0.0.1:{port}"

    return serve


@pytest.fixture(scope="session")
def dashboard(serving, tmp_path_factory):
    """``dashboard(study)`` gives the address of the one shared server, where new tabs now open on that study."""
    home = tmp_path_factory.mktemp("home")

    def open_study(study):
        (home / "recent.json").write_text(json.dumps([str(study)]), encoding="utf-8")
        return url

    with serving(home=home) as url:
        yield open_study
