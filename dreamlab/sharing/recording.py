"""An experiment's replies, under keys that depend on no server, key or table of models."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import asdict, replace

from dreamlab.models.cache import fingerprint, recorded_key, request_key
from dreamlab.models.catalogue import look_up
from dreamlab.models.provider import Reply
from dreamlab.recipe import ModelSettings, RecordedModel
from dreamlab.records import ModelCall
from dreamlab.store.experiments import Night


class Recorder:
    """Numbers the models of one experiment, since two may differ only in their servers."""

    def __init__(self) -> None:
        self._numbers: dict[ModelSettings, int] = {}

    def model(self, settings: ModelSettings) -> ModelSettings:
        """With what was known of it here, and without the way to reach it."""
        if not settings.is_named:
            return replace(settings, api_base=None, definition=None)
        full = settings.expanded()
        name = settings.recorded.model if settings.recorded else str(full.name)
        recorded = RecordedModel(name, self._number(settings), asdict(look_up(settings)))
        return replace(full, name=settings.name, api_base=None, definition=None, recorded=recorded)

    def of_night(
        self, known: dict[str, Reply], settings: ModelSettings, sample: int | str, night: Night
    ) -> Iterator[tuple[str, Reply]]:
        """From the cache. What that lacks, such as a failure, is made up of the night's log."""
        by_request: dict[str, list[ModelCall]] = defaultdict(list)
        for call in night.calls:
            by_request[call.request].append(call)
        for sent, calls in by_request.items():
            request = msgspec.json.decode(sent)
            ours = request_key(request, settings, sample)
            theirs = recorded_key(fingerprint(request), self._number(settings), sample)
            answered = [call for call in calls if call.reply or not call.error] or calls[-1:]
            for n, call in enumerate(answered, 1):
                yield f"{theirs}-{n}", known.get(f"{ours}-{n}") or _from_log(call, night.error)

    def of_judge(
        self, known: dict[str, Reply], settings: ModelSettings, requests: Sequence[tuple[str, str]]
    ) -> tuple[dict[str, Reply], list[tuple[str, str]]]:
        """The replies, and the requests as the importing workspace will know them."""
        replies, renamed = {}, []
        for ours, asked in requests:
            theirs, n = recorded_key(asked, self._number(settings), 1), 1
            renamed.append((theirs, asked))
            while reply := known.get(f"{ours}-{n}"):
                replies[f"{theirs}-{n}"], n = reply, n + 1
        return replies, renamed

    def _number(self, settings: ModelSettings) -> int:
        return self._numbers.setdefault(settings, len(self._numbers) + 1)


def _from_log(call: ModelCall, night_error: str | None) -> Reply:
    return Reply(
        call.reply,
        truncated="truncated" in call.error,
        input_tokens=call.input_tokens,
        output_tokens=call.output_tokens,
        cost=call.cost,
        failure=night_error or ("" if call.reply else call.error),
    )
