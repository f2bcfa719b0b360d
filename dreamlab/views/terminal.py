"""Results as terminal text. Everything reads the same without colour."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

import msgspec
from click import style

from dreamlab.digest.contents import OMITTED, Digest
from dreamlab.memory.entries import Entry, with_stamp
from dreamlab.named_model import BUILTIN
from dreamlab.records import ModelCall
from dreamlab.views import phrases

if TYPE_CHECKING:  # `dreamlab status` should not wait for the readers and the dreamers.
    from dreamlab.bots.deleting import Remains
    from dreamlab.compaction.compact import Trial
    from dreamlab.formats import Skip
    from dreamlab.importing.report import ImportReport
    from dreamlab.memory.diff import Change, Diff
    from dreamlab.memory.word_diff import Word
    from dreamlab.store.dreams import DreamRecord

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOURS = {"added": "green", "removed": "red", "restamped": "cyan"}
_SKIPS_SHOWN = 20


def safe(text: object) -> str:
    """With control characters spelt out, so that no message can drive the terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def as_json(value: object) -> str:
    encoded = msgspec.json.Encoder(enc_hook=str, decimal_format="number").encode(value)
    text = msgspec.json.format(encoded).decode()
    return _CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def diff(changed: Diff, cap: int | None = None, numbered: bool = False) -> str:
    size = f"{changed.size_before:,} -> {changed.size_after:,}" + (f" of {cap:,}" if cap else "")
    footer = f"{phrases.changes(changed)}; {len(changed.unchanged)} unchanged; {size} characters"
    lines = list(map(_change, changed.changes))
    if numbered:
        lines = [f"{n:>2} " + line.replace("\n", "\n   ") for n, line in enumerate(lines, 1)]
    return "\n".join([*lines, style(footer, dim=True)])


def dream(record: DreamRecord, name: str, calls: Sequence[ModelCall], zone: tzinfo) -> str:
    lines = [
        style(f"Dream {record.id} of {safe(name)}: {record.status}", bold=True),
        f"Window: {phrases.window(record.basis.window, zone)}",
    ]
    if record.trigger == "import":
        lines.append(f"Imported; it began from version {record.version_before}")
    else:
        spending = phrases.spending(record, calls)
        lines.append(safe(f"Recipe {record.recipe_name} on {record.model}: {spending}"))
    if record.model == BUILTIN:
        lines.append(phrases.BUILTIN_NOTICE)
    if record.error:
        lines += ["", style(safe(record.error), fg="red")]
    if record.warning:
        lines += ["", style(safe(record.warning), fg="yellow")]
    if outcome := record.outcome:
        lines += ["", safe(outcome.summary), ""] if outcome.summary else [""]
        lines += (
            style(safe(f"! rejected {edit.op} {edit.text!r}: {edit.rejected}"), fg="yellow")
            for edit in outcome.rejected
        )
        lines.append(diff(outcome.diff, record.basis.cap, numbered=record.waits))
        for hold in outcome.reasons if record.waits else ():
            heading = "Held" if record.status == "held" else "It would be held"
            lines += ["", style(safe(f"{heading}: {hold.reason}"), fg="yellow")]
            lines += map(_indented, hold.entries)
    return "\n".join(lines)


def digest(contents: Digest, list_omissions: bool = False) -> str:
    window = phrases.window(contents.window, contents.clock.tzinfo)
    lines = [style(f"Digest of {window}", bold=True)]
    for note in contents.notes:
        lines += ["", style(f"Notes of {note.day}", bold=True), _indented(note.text)]
    for proposal in contents.proposals:
        heading = safe(f"Proposal {proposal.id} of {proposal.job} (untrusted): {proposal.action}")
        texts = " -> ".join(filter(None, [proposal.old_text, proposal.text]))
        lines += ["", style(heading, bold=True), _indented(texts)]
    for transcript in contents.transcripts:
        project = transcript.project and f" in {transcript.project}"
        heading = f"{transcript.title} ({transcript.name}){project}".strip()
        lines += ["", style(safe(heading), bold=True)]
        lines += (_indented(f"summary (untrusted): {each.text}") for each in transcript.summaries)
        if transcript.cut:
            lines.append(_indented(OMITTED))
        for message in transcript.messages:
            lines.append(_indented(f"{message.speaker or message.role}: {message.text}"))
            if gap := transcript.gaps.get(message.id):
                lines.append(_indented(phrases.gap(gap)))
    held = phrases.count(len(contents.transcripts), "conversation")
    lines += ["", f"{held}, {contents.size:,} of {contents.budget:,} bytes. {left_out(contents)}"]
    if list_omissions:
        lines += (
            safe(f"  {each.what} {each.name}: {phrases.omission(each)} ({each.reason})")
            for each in contents.omissions
        )
    return "\n".join(lines)


