"""What changed between two memories, entry by entry."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Mapping
from operator import attrgetter
from typing import Literal, get_args

from msgspec import Struct

from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.word_diff import Word, compare_words
from dreamlab.memory.wording import content_words

ChangeKind = Literal["added", "removed", "reworded", "merged", "restamped"]

_Words = frozenset[str]

# Words that open entries on any subject, and so are no sign that two are related.
_FRAMING = "user prefers likes loves enjoys uses wants always usually"
# Comparing each entry with its likeliest partners only keeps a large diff from going quadratic.
_MAX_CANDIDATES = 40


class Change(Struct, frozen=True):
    kind: ChangeKind
    before: tuple[Entry, ...]
    after: Entry | None

    def words(self) -> tuple[list[list[Word]], list[Word]]:
        """The runs of each `before` text, and of the `after` text. Joined, they are that text."""
        if not self.after:
            return [[Word(entry.text, True)] for entry in self.before], []
        return compare_words([entry.text for entry in self.before], self.after.text)


class Diff(Struct, frozen=True):
    """`changes` are in the order of the later memory, with removals last."""

    changes: tuple[Change, ...]
    unchanged: tuple[Entry, ...]
    size_before: int
    size_after: int

    @property
    def counts(self) -> dict[str, int]:
        """The number of changes of every kind, zeros included."""
        found = Counter(change.kind for change in self.changes)
        return {kind: found[kind] for kind in get_args(ChangeKind)}

    def __bool__(self) -> bool:
        return bool(self.changes)

    def rows(self) -> list[dict[str, object]]:
        """One plain record a change, as stored and as shown in frames."""
        return [
            {
                "change": change.kind,
                "entry": (change.after or change.before[0]).id,
                "before": "\n".join(map(str, change.before)) or None,
                "after": change.after and str(change.after),
                "before_entries": [entry.id for entry in change.before],
            }
            for change in self.changes
        ]


def diff(
    before: Memory,
    after: Memory,
    merges: Iterable[tuple[int, ...]] = (),
    same_lineage: bool = True,
) -> Diff:
    """Account for every entry of both memories, once.

    `merges` are groups of entry ids known to be merged; other merges are inferred. Separate
    lineages may give one id to unrelated entries, so there ids and `merges` are ignored.
    """
    pairing = _Pairing(before, after)
    if same_lineage:
        pairing.merge_known(merges)
        pairing.pair_equal(attrgetter("id", "text", "stamp"))
    pairing.pair_equal(attrgetter("text", "stamp"))
    if same_lineage:
        pairing.pair_equal(attrgetter("id"))
    pairing.pair_equal(attrgetter("text"))
    pairing.pair_similar()
    pairing.merge_absorbed(trust_sources=same_lineage)

    changes, unchanged = [], []
    for place, entry in enumerate(after.entries):
        origins = tuple(before.entries[old] for old in sorted(pairing.origins.get(place, ())))
        if kind := _kind(origins, entry):
            changes.append(Change(kind, origins, entry))
        else:
            unchanged.append(entry)
    changes += [Change("removed", (entry,), None) for entry in pairing.lost.values()]
    return Diff(tuple(changes), tuple(unchanged), before.size, after.size)


def _kind(origins: tuple[Entry, ...], entry: Entry) -> ChangeKind | None:
    if len(origins) != 1:
        return "merged" if origins else "added"
    if origins[0].text != entry.text:
        return "reworded"
    return "restamped" if origins[0].stamp != entry.stamp else None


class _Pairing:
    """Which old entries each new one came from. Entries go by place, since ids may be no guide."""

    def __init__(self, before: Memory, after: Memory) -> None:
        self.old, self.new = before.entries, after.entries
        self.origins: dict[int, list[int]] = {}
        # The entries of each side that are not accounted for yet.
        self.lost = dict(enumerate(self.old))
        self.fresh = dict(enumerate(self.new))

    def merge_known(self, merges: Iterable[tuple[int, ...]]) -> None:
        old_places = {entry.id: place for place, entry in enumerate(self.old)}
        new_places = {entry.id: place for place, entry in enumerate(self.new)}
        for group in _joined(merges):
            heir = min(group & new_places.keys(), default=None)
            members = (group - new_places.keys() | {heir}) & old_places.keys()
            if heir is not None and len(members) > 1:
                for member in old_places.keys() & members:
                    self._link(old_places[member], new_places[heir])

    def pair_equal(self, key: Callable[[Entry], Hashable]) -> None:
        waiting: dict[Hashable, deque[int]] = defaultdict(deque)
        for old, entry in self.lost.items():
            waiting[key(entry)].append(old)
        for new, entry in list(self.fresh.items()):
            if equals := waiting.get(key(entry)):
                self._link(equals.popleft(), new)

    def pair_similar(self) -> None:
        if not self.lost:
            return
        index = _WordIndex(self.fresh)
        ranked = []
        for old, entry in self.lost.items():
            words = subject(entry)
            for new in index.candidates(words):
                if likeness := _likeness(words, index.words[new]):
                    ranked.append((-likeness, old, new))
        for _, old, new in sorted(ranked):
            if old in self.lost and new in self.fresh:
                self._link(old, new)

    def merge_absorbed(self, trust_sources: bool) -> None:
        """Give each lost entry to the changed entry that took over its words or its sources."""
        if not self.lost:
            return
        changed = {n: e for n, e in enumerate(self.new) if _kind(self._origins_of(n), e)}
        index = _WordIndex(changed)
        known = {n: frozenset[str]().union(*map(subject, self._origins_of(n))) for n in changed}
        heirs = self._heirs_by_source() if trust_sources else {}
        for old, entry in list(self.lost.items()):
            words = subject(entry)
            shares = {
                n: _absorbed(words, index.words[n], known[n]) for n in index.candidates(words)
            }
            if entry.sources and entry.sources[-1] in heirs:
                self._link(old, heirs[entry.sources[-1]])
            elif any(shares.values()):
                self._link(old, max(shares, key=shares.__getitem__))

    def _heirs_by_source(self) -> dict[int, int]:
        """For each message behind a single old entry, the rewritten entry that now cites it.

        A message behind several entries cannot tell which of them was merged.
        """
        citations = Counter(source for entry in self.old for source in set(entry.sources))
        return {
            source: new
            for new, (old, *_) in self.origins.items()
            if self.old[old].id == self.new[new].id and self.old[old].text != self.new[new].text
            for source in self.new[new].sources
            if citations[source] == 1
        }

    def _origins_of(self, new: int) -> tuple[Entry, ...]:
        return tuple(self.old[old] for old in self.origins.get(new, ()))

    def _link(self, old: int, new: int) -> None:
        self.origins.setdefault(new, []).append(old)
        del self.lost[old]
        self.fresh.pop(new, None)


class _WordIndex:
    def __init__(self, entries: Mapping[int, Entry]) -> None:
        self.words = {place: subject(entry) for place, entry in entries.items()}
        self._places: dict[str, list[int]] = defaultdict(list)
        for place, words in self.words.items():
            for word in words:
                self._places[word].append(place)

    def candidates(self, words: _Words) -> list[int]:
        """The places of the entries that share the rarest of these words."""
        found: list[int] = []
        for places in sorted((self._places[word] for word in sorted(words)), key=len):
            found += places[: _MAX_CANDIDATES - len(found)]
        return sorted(set(found))


def _joined(groups: Iterable[tuple[int, ...]]) -> set[frozenset[int]]:
    """Groups that overlap as one, since the result of a merge may be merged again."""
    group_of: dict[int, frozenset[int]] = {}
    for group in groups:
        whole = frozenset(group).union(*(group_of.get(member, ()) for member in group))
        group_of.update(dict.fromkeys(whole, whole))
    return set(group_of.values())


def subject(entry: Entry) -> _Words:
    """The words that say what the entry is about."""
    return frozenset(content_words(entry.text)).difference(content_words(_FRAMING))


def _likeness(old: _Words, new: _Words) -> float:
    """The share of words in common, or 0 if they are too few for one to reword the other."""
    shared = len(old & new)
    likeness = 2 * shared / (len(old) + len(new))
    if shared == min(len(old), len(new)):
        return likeness if likeness >= 1 / 3 else 0
    return likeness if likeness >= 1 / 2 and shared > 1 else 0


def _absorbed(lost: _Words, heir: _Words, known: _Words) -> float:
    """The share of a lost entry's words that live on in `heir`, or 0 if that is no merge.

    `known` are the words that the heir had before. They prove little: "Drinks tea at work" is
    mostly within "Drinks coffee at work", but what set it apart is gone.
    """
    kept, distinctive = lost & heir, lost - known
    if 2 * len(distinctive & heir) < len(distinctive) or (not known and len(kept) < 2):
        return 0
    share = len(kept) / len(lost)
    return share if share > 1 / 2 else 0
