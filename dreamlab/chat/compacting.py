"""Compaction of stored conversations: for real after a reply, or as a trial."""

import threading
from collections.abc import Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.binding import refuse_in_job
from dreamlab.chat.side import BotConversation, logged_calls
from dreamlab.compaction.compact import Trial, compact, simulate
from dreamlab.dreaming.planning import DreamOptions, settle_recipe
from dreamlab.errors import NotFoundError, RefusedError, suggest
from dreamlab.models.cache import Cache, Replies
from dreamlab.models.gateway import Gateway
from dreamlab.models.steps import take
from dreamlab.recipe import Recipe
from dreamlab.records import Message, Progress
from dreamlab.store import compactions, conversations, owners
from dreamlab.store.runtime import Runtime


class CompactionStatus(Struct, frozen=True):
    name: str
    enabled: bool
    policy: str
    total_compactions: int
    messages_compacted: int
    tokens_saved: int
    max_messages: int
    keep_messages: int
    max_tokens: int | None


def compact_if_due(side: BotConversation) -> None:
    runtime = side.runtime
    with runtime.store.read() as db:
        recipe, context, bot = side.recipe(db), side.context(db), side.bot(db)
    if not recipe.compaction.enabled:
        return
    with logged_calls(side, recipe) as gateway:
        result = compact(context, bot.name, recipe.compaction, gateway, runtime.now())
    if result:
        with runtime.store.write() as db:
            conversation, current = side.conversation(db), side.context(db)
            # Another process may have compacted, or deleted, while the model was summarising.
            if conversation and current.turns[:1] == context.turns[:1]:
                compactions.add(db, conversation.id, bot.id, result[1])


def trial(
    side: BotConversation,
    options: DreamOptions,
    limits: Mapping[str, object],
    progress: Progress,
    cancel: threading.Event | None,
) -> Trial:
    with side.runtime.store.read() as db:
        bot = side.bot(db)
        if not (conversation := side.conversation(db)):
            hint = suggest(side.name, conversations.names(db, bot.id))
            raise NotFoundError(f"{bot.name} has no conversation {side.name!r}. {hint}")
        messages = compactions.side(db, conversation.id, bot.id)
    recipe = settle_recipe(side.runtime, bot.profile, options).change(compaction=limits)
    with logged_calls(side, recipe, progress, cancel) as gateway:
        if recipe.model.is_named and needs_model(messages, bot.name, recipe):
            refuse_in_job()
            # A run that costs nothing, so that none is paid for and then stopped halfway.
            dry = simulate(messages, bot.name, replace(recipe.compaction, policy="drop"), gateway)
            if len(dry.compactions) > recipe.budget.calls:
                raise RefusedError(
                    f"That takes at least {len(dry.compactions):,} summaries, over the budget of "
                    f"{recipe.budget.calls} calls: raise the recipe's budget.calls or max_messages."
                )
        return simulate(messages, bot.name, recipe.compaction, gateway)


def needs_model(messages: Sequence[Message], bot: str, recipe: Recipe) -> bool:
    """Whether the policy asks for a reply, found out without sending anything."""
    cache = Cache(Replies(), offline=True)
    first = partial(simulate, messages, bot, recipe.compaction)
    take(first, Gateway(recipe.model, replace(recipe.budget, calls=1), cache=cache))
    return bool(cache.missing)


def status(runtime: Runtime, bot_id: int, side: BotConversation | None = None) -> CompactionStatus:
    """Of one conversation, or of all the bot's."""
    with runtime.store.read() as db:
        bot = owners.get(db, bot_id)
        if side is None:
            totals = compactions.totals(db, bot_id, None)
        else:
            conversation = side.conversation(db)
            totals = compactions.totals(db, bot_id, conversation.id) if conversation else (0, 0, 0)
    limits = runtime.recipe(bot.profile.recipe).compaction
    return CompactionStatus(
        side.name if side else bot.name,
        limits.enabled,
        limits.policy,
        *totals,
        limits.max_messages,
        limits.keep_messages,
        limits.max_tokens or None,
    )
