"""Importing whatever a path holds: logs, memory files or a Hexbot home."""

import dataclasses
import math
import os
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dreamlab import components
from dreamlab.binding import refuse_in_job
from dreamlab.errors import ExportError, InputError, NotFoundError, suggest
from dreamlab.exporting import syncing
from dreamlab.exporting.sync import read_place
from dreamlab.files import MAX_TEXT_CHARACTERS, path_key
from dreamlab.formats import FORMATS, Skip, log_files
from dreamlab.formats.hexbot import home_of
from dreamlab.formats.memory_files import MEMORY_FORMATS, holds_memory, is_text
from dreamlab.formats.readers import Readers
from dreamlab.importing.hexbot import import_home
from dreamlab.importing.intake import Intake
from dreamlab.importing.logs import import_files, import_frame
from dreamlab.importing.report import ImportReport, nothing_found, report_of
from dreamlab.memory.diff import diff
from dreamlab.records import Profile, Progress, silent
from dreamlab.store import owners
from dreamlab.store.backups import copy_store
from dreamlab.store.database import Store
from dreamlab.store.owners import Owner
from dreamlab.store.runtime import Runtime
from dreamlab.store.session import Session
from dreamlab.store.versions import Version
from dreamlab.workspace import Workspace

if TYPE_CHECKING:
    from pandas import DataFrame

_NEARLY_FULL = 0.9
_SHIPPED = {*FORMATS, *MEMORY_FORMATS}


class Request(Struct, frozen=True):
    bot: str | None
    format: str | None = None
    split: bool = False
    dry_run: bool = False


def import_logs(
    runtime: Runtime,
    sources: Sequence["str | Path | DataFrame"],
    request: Request,
    progress: Progress,
) -> ImportReport:
    refuse_in_job()
    if request.format in ("csv", "tsv", "parquet"):
        request = replace(request, format="table")
    if request.format is not None and not (
        request.format in _SHIPPED or _is_reader(request.format)
    ):
        known = {*components.names("reader"), *MEMORY_FORMATS}
        raise InputError(f"There is no format {request.format!r}. {suggest(request.format, known)}")
    paths = [existing(each) for each in sources if isinstance(each, str | os.PathLike)]
    frames = [_frame(each) for each in sources if not isinstance(each, str | os.PathLike)]
    if not sources:
        raise InputError("Name a file, a folder or a DataFrame to import.")
    if not (request.bot or request.split) and (frames or not all(map(home_of, paths))):
        raise InputError(
            "Say which bot this is for, with --bot. Only a Hexbot home, "
            "or a file of several histories with --split, names its own."
        )
    with _on_a_copy(runtime) if request.dry_run else nullcontext(runtime) as target:
        intake = Intake(target, progress)
        _import_paths(intake, paths, request)
        for frame in frames:
            import_frame(intake, frame, request.bot, request.split)
        intake.commit()
        if intake.counts["memory_changes"] and not request.dry_run:
            _export(intake)
    report = report_of(intake, request.dry_run)
    if not intake.found:
        names = [*map(path_key, paths), *("the DataFrame" for _ in frames)]
        raise InputError(nothing_found(names, report))
    return report


def import_sources(runtime: Runtime, bot_id: int) -> ImportReport:
    """Import a bot's registered sources again. One that cannot be used is in `skipped`."""
    intake = Intake(runtime, silent)
    with runtime.store.read() as db:
        bot = owners.get(db, bot_id)
        intake.find(db, bot.name)
    for source in bot.profile.sources if bot.kind == "bot" else ():
        try:
            _import_paths(intake, [existing(source)], Request(bot.name))
        except (InputError, NotFoundError) as error:
            intake.skipped.append(Skip(source, None, str(error)))
    intake.commit()
    return report_of(intake, dry_run=False)


def _is_reader(format: str) -> bool:
    return format.lower() not in _SHIPPED and components.exists("reader", format)


def _import_paths(intake: Intake, paths: Sequence[Path], request: Request) -> None:
    bot, format = request.bot, request.format
    files: dict[Path, None] = {}
    components.search_in(intake.runtime.workspace.recipes)
    readers = Readers(None if format in _SHIPPED else format, intake.skipped)
    if format is None:
        readers.load_installed()
    for path in dict.fromkeys(paths):
        if readers.named or readers.choose(path):
            found = log_files(path, also=readers.choose)
            files |= dict.fromkeys(each for each in found if each == path or readers.choose(each))
            continue
        if format in (None, "hexbot") and (home := home_of(path)):
            import_home(intake, home, bot)
            continue
        # `hermes` names a log format and a memory format.
        for_logs = format is None or (format in FORMATS and (path.is_dir() or not is_text(path)))
        is_memory = format in (None, *MEMORY_FORMATS) and (not for_logs or holds_memory(path))
        if is_memory:
            _import_memory(intake, path, request)
        if (not is_memory or path.is_dir()) and format in (None, *FORMATS):
            files |= dict.fromkeys(_logs_under(intake, path, readers))
    import_files(intake, list(files), bot, format, request.split, readers)


