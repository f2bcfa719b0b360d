"""From a stored experiment to the contents of its file."""

import platform
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from dreamlab.errors import BusyError, InputError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.provider import Reply
from dreamlab.probes.matching import Match
from dreamlab.records import Persona
from dreamlab.replay.nights import ReplayInput, recipe_on
from dreamlab.replay.running import replies_of
from dreamlab.replay.setup import recipes_of
from dreamlab.scoring.facts import Fact, place
from dreamlab.scoring.judging import Findings, Judgement, Method, stored_scoring
from dreamlab.scoring.losses import Loss
from dreamlab.scoring.score import LoadedExperiment, scorecards
from dreamlab.sharing import file
from dreamlab.sharing.file import Contents, Manifest, Run, Subject
from dreamlab.sharing.recording import Recorder
from dreamlab.sharing.redaction import EXCLUDED, redacted
from dreamlab.store import experiments
from dreamlab.store.erasure import ERASED_REQUEST
from dreamlab.store.experiments import Arm, Night, Setup
from dreamlab.store.session import Session


def pack(loaded: LoadedExperiment, histories: bool, note: str) -> tuple[Manifest, Contents]:
    record, runtime = loaded.record, loaded.runtime
    if record.status == "running":
        raise BusyError(f"Experiment {record.id} is running. Let it end, or cancel it.")
    if not isinstance(note, str) or len(note) > file.NOTE_CHARACTERS:
        raise InputError(f"The note must be text of at most {file.NOTE_CHARACTERS:,} characters.")
    histories = histories and record.has_histories
    judgements, method = stored_scoring(runtime, record) or ({}, None)
    if method and not histories:
        # Two of the baselines are made of the messages themselves.
        method = replace(method, baselines=False)
    packer = _Packer(loaded, judgements, method, histories)
    subjects = [packer.subject(owner_id) for owner_id in record.setups]
    if method and method.model:
        method = replace(method, model=packer.recorder.model(method.model))
    status: Any = "complete" if record.status == "applied" else record.status
    error = record.error and packer.without_servers(record.error)
    contents = Contents(record.created_at, status, error, method, subjects)
    versions = {"python": platform.python_version()} | {
        n: version(n) for n in ("dreamlab", "litellm")
    }
    manifest = Manifest(
        file.FORMAT,
        file.VERSION,
        record.name,
        " ".join(note.split()) or record.note,
        runtime.now(),
        record.origin.versions if record.origin else versions,
        [each.setup.persona.name for each in subjects],
        histories,
        list(_private_text(subjects, histories)),
    )
    return manifest, contents


