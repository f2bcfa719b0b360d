"""Creating bots and changing their settings."""

import logging
import shlex
from collections.abc import Mapping
from pathlib import Path

import msgspec

from dreamlab.bots.names import LONGEST_NAME, is_name
from dreamlab.errors import InputError, RefusedError
from dreamlab.exporting.state import claim
from dreamlab.files import to_settings
from dreamlab.named_model import BUILTIN, check_api_base
from dreamlab.recipe import NEW_BOTS_RECIPE, Recipe, recipe_files, require_importable
from dreamlab.records import Profile
from dreamlab.store import dreams, owners
from dreamlab.store.owners import Owner, OwnerKind
from dreamlab.store.runtime import Runtime
from dreamlab.times import check_cron

log = logging.getLogger("dreamlab")


def create(runtime: Runtime, kind: OwnerKind, name: str, settings: Mapping[str, object]) -> Owner:
    if not is_name(name):
        raise InputError(
            f"{name[:80]!r} cannot name a {kind}. Use 1 to {LONGEST_NAME} printable characters, "
            "with no space at either end."
        )
    profile = _changed(runtime, Profile(recipe=NEW_BOTS_RECIPE), settings, name)
    with runtime.store.write() as db:
        if taken := owners.find(db, kind, name):
            raise RefusedError(f"There is a {kind} named {taken.name!r} already.")
        owner = owners.add(db, kind, name, profile, runtime.now())
        if profile.export_to:
            claim(db, owner.id, Path(profile.export_to), runtime.workspace)
    return owner


def configure(runtime: Runtime, owner_id: int, settings: Mapping[str, object]) -> str | None:
    """Returns the advice that it logs, if there is any."""
    with runtime.store.write() as db:
        owner = owners.get(db, owner_id)
        profile = _changed(runtime, owner.profile, settings, owner.name)
        owners.set_profile(db, owner_id, profile)
        if profile.export_to and "export_to" in settings:
            claim(db, owner_id, Path(profile.export_to), runtime.workspace)
        read_by_builtin = dreams.tallies(db, [owner_id])[owner_id].last_model == BUILTIN
    if not read_by_builtin or profile.model in (BUILTIN, owner.profile.model):
        return None
    advice = (
        "So far builtin has read the history. To have a model read all of it again: "
        f"dreamlab dream --bot {shlex.quote(owner.name)} --since all --sweep"
    )
    log.warning(advice)
    return advice


def set_about_you(runtime: Runtime, text: str) -> None:
    if len(text) > (cap := runtime.workspace.settings.about_you_chars):
        raise RefusedError(f"About you would hold {len(text):,} characters; its cap is {cap:,}.")
    with runtime.store.write() as db:
        owners.set_about_you(db, text)


def _absolute(path: object) -> str:
    """The scheduler does not run in the folder where the path was typed."""
    if not isinstance(path, str | Path) or "\0" in str(path):
        raise InputError(f"{path!r} is not a path.")
    return str(Path(path).expanduser().resolve())


def _recipe_name(runtime: Runtime, given: object) -> object:
    """What a later process can find it by."""
    folder = runtime.workspace.recipes
    if isinstance(given, Recipe):
        raise InputError(f"Save the recipe in {folder} first, and give its name.")
    if not (callable(given) or isinstance(given, str | Path)):
        return given
    recipe = runtime.recipe(given)
    require_importable(recipe, folder)
    if callable(given):
        return recipe.dreamer
    path = Path(given).expanduser()
    return str(
        path.resolve() if str(given) not in recipe_files(folder) and path.is_file() else given
    )


def _changed(
    runtime: Runtime, profile: Profile, settings: Mapping[str, object], name: str
) -> Profile:
    values = msgspec.structs.asdict(profile)
    if settings.get("model", profile.model) != profile.model:
        values["api_base"] = None  # The old model's server is not the new one's.
    values |= settings
    if "recipe" in settings:
        values["recipe"] = _recipe_name(runtime, settings["recipe"])
    if isinstance(sources := settings.get("sources"), str | Path | list | tuple):
        listed = [sources] if isinstance(sources, str | Path) else sources
        values["sources"] = list(dict.fromkeys(map(_absolute, filter(None, listed))))
    if "export_to" in settings:
        values["export_to"] = _absolute(settings["export_to"]) if settings["export_to"] else None
    values |= {key: None for key in ("notify", "judge") if settings.get(key) == ""}
    if values["judge"] == BUILTIN:
        raise InputError("builtin cannot judge. Name a model.")
    changed = to_settings(values, Profile, f"The settings of {name!r}")
    check_api_base(changed.api_base)
    if changed.schedule:
        check_cron(changed.schedule)
    return changed
