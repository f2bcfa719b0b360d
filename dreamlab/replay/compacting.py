"""The summaries that a recipe's compaction would have written, as the history goes by."""

from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import partial
from itertools import accumulate, repeat
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from dreamlab.compaction.compact import compact
from dreamlab.compaction.context import Context, is_reply, messages_to_compact, turn_ends
from dreamlab.models.gateway import Gateway
from dreamlab.models.steps import Step, StepResult, Steps
from dreamlab.named_model import BUILTIN
from dreamlab.recipe import Recipe
from dreamlab.records import Compaction, Message
from dreamlab.replay.history import ReplayedHistory
from dreamlab.store.past import StoredMessage

_CHARACTERS_A_TOKEN = 5


class Compacted(NamedTuple):
    conversation_id: int
    at: datetime
    before: Context
    after: Context
    result: StepResult


class Compactor:
    def __init__(
        self, history: ReplayedHistory, sides: Mapping[int, Sequence[Message]], bot: str
    ) -> None:
        self._history = history
        self._bot = bot
        self._contexts: dict[int, Context] = defaultdict(Context)
        talks = history.past.talks
        # A live conversation is checked only after replies, even if it has had none so far.
        self._ends_turn = {
            talk: turn_ends(messages) if talks[talk].imported else is_reply
            for talk, messages in sides.items()
        }
        self._coming = deque(sorted(_in_time(sides), key=itemgetter(0)))

    def advance(self, until: datetime, recipe: Recipe) -> Steps[list[tuple[int, StepResult]]]:
        """Returns each compaction's conversation and result. A failed one changes nothing."""
        results = []
        while done := (yield from self.compact_next(until, recipe)):
            results.append((done.conversation_id, done.result))
        return results

    def compact_next(self, until: datetime, recipe: Recipe) -> Steps[Compacted | None]:
        while self._coming and self._coming[0][0] < until:
            at, talk, message = self._coming.popleft()
            context = self._contexts[talk]
            self._contexts[talk] = context = replace(context, messages=(*context.messages, message))
            if not (
                recipe.compaction.enabled
                and self._ends_turn[talk](message)
                and messages_to_compact(context, recipe.compaction)
            ):
                continue
            work = partial(_compact, context, self._bot, recipe, at)
            # For an estimate, sentences picked without a model are about as long as a summary.
            picked = replace(recipe, compaction=replace(recipe.compaction, policy="summarize"))
            no_model = Gateway(replace(recipe.model, name=BUILTIN), recipe.budget)
            placeholder = partial(_compact, context, self._bot, picked, at, no_model)
            size = recipe.compaction.summary_chars // _CHARACTERS_A_TOKEN
            result = yield Step(recipe, work, placeholder, reply_tokens=size)
            if result.value:
                self._contexts[talk], step = result.value
                self._post(talk, step)
            return Compacted(talk, at, context, self._contexts[talk], result)
        return None

    def _post(self, talk: int, step: Compaction) -> None:
        if step.summary:
            own = self._history.own_summaries
            # Only their order among themselves matters, and that their ids are no message's.
            summary = Message("summary", step.summary, step.created_at, id=-1 - len(own))
            own.append(StoredMessage(talk, len(own), summary))


def _in_time(sides: Mapping[int, Sequence[Message]]) -> Iterator[tuple[datetime, int, Message]]:
    """A conversation keeps its order, also where its times run backwards."""
    for talk, messages in sides.items():
        times = accumulate((message.created_at for message in messages), max)
        yield from zip(times, repeat(talk), messages, strict=False)


def _compact(
    context: Context, bot: str, recipe: Recipe, at: datetime, gateway: Gateway
) -> tuple[Context, Compaction] | None:
    return compact(context, bot, recipe.compaction, gateway, at)
