"""Model calls within a budget, with timeouts, retries and an account of each."""

import os
import sys
import threading
import time
from concurrent.futures import wait
from functools import cached_property, lru_cache

import msgspec
from msgspec.structs import replace

from dreamlab.errors import CancelledError, ModelError
from dreamlab.models import provider
from dreamlab.models.cache import Cache, NotCachedError
from dreamlab.models.catalogue import ModelInfo, look_up
from dreamlab.models.failures import explain
from dreamlab.models.provider import BrokenOffError, Json, Reply
from dreamlab.models.spending import Amount
from dreamlab.models.tokens import estimate_tokens
from dreamlab.recipe import Budget, ModelSettings
from dreamlab.records import ModelCall, Progress, silent
from dreamlab.threads import in_thread

# A server that asks for a longer wait is better tried again by the next dream.
LONGEST_WAIT = 120.0
FIRST_BACKOFF = 0.5
LOADING = "Loading litellm, which takes a few seconds"
_TOKENS_PER_MESSAGE = 8
_STILL_REASONING = "it was truncated at the token limit while still reasoning"
# One prompt is counted many times: to fit the digest, to budget it, and with each further turn.
_tokens_of = lru_cache(maxsize=64)(estimate_tokens)


def request_tokens(messages: list[Json], tools: list[Json] | None = None) -> int:
    texts = [f"{m.get('content') or ''}{m.get('tool_calls') or ''}" for m in messages]
    return sum(map(_tokens_of, [*texts, str(tools or "")])) + _TOKENS_PER_MESSAGE * len(messages)


