"""One compaction, and a whole conversation's worth of them."""

from collections.abc import Sequence
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from dreamlab import components
from dreamlab.compaction.context import Context, message_tokens, messages_to_compact, turn_ends
from dreamlab.compaction.policies import CompactionTask
from dreamlab.errors import ComponentError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.gateway import Gateway
from dreamlab.models.model import Model
from dreamlab.models.tokens import estimate_tokens
from dreamlab.recipe import CompactionSettings
from dreamlab.records import Compaction, Message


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
    summary = _summary(CompactionTask(context.summary, tuple(older), bot, limits), gateway)
    gone = {message.id for message in older}
    kept = tuple(message for message in context.messages if message.id not in gone)
    saved = sum(map(message_tokens, older))
    saved += estimate_tokens(context.summary) - estimate_tokens(summary)
    step = Compaction(now, limits.policy, older[-1].id, len(older), saved, summary)
    return Context(kept, summary, now if summary else None), step


def _summary(task: CompactionTask, gateway: Gateway) -> str:
    name = task.settings.policy
    with components.blamed("policy", name):
        summary = components.find("policy", name)(task, Model(gateway))
        if not isinstance(summary, str):
            raise TypeError(f"it must return the summary as text, not {type(summary).__name__}")
        summary = mask_credentials(summary.encode().decode())
    if len(summary) > task.limit:
        raise ComponentError(
            f"The policy {components.label(name)} wrote {len(summary):,} characters, over the "
            f"limit of {task.limit:,}. Shorten it, or raise compaction.summary_chars."
        )
    return summary


def simulate(
    messages: Sequence[Message], bot: str, limits: CompactionSettings, gateway: Gateway
) -> Trial:
    context, compactions = Context(), []
    sizes, full_sizes = [], []
    full = saved = 0
    arrived: list[Message] = []
    ends_turn = turn_ends(messages)
    for message in messages:
        arrived.append(message)
        full += message_tokens(message)
        # Counting a large context's tokens anew at every reply would take minutes.
        too_many = len(context.messages) + len(arrived) > limits.max_messages
        if ends_turn(message) and (too_many or 0 < limits.max_tokens < full - saved):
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
