"""A model with its server, key and options, as `dreamlab.toml` describes it."""

import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from dreamlab.errors import InputError

BUILTIN = "builtin"

Count = Annotated[int, Meta(ge=0, le=10**9)]
Positive = Annotated[int, Meta(ge=1, le=10**9)]
Quantity = Annotated[float, Meta(ge=0, le=10**9)]
Seconds = Annotated[float, Meta(gt=0, le=86_400)]
Retries = Annotated[int, Meta(ge=0, le=10)]
Structured = Literal["auto", "always", "never"]

_SECRET_OPTION = re.compile(r"(key(_id)?|token|secret|password|credentials|headers)$", re.I)
# dreamlab sets these itself, or its budget and its log could not allow for them.
_RESERVED_OPTIONS = {
    *("model", "messages", "tools", "response_format", "stream", "n", "api_base", "base_url"),
    *("max_tokens", "max_completion_tokens", "num_ctx", "timeout", "drop_params", "fallbacks"),
    *("max_retries", "num_retries"),
}


class NamedModel(Struct, frozen=True, omit_defaults=True):
    """A `[models.NAME]` table. It is logged, so it names the variables that hold secrets."""

    model: Annotated[str, Meta(min_length=1)]
    api_base: str | None = None
    api_key_env: str | None = None
    headers_env: dict[str, str] = {}
    api_version: str | None = None
    reasoning_effort: str | None = None
    # The model in litellm's table that a deployment runs.
    base_model: str | None = None
    # Further arguments for litellm.
    options: dict[str, Any] = {}
    # The rest are keys of a recipe's [model] table.
    max_tokens: Positive | None = None
    reasoning_tokens: Count | None = None
    timeout: Seconds | None = None
    retries: Retries | None = None
    structured: Structured | None = None
    temperature: Quantity | None = None
    context_tokens: Positive | None = None
    input_price: Quantity | None = None
    output_price: Quantity | None = None

    def __post_init__(self) -> None:
        check_api_base(self.api_base)
        if self.model == BUILTIN:
            raise InputError(f"model must be a litellm name, not {BUILTIN}.")
        if not all(re.fullmatch(r"[A-Z_][A-Z0-9_]*", name) for name in self.variables):
            raise InputError(
                "api_key_env and headers_env take the names of environment variables, "
                "in capitals, such as WORK_API_KEY. Put the values in those variables."
            )
        if secret := next(filter(_SECRET_OPTION.search, _keys_within(self.options)), None):
            raise InputError(
                f"options are logged, so they may not hold {secret!r}. "
                "Use api_key_env, headers_env or the provider's environment variable."
            )
        if reserved := sorted(_RESERVED_OPTIONS & self.options.keys()):
            raise InputError(f"options may not hold {reserved[0]!r}, which dreamlab decides.")

    def __hash__(self) -> int:
        return hash(self.model)

    @property
    def variables(self) -> list[str]:
        return [*filter(None, [self.api_key_env]), *self.headers_env.values()]

    @property
    def arguments(self) -> dict[str, Any]:
        """What it adds to each request."""
        names = ("api_version", "reasoning_effort", "base_model")
        return self.options | {name: value for name in names if (value := getattr(self, name))}


def check_api_base(url: str | None) -> None:
    if not url:
        return
    try:
        parts = urlsplit(url)
        # An unset shell variable leaves a colon without a port.
        is_url = parts.hostname and (parts.port or not parts.netloc.endswith(":"))
    except ValueError:
        is_url = False
    if not is_url or parts.scheme not in ("http", "https"):
        raise InputError("api_base must be a URL such as http://localhost:11434.")
    if "@" in parts.netloc or parts.query:
        raise InputError(
            "api_base is logged, so it may hold no password or query. "
            "Put the key in the provider's environment variable."
        )


def _keys_within(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        yield key
        if isinstance(value, Mapping):
            yield from _keys_within(value)
