"""Real JupyterLab in Chromium. The tests share one server."""

import json
import re
from datetime import UTC, datetime, timedelta

import httpx
import nbformat
import papermill
import psutil
import pytest
from playwright.sync_api import expect

import dreamlab
from dreamlab.schedule.reports import write_report
from tests.optimize.test_search import BETTER, DAYS
from tests.optimize.test_search import model as proposing
from tests.support.browser import chromium, workbench
from tests.support.model_server import ModelServer, edits
from tests.support.world import lines, tell

pytestmark = pytest.mark.xdist_group("browser")

HOUR = timedelta(hours=1)
ODD_NAME = "z<script>alert(1)</script> ![a](a.png) $x$"
# What the text would become, were it taken for HTML, Markdown or TeX.
RENDERED = "script, img, mjx-container, .MathJax, [onerror]"


@pytest.fixture(scope="module")
def server():
    server = ModelServer()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def lab(tmp_path_factory, server):
    lab = dreamlab.Lab(tmp_path_factory.mktemp("browser") / "lab", timezone="UTC")
    lab.load_sample()
    lab.bot("ada").configure(recipe="hexbot", **server.model)
    for name in (ODD_NAME, "ines", "wren"):
        lab.add_bot(name, **server.model)
    return lab


@pytest.fixture(scope="module")
def jupyter(lab):
    with chromium() as browser, workbench(browser, lab.home) as opened:
        yield opened


@pytest.fixture(autouse=True)
def _nothing_leaves_the_page(jupyter):
    yield
    assert jupyter.outside_requests == [] and jupyter.dialogs == []


@pytest.fixture(scope="module")
def odd(lab, server):
    """Gives the markup that a bot's messages, titles, entries and model replies now hold."""

    def markup(where):
        image = f"{server.url}/a.png"
        return f"{where} <script>alert(1)</script><img src=x onerror=alert(2)> ![a]({image}) $x^2$"

    bot = lab.bot(ODD_NAME)
    at = datetime.now(UTC) - HOUR
    tell(bot, markup("message"), title=markup("title"), at=at)
    bot.memory.add(markup("entry"))
    bot.conversation("workbench").append("assistant", markup("answer"), created_at=at - HOUR)
    cited = {"op": "add", "text": "Pays $5 or $6 for <b>tea</b>", "sources": ["m1"]}
    server.play(edits(cited, summary=markup("reply")))
    bot.dream()
    return markup


def expect_as_text(area, *texts):
    for text in texts:
        expect(area.filter(has_text=text).first).to_be_attached()
    expect(area.locator(RENDERED)).to_have_count(0, timeout=1)


def test_a_prompt_is_tuned_applied_and_undone_without_running_a_cell(jupyter, lab, server):
    ada = lab.bot("ada")
    before, asked = lines(ada), len(server.requests)
    server.play(edits("Writes briefly"), edits("Writes briefly, for volunteers"))
    jupyter.open()
    jupyter.pick("ada")
    digest, dream, attempts = map(jupyter.panel, ("Digest", "Dream", "Attempts"))

    jupyter.button("All").click()
    expect(digest).to_contain_text("1–8 of 15")
    jupyter.type("From", "4d")
    expect(digest).not_to_contain_text("of 15")
    jupyter.button("Backfill the logger archive").click()
    expect(digest.locator(".cut")).to_contain_text("colourblind")
    expect(digest).to_contain_text("the earlier part of this conversation was omitted")
    assert len(server.requests) == asked

    for prompt, entry in (("Be brief.", "Writes briefly"), ("Be kind.", "for volunteers")):
        jupyter.type("Prompt", prompt)
        jupyter.button("Preview").click()
        expect(dream.locator(".change.added")).to_contain_text(entry)
        assert server.requests[-1]["messages"][0]["content"] == prompt
    assert "colourblind" not in server.heard and lines(ada) == before
    expect(attempts.locator("del")).to_have_text(["brief"])
    expect(attempts.locator("ins")).to_have_text(["kind", ", for volunteers"])

    jupyter.page.reload()
    jupyter.await_panels("dream")
    expect(jupyter.notebook.get_by_label("Prompt", exact=True)).to_have_value("Be kind.")
    jupyter.button("Apply").click()
    expect(dream.locator(".badge.complete")).to_be_visible()
    assert lines(ada)[-1].startswith("Writes briefly, for volunteers")

    jupyter.notebook.get_by_role("link", name="history").click()
    jupyter.await_panels("history")
    expect(jupyter.panel("Log")).to_contain_text("for volunteers")
    jupyter.button("Restore the memory from before").click()
    expect(jupyter.panel("Log")).to_contain_text("is back: 1 removed")
    assert lines(ada) == before


