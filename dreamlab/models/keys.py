"""Reads the environment's keys, and keeps them out of what providers send back."""

import json
import os
import re
from collections.abc import Callable
from urllib.parse import quote

from dreamlab.errors import ComponentError, ModelError
from dreamlab.memory.credentials import MASK
from dreamlab.recipe import ModelSettings

# Not TIKTOKEN_CACHE_DIR, MAX_TOKENS or PYTHON_KEYRING_BACKEND.
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)(?:_ID|_BEDROCK|_?\d+)?$", re.I)


def credentials(settings: ModelSettings) -> tuple[str | None, dict[str, str]]:
    """The key and the headers that a named model takes from the environment."""
    if not (named := settings.definition):
        return None, {}

    def read(variable: str) -> str:
        if not (value := os.environ.get(variable, "").strip()):
            raise ModelError(f"{settings.name} needs {variable}: set it in the environment.")
        if not (value.isascii() and value.isprintable()):
            raise ModelError(f"{variable} holds a character that no HTTP header can carry.")
        return value

    headers = {header: read(variable) for header, variable in named.headers_env.items()}
    return named.api_key_env and read(named.api_key_env), headers


def without_secrets(text: str, settings: ModelSettings | None = None) -> str:
    """Providers echo keys in their errors, in shapes that no pattern knows."""
    return text and scrubber(settings)(text)


def scrubber(settings: ModelSettings | None = None) -> Callable[[str], str]:
    """`without_secrets` for many texts. It looks through the environment once."""
    named = settings.definition.variables if settings and settings.definition else []
    variables = (name for name in os.environ if name in named or _SECRET_VARIABLE.search(name))
    keys = (os.environ[name].strip().removeprefix("Bearer ") for name in variables)
    spellings: list[str] = []
    for key in sorted(filter(_could_be_secret, keys), key=len, reverse=True):
        escaped = json.dumps(key)[1:-1]
        spellings += key, escaped, escaped.replace("/", r"\/"), quote(os.fsencode(key), "")

    def scrub(text: str) -> str:
        for spelling in spellings:
            text = text.replace(spelling, MASK)
        return text

    return scrub


def _could_be_secret(value: str) -> bool:
    """With POSTGRES_PASSWORD=postgres, a model must still be able to say "postgres"."""
    return len(value) >= (16 if value.isalpha() and value.islower() else 8)


def printable(error: Exception) -> str:
    """For the log. An exception in a user's code may quote a key, or hold text that is no UTF-8."""
    if not isinstance(error, ComponentError):
        return str(error)
    return without_secrets(str(error).encode(errors="backslashreplace").decode())
