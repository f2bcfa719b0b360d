"""A history without the text that must not leave the workspace.

What is left out keeps its time, on which the nights depend. Where it said a probe, the probe's own
words stand in for it, so that each fact counts from the same moment as before.
"""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import replace

from dreamlab.memory.credentials import mask_credentials
from dreamlab.probes import words
from dreamlab.probes.probe import plain
from dreamlab.records import Message
from dreamlab.replay.history import is_excluded, is_readable
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring.facts import Fact
from dreamlab.store.past import ConversationInfo, HistorySnapshot, ImportedHistory
from dreamlab.times import BEGINNING

# The title that every excluded conversation gets, and so the one exclusion that is left.
EXCLUDED = "(excluded from the experiment)"


def redacted(
    source: ReplayInput, facts: Sequence[Fact], is_judged: bool, with_text: bool
) -> ImportedHistory:
    """With only what the dreams and the judge could read, or without `with_text` not even that."""
    whole, setup = source.whole, source.setup
    # A judge checks entries against what was said before the replay's start too.
    start = setup.since if setup.since and not is_judged else BEGINNING
    stand_ins = _stand_ins(facts, with_text)
    named = {fact.probe.conversation.casefold() for fact in facts}

    def text_of(text: str, at: datetime) -> str:
        is_read = with_text and at < setup.until
        return mask_credentials(text) if is_read else stand_ins.get((at, text), "")

    lines, read = [], set(source.sides if with_text else ())
    for line in whole.lines:
        talk, message = whole.talks[line.conversation_id], line.message
        at, said = message.created_at, (message.created_at, message.text)
        if with_text and start <= at < setup.until and is_readable(talk, at, setup.exclude):
            lines.append(line._replace(message=_masked(message)))
            read.add(talk.id)
        elif at < setup.until or said in stand_ins or talk.name.casefold() in named:
            blank = Message(message.role, stand_ins.get(said, ""), at, id=message.id)
            lines.append(line._replace(message=blank))

    def described(talk: ConversationInfo) -> ConversationInfo:
        if talk.id in read:
            return talk._replace(title=mask_credentials(talk.title))
        name = talk.name if talk.name.casefold() in named else f"(left out {talk.id})"
        title = EXCLUDED if is_excluded(talk, setup.exclude) else ""
        return talk._replace(name=name, title=title, project="")

    shown = {line.conversation_id for line in lines} | source.sides.keys()
    snapshot = HistorySnapshot(
        {number: described(whole.talks[number]) for number in sorted(shown)},
        lines,
        [
            (at, day, text_of(text, at))
            for at, day, text in whole.notes
            if at < setup.until or (at, text) in stand_ins
        ],
        [
            (at, replace(each, text=text_of(each.text, at), old_text=text_of(each.old_text, at)))
            for at, each in whole.proposals
            if at < setup.until or (at, each.text) in stand_ins
        ],
        source.past.replies,
    )
    sides = {
        talk: [_masked(m) for m in messages if with_text and m.created_at < setup.until]
        for talk, messages in source.sides.items()
    }
    return ImportedHistory(snapshot, source.recompacted & shown, sides)


def _stand_ins(facts: Sequence[Fact], with_quotes: bool) -> dict[tuple[datetime, str], str]:
    """By the time and the text of what said them."""
    found: dict[tuple[datetime, str], list[str]] = defaultdict(list)
    for fact in facts:
        probe = fact.probe
        for at, text, *_ in fact.evidence:
            if fact.is_sourced:
                said = [q for q in probe.quotes if with_quotes and plain(q) in plain(text)]
            else:
                alone = (replace(probe, phrasings=(each,)) for each in probe.phrasings)
                said = [each.text for each in alone if words.says(text, each)]
            found[at, text] += said
    return {key: "\n".join(texts) for key, texts in found.items()}


def _masked(message: Message) -> Message:
    calls = (replace(c, arguments=mask_credentials(c.arguments)) for c in message.tool_calls)
    return replace(message, text=mask_credentials(message.text), key="", tool_calls=tuple(calls))