def test_markup_stays_text_in_live_panels(jupyter, odd):
    def pick_the_odd_bot(notebook):
        jupyter.open(notebook)
        jupyter.pick(ODD_NAME)
        return jupyter.notebook.locator(".jp-OutputArea")

    outputs = pick_the_odd_bot("dream")
    expect(jupyter.panel("Dream")).to_contain_text("0 conversations")
    jupyter.button("All").click()
    jupyter.panel("Attempts").get_by_text("Show", exact=True).click()
    expect_as_text(outputs, *map(odd, ("message", "title", "reply")), "$5 or $6 for <b>tea</b>")
    outputs = pick_the_odd_bot("history")
    expect_as_text(outputs, odd("entry"), odd("reply"), f"of {ODD_NAME}")

    outputs = pick_the_odd_bot("bots")
    expect_as_text(outputs, odd("entry"))
    log = json.dumps([{"role": "user", "content": odd("upload")}]).encode()
    jupyter.type("For the bot", ODD_NAME)
    with jupyter.page.expect_file_chooser() as chooser:
        jupyter.notebook.get_by_role("button", name="Upload").click()
    chooser.value.set_files({"name": "log.json", "mimeType": "application/json", "buffer": log})
    expect(jupyter.panel("Import")).to_contain_text("Added 1 message")
    entry = jupyter.notebook.get_by_label("Entry", exact=True)
    entry.fill(odd("typed"))
    entry.press("Enter")
    expect_as_text(outputs, odd("typed"), odd("answer"), ODD_NAME)


def test_prompts_are_compared_and_optimized_and_a_double_click_acts_once(jupyter, lab, server):
    bot = lab.bot("ines")
    for days, facts in zip(range(len(DAYS), 0, -1), DAYS, strict=True):
        tell(bot, *facts, title=f"Day {days}", at=datetime.now(UTC) - timedelta(days=days + 1))
    server.play(proposing(BETTER))
    jupyter.open("compare")
    jupyter.pick("ines")
    lead, probes, search = map(jupyter.panel, ("Replay", "Probes", "Optimize"))
    expect(probes).to_contain_text("ines has no probe yet")
    lead.get_by_role("button", name="✓ hexbot").click()
    lead.get_by_text("Write a prompt of your own").click()
    jupyter.type("Prompt", "Be thorough, please.")
    lead.get_by_text("Write a prompt of your own").click()
    expect(lead).to_contain_text(f"Sends to openai/scripted at {server.url}")
    jupyter.button("Compare").dblclick()
    expect(lead.locator(".verdict")).to_contain_text("standard-edited is better than standard")
    assert len(lab.frames.experiments(bot="ines")) == 1

    facts = jupyter.panel("Facts")
    expect(facts).to_contain_text("on the history of ines")
    facts.get_by_label("night 1: held").first.press("ArrowRight")
    jupyter.page.keyboard.press("Enter")
    expect(facts.locator(".cell.picked")).to_have_attribute("data-value", re.compile("^2:"))
    expect(facts).to_contain_text("same words")
    probes.get_by_role("button", name="Remove").first.click()
    expect(probes).to_contain_text("1–6 of 47")
    # The second half of a double click, on the row that has moved up.
    probes.get_by_role("button", name="Remove").first.dispatch_event("click", {"detail": 2})
    jupyter.button("Undo").click()
    expect(probes).to_contain_text("1–6 of 48")

    search.get_by_label("Improve").select_option("hexbot")
    jupyter.type("Prompts to try", "1")
    jupyter.button("Optimize").click()
    expect(search.locator(".verdict")).to_contain_text("optimized is better than original")
    expect(search.locator("ins").first).to_have_text(BETTER)
    assert bot.recipe == "standard"

    jupyter.pick("wren")
    expect(jupyter.notebook.locator(".verdict")).to_have_count(0)
    jupyter.pick("ines")
    expect(jupyter.notebook.locator(".verdict")).to_have_count(2)


