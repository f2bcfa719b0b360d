"""Results as HTML, for notebooks, widgets and reports alike. Every value is escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined, pass_context
from jinja2.runtime import Context

from dreamlab.digest import contents
from dreamlab.views import phrases
from dreamlab.views.screen_words import in_screen_words

TEMPLATES = Path(__file__).with_name("templates")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(say=phrases, contents=contents)
    environment.filters["n"] = "{:,}".format
    environment.filters["percent"] = lambda share: "-" if share is None else f"{share:.0%}"
    environment.filters["worded"] = _worded
    return environment


@pass_context
def _worded(context: Context, message: str) -> str:
    """For a message of ours. Outside a live panel, a flag or an argument is the right advice."""
    return in_screen_words(message) if context.get("in_panel") else message


@cache
def stylesheet() -> str:
    return "".join(
        (TEMPLATES / name).read_text("utf-8") for name in ("style.css", "chart.css", "grid.css")
    )


def page(template: str, /, **values: object) -> str:
    return _environment().get_template(f"{template}.html").render(values)


def fragment(template: str, /, **values: object) -> str:
    """The classes keep MathJax away from dollar signs."""
    return f'<div class="dl mathjax_ignore tex2jax_ignore">{page(template, **values)}</div>'


def view(template: str, /, **values: object) -> str:
    """A fragment that brings its own styles, as a notebook's output must."""
    return f"<style>{stylesheet()}</style>{fragment(template, **values)}"
