"""What a job may ask for, and a person's approval of it."""

from typing import get_args

import msgspec

from dreamlab.binding import Binding, Mode, current_binding
from dreamlab.digest.opening import proposal_fits
from dreamlab.errors import InputError, NotFoundError, RefusedError, suggest
from dreamlab.memory.edits import unsafe
from dreamlab.records import Action, Proposal
from dreamlab.store import owners, proposals
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime


def bind(bot: str, job: str, mode: str) -> Binding:
    """A job inside a job stays that job: it can tighten its mode, and change nothing else."""
    if mode not in get_args(Mode):
        raise InputError(f"There is no mode {mode!r}. {suggest(mode, get_args(Mode))}")
    if not (outer := current_binding()):
        return msgspec.convert({"job": job, "bot": bot, "mode": mode}, Binding)
    if outer.bot != bot:
        raise RefusedError(f"The job {outer.job!r} may propose to {outer.bot!r} only.")
    return Binding(outer.job, bot, "manual" if mode == "manual" else outer.mode)


def propose(
    runtime: Runtime, bot_id: int, job: str, mode: str, action: Action, text: str, old_text: str
) -> Proposal:
    with runtime.store.write(even_in_job=True) as db:
        bot = owners.get(db, bot_id)
        if bot.kind == "room":
            raise RefusedError("A job may propose to a bot, but not to a room.")
        binding = bind(bot.name, job, mode)
        proposal = Proposal(
            action,
            text.strip(),
            old_text.strip(),
            binding.job,
            runtime.now(),
            db.last_id("proposals") + 1,
            "waiting" if binding.mode == "manual" else "pending",
        )
        if objection := _objection(runtime, bot, proposal):
            raise RefusedError(f"The proposal was not saved: {objection}.")
        proposals.add(db, bot_id, proposal)
    return proposal


def review(runtime: Runtime, bot_id: int, proposal_id: int, approved: bool) -> None:
    with runtime.store.write() as db:
        statuses = {each.id: each.status for each in proposals.every(db, bot_id)}
        if proposal_id not in statuses:
            raise NotFoundError(f"This bot has no proposal {proposal_id}.")
        if (status := statuses[proposal_id]) != "waiting":
            raise RefusedError(f"Proposal {proposal_id} is {status}, not waiting for approval.")
        proposals.review(db, proposal_id, approved, runtime.now())


def _objection(runtime: Runtime, bot: Owner, proposal: Proposal) -> str | None:
    settings = runtime.workspace.settings
    cap = settings.note_chars if proposal.action == "note" else bot.profile.memory_cap
    texts = {}
    if proposal.action != "remove":
        texts["text"] = proposal.text
    if proposal.action in ("replace", "remove"):
        texts[f"text to {proposal.action}"] = proposal.old_text
    for name, text in texts.items():
        if not text:
            return f"its {name} is empty"
        if len(text) > cap:
            return f"its {name} has {len(text):,} characters, over the cap of {cap:,}"
    if (size := len(msgspec.json.encode(proposal))) > settings.proposal_bytes:
        return f"it is {size:,} bytes as JSON, over the cap of {settings.proposal_bytes:,}"
    if not proposal_fits(proposal, runtime.recipe(bot.profile.recipe).digest):
        return "it would not fit a digest even on its own"
    return next(filter(None, map(unsafe, [*texts.values(), proposal.job])), None)
