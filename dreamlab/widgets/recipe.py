"""Editing the prompt, model and protocol, and keeping the result as a recipe."""

from collections.abc import Sequence

import ipywidgets as w
import msgspec

from dreamlab.api.room import Room
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import InputError, RefusedError
from dreamlab.models.naming import suggested_models
from dreamlab.recipe import BUILTIN, VARIABLES, Recipe, recipe_file
from dreamlab.store import owners
from dreamlab.views.phrases import BUILTIN_NOTICE
from dreamlab.widgets.controls import View, editor, field, row
from dreamlab.widgets.panel import Panel


class RecipePanel(Panel):
    """`value` is the `Recipe` as edited, with its model filled in."""

    _follows = ("choices",)

    @property
    def value(self) -> Recipe:
        return self._settled(self.bench.recipe)

    def _settled(self, recipe: Recipe) -> Recipe:
        choices = self.bench._choices
        order = DreamOptions(
            recipe=recipe, model=choices.get("model"), api_base=choices.get("api_base")
        )
        return settle_recipe(self._runtime, self.bench._profile, order)

    def _forget(self) -> None:
        self._may_overwrite = ""

    def _controls(self) -> Sequence[w.Widget]:
        choose, edit, watch = self.bench.choose, self.bench.edit, self._watch
        self._base = watch(field(w.Dropdown, "Recipe", 150), lambda name: choose(recipe=name))
        models = [BUILTIN, *suggested_models(self._runtime.workspace)]
        self._model = field(w.Combobox, "Model", options=models, placeholder="any litellm model")
        watch(self._model, lambda name: choose(model=name.strip(), api_base=None))
        self._server = field(w.Text, "Server (api_base)", 220, placeholder="the model's own")
        watch(self._server, lambda url: choose(api_base=url.strip()))
        self._protocol = field(w.Dropdown, "Protocol", 90, options=["json", "tools"])
        watch(self._protocol, lambda protocol: edit(reply={"protocol": protocol}))
        self._prompt = watch(
            editor("Prompt", 17, code=True), lambda text: self._write("prompt", text)
        )
        self._input = watch(
            editor("Input: the user message", 5, code=True), lambda text: self._write("input", text)
        )
        self._name = field(
            w.Text, "Name for the recipe", 220, placeholder="terse", continuous_update=True
        )
        templates = w.VBox([self._prompt, self._input]).add_class("dl-column")
        self._undo = self._button("Undo the edits", self._drop_edits)
        self._state = View()
        return [
            row(self._base, self._model, self._server, self._protocol),
            row(templates, self._view, top=True),
            self._state,
            row(
                self._name,
                self._button("Save as a recipe", self._save),
                self._button("Save and make it the bot's own", self._adopt),
                self._undo,
            ),
            self._notice,
        ]

    def _write(self, key: str, text: str) -> None:
        in_room = isinstance(self.bench.owner, Room)
        self.bench.edit(**({"room": {key: text}} if in_room else {key: text}))

    def _drop_edits(self) -> None:
        self.bench.choose(recipe=self.bench._choices.get("recipe"))

    def _sync(self) -> None:
        self._state.html = ""
        if not self._base.options:  # A way out, should the bot's own recipe be unreadable.
            self._set(self._base, options=self._lab.recipes())
            self._set(self._base, value=None)
        base, typed = self.bench._unedited, self.bench._typed
        self._set(self._base, options=sorted({*self._lab.recipes(), base.name}))
        self._set(self._base, value=base.name)
        templates = typed["room"] if isinstance(self.bench.owner, Room) else typed
        self._set(self._prompt, value=templates["prompt"])
        self._set(self._input, value=templates["input"])
        self._set(self._protocol, value=typed["reply"]["protocol"])
        edited, fault = typed != msgspec.to_builtins(base), None
        self._set(self._undo, disabled=not edited)
        try:
            model = self.value.model
            self._set(self._model, value=model.name)
            self._set(self._server, value=model.api_base or "")
        except InputError as error:
            fault = error
        if fault:
            self._state.say(fault, "bad")
        elif self._model.value == BUILTIN:
            self._state.say(f"Name a model to tune the prompt. {BUILTIN_NOTICE}", "warn")

    def _html(self) -> str:
        return self._render("recipe", edited=not self._undo.disabled, variables=VARIABLES)

    def _static(self) -> str:
        return ""

    def _save(self) -> str:
        """The file names a model only where it is not the bot's."""
        model, own = self.value.model, self.bench._profile
        differs = (model.name, model.api_base) != (own.model, own.api_base)
        named = self.value.change(model={"definition": None})
        name = self._store(named if differs else self._without_model())
        return f"Saved as recipes/{name}.toml."

    def _adopt(self) -> str:
        owner, model = self.bench.owner, self.value.model
        with self._runtime.store.read() as db:
            dreaming_profile(db, owners.get(db, owner.id))  # Refuses a room without a main bot.
        bot = self._lab.bot(owner.main_bot) if isinstance(owner, Room) else owner
        name = self._store(self._without_model())
        bot.configure(recipe=name, model=model.name or BUILTIN, api_base=model.api_base)
        self.bench.refresh()
        return f"{bot.name} now dreams with {name} on {model.name}."

    def _without_model(self) -> Recipe:
        return self.value.change(model={"name": None, "api_base": None})

    def _store(self, recipe: Recipe) -> str:
        name = self._name.value.strip() or self.bench._unedited.name
        file = recipe_file(self._runtime.workspace.recipes, name)
        if not file.exists() or self._may_overwrite == name:
            recipe.save(file)
        elif self._lab.recipe(file).hash != recipe.hash:
            self._may_overwrite = name
            raise RefusedError(
                f"There is a recipe {name!r} already. Give another name, "
                "or press again to overwrite it."
            )
        self._may_overwrite = ""
        model = self.value.model
        self.bench.choose(recipe=file.stem, model=model.name, api_base=model.api_base)
        return file.stem
