"""One request through litellm."""

import os
import re
import sys
import warnings
from contextlib import suppress
from functools import cache
from typing import Any

from msgspec import Struct
from msgspec.json import decode
from msgspec.structs import replace

from dreamlab.errors import ModelError
from dreamlab.models.catalogue import (
    ModelInfo,
    caches_only_marked_prompts,
    is_listed,
    ollama_base,
    ollama_name,
)
from dreamlab.models.keys import credentials, without_secrets
from dreamlab.models.naming import EXAMPLE_MODELS
from dreamlab.models.replies import without_reasoning
from dreamlab.models.schemas import styled
from dreamlab.recipe import ModelSettings
from dreamlab.records import ToolCall

Json = dict[str, Any]

_OPENAI_REASONER = re.compile(r"(?:openai|azure)/(?:responses/)?(?:gpt-[5-9]|o\d)")
# Anthropic's, OpenAI's Responses API's, OpenRouter's, and Ollama's and DeepSeek's. litellm keeps
# Gemini's signature in the id of the call.
_REASONING_FIELDS = ("thinking_blocks", "reasoning_items", "reasoning_details", "reasoning_content")


class Reply(Struct, frozen=True):
    """`reasoning` holds the fields that must go back, unchanged, beside the tool calls."""

    text: str
    tool_calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    reasoning: Json = {}
    mostly_reasoning: bool = False
    # Only in a recording: why the work failed at this request.
    failure: str = ""


class _PlainError(Struct):
    error: str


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
    limit: int | None = None,
) -> Json:
    """The request as it is logged and sent. It holds no key."""
    model = settings.name or ""
    request: Json = {"model": model, "messages": messages}
    request[_limit_name(settings, info)] = limit or info.longest_reply
    if settings.definition:
        request |= settings.definition.arguments
    if name := ollama_name(model):
        # litellm's other Ollama route folds the messages into a prompt of its own.
        request |= {"model": f"ollama_chat/{name}", "num_ctx": info.context}
    if settings.temperature is not None:
        request["temperature"] = settings.temperature
    strict = info.schema_style == "strict"
    if schema and info.takes_schema and info.schema_style == "object":
        if "json" in str(messages).lower():  # It is refused unless the prompt has that word.
            request["response_format"] = {"type": "json_object"}
    elif schema and info.takes_schema:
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


def _limit_name(settings: ModelSettings, info: ModelInfo) -> str:
    """Reasoning models refuse `max_tokens`, and litellm renames it only where it knows the name."""
    model = settings.name or ""
    newer = bool(_OPENAI_REASONER.match(model))
    if model.startswith("azure/") and (info.reasons or not is_listed(model)):
        # A deployment's name need not tell what it runs. Older versions lack the newer argument.
        version = settings.definition and settings.definition.api_version
        newer |= (version or os.environ.get("AZURE_API_VERSION") or "v1") >= "2024-09"
    return "max_completion_tokens" if newer else "max_tokens"


def key_variables(model: str) -> list[str]:
    """The key variables of which the model needs one, if none is set."""
    missing = load_litellm().validate_environment(model)["missing_keys"]
    # Clouds with other ways to sign in list more than keys; litellm is the judge of those.
    return missing if all(name.endswith("_API_KEY") for name in missing) else []


def connection(settings: ModelSettings) -> Json:
    """Where to send requests. Refuses an unknown provider or a missing key before any is sent."""
    litellm, model = load_litellm(), settings.name or ""
    key, headers = credentials(settings)
    where: Json = {"api_base": settings.api_base, "api_key": key, "extra_headers": headers}
    where = {name: value for name, value in where.items() if value}
    if name := ollama_name(model):
        # Unlisted, the model is looked up at Ollama's default address, whatever api_base says.
        # The provider must match the prefix, or every call searches the whole table ten times.
        listing = {"mode": "chat", "supports_function_calling": True}
        listing |= {"input_cost_per_token": 0.0, "output_cost_per_token": 0.0}
        for route in ("ollama_chat", "ollama"):
            litellm.model_cost.setdefault(f"{route}/{name}", listing | {"litellm_provider": route})
        return where | {"api_base": ollama_base(settings)}
    try:
        route = litellm.get_llm_provider(model)[1]
    except litellm.BadRequestError:
        raise ModelError(
            f"litellm does not know the model {model!r}: write it as provider/name, such as "
            f"{EXAMPLE_MODELS[0]} or openai/NAME with an api_base, or define it in dreamlab.toml."
        ) from None
    if settings.definition and "reasoning_effort" in settings.definition.arguments:
        # litellm would drop it for a deployment or a local model that it does not know.
        known = litellm.get_supported_openai_params(model) or ()
        if "reasoning_effort" not in known:
            where["allowed_openai_params"] = ["reasoning_effort"]
    if key:
        return where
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


def send(request: Json, where: Json, settings: ModelSettings) -> Reply:
    bodies: list[object] = []
    fixed: Json = {"timeout": settings.timeout, "max_retries": 0, "drop_params": True}
    if caches_only_marked_prompts(settings):
        fixed["cache_control_injection_points"] = [{"location": "message", "role": "system"}]
    try:
        response = load_litellm().completion(
            **request | where | fixed,
            logger_fn=lambda step: bodies.append(step.get("original_response")),
        )
    except Exception as error:
        # litellm drops the text of LM Studio's {"error": "text"} if it comes with the status 200.
        for body in bodies:
            with suppress(ValueError):
                vars(error)["body"] = decode(str(body), type=_PlainError).error
        raise
    usage = getattr(response, "usage", None)
    bill = Reply(
        "",
        input_tokens=getattr(usage, "prompt_tokens", 0) or 0,
        output_tokens=getattr(usage, "completion_tokens", 0) or 0,
        # litellm says 0 for many a model whose price it does not know. OpenRouter says its own.
        cost=response._hidden_params.get("response_cost") or getattr(usage, "cost", None),
    )
    if not response.choices:
        return bill
    reasoned = getattr(getattr(usage, "completion_tokens_details", None), "reasoning_tokens", 0)
    bill = replace(bill, mostly_reasoning=2 * (reasoned or 0) > bill.output_tokens)
    return _read(response.choices[0], bill, settings)


def _read(choice: Any, bill: Reply, settings: ModelSettings) -> Reply:
    def sound(text: object) -> str:
        return str(_sound(str(text or ""), settings))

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
        raise BrokenOffError(sound(fields.get("refusal") or f"stop reason {stop}"), bill, declined)

    content = sound(message.content)
    text = without_reasoning(content)
    calls = tuple(
        ToolCall(sound(call.id), sound(call.function.name), sound(call.function.arguments))
        for call in message.tool_calls or ()
    )
    reasoning = {name: fields[name] for name in _REASONING_FIELDS if calls and fields.get(name)}
    reasoned = len(content) - len(text) + len(fields.get("reasoning_content") or "")
    answered = len(text) + sum(len(call.arguments) for call in calls)
    return replace(
        bill,
        text=text,
        tool_calls=calls,
        truncated=choice.finish_reason == "length",
        reasoning=_sound(reasoning, settings),
        mostly_reasoning=bill.mostly_reasoning or reasoned > answered,
    )


def _sound(value: Any, settings: ModelSettings) -> Any:
    """Without keys, and without lone surrogates, which JSON can carry and DuckDB cannot."""
    if isinstance(value, dict):
        return {name: _sound(each, settings) for name, each in value.items()}
    if isinstance(value, list):
        return [_sound(each, settings) for each in value]
    if isinstance(value, str):
        return without_secrets(value.encode(errors="replace").decode(), settings)
    return value
