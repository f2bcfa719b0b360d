"""Every page's `python` blocks run, top to bottom, in one namespace and an empty folder."""

import os
from datetime import date
from pathlib import Path
from unittest.mock import patch

import pytest
from markdown_it import MarkdownIt

from dreamlab.models.provider import load_litellm
from tests.support.model_server import Says, calls, edits, text_of
from tests.support.turns import assert_acceptable

ROOT = Path(__file__).parents[1]
AGENTS = ROOT / "docs" / "agents.md"
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def run_page(page):
    namespace = {"__name__": "__main__"}
    for block in MarkdownIt().parse(page.read_text("utf-8")):
        if block.type == "fence" and block.info.strip() == "python":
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
