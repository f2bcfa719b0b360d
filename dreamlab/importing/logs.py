"""Log files and tables of messages into conversations."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dreamlab.bots.names import as_name
from dreamlab.errors import InputError
from dreamlab.files import path_key
from dreamlab.formats import FRAME, Reading, read_frame
from dreamlab.formats.common.naming import Unproven
from dreamlab.formats.readers import Readers
from dreamlab.importing.intake import Intake, Seen
from dreamlab.records import Log
from dreamlab.store.imports import Sourced

if TYPE_CHECKING:
    from pandas import DataFrame


def import_files(
    intake: Intake,
    files: Sequence[Path],
    bot: str | None,
    format: str | None,
    split: bool,
    readers: Readers,
) -> None:
    # A file that is split feeds many bots, any of which may have been deleted since.
    earlier = intake.seen(bot) if bot and not split else {}
    for number, file in enumerate(files, 1):
        key, reader = path_key(file), readers.named or readers.choose(file)
        # SQLite keeps recent rows in a file of their own.
        state = intake.state((file, Path(f"{file}-wal")), reader or format)
        # What a user's function gives may change with any code or file that it uses.
        if (seen := earlier.get(key)) and seen.state == state and not reader:
            intake.pass_over(seen)
        else:
            intake.progress(f"Reading file {number:,} of {len(files):,}: {Path(key).name}")
            zone = intake.runtime.zone
            reading = readers.read(reader, file, zone) if reader else Reading(file, zone, format)
            logs = map(_as_reread, reading) if seen and seen.had_the_files_of(state) else reading
            messages = sum(_take(intake, log, reading, bot, split) for log in logs)
            intake.skipped += reading.skipped
            intake.estimate(key, reading.estimated)
            seen = Seen(state, reading.format, messages, tuple(reading.skipped))
            if bot and not split:
                intake.mark(bot, key, seen)
        intake.counts["files"] += 1
        if seen.format:
            intake.formats[seen.format] += 1


def import_frame(intake: Intake, frame: "DataFrame", bot: str | None, split: bool) -> None:
    reading = read_frame(frame, intake.runtime.zone, intake.runtime.now())
    for log in reading:
        _take(intake, log, reading, bot, split)
    intake.skipped += reading.skipped
    intake.estimate(FRAME, reading.estimated)
    intake.counts["files"] += 1
    intake.formats[reading.format or FRAME] += 1


def _as_reread(log: Log) -> Log:
    return replace(log, is_reread=True) if isinstance(log, Unproven) else log


def _take(intake: Intake, log: Log, reading: Reading, bot: str | None, split: bool) -> int:
    """Returns the number of messages that were taken."""
    if split and log.history:
        history = as_name(log.history)
        bot = f"{bot}-{history}" if bot else history
    elif log.history:
        intake.histories.add(log.history)
    if not bot:
        raise InputError(f"{reading.file} holds no histories to split. Name a bot with --bot.")
    intake.add(bot, Sourced(log, reading.format or "", reading.file))
    return len(log.messages)
