"""One compaction, and a whole conversation's worth of them."""

from collections.abc import Callable, Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.compaction import drop, summarize
from dreamlab.compaction.context import Context, is_reply, message_tokens, messages_to_compact
from dreamlab.models.gateway import Gateway
from dreamlab.models.tokens import estimate_tokens
from dreamlab.recipe import CompactionSettings
from dreamlab.records import Compaction, Message

Policy = Callable[[str, Sequence[Message], str, CompactionSettings, Gateway], str]

POLICIES: dict[str, Policy] = {"drop": drop.stand_in, "summarize": summarize.stand_in}


class Trial(Struct, frozen=True):
    """A conversation played through a policy from its start."""

    limits: CompactionSettings
    model: str
    compactions: tuple[Compaction, ...]
    context: Context
    # The context's estimated tokens after each message, with the policy and without.
    sizes: tuple[int, ...]
    full_sizes: tuple[int, ...]

    @property
    def tokens_saved(self) -> int:
        return sum(each.tokens_saved for each in self.compactions)

    @property
    def messages_compacted(self) -> int:
        return sum(each.messages for each in self.compactions)


def compact(
    context: Context, bot: str, limits: CompactionSettings, gateway: Gateway, now: datetime
) -> tuple[Context, Compaction] | None:
    """The smaller context and a record of the step, or None if none is needed."""
    if not (older := messages_to_compact(context, limits)):
        return None
    summary = POLICIES[limits.policy](context.summary, older, bot, limits, gateway)
    gone = {message.id for message in older}
    kept = tuple(message for message in context.messages if message.id not in gone)
    saved = sum(map(message_tokens, older))
    saved += estimate_tokens(context.summary) - estimate_tokens(summary)
    step = Compaction(now, limits.policy, older[-1].id, len(older), saved, summary)
    return Context(kept, summary, now if summary else None), step


def simulate(
    messages: Sequence[Message], bot: str, limits: CompactionSettings, gateway: Gateway
) -> Trial:
    context, compactions = Context(), []
    sizes, full_sizes = [], []
    full = saved = 0
    arrived: list[Message] = []
    for message in messages:
        arrived.append(message)
        full += message_tokens(message)
        # Counting a large context's tokens anew at every reply would take minutes.
        too_many = len(context.messages) + len(arrived) > limits.max_messages
        if is_reply(message) and (too_many or 0 < limits.max_tokens < full - saved):
            context, arrived = replace(context, messages=(*context.messages, *arrived)), []
            if result := compact(context, bot, limits, gateway, message.created_at):
                context, step = result
                compactions.append(step)
                saved += step.tokens_saved
        sizes.append(full - saved)
        full_sizes.append(full)
    context = replace(context, messages=(*context.messages, *arrived))
    model = gateway.settings.name or ""
    return Trial(limits, model, tuple(compactions), context, tuple(sizes), tuple(full_sizes))
