"""One request through litellm."""

import os
import re
import sys
import warnings
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct

from dreamlab.errors import ModelError
from dreamlab.models.catalogue import ModelInfo, ollama_base, ollama_name
from dreamlab.models.keys import without_secrets
from dreamlab.models.schemas import styled
from dreamlab.recipe import ModelSettings
from dreamlab.records import ToolCall

Json = dict[str, Any]

# litellm renames max_tokens only for those that it already knows.
_OPENAI_REASONER = re.compile(r"openai/(?:gpt-[5-9]|o\d)")
# Anthropic's, OpenAI's Responses API's, OpenRouter's, and Ollama's and DeepSeek's. litellm keeps
# Gemini's signature in the id of the call.
_REASONING_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_details", "reasoning_content")
# Some chat templates write the opening tag themselves, so that the reply has only the closing one.
_THOUGHTS = re.compile(
    r"\s*<(think|thinking)>.*?(?:</\1>|\Z)\s*|(?:(?!<think>).)*?^</think>\s*", re.DOTALL | re.M
)


class Reply(Struct, frozen=True):
    """`reasoning` holds the fields that must go back, unchanged, beside the tool calls."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    reasoning: Json = {}


class BrokenOffError(Exception):
    """The provider ended a reply that it still bills. `reply` has the tokens and the cost."""

    def __init__(self, said: str, reply: Reply, declined: bool) -> None:
        super().__init__(said)
        self.reply = reply
        self.declined = declined


def is_loaded() -> bool:
    return "litellm" in sys.modules


@cache
def load_litellm() -> Any:
    # Otherwise its import downloads a price list and reads any .env file that it finds.
    os.environ.setdefault("LITELLM_LOCAL_MODEL_COST_MAP", "True")
    os.environ.setdefault("LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS", "True")
    os.environ.setdefault("LITELLM_MODE", "PRODUCTION")
    # pydantic remarks on litellm's own type declarations at the first call to some providers.
    warnings.filterwarnings("ignore", r"Items? .* on TypedDict class", UserWarning)
    import litellm

    litellm.suppress_debug_info = True
    # To count the tokens of a Llama or Cohere model, it would fetch a tokenizer.
    litellm.disable_hf_tokenizer_download = True
    return litellm


def compose(
    settings: ModelSettings,
    info: ModelInfo,
    messages: list[Json],
    schema: Json | None = None,
    tools: list[Json] | None = None,
) -> Json:
    """The request as it is logged and sent. It holds no key."""
    model = settings.name or ""
    limit = "max_completion_tokens" if _OPENAI_REASONER.match(model) else "max_tokens"
    request: Json = {"model": model, "messages": messages, limit: info.max_output}
    if name := ollama_name(model):
        # litellm's other Ollama route folds the messages into a prompt of its own.
        request |= {"model": f"ollama_chat/{name}", "num_ctx": info.context}
    if settings.temperature is not None:
        request["temperature"] = settings.temperature
    strict = info.schema_style == "strict"
    if schema and info.takes_schema:
        described: Json = {"name": "reply", "schema": styled(schema, info.schema_style)}
        if strict:
            described["strict"] = True
        request["response_format"] = {"type": "json_schema", "json_schema": described}
    if tools and strict:
        # Unless told not to, the Responses API makes every optional argument a required one.
        tools = [tool | {"function": tool["function"] | {"strict": False}} for tool in tools]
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
        # The provider must match the prefix, or every call searches the whole table ten times.
        listing = {"mode": "chat", "supports_function_calling": True}
        listing |= {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
        for route in ("ollama_chat", "ollama"):
            litellm.model_cost.setdefault(f"{route}/{name}", listing | {"litellm_provider": route})
        return {"api_base": ollama_base(settings)}
    try:
        route = litellm.get_llm_provider(model)[1]
    except litellm.BadRequestError:
        raise ModelError(
            f"litellm does not know the model {model!r}: write it as provider/name, such as "
            "anthropic/claude-sonnet-4-5, ollama_chat/llama3.2, or openai/NAME with an api_base."
        ) from None
    where: Json = {"api_base": settings.api_base} if settings.api_base else {}
    missing = key_variables(model)
    variable = f"{route.upper()}_API_KEY"
    key = os.environ.get(variable)
    if key is not None and not key.strip():
        missing = [variable]
    elif key and key != key.strip():
        # A pasted line end is no legal header, and would be reported as a lost connection.
        where["api_key"] = key.strip()
    if missing and not settings.api_base:
        raise ModelError(f"{model} needs a key: set {' or '.join(missing)} in the environment.")
    # A local server wants no key, but the client will not start without one.
    return where | ({"api_key": "none"} if missing else {})


def send(request: Json, where: Json, timeout: float) -> Reply:
    response = load_litellm().completion(
        **request, **where, timeout=timeout, max_retries=0, drop_params=True
    )
    usage = getattr(response, "usage", None)
    bill = Reply(
        "",
        input_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        output_tokens=getattr(usage, "completion_tokens", 0) or 0,
        cost=response._hidden_params.get("response_cost"),
    )
    return _read(response.choices[0], bill) if response.choices else bill


def _read(choice: Any, bill: Reply) -> Reply:
    message = choice.message
    # Fields that litellm does not know of end up one level down.
    fields = (getattr(message, "provider_specific_fields", None) or {}) | {
        name: value for name, value in message if value
    }
    ending = getattr(choice, "provider_specific_fields", None) or {}
    stop = ending.get("block_reason") or ending.get("native_finish_reason") or choice.finish_reason
    declined = bool(fields.get("refusal")) or choice.finish_reason == "content_filter"
    # litellm calls a reply that ended in an error complete.
    if declined or str(stop).lower() in ("error", "network_error"):
        raise BrokenOffError(_sound(fields.get("refusal") or f"stop reason {stop}"), bill, declined)

    text = _sound(message.content)
    thoughts = _THOUGHTS.match(text) if "think" in text else None
    calls = tuple(
        ToolCall(_sound(call.id), _sound(call.function.name), _sound(call.function.arguments))
        for call in message.tool_calls or ()
    )
    reasoning = {name: fields[name] for name in _REASONING_FIELDS if calls and fields.get(name)}
    return msgspec.structs.replace(
        bill,
        text=text[thoughts.end() :] if thoughts else text,
        tool_calls=calls,
        truncated=choice.finish_reason == "length",
        reasoning=_sound_within(reasoning),
    )


def _sound(text: object) -> str:
    """Without keys, and without lone surrogates, which JSON can carry and DuckDB cannot."""
    return without_secrets(str(text or "").encode(errors="replace").decode())


def _sound_within(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _sound_within(each) for name, each in value.items()}
    if isinstance(value, list):
        return [_sound_within(each) for each in value]
    return _sound(value) if isinstance(value, str) else value
