"""What the calls of one run share: a budget, and the pace that each server can take."""

import random
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass

from dreamlab.errors import CancelledError, RefusedError
from dreamlab.models.spending import Amount

# After so many replies for each request that it may have at once, a server is offered one more.
_REPLIES_BEFORE_MORE = 10


class OverBudgetError(RefusedError):
    """The next call could have passed the budget."""


@dataclass
class _Server:
    limit: int
    busy: int = 0
    replies: int = 0
    paused_until: float = 0


@dataclass
class Turn:
    """One request's place in the traffic. Whoever sends it fills in how it went."""

    paid: Amount
    # How many others were with the server as it went out or as it came back, whichever is more.
    others: int
    rate_limited: bool = False


class Traffic:
    """`executor` sends the requests, where that is not to happen in this process."""

    def __init__(
        self, budget: Amount, concurrency: int, stop: threading.Event, executor: Executor | None
    ) -> None:
        self.spent = Amount()
        self.executor = executor
        self.over_budget: OverBudgetError | None = None
        self._budget = budget
        self._concurrency = concurrency
        self._stop = stop
        self._set_aside: list[Amount] = []
        self._servers: dict[object, _Server] = defaultdict(lambda: _Server(concurrency))
        self._changed = threading.Condition()

    @contextmanager
    def turn(self, address: object, most: Amount) -> Iterator[Turn]:
        """Wait until the server has room, and the budget has room for the most it could take."""
        with self._changed:
            server = self._servers[address]
            while not (self._affordable(most) and self._has_room(server)):
                self._changed.wait(0.05)
            turn = Turn(Amount(), others=server.busy)
            server.busy += 1
            self._set_aside.append(most)
        try:
            yield turn
        finally:
            with self._changed:
                server.busy -= 1
                self._set_aside.remove(most)
                self.spent += turn.paid
                turn.others = max(turn.others, server.busy)
                self._adapt(server, turn)
                self._changed.notify_all()

    def pause(self, address: object, seconds: float) -> None:
        """For every request to that server."""
        with self._changed:
            server = self._servers[address]
            server.paused_until = max(server.paused_until, time.monotonic() + seconds)

    def _affordable(self, most: Amount) -> bool:
        if self._stop.is_set():
            raise CancelledError("It was cancelled.")
        key = sum(self._set_aside, self.spent + most).over(self._budget)
        # Calls under way may leave money over.
        if key and not self._set_aside:
            self.over_budget = OverBudgetError(
                f"The next call could have passed the budget of {getattr(self._budget, key):,.12g} "
                f"for {key}. Run it again with a higher max_{key}: what was paid for is cached."
            )
            raise self.over_budget
        return not key

    def _has_room(self, server: _Server) -> bool:
        return server.busy < server.limit and time.monotonic() >= server.paused_until

    def _adapt(self, server: _Server, turn: Turn) -> None:
        if turn.rate_limited:
            server.limit, server.replies = max(1, min(server.limit, turn.others)), 0
            return
        server.replies += 1
        if server.replies >= _REPLIES_BEFORE_MORE * server.limit:
            server.limit, server.replies = min(self._concurrency, server.limit + 1), 0


def jittered(seconds: float) -> float:
    """Never less, as the server may have asked for it. Otherwise all would come back at once."""
    return seconds * random.uniform(1, 1.25)
