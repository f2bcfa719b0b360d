"""`drop`: the older messages leave, and nothing takes their place."""

from collections.abc import Sequence

from dreamlab.models.gateway import Gateway
from dreamlab.recipe import CompactionSettings
from dreamlab.records import Message


def stand_in(
    previous: str, older: Sequence[Message], bot: str, limits: CompactionSettings, gateway: Gateway
) -> str:
    return ""
