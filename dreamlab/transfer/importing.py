"""Log files into a bot's conversations."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec import Struct

from dreamlab.dreaming import bots
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import InputError
from dreamlab.formats import Reading, Skip, log_files
from dreamlab.records import SPEECH, Progress
from dreamlab.store import owners
from dreamlab.store.imports import Sourced, store_logs

# One commit's worth. It bounds memory, and how long other processes wait.
_BATCH_MESSAGES = 20_000
_BATCH_CHARACTERS = 20_000_000


class ImportReport(Struct, frozen=True):
    """`added` counts messages, `speech` those that were said, `known` those already there."""

    files: int = 0
    formats: dict[str, int] = {}
    conversations: int = 0
    added: int = 0
    speech: int = 0
    summaries: int = 0
    known: int = 0
    updated: int = 0
    withdrawn: int = 0
    late: int = 0
    estimated: int = 0
    deleted: int = 0
    skipped: tuple[Skip, ...] = ()


def import_logs(
    runtime: Runtime,
    bot: str,
    paths: Sequence[str | Path],
    format_name: str | None,
    progress: Progress,
) -> ImportReport:
    found = (file for path in paths for file in log_files(Path(path).expanduser().resolve()))
    files = list(dict.fromkeys(found))
    readings = [Reading(file, runtime.zone, format_name) for file in files]
    heard = False

    def spoken_logs() -> Iterator[Sourced]:
        nonlocal heard
        for number, (file, reading) in enumerate(zip(files, readings, strict=True), 1):
            progress(f"Reading file {number:,} of {len(readings):,}: {file.name}")
            for log in reading:
                if any(message.role in SPEECH for message in log.messages):
                    heard = True
                    yield Sourced(log, reading.format or "", str(file))

    counts = store_all(runtime, bot, spoken_logs())
    report = ImportReport(
        files=len(readings),
        formats=dict(Counter(reading.format for reading in readings if reading.format)),
        estimated=sum(reading.estimated for reading in readings),
        skipped=tuple(skip for reading in readings for skip in reading.skipped),
        **counts,
    )
    if not heard:
        raise InputError(_nothing_found(paths, report))
    return report


def store_all(runtime: Runtime, bot: str, logs: Iterable[Sourced]) -> Counter[str]:
    counts: Counter[str] = Counter()
    for batch in _batches(logs):
        with runtime.store.write() as db:
            owner = owners.find(db, "bot", bot) or bots.create(runtime, "bot", bot, {})
            counts += store_logs(db, owner, batch)
    return counts


def _batches(logs: Iterable[Sourced]) -> Iterator[list[Sourced]]:
    batch: list[Sourced] = []
    messages = characters = 0
    for each in logs:
        batch.append(each)
        messages += len(each.log.messages)
        characters += sum(len(message.text) for message in each.log.messages)
        if messages >= _BATCH_MESSAGES or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, messages, characters = [], 0, 0
    if batch:
        yield batch


def _nothing_found(paths: Sequence[str | Path], report: ImportReport) -> str:
    seen = [f"{count} of format {name}" for name, count in report.formats.items()]
    seen += [f"{Path(skip.file).name}: {skip.reason}" for skip in report.skipped[:3]]
    return (
        f"Found no speech in {', '.join(map(str, paths))}, among {report.files} log "
        f"file{'s' * (report.files != 1)}" + (f" ({'; '.join(seen)})." if seen else ".")
    )
