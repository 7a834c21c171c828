import os
import subprocess
import sys
import zipfile
from pathlib import Path

import psutil
from playwright.sync_api import expect

ROOT = Path(__file__).parents[2]


def test_the_wheel_builds_and_opens_the_demo_outside_the_checkout(page, serving, tmp_path, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    where = [sys.executable, "-c", "from dac_core.locations import APP_ROOT; print(APP_ROOT)"]
    assert subprocess.check_output(where, text=True).startswith(str(tmp_path))

    with serving(home=tmp_path / "home") as url:
        try:
            page.goto(url)
            expect(page.get_by_role("progressbar").first).to_be_visible()
            expect(page.locator(".st-key-answer")).to_contain_text("of the test reports are coded", timeout=240_000)
            expect(page.get_by_text("Synthetic demo data")).to_be_visible()
            page.get_by_test_id("stSidebar").get_by_role("button", name="Cancel").click()
            expect(page.get_by_role("button", name="Explain the rest")).to_be_visible()
        finally:
            for process in psutil.process_iter(["cmdline"]):
                if str(tmp_path / "home" / "studies" / "demo") in (process.info["cmdline"] or ()):
                    process.kill()
