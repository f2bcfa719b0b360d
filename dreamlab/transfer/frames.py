"""Frames out, as Parquet or CSV."""

from pathlib import Path
from tempfile import TemporaryDirectory

from dreamlab.dreaming import notes
from dreamlab.dreaming.locking import notice_interruptions
from dreamlab.dreaming.runtime import Runtime
from dreamlab.errors import InputError, suggest
from dreamlab.store import owners
from dreamlab.store.queries import VIEW_ORDER
from dreamlab.store.tables import write_view

TABLE_FORMATS = ("parquet", "csv")


def table_format(path: Path) -> str | None:
    return suffix if (suffix := path.suffix.lower()[1:]) in TABLE_FORMATS else None


def export_frames(
    runtime: Runtime,
    path: Path,
    frame: str | None,
    bot: str | None,
    room: str | None,
    format: str | None,
) -> list[Path]:
    """A file gets `frame`, or the frame that it is named after. A folder gets `frame`, or all."""
    path = path.expanduser().resolve()
    by_suffix = None if path.is_dir() else table_format(path)
    format = format or by_suffix or "parquet"
    if format not in TABLE_FORMATS or by_suffix not in (format, None):
        raise InputError(f"Cannot write {path.name} as {format}. Frames are parquet or csv files.")
    if by_suffix:
        frame = frame or path.stem.lower()
    elif path.suffix and not path.is_dir():
        raise InputError(f"Cannot write frames to {path.name}. End it with .parquet or .csv.")
    if frame and frame not in VIEW_ORDER:
        raise InputError(
            f"There is no frame {frame!r}; name one with --frame. {suggest(frame, VIEW_ORDER)}"
        )
    equal = _settled(runtime, bot, room)
    files = {
        name: path if by_suffix else path / f"{name}.{format}"
        for name in ([frame] if frame else VIEW_ORDER)
    }
    written = [file for name, file in files.items() if _write(runtime, name, equal, file, format)]
    if not written:
        raise InputError(
            f"The frame {frame!r} cannot be narrowed to a {'room' if room else 'bot'}."
        )
    return written


def _settled(runtime: Runtime, bot: str | None, room: str | None) -> dict[str, object]:
    """The names as stored, once what reading a frame brings up to date is so."""
    notice_interruptions(runtime)
    with runtime.store.read() as db:
        bots = [owners.named(db, "bot", bot)] if bot else owners.every(db, "bot")
        room = room and owners.named(db, "room", room).name
    for each in bots:
        notes.read(runtime, each.id)
    return {"bot": bot and bots[0].name, "room": room}


def _write(runtime: Runtime, name: str, equal: dict[str, object], file: Path, format: str) -> bool:
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent, prefix=".dreamlab-") as folder:
            draft = Path(folder, file.name)
            if written := write_view(runtime.store, runtime.zone, name, equal, draft, format):
                draft.chmod(0o600)
                draft.replace(file)
            return written
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
