"""Reading one file in whichever format it has."""

from collections.abc import Iterator, Mapping
from datetime import tzinfo
from pathlib import Path
from stat import S_ISDIR, S_ISREG

from dreamlab.errors import InputError, suggest
from dreamlab.formats import claude_code, locomo, openai
from dreamlab.formats.json_file import FAULTS, explain
from dreamlab.formats.source import ANY_JSON, Format, Skip, Source
from dreamlab.records import SPEECH, Log

# Tried in this order, so the loosest shape comes last.
FORMATS: Mapping[str, Format] = {"claude-code": claude_code, "locomo": locomo, "openai": openai}


class Reading:
    """The conversations in one file. `format`, `skipped` and `estimated` fill as it is iterated.

    `zone` is for times that have no offset. Without `format`, the content decides.
    """

    def __init__(self, path: Path, zone: tzinfo, format: str | None = None) -> None:
        if format is not None and format not in FORMATS:
            raise InputError(f"There is no format {format!r}. {suggest(format, FORMATS)}")
        self.format = format
        self._source = Source(path, zone)

    @property
    def skipped(self) -> list[Skip]:
        return self._source.skipped

    @property
    def estimated(self) -> int:
        """How many messages had no time of their own."""
        return self._source.estimated

    def __iter__(self) -> Iterator[Log]:
        source = self._source = Source(self._source.path, self._source.zone)
        try:
            yield from self._logs(source)
        except OSError as error:
            source.skip(None, f"cannot be read: {error.strerror}")
        except FAULTS as fault:
            source.skip(None, explain(fault))

    def _logs(self, source: Source) -> Iterator[Log]:
        _require_regular_file(source.path)
        self.format = self.format or _detect(source)
        found = False
        for log in FORMATS[self.format].read(source):
            if any(message.role in (*SPEECH, "summary") for message in log.messages):
                found = True
                yield log
            else:
                source.skip(None, f"no speech in conversation {log.name!r}")
        if not found and not source.skipped:
            source.skip(None, f"no {self.format} conversation in it")


def _require_regular_file(path: Path) -> None:
    mode = path.stat().st_mode
    # Opening a folder raises by itself, whereas a pipe would wait for ever.
    if not S_ISREG(mode) and not S_ISDIR(mode):
        raise ValueError("not a regular file; save the log to a file first")


def _detect(source: Source) -> str:
    for name, candidate in FORMATS.items():
        if candidate.recognises(source):
            return name
    cause = "" if source.head else f" ({_why_not_json(source)})"
    raise ValueError(f"unrecognised format{cause}; the known ones are {', '.join(FORMATS)}")


def _why_not_json(source: Source) -> str:
    trial = Source(source.path, source.zone)
    try:
        next(trial.records(ANY_JSON), None)
    except FAULTS as fault:
        return explain(fault)
    return trial.skipped[0].reason if trial.skipped else "it is empty"
