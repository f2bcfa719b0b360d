"""Picking a recipe and a model, and saying where conversations will go."""

import os
from collections.abc import Callable, Iterable, Sequence

import ipywidgets as w

from dreamlab.errors import DreamlabError
from dreamlab.models.keys import without_secrets
from dreamlab.models.naming import suggested_models
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import ModelSettings
from dreamlab.views.screen_words import in_screen_words
from dreamlab.widgets.controls import View, field, notice
from dreamlab.widgets.panel import Panel

Models = Callable[[], Sequence[ModelSettings]]
ModelAndServer = tuple[str | None, str | None]


def recipe_picker(panel: Panel, label: str, width: int) -> w.Widget:
    """For the recipe in hand. One that names a model runs on it, whichever was chosen before."""
    bench = panel.bench

    def pick(name: str) -> None:
        bench.choose(recipe=bench._recipes[name])
        if bench._unedited.model.name:
            bench.choose(model=None, api_base=None)

    def sync() -> None:
        name = bench._name_of(bench._chosen_recipe)
        panel._set(control, options=sorted(bench._recipes))
        panel._set(control, value=name)

    control = panel._watch(field(w.Dropdown, label, width), pick)
    panel._syncs.insert(0, sync)  # Another can then be picked, should this one be unreadable.
    return control


def model_picker(
    panel: Panel,
    pick: Callable[[str | None, str | None], object],
    shows: Callable[[], ModelAndServer],
    labels: tuple[str, str] = ("Model", "Server (api_base)"),
    placeholder: str = "any litellm model",
) -> list[w.Widget]:
    """A model and its server. `pick` gets both as they are shown, so neither erases the other.

    An emptied model gives None for both, which leaves them to the recipe or the bot.
    """
    known = [BUILTIN, *suggested_models(panel.bench._runtime.workspace)]
    fields = [
        field(w.Combobox, labels[0], options=known, placeholder=placeholder).add_class("dl-model"),
        field(w.Text, labels[1], placeholder="the provider's").add_class("dl-model"),
    ]

    def picked(keep_server: bool) -> None:
        model, server = (control.value.strip() or None for control in fields)
        pick(model, server if keep_server else None)

    def sync() -> None:
        for control, value in zip(fields, shows(), strict=True):
            panel._set(control, value=value or "")

    panel._watch(fields[0], lambda name: picked(keep_server=bool(name.strip())))
    panel._watch(fields[1], lambda _: picked(keep_server=True))
    panel._syncs.append(sync)
    return fields


def bench_model_picker(panel: Panel, label: str = "Model") -> list[w.Widget]:
    """It shows what the next dream would use or, while that cannot be told, what was chosen."""
    bench = panel.bench

    def shows() -> ModelAndServer:
        try:
            model = bench._settled.model
        except DreamlabError:
            return bench._choices.get("model"), bench._choices.get("api_base")
        return model.name, model.api_base

    def pick(model: str | None, api_base: str | None) -> None:
        bench.choose(model=model, api_base=api_base)

    return model_picker(panel, pick, shows, (label, "Server (api_base)"))


def destination(panel: Panel, models: Models, lead: str = "Sends to") -> View:
    """While the models cannot be told, it says why. The bot's name fills any braces in `lead`."""

    def render() -> str:
        try:
            said = lead.format(panel.bench.owner.name)
            return panel._render("destination", places=places(models()), lead=said)
        except DreamlabError as error:
            return notice(in_screen_words(str(error)), "warn")

    return panel._shows(render)


def places(models: Iterable[ModelSettings]) -> list[str]:
    called = (model.expanded() for model in models if model.is_named)
    return list(dict.fromkeys(f"{model.name} at {_server_of(model)}" for model in called))


def _server_of(model: ModelSettings) -> str:
    """litellm takes a server from the environment where none is given."""
    if model.recorded:
        return "no server: its replies are recorded"
    provider = (model.name or "").partition("/")[0].removesuffix("_chat").upper()
    from_environment = (os.environ.get(f"{provider}_{key}") for key in ("BASE_URL", "API_BASE"))
    default = "http://localhost:11434" if provider == "OLLAMA" else "its provider's server"
    return without_secrets(next(filter(None, (model.api_base, *from_environment)), default))
