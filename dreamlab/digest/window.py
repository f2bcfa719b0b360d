"""Which messages a dream reads, and how far dreams have read.

A message has a time and an arrival number, which the store counts up. A dream reads a span of
time as far as the messages had arrived when it began. So a late message needs no mark of its own:
it lies before the cutoff, and in no span that was read.
"""

from datetime import datetime, timedelta

from msgspec import Struct

from dreamlab.errors import InputError

# A stored time that is further ahead than this was taken from a clock that was wrong.
_MOST_AHEAD = timedelta(hours=1)


class Span(Struct, frozen=True):
    """From `start` (None: the beginning) up to and excluding `end`, among arrivals so far."""

    start: datetime | None
    end: datetime
    arrivals: int

    def holds(self, created_at: datetime, arrival: int) -> bool:
        begun = self.start is None or self.start <= created_at
        return begun and created_at < self.end and arrival <= self.arrivals


class Cursor(Struct, frozen=True):
    """What successful dreams have read, the latest last."""

    spans: tuple[Span, ...] = ()

    @property
    def cutoff(self) -> datetime | None:
        return self.spans[-1].end if self.spans else None


class Window(Struct, frozen=True):
    """Everything in `span` that none of `already_read` holds."""

    span: Span
    already_read: tuple[Span, ...] = ()
    picked: bool = False

    @property
    def start(self) -> datetime | None:
        if self.picked:
            return self.span.start
        return unless_ahead(Cursor(self.already_read).cutoff, self.end)

    @property
    def end(self) -> datetime:
        return self.span.end

    def holds(self, created_at: datetime, arrival: int) -> bool:
        return self.span.holds(created_at, arrival) and not any(
            span.holds(created_at, arrival) for span in self.already_read
        )


def choose_window(
    cursor: Cursor,
    now: datetime,
    arrivals: int,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Window:
    """The default window, or the one that a user picked. `since` defaults to the cutoff."""
    now = whole_milliseconds(now)
    if since is None and until is None:
        # A clock that was set back a little must not move the cutoff back with it.
        end = max(now, unless_ahead(cursor.cutoff, now) or now)
        return Window(Span(None, end, arrivals), cursor.spans)

    end = min(whole_milliseconds(until), now) if until else now
    if since is None:
        start = cursor.cutoff if cursor.cutoff and cursor.cutoff < end else None
    elif (start := whole_milliseconds(since)) >= end:
        raise InputError(
            f"The window starts at {since:%Y-%m-%d %H:%M}, which is not before its end at "
            f"{end.astimezone(since.tzinfo):%Y-%m-%d %H:%M}. Give an earlier start or a later end."
        )
    return Window(Span(start, end, arrivals), picked=True)


def advance(cursor: Cursor, window: Window, earliest: datetime | None) -> Cursor:
    """The cursor after a successful dream. `earliest` is the time of the oldest message."""
    if not window.picked:
        # An earlier dream's window, read again, must not take the cursor back with it.
        if window.already_read != cursor.spans:
            return cursor
        # What was read under a clock that was ahead is not read again when its time comes.
        return Cursor((*(span for span in cursor.spans if span.end > window.end), window.span))
    cutoff = cursor.cutoff
    first_unread = cutoff or earliest
    leaves_gap = window.start and first_unread and window.start > first_unread
    if leaves_gap or (cutoff and window.end <= cutoff):
        return cursor
    # Only the part past the cutoff counts, so late messages still wait for a default dream.
    return Cursor((*cursor.spans, Span(cutoff, window.end, window.span.arrivals)))


def unless_ahead(moment: datetime | None, now: datetime) -> datetime | None:
    """None for a time that a wrong clock left in the store."""
    return moment if moment and moment - now <= _MOST_AHEAD else None


def whole_milliseconds(moment: datetime) -> datetime:
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000)