def left_out(contents: Digest) -> str:
    reasons = ", ".join(f"{number:,} ({reason})" for reason, number in contents.left_out.items())
    return f"Left out or cut: {reasons}." if reasons else "Nothing was left out."


def import_report(report: ImportReport) -> str:
    lines = phrases.imported(report)
    lines += _skips(report.skipped)
    if report.estimates:
        lines += ["Estimated:", *_skips(report.estimates)]
    return "\n".join(safe(line).replace("\n", "\\n") for line in lines)


def trial(played: Trial) -> str:
    lines = [f"{played.limits.policy}: {phrases.trial(played)}."]
    if played.context.summary:
        by = "builtin, which picks sentences" if played.model == BUILTIN else played.model
        lines += [safe(f"The last summary, by {by}:"), safe(played.context.summary)]
    return "\n".join(lines)


def remains(left: Remains) -> str:
    if not (left.dreams or left.entries or left.experiments):
        return "Deleted. Nothing derives from it."
    lines = ["Deleted, also from logged requests. What still derives from it:"]
    lines += (f"  the entry: {safe(entry)}" for entry in left.entries)
    if left.dreams:
        dreams = ", ".join(map(str, left.dreams))
        lines.append(f"  the summaries, replies and memory versions of these dreams: {dreams}")
    if left.experiments:
        experiments = ", ".join(map(str, left.experiments))
        lines.append(f"  the memories of these experiments, which you can delete: {experiments}")
    lines += (f"  the exported memory in {safe(file)}" for file in left.files)
    return "\n".join(lines)


def fields(record: msgspec.Struct) -> str:
    """A status, under its first field as a heading."""
    (_, heading), *rest = msgspec.structs.asdict(record).items()
    width = max(len(name) for name, _ in rest)
    lines = [f"  {name.replace('_', ' '):{width}}  {phrases.field(v)}" for name, v in rest]
    if getattr(record, "model", None) == BUILTIN:
        lines.append(f"  {phrases.BUILTIN_NOTICE}")
    return "\n".join([style(safe(heading), bold=True), *map(safe, lines)])


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    from rich.cells import cell_len

    cells = [[_cell(value) for value in row] for row in (columns, *rows)]
    widths = [min(60, max(map(cell_len, column))) for column in zip(*cells, strict=True)]
    header, *body = (
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    )
    return "\n".join([style(header, bold=True), *body])


def _skips(skips: Sequence[Skip]) -> Iterator[str]:
    for skip in skips[:_SKIPS_SHOWN]:
        place = f"{skip.file}:{skip.line}" if skip.line else skip.file
        yield f"  {place}: {skip.reason}"
    if len(skips) > _SKIPS_SHOWN:
        yield "  ... --json lists them all."


def _cell(value: object) -> str:
    return safe("" if value is None else value).replace("\n", "\\n").replace("\t", " ")


def _indented(text: str) -> str:
    """Later lines sit deeper, so that none can pass for another speaker's."""
    return "  " + safe(text).replace("\n", "\n      ")


def _change(change: Change) -> str:
    sign = phrases.SIGNS[change.kind]
    if change.kind == "restamped" and change.after:
        stamps = f"[{change.before[0].stamp or 'none'} -> {change.after.stamp or 'none'}]"
        return style(f"{sign} {safe(change.after.text)} {stamps}", fg="cyan")
    if not (change.before and change.after):
        return style(f"{sign} {safe(change.after or change.before[0])}", fg=_COLOURS[change.kind])
    old_words, new_words = change.words()
    lines = [
        f"{sign} {_marked(entry, words, '[-{}-]', 'red')}"
        for entry, words in zip(change.before, old_words, strict=True)
    ]
    return "\n".join([*lines, f"  => {_marked(change.after, new_words, '{{+{}+}}', 'green')}"])


def _marked(entry: Entry, words: Sequence[Word], mark: str, colour: str) -> str:
    text = "".join(
        style(mark.format(safe(word.text)), fg=colour) if word.changed else safe(word.text)
        for word in words
    )
    return with_stamp(text, entry.stamp)
