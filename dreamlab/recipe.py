"""A recipe: the one immutable value that decides a dream.

`recipes/hexbot.toml` documents every key and holds its default.

A key that is added after the first release needs a default here too, which must mean "as before".
The hash leaves out a key that has that default, so recipes that do not use it keep their hash.
"""

import hashlib
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from dreamlab import components
from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError, NotFoundError, RefusedError, suggest
from dreamlab.files import read_toml, to_settings, write_atomically
from dreamlab.named_model import (
    BUILTIN,
    Count,
    NamedModel,
    Positive,
    Quantity,
    Retries,
    Seconds,
    Structured,
    check_api_base,
)
from dreamlab.templates import check_template
from dreamlab.times import check_cron

# What a recipe file starts from, unless it says `extends`.
BASE_RECIPE = "hexbot"
NEW_BOTS_RECIPE = "standard"
SHIPPED_RECIPES = Path(__file__).parent / "recipes"

VARIABLES = {
    "bot": "the bot's name, or the room's",
    "soul": "who the bot is",
    "skills": "a mapping from each skill's name to its text",
    "about_you": "the workspace's About you text",
    "memory": "the entries as JSON, one a line, with the ids that edits name",
    "lengths": "each entry's length in characters, by its id",
    "used": "the memory's size in characters",
    "cap": "the memory's cap in characters",
    "today": "the date of the window's end",
    "digest": "notes, proposals and conversations as JSON",
    "present": "which there are tonight of: summaries, proposals, gaps, pinned and unstamped",
    "reply_format": "how to answer in the recipe's protocol",
}

COMPACTION_VARIABLES = ("bot", "limit")
# The first release hashed these optional keys even when they were not set.
_ALWAYS_HASHED = {
    "ModelSettings": (
        *("name", "api_base", "temperature"),
        *("context_tokens", "input_price", "output_price"),
    )
}

# Enough for a long dream at high effort.
_REASONING_TOKENS = 24_000


class RecordedModel(Struct, frozen=True):
    """A model of an imported experiment. Its recorded replies answer for it: it is never called."""

    # litellm's name.
    model: str
    # Tells the experiment's models apart.
    number: int
    # Its limits and prices, as they were known where it ran.
    info: dict[str, Any]

    def __hash__(self) -> int:
        return self.number


class ModelSettings(Struct, frozen=True):
    max_tokens: Positive
    timeout: Seconds
    retries: Retries
    structured: Structured
    name: str | None = None
    api_base: str | None = None
    temperature: Quantity | None = None
    context_tokens: Positive | None = None
    input_price: Quantity | None = None
    output_price: Quantity | None = None
    reasoning_tokens: Count | None = None
    # What `name` stood for in the workspace when it was resolved. No recipe file holds it.
    definition: NamedModel | None = None
    recorded: RecordedModel | None = None

    def __post_init__(self) -> None:
        check_api_base(self.api_base)

    @property
    def is_named(self) -> bool:
        """Whether there is a model to call. `builtin` stands for none."""
        return self.name not in (None, BUILTIN)

    def expanded(self) -> "ModelSettings":
        """With litellm's name, and the definition's values for the keys left at their defaults."""
        if not self.definition or self.name == BUILTIN:
            return self
        defined = {
            key: value
            for key in self.__struct_fields__
            if (value := getattr(self.definition, key, None)) is not None
            and getattr(self, key) == _defaults()["model"].get(key)
        }
        return msgspec.structs.replace(self, name=self.definition.model, **defined)

    @property
    def reasoning_allowance(self) -> int:
        """Tokens on top of `max_tokens`. Whoever lowered that meant it as a limit on everything."""
        if self.reasoning_tokens is not None:
            return self.reasoning_tokens
        return _REASONING_TOKENS if self.max_tokens >= _defaults()["model"]["max_tokens"] else 0


class ReplySettings(Struct, frozen=True):
    protocol: Literal["json", "tools"]
    typed: bool
    repairs: Count
    max_edits: Positive
    entry_chars: Positive
    summary_chars: Positive
    hold_entries: Positive
    hold_share: Annotated[float, Meta(ge=0, le=1)]


class Budget(Struct, frozen=True):
    calls: Positive
    tokens: Positive
    cost: Quantity


class DigestCaps(Struct, frozen=True):
    total_bytes: Annotated[int, Meta(ge=300, le=10**9)]
    notes_bytes: Count
    proposals: Count
    proposals_bytes: Count
    conversation_chars: Annotated[int, Meta(ge=100, le=10**9)]
    transcript_chars: Count
    summary_chars: Count
    title_chars: Positive
    conversations: Count
    sweep: bool
    priority: Literal["newest", "people"] = "newest"


