"""A model's limits and prices, found without importing litellm, which takes seconds."""

import os
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dreamlab.errors import ModelError
from dreamlab.models.keys import credentials
from dreamlab.models.schemas import SchemaStyle
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import ModelSettings

# Ollama reserves memory for the whole context, so a model's full length is too much to ask for.
_OLLAMA_CONTEXT = 32_768
_ollama_lengths: dict[tuple[str, str], int] = {}
# Parts of a name that choose one of the provider's APIs, and that the table leaves out.
_API_CHOICE = re.compile(
    r"(?<=/)(?:converse|converse_like|invoke|chat_completions|responses|o_series|gpt5_series)/"
)


class ModelInfo(Struct, frozen=True):
    """Prices are in dollars a token. None means unknown."""

    context: int | None
    max_output: int
    input_price: float | None
    output_price: float | None
    takes_schema: bool
    schema_style: SchemaStyle = "plain"
    reasons: bool = False
    # What reasoning may add to `max_output`.
    reasoning_room: int = 0

    @property
    def longest_reply(self) -> int:
        """Of a first try. A model that is not known to reason gets the room once it needs it."""
        return self.max_output + (self.reasoning_room if self.reasons else 0)

    @property
    def input_room(self) -> int | None:
        return self.context and self.context - self.max_output

    def price(self, input_tokens: int, output_tokens: int) -> float | None:
        if self.input_price is None or self.output_price is None:
            return None
        return input_tokens * self.input_price + output_tokens * self.output_price


def ollama_name(model: str) -> str | None:
    provider, _, name = model.partition("/")
    return name if provider in ("ollama", "ollama_chat") else None


def ollama_base(settings: ModelSettings) -> str:
    base = settings.api_base or os.environ.get("OLLAMA_API_BASE") or "http://localhost:11434"
    # /v1 is where Ollama imitates OpenAI, and that route takes no context size.
    return base.rstrip("/").removesuffix("/v1")


def look_up(settings: ModelSettings) -> ModelInfo:
    """What is known of the model. The recipe's own figures come first."""
    if settings.recorded:
        return msgspec.convert(settings.recorded.info, ModelInfo)
    settings = settings.expanded()
    model = settings.name or BUILTIN
    if model == BUILTIN:
        return ModelInfo(None, 0, 0.0, 0.0, takes_schema=False)
    name = ollama_name(model)
    listed = _ollama_listing(name, settings) if name else _model_listing(settings)

    def price(per_million: float | None, key: str) -> float | None:
        return listed.get(key) if per_million is None else per_million / 1e6

    context = listed.get("max_input_tokens")
    if settings.context_tokens and not name:  # Ollama's listing has allowed for it already.
        context = settings.context_tokens
    outputs = (settings.max_tokens, listed.get("max_output_tokens"), context and context // 4)
    max_output = min(filter(None, outputs))
    most = max_output + settings.reasoning_allowance
    most = min(filter(None, (most, listed.get("max_output_tokens"), context)))
    provider = listed.get("litellm_provider")
    # The table says that DeepSeek takes a schema, but it means the style "object".
    schema_works = model.startswith("deepseek/") or (
        provider != "deepseek" and listed.get("supports_response_schema", False)
    )
    effort = settings.definition and settings.definition.arguments.get("reasoning_effort")
    return ModelInfo(
        context,
        max_output,
        price(settings.input_price, "input_cost_per_token"),
        price(settings.output_price, "output_cost_per_token"),
        settings.structured == "always" or (settings.structured == "auto" and schema_works),
        _schema_style(settings, provider),
        effort != "none"
        and any((effort, settings.reasoning_tokens, listed.get("supports_reasoning"))),
        most - max_output,
    )


def is_listed(model: str) -> bool:
    return bool(_listing(model))


def caches_only_marked_prompts(settings: ModelSettings) -> bool:
    """Claude, on any route. Others cache a repeated beginning unasked, or bill for its storage."""
    is_claude = "claude" in (settings.name or "").lower()
    return is_claude and bool(_model_listing(settings).get("supports_prompt_caching"))


def retirement(settings: ModelSettings) -> tuple[str | None, str | None]:
    """The table's date for the end of the model, and its successor as a user would name it."""
    listed = _model_listing(settings)
    if successor := listed.get("successor_model"):
        provider = (_listing(successor) or listed)["litellm_provider"]
        route = provider.partition("-")[0].removesuffix("_converse")
        successor = f"{route}/{successor.removeprefix(f'{route}/')}"
    return listed.get("deprecation_date"), successor


def _schema_style(settings: ModelSettings, provider: str | None) -> SchemaStyle:
    if provider in ("openai", "azure"):
        return "strict"
    route = (settings.name or "").partition("/")[0]
    if route == "deepseek":
        return "object"
    own_server = settings.api_base and route not in ("anthropic", "gemini", "openrouter")
    return "bounded" if provider == "ollama" or (own_server and not provider) else "plain"


def _model_listing(settings: ModelSettings) -> dict[str, Any]:
    base_model = settings.definition and settings.definition.base_model
    return _listing(base_model or settings.name or "")


def _listing(model: str) -> dict[str, Any]:
    table = _litellm_table()
    route, _, name = _API_CHOICE.sub("", model).partition("/")
    keys = [model, f"{route}/{name}", name]
    if route == "bedrock":  # A region or the model's maker may come first.
        keys.append(name.rpartition("/")[2])
    if route == "openrouter":
        # litellm lists few of its models, but it passes on their makers' limits and prices.
        maker, _, own = name.partition("/")
        spellings = {"anthropic": own.replace(".", "-"), "google": f"gemini/{own}", "openai": own}
        keys.append(spellings.get(maker, name))
    listed = next(filter(None, map(table.get, keys)), {})
    return table.get(listed.get("alias_of", ""), listed)


@cache
def _litellm_table() -> dict[str, dict[str, Any]]:
    spec = find_spec("litellm")
    assert spec and spec.origin
    table = Path(spec.origin).with_name("model_prices_and_context_window_backup.json")
    return msgspec.json.decode(table.read_bytes(), type=dict[str, dict[str, Any]])


def _ollama_listing(name: str, settings: ModelSettings) -> dict[str, Any]:
    asked = settings.context_tokens or _OLLAMA_CONTEXT
    length = _ollama_length(settings, name)
    return {
        "litellm_provider": "ollama",
        "max_input_tokens": min(asked, length or settings.context_tokens or 8192),
        "input_cost_per_token": 0.0,
        "output_cost_per_token": 0.0,
        "supports_response_schema": True,
    }


def _ollama_length(settings: ModelSettings, name: str) -> int | None:
    """The context that the model was trained for. A server in trouble is the call's to report."""
    import httpx

    base = ollama_base(settings)
    if (base, name) not in _ollama_lengths:
        try:
            key, headers = credentials(settings)
            headers = ({"Authorization": f"Bearer {key}"} if key else {}) | headers
            shown = httpx.post(f"{base}/api/show", json={"model": name}, headers=headers, timeout=5)
            facts = shown.json()["model_info"]
            length = facts[f"{facts['general.architecture']}.context_length"]
            _ollama_lengths[base, name] = int(length)
        except (httpx.HTTPError, ModelError, ValueError, LookupError, TypeError):
            return None
    return _ollama_lengths[base, name]