def _logs_under(intake: Intake, path: Path, readers: Readers) -> list[Path]:
    """Read one by one, a Hexbot home's files would double its messages and show hidden ones."""
    private: list[Path] = []
    files = log_files(path, private, readers.choose)
    homes = {home for file in files if file.suffix == ".db" and (home := home_of(file))}
    memories = (path / name for name in ("memory", "memories"))
    left_out = {
        "a Hexbot home; import it by its own path, without --format": homes,
        "a memory; import it by its own path": {
            e for e in memories if e.is_dir() and holds_memory(e)
        },
        "named like a cookie or account file, so not opened": set(private),
    }
    for reason, paths in left_out.items():
        intake.skipped += [Skip(path_key(each), None, reason) for each in sorted(paths)]
    return [file for file in files if homes.isdisjoint(file.parents)] if homes else files


def _import_memory(intake: Intake, path: Path, request: Request) -> None:
    runtime, name = intake.runtime, request.bot
    if not name:
        raise InputError(f"{path} holds a memory. Say whose it is to be, with --bot.")
    with runtime.store.read() as db:
        bot = intake.find(db, name)
    try:
        place = syncing.find_place(runtime, bot.id if bot else None, path, request.format)
        files, others = read_place(place)
        if not bot and not any(file.lines for file in files):
            raise InputError("a memory without entries")
    except InputError as error:
        intake.skipped.append(Skip(path_key(path), None, str(error)))
        return
    with runtime.store.write() as db:
        bot = intake.bot(db, name)
        before, after = syncing.take_in(runtime, bot.id, place, files)
        _make_room(intake, db, bot, before, after)
    intake.found = True
    intake.counts.update(
        files=len(files), memory_changes=len(diff(before.memory, after.memory).changes)
    )
    intake.formats[f"{place.format} memory"] += len(files)
    intake.skipped += [Skip(path_key(file), None, "no front matter with a type") for file in others]
    if path.is_dir() and (unread := place.unread_user_file()):
        reason = f"not part of a {place.format} memory; import it by its own path"
        intake.skipped.append(Skip(path_key(unread), None, reason))


def _make_room(intake: Intake, db: Session, bot: Owner, before: Version, after: Version) -> None:
    """A bot whose memory is full learns nothing. A cap that someone chose is left to them."""
    size, cap = after.memory.size, bot.profile.memory_cap
    if size <= cap * _NEARLY_FULL or size <= before.memory.size:
        return
    roomy = min(math.ceil(max(size * 1.25, size + 1000) / 100) * 100, MAX_TEXT_CHARACTERS)
    if before.number == 0 and cap == Profile().memory_cap:
        owners.set_profile(db, bot.id, replace(bot.profile, memory_cap=roomy))
        advice = f"So that it can go on learning, its memory_cap is now {roomy:,}."
    else:
        advice = (
            f"Its memory_cap is {cap:,}. To leave room for more, run "
            f"`dreamlab bots {shlex.quote(bot.name)} --memory-cap {roomy}`."
        )
    intake.advice.append(f"{bot.name}'s memory has {size:,} characters. {advice}")


def _export(intake: Intake) -> None:
    for bot_id in intake.bots:
        try:
            syncing.export_changes(intake.runtime, bot_id)
        except ExportError as error:
            intake.advice.append(str(error))


@contextmanager
def _on_a_copy(runtime: Runtime) -> Iterator[Runtime]:
    """A dry run is the import itself, so its report cannot differ from the real one."""
    with TemporaryDirectory(prefix="dreamlab-") as folder:
        copy, original = Store(Workspace(Path(folder))), runtime.store
        with original.detached():
            copy_store(original.file, copy.file)
        yield dataclasses.replace(runtime, store=copy)


def existing(source: "str | os.PathLike[str]") -> Path:
    try:
        return Path(source).expanduser().resolve(strict=True)
    except OSError as error:
        raise InputError(f"Cannot open {source}: {error.strerror}. Check the path.") from None
    except (ValueError, RuntimeError) as error:
        raise InputError(f"Cannot open {source!r}: {error}.") from None


def _frame(source: object) -> "DataFrame":
    from pandas import DataFrame

    if not isinstance(source, DataFrame):
        raise InputError(
            f"Cannot import a {type(source).__name__}. Give paths or DataFrames, one an argument."
        )
    return source
