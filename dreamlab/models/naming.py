"""From the name that a user gives for a model to its settings."""

from msgspec.structs import replace

from dreamlab.errors import InputError, NotFoundError, suggest
from dreamlab.files import to_settings
from dreamlab.models.catalogue import is_listed
from dreamlab.named_model import BUILTIN, NamedModel
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.workspace import SETTINGS_FILE, Workspace

# Messages and panels take their examples from here. A test holds these, and the ones in the docs,
# against the retirement dates in litellm's table.
EXAMPLE_MODELS = (
    "anthropic/claude-sonnet-5-5",
    "openai/gpt-6.1-terra",
    "gemini/gemini-3.8-flash",
    "ollama_chat/llama3.2",
)


def resolve_model(
    workspace: Workspace, name: str, api_base: str | None = None, base: ModelSettings | None = None
) -> ModelSettings:
    """The settings for a `[models.NAME]` table's name, a litellm name or `builtin`.

    `base` gives the limits, and defaults to the shipped recipe's.
    """
    base = base or Recipe.load().model
    return replace(base, name=name, api_base=api_base, definition=_definition(workspace, name))


def suggested_models(workspace: Workspace) -> list[str]:
    return list(dict.fromkeys([*workspace.settings.models, *EXAMPLE_MODELS]))


def _definition(workspace: Workspace, name: str) -> NamedModel | None:
    if name == BUILTIN:
        return None
    tables, file = workspace.settings.models, workspace.home / SETTINGS_FILE
    if name in tables:
        return to_settings(tables[name], NamedModel, f"{file}, [models.{name}]")
    head, dot, _ = name.partition(".")
    if dot and head in tables and "model" not in tables[head]:
        raise InputError(f'{file}: a name with a dot needs quotes, as in [models."{name}"].')
    if tables and "/" not in name and not is_listed(name):
        raise NotFoundError(f"{file} names no model {name!r}. {suggest(name, tables)}")
    return None
