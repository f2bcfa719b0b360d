"""One request through litellm."""

import os
import sys
from functools import cache
from typing import Any

from msgspec import Struct

from dreamlab.errors import ModelError
from dreamlab.models.catalogue import ModelInfo, ollama_base, ollama_name
from dreamlab.recipe import ModelSettings
from dreamlab.records import ToolCall

Json = dict[str, Any]


class Reply(Struct, frozen=True):
    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


def is_loaded() -> bool:
    return "litellm" in sys.modules


@cache
def load_litellm() -> Any:
    # Otherwise its import downloads a price list and reads any .env file that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    import litellm

    litellm.suppress_debug_info = True
    return litellm


def compose(
    settings: ModelSettings,
    info: ModelInfo,
    messages: list[Json],
    schema: Json | None = None,
    tools: list[Json] | None = None,
) -> Json:
    """The request as it is logged and sent. It holds no key."""
    request: Json = {"model": settings.name, "messages": messages, "max_tokens": info.max_output}
    if name := ollama_name(settings.name or ""):
        # litellm's other Ollama route folds the messages into a prompt of its own.
        request |= {"model": f"ollama_chat/{name}", "num_ctx": info.context}
    if settings.temperature is not None:
        request["temperature"] = settings.temperature
    if schema and info.takes_schema:
        described = {"name": "reply", "schema": schema}
        request["response_format"] = {"type": "json_schema", "json_schema": described}
    if tools:
        request["tools"] = tools
    return request


def key_variables(model: str) -> list[str]:
    """The key variables of which the model needs one, if none is set."""
    missing = load_litellm().validate_environment(model)["missing_keys"]
    # Clouds with other ways to sign in list more than keys; litellm is the judge of those.
    return missing if all(name.endswith("_API_KEY") for name in missing) else []


def connection(settings: ModelSettings) -> Json:
    """Where to send requests. Refuses an unknown provider or a missing key before any is sent."""
    litellm, model = load_litellm(), settings.name or ""
    if name := ollama_name(model):
        # Unlisted, the model is looked up at Ollama's default address, whatever api_base says.
        listing = {"litellm_provider": "ollama", "mode": "chat", "supports_function_calling": True}
        for key in (f"ollama_chat/{name}", f"ollama/{name}"):
            litellm.model_cost.setdefault(key, listing)
        return {"api_base": ollama_base(settings)}
    try:
        litellm.get_llm_provider(model)
    except litellm.BadRequestError:
        raise ModelError(
            f"litellm does not know the model {model!r}: write it as provider/name, such as "
            "anthropic/claude-sonnet-4-5, ollama_chat/llama3.2, or openai/NAME with an api_base."
        ) from None
    missing = key_variables(model)
    if settings.api_base:
        # A local server wants no key, but the client will not start without one.
        return {"api_base": settings.api_base} | ({"api_key": "none"} if missing else {})
    if missing:
        raise ModelError(f"{model} needs a key: set {' or '.join(missing)} in the environment.")
    return {}


def send(request: Json, where: Json, timeout: float) -> Reply:
    response = load_litellm().completion(
        **request, **where, timeout=timeout, max_retries=0, drop_params=True
    )
    usage = getattr(response, "usage", None)
    choice = response.choices[0] if response.choices else None
    message = choice and choice.message
    calls = getattr(message, "tool_calls", None) or ()
    return Reply(
        _sound(getattr(message, "content", None)),
        tuple(
            ToolCall(_sound(call.id), _sound(call.function.name), _sound(call.function.arguments))
            for call in calls
        ),
        truncated=bool(choice and choice.finish_reason == "length"),
        input_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        output_tokens=getattr(usage, "completion_tokens", 0) or 0,
        cost=response._hidden_params.get("response_cost"),
    )


def _sound(text: object) -> str:
    """Without lone surrogates, which JSON can carry and DuckDB cannot."""
    return str(text or "").encode(errors="replace").decode()
