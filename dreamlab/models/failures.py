"""What a provider's error means: one sentence for the user, and whether to try again."""

import os
import re
from datetime import datetime
from email.utils import parsedate_to_datetime
from typing import NamedTuple

from dreamlab.memory.credentials import MASK, mask_credentials
from dreamlab.models.catalogue import ollama_base, ollama_name
from dreamlab.models.provider import key_variables, load_litellm
from dreamlab.recipe import ModelSettings
from dreamlab.times import utc_now

_SECRET_VARIABLE = re.compile(r"KEY|TOKEN|SECRET|PASSWORD", re.IGNORECASE)
_UNREACHABLE = re.compile(r"connection (error|refused|reset)|connecterror|errno|disconnected", re.I)
_LITELLM_PREFIX = re.compile(r"^(?:(?:litellm\.)?\w+(?:Error|Exception)\s*[:-]\s*)+")


class Failure(NamedTuple):
    sentence: str
    passing: bool = False
    retry_after: float | None = None


def without_secrets(text: str) -> str:
    """Providers echo keys in their errors, in shapes that no pattern knows."""
    for name, value in os.environ.items():
        if len(value) >= 8 and _SECRET_VARIABLE.search(name):
            text = text.replace(value, MASK)
    return text


def explain(error: BaseException, settings: ModelSettings) -> Failure:
    litellm, model = load_litellm(), settings.name or ""
    local = ollama_name(model)
    said = " ".join(mask_credentials(without_secrets(str(error))).split())
    said = _LITELLM_PREFIX.sub("", said)[:300].rstrip(".")
    status = getattr(error, "status_code", 0)

    if isinstance(error, TimeoutError | litellm.Timeout):
        return Failure(
            f"{model} gave no reply in {settings.timeout:g} s: try again, or raise the recipe's "
            "model.timeout.",
            passing=True,
        )
    if isinstance(error, litellm.ContextWindowExceededError):
        return Failure(
            f"The request is too long for {model}: set the recipe's model.context_tokens to its "
            f"context size ({said})."
        )
    if status in (401, 403):
        advice = f"set {' or '.join(names)}" if (names := key_variables(model)) else "check the key"
        return Failure(f"{model} refused the request: {advice} in the environment ({said}).")
    if status == 404 or (local and "not found" in said):
        advice = f"run `ollama pull {local}`" if local else "check the name and any api_base"
        return Failure(f"The server has no model {model!r}: {advice} ({said}).")
    if status == 429:
        return Failure(
            f"{model} is over its rate limit or quota (429): wait and try again ({said}).",
            passing=True,
            retry_after=_retry_after(error),
        )
    if status >= 500 and _UNREACHABLE.search(said):
        server = ollama_base(settings) if local else settings.api_base or f"the server of {model}"
        advice = "start it with `ollama serve`" if local else "check that it is up and reachable"
        return Failure(f"Cannot connect to {server}: {advice}.", passing=True)
    if status >= 500:
        return Failure(
            f"The server of {model} failed ({status}): try again later ({said}).",
            passing=True,
            retry_after=_retry_after(error),
        )
    return Failure(f"{model} did not take the request: check the recipe's [model] table ({said}).")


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
        return None
