"""From what a user asked for, and the store as it stands, to a plan."""

from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from dreamlab.bots.notes import oldest_day
from dreamlab.bots.rooms import dreaming_profile
from dreamlab.digest.contents import Digest
from dreamlab.digest.window import choose_window
from dreamlab.dreaming.reading import Plan, read
from dreamlab.errors import InputError, RefusedError
from dreamlab.models.catalogue import look_up
from dreamlab.models.naming import resolve_model
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import AnyRecipe, Recipe
from dreamlab.records import Persona, Profile
from dreamlab.store import dreams, owners, versions
from dreamlab.store.history import StoredHistory
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.store.versions import Version


@dataclass(frozen=True)
class DreamOptions:
    """What a user may choose for one dream. None leaves it to the recipe or the bot."""

    since: datetime | None = None
    until: datetime | None = None
    recipe: AnyRecipe | None = None
    model: str | None = None
    api_base: str | None = None
    prompt: str | None = None
    sweep: bool | None = None
    # Conversations to leave out this once, besides those that the bot excludes.
    exclude: tuple[str, ...] = ()
    # Start from this version of the memory instead of the latest.
    version: int | None = None
    # The id of a dream whose window, memory and proposals to take, as they then were.
    again: int | None = None


def settle_recipe(
    runtime: Runtime, profile: Profile, options: DreamOptions, room: bool = False
) -> Recipe:
    """The recipe, filled in. The order comes first, then the recipe, then the bot."""
    recipe = runtime.recipe(options.recipe or profile.recipe)
    choices = [
        (options.model, options.api_base),
        # An imported recipe's model was somebody else's choice.
        (None, None) if recipe.model.recorded else (recipe.model.name, recipe.model.api_base),
        (profile.model, profile.api_base),
    ]
    name = next((name for name, _ in choices if name), BUILTIN)
    # A server is never inherited from another model: it would get that model's key and prompt.
    api_base = next((base for model, base in choices if base and model in (name, None)), None)
    if options.prompt is not None:
        prompt = {"prompt": options.prompt}
        recipe = recipe.change(room=prompt) if room else recipe.change(**prompt)
    if options.sweep is not None:
        recipe = recipe.change(digest={"sweep": options.sweep})
    # Through `change`, which checks the types of what the user gave.
    recipe = recipe.change(model={"name": name, "api_base": api_base})
    return replace(recipe, model=resolve_model(runtime.workspace, name, api_base, recipe.model))


def persona_of(db: Session, owner: Owner) -> Persona:
    """Every member sees a room's memory, so its dream sees nothing that is private."""
    if owner.kind == "room":
        return Persona(owner.name, room=True)
    return Persona(owner.name, owner.profile.soul, owner.profile.skills, owners.about_you(db))


def make_plan(
    runtime: Runtime, db: Session, owner: Owner, options: DreamOptions
) -> tuple[Plan, Version]:
    profile = owner.profile
    number = options.version
    if options.again is None:
        arrivals = db.last_id("messages")
        window = choose_window(owner.cursor, runtime.now(), arrivals, options.since, options.until)
    else:
        past = dreams.get(db, options.again)
        if past.owner_id != owner.id:
            raise RefusedError(f"Dream {past.id} is not {owner.name}'s.")
        if options.since or options.until:
            raise InputError("`again` takes that dream's window, so give no `since` or `until`.")
        window, number = past.basis.window, past.version_before if number is None else number
    version = (
        versions.latest(db, owner.id) if number is None else versions.get(db, owner.id, number)
    )
    plan = Plan(
        settle_recipe(runtime, dreaming_profile(db, owner), options, owner.kind == "room"),
        persona_of(db, owner),
        version.memory,
        profile.memory_cap,
        window,
        runtime.zone,
        (*profile.exclude, *options.exclude),
        as_then=options.again is not None,
    )
    return plan, version


def history_for(runtime: Runtime, db: Session, owner_id: int, plan: Plan) -> StoredHistory:
    """A preview removes no old notes, but must not read those that a dream would remove first."""
    return StoredHistory(db, owner_id, plan.as_then, oldest_day(runtime))


def read_store(runtime: Runtime, owner_id: int, plan: Plan) -> list[Digest]:
    # Ollama is asked for its context size, so this comes before the store is locked.
    model = look_up(plan.recipe.model)
    with runtime.store.read() as db:
        return read(plan, history_for(runtime, db, owner_id, plan), model)
