"""Wording that the terminal and the notebook share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta, tzinfo
from typing import TYPE_CHECKING

from dreamlab.errors import without_traceback
from dreamlab.named_model import BUILTIN
from dreamlab.times import BEGINNING

if TYPE_CHECKING:  # `dreamlab status` should not wait for the readers and the dreamers.
    from dreamlab.compaction.compact import Trial
    from dreamlab.digest.contents import Omission
    from dreamlab.digest.window import Window
    from dreamlab.importing.report import ImportReport
    from dreamlab.memory.diff import Diff
    from dreamlab.memory.entries import Entry
    from dreamlab.records import ModelCall
    from dreamlab.store.dreams import DreamRecord
    from dreamlab.store.runs import Run

BUILTIN_NOTICE = (
    "builtin is only a baseline: it uses no model, ignores the prompt, and misses most of what "
    "people say. To name a model: dreamlab bots NAME --model MODEL"
)
SIGNS = {"added": "+", "removed": "-", "reworded": "~", "merged": "&", "restamped": "@"}
_BOTS_NAMED = 20


def count(number: int, noun: str) -> str:
    plural = f"{noun[:-1]}ies" if noun.endswith("ry") else f"{noun}s"
    return f"{number:,} {noun if number == 1 else plural}"


def moment(when: datetime | None, zone: tzinfo | None, absent: str = "never") -> str:
    return f"{when.astimezone(zone):%Y-%m-%d %H:%M}" if when else absent


def span(length: timedelta) -> str:
    for unit, size in (("day", 86_400), ("hour", 3600), ("minute", 60)):
        if length.total_seconds() >= size:
            return count(int(length.total_seconds() // size), unit)
    return "under a minute"


def window(span: Window, zone: tzinfo | None) -> str:
    start = span.start if span.start != BEGINNING else None
    return f"{moment(start, zone, 'the beginning')} to {moment(span.end, zone)}"


def changes(diff: Diff) -> str:
    made = [f"{number} {kind}" for kind, number in diff.counts.items() if number]
    return ", ".join(made) or "no change"


def result(dream: DreamRecord) -> str:
    """How it went, in a few words. Rejected edits never read as "no change"."""
    if not dream.outcome or dream.error:
        return without_traceback(dream.error or "still running")
    diff = dream.outcome.diff
    if not (rejected := len(dream.outcome.rejected)):
        return changes(diff)
    refusals = f"{count(rejected, 'edit')} rejected"
    return f"{changes(diff)}; {refusals}" if diff else refusals


def settle(dream_id: int) -> str:
    return (
        f"Apply it with `dreamlab apply {dream_id}`. Add --only 1,3 for some of the changes that "
        f"`dreamlab log {dream_id}` shows, or --discard for none."
    )


def kept_pins(entries: Iterable[Entry]) -> str:
    """To follow what a restore did."""
    return " Pinned entries stay as they were." if any(entry.pinned for entry in entries) else ""


def purpose(run: Run) -> str:
    return f"job {run.job}" if run.job else "dream"


def dollars(cost: float | None) -> str:
    return "cost unknown" if cost is None else f"${cost:.4f}"


def total_cost(calls: Sequence[ModelCall]) -> float | None:
    priced = [call.cost for call in calls if call.cost is not None]
    return sum(priced) if priced or not calls else None


def spending(dream: DreamRecord, calls: Sequence[ModelCall]) -> str:
    if dream.trigger == "replay" and dream.model != BUILTIN:
        return "its calls and their cost are in the experiment"
    # The model's own time, since a first dream also waits for litellm to load.
    took = f"{sum(call.seconds for call in calls) or dream.seconds or 0:.1f} s"
    if dream.model == BUILTIN:
        return f"no model call, {took}"
    read, written = sum(c.input_tokens for c in calls), sum(c.output_tokens for c in calls)
    tokens = f"{read:,} tokens in, {written:,} out"
    return f"{count(len(calls), 'call')}, {tokens}, {dollars(total_cost(calls))}, {took}"


def omission(lost: Omission) -> str:
    amount = [count(lost.messages, "message")] if lost.messages else []
    amount.append(count(lost.characters, "character"))
    return f"{'cut by' if lost.partly else 'left out,'} {', '.join(amount)}"


def gap(messages: int) -> str:
    return f"[{count(messages, 'message')} omitted]"


def imported(report: ImportReport) -> list[str]:
    lines = ["A dry run: nothing was stored."] if report.dry_run else []
    formats = ", ".join(f"{number:,} {name}" for name, number in report.formats.items())
    # The key keeps its released name, though any Markdown file has this format.
    formats = formats.replace("hexbot memory", "markdown memory")
    lines.append(f"Read {count(report.files, 'file')}" + (f" ({formats})." if formats else "."))
    if report.unchanged:
        lines.append(f"Unchanged since the last import: {count(report.unchanged, 'file')}.")
    if len(report.bots) > 1:
        lines.append(f"For {len(report.bots):,} bots: {', '.join(report.bots[:_BOTS_NAMED])}.")
    lines.append(
        f"Added {count(report.added, 'message')} ({report.speech:,} of them speech) and "
        f"{count(report.summaries, 'summary')}, with "
        f"{count(report.conversations, 'new conversation')}."
    )
    others = {
        "memory change": report.memory_changes,
        "dream": report.dreams,
        "room": report.rooms,
        "note": report.notes,
        "proposal": report.proposals,
        "setting": report.settings,
    }
    if taken := ", ".join(count(number, noun) for noun, number in others.items() if number):
        lines.append(f"Took over {taken}.")
    if report.histories > 1:
        lines.append(f"{report.histories:,} separate histories went to one bot; see --split.")
    remarks = {
        "Already there": report.known,
        "Updated": report.updated,
        "Rewound since, and left out of future digests": report.withdrawn,
        "Late (from before the cutoff; the next dream reads them)": report.late,
        "Without a time of their own, so estimated": report.estimated,
        "Conversations that were deleted, and stay so": report.deleted,
        "Skipped or to check": len(report.skipped),
    }
    lines += [f"{remark}: {number:,}." for remark, number in remarks.items() if number]
    return [*lines, *report.advice]


def trial(played: Trial) -> str:
    before, after = (sizes[-1] if sizes else 0 for sizes in (played.full_sizes, played.sizes))
    return (
        f"{count(len(played.compactions), 'compaction')} took out "
        f"{count(played.messages_compacted, 'message')}; about {before:,} tokens became {after:,}"
    )


def field(value: object) -> str:
    """One value of a status."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, datetime):
        return moment(value, value.tzinfo)
    if isinstance(value, float):
        return f"{round(value, 1):g}"
    if isinstance(value, int):
        return f"{value:,}"
    return "-" if value is None else str(value)
