"""Picking a model, and saying where conversations will go."""

import os
from collections.abc import Callable, Iterable, Sequence

from ipywidgets import Combobox, Text

from dreamlab.errors import DreamlabError
from dreamlab.models.keys import without_secrets
from dreamlab.models.naming import suggested_models
from dreamlab.recipe import BUILTIN, ModelSettings
from dreamlab.views import html
from dreamlab.widgets.controls import View, field
from dreamlab.widgets.panel import Panel


class ModelPicker:
    """A model and its server. `pick` gets both as they are shown, so neither erases the other.

    An emptied model gives None for both, which leaves them to the recipe or the bot.
    """

    def __init__(
        self,
        panel: Panel,
        pick: Callable[[str | None, str | None], object],
        label: str = "Model",
        server_label: str = "Server (api_base)",
        placeholder: str = "any litellm model",
    ) -> None:
        self._panel, self._pick = panel, pick
        known = [BUILTIN, *suggested_models(panel.bench._runtime.workspace)]
        self._model = field(Combobox, label, options=known, placeholder=placeholder)
        self._server = field(Text, server_label, 230, placeholder="the provider's")
        self.fields = (
            panel._watch(self._model, lambda name: self._picked(keep_server=bool(name.strip()))),
            panel._watch(self._server, lambda _: self._picked(keep_server=True)),
        )

    def show(self, model: str | None, api_base: str | None) -> None:
        self._panel._set(self._model, value=model or "")
        self._panel._set(self._server, value=api_base or "")

    def _picked(self, keep_server: bool) -> None:
        model, server = (control.value.strip() or None for control in self.fields)
        self._pick(model, server if keep_server else None)


class Destination(View):
    """Stands beside a button that sends conversations to a model."""

    def show(self, models: Callable[[], Sequence[ModelSettings]], lead: str = "Sends to") -> None:
        """While the models cannot be told, it says why, and the button would say the same."""
        try:
            self.html = html.fragment("panels/destination", places=places(models()), lead=lead)
        except DreamlabError as error:
            self.say(error, "warn")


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
