"""What a provider's error means: one sentence for the user, and whether to try again."""

import re
from collections.abc import Iterator
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.catalogue import ollama_base, ollama_name, retirement
from dreamlab.models.keys import without_secrets
from dreamlab.models.provider import BrokenOffError, key_variables, load_litellm
from dreamlab.recipe import ModelSettings
from dreamlab.times import utc_now

_UNREACHABLE = re.compile(r"connection (error|refused|reset)|connecterror|errno|disconnected", re.I)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]?\s+)+")
_JSON_MESSAGE = re.compile(r'"(?:message|error)":\s*"((?:[^"\\]|\\.)+)"')
# Waiting does not mend the next three, though most providers send them as 429, like a rate limit.
_NO_CREDIT = re.compile(
    r"insufficient.(?:quota|balance|credit|funds)|credit balance|API usage limits|out.of.credit"
    r"|credits (?:are )?(?:depleted|exhausted)|all available credits|spend(?:ing)?.(?:limit|cap)"
    r"|exceeded_current_quota|billing.(?:hard.limit|not.active)|budget.(?:has been )?exceeded"
    r"|monthly (?:\w+ )?(?:limit|quota)",
    re.I,
)
_DAILY_CAP = re.compile(r"per.?day|daily|\b[RT]PD\b|per 86400s", re.I)
_OVER_ALLOWANCE = re.compile(r"request too large", re.I)
_FLAGGED = re.compile(r"flagged|moderation", re.I)
_NO_TOOLS = re.compile(r"not support tool|that support tool use|--enable-auto-tool-choice")
_NO_SCHEMA = re.compile(r"schema|grammar|response_format|output_format", re.I)
_TOO_LONG = re.compile(
    r"request_too_large|exceed_context_size|context (?:length|size|overflow)", re.I
)
_NO_ROUTE = re.compile(r"Unexpected endpoint")
_NO_MODEL = re.compile(r"not a valid model|model_not_found|decommissioned|Model Not Exist")
_NO_MEMORY = re.compile(r"requires more system memory|out of memory")
_DURATION = r"(\d+(?:\.\d+)?) ?(ms|milli|[hms])[a-z]*"
_WAIT = re.compile(
    rf'(?:(?:try again|retry|resets?) (?:in|after)|"retryDelay":) "?((?:{_DURATION} ?)+)', re.I
)
_SECONDS = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


class Failure(NamedTuple):
    sentence: str
    passing: bool = False
    retry_after: float | None = None
    rate_limited: bool = False
    # Whether every other request would fail too.
    fatal: bool = False


def explain(error: BaseException, settings: ModelSettings) -> Failure:
    said = _said(error, settings)
    if sentence := _lasting(error, settings, said):
        no_access = getattr(error, "status_code", 0) in (401, 402, 404)
        return Failure(f"{sentence} ({said}).", fatal=no_access or bool(_NO_CREDIT.search(said)))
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
    return Failure(f"{sentence} ({said}).", True, _retry_after(error), status == 429)


def _lasting(error: BaseException, settings: ModelSettings, said: str) -> str | None:
    """The cause and its fix, where the same request would fail again."""
    litellm, model = load_litellm(), settings.name or ""
    local, status = ollama_name(model), getattr(error, "status_code", 0)
    whole = f"{error} {getattr(error, 'body', '')} {said}"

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
    if status in (413, 429) and _OVER_ALLOWANCE.search(whole):
        return (
            f"The request is larger than the account may send to {model} at once: set the recipe's "
            "model.context_tokens below the account's limit"
        )
    if status == 429 and _DAILY_CAP.search(whole):
        return f"The account for {model} is out of credit or quota for today: try again tomorrow"
    if isinstance(error, litellm.ContextWindowExceededError) or _TOO_LONG.search(whole):
        return (
            f"The request is too long for {model}: set the recipe's model.context_tokens to its "
            "context size"
        )
    if status in (401, 403) or "Missing credentials" in said:
        names = key_variables(model)
        advice = f"set {' or '.join(names)}" if names else "check the key"
        if settings.definition and settings.definition.variables:
            advice = f"check {' and '.join(settings.definition.variables)}"
        return f"{model} refused the request: {advice} in the environment"
    if _NO_TOOLS.search(said):
        return f'{model} cannot call tools: use another, or dream with reply.protocol = "json"'
    if _NO_ROUTE.search(said):
        return f"The server of {model} has no such address: check that api_base ends in /v1"
    if status in (404, 410) or (local and "not found" in said) or _NO_MODEL.search(whole):
        advice = f"run `ollama pull {local}`" if local else _instead(settings)
        return f"The server has no model {model!r}: {advice}"
    if status == 400 and _NO_SCHEMA.search(said):
        return f"{model} refused the reply's schema: set the recipe's model.structured = \"never\""
    if local and _NO_MEMORY.search(said):
        return f"{model} does not fit in memory: lower the recipe's model.context_tokens"
    return None


def _instead(settings: ModelSettings) -> str:
    date, successor = retirement(settings)
    if date and date <= utc_now().date().isoformat():
        return f"it was retired on {date}, so use {successor or 'a newer one'}"
    return "check the name and any api_base" + (f", or use {successor}" if successor else "")


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def _said(error: BaseException, settings: ModelSettings) -> str:
    """The provider's own words, without the layers that litellm wraps them in."""
    text = str(error).partition("Traceback (most recent call last)")[0]
    text = _message_in(text) or _LITELLM_PREFIX.sub("", text)
    # LM Studio's {"error": "text"} may be left only on an error that litellm's was raised from.
    for cause in _causes(error):
        if (words := getattr(cause, "body", None)) and isinstance(words, str):
            text = _message_in(words) or words
    match getattr(error, "body", None):
        case {"metadata": {"raw": str(upstream)}}:  # OpenRouter says "Provider returned error".
            text += f": {_message_in(upstream) or upstream}"
    text = mask_credentials(without_secrets(text.encode(errors="replace").decode(), settings))
    return " ".join(text.split())[:300].rstrip(".")


def _message_in(body: str) -> str | None:
    found = _JSON_MESSAGE.search(body)
    return found[1] if found else None


def _retry_after(error: BaseException) -> float | None:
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
        return _wait_in(" ".join(f"{e} {getattr(e, 'body', '')}" for e in _causes(error)))


def _wait_in(text: str) -> float | None:
    """Such as "try again in 1m28.5s". Gemini and many proxies send no header."""
    if not (found := _WAIT.search(text)):
        return None
    return sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION, found[1].lower()))
