"""Picking a model, and saying where conversations will go."""

import os
from collections.abc import Callable, Iterable, Sequence

import ipywidgets as w

from dreamlab.errors import DreamlabError
from dreamlab.models.keys import without_secrets
from dreamlab.models.naming import suggested_models
from dreamlab.recipe import BUILTIN, ModelSettings
from dreamlab.views import html
from dreamlab.widgets.controls import View, field
from dreamlab.widgets.messages import in_screen_words
from dreamlab.widgets.panel import Panel


class ModelPicker:
    """A model and its server. `pick` gets both as they are shown, so neither erases the other.

    Without `pick` they go to the bench's choices.
    An emptied model gives None for both, which leaves them to the recipe or the bot.
    """

    def __init__(
        self,
        panel: Panel,
        pick: Callable[[str | None, str | None], object] | None = None,
        label: str = "Model",
        server_label: str = "Server (api_base)",
        placeholder: str = "any litellm model",
    ) -> None:
        self._panel, self._pick = panel, pick
        known = [BUILTIN, *suggested_models(panel.bench._runtime.workspace)]
        self._model = field(w.Combobox, label, options=known, placeholder=placeholder)
        self._server = field(w.Text, server_label, 230, placeholder="the provider's")
        self.fields = (
            panel._watch(self._model, lambda name: self._picked(keep_server=bool(name.strip()))),
            panel._watch(self._server, lambda _: self._picked(keep_server=True)),
        )

    def show(self, model: str | None, api_base: str | None) -> None:
        self._panel._set(self._model, value=model or "")
        self._panel._set(self._server, value=api_base or "")

    def show_the_benchs(self) -> None:
        """What the next dream would use or, while that cannot be told, what was chosen."""
        bench = self._panel.bench
        try:
            self.show(bench._settled.model.name, bench._settled.model.api_base)
        except DreamlabError:
            self.show(bench._choices.get("model"), bench._choices.get("api_base"))

    def _picked(self, keep_server: bool) -> None:
        model, server = (control.value.strip() or None for control in self.fields)
        server = server if keep_server else None
        if self._pick:
            self._pick(model, server)
        else:
            self._panel.bench.choose(model=model, api_base=server)


class Destination(View):
    """Stands beside a button that sends conversations to a model."""

    def show(self, models: Callable[[], Sequence[ModelSettings]], lead: str = "Sends to") -> None:
        """While the models cannot be told, it says why, and the button would say the same."""
        try:
            self.html = html.fragment("panels/destination", places=places(models()), lead=lead)
        except DreamlabError as error:
            self.say(in_screen_words(str(error)), "warn")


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
