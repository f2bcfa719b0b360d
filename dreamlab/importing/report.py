"""What an import came to."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from dreamlab.formats import FORMATS, Skip
from dreamlab.formats.io.discovery import SUFFIXES
from dreamlab.importing.intake import Intake


class ImportReport(Struct, frozen=True):
    """`added` counts messages, `speech` those that were said, `known` those already there.

    `updated` and `withdrawn` count messages that have changed or were rewound, `late` new speech
    from before the cutoff, and `deleted` the conversations and rooms that stay out since you
    deleted them. `skipped` has the file, line and reason of whatever was left out or should be
    checked. `estimated` counts messages without a time of their own, and `estimates` lists their
    files.
    """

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
    estimates: tuple[Skip, ...] = ()
    # Files that were not read again.
    unchanged: int = 0
    bots: tuple[str, ...] = ()
    # Independent histories that went to one bot.
    histories: int = 0
    memory_changes: int = 0
    settings: int = 0
    rooms: int = 0
    dreams: int = 0
    notes: int = 0
    proposals: int = 0
    dry_run: bool = False
    # What to know of the memory's cap and of its export.
    advice: tuple[str, ...] = ()


def report_of(intake: Intake, dry_run: bool) -> ImportReport:
    return ImportReport(
        formats=dict(intake.formats),
        skipped=tuple(intake.skipped),
        estimates=tuple(intake.estimates),
        bots=tuple(intake.bots.values()),
        histories=len(intake.histories),
        dry_run=dry_run,
        advice=tuple(intake.advice),
        **intake.counts,
    )


def nothing_found(sources: Sequence[str], report: ImportReport) -> str:
    seen = [f"{count} of format {name}" for name, count in report.formats.items()]
    faults = dict.fromkeys(f"{Path(skip.file).name}: {skip.reason}" for skip in report.skipped)
    seen += list(faults)[:3]
    details = f" ({'; '.join(seen)})" if seen else ""
    if not report.files:
        advice = f" A folder is searched for {', '.join(sorted(SUFFIXES))}; name any other file."
    else:
        advice = "" if report.formats else f" The known formats are {', '.join(FORMATS)}."
    files = "1 log file" if report.files == 1 else f"{report.files} log files"
    return f"Found no speech in {', '.join(sources)}, among {files}{details}.{advice}"
