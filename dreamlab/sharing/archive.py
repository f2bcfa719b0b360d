"""The zip that an experiment travels in, and its limits."""

import io
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path

from dreamlab.errors import InputError
from dreamlab.files import write_atomically

MANIFEST, CONTENTS = "manifest.json", "experiment.json"
# Unpacked.
MOST_BYTES = {MANIFEST: 2**20, CONTENTS: 2**28}
_ENTRY_HEADER = 30
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, ValueError)


def write_members(path: Path, members: Mapping[str, bytes]) -> None:
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            if len(data) > MOST_BYTES[name]:
                raise InputError(
                    f"This experiment takes {len(data) >> 20:,} MB, and a file may hold "
                    f"{MOST_BYTES[name] >> 20:,}. Export it with histories=False."
                )
            archive.writestr(name, data)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, packed.getvalue())
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def is_experiment(path: Path) -> bool:
    """One whose end is missing is known by its first member, and not taken for logs."""
    if not path.is_file():
        return False
    try:
        with path.open("rb") as file:
            start = file.read(_ENTRY_HEADER + len(MANIFEST))
        with zipfile.ZipFile(path) as archive:
            return {MANIFEST, CONTENTS} <= set(archive.namelist())
    except OSError:
        return False
    except ZIP_FAULTS:
        return start.startswith(b"PK") and start.endswith(MANIFEST.encode())


def read_member(path: Path, archive: zipfile.ZipFile, name: str) -> bytes:
    member, most = archive.getinfo(name), MOST_BYTES[name]
    # zipfile unpacks the other methods without a limit.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError(f"{name} is not packed with deflate")
    if member.file_size > most:
        raise InputError(f"{path}: {name} unpacks to more than the limit of {most >> 20:,} MB.")
    with archive.open(member) as file:
        # With a size, since the one that the archive states may be false.
        return file.read(member.file_size + 1)
