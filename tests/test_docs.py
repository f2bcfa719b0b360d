"""The manual's examples, each page in an empty folder.

`python` blocks run top to bottom, in one namespace. `py` and `sh` blocks may need a model, so their
commands are only parsed. The tutorial's `console` and `pycon` blocks must print what they show.
"""

import doctest
import os
import re
import shlex
import shutil
from datetime import date
from pathlib import Path
from unittest.mock import patch

import click
import pytest
from click.testing import CliRunner
from markdown_it import MarkdownIt

import dreamlab
from dreamlab.cli import cli
from dreamlab.models.provider import load_litellm
from tests.support.model_server import Says, calls, edits, text_of
from tests.support.turns import assert_acceptable

ROOT = Path(__file__).parents[1]
AGENTS = ROOT / "docs" / "agents.md"
TUTORIAL = ROOT / "docs" / "tutorial.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, *languages):
    parsed = MarkdownIt().parse(page.read_text("utf-8"))
    return [each for each in parsed if each.type == "fence" and each.info.strip() in languages]


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in blocks(page, "python"):
        # Padded, so that a traceback names the page's own line.
        source = "\n" * (block.map[0] + 1) + block.content
        exec(compile(source, str(page), "exec"), namespace)
    return namespace


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with patch.dict(os.environ, HOME=str(tmp_path), USERPROFILE=str(tmp_path)):
        yield


@pytest.mark.parametrize("page", [p for p in PAGES if p != AGENTS], ids=lambda page: page.name)
def test_the_examples_of_a_page_run(page):
    run_page(page)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_commands_of_a_page_exist_with_their_options(page):
    shell = "".join(block.content for block in blocks(page, "sh"))
    quoted = re.findall(r"`dreamlab ([a-z][^`]+)`", page.read_text("utf-8"))
    for line in (*re.findall(r"^dreamlab (.+)", shell, re.M), *quoted):
        command, words = cli, shlex.split(line, comments=True)
        while words and isinstance(command, click.Group):
            command = command.commands[words.pop(0)]
        command.make_parser(click.Context(command, **command.context_settings)).parse_args(words)


def without_estimates(text):
    """They follow litellm's prices, and every word of a prompt."""
    return re.sub(r"\$[\d.]+|[\d,]+ tokens in", "N", text)


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    shutil.copytree(ROOT / "data" / "ada", tmp_path / "logs")
    for block in blocks(TUTORIAL, "console", "toml"):
        if block.info == "toml":
            Path(block.content.splitlines()[0].removeprefix("# ")).write_text(block.content)
        for line, shown in re.findall(r"^\$ (.+)\n((?:[^$].*\n)*)", block.content, re.M):
            program, *arguments = map(os.path.expanduser, shlex.split(line))
            if program == "cd":
                os.chdir(*arguments)
                continue
            done = CliRunner().invoke(cli, arguments, catch_exceptions=False)
            assert done.exit_code == 0, done.output
            shown, printed = without_estimates(shown), without_estimates(done.stdout)
            assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_the_tutorial_shows_the_recorded_verdict():
    (shown,) = blocks(TUTORIAL, "text")
    verdict = dreamlab.Lab("lab").sample_experiment().scores.verdict
    assert shown.content.split() == str(verdict).splitlines()[0].split()


def test_only_python_blocks_run_and_a_broken_one_fails_at_its_line(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "```python\nzero = 0\n```\n```py\nnot run\n```\n- A\n  ```python\n  1 / zero\n  ```"
    )
    with pytest.raises(ZeroDivisionError) as failure:
        run_page(page)
    assert failure.traceback[-1].frame.f_globals["zero"] == 0
    assert failure.traceback[-1].lineno + 1 == 9


def test_the_agent_loop_uses_its_tool_dreams_and_remembers(server, capsys):
    load_litellm()  # The page's own import would look online for a price list.
    os.environ.update(OPENAI_API_KEY="none", OPENAI_BASE_URL=server.url, OPENAI_API_BASE=server.url)
    server.play(
        calls("today", {}),
        lambda request: Says(f"It is {request['messages'][-1]['content']}."),
        edits("Uses uv, not pip"),
        Says("uv add httpx"),
        calls("memory", {"action": "add", "text": "Deploys on Tuesdays"}),
        Says("Noted."),
        Says("Tuesday suits me."),
    )
    started = date.today()  # noqa: DTZ011
    page = run_page(AGENTS)

    dated, *printed = capsys.readouterr().out.splitlines()
    assert date.fromisoformat(dated.removeprefix("It is ").rstrip(".")) >= started
    assert printed[:3] == ["uv add httpx", "Noted.", "Tuesday suits me."]
    assert printed[-1] == "0 of 24 hours have passed"
    first, _, dream, later, *_, in_room = server.requests
    assert len(server.requests) == 7
    assert "Uses uv" not in text_of(first)
    assert "We use uv, not pip." in text_of(dream)
    assert "Uses uv, not pip" in later["messages"][0]["content"]
    assert in_room["messages"][-1] == {"role": "user", "content": "ada: On Tuesday."}
    for request in server.requests:
        assert_acceptable(request["messages"])
    assert [entry.text for entry in page["bot"].memory] == [
        "Uses uv, not pip",
        "Deploys on Tuesdays",
    ]
    assert page["trial"].messages_compacted > 0
