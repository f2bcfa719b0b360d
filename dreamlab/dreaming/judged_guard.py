"""The judged guard: a model checks a dream against its owner's probes and what was said."""

from collections.abc import Callable, Collection, Iterator, Sequence
from datetime import datetime, time

from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.dreaming.reading import Plan
from dreamlab.errors import CancelledError, DreamlabError
from dreamlab.memory.entries import Entry, Memory
from dreamlab.memory.outcome import Hold, Outcome
from dreamlab.models.gateway import Gateway
from dreamlab.models.keys import printable
from dreamlab.models.model import Model
from dreamlab.models.naming import resolve_model
from dreamlab.probes import stored, truth
from dreamlab.probes.matching import JUDGE, Match, match
from dreamlab.probes.probe import Probe
from dreamlab.probes.truth import Said, Truth
from dreamlab.recipe import ModelSettings, Recipe
from dreamlab.records import Persona, Profile
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime

_PROBES_A_CALL = 40
_UNSUPPORTED = {
    "invented": "do not say",
    "wrong person": "say of someone or something else",
    "outdated": "have since changed",
}


def review(
    runtime: Runtime,
    owner: Owner,
    dreamer: Profile,
    outcome: Outcome,
    digests: Sequence[Digest],
    plan: Plan,
    connect: Callable[[ModelSettings], Gateway],
) -> Outcome:
    """With the holds of the owner's judge, if it has one. A judge that fails holds the dream."""
    name = owner.profile.judge or dreamer.judge
    if not name or _texts(outcome.before) == _texts(outcome.after):
        return outcome
    holds = list(outcome.holds)
    try:
        judge = connect(judge_settings(runtime, name, dreamer, plan.recipe))
        said = sorted(_evidence(outcome, digests, plan.persona), key=lambda each: each.at)
        night = _Night(outcome, truth.History(said), judge)
        probes = stored.with_file(runtime, owner)
        holds += night.losses(probes, digests)
        holds += night.forbidden(probes)
        holds += night.unsupported()
    except CancelledError:
        raise
    except DreamlabError as error:
        holds.append(Hold(f"The judge could not check it. {printable(error)}"))
    return replace(outcome, drastic=bool(holds), holds=tuple(holds))


class _Night:
    def __init__(self, outcome: Outcome, history: truth.History, judge: Gateway) -> None:
        self._before, self._after = _texts(outcome.before), _texts(outcome.after)
        self._written = [entry for entry in outcome.after if entry.text not in self._before]
        self._history = history
        self._judge = judge

    def losses(self, probes: Sequence[Probe], digests: Sequence[Digest]) -> Iterator[Hold]:
        now = digests[0].clock
        current = (p for p in probes if not (p.replaced_by or (p.until and p.until <= now)))
        due = [probe for probe in current if probe.essential and probe.kind != "forbidden"]
        if not (gone := self._before - self._after):
            return
        at_stake = self._holders(due, gone)
        kept = self._holders(list(at_stake), self._after)
        # What was there in part may stay so.
        lost = [p for p in at_stake if _degree(kept.get(p, [])) < _degree(at_stake[p])]
        truths = self._truths([Entry(0, _claim(probe)) for probe in lost])
        by_people = {m.id for digest in digests for m in digest.messages if m.role == "user"}
        for probe in lost:
            found = truths[_claim(probe)]
            if not (found.finding == "outdated" and found.message_id in by_people):
                entries = tuple(each.text for each in at_stake[probe])
                yield Hold(f"It would lose an essential fact: {probe.name!r}.", entries)

    def forbidden(self, probes: Sequence[Probe]) -> Iterator[Hold]:
        barred = [probe for probe in probes if probe.kind == "forbidden"]
        for probe, matches in self._holders(barred, self._after - self._before).items():
            entries = tuple(each.text for each in matches)
            yield Hold(f"It would write something forbidden: {probe.name!r}.", entries)

    def unsupported(self) -> Iterator[Hold]:
        truths = self._truths(self._written)
        for finding, what in _UNSUPPORTED.items():
            if entries := tuple(text for text, each in truths.items() if each.finding == finding):
                yield Hold(f"It would write what its sources {what}.", entries)

    def _holders(self, probes: Sequence[Probe], texts: Collection[str]) -> dict[Probe, list[Match]]:
        found: dict[Probe, list[Match]] = {}
        named = {probe.name: probe for probe in probes}
        for start in range(0, len(probes) if texts else 0, _PROBES_A_CALL):
            batch = probes[start : start + _PROBES_A_CALL]
            for each in match(JUDGE, batch, sorted(texts), self._judge):
                found.setdefault(named[each.probe], []).append(each)
        return found

    def _truths(self, entries: Sequence[Entry]) -> dict[str, Truth]:
        found: dict[str, Truth] = {}
        for start in range(0, len(entries), truth.ENTRIES_A_CALL):
            batch = entries[start : start + truth.ENTRIES_A_CALL]
            found |= truth.check(batch, self._history, Model(self._judge))
        return found


def _degree(matches: Sequence[Match]) -> int:
    return max((1 if each.partly else 2 for each in matches), default=0)


def _claim(probe: Probe) -> str:
    """A probe's name may be the question that its words answer."""
    return probe.name if probe.name in probe.phrasings else f"{probe.name}: {probe.phrasings[0]}"


def _evidence(outcome: Outcome, digests: Sequence[Digest], persona: Persona) -> Iterator[Said]:
    """What the dream had in view, and no more: so deleting a conversation finds these requests."""
    opened = min(
        (m.created_at for digest in digests for m in digest.messages), default=digests[0].clock
    )
    known = (*map(str, outcome.before), persona.about_you, persona.soul)
    yield from (Said(0, opened, "known already", text) for text in known if text)
    for digest in digests:
        for talk in digest.transcripts:
            beside = {"conversation title": talk.title, "project folder": talk.project}
            for each in (*talk.messages, *talk.summaries):
                yield from (Said(0, each.created_at, *pair) for pair in beside.items() if pair[1])
                yield Said(each.id, each.created_at, each.speaker or each.role, each.text)
                beside = {}
        for note in digest.notes:
            day = datetime.combine(note.day, time.max, digest.clock.tzinfo)
            yield Said(0, day, "note", note.text)
        for proposal in digest.proposals:
            yield Said(0, proposal.created_at, f"proposal to {proposal.action}", proposal.text)


def judge_settings(runtime: Runtime, name: str, profile: Profile, recipe: Recipe) -> ModelSettings:
    """A server belongs to its model, so only that model's is taken over."""
    if name == recipe.model.name:
        return recipe.model
    return resolve_model(
        runtime.workspace, name, profile.api_base if name == profile.model else None
    )


def _texts(memory: Memory) -> set[str]:
    return {entry.text for entry in memory}