class RoomTemplates(Struct, frozen=True):
    prompt: str
    input: str


class TriggerSettings(Struct, frozen=True):
    kind: Literal["daily", "activity"]
    cron: str
    min_hours: Quantity
    min_conversations: Count
    rest_hours: Annotated[float, Meta(ge=0, le=10**5)]

    def __post_init__(self) -> None:
        check_cron(self.cron)


class CompactionSettings(Struct, frozen=True):
    enabled: bool
    policy: str
    max_messages: Positive
    keep_messages: Positive
    max_tokens: Count
    summary_chars: Annotated[int, Meta(ge=50, le=10**6)]
    prompt: str
    options: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.keep_messages > self.max_messages:
            raise InputError("keep_messages cannot be more than max_messages.")

    def __hash__(self) -> int:
        return hash(self.policy)


class Recipe(Struct, frozen=True):
    """All that decides a dream, as one immutable value. `change` derives others from it.

    It has a `name`, the templates `prompt` and `input`, a `dreamer` with its `options`, and the
    tables `model`, `reply`, `budget`, `digest`, `trigger`, `compaction` and `room`. One that is
    `untrusted` came with an imported experiment, and names code.

    Example: recipe = lab.recipe("standard")
    """

    name: str
    prompt: str
    input: str
    model: ModelSettings
    reply: ReplySettings
    budget: Budget
    digest: DigestCaps
    trigger: TriggerSettings
    compaction: CompactionSettings
    room: RoomTemplates
    # Without one, `reply.protocol` names it, or `builtin` dreams where there is no model.
    dreamer: str | None = None
    options: dict[str, Any] = {}
    # It names code, and came with an imported experiment.
    untrusted: bool = False

    @classmethod
    def load(cls, recipe: str | Path = BASE_RECIPE, folder: Path | None = None) -> "Recipe":
        """Read a recipe file, or find a recipe by name in `folder` or among the shipped ones.

        It imports nothing. Code that the recipe names runs when you dream with it.

        Example:
            dreamlab.Recipe.load("standard")
        """
        path = _locate(recipe, folder)
        return _build(_read(path, folder) | {"name": path.stem}, path)

    def change(self, **changes: Any) -> "Recipe":
        """A copy with other values. A table keeps the keys that you do not name.

        Args:
            **changes: Keys of a recipe file. `dreamer` and `compaction["policy"]` take functions.

        Example:
            recipe.change(prompt="Be terse.", digest={"total_bytes": 9000}, dreamer=two_stage)
        """
        return _build(_merged(msgspec.to_builtins(self), changes), f"Recipe {self.name!r}")

    def save(self, path: str | Path) -> None:
        """Write it as a TOML file at `path`. A function that cannot be imported again is refused.

        Example:
            recipe.save(lab.home / "recipes" / "mine.toml")
        """
        import tomlkit

        refuse_in_job()
        refuse_untrusted(self)
        require_importable(self, Path(path).resolve().parent)

        def table(values: Mapping[str, Any]) -> dict[str, Any]:
            return {key: item(value) for key, value in values.items() if value is not None}

        def item(value: Any) -> Any:
            if isinstance(value, str) and "\n" in value and "\r" not in value:
                return tomlkit.string(value, multiline=True)
            return table(value) if isinstance(value, dict) else value

        contents = msgspec.to_builtins(self) | {"name": None, "untrusted": None}
        contents["model"] |= {"definition": None, "recorded": None}
        if self.model.recorded:
            contents["model"]["name"] = None
        write_atomically(Path(path), tomlkit.dumps(table(contents)))

    @property
    def hash(self) -> str:
        """Twelve hex digits that stand for everything but the name.

        Example:
            lab.recipe("mine").hash == lab.recipe("standard").hash
        """
        contents = _hashed(self)
        del contents["name"]
        return hashlib.sha256(msgspec.json.encode(contents, order="sorted")).hexdigest()[:12]

    def _components(self) -> dict[components.Kind, str]:
        return {"dreamer": self.dreamer or self.reply.protocol, "policy": self.compaction.policy}

    def __hash__(self) -> int:
        return hash((self.name, self.prompt))

    def __repr__(self) -> str:
        return f"<Recipe {self.name} {self.hash}>"


AnyRecipe = Recipe | str | Path | components.Function


def code_in(recipe: Recipe) -> list[str]:
    """The functions that it names by their module, or that only this process has."""
    return list(filter(components.is_code, recipe._components().values()))


def refuse_untrusted(recipe: Recipe) -> None:
    if recipe.untrusted and (code := code_in(recipe)):
        raise RefusedError(
            f"The imported recipe {recipe.name!r} would run {code[0]!r}. If you trust it, give "
            "allow_code=True to run.rerun, run.fork or lab.recipe."
        )