class Gateway:
    """The calls of one dream. `calls` holds every request that was made, failed ones too.

    `budget` counts cached replies as well, so that a dream ends alike with them and without.
    `paid` leaves them out, and takes a call whose usage is unknown to have used all that it could.
    """

    def __init__(
        self,
        settings: ModelSettings,
        budget: Budget,
        progress: Progress = silent,
        cancel: threading.Event | None = None,
        cache: Cache | None = None,
    ) -> None:
        self.settings = settings.expanded()
        self.budget = budget
        self.calls: list[ModelCall] = []
        self.paid = Amount()
        self._cache = cache
        self._seen_reasoning = False
        self._progress = progress
        self._cancel = cancel or threading.Event()

    @cached_property
    def info(self) -> ModelInfo:
        return look_up(self.settings)

    def fits(self, messages: list[Json], tools: list[Json] | None = None) -> bool:
        room = self.info.input_room
        return room is None or request_tokens(messages, tools) <= room

    def complete(
        self, messages: list[Json], schema: Json | None = None, tools: list[Json] | None = None
    ) -> Reply:
        """A reply that runs out of tokens while reasoning is asked for again only with more."""
        tokens = request_tokens(messages, tools)
        if self.info.input_room is not None and tokens > self.info.input_room:
            raise ModelError(
                f"A request of about {tokens:,} tokens does not fit the {self.info.input_room:,} "
                f"that {self.settings.name} has room for: use a model with a larger context."
            )
        self.require_budget(1, tokens)
        limit = self._limit(tokens)
        while True:
            request = provider.compose(self.settings, self.info, messages, schema, tools, limit)
            reply = self._reply(request, tokens, limit)
            if not _cut_in_reasoning(reply, wants_json=bool(schema)):
                return reply
            self.mark_unusable(_STILL_REASONING)
            self._seen_reasoning = True
            tried, limit = limit, self._limit(tokens)
            if limit <= tried:
                raise ModelError(
                    f"The reply of {self.settings.name} was not used: {_STILL_REASONING}. "
                    f"The limit was {tried:,}: {self._more_room(tokens, tried)}, or lower the "
                    "model's reasoning_effort."
                )

    def _limit(self, input_tokens: int) -> int:
        """Reasoning gets as much of its room as the context and the budget have left."""
        info = self.info
        if not (info.reasons or self._seen_reasoning):
            return info.max_output
        spent = Amount.of(self.calls) + self._at_most(1, input_tokens, 0)
        limits = [info.max_output + info.reasoning_room, self.budget.tokens - spent.tokens]
        if info.context:
            limits.append(info.context - input_tokens)
        if info.output_price:
            limits.append((self.budget.cost - spent.cost) / info.output_price)
        return max(info.max_output, int(min(limits)))

    def _more_room(self, input_tokens: int, limit: int) -> str:
        if self.info.context and limit >= self.info.context - input_tokens:
            return "use a larger context (model.context_tokens)"
        if limit < self.info.max_output + self.info.reasoning_room:
            return "raise the recipe's budget"
        return "raise the recipe's model.reasoning_tokens"

    def _reply(self, request: Json, tokens: int, limit: int) -> Reply:
        self.require_budget(1, tokens)
        if not self._cache:
            return self._ask(request, tokens, limit)
        server, named = self.settings.api_base, self.settings.definition
        # A header may choose the model behind a proxy. Its variable stands for its value.
        headers = named and named.headers_env
        key = self._cache.key(request, [server, headers] if headers else server)
        if reply := self._cache.get(key):
            self.calls.append(_logged(request, reply, 0.0, ""))
        elif self._cache.may_fetch():
            reply = self._ask(request, tokens, limit)
        else:
            raise NotCachedError(key, self._at_most(1, tokens, limit), tokens)
        self._cache.used[key] = reply
        return reply

    def _ask(self, request: Json, tokens: int, limit: int) -> Reply:
        most = self._at_most(1, tokens, limit)
        retries = 0
        while True:
            self.require_budget(1, tokens)
            where = self._connection
            self.stop_if_cancelled()
            self._progress(f"Asking {self.settings.name} (about {tokens:,} tokens)")
            started = time.perf_counter()
            try:
                reply = self._priced(self._send(request, where))
            except CancelledError as error:
                self._record(request, started, error=str(error))
                raise
            except Exception as error:  # litellm also lets plain Python errors through.
                failure = explain(error, self.settings)
                billed = self._priced(error.reply) if isinstance(error, BrokenOffError) else None
                self._record(request, started, billed, failure.sentence)
                self._pay(most, isinstance(error, TimeoutError | provider.load_litellm().Timeout))
                pause = failure.retry_after
                if pause is None:
                    pause = FIRST_BACKOFF * 2**retries
                if not failure.passing or retries == self.settings.retries or pause > LONGEST_WAIT:
                    raise ModelError(failure.sentence) from None
                retries += 1
                self._progress(f"Trying again in {pause:g} s: {failure.sentence}")
                self._cancel.wait(pause)
            else:
                self._record(request, started, reply)
                self._pay(most, unknown=not reply.input_tokens)
                return reply

    def require_budget(self, calls: int, input_tokens: int) -> None:
        """Refuse calls that could pass the budget even without any room for reasoning."""
        need = Amount.of(self.calls) + self._at_most(calls, input_tokens, self.info.max_output)
        if key := need.over(Amount(*msgspec.structs.astuple(self.budget))):
            raise ModelError(
                f"Going on could bring the {key} to {round(getattr(need, key), 4):,}, over the "
                f"budget of {getattr(self.budget, key):,}: raise the recipe's budget.{key}, "
                "or give it less to read."
            )

    def _at_most(self, calls: int, input_tokens: int, limit: int) -> Amount:
        output_tokens = calls * limit
        cost = self.info.price(input_tokens, output_tokens) or 0
        return Amount(calls, input_tokens + output_tokens, cost)

    def stop_if_cancelled(self) -> None:
        if self._cancel.is_set():
            raise CancelledError("It was cancelled.")

    def mark_unusable(self, reason: str) -> None:
        """Put beside the last reply why it was of no use."""
        self.calls[-1] = replace(self.calls[-1], error=reason)

    @cached_property
    def _connection(self) -> Json:
        if not provider.is_loaded():
            self._progress(LOADING)
        return provider.connection(self.settings)

    def _send(self, request: Json, where: Json) -> Reply:
        """On a thread, as litellm's timeout restarts with every byte and cannot be cancelled."""
        deadline = time.monotonic() + self.settings.timeout
        outcome = in_thread(lambda: provider.send(request, where, self.settings))
        while not wait([outcome], timeout=0.1).done:
            self.stop_if_cancelled()
            if time.monotonic() > deadline:
                raise TimeoutError
        return outcome.result()

    def _priced(self, reply: Reply) -> Reply:
        """litellm's figure knows of cached and reasoning tokens, unless the recipe sets prices."""
        cost = self.info.price(reply.input_tokens, reply.output_tokens)
        if self.settings.input_price is None and reply.cost is not None:
            cost = reply.cost
        return replace(reply, cost=cost)

    def _record(
        self, request: Json, started: float, reply: Reply | None = None, error: str = ""
    ) -> None:
        self.calls.append(
            _logged(request, reply or Reply(""), time.perf_counter() - started, error)
        )

    def _pay(self, most: Amount, unknown: bool) -> None:
        self.paid += most if unknown else Amount.of(self.calls[-1:])


def _cut_in_reasoning(reply: Reply, wants_json: bool) -> bool:
    """Reasoning whose opening tag is in the chat template looks like prose until it ends."""
    text = reply.text.lstrip()
    answering = text.startswith(("{", "```")) if wants_json else text or reply.tool_calls
    return reply.truncated and (reply.mostly_reasoning or not answering)


def _forget_connections() -> None:
    """A forked worker that kept its parent's sockets would read replies meant for another."""
    # Nothing is imported here, since another thread of the parent may have been doing so.
    loaded = getattr(sys.modules.get("litellm"), "__dict__", {})
    if (clients := loaded.get("in_memory_llm_clients_cache")) is not None:
        clients.flush_cache()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_connections)


def _logged(request: Json, reply: Reply, seconds: float, error: str) -> ModelCall:
    said = reply.text
    if reply.tool_calls:
        said = msgspec.json.encode({"content": said, "tool_calls": reply.tool_calls}).decode()
    sent = msgspec.json.encode(request).decode()
    usage = reply.input_tokens, reply.output_tokens, reply.cost
    return ModelCall(request["model"], sent, said, *usage, seconds, error)
