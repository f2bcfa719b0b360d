"""A conversation, as one bot sees it."""

import threading
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dreamlab.api.arguments import announce_waits
from dreamlab.api.results import CompactionStatus, Remains, Trial, shown
from dreamlab.api.turns import Turns, plain_turns
from dreamlab.bots import deleting
from dreamlab.chat import appending, compacting, prompt, replying
from dreamlab.chat.side import BotConversation
from dreamlab.compaction.compact import POLICIES
from dreamlab.compaction.context import is_reply
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import RefusedError
from dreamlab.recipe import Recipe
from dreamlab.records import Message, Progress
from dreamlab.store import compactions

if TYPE_CHECKING:
    from pandas import DataFrame

    from dreamlab.probes.files import Probes


class Conversation:
    def __init__(self, side: BotConversation) -> None:
        self._side = side
        self.name = side.name

    def append(self, role: Turns, content: Any = None, **fields: Any) -> None:
        """Add `("user", "text")`, one OpenAI-style message, or a list of them.

        The fields are `tool_calls`, `tool_call_id`, `name` and `created_at`. After an assistant's
        message the context is compacted if it is too long, and a dream starts if one is due.
        """
        messages = appending.read_turns(self._side.runtime, plain_turns(role, content, fields))
        appending.append(self._side, messages)
        if any(map(is_reply, messages)):
            appending.after_reply(self._side)

    def context(self) -> list[dict[str, Any]]:
        """OpenAI-style messages for the next turn: who the bot is, what it knows, what was said."""
        return prompt.next_turn(self._side)

    def reply(
        self,
        text: str | None = None,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> str:
        """Take one turn on the bot's model, after appending the user's `text` if there is one."""
        turns = [] if text is None else plain_turns("user", text, {})
        heard = appending.read_turns(self._side.runtime, turns)
        return replying.reply(self._side, heard, progress, cancel)

    def messages(self) -> list[Message]:
        """Every message, whether or not it is still in the active context."""
        with self._side.runtime.store.read() as db:
            conversation = self._side.conversation(db)
            return compactions.side(db, conversation.id, self._side.bot_id) if conversation else []

    def compact(
        self,
        *,
        recipe: Recipe | str | Path | None = None,
        model: str | None = None,
        api_base: str | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
        **limits: object,
    ) -> Trial:
        """Play the whole conversation through a policy, without altering it.

        `limits` are keys of a recipe's `[compaction]`, such as `policy` and `max_messages`.
        """
        options = DreamOptions(recipe=recipe, model=model, api_base=api_base)
        return shown(Trial, compacting.trial(self._side, options, limits, progress, cancel))

    def survival(self, probes: "Probes", **options: Any) -> "DataFrame":
        """Which of the probes that were said here are still in the context, under each policy.

        `options` are those of `compact`.
        """
        trials = {name: self.compact(**options, policy=name) for name in POLICIES}
        return self._survival(probes, trials)

    def _survival(self, probes: "Probes", trials: Mapping[str, Trial]) -> "DataFrame":
        from pandas import DataFrame

        from dreamlab.probes.files import read_probes
        from dreamlab.scoring.survival import survival

        with self._side.runtime.store.read() as db:
            name = self._side.bot(db).name
        own = [p for p in read_probes(probes, self._side.runtime.zone) if p.is_for(name)]
        return DataFrame(
            list(survival(own, self.messages(), trials)), columns=["probe", "kind", *trials]
        )

    def status(self) -> CompactionStatus:
        side = self._side
        return shown(CompactionStatus, compacting.status(side.runtime, side.bot_id, side))

    def delete(self) -> Remains:
        """Delete it for good. Returns what still derives from it."""
        side = self._side
        if side.room_id:
            raise RefusedError("A room's conversation goes only with the room.")
        return shown(Remains, deleting.delete_conversation(side.runtime, side.bot_id, side.name))

    def __repr__(self) -> str:
        return f"<Conversation {self.name!r}>"
