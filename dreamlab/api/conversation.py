"""A conversation, as one bot sees it."""

import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from dreamlab.api.arguments import LONG_WORK, UNCHANGED, announce_waits, changed, takes
from dreamlab.api.results import CompactionStatus, Remains, Trial, shown
from dreamlab.api.turns import FIELDS, Turns, plain_turns
from dreamlab.bots import deleting
from dreamlab.chat import appending, compacting, prompt, replying
from dreamlab.chat.side import BotConversation
from dreamlab.compaction.context import is_reply
from dreamlab.compaction.policies import SHIPPED_POLICIES as POLICIES
from dreamlab.components import Component
from dreamlab.dreaming.planning import DreamOptions
from dreamlab.errors import RefusedError
from dreamlab.recipe import AnyRecipe, CompactionSettings, Recipe
from dreamlab.records import Message, Progress
from dreamlab.store import compactions
from dreamlab.times import When
from dreamlab.views import run_index

if TYPE_CHECKING:
    from pandas import DataFrame

    from dreamlab.probes.files import Probes


_COMPACTING = """
    recipe, model, api_base: In place of the bot's.
    policy, max_messages, keep_messages, max_tokens, summary_chars, prompt, enabled, options: In
        place of those in the recipe's `[compaction]` table."""


class Conversation:
    """The conversation of that `name`, as one bot sees it.

    Example: chat = bot.conversation("setup")
    """

    def __init__(self, side: BotConversation) -> None:
        self._side = side
        self.name = side.name

    @takes(FIELDS)
    def append(
        self,
        role: Turns,
        content: Any = None,
        *,
        name: str | None = None,
        created_at: When | None = None,
        tool_calls: Sequence[Any] | None = None,
        tool_call_id: str | None = None,
    ) -> None:
        """Add messages.

        After an assistant's message the context is compacted if it is too long, and a dream starts
        if one is due.

        A list is stored whole or not at all. Content is text, or OpenAI's or Anthropic's blocks, of
        at most 20 million characters. Reasoning is dropped, and so are images, audio and files,
        with a warning. The role `developer` counts as `system`.

        Example: chat.append("user", "I prefer uv to pip.", created_at="1h")
        """
        messages = appending.read_turns(self._side.runtime, plain_turns(role, content, locals()))
        appending.append(self._side, messages)
        if any(map(is_reply, messages)):
            appending.after_reply(self._side)

    def context(self) -> list[dict[str, Any]]:
        """OpenAI-style messages for the next turn: who the bot is, what it knows, what was said.

        Providers accept the list whatever was appended: each tool result follows its call, a call
        without one gets a stand-in, and a result without a call is left out. Credentials are masked
        in the system messages and the summary, but not in the active messages.

        Example: messages = chat.context()
        """
        return prompt.next_turn(self._side)

    @takes(LONG_WORK)
    def reply(
        self,
        text: str | None = None,
        *,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
    ) -> str:
        """Take one turn on the bot's model, after appending the user's `text` if there is one.

        If the model fails, the user's message stays: call it again without text. The recipe's
        `[budget]` bounds the turn, and `lab.frames.model_calls()` has each call.

        Example: print(chat.reply("Which installer do I like?"))
        """
        turns = [] if text is None else plain_turns("user", text, {})
        heard = appending.read_turns(self._side.runtime, turns)
        return replying.reply(self._side, heard, progress, cancel)

    def messages(self) -> list[Message]:
        """Every message, whether or not it is still in the active context.

        Example: [message.text for message in chat.messages()]
        """
        with self._side.runtime.store.read() as db:
            conversation = self._side.conversation(db)
            return compactions.side(db, conversation.id, self._side.bot_id) if conversation else []

    @takes(_COMPACTING + LONG_WORK)
    def compact(
        self,
        *,
        recipe: AnyRecipe | None = None,
        model: str | None = None,
        api_base: str | None = None,
        progress: Progress = announce_waits,
        cancel: threading.Event | None = None,
        policy: Component = UNCHANGED,
        max_messages: int = UNCHANGED,
        keep_messages: int = UNCHANGED,
        max_tokens: int = UNCHANGED,
        summary_chars: int = UNCHANGED,
        prompt: str = UNCHANGED,
        enabled: bool = UNCHANGED,
        options: Mapping[str, Any] = UNCHANGED,
    ) -> Trial:
        """Play the whole conversation through a policy, without altering it.

        Example: print(chat.compact(policy="drop", max_messages=30))
        """
        limits = changed(locals(), CompactionSettings.__struct_fields__)
        chosen = DreamOptions(recipe=recipe, model=model, api_base=api_base)
        return shown(Trial, compacting.trial(self._side, chosen, limits, progress, cancel))

    def survival(
        self,
        probes: "Probes",
        *,
        trials: Mapping[str, Trial] | None = None,
        judge: str | Recipe | None = None,
        matcher: Component | None = None,
        **options: Any,
    ) -> "DataFrame":
        """Where each of the `probes` that was said here ends up: in a message, a summary or gone.

        `trials` are results of `compact`, by name. Without them, `drop` and `summarize` are tried
        with `options`, which are those of `compact`. `judge` and `matcher` are as for scores.

        Example: chat.survival("sample", max_messages=30)
        """
        from dreamlab.api.comparing import survival_of

        trials = trials or {name: self.compact(**options, policy=name) for name in POLICIES}
        given = options | {"probes": probes, "judge": judge, "matcher": matcher}
        return survival_of(self._side.runtime, self._side.bot_id, self.messages(), trials, given)

    def status(self) -> CompactionStatus:
        """The limits of compaction, and what it has saved in this conversation.

        Example: print(chat.status())
        """
        side = self._side
        return shown(CompactionStatus, compacting.status(side.runtime, side.bot_id, side))

    def delete(self) -> Remains:
        """Delete it for good. Returns what still derives from it.

        That is the `entries` that cite it (others may rest on it too), the `dreams` and
        `experiments` that read it, and the exported `files`. Its id stays, so that no import brings
        it back: as a hash, if the id is its title or has a space in it.

        Example: print(chat.delete())
        """
        side = self._side
        if side.room_id:
            raise RefusedError("A room's conversation goes only with the room.")
        with run_index.rewritten_after(side.runtime):
            return shown(
                Remains, deleting.delete_conversation(side.runtime, side.bot_id, side.name)
            )

    def __repr__(self) -> str:
        return f"<Conversation {self.name!r}>"
