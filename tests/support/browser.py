"""`dreamlab lab` in a process of its own, and Chromium on it."""

import os
import secrets
import shutil
import subprocess
import time
from contextlib import contextmanager

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.world import command, free_port

# Generous, since a first model call waits for litellm's import.
PATIENCE_MS = 90_000


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Workbench:
    """Keeps what the page asked of any other server, and what its scripts threw."""

    def __init__(self, browser, url, token):
        self.url, self.token = url, token
        self.outside_requests, self.dialogs = [], []
        self.page = browser.new_page(viewport={"width": 1280, "height": 900})
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("dialog", self._dialog)
        self.page.route(lambda asked: not asked.startswith(url), self._refuse)

    def open(self, notebook="", panels=1):
        path = f"lab/tree/notebooks/{notebook}.ipynb" if notebook else ""
        self.page.goto(f"{self.url}/{path}?token={self.token}")
        expect(self.panels).to_have_count(panels)

    @property
    def panels(self):
        return self.page.locator(".dl-panel").filter(visible=True)

    def _dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.dialogs.append(dialog.message)
        dialog.accept()

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()


@contextmanager
def workbench(browser, home):
    port, token = free_port(), secrets.token_hex(16)
    own = {f"JUPYTER_{name}_DIR": str(home.parent / name) for name in ("CONFIG", "RUNTIME")}
    server = subprocess.Popen(
        command(home, "lab", "--no-browser", "--allow-root", f"--port={port}"),
        env=os.environ | own | {"JUPYTER_TOKEN": token},
        stderr=(home.parent / "jupyter.log").open("w"),
    )
    try:
        url = f"http://127.0.0.1:{port}"
        while not _answers(url):
            assert server.poll() is None, (home.parent / "jupyter.log").read_text()
            time.sleep(0.2)
        bench = Workbench(browser, url, token)
        yield bench
        bench.page.close()
    finally:
        server.terminate()
        server.wait(60)


def _answers(url):
    try:
        return httpx.get(f"{url}/api", trust_env=False).is_success
    except httpx.TransportError:
        return False
