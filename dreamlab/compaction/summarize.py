"""`summarize`: a summary of bounded size stands in for the older messages and the last summary."""

from collections.abc import Sequence

from dreamlab.compaction.extract import extract
from dreamlab.digest.contents import to_json
from dreamlab.errors import ModelError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json
from dreamlab.recipe import BUILTIN, CompactionSettings
from dreamlab.records import SPEECH, Message
from dreamlab.templates import render

# Tool traffic is most of a coding session, and its beginning says what it was.
_TOOL_CHARS = 2000
_CUT = " [cut]"


def stand_in(
    previous: str, older: Sequence[Message], bot: str, limits: CompactionSettings, gateway: Gateway
) -> str:
    """Raises `ModelError` rather than return an empty summary."""
    if gateway.settings.name == BUILTIN:
        return extract(previous, older, limits.summary_chars)
    prompt = render("compaction.prompt", limits.prompt, {"bot": bot, "limit": limits.summary_chars})
    return _fold(previous, [_record(message) for message in older], prompt, limits, gateway)


def _fold(
    previous: str, records: list[Json], prompt: str, limits: CompactionSettings, gateway: Gateway
) -> str:
    """Where it is all too long for the model, the first half is summarised first."""
    data = to_json({"previous_summary": previous, "messages": records})
    request = [{"role": "system", "content": prompt}, {"role": "user", "content": data}]
    if not gateway.fits(request) and (halves := _halves(records)):
        for half in halves:
            previous = _fold(previous, half, prompt, limits, gateway)
        return previous

    reply = gateway.complete(request)
    summary = mask_credentials(reply.text.strip())
    if reply.truncated or not summary:
        fault = f"the summary is {'truncated' if reply.truncated else 'empty'}"
        gateway.mark_unusable(fault)
        raise ModelError(f"Nothing was compacted: {fault}.")
    return _clipped(summary, limits.summary_chars)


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
