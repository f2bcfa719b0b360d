"""Editing the prompt, model and protocol, and keeping the result as a recipe."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import ipywidgets as w

from dreamlab.api.room import Room
from dreamlab.components import is_code, label
from dreamlab.errors import InputError, RefusedError
from dreamlab.files import read_toml
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import VARIABLES, Recipe, recipe_file, recipe_files
from dreamlab.widgets.controls import editor, field, fold, row
from dreamlab.widgets.forms import Form
from dreamlab.widgets.panel import Offer, Panel
from dreamlab.widgets.pickers import bench_model_picker, recipe_picker


class RecipePanel(Panel):
    """`value` is the `Recipe` as edited, with its model filled in."""

    _follows = ("choices",)
    _heading = "The recipe: how {} dreams"

    @property
    def value(self) -> Recipe:
        return self.bench._settled

    def _controls(self) -> Sequence[w.Widget]:
        edit, watch = self.bench.edit, self._watch
        self._protocol = field(w.Dropdown, "Protocol", 90, options=["json", "tools"])
        watch(self._protocol, lambda protocol: edit(reply={"protocol": protocol}))
        self._prompt = editor("Prompt", 14, code=True)
        watch(self._prompt, lambda text: self._write("prompt", text))
        self._input = editor("Input: the user message", 12, code=True)
        watch(self._input, lambda text: self._write("input", text))
        name = field(
            w.Text, "Name for the recipe", 150, placeholder="terse", continuous_update=True
        )
        self._name = Form(text=name)
        self._undo = self._button("Undo the edits", self._undo_edits)
        save = self._button("Save as a recipe", self._save)
        adopt = self._button("Save and make it the bot's own", self._adopt)
        return [
            row(recipe_picker(self, "Recipe", 120), *bench_model_picker(self)),
            self._prompt,
            row(self._view, self._undo),
            row(name, save, adopt),
            self._notice,
            fold(
                "The user message, the variables and the protocol",
                self._input,
                self._shows(lambda: self._render("variables", variables=VARIABLES)),
                row(self._protocol),
            ),
        ]

    def _write(self, key: str, text: str) -> None:
        in_room = isinstance(self.bench.owner, Room)
        self.bench.edit(**({"room": {key: text}} if in_room else {key: text}))

    def _sync(self) -> None:
        typed = self.bench._typed
        templates = typed["room"] if isinstance(self.bench.owner, Room) else typed
        self._set(self._prompt, value=templates["prompt"])
        self._set(self._input, value=templates["input"])
        self._set(self._protocol, value=typed["reply"]["protocol"])
        self._set(self._undo, disabled=not self.bench._is_edited)
        self._name.show(self.bench.owner.id)

    def _html(self) -> str:
        recipe = self.value
        return self._render(
            "recipe",
            edited=self.bench._is_edited,
            mute=not recipe.model.is_named,
            function=recipe.dreamer and is_code(recipe.dreamer) and label(recipe.dreamer),
        )

    def _static(self) -> str:
        return ""

    def _save(self) -> Offer | str:
        """The file names a model only where it is not the bot's."""
        model, own = self.value.model, self.bench._profile
        differs = (model.name, model.api_base) != (own.model, own.api_base)
        recipe = _on(self.value, *((model.name, model.api_base) if differs else ()))
        return self._store(recipe, lambda name: f"Saved as recipes/{name}.toml.")

    def _adopt(self) -> Offer | str:
        """The bot also gets the model, and goes on leaving out what is unticked."""
        owner, model = self.bench.owner, self.value.model
        if isinstance(owner, Room):
            return self._adopt_for(owner)
        exclude = [
            *dict.fromkeys([*owner.settings.exclude, *self.bench._choices.get("exclude", ())])
        ]

        def give(name: str) -> str:
            chosen = model.name or BUILTIN
            owner.configure(recipe=name, model=chosen, api_base=model.api_base, exclude=exclude)
            used = owner.status().model
            return f"{owner.name} now dreams with {name} on {used}."

        return self._store(_on(self.value), give)

    def _adopt_for(self, room: Room) -> Offer | str:
        if not room.main_bot:
            raise RefusedError(f"{room.name} has no main bot, so it cannot dream.")
        bot, templates = self._lab.bot(room.main_bot), self.value.room
        own = self._lab.recipe(bot.settings.recipe)
        recipe = own.change(room={"prompt": templates.prompt, "input": templates.input})

        def give(name: str) -> str:
            bot.configure(recipe=name)
            return f"{bot.name} now dreams with {name}, which has this prompt for rooms."

        said = (
            f"A room dreams with the recipe of its main bot, {bot.name}. That gets this prompt for "
            "all of its rooms, and keeps its own prompt, model and caps."
        )
        return Offer(said, f"Change {bot.name}'s recipe", lambda: self._store(recipe, give), "warn")

    def _store(self, recipe: Recipe, then: Callable[[str], str]) -> Offer | str:
        """It overwrites only when asked to, and never the model of a recipe that a bot uses."""
        name = self._name.values["text"].strip() or self.bench._unedited.name
        file, model = recipe_file(self._runtime.workspace.recipes, name), self.value.model
        users = [bot.name for bot in self._lab.bots() if _draws_on(bot.settings.recipe, file)]
        old = self._lab.recipe(file) if file.exists() else None
        if old and users:
            recipe = _on(recipe, old.model.name, old.model.api_base)

        def write() -> str:
            if not (old and old.hash == recipe.hash):
                recipe.save(file)
            self.bench._replace_edits({})
            self.bench.choose(recipe=file.stem, model=model.name, api_base=model.api_base)
            self.bench._replace_edits({})
            done = then(file.stem)
            self.bench.refresh()
            return done

        if not old or old.hash == recipe.hash:
            return write()
        said = f"There is a recipe {name!r} already. "
        if users:
            said += (
                f"Overwriting it changes the dreams of {', '.join(users)}, but not their model. "
            )
        return Offer(f"{said}Give another name, or:", "Overwrite it", write, "warn")


def _on(recipe: Recipe, model: str | None = None, api_base: str | None = None) -> Recipe:
    return recipe.change(model={"name": model, "api_base": api_base, "definition": None})


def _draws_on(recipe: str, file: Path) -> bool:
    """Whether the recipe is that file, or extends it."""
    files, seen = recipe_files(file.parent), []
    with suppress(InputError):
        while (name := Path(recipe).stem) in files and name not in seen:
            seen.append(name)
            recipe = str(read_toml(files[name]).get("extends", ""))
    return file.stem in seen
