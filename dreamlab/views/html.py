"""Results as HTML, for notebooks, widgets and reports alike. Every value is escaped."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from dreamlab.digest import contents
from dreamlab.views import phrases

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
    return environment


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
