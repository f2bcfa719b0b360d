"""The values of lower layers, given a way to show themselves."""

from typing import TYPE_CHECKING, TypeVar

import msgspec
from click import unstyle

from dreamlab.bots import deleting
from dreamlab.chat import compacting
from dreamlab.compaction import compact
from dreamlab.digest import contents
from dreamlab.dreaming import status
from dreamlab.importing import report
from dreamlab.memory import diff
from dreamlab.views import html, phrases, terminal

if TYPE_CHECKING:
    import pandas as pd

S = TypeVar("S", bound=msgspec.Struct)


def shown(kind: type[S], value: msgspec.Struct) -> S:
    """The same value as its subclass here."""
    return kind(*msgspec.structs.astuple(value))


class Diff(diff.Diff, frozen=True):
    def to_frame(self) -> "pd.DataFrame":
        """One row a change."""
        import pandas as pd

        columns = ["change", "entry", "before", "after", "before_entries"]
        return pd.DataFrame(self.rows(), columns=columns)

    def __repr__(self) -> str:
        return unstyle(terminal.diff(self))

    def _repr_html_(self) -> str:
        return html.view("diff", diff=self, cap=None)


class Digest(contents.Digest, frozen=True):
    def __str__(self) -> str:
        return unstyle(terminal.digest(self))

    def __repr__(self) -> str:
        held = phrases.count(len(self.transcripts), "conversation")
        return f"<Digest: {held}, {self.size:,} of {self.budget:,} bytes>"

    def _repr_html_(self) -> str:
        return html.view("digest", digest=self)


class ImportReport(report.ImportReport, frozen=True):
    def __repr__(self) -> str:
        return terminal.import_report(self)

    def _repr_html_(self) -> str:
        return html.view("import", report=self, lines=phrases.imported(self))


class _Fields(msgspec.Struct, frozen=True):
    def __repr__(self) -> str:
        return unstyle(terminal.fields(self))

    def _repr_html_(self) -> str:
        return html.view("fields", values=msgspec.structs.asdict(self))


class Status(_Fields, status.Status, frozen=True):
    pass


class CompactionStatus(_Fields, compacting.CompactionStatus, frozen=True):
    pass


class Trial(compact.Trial, frozen=True):
    def __repr__(self) -> str:
        return terminal.trial(self)

    def _repr_html_(self) -> str:
        return html.view("trial", trial=self)


class Remains(deleting.Remains, frozen=True):
    def __repr__(self) -> str:
        return terminal.remains(self)
