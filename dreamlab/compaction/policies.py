"""What takes the place of the messages that leave a context: a function of a task and a model."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

from msgspec import Struct

from dreamlab.compaction.extract import extract
from dreamlab.digest.contents import to_json
from dreamlab.errors import ModelError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.model import Model
from dreamlab.models.provider import Json
from dreamlab.models.replies import bare_summary
from dreamlab.recipe import CompactionSettings
from dreamlab.records import SPEECH, Message
from dreamlab.templates import render

# Tool traffic is most of a coding session, and its beginning says what it was.
_TOOL_CHARS = 2000
SHIPPED_POLICIES = ("drop", "summarize")
_CUT = " [cut]"
_SHORTENINGS = 2


class CompactionTask(Struct, frozen=True):
    """`messages` are about to leave the context, and `previous` is the summary so far."""

    previous: str
    messages: Sequence[Message]
    bot: str
    settings: CompactionSettings

    @property
    def limit(self) -> int:
        """The most characters that the summary may have."""
        return self.settings.summary_chars

    @property
    def options(self) -> dict[str, Any]:
        """The recipe's `[compaction.options]` table."""
        return deepcopy(self.settings.options)


def drop(task: CompactionTask, model: Model) -> str:
    """The older messages leave, and nothing takes their place."""
    return ""


def summarize(task: CompactionTask, model: Model) -> str:
    """Raises `ModelError` rather than return an empty, truncated or overlong summary."""
    if not model.name:
        return extract(task.previous, task.messages, task.limit)
    variables = {"bot": task.bot, "limit": task.limit}
    prompt = render("compaction.prompt", task.settings.prompt, variables)
    return _fold(task.previous, list(map(_record, task.messages)), prompt, task.limit, model)


def _fold(previous: str, records: list[Json], prompt: str, limit: int, model: Model) -> str:
    """Where it is all too long for the model, the first half is summarised first."""
    request = _request(prompt, previous, records)
    if not model.fits(request) and (halves := _halves(records)):
        for half in halves:
            previous = _fold(previous, half, prompt, limit, model)
        return previous

    messages = request
    for _ in range(1 + _SHORTENINGS):
        summary = _ask(messages, model)
        if len(summary) <= limit:
            return summary
        fault = f"the summary has {len(summary):,} characters, over the limit of {limit:,}"
        model.reject(fault)
        again = (
            f"That reply was not used: {fault}. Send a shorter one that keeps what matters most."
        )
        turns = [{"role": "assistant", "content": summary}, {"role": "user", "content": again}]
        messages = request + turns
        if not model.fits(messages):
            messages = _request(prompt, "", []) + turns
    raise ModelError(
        f"Nothing was compacted: {fault}. Raise the recipe's compaction.summary_chars."
    )


def _request(prompt: str, previous: str, records: list[Json]) -> list[Json]:
    data = to_json({"previous_summary": previous, "messages": records})
    return [{"role": "system", "content": prompt}, {"role": "user", "content": data}]


def _ask(messages: list[Json], model: Model) -> str:
    reply = model.chat(messages)
    summary = mask_credentials(bare_summary(reply.text))
    if reply.truncated or not summary:
        fault = f"the summary is {'truncated' if reply.truncated else 'empty'}"
        model.reject(fault)
        raise ModelError(f"Nothing was compacted: {fault}.")
    return summary


def _halves(records: list[Json]) -> list[list[Json]]:
    if len(records) > 1:
        return [records[: len(records) // 2], records[len(records) // 2 :]]
    text = records[0]["text"]
    parts = [text[: len(text) // 2], text[len(text) // 2 :]] if len(text) > 200 else []
    return [[records[0] | {"text": part}] for part in parts]


def _record(message: Message) -> Json:
    text = mask_credentials(message.text)
    record: Json = {"role": message.role}
    if message.speaker:
        record["name"] = message.speaker
    if message.tool_calls:
        calls = (mask_credentials(f"{call.name} {call.arguments}") for call in message.tool_calls)
        record["calls"] = _clipped("; ".join(calls), _TOOL_CHARS)
    return record | {"text": text if message.role in SPEECH else _clipped(text, _TOOL_CHARS)}


def _clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - len(_CUT)] + _CUT
