"""Finding the functions that a recipe names: dreamers, compaction policies and the like.

A name is a short one (shipped here, or a package's entry point) or `module:function`. Nothing is
imported until the function is about to be called, so a log opens when its plug-in is gone.
"""

import importlib.util
import re
import secrets
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal

from dreamlab.errors import ComponentError, DreamlabError, InputError, RefusedError, suggest

Kind = Literal["dreamer", "policy", "matcher", "scorer", "reader"]
Function = Callable[..., Any]
Component = str | Function

_SHIPPED: dict[Kind, dict[str, str]] = {
    "dreamer": {
        "json": "dreamlab.dreamers.json_reply:dream",
        "tools": "dreamlab.dreamers.tool_calls:dream",
        "room": "dreamlab.dreamers.room_summary:dream",
        "rewrite": "dreamlab.dreamers.baselines:rewrite",
        "append": "dreamlab.dreamers.baselines:append",
        "builtin": "dreamlab.dreamers.builtin:dream",
    },
    "policy": {
        "drop": "dreamlab.compaction.policies:drop",
        "summarize": "dreamlab.compaction.policies:summarize",
    },
    "matcher": {"words": "dreamlab.probes.words:words", "judge": "dreamlab.probes.judge:judge"},
    "scorer": {"reader": "dreamlab.scoring.scorers:reader"},
    # Modules, tried on a file in this order, so the loosest shapes come last.
    "reader": {
        "claude-code": "dreamlab.formats.claude_code",
        "codex": "dreamlab.formats.codex",
        "gemini-cli": "dreamlab.formats.gemini_cli",
        "opencode": "dreamlab.formats.opencode",
        "chatgpt": "dreamlab.formats.chatgpt",
        "claude-ai": "dreamlab.formats.claude_ai",
        "open-webui": "dreamlab.formats.open_webui",
        "pi": "dreamlab.formats.pi",
        "hermes": "dreamlab.formats.hermes",
        "wyn360": "dreamlab.formats.wyn360",
        "locomo": "dreamlab.formats.locomo",
        "longmemeval": "dreamlab.formats.longmemeval",
        "sharegpt": "dreamlab.formats.sharegpt",
        "table": "dreamlab.formats.table",
        "openai": "dreamlab.formats.openai",
    },
}
_IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")
# Functions that cannot be imported, such as a notebook cell's, by names that no other process has.
_unimportable: dict[str, Function] = {}
# Recipe folders, the latest first; their modules as last seen; and those that have changed.
_folders: list[str] = []
_sources: dict[str, tuple[Path, bytes]] = {}
_outdated: set[str] = set()
_reloading = threading.RLock()


def name_of(component: Component) -> str:
    """A function that is defined anew gets a new name, and so its recipe a new hash."""
    if isinstance(component, str):
        return component.strip()
    path = f"{getattr(component, '__module__', '')}:{getattr(component, '__qualname__', '')}"
    with suppress(ValueError, ImportError, AttributeError):
        if not path.startswith("__main__:") and resolve_name(path) is component:
            return path
    for name, function in _unimportable.items():
        if function is component:
            return name
    name = f"{getattr(component, '__name__', type(component).__name__)}#{secrets.token_hex(4)}"
    _unimportable[name] = component
    return name


def label(name: str) -> str:
    return name.partition("#")[0].rpartition(":")[2].strip("<>")


def is_code(name: str) -> bool:
    """Whether it points at code that no package offered under a short name."""
    return ":" in name or is_local(name)


def is_local(name: str) -> bool:
    """Whether only the process that defined it can call it."""
    return bool(re.search(r"#[0-9a-f]{8}\Z", name))


def stays_here(name: str) -> bool:
    """Whether an executor's workers would lack it, since they do not search the recipes folder."""
    return is_local(name) or name.partition(":")[0] in _sources


def shipped(kind: Kind) -> list[str]:
    return list(_SHIPPED[kind])


def names(kind: Kind) -> list[str]:
    return list(_SHIPPED[kind] | _entry_points(kind))


def exists(kind: Kind, name: str) -> bool:
    """As far as can be told without importing anything."""
    return bool(is_local(name) or _IMPORT_PATH.fullmatch(name) or _short(kind, name))


