"""One arm of a replay: the steps of a live dream, folded over the nights of a history."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta, tzinfo
from functools import cached_property, partial
from itertools import count

from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.digest.window import Cursor, Span, advance, choose_window
from dreamlab.dreaming.guard import Baseline, review
from dreamlab.dreaming.reading import Plan, read
from dreamlab.errors import InputError, ModelError
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.models.catalogue import look_up
from dreamlab.models.keys import printable
from dreamlab.models.spending import Amount
from dreamlab.models.steps import Step, StepResult, Steps
from dreamlab.recipe import Recipe
from dreamlab.records import Message, Verdict
from dreamlab.replay.compacting import Compactor
from dreamlab.replay.history import ReplayedHistory
from dreamlab.replay.triggers import Trigger
from dreamlab.store.experiments import Arm, Night, Reading, Setup
from dreamlab.store.past import HistorySnapshot
from dreamlab.workspace import Settings

# A model looks, edits and sums up in turns of their own.
_CALLS_WITH_TOOLS = 2


@dataclass(frozen=True)
class ReplayInput:
    """One history, as every arm that replays it is given it."""

    setup: Setup
    # It goes on past the replay's end, which tells a fact yet to come from one never said.
    whole: HistorySnapshot
    # The conversations that the recipes compact for themselves, and the long ones' messages.
    recompacted: set[int]
    sides: Mapping[int, Sequence[Message]]
    settings: Settings
    zone: tzinfo

    @cached_property
    def past(self) -> HistorySnapshot:
        return self.whole.before(self.setup.until)

    @cached_property
    def speech(self) -> dict[int, str]:
        """Each message by id, with the name of whoever said it."""
        return {m.id: f"{m.speaker} {m.text}" for _, _, m in self.past.lines}


def nights_of(source: ReplayInput, arm: Arm, tell: Callable[[Night], object]) -> Steps[None]:
    through = compact_through if source.setup.subject == "compaction" else dream_through
    return through(source, arm, tell)


def compact_through(source: ReplayInput, arm: Arm, tell: Callable[[Night], object]) -> Steps[None]:
    """Each compaction as a night that read the messages which left, and wrote their summary."""
    setup = source.setup
    history = ReplayedHistory(
        source.past, source.recompacted, source.settings.note_days, source.zone
    )
    compactor = Compactor(history, source.sides, setup.persona.name)
    for number in count(1):
        if not (
            done := (yield from compactor.compact_next(setup.until, recipe_on(setup, arm, number)))
        ):
            return
        before, after = (
            Memory((Entry(done.conversation_id, each.summary),) if each.summary else ())
            for each in (done.before, done.after)
        )
        result = done.result._replace(value=Outcome(before, after))
        night = _night(number, done.at + timedelta(microseconds=1), before, [], result, [])
        left = {m.id for m in done.before.messages} - {m.id for m in done.after.messages}
        reading = Reading(dict.fromkeys(sorted(left)))
        tell(replace(night, reading=reading, conversation_ids=(done.conversation_id,)))


def recipe_on(setup: Setup, arm: Arm, night: int) -> Recipe:
    return [stage.recipe for stage in setup.variants[arm.recipe] if stage.first_night <= night][-1]


def dream_through(source: ReplayInput, arm: Arm, tell: Callable[[Night], object]) -> Steps[None]:
    setup, settings = source.setup, source.settings
    history = ReplayedHistory(source.past, source.recompacted, settings.note_days, source.zone)
    trigger = Trigger(history, setup, source.zone, settings.schedule)
    compactor = Compactor(history, source.sides, setup.persona.name)
    cursor = Cursor((Span(None, setup.since, setup.arrivals),) if setup.since else ())
    memory, number = setup.start, 1
    baseline = Baseline.at(memory)
    last: Night | None = None
    compactions: list[tuple[int, StepResult]] = []
    while True:
        recipe = recipe_on(setup, arm, number)
        if not (due := trigger.after(last, cursor, recipe.trigger)):
            return
        window = choose_window(cursor, due, setup.arrivals)
        at = window.end
        compactions += yield from compactor.advance(at, recipe)
        if not trigger.is_unread(window):
            last = Night(number, at, "complete", Outcome(memory, memory))
            continue
        plan = Plan(recipe, setup.persona, memory, arm.cap, window, source.zone, setup.exclude)
        # A summary that a model failed to write changes nothing. A fault in the code must show.
        if broken := [
            each.error for _, each in compactions if not isinstance(each.error, ModelError | None)
        ]:
            digests: list[Digest] = []
            result = StepResult(None, broken[0])
        else:
            digests, result = yield from _dream(plan, history, trigger.is_retry)
        if result.value:
            result = result._replace(value=review(result.value, baseline, recipe.reply))
        last = _night(number, at, memory, digests, result, compactions)
        if setup.guard and last.status == "flagged":
            unapplied = Outcome(memory, memory, drastic=True, holds=last.outcome.holds)
            last = replace(last, status="held", outcome=unapplied)
        tell(last)
        if last.is_applied:
            baseline = baseline.after(last.outcome)
            memory, cursor = last.outcome.after, advance(cursor, window, None)
            history.consumed_proposals.update(each.proposal_id for each in last.outcome.verdicts)
        number, compactions = number + 1, []


def _dream(
    plan: Plan, history: ReplayedHistory, is_retry: bool
) -> Steps[tuple[list[Digest], StepResult]]:
    recipe = plan.recipe
    try:
        digests = read(plan, history, look_up(recipe.model))
    except (ModelError, InputError) as error:
        return [], StepResult(None, error)
    result = yield Step(
        recipe,
        plan.work(digests),
        partial(_no_change, plan.memory, digests),
        calls=len(digests) * (_CALLS_WITH_TOOLS if recipe.reply.protocol == "tools" else 1),
        # The memory will have filled up, and is listed as JSON.
        unseen_tokens=max(0, plan.cap - plan.memory.size) // 2,
        is_retry=is_retry,
    )
    return digests, result


def _no_change(memory: Memory, digests: Sequence[Digest]) -> Outcome:
    read = (Verdict(proposal.id, False) for digest in digests for proposal in digest.proposals)
    return Outcome(memory, memory, verdicts=tuple(read))


def _night(
    number: int,
    at: datetime,
    memory: Memory,
    digests: Sequence[Digest],
    result: StepResult,
    compactions: Sequence[tuple[int, StepResult]],
) -> Night:
    outcome: Outcome = result.value or Outcome(memory, memory)
    results = [*(each for _, each in compactions), result]
    paid = sum((each.paid for each in results), Amount())
    read = {talk.conversation_id for digest in digests for talk in digest.transcripts}
    return Night(
        number,
        at,
        "failed" if result.error else "flagged" if outcome.drastic else "complete",
        outcome,
        printable(result.error) if result.error else None,
        _reading(digests),
        tuple(sorted(read | {talk for talk, _ in compactions})),
        tuple(call for each in results for call in each.calls),
        int(paid.calls),
        paid.cost,
    )


def _reading(digests: Sequence[Digest]) -> Reading:
    talks = [talk for digest in digests for talk in digest.transcripts]
    messages: dict[int, int | None] = {m.id: None for talk in talks for m in talk.messages}
    messages |= {t.messages[0].id: len(t.messages[0].text) for t in talks if t.cut and t.messages}
    others = [
        *(note.text for digest in digests for note in digest.notes),
        *(proposal.text for digest in digests for proposal in digest.proposals),
        *(summary.text for talk in talks for summary in talk.summaries),
    ]
    lost = (each for digest in digests for each in digest.omissions if each.what == "conversation")
    cuts = {each.conversation_id: each.reason for each in lost}
    shortened = {number: length for talk in talks for number, length in talk.shortened.items()}
    return Reading(messages, tuple(others), cuts, shortened)
