"""Keeps the environment's keys out of what providers send back."""

import json
import os
import re
from urllib.parse import quote

from dreamlab.memory.credentials import MASK

# Not TIKTOKEN_CACHE_DIR, MAX_TOKENS or PYTHON_KEYRING_BACKEND.
_SECRET_VARIABLE = re.compile(r"(?:KEY|TOKEN|SECRET|PASSWORD)(?:_ID|_BEDROCK|_?\d+)?$", re.I)


def without_secrets(text: str) -> str:
    """Providers echo keys in their errors, in shapes that no pattern knows."""
    if not text:
        return text
    keys = (os.environ[name].strip() for name in os.environ if _SECRET_VARIABLE.search(name))
    for key in sorted(filter(_could_be_secret, keys), key=len, reverse=True):
        escaped = json.dumps(key)[1:-1]
        for spelling in (key, escaped, escaped.replace("/", r"\/"), quote(os.fsencode(key), "")):
            text = text.replace(spelling, MASK)
    return text


def _could_be_secret(value: str) -> bool:
    """With POSTGRES_PASSWORD=postgres, a model must still be able to say "postgres"."""
    return len(value) >= (16 if value.isalpha() and value.islower() else 8)