def check(kind: Kind, name: str) -> None:
    if not exists(kind, name):
        raise InputError(f"There is no {kind} {name!r}. {suggest(name, names(kind))}")


def find(kind: Kind, name: str) -> Function:
    check(kind, name)
    if name in _unimportable:
        return _unimportable[name]
    if is_local(name):
        raise ComponentError(
            f"The {kind} {label(name)} was defined in another process, and cannot be imported. "
            "Give the function again."
        )
    with blamed(kind, name):
        path = _short(kind, name) or name
        _reload_if_outdated(*path.partition(":")[::2])
        try:
            function: Function = resolve_name(path)
        except (AttributeError, ModuleNotFoundError) as error:
            # Any other name is one that the module's own code lacks.
            if error.name not in (path.partition(":")[0], path.partition(":")[2]):
                raise
            raise ComponentError(f"The {kind} {name} was not found: {error}.") from None
    return function


@contextmanager
def blamed(kind: Kind, name: str) -> Iterator[None]:
    """Whatever goes wrong inside becomes a `ComponentError` that keeps the traceback."""
    try:
        yield
    except DreamlabError:
        raise
    except (Exception, SystemExit) as error:
        trace = "".join(traceback.format_exception(error)).rstrip()
        raise ComponentError(
            f"The {kind} {label(name)} failed with {type(error).__name__}: {error}\n\n{trace}"
        ) from error


def search_in(folder: Path) -> None:
    """Let modules in this folder be imported. It comes last, so that it hides no package."""
    if not (files := list(filter(Path.is_file, folder.glob("*.py")))):
        return
    # Another workspace may have a file of the same name.
    _folders[:] = dict.fromkeys([str(folder), *_folders])
    sys.path[:] = [*(each for each in sys.path if each not in _folders), *_folders]
    for file in files:
        before, now = _sources.get(file.stem), (file, file.read_bytes())
        _sources[file.stem] = now
        if before and before != now:
            _outdated.add(file.stem)
            # Python would miss an edit that keeps the file's size and its second.
            Path(importlib.util.cache_from_source(str(file))).unlink(missing_ok=True)


def _reload_if_outdated(module_name: str, function: str) -> None:
    with _reloading:
        module = sys.modules.get(module_name)
        # A package of the same name hides the file, and is not ours to reload.
        is_ours = Path(getattr(module, "__file__", None) or "").name == f"{module_name}.py"
        if module and is_ours and module_name in _outdated:
            vars(module).pop(function, None)
            importlib.reload(module)
        _outdated.discard(module_name)


def require_importable(kind: Kind, name: str, folder: Path) -> None:
    """Refuse a function that a new process, such as the scheduler's, would not find."""
    if not is_code(name):
        return
    # Asked of a new interpreter, since this one may know the module only through its own folder.
    script = "import sys, importlib.util as u; sys.path.append(sys.argv[1]); "
    script += "sys.exit(not u.find_spec(sys.argv[2]))"
    command = [sys.executable, "-P", "-c", script, str(folder), re.split("[.:]", name)[0]]
    if is_local(name) or subprocess.run(command, capture_output=True, check=False).returncode:
        raise RefusedError(
            f"The {kind} {label(name)} cannot be saved, since another process could not import it. "
            f"Put it in a file such as {folder / 'mine.py'}, or in an installed package, and give "
            f'its name instead: "mine:{label(name)}".'
        )


def _short(kind: Kind, name: str) -> str | None:
    if is_code(name) or name.lower() in _SHIPPED[kind]:
        return _SHIPPED[kind].get(name.lower())
    if name not in _entry_points(kind):
        _entry_points.cache_clear()  # It may have been installed while the kernel ran.
    return _entry_points(kind).get(name)


@cache
def _entry_points(kind: Kind) -> dict[str, str]:
    from importlib.metadata import entry_points  # Slow to import, and seldom needed.

    group = "dreamlab.policies" if kind == "policy" else f"dreamlab.{kind}s"
    return {each.name: each.value for each in entry_points(group=group)}
