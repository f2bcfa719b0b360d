"""The folder that holds settings, store, recipes, notebooks and runs."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from msgspec import DecodeError, Meta, Struct
from msgspec.json import decode

from dreamlab.binding import refuse_in_job
from dreamlab.errors import InputError, NotFoundError, StoreError
from dreamlab.files import read_text, read_toml, to_settings, write_atomically
from dreamlab.times import find_zone

SETTINGS_FILE = "dreamlab.toml"
PACKAGE = Path(__file__).parent
# A wheel carries `notebooks/` and `data/` inside the package; a checkout has them beside it.
SHIPPED = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parent

_NEW_SETTINGS = """\
# Dates that you type, month stamps and schedules are in this zone.
timezone = "{zone}"

# Whether dreams start by themselves. "Dream now" always works.
dreaming = true

# about_you_chars = 2000
# note_chars = 4000        # for one day
# note_days = 30           # older days are removed
# proposal_bytes = 10000   # of JSON

# schedule.parallel = 2          # dreams and jobs that may run at once
# schedule.timeout_minutes = 30  # for one run
# schedule.retries = 2           # after a failed run
# schedule.retry_minutes = 5     # before the first retry; four times as long before each later one
# schedule.keep_days = 30        # older runs are removed

# A name for a model with its server and options. It works wherever a model is asked for.
# [models.work]
# model = "openai/NAME"                  # as litellm calls it
# api_base = "http://localhost:8000/v1"
# api_key_env = "WORK_API_KEY"           # the variable that holds the key
# reasoning_effort = "low"
"""


Positive = Annotated[int, Meta(ge=1)]


class ScheduleSettings(Struct, frozen=True):
    parallel: Positive = 2
    timeout_minutes: Annotated[float, Meta(gt=0, le=100_000)] = 30
    retries: Annotated[int, Meta(ge=0, le=10)] = 2
    retry_minutes: Annotated[float, Meta(ge=0, le=1440)] = 5
    keep_days: Annotated[int, Meta(ge=0, le=100_000)] = 30


class Settings(Struct, frozen=True):
    timezone: str
    dreaming: bool = True
    about_you_chars: Positive = 2000
    note_chars: Positive = 4000
    note_days: Annotated[int, Meta(ge=0, le=100_000)] = 30
    proposal_bytes: Positive = 10_000
    schedule: ScheduleSettings = ScheduleSettings()
    # Each is checked when it is used, so that a fault in one does not stop the others.
    models: dict[str, dict[str, Any]] = {}


class Workspace:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.store_file = home / "dreamlab.duckdb"
        self.recipes = home / "recipes"
        self.notebooks = home / "notebooks"
        self.jobs = home / "jobs"
        # What a person writes, and a backup keeps.
        self.own_folders = (self.recipes, self.notebooks, self.jobs)
        self.probes = home / "probes.csv"
        # What the shipped files in those folders were when they were installed.
        self.ledger = home / ".shipped.json"
        self.runs = home / "runs"
        self.runs_index = self.runs / "index.html"
        self.backups = home / "backups"
        self.locks = home / ".locks"

    @classmethod
    def find(cls, home: str | Path | None = None) -> "Workspace":
        """The workspace at `home`, else at DREAMLAB_HOME, else at or above the current folder."""
        if named := home or os.environ.get("DREAMLAB_HOME"):
            return cls(Path(named).expanduser().resolve())
        here = Path.cwd()
        for folder in (here, *here.parents):
            if (folder / SETTINGS_FILE).is_file():
                return cls(folder)
        raise NotFoundError(
            "There is no workspace here. Make one with `dreamlab init`, "
            "or name one with --home or DREAMLAB_HOME."
        )

    @property
    def exists(self) -> bool:
        return (self.home / SETTINGS_FILE).is_file()

    @property
    def settings(self) -> Settings:
        """Read each time, so that a long-running process follows edits."""
        path = self.home / SETTINGS_FILE
        return to_settings(read_toml(path), Settings, path)

    @cached_property
    def zone(self) -> ZoneInfo:
        return find_zone(self.settings.timezone)

    def change_settings(self, **changes: object) -> None:
        """Keeps the file's comments."""
        import tomlkit

        refuse_in_job()
        path = self.home / SETTINGS_FILE
        to_settings(read_toml(path) | changes, Settings, path)
        document = tomlkit.parse(read_text(path))
        document.update(changes)
        write_atomically(path, tomlkit.dumps(document))

    def runs_of(self, owner_id: int) -> Path:
        """Named by id, since a bot's name need not be a sound file name."""
        return self.runs / str(owner_id)

    def replaced_of(self, owner_id: int) -> Path:
        """Where a bot's exports keep each file as it was before they changed or removed it."""
        return self.home / "replaced" / str(owner_id)

    def create(self, timezone: str | None = None) -> None:
        """Make whatever is missing. `timezone` defaults to the machine's."""
        if self.exists:
            if timezone and find_zone(timezone).key != self.zone.key:
                raise InputError(
                    f"{self.home} is a workspace in {self.zone.key} already. "
                    f"To change its zone, edit {SETTINGS_FILE}."
                )
            return
        zone = find_zone(timezone) if timezone else _machine_zone()
        try:
            # Windows heeds a mode only here, and not in `chmod`.
            self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
            # A folder with other things in it keeps its mode; what dreamlab puts there is private.
            if not any(self.home.iterdir()):
                self.home.chmod(0o700)
            self.install_shipped_files()
            write_atomically(self.home / SETTINGS_FILE, _NEW_SETTINGS.format(zone=zone.key))
        except OSError as error:
            raise StoreError(f"Cannot make a workspace at {self.home}: {error.strerror}.") from None

    def install_shipped_files(self) -> None:
        """Bring in the current recipes, notebooks and jobs, but never over one that was changed."""
        for folder in (*self.own_folders, self.runs, self.locks):
            folder.mkdir(mode=0o700, exist_ok=True)
        before: dict[str, str] = {}
        # Without the ledger, every file counts as changed.
        with suppress(FileNotFoundError, DecodeError):
            before = decode(self.ledger.read_bytes(), type=dict[str, str])
        ledger = dict(before)
        shipped = (*SHIPPED.glob("notebooks/*.ipynb"), *SHIPPED.glob("data/jobs/*.py"))
        for source in (*PACKAGE.glob("recipes/*.toml"), *shipped):
            name = f"{source.parent.name}/{source.name}"
            target = self.home / name
            outdated = ledger.get(name) != _fingerprint(source)
            if not target.exists() or (outdated and _fingerprint(target) == ledger.get(name)):
                write_atomically(target, source.read_bytes())
                ledger[name] = _fingerprint(source)
        if ledger != before:
            write_atomically(self.ledger, json.dumps(ledger, indent=1))


def cell_sources(notebook: Path) -> list[str]:
    return ["".join(cell["source"]) for cell in json.loads(notebook.read_bytes())["cells"]]


def _fingerprint(path: Path) -> str:
    """A notebook that was only run and saved is still the shipped one."""
    content = path.read_bytes()
    if path.suffix == ".ipynb":
        with suppress(ValueError, LookupError, TypeError):
            content = json.dumps(cell_sources(path)).encode()
    return hashlib.sha256(content).hexdigest()


def _machine_zone() -> ZoneInfo:
    import tzlocal

    try:
        return find_zone(tzlocal.get_localzone_name() or "UTC")
    except (LookupError, ValueError):
        raise InputError(
            "Cannot tell this machine's time zone. Give one: `dreamlab init --timezone ZONE`."
        ) from None
