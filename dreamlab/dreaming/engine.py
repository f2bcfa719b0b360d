"""From recipe, memory and digests to an outcome, without touching the store.

Previews, dreams and replays all come through here.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab import components
from dreamlab.digest.contents import Digest
from dreamlab.digest.shortening import cut_end
from dreamlab.dreamers import json_reply
from dreamlab.dreamers.task import Answer, Task, checked
from dreamlab.errors import ComponentError, ModelError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import FULL, Edit, Op
from dreamlab.memory.entries import Memory
from dreamlab.memory.outcome import Outcome
from dreamlab.models.gateway import Gateway, request_tokens
from dreamlab.models.model import Model
from dreamlab.named_model import BUILTIN
from dreamlab.records import Action, Proposal, Verdict

_LONGEST_QUOTE = 80
_MOST_QUOTES = 5
_MORE_ROOM = "Raise memory_cap (`dreamlab bots NAME --memory-cap N`), or remove entries."
# A model's word that it applied a proposal counts only beside an edit that could have done so.
_CARRIED_OUT_BY: dict[Action, tuple[Op, ...]] = {
    "add": ("add", "replace", "confirm"),
    "note": ("add", "replace", "confirm", "remove"),
    "replace": ("add", "replace", "remove"),
    "remove": ("replace", "remove"),
}


def dreamer_of(task: Task) -> str:
    """The name of the function that dreams. Without a model, that is `builtin` by default."""
    recipe = task.recipe
    by_model = "room" if task.persona.room else recipe.reply.protocol
    return recipe.dreamer or (by_model if recipe.model.is_named else BUILTIN)


def consolidate(task: Task, digests: Sequence[Digest], cap: int, gateway: Gateway) -> Outcome:
    """Read each digest in turn in place of the task's own, carrying the memory along.

    `cap` is the owner's. Whatever the dreamer answers, the rules on edits and on size hold.
    """
    recipe = task.recipe
    if len(digests) > 1 and recipe.model.is_named:
        requests = (json_reply.opening(replace(task, digest=each)) for each in digests)
        gateway.require_budget(len(digests), sum(map(request_tokens, requests)))
    memory = task.memory
    edits: list[Edit] = []
    verdicts: list[Verdict] = []
    summaries = []
    for digest in digests:
        memory, answer, ruled = _one_pass(replace(task, memory=memory, digest=digest), gateway)
        edits += ruled
        verdicts += _verdicts(digest, answer, ruled)
        summaries.append(mask_credentials(answer.summary.strip()))
    proposals = {proposal.id: proposal for digest in digests for proposal in digest.proposals}
    summaries += (_announced(proposals[verdict.proposal_id], verdict) for verdict in verdicts)
    outcome = Outcome(
        task.memory,
        memory,
        str(memory) if task.persona.room else "\n".join(filter(None, summaries)),
        tuple(edits),
        tuple(verdicts),
    )
    # Otherwise such a bot would read on, night after night, and learn nothing.
    if task.memory.size > cap and outcome.kept_out and not _has_learned(outcome):
        raise ModelError(f"{full_memory(outcome, cap)} What was said stays unread until then.")
    return outcome


def _one_pass(task: Task, gateway: Gateway) -> tuple[Memory, Answer, list[Edit]]:
    name = dreamer_of(task)
    model = Model(gateway, task.recipe.reply.repairs, masked=task.digest.as_json())
    try:
        with components.blamed("dreamer", name):
            given = components.find("dreamer", name)(task, model)
            answer = given if isinstance(given, Answer) else Answer(given)
            memory, ruled = task.rule(answer.changes)
            said = checked((answer.summary, answer.verdicts), tuple[str, list[Verdict]], task)
            answer = Answer((), *said)
        if model.failure:  # Otherwise an outage would pass for a night without news.
            raise model.failure
    except ComponentError as error:
        raise ComponentError(mask_credentials(str(error))) from error
    except ModelError as error:
        raise ModelError(f"{error} {_MORE_ROOM}") if FULL in str(error) else error from None
    if memory.size > task.cap:
        raise ComponentError(
            f"The dreamer {components.label(name)} would leave {memory.size:,} characters of "
            f"memory, over the cap of {task.cap:,}. Nothing is cut to fit: have it check "
            "task.fits(answer), or raise memory_cap."
        )
    texts = ("text", "reason", "rejected")
    masked = [
        replace(e, **{key: mask_credentials(getattr(e, key)) for key in texts}) for e in ruled
    ]
    return memory, answer, masked


def full_memory(outcome: Outcome, cap: int) -> str | None:
    """A warning, if the memory is over its cap or kept something out."""
    size, kept_out = outcome.after.size, outcome.kept_out
    if size <= cap and not kept_out:
        return None
    state = "is over its cap, and cannot grow" if size > cap else "is full"
    quoted = ", ".join(repr(cut_end(text, _LONGEST_QUOTE)) for text in kept_out[:_MOST_QUOTES])
    more = f" and {len(kept_out) - _MOST_QUOTES} more" if len(kept_out) > _MOST_QUOTES else ""
    lost = f" There was no room for {quoted}{more}." if kept_out else ""
    return f"The memory {state} ({size:,} of {cap:,} characters).{lost} {_MORE_ROOM}"


def _has_learned(outcome: Outcome) -> bool:
    return any(edit.op in ("add", "replace") and not edit.rejected for edit in outcome.edits)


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
