"""A model's limits and prices, found without importing litellm, which takes seconds."""

import os
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from dreamlab.models.schemas import SchemaStyle
from dreamlab.recipe import BUILTIN, ModelSettings

# Ollama reserves memory for the whole context, so a model's full length is too much to ask for.
_OLLAMA_CONTEXT = 32_768
_ollama_lengths: dict[tuple[str, str], int] = {}


class ModelInfo(Struct, frozen=True):
    """Prices are in dollars a token. None means unknown."""

    context: int | None
    max_output: int
    input_price: float | None
    output_price: float | None
    takes_schema: bool
    schema_style: SchemaStyle = "plain"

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
    model = settings.name or BUILTIN
    if model == BUILTIN:
        return ModelInfo(None, 0, 0.0, 0.0, takes_schema=False)
    name = ollama_name(model)
    listed = _ollama_listing(name, settings) if name else _listing(model)

    def price(per_million: float | None, key: str) -> float | None:
        return listed.get(key) if per_million is None else per_million / 1e6

    context = listed.get("max_input_tokens")
    if settings.context_tokens and not name:  # Ollama's listing has allowed for it already.
        context = settings.context_tokens
    outputs = (settings.max_tokens, listed.get("max_output_tokens"), context and context // 4)
    schema_works = settings.structured == "auto" and listed.get("supports_response_schema", False)
    return ModelInfo(
        context,
        min(filter(None, outputs)),
        price(settings.input_price, "input_cost_per_token"),
        price(settings.output_price, "output_cost_per_token"),
        settings.structured == "always" or schema_works,
        _schema_style(settings, listed.get("litellm_provider")),
    )


def _schema_style(settings: ModelSettings, provider: str | None) -> SchemaStyle:
    if provider in ("openai", "azure"):
        return "strict"
    route = (settings.name or "").partition("/")[0]
    own_server = settings.api_base and route not in ("anthropic", "gemini", "openrouter")
    return "bounded" if provider == "ollama" or (own_server and not provider) else "plain"


def _listing(model: str) -> dict[str, Any]:
    table = _litellm_table()
    route, _, name = model.partition("/")
    keys = [model, name]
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
    length = _ollama_length(ollama_base(settings), name)
    return {
        "litellm_provider": "ollama",
        "max_input_tokens": min(asked, length or settings.context_tokens or 8192),
        "input_cost_per_token": 0.0,
        "output_cost_per_token": 0.0,
        "supports_response_schema": True,
    }


def _ollama_length(base: str, name: str) -> int | None:
    """The context that the model was trained for. A server in trouble is the call's to report."""
    import httpx

    if (base, name) not in _ollama_lengths:
        try:
            shown = httpx.post(f"{base}/api/show", json={"model": name}, timeout=5).json()
            facts = shown["model_info"]
            length = facts[f"{facts['general.architecture']}.context_length"]
            _ollama_lengths[base, name] = int(length)
        except (httpx.HTTPError, ValueError, LookupError, TypeError):
            return None
    return _ollama_lengths[base, name]