def test_drafts_servers_and_notices_stay_with_their_bot(jupyter, lab, server, tmp_path):
    jupyter.open("bots")
    persona = jupyter.panel("Persona")
    soul = persona.get_by_label("Soul: who the bot is")
    jupyter.pick("juniper")
    expect(persona).to_contain_text("juniper's soul")
    soul.fill("Saved for juniper.")
    persona.get_by_role("button", name="Save", exact=True).click()
    expect(persona).to_contain_text("Saved.")
    jupyter.type("Soul: who the bot is", "Half a thought")
    jupyter.type("Server (api_base)", server.url)
    jupyter.type("Model", "openai/private")
    expect(jupyter.panel("Chat")).to_contain_text(f"openai/private at {server.url}")
    jupyter.pick("ada")
    expect(soul).to_have_value(lab.bot("ada").soul)
    expect(persona).not_to_contain_text("Saved.")
    jupyter.pick("juniper")
    expect(soul).to_have_value("Half a thought")

    with (large := tmp_path / "large.json").open("wb") as file:
        file.truncate(101 * 2**20)
    with jupyter.page.expect_file_chooser() as chooser:
        jupyter.button("Upload").click()
    chooser.value.set_files(large)
    expect(jupyter.panel("Import")).to_contain_text("100 MB at most")


def test_a_notebook_whose_cells_were_changed_is_not_run_on_opening(jupyter, lab):
    changed = nbformat.read(lab.home / "notebooks/compaction.ipynb", as_version=4)
    first = next(cell for cell in changed.cells if cell.cell_type == "code")
    first.source, first.metadata = "print(6 * 7)", {}
    nbformat.write(changed, lab.home / "notebooks/compaction.ipynb")
    jupyter.visit("compaction")
    cell = jupyter.notebook.locator(".jp-CodeCell").first
    expect(cell).to_contain_text("6 * 7")
    hint = jupyter.page.get_by_role("alert").filter(has_text="wait until you run it")
    hint.locator("..").get_by_title("Hide notification").click()
    cell.locator(".cm-content").click()
    jupyter.page.keyboard.press("Control+Enter")
    expect(cell.locator(".jp-OutputArea")).to_contain_text("42")
    prompts = jupyter.notebook.locator(".jp-CodeCell .jp-InputPrompt").all_inner_texts()
    assert re.findall(r"[\d*]+", "".join(prompts)) == ["1"]


def test_lab_listens_on_loopback_only_and_wants_its_token(jupyter):
    server = psutil.Process(jupyter.pid)
    listening = {
        connection.laddr.ip
        for process in (server, *server.children(recursive=True))
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening == {"127.0.0.1"}

    def status(token):
        asked = httpx.get(f"{jupyter.url}/api/contents", params={"token": token}, trust_env=False)
        return asked.status_code

    assert [status(""), status("wrong"), status(jupyter.token)] == [403, 403, 200]


@pytest.mark.parametrize(
    ("name", "parameters", "places"),
    [("dream", {"since": "all"}, ("message", "title")), ("history", {}, ("entry", "reply"))],
)
def test_markup_stays_text_in_a_report(jupyter, lab, odd, tmp_path, name, parameters, places):
    executed = tmp_path / "run.ipynb"
    papermill.execute_notebook(
        lab.home / f"notebooks/{name}.ipynb",
        executed,
        {"home": str(lab.home), "bot": ODD_NAME, **parameters},
        kernel_name="python3",
        progress_bar=False,
    )
    jupyter.page.goto(write_report(executed, odd("heading")).as_uri())
    expect_as_text(jupyter.page.locator("body"), ODD_NAME, *map(odd, ("heading", *places)))


def test_a_hold_is_applied_in_part_and_panels_outlive_a_restart(jupyter, lab, server):
    bot = lab.bot("wren")
    rules = ["Deploys on Tuesdays", "Allergic to peanuts", "Keeps bees", "Prefers uv to pip"]
    bot.memory.set("\n".join(rules))
    server.play(edits({"op": "remove", "ids": [1, 2, 3]}, "Had a productive session"))
    bot.dream()
    jupyter.open("history")
    jupyter.pick("wren")
    log = jupyter.panel("Log")
    expect(log.locator(".hold .entry")).to_have_text(rules[:3])

    for number in (1, 3):
        log.get_by_label(f"Apply change {number}").click()
    apply = log.get_by_role("button", name="Apply 2 of 4")
    expect(apply).to_be_visible()
    apply.click()
    expect(jupyter.notebook.locator(".hold")).to_have_count(0)
    assert lines(bot) == [rules[1], rules[3]]

    # Running the last cell adds an empty one, which is no change to the notebook.
    jupyter.command("notebook:insert-cell-below")
    log.evaluate("panel => panel.classList.add('old')")
    jupyter.page.evaluate("void jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    expect(jupyter.notebook.locator(".LogPanel:not(.old)")).to_contain_text("wren's dreams")
