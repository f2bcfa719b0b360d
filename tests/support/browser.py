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

from dreamlab.workspace import SHIPPED, cell_sources
from tests.support.world import command, free_port

# Generous, since a first model call waits for litellm's import.
PATIENCE_MS = 180_000


@contextmanager
def chromium():
    names = ("chromium", "chromium-browser", "google-chrome")
    if not (program := next(filter(None, map(shutil.which, names)), None)):
        pytest.skip("Chromium is not on PATH")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


class Workbench:
    """Keeps what the page asked of any other server, and the dialogs that it raised."""

    def __init__(self, browser, url, token, pid):
        self.url, self.token, self.pid = url, token, pid
        self.outside_requests, self.dialogs = [], []
        self._picked = None
        self.page = browser.new_page(viewport={"width": 1280, "height": 900})
        self.page.set_default_timeout(PATIENCE_MS)
        self.page.on("dialog", self._dialog)
        self.page.route(lambda asked: not asked.startswith((url, "file:")), self._refuse)

    def visit(self, notebook=""):
        """Without a name, whatever `dreamlab lab` opens on."""
        if notebook and self.page.url.startswith(self.url):
            # Loading Lab anew takes seconds.
            self.command("docmanager:open", path=f"notebooks/{notebook}.ipynb")
        else:
            path = notebook and f"lab/tree/notebooks/{notebook}.ipynb"
            self.page.goto(f"{self.url}/{path}?token={self.token}")
        self.notebook = self._tab(notebook or "dream")

    def command(self, name, **arguments):
        """One of JupyterLab's, as if from a menu. It is not waited for."""
        self.page.wait_for_function("window.jupyterapp?.restored.then(() => true)")
        self.page.evaluate("(call) => void jupyterapp.commands.execute(...call)", [name, arguments])

    def open(self, notebook=""):
        self.visit(notebook)
        self.await_panels(notebook or "dream")

    def await_panels(self, notebook):
        self.notebook = self._tab(notebook)
        sources = cell_sources(SHIPPED / "notebooks" / f"{notebook}.ipynb")
        expect(self.panels).to_have_count("".join(sources).count("Panel("))

    def pick(self, name):
        """A notebook that comes into view first turns to the bot that was picked in another."""
        which = self.notebook.get_by_label("Bot or room")
        if self._picked:
            expect(which).to_have_value(self._picked)
        which.select_option(name)
        self._picked = name

    @property
    def panels(self):
        return self.notebook.locator(".dl-panel")

    def panel(self, name):
        return self.notebook.locator(f".dl-panel.{name}Panel")

    def button(self, name):
        return self.notebook.get_by_role("button", name=name, exact=True)

    def type(self, label, text):
        field = self.notebook.get_by_label(label, exact=True)
        field.fill(text)
        field.blur()

    def _tab(self, notebook):
        return self.page.get_by_role("tabpanel", name=f"{notebook}.ipynb")

    def _dialog(self, dialog):
        if dialog.type != "beforeunload":
            self.dialogs.append(dialog.message)
        dialog.accept()

    def _refuse(self, route):
        self.outside_requests.append(route.request.url)
        route.abort()


@contextmanager
def lab_server(home):
    """Its address, its token and its process id."""
    port, token = free_port(), secrets.token_hex(16)
    own = {f"JUPYTER_{name}_DIR": str(home.parent / name) for name in ("CONFIG", "DATA", "RUNTIME")}
    # A developer's keys stay out of the kernels.
    inherited = {k: v for k, v in os.environ.items() if not k.endswith(("_API_KEY", "_AUTH_TOKEN"))}
    log = home.parent / "jupyter.log"
    with log.open("w") as errors:
        server = subprocess.Popen(
            command(home, "lab", "--no-browser", "--expose-app-in-browser", f"--port={port}"),
            env=inherited | own | {"JUPYTER_TOKEN": token},
            stderr=errors,
        )
    try:
        url = f"http://127.0.0.1:{port}"
        while not _answers(url):
            assert server.poll() is None, log.read_text()
            time.sleep(0.2)
        yield url, token, server.pid
    finally:
        server.terminate()
        server.wait(60)


@contextmanager
def workbench(browser, home):
    with lab_server(home) as server:
        bench = Workbench(browser, *server)
        yield bench
        bench.page.close()


def _answers(url):
    try:
        return httpx.get(f"{url}/api", trust_env=False).is_success
    except httpx.TransportError:
        return False