def require_importable(recipe: Recipe, folder: Path) -> None:
    for kind, name in recipe._components().items():
        components.require_importable(kind, name, folder)


def stored_recipe(values: Mapping[str, Any]) -> Recipe:
    """A recipe from the dream log, which may be older than some of today's keys."""
    return msgspec.convert(_merged(_defaults(), values), Recipe)


def recipe_files(folder: Path | None) -> dict[str, Path]:
    folders = filter(None, (SHIPPED_RECIPES, folder))
    return {path.stem: path for each in folders for path in sorted(each.glob("*.toml"))}


def recipe_file(folder: Path, name: str) -> Path:
    """Where a recipe of this name is saved."""
    if not re.fullmatch(r"\w[\w.-]{0,63}", name):
        raise InputError("Name the recipe with up to 64 letters, digits, dots and hyphens.")
    return folder / f"{name.removesuffix('.toml')}.toml"


def _locate(recipe: str | Path, folder: Path | None) -> Path:
    known = recipe_files(folder)
    if str(recipe) in known:
        return known[str(recipe)]
    if (path := Path(recipe).expanduser()).is_file():
        return path
    raise NotFoundError(f"There is no recipe {str(recipe)!r}. {suggest(path.stem, known)}")


def _read(path: Path, folder: Path | None, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A file's values over those of the recipe that it extends."""
    values = read_toml(path)
    if (parent := values.pop("extends", None)) is None:
        return _merged(_defaults(), values)
    if not isinstance(parent, str):
        raise InputError(f"{path}: extends must be a recipe's name or path, in quotes.")
    # A changed copy of a shipped recipe may extend the original, whose name it has.
    known = recipe_files(None if parent == path.stem else folder)
    beside = (path.parent / Path(name).expanduser() for name in (parent, f"{parent}.toml"))
    if not (found := known.get(parent) or next(filter(Path.is_file, beside), None)):
        raise NotFoundError(
            f"{path} extends the unknown recipe {parent!r}. {suggest(parent, known)}"
        )
    if found.resolve() in (chain := (*children, path.resolve())):
        raise InputError(f"{path} extends {parent!r}, which leads back to it.")
    return _merged(_read(found, folder, chain), values)


def _hashed(settings: Struct) -> dict[str, Any]:
    always = _ALWAYS_HASHED.get(type(settings).__name__, ())
    return {
        name: _hashed(value) if isinstance(value, Struct) else value
        for name, default in _field_defaults(type(settings)).items()
        if (value := getattr(settings, name)) != default or name in always
    }


@cache
def _field_defaults(settings: type[Struct]) -> dict[str, Any]:
    return {
        field.name: field.default_factory() if callable(field.default_factory) else field.default
        for field in msgspec.structs.fields(settings)
    }


@cache
def _defaults() -> dict[str, Any]:
    return read_toml(SHIPPED_RECIPES / f"{BASE_RECIPE}.toml")


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        if key == "model" and isinstance(value, str):
            value = {"name": value}
        if key == "model" and isinstance(value, Mapping) and "name" in value:
            value = {"definition": None, "recorded": None, **value}
        if key == "dreamer" and callable(value):
            value = components.name_of(value)
        if key == "compaction" and isinstance(value, Mapping) and "policy" in value:
            value = {**value, "policy": _policy_name(value["policy"])}
        both_tables = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = {**base[key], **value} if both_tables else value
    return merged


def _policy_name(policy: Any) -> Any:
    name = components.name_of(policy) if callable(policy) or isinstance(policy, str) else policy
    return name.lower() if str(name).lower() in ("drop", "summarize") else name


def _build(values: Mapping[str, Any], source: object) -> Recipe:
    recipe = to_settings(values, Recipe, source)
    try:
        for kind, name in recipe._components().items():
            components.check(kind, name)
        _check_options(recipe)
        _check_templates(recipe, "")
        _check_templates(recipe.room, "room.")
        check_template("compaction.prompt", recipe.compaction.prompt, COMPACTION_VARIABLES)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None
    return recipe


def _check_options(recipe: Recipe) -> None:
    try:
        msgspec.json.encode([recipe.options, recipe.compaction.options], order="sorted")
    except TypeError as error:
        raise InputError(f"options are logged, so they must be plain values: {error}.") from None


def _check_templates(templates: Recipe | RoomTemplates, table: str) -> None:
    used = check_template(f"{table}prompt", templates.prompt, VARIABLES)
    used |= check_template(f"{table}input", templates.input, VARIABLES)
    if "digest" not in used:
        raise InputError(
            f"Neither '{table}prompt' nor '{table}input' uses {{{{ digest }}}}, "
            "so the model would have nothing to read."
        )
