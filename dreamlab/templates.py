"""Prompts as sandboxed Jinja templates."""

from collections.abc import Collection, Mapping
from functools import lru_cache

from jinja2 import StrictUndefined, Template, TemplateSyntaxError, meta
from jinja2.sandbox import ImmutableSandboxedEnvironment

from dreamlab.errors import InputError, suggest

_SANDBOX = ImmutableSandboxedEnvironment(
    undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
)


@lru_cache(maxsize=64)
def _compile(source: str) -> tuple[Template, frozenset[str]]:
    tree = _SANDBOX.parse(source)
    return _SANDBOX.from_string(source), frozenset(meta.find_undeclared_variables(tree))


def check_template(name: str, source: str, variables: Collection[str]) -> frozenset[str]:
    """Refuse a template that is broken or names an unknown variable. Returns those it uses."""
    try:
        _, used = _compile(source)
    except TemplateSyntaxError as error:
        raise InputError(
            f"The template {name!r} is broken at its line {error.lineno}: {error.message}"
        ) from None
    except RecursionError:
        raise InputError(f"The template {name!r} is nested too deeply.") from None
    if unknown := min(used.difference(variables), default=None):
        raise InputError(
            f"The template {name!r} uses the unknown variable {unknown!r}. "
            + suggest(unknown, variables)
        )
    return used


def render(name: str, source: str, variables: Mapping[str, object]) -> str:
    try:
        return _compile(source)[0].render(variables)
    except Exception as error:  # A template is a small program, and can raise anything.
        raise InputError(f"The template {name!r} cannot be rendered: {error}.") from None
