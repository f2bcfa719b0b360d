"""Asking a model until its reply can be used."""

from collections.abc import Callable
from typing import TypeVar

from dreamlab.dreamers.wire import UnusableReplyError
from dreamlab.errors import ModelError
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json

T = TypeVar("T")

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
        complaint = {
            "role": "user",
            "content": f"That reply was not used: {reason}. Send the whole reply again, corrected.",
        }
        messages = [*opening, {"role": "assistant", "content": reply.text}, complaint]
        if not reply.text.strip() or not gateway.fits(messages):
            messages = [*opening, {"role": "assistant", "content": "(not shown)"}, complaint]
    raise gave_up(gateway, repairs + 1, reason)


def gave_up(gateway: Gateway, tries: int, reason: str) -> ModelError:
    return ModelError(
        f"{gateway.settings.name} gave no usable reply in {tries} "
        f"{'try' if tries == 1 else 'tries'}. Of the last: {reason}."
    )
