"""Frames out, as Parquet or CSV."""

import shutil
from pathlib import Path

from dreamlab.bots import notes
from dreamlab.errors import InputError, suggest
from dreamlab.files import DRAFT, move_over
from dreamlab.store.dream_locks import notice_interruptions
from dreamlab.store.locks import file_lock
from dreamlab.store.queries import VIEW_ORDER, whose
from dreamlab.store.runtime import Runtime
from dreamlab.store.tables import write_view

TABLE_FORMATS = ("parquet", "csv")


def table_format(path: Path) -> str | None:
    suffix = path.suffix.lower().removeprefix(".")
    return suffix if suffix in TABLE_FORMATS else None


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
    equal = whose(runtime.store, bot, room)
    notice_interruptions(runtime)
    notes.expire_for(runtime, bot)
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


def _write(runtime: Runtime, name: str, equal: dict[str, object], file: Path, format: str) -> bool:
    # Always the same name, so that the next export removes what a killed one left.
    folder = file.with_name(f".{file.name}{DRAFT}")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with file_lock(runtime.workspace.locks / "export"):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(mode=0o700)
            try:
                draft = folder / file.name
                if written := write_view(runtime.store, runtime.zone, name, equal, draft, format):
                    draft.chmod(0o600)
                    move_over(draft, file)
                return written
            finally:
                shutil.rmtree(folder)
    except OSError as error:
        raise InputError(f"Cannot write {file}: {error.strerror}.") from None
