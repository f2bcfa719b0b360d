"""What a provider's error means: one sentence for the user, and whether to try again."""

import re
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.catalogue import ollama_base, ollama_name
from dreamlab.models.keys import without_secrets
from dreamlab.models.provider import BrokenOffError, key_variables, load_litellm
from dreamlab.recipe import ModelSettings
from dreamlab.times import utc_now

_UNREACHABLE = re.compile(r"connection (error|refused|reset)|connecterror|errno|disconnected", re.I)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]?\s+)+")
_JSON_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)+)"')
# Waiting does not mend these, though OpenAI and Gemini send them as 429, and Anthropic as 400.
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|API usage limits|quotaId\W+\w*PerDay")
_FLAGGED = re.compile(r"flagged|moderation", re.I)
_NO_TOOLS = re.compile(r"not support tool|that support tool use|--enable-auto-tool-choice")
_NO_SCHEMA = re.compile(r"schema|grammar|response_format|output_format", re.I)
_TOO_LONG = re.compile(r"request_too_large|exceed_context_size")
_NO_MEMORY = re.compile(r"requires more system memory|out of memory")
_RETRY_DELAY = re.compile(r'"retryDelay":\s*"(\d+(?:\.\d+)?)s"')


class Failure(NamedTuple):
    sentence: str
    passing: bool = False
    retry_after: float | None = None


def explain(error: BaseException, settings: ModelSettings) -> Failure:
    said = _said(error)
    if sentence := _lasting(error, settings, said):
        return Failure(f"{sentence} ({said}).")
    model, status = settings.name or "", getattr(error, "status_code", 0)
    if isinstance(error, TimeoutError | load_litellm().Timeout):
        return Failure(
            f"{model} gave no reply in {settings.timeout:g} s: try again, or raise the recipe's "
            "model.timeout.",
            passing=True,
        )
    if status >= 500 and _UNREACHABLE.search(said):
        local = ollama_name(model)
        server = ollama_base(settings) if local else settings.api_base or f"the server of {model}"
        advice = "start it with `ollama serve`" if local else "check that it is up and reachable"
        return Failure(f"Cannot connect to {server}: {advice}.", passing=True)

    if status == 429:
        sentence = f"{model} is over its rate limit (429): wait and try again"
    elif status >= 500 and "overloaded" in said.lower():
        sentence = f"The server of {model} is overloaded: try again later"
    elif status >= 500:
        sentence = f"The server of {model} failed ({status}): try again later"
    elif isinstance(error, BrokenOffError):
        sentence = f"The server of {model} broke off its reply: try again later"
    else:
        advice = "check the recipe's [model] table"
        return Failure(f"{model} did not take the request: {advice} ({said}).")
    return Failure(f"{sentence} ({said}).", passing=True, retry_after=_retry_after(error))


def _lasting(error: BaseException, settings: ModelSettings, said: str) -> str | None:
    """The cause and its fix, where the same request would fail again."""
    litellm, model = load_litellm(), settings.name or ""
    local, status = ollama_name(model), getattr(error, "status_code", 0)
    whole = f"{error} {getattr(error, 'body', '')}"

    if (
        (isinstance(error, BrokenOffError) and error.declined)
        or isinstance(error, litellm.ContentPolicyViolationError)
        or (status == 403 and _FLAGGED.search(said))
    ):
        return (
            f"{model} or its content filter declined to answer: use another model, or exclude "
            "the conversation that it objects to"
        )
    if status == 402 or _NO_CREDIT.search(whole):
        return f"The account for {model} is out of credit or quota: see the provider's billing page"
    if isinstance(error, litellm.ContextWindowExceededError) or _TOO_LONG.search(whole):
        return (
            f"The request is too long for {model}: set the recipe's model.context_tokens to its "
            "context size"
        )
    if status in (401, 403):
        names = key_variables(model)
        advice = f"set {' or '.join(names)}" if names else "check the key"
        return f"{model} refused the request: {advice} in the environment"
    if _NO_TOOLS.search(said):
        return f'{model} cannot call tools: use another, or dream with reply.protocol = "json"'
    if status == 404 or (local and "not found" in said) or "not a valid model" in said:
        advice = f"run `ollama pull {local}`" if local else "check the name and any api_base"
        return f"The server has no model {model!r}: {advice}"
    if status == 400 and _NO_SCHEMA.search(said):
        return f"{model} refused the reply's schema: set the recipe's model.structured = \"never\""
    if local and _NO_MEMORY.search(said):
        return f"{model} does not fit in memory: lower the recipe's model.context_tokens"
    return None


def _said(error: BaseException) -> str:
    """The provider's own words, without the layers that litellm wraps them in."""
    text = str(error).partition("Traceback (most recent call last)")[0]
    text = _message_in(text) or _LITELLM_PREFIX.sub("", text)
    match getattr(error, "body", None):
        case {"metadata": {"raw": str(upstream)}}:  # OpenRouter says "Provider returned error".
            text += f": {_message_in(upstream) or upstream}"
    text = mask_credentials(without_secrets(text.encode(errors="replace").decode()))
    return " ".join(text.split())[:300].rstrip(".")


def _message_in(body: str) -> str | None:
    found = _JSON_MESSAGE.search(body)
    return found[1] if found else None


def _retry_after(error: BaseException) -> float | None:
    if delay := _RETRY_DELAY.search(str(error)):  # Gemini sends no header.
        return float(delay[1])
    headers = getattr(error, "litellm_response_headers", None) or getattr(
        getattr(error, "response", None), "headers", {}
    )
    value = str(headers.get("retry-after", ""))
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    try:
        moment: datetime = parsedate_to_datetime(value)
        return max(0.0, (moment - utc_now()).total_seconds())
    except (ValueError, TypeError):
        return None
