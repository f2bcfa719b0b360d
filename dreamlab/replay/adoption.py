"""Making a replayed recipe a bot's own."""

import re

from dreamlab.bots import profiles
from dreamlab.errors import InputError, RefusedError
from dreamlab.recipe import Recipe, recipe_file, recipe_files
from dreamlab.store import owners
from dreamlab.store.runtime import Runtime


def adopt(runtime: Runtime, bot_id: int, name: str, recipe: Recipe) -> str:
    """The model goes to the bot and the rest to a file, which never replaces another recipe."""
    with runtime.store.read() as db:
        if owners.get(db, bot_id).kind == "room":
            raise RefusedError("A room dreams with its main bot's recipe. Give it to that bot.")
    plain = recipe.change(model={"name": None, "api_base": None})
    stem = re.sub(r"\W+", "-", name).strip("-")[:40] or "recipe"
    file = recipe_file(runtime.workspace.recipes, stem)
    taken = file.exists() or stem in recipe_files(None)
    if taken and not _holds(runtime, file.stem, plain):
        file = file.with_stem(f"{stem}-{plain.hash}")
    if not file.exists():
        plain.save(file)
    settings = {"recipe": file.stem, "model": recipe.model.name, "api_base": recipe.model.api_base}
    profiles.configure(runtime, bot_id, settings)
    return file.stem


def _holds(runtime: Runtime, name: str, recipe: Recipe) -> bool:
    try:
        return runtime.recipe(name).hash == recipe.hash
    except InputError:
        return False
