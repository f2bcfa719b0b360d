"""From recipe, memory and digests to an outcome, without touching the store.

Previews, dreams and replays all come through here.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.dreamers import dreamer_for
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import Edit, Op
from dreamlab.memory.entries import Memory
from dreamlab.memory.outcome import Outcome, is_drastic
from dreamlab.models.gateway import Gateway, request_tokens
from dreamlab.recipe import BUILTIN, Recipe
from dreamlab.records import Action, Proposal, Verdict

_LONGEST_QUOTE = 80
# A model's word that it applied a proposal counts only beside an edit that could have done so.
_CARRIED_OUT_BY: dict[Action, tuple[Op, ...]] = {
    "add": ("add", "replace", "confirm"),
    "note": ("add", "replace", "confirm", "remove"),
    "replace": ("add", "replace", "remove"),
    "remove": ("replace", "remove"),
}


def think(recipe: Recipe, task: Task, digests: Sequence[Digest], gateway: Gateway) -> Outcome:
    """Read each digest in turn in place of the task's own, carrying the memory along."""
    dreamer = dreamer_for(recipe, task.persona)
    if len(digests) > 1 and recipe.model.name != BUILTIN:
        requests = (dreamer.opening(recipe, replace(task, digest=each)) for each in digests)
        gateway.require_budget(len(digests), sum(map(request_tokens, requests)))
    memory = task.memory
    edits: list[Edit] = []
    verdicts: list[Verdict] = []
    summaries = []
    for digest in digests:
        this_pass = replace(task, memory=memory, digest=digest)
        answer = dreamer.dream(recipe, this_pass, gateway)
        asked = _typed(answer.edits, memory) if recipe.reply.typed else answer.edits
        memory, ruled = this_pass.after(asked)
        memory = answer.rewrite or memory
        edits += (replace(edit, text=mask_credentials(edit.text)) for edit in ruled)
        verdicts += _verdicts(digest, answer, ruled)
        summaries.append(mask_credentials(answer.summary.strip()))
    proposals = {proposal.id: proposal for digest in digests for proposal in digest.proposals}
    summaries += (_announced(proposals[verdict.proposal_id], verdict) for verdict in verdicts)
    return Outcome(
        task.memory,
        memory,
        str(memory) if task.persona.room else "\n".join(filter(None, summaries)),
        tuple(edits),
        tuple(verdicts),
        is_drastic(task.memory, memory, recipe.reply.hold_entries, recipe.reply.hold_share),
    )


def _typed(edits: tuple[Edit, ...], memory: Memory) -> tuple[Edit, ...]:
    """An entry that the model left without a kind is taken to be about the user."""
    typed = {entry.id for entry in memory.entries if entry.kind}
    return tuple(
        edit if edit.kind or typed.intersection(edit.targets) else replace(edit, kind="user")
        for edit in edits
    )


def _verdicts(digest: Digest, answer: Answer, ruled: Sequence[Edit]) -> list[Verdict]:
    given = {verdict.proposal_id: verdict for verdict in answer.verdicts}
    made = {edit.op for edit in ruled if not edit.rejected}
    verdicts = []
    for proposal in digest.proposals:
        verdict = given.get(proposal.id) or Verdict(proposal.id, False, "no verdict was given")
        if verdict.applied and made.isdisjoint(_CARRIED_OUT_BY[proposal.action]):
            verdict = Verdict(proposal.id, False, "no edit was made for it")
        verdicts.append(replace(verdict, reason=mask_credentials(verdict.reason)))
    return verdicts


def _announced(proposal: Proposal, verdict: Verdict) -> str:
    text = " ".join((proposal.text or proposal.old_text).split())
    if len(text) > _LONGEST_QUOTE:
        text = f"{text[: _LONGEST_QUOTE - 1]}…"
    what = f'Proposal {proposal.id} ({proposal.action} "{text}")'
    reason = " ".join(verdict.reason.split()).rstrip(".")
    why = f": {reason}" if reason else ""
    return f"{what} was {'applied' if verdict.applied else 'ignored'}{why}."
