"""Asking a model until its reply can be used."""

from collections.abc import Callable
from typing import TypeVar

from dreamlab.dreamers.wire import UnusableReplyError
from dreamlab.errors import ModelError
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json

T = TypeVar("T")

# Room for sending a bad reply back with its reason.
REPAIR_TOKENS = 120
TRUNCATED = "it was truncated at the token limit, so it must be shorter"


def ask(
    gateway: Gateway,
    opening: list[Json],
    schema: Json | None,
    read: Callable[[str], T],
    repairs: int,
) -> T:
    """What `read` makes of the reply. One that it refuses goes back with the reason."""
    messages = opening
    for _ in range(repairs + 1):
        reply = gateway.complete(messages, schema)
        try:
            if reply.truncated:
                raise UnusableReplyError(TRUNCATED)
            return read(reply.text)
        except UnusableReplyError as error:
            reason = str(error)
        gateway.mark_unusable(reason)
        messages = opening + complaint(reply.text, reason)
        if not gateway.fits(messages):
            messages = opening + complaint("", reason)
    raise gave_up(gateway, repairs + 1, reason)


def complaint(said: str, reason: str) -> list[Json]:
    return [
        {"role": "assistant", "content": said.strip() or "(not shown)"},
        {
            "role": "user",
            "content": f"That reply was not used: {reason}. Send it again, corrected.",
        },
    ]


def gave_up(gateway: Gateway, tries: int, reason: str) -> ModelError:
    cut = reason == TRUNCATED
    advice = f" The limit is {gateway.info.max_output:,}: raise the recipe's model.max_tokens"
    if gateway.info.max_output < gateway.settings.max_tokens:
        advice = f" The limit is {gateway.info.max_output:,}: the model needs a larger context"
    return ModelError(
        f"{gateway.settings.name} gave no usable reply in {tries} "
        f"{'try' if tries == 1 else 'tries'}. Of the last: {reason}."
        + (f"{advice}." if cut else "")
    )
