"""One try at one request, in this process or a worker's. All that it returns can be pickled."""

import os
import sys
import time
from typing import NamedTuple

from dreamlab.errors import CallError, ModelError
from dreamlab.models import provider
from dreamlab.models.failures import Failure, explain
from dreamlab.models.provider import BrokenOffError, Json, Reply
from dreamlab.recipe import ModelSettings
from dreamlab.threads import in_thread


class Sent(NamedTuple):
    # One that broke off was billed too.
    reply: Reply | None
    failure: Failure | None = None
    usage_unknown: bool = False


def send_once(settings: ModelSettings, request: Json) -> tuple[Sent, float]:
    """With the seconds that it took. Raises if it cannot be sent at all, as without a key."""
    try:
        where = provider.connection(settings)
    except ModelError as error:
        raise CallError(str(error), is_fatal=True) from None
    started = time.perf_counter()
    # On a thread, as litellm's own timeout restarts with every byte.
    outcome = in_thread(lambda: provider.send(request, where, settings))
    try:
        reply = outcome.result(settings.timeout)
        sent = Sent(reply, usage_unknown=not reply.input_tokens)
    except Exception as error:  # litellm also lets plain Python errors through.
        billed = error.reply if isinstance(error, BrokenOffError) else None
        timed_out = isinstance(error, TimeoutError | provider.load_litellm().Timeout)
        sent = Sent(billed, explain(error, settings), timed_out)
    return sent, time.perf_counter() - started


def _forget_connections() -> None:
    """A forked worker that kept its parent's sockets would read replies meant for another."""
    # Nothing is imported here, since another thread of the parent may have been doing so.
    loaded = getattr(sys.modules.get("litellm"), "__dict__", {})
    if (clients := loaded.get("in_memory_llm_clients_cache")) is not None:
        clients.flush_cache()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)