class _Packer:
    def __init__(
        self,
        loaded: LoadedExperiment,
        judgements: Mapping[int, Judgement],
        method: Method | None,
        histories: bool,
    ) -> None:
        self.recorder = Recorder()
        self._loaded = loaded
        self._judgements = judgements
        self._method = method
        self._histories = histories
        self._cards = scorecards(loaded, judgements, method) if method and not histories else []
        models = (each.model.expanded() for each in recipes_of(loaded.record.setups))
        self._servers = {urlsplit(model.api_base).netloc for model in models if model.api_base}
        with loaded.runtime.store.read() as db:
            self._nights = {
                arm: [self._with_calls(db, arm, night) for night in nights]
                for arm, nights in experiments.nights(db, loaded.record).items()
            }
            self._rulings = {n: experiments.rulings(db, n) for n in loaded.inputs}

    def subject(self, owner_id: int) -> Subject:
        source, judgement = self._loaded.inputs[owner_id], self._judgements.get(owner_id)
        arms = {arm: nights for arm, nights in self._nights.items() if arm.owner_id == owner_id}
        facts = place(judgement.probes, source, judgement.located) if judgement else []
        texts = self._texts(owner_id)
        replies: dict[str, Reply] = {}
        if self._histories:
            replies, judgement = self._replies(owner_id, arms, judgement)
        else:
            arms = {arm: list(map(_without_history, nights)) for arm, nights in arms.items()}
            judgement = judgement and self._without_history(owner_id, facts, texts)
        is_judged = bool(self._method and self._method.judge)
        return Subject(
            self._setup(source),
            redacted(source, facts, is_judged, self._histories),
            [Run(*arm[1:], nights) for arm, nights in arms.items()],
            replies,
            [(*key, holds) for key, holds in self._rulings[owner_id].items() if key[1] in texts],
            judgement,
        )

    def without_servers(self, error: str) -> str:
        for server in self._servers:
            error = error.replace(server, "(server)")
        return error

    def _with_calls(self, db: Session, arm: Arm, night: Night) -> Night:
        made = experiments.calls(db, self._loaded.record.id, arm, night.number)
        calls = tuple(replace(call, error=self.without_servers(call.error)) for call in made)
        return replace(night, calls=calls, error=night.error and self.without_servers(night.error))

    def _setup(self, source: ReplayInput) -> Setup:
        setup, own = source.setup, source.setup.persona
        persona = Persona(own.name, room=own.room)
        if self._histories:
            skills = {name: mask_credentials(text) for name, text in own.skills.items()}
            soul, about_you = mask_credentials(own.soul), mask_credentials(own.about_you)
            persona = replace(persona, soul=soul, skills=skills, about_you=about_you)
        return replace(
            setup.with_recipes(lambda each: replace(each, model=self.recorder.model(each.model))),
            persona=persona,
            exclude=(EXCLUDED,) if setup.exclude else (),
            settings=replace(source.settings, models={}),
            origin=None,
        )

    def _replies(
        self, owner_id: int, arms: Mapping[Arm, Sequence[Night]], judgement: Judgement | None
    ) -> tuple[dict[str, Reply], Judgement | None]:
        known = replies_of(self._loaded.runtime, [owner_id])[owner_id].known
        setup, replies = self._loaded.record.setups[owner_id], dict[str, Reply]()
        for arm, nights in arms.items():
            for night in nights:
                model = recipe_on(setup, arm, night.number).model
                replies.update(self.recorder.of_night(known, model, setup.sample(arm), night))
        if judgement and self._method and (judge := self._method.model):
            judged, requests = self.recorder.of_judge(known, judge, judgement.requests)
            return replies | judged, replace(judgement, requests=requests)
        return replies, judgement

    def _texts(self, owner_id: int) -> set[str]:
        """Of the entries and edits that are scored."""
        arms = self._loaded.arms(self._method or Method(baselines=self._histories))[owner_id]
        outcomes = [night.outcome for nights in arms.values() for night in nights]
        entries = {entry.text for each in outcomes for entry in (*each.before, *each.after)}
        return entries | {edit.text for each in outcomes for edit in each.edits}

    def _without_history(self, owner_id: int, facts: Sequence[Fact], texts: set[str]) -> Judgement:
        """What takes the messages to work out is worked out now."""
        judgement = self._judgements[owner_id]
        findings = [
            Findings(
                card.arm,
                card.unsupported,
                [(fact.probe.name, _without_message(loss)) for fact, loss in card.losses],
            )
            for card in self._cards
            if card.arm.owner_id == owner_id
        ]
        sources = {
            fact.probe.name: tuple(each.message_id for each in fact.evidence)
            for fact in facts
            if fact.is_sourced and fact.probe.name not in judgement.located
        }
        probes = [replace(p, quotes=(), sources=sources.get(p.name, ())) for p in judgement.probes]
        # A match with a baseline's entry still shows that the probe was said.
        matches = (m if m.text in texts else Match(m.probe, "") for m in judgement.matches)
        kept = list(dict.fromkeys(matches))
        return replace(judgement, probes=probes, matches=kept, findings=findings, requests=[])


def _without_history(night: Night) -> Night:
    calls = tuple(replace(call, request=ERASED_REQUEST, reply="") for call in night.calls)
    outcome, reading = replace(night.outcome, summary=""), replace(night.reading, others=())
    return replace(night, calls=calls, outcome=outcome, reading=reading)


def _without_message(loss: Loss) -> Loss:
    is_of_entry = loss.cause in ("removed", "reworded")
    return loss if is_of_entry else loss._replace(before=None, conversation=None)


def _private_text(subjects: Sequence[Subject], histories: bool) -> Iterator[str]:
    pasts = [each.history.snapshot for each in subjects if histories]
    personas = [each.setup.persona for each in subjects]
    sides = (m for each in subjects for side in each.history.sides.values() for m in side)
    counts = {
        "messages and summaries, with their speakers, titles and project folders": sum(
            bool(line.message.text) for past in pasts for line in past.lines
        ),
        "tool calls and tool output": sum(message.role == "tool" for message in sides),
        "notes and proposals": sum(len(past.notes) + len(past.proposals) for past in pasts),
        "souls and skills": sum(bool(each.soul) + len(each.skills) for each in personas),
        "About you": int(any(each.about_you for each in personas)),
        "models' replies": sum(len(each.replies) for each in subjects),
        "memories, with the reasons for their edits": sum(
            len(run.nights) for each in subjects for run in each.runs
        ),
        f"probes, with {'their quotes and ' * histories}the judge's reasons": sum(
            len(each.judgement.probes) for each in subjects if each.judgement
        ),
        "rulings": sum(len(each.rulings) for each in subjects),
        "recipes, with their prompts": len(subjects[0].setup.variants),
    }
    return (f"{what} ({count:,})" for what, count in counts.items() if count)
