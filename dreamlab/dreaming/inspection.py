"""A dream before it is dreamt: what it would read, what it would miss, and what it would send."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dreamlab.digest.contents import Digest, Transcript
from dreamlab.digest.history import Activity
from dreamlab.digest.shortening import missing_part
from dreamlab.digest.transcript import whole_transcript
from dreamlab.digest.window import Window, choose_window
from dreamlab.dreaming.planning import DreamOptions, history_for, make_plan
from dreamlab.dreaming.reading import Plan, read
from dreamlab.models.cache import Cache, Replies
from dreamlab.models.catalogue import look_up
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.models.steps import take
from dreamlab.records import Message
from dreamlab.store import dreams, owners
from dreamlab.store.history import StoredHistory
from dreamlab.store.runtime import Runtime


class Request(Struct, frozen=True):
    """A dream's first request, as litellm gets it. Costs are None where no price is known."""

    body: Json
    tokens: int
    # In dollars: for the request alone, and with a reply of the greatest length.
    least_cost: float | None
    most_cost: float | None


@dataclass(frozen=True)
class Inspection:
    plan: Plan
    # One, or one for each pass of a sweep.
    digests: list[Digest]
    # All that the window holds, most recent first, whether read or not.
    conversations: Sequence[Activity]

    @cached_property
    def requests(self) -> list[Request]:
        """The first of each pass, or none for `builtin`."""
        made = (first_request(self.plan, digest) for digest in self.digests)
        return [request for request in made if request]


def inspect(runtime: Runtime, owner_id: int, options: DreamOptions) -> Inspection:
    with runtime.store.read() as db:
        plan, _ = make_plan(runtime, db, owners.get(db, owner_id), options)
    model = look_up(plan.recipe.model)
    with runtime.store.read() as db:
        history = history_for(runtime, db, owner_id, plan)
        return Inspection(plan, read(plan, history, model), history.activity(plan.window))


def window_of(runtime: Runtime, owner_id: int, options: DreamOptions) -> Window:
    """It needs no recipe, so it can be shown while that is broken."""
    with runtime.store.read() as db:
        if options.again is not None:
            return dreams.get(db, options.again).basis.window
        cursor, arrivals = owners.get(db, owner_id).cursor, db.last_id("messages")
    return choose_window(cursor, runtime.now(), arrivals, options.since, options.until)


def first_request(plan: Plan, digest: Digest) -> Request | None:
    """The real dreamer makes it, so it cannot differ from what is sent. `builtin` has none."""
    recipe, cache = plan.recipe, Cache(Replies(), offline=True)
    if not recipe.model.is_named:
        return None
    gateway = Gateway(recipe.model, replace(recipe.budget, tokens=10**9, cost=10**9), cache=cache)
    error = take(plan.work([digest]), gateway).error
    for _, body, tokens in cache.missing:
        info = gateway.info
        return Request(body, tokens, info.price(tokens, 0), info.price(tokens, info.longest_reply))
    if error:
        raise error
    return None


def cut_part(
    runtime: Runtime, owner_id: int, plan: Plan, conversation: Activity, kept: Transcript | None
) -> list[Message]:
    """The conversation's speech in the window that the digest lacks, or holds only in part."""
    with runtime.store.read() as db:
        stored = StoredHistory(db, owner_id).tails([conversation.id], plan.window, None)[
            conversation.id
        ]
    whole = whole_transcript(conversation, stored, plan.recipe.digest, plan.zone)
    shown = {message.id: message.text for message in kept.messages} if kept else {}
    missing = ((each, missing_part(each.text, shown.get(each.id, ""))) for each in whole.messages)
    return [replace(message, text=text) for message, text in missing if text]


def speech_times(runtime: Runtime, owner_id: int) -> list[tuple[int, int]]:
    with runtime.store.read() as db:
        return StoredHistory(db, owner_id).speech_times()
