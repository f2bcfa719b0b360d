"""Model calls within a budget, with timeouts, retries and an account of each."""

import threading
import time
from concurrent.futures import wait
from functools import cached_property, lru_cache, partial
from math import inf

import msgspec
from msgspec.structs import replace

from dreamlab.errors import CallError, CancelledError, DreamlabError, ModelError
from dreamlab.models import provider
from dreamlab.models.cache import Cache, NotCachedError, NotRecordedError
from dreamlab.models.catalogue import ModelInfo, look_up
from dreamlab.models.failures import Failure
from dreamlab.models.provider import Json, Reply
from dreamlab.models.sending import send_once
from dreamlab.models.spending import Amount
from dreamlab.models.tokens import estimate_tokens
from dreamlab.models.traffic import OverBudgetError, Traffic, jittered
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
        traffic: Traffic | None = None,
    ) -> None:
        self.settings = settings.expanded()
        self.budget = budget
        self.calls: list[ModelCall] = []
        self.paid = Amount()
        # A cancellation, or the end of a shared budget.
        self.stopped_by: DreamlabError | None = None
        self._cache = cache
        self._seen_reasoning = False
        self._progress = progress
        self._cancel = cancel or threading.Event()
        self._traffic = traffic or Traffic(Amount(inf, inf, inf), 1, self._cancel, None)

    @cached_property
    def info(self) -> ModelInfo:
        return look_up(self.settings)

    def fits(self, messages: list[Json], tools: list[Json] | None = None) -> bool:
        room = self.info.input_room
        return room is None or request_tokens(messages, tools) <= room

    def complete(
        self,
        messages: list[Json],
        schema: Json | None = None,
        tools: list[Json] | None = None,
        any_text: bool = False,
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
            reply = self._reply(request, tokens, limit, any_text)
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

    def _reply(self, request: Json, tokens: int, limit: int, any_text: bool) -> Reply:
        self.require_budget(1, tokens)
        if not (cache := self._cache):
            return self._ask(request, tokens, limit)
        key = cache.key(request, self.settings)
        with cache.replies.turn_for(key):
            if reply := cache.replies.known.get(key):
                self.calls.append(_logged(request, reply, 0.0, reply.failure))
                if reply.failure:
                    raise ModelError(reply.failure)
            elif not cache.offline:
                cache.replies.put(key, reply := self._ask(request, tokens, limit))
            else:
                cache.missing.append((key, request, tokens))
                if not any_text or len(cache.missing) >= self.budget.calls:
                    raise NotCachedError
                # So that an estimate gets to see a dreamer's later requests too.
                reply = Reply("(a reply)")
        return reply

    def _ask(self, request: Json, tokens: int, limit: int) -> Reply:
        if self.settings.recorded:
            raise NotRecordedError(
                f"The imported experiment has no reply of {self.settings.name} to this request, "
                "and its models are never called. Name a model of your own.",
                is_fatal=True,
            )
        most, server = self._at_most(1, tokens, limit), (self.settings.name, self.settings.api_base)
        retries, failure = 0, None
        while True:
            self.require_budget(1, tokens)
            try:
                with self._traffic.turn(server, most) as turn:
                    if not (provider.is_loaded() or self._traffic.executor):
                        self._progress(LOADING)
                    self._progress(f"Asking {self.settings.name} (about {tokens:,} tokens)")
                    reply, failure, turn.paid = self._try(request, most)
                    turn.rate_limited = bool(failure and failure.rate_limited)
            except (CancelledError, OverBudgetError) as error:
                if failure and isinstance(error, OverBudgetError):
                    raise CallError(failure.sentence) from None  # There is no money for a retry.
                self.stopped_by = error
                raise
            if not failure:
                return reply
            # A server that only takes fewer at once uses up no retry. The traffic slows to suit it.
            if turn.rate_limited and turn.others and (failure.retry_after or 0) <= LONGEST_WAIT:
                self._cancel.wait(jittered(failure.retry_after or 0))
                continue
            pause = failure.retry_after
            if pause is None:
                pause = FIRST_BACKOFF * 2**retries
            if not failure.passing or retries == self.settings.retries or pause > LONGEST_WAIT:
                raise CallError(failure.sentence, failure.fatal)
            retries += 1
            self._progress(f"Trying again in {pause:g} s: {failure.sentence}")
            if turn.rate_limited:
                self._traffic.pause(server, pause)
            self._cancel.wait(jittered(pause))

    def _try(self, request: Json, most: Amount) -> tuple[Reply, Failure | None, Amount]:
        """The reply, what went wrong, and what was paid."""
        started, executor = time.perf_counter(), self._traffic.executor
        send = partial(send_once, self.settings, request)
        outcome = executor.submit(send) if executor else in_thread(send)
        try:
            while not wait([outcome], timeout=0.1).done:
                self.stop_if_cancelled()
        except CancelledError as error:
            outcome.cancel()
            self.calls.append(
                _logged(request, Reply(""), time.perf_counter() - started, str(error))
            )
            raise
        sent, seconds = outcome.result()
        reply = self._priced(sent.reply) if sent.reply else Reply("")
        fault = sent.failure.sentence if sent.failure else ""
        self.calls.append(_logged(request, reply, seconds, fault))
        paid = most if sent.usage_unknown else Amount.of(self.calls[-1:])
        self.paid += paid
        return reply, sent.failure, paid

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
        self.calls[-1:] = [replace(call, error=reason) for call in self.calls[-1:]]
        if self._cache and not self.settings.recorded:
            self._cache.mark_unusable()

    def _priced(self, reply: Reply) -> Reply:
        """litellm's figure knows of cached and reasoning tokens, unless the recipe sets prices."""
        cost = self.info.price(reply.input_tokens, reply.output_tokens)
        if self.settings.input_price is None and reply.cost is not None:
            cost = reply.cost
        return replace(reply, cost=cost)


def _cut_in_reasoning(reply: Reply, wants_json: bool) -> bool:
    """Reasoning whose opening tag is in the chat template looks like prose until it ends."""
    text = reply.text.lstrip()
    answering = text.startswith(("{", "```")) if wants_json else text or reply.tool_calls
    return reply.truncated and (reply.mostly_reasoning or not answering)


def _logged(request: Json, reply: Reply, seconds: float, error: str) -> ModelCall:
    said = reply.text
    if reply.tool_calls:
        said = msgspec.json.encode({"content": said, "tool_calls": reply.tool_calls}).decode()
    sent = msgspec.json.encode(request).decode()
    usage = reply.input_tokens, reply.output_tokens, reply.cost
    return ModelCall(request["model"], sent, said, *usage, seconds, error)
