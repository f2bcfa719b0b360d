"""From recipe, memory and digests to an outcome, without touching the store.

Previews, dreams and replays all come through here.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from dreamlab.digest.contents import Digest
from dreamlab.dreamers import dreamer_for
from dreamlab.dreamers.task import Answer, Task
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.edits import Edit
from dreamlab.memory.outcome import Outcome, is_drastic
from dreamlab.models.gateway import Gateway
from dreamlab.recipe import Recipe
from dreamlab.records import Verdict


def think(recipe: Recipe, task: Task, digests: Sequence[Digest], gateway: Gateway) -> Outcome:
    """Read each digest in turn in place of the task's own, carrying the memory along."""
    dreamer = dreamer_for(recipe)
    memory = task.memory
    edits: list[Edit] = []
    verdicts: list[Verdict] = []
    summaries = []
    for digest in digests:
        this_pass = replace(task, memory=memory, digest=digest)
        answer = dreamer.dream(recipe, this_pass, gateway)
        memory, ruled = this_pass.after(answer.edits)
        edits += (replace(edit, text=mask_credentials(edit.text)) for edit in ruled)
        verdicts += _verdicts(digest, answer)
        summaries.append(mask_credentials(answer.summary.strip()))
    return Outcome(
        task.memory,
        memory,
        "\n".join(filter(None, summaries)),
        tuple(edits),
        tuple(verdicts),
        is_drastic(task.memory, memory, recipe.reply.hold_entries, recipe.reply.hold_share),
    )


def _verdicts(digest: Digest, answer: Answer) -> list[Verdict]:
    given = {verdict.proposal_id: verdict for verdict in answer.verdicts}
    return [
        given.get(proposal.id) or Verdict(proposal.id, False, "the dream gave no verdict")
        for proposal in digest.proposals
    ]
