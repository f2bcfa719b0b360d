"""The free guard: whether a dream loses so much that a person should look first.

It compares content words, so it needs no model and treats removing and rewriting alike.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from msgspec.structs import replace

from dreamlab.memory.diff import subject
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Hold, Outcome
from dreamlab.memory.wording import content_words
from dreamlab.recipe import ReplySettings
from dreamlab.store import versions
from dreamlab.store.session import Session

# A week of nightly dreams. Over longer, a full memory has to forget in order to learn.
RECENT_VERSIONS = 7
# A full memory sheds detail every night to take in new facts. While it still has about as many
# different words as it had, it may lose more of the old ones over several nights.
_AS_RICH = 0.8
_WHILE_LEARNING = 0.8

_SENTENCE_END = re.compile(r"(?<=[.;!?])\s|[。；！？]")


@dataclass(frozen=True)
class Baseline:
    """The memory as a person last saw it, and what it has been since."""

    seen: Memory
    fullest: Memory
    # Oldest first.
    recent: tuple[Memory, ...] = ()

    @classmethod
    def at(cls, seen: Memory) -> "Baseline":
        return cls(seen, seen)

    def after(self, outcome: Outcome) -> "Baseline":
        """Once a dream is applied. If it was held, it took a person to apply it."""
        if outcome.drastic:
            return Baseline.at(outcome.after)
        if outcome.after.entries == outcome.before.entries:
            return self
        fullest = max(self.fullest, outcome.after, key=lambda memory: memory.size)
        return Baseline(self.seen, fullest, (*self.recent, outcome.after)[-RECENT_VERSIONS:])


def stored_baseline(db: Session, owner_id: int, version: int) -> Baseline:
    """For a dream that starts from this version."""
    seen = versions.last_seen(db, owner_id, version)
    recent = range(seen + 1, version + 1)[-RECENT_VERSIONS:]
    fullest = versions.fullest(db, owner_id, seen, version)
    memories = versions.as_left_to_dreams(db, owner_id, {seen, fullest, *recent}, version)
    return Baseline(memories[seen], memories[fullest], tuple(memories[n] for n in recent))


def review(outcome: Outcome, baseline: Baseline, limits: ReplySettings) -> Outcome:
    """The outcome, held if it has to be. One reason is enough, as each implies much the same."""
    hold = next(_holds(outcome.before, outcome.after, baseline, limits), None)
    return replace(outcome, drastic=bool(hold), holds=(hold,) if hold else ())


def _holds(
    before: Memory, after: Memory, baseline: Baseline, limits: ReplySettings
) -> Iterator[Hold]:
    share, kept = limits.hold_share, _words(after)
    if not share:
        return
    if before.entries and not after.entries:
        yield Hold("It would empty the memory.", _texts(before))
    had, has = (sum(map(len, _texts(memory))) for memory in (before, after))
    if len(before.entries) >= limits.hold_entries and has < had * share:
        stay = set(_texts(after))
        gone = tuple(text for text in _texts(before) if text not in stay)
        yield Hold(f"It would cut most of the memory: {has:,} of {had:,} characters stay.", gone)

    since = "With the dreams before it, it would lose most of what the memory said"
    earlier = [
        (before, "It would lose most of what the memory says"),
        (baseline.seen, f"{since} when you last looked"),
        *((memory, f"{since} lately") for memory in baseline.recent),
    ]
    if len(kept) < len(_words(baseline.fullest)) * share:
        earlier.append((baseline.fullest, f"{since} at its fullest"))
    dropped = _words(before) - kept
    for memory, reason in earlier:
        words = _words(memory)
        is_learning = memory is not before and len(kept) >= _AS_RICH * len(words)
        least = len(words) * share * (_WHILE_LEARNING if is_learning else 1)
        # A dream that takes nothing more away is not to blame for what went before it.
        if words.isdisjoint(dropped) or len(words & kept) >= least:
            continue
        lost = {text: count for text in _texts(memory) if (count := _lost_sentences(text, kept))}
        # A fact or two may be most of a small memory, and facts do change.
        if 2 * sum(lost.values()) >= limits.hold_entries:
            rest = f"{len(words & kept):,} of its {len(words):,} content words stay"
            yield Hold(f"{reason}: {rest}.", tuple(lost))


def _lost_sentences(text: str, kept: set[str]) -> int:
    """How many lose most of the words that say what they are about."""
    sentences = (subject(Entry(0, each)) for each in _SENTENCE_END.split(text))
    return sum(2 * len(words & kept) < len(words) for words in sentences)


def _texts(memory: Memory) -> tuple[str, ...]:
    return tuple(entry.text for entry in memory)


def _words(memory: Memory) -> set[str]:
    return {word for entry in memory for word in content_words(entry.text)}
