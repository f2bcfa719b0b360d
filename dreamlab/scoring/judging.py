"""All the work of scoring that may call a model: matches, truth, and further scorers."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct, json

from dreamlab.digest.shortening import cut_middle
from dreamlab.errors import CallError, ComponentError, ModelError
from dreamlab.memory.entries import Entry, Memory
from dreamlab.models.cache import Replies, fingerprint, request_key
from dreamlab.models.gateway import Gateway
from dreamlab.models.model import Model
from dreamlab.models.steps import Job, Step, Steps
from dreamlab.probes import truth
from dreamlab.probes.matching import WORDS, Match, match
from dreamlab.probes.probe import Probe
from dreamlab.probes.words import Index
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.replay.history import is_readable
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring import scorers
from dreamlab.scoring.facts import Fact, Mention, mentions, place
from dreamlab.scoring.losses import Loss
from dreamlab.store import scorings
from dreamlab.store.experiments import BASELINES, Arm, Night, Record
from dreamlab.store.runtime import Runtime

T = TypeVar("T")

# With many more in one request, a judge misses pairs.
PROBES_A_CALL = 30
CHARACTERS_A_CALL = 7000
_TEXTS_A_CALL = 60
# An entry that a later night changed is judged only against the probes nearest to it in wording:
# so many, and one more for each `_CHARACTERS_A_PROBE` of it.
_NEAREST_PROBES = 3
_CHARACTERS_A_PROBE = 60
_NEAREST_MESSAGES = 3
_MESSAGE_CHARACTERS = 1000


class Method(Struct, frozen=True):
    """How an experiment is scored. `judge` is the model that matcher and scorers are given."""

    matcher: str = WORDS
    judge: str | None = None
    truth: bool = False
    scorers: tuple[str, ...] = ()
    baselines: bool = True
    # How many were given, other bots' included.
    probes: int = 0
    # The judge's.
    model: ModelSettings | None = None


class Findings(NamedTuple):
    """Of one arm, what takes the messages to work out. A file without histories brings it."""

    arm: Arm
    unsupported: list[list[str]]
    # With each probe's name.
    losses: list[tuple[str, Loss]]


class Judgement(Struct):
    """What was found in one history. Scores follow from it without another call."""

    probes: list[Probe]
    matches: list[Match] = []
    # For probes whose words are in no message: the ids of those that say them.
    located: dict[str, list[int]] = {}
    # By entry, for the final memories.
    truths: dict[str, truth.Truth] = {}
    # Why there are no truths, though they were asked for.
    truth_error: str = ""
    measures: list[tuple[Arm, dict[str, float]]] = []
    tokens: int = 0
    cost: float | None = 0.0
    # The key and the fingerprint of each of the judge's, by which an export finds its replies.
    requests: list[tuple[str, str]] = []
    findings: list[Findings] = []


def stored_scoring(runtime: Runtime, record: Record) -> tuple[dict[int, Judgement], Method] | None:
    with runtime.store.read() as db:
        rows = scorings.get(db, record.id)
    if rows.keys() != record.setups.keys():
        return None
    judgements = {n: json.decode(rows[n][1], type=Judgement) for n in record.setups}
    return judgements, json.decode(next(iter(rows.values()))[0], type=Method)


@dataclass
class Judging:
    """One history's jobs, which fill `judgement` as they run. `recipe` names the judge."""

    source: ReplayInput
    arms: Mapping[Arm, Sequence[Night]]
    end: datetime
    method: Method
    recipe: Recipe
    replies: Replies
    judgement: Judgement

    def jobs(self) -> list[Job]:
        steps = [*self._matching(), *self._truths(), *self._measures()]
        return [Job(each, self.replies) for each in steps]

    def _matching(self) -> Iterator[Steps[None]]:
        # Sorted, so that the judge cannot tell whose an entry is.
        final = sorted({entry.text for arm in self.arms for entry in self._final(arm)})
        earlier = sorted(self._texts() - set(final))
        # Forbidden text is looked for as it is written.
        if forbidden := [probe for probe in self.judgement.probes if probe.kind == "forbidden"]:
            yield self._match(forbidden, [*final, *earlier], WORDS)
        wanted = [probe for probe in self.judgement.probes if probe.kind != "forbidden"]
        if not (self.method.judge and wanted):
            yield self._match(wanted, [*final, *earlier])
            return
        due = [fact for fact in self._facts if fact.probe.kind != "forbidden"]
        probes = [fact.probe for fact in due if fact.since < self.end]
        for texts in _filled(final):
            yield from (self._match(some, texts) for some in batches(probes, PROBES_A_CALL))
        yield from (self._match(*pair) for pair in _with_nearest(earlier, probes))
        unsaid = [fact.probe for fact in due if not fact.evidence]
        yield from map(self._locate, batches(unsaid, PROBES_A_CALL // _NEAREST_MESSAGES))

    def _texts(self) -> set[str]:
        """Of every entry and every edit."""
        outcomes = [night.outcome for nights in self.arms.values() for night in nights]
        entries = (entry.text for each in outcomes for entry in (*each.before, *each.after))
        edits = (edit.text for each in outcomes for edit in each.edits)
        return set(filter(None, (*entries, *edits)))

    def _final(self, arm: Arm) -> Memory:
        return self.arms[arm][-1].outcome.after if self.arms[arm] else self.source.setup.start

    def _match(
        self, probes: Sequence[Probe], texts: Sequence[str], matcher: str = ""
    ) -> Steps[None]:
        if probes and texts:
            work = partial(match, matcher or self.method.matcher, probes, texts)
            found = yield from self._ask(work)
            self.judgement.matches += found

    def _locate(self, probes: Sequence[Probe]) -> Steps[None]:
        said = [each for each in self._readable if each.message_id]
        nearest = (self._index.nearest(f"{p.name} {p.text}", _NEAREST_MESSAGES) for p in probes)
        ids = {
            f"{said[n].speaker}: {cut_middle(said[n].text, _MESSAGE_CHARACTERS)}": said[
                n
            ].message_id
            for places in nearest
            for n in places
        }
        if ids:
            for found in (
                yield from self._ask(partial(match, self.method.matcher, probes, [*ids]))
            ):
                self.judgement.located.setdefault(found.probe, []).append(ids[found.text])

    def _truths(self) -> Iterator[Steps[None]]:
        if not self.method.truth:
            return
        given = {entry.text for entry in self.source.setup.start}
        dreamt = (
            entry for arm in self.arms if arm.recipe not in BASELINES for entry in self._final(arm)
        )
        entries = {entry.text: entry for entry in dreamt if entry.text not in given}
        history = truth.History(list(self._in_view()))
        for some in batches([entries[text] for text in sorted(entries)], truth.ENTRIES_A_CALL):
            yield self._check(some, history)

    def _in_view(self) -> Iterator[truth.Said]:
        """What was said, and before each conversation what a dream was told beside it."""
        persona, talks = self.source.setup.persona, self.source.whole.talks
        beside = {"the assistant's soul": persona.soul, "about the user": persona.about_you}
        begun = {0}
        for each in self._readable:
            if each.conversation_id not in begun:
                begun.add(each.conversation_id)
                talk = talks[each.conversation_id]
                beside |= {"conversation title": talk.title, "project folder": talk.project}
            at = each.at.astimezone(self.source.zone)
            yield from (truth.Said(0, at, *pair) for pair in beside.items() if pair[1])
            yield truth.Said(each.message_id, at, each.speaker, each.text)
            beside = {}

    def _check(self, entries: Sequence[Entry], history: truth.History) -> Steps[None]:
        try:
            found = yield from self._ask(
                lambda gateway: truth.check(entries, history, Model(gateway))
            )
        except CallError:
            raise
        except ModelError as error:
            # The matches were paid for, and still say something.
            self.judgement.truth_error = str(error.__cause__)
        else:
            self.judgement.truths |= found

    def _measures(self) -> Iterator[Steps[None]]:
        for name in self.method.scorers:
            probes = [fact.probe for fact in self._facts if fact.expectation(self.end) == "hold"]
            messages = [line.message for line in self.source.past.lines]
            for arm in self.arms:
                bot = self.source.setup.persona.name
                task = scorers.ScoreTask(self._final(arm), probes, messages, bot, arm.cap)
                yield self._measure(arm, partial(scorers.measure, name, task))

    def _measure(self, arm: Arm, work: Callable[[Gateway], Any]) -> Steps[None]:
        values = yield from self._ask(work)
        self.judgement.measures.append((arm, values))

    def _ask(self, work: Callable[[Gateway], Any]) -> Steps[Any]:
        result = yield Step(self.recipe, work, list, is_local=True)
        for call in result.calls:
            request = json.decode(call.request)
            key = request_key(request, self.recipe.model, 1)
            self.judgement.requests.append((key, fingerprint(request)))
            self.judgement.tokens += (tokens := call.input_tokens + call.output_tokens)
            if tokens:
                cost = self.judgement.cost
                self.judgement.cost = (
                    None if cost is None or call.cost is None else cost + call.cost
                )
        if isinstance(result.error, ComponentError):
            raise result.error
        if result.error:
            kind = CallError if isinstance(result.error, CallError) else ModelError
            raise kind(
                f"The judge failed, so there are no scores. {result.error}"
            ) from result.error
        return result.value

    @cached_property
    def _facts(self) -> list[Fact]:
        return place(self.judgement.probes, self.source, {})

    @cached_property
    def _readable(self) -> list[Mention]:
        """What the dreams could read. An excluded conversation reaches no judge either."""
        talks, exclude = self.source.whole.talks, self.source.setup.exclude
        return [
            each
            for each in mentions(self.source)
            if each.at < self.end
            and (
                not (talk := talks.get(each.conversation_id)) or is_readable(talk, each.at, exclude)
            )
        ]

    @cached_property
    def _index(self) -> Index:
        return Index([each.text for each in self._readable if each.message_id])


def batches(items: Sequence[T], most: int) -> list[Sequence[T]]:
    """As few as can be, of about equal size."""
    count = -(-len(items) // most)
    return [items[len(items) * n // count : len(items) * (n + 1) // count] for n in range(count)]


def _filled(texts: Sequence[str]) -> list[Sequence[str]]:
    mean = sum(map(len, texts)) // max(1, len(texts))
    return batches(texts, max(1, min(_TEXTS_A_CALL, CHARACTERS_A_CALL // max(1, mean))))


def _with_nearest(
    texts: Sequence[str], probes: Sequence[Probe]
) -> Iterable[tuple[Sequence[Probe], Sequence[str]]]:
    """Texts that are nearest to the same probe go together, so that few probes are repeated."""
    if len(probes) <= PROBES_A_CALL:
        yield from ((probes, some) for some in _filled(texts))
        return
    index = Index([f"{probe.name} {probe.text}" for probe in probes])
    nearest = {t: index.nearest(t, _NEAREST_PROBES + len(t) // _CHARACTERS_A_PROBE) for t in texts}
    taken: list[str] = []
    places: set[int] = set()
    for text in sorted(filter(nearest.get, texts), key=lambda text: (nearest[text][0], text)):
        is_full = len(places.union(nearest[text])) > 2 * PROBES_A_CALL
        if taken and (is_full or sum(map(len, taken)) > CHARACTERS_A_CALL):
            yield [probes[n] for n in sorted(places)], taken
            taken, places = [], set()
        taken.append(text)
        places.update(nearest[text])
    yield [probes[n] for n in sorted(places)], taken
