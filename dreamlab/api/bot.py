"""A bot."""

from pathlib import Path

from dreamlab.api.owner import MemoryOwner
from dreamlab.api.results import ImportReport, shown
from dreamlab.dreaming import bots
from dreamlab.records import Profile, Progress, silent
from dreamlab.transfer.importing import import_logs


class Bot(MemoryOwner):
    @property
    def settings(self) -> Profile:
        return self._record().profile

    def configure(self, **settings: object) -> None:
        """Change model, api_base, recipe, soul, skills, memory_cap, exclude or dreaming."""
        bots.configure(self._runtime, self._id, settings)

    def import_logs(
        self, *paths: str | Path, format: str | None = None, progress: Progress = silent
    ) -> ImportReport:
        """Read files or folders of logs. Importing again adds only what is new."""
        report = import_logs(self._runtime, self._record().name, paths, format, progress)
        return shown(ImportReport, report)

    def __setattr__(self, name: str, value: object) -> None:
        """`bot.model = ...` saves the setting, where a plain attribute would be lost unseen."""
        if name in Profile.__struct_fields__:
            self.configure(**{name: value})
        else:
            super().__setattr__(name, value)

    def __getattr__(self, name: str) -> object:
        if name in Profile.__struct_fields__:
            return getattr(self.settings, name)
        raise AttributeError(f"A bot has no attribute {name!r}")
