"""The typed folder of WYN360 and Claude Code: a file for each entry, and an index of links."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from urllib.parse import quote, unquote

from click import unstyle
from msgspec.structs import replace

from dreamlab.formats.memory_files import markdown_writer
from dreamlab.formats.memory_files.front_matter import front_matter, split_front_matter, with_field
from dreamlab.formats.memory_files.pieces import (
    Document,
    Piece,
    in_context,
    new_piece,
    respelt,
    updated,
    without_leftovers,
)
from dreamlab.memory.entries import Entry, Line, split_stamp, with_stamp
from dreamlab.memory.wording import content_words
from dreamlab.records import KINDS, Kind

INDEX = "MEMORY.md"

_LINK = re.compile(
    r"\s*(?:[-*+•]|\d+\.)?\s*\**\[.{0,300}?\]\((?:\./)?([^():]{1,255}\.md)\)\**", re.IGNORECASE
)
_DESCRIPTION = 150
_NAME_WORDS = 6


def read_entry(text: str) -> Line | None:
    """The body, after the description where that says something else. None for other Markdown."""
    fields, body = front_matter(text) or ({}, "")
    if "type" not in fields and not fields.keys() >= {"name", "description"}:
        return None
    body, stamp = split_stamp(unstyle(body))
    last_resort = "" if body else fields.get("name", "")
    about = " ".join((fields.get("description") or last_resort).split())
    if about.rstrip(".…").casefold() not in body.casefold():
        body = f"{about.rstrip('.')}: {body}" if body else about
    return Line(body, stamp, KINDS.get(fields.get("type", "").lower())) if body else None


def split_entry(text: str) -> list[Piece]:
    return [Piece(text, read_entry(text))]


def as_index(pieces: Iterable[Piece], by_line: bool) -> Iterator[Piece]:
    """Its entries are what was written straight into it, rather than into a file of its own."""
    for piece in pieces:
        link = linked_file(piece.raw) if piece.line else None
        is_heading = by_line and piece.raw.lstrip().startswith("#")
        yield replace(piece, line=None, link=link) if link or is_heading else piece


def linked_file(row: str) -> str | None:
    return unquote(link[1]) if (link := _LINK.match(row)) else None


def write(
    index: Path,
    documents: Mapping[Path, Document],
    chosen: Mapping[Path, Mapping[int, Entry]],
    entries: Sequence[Entry],
    taken: Collection[str],
) -> dict[Path, Document]:
    """The entries' files, and then the index."""
    files = {}
    for path, document in documents.items():
        if path != index:
            respell = partial(_respelt, line_end=document.line_end)
            pieces = updated(document.pieces, chosen[path], respell)
            files[path] = document.holding(without_leftovers(pieces))
    placed = {entry.id for each in chosen.values() for entry in each.values()}
    reserved = (path.name for path, document in documents.items() if document.pieces)
    names = {name.lower() for name in (*taken, *reserved)}
    for entry in entries:
        if entry.id not in placed:
            names.add(name := _file_name(entry, names))
            piece = new_piece(_entry_text(entry), entry)
            files[index.with_name(name)] = Document((piece,), final_line_end=True)

    listing = documents.get(index, Document(final_line_end=True))
    own = chosen.get(index, {})
    listing = markdown_writer.write(listing, own, list(own.values()), {})
    linked = {row.link for row in listing.pieces}
    was = {path.name: _shown(document) for path, document in documents.items()}
    now = {path.name: _shown(document) for path, document in files.items()}
    # A file that dreamlab made always has a row, even after an export that was cut short.
    was |= {p.name: None for p, each in files.items() if p.name not in linked and _is_ours(each)}
    by_id = {entry.id: entry for entry in entries}
    return files | {index: _relisted(listing, was, now, by_id)}


def _relisted(
    listing: Document,
    was: Mapping[str, Piece | None],
    now: Mapping[str, Piece | None],
    entries: Mapping[int, Entry],
) -> Document:
    """A row changes only with the words of its file. It then has them all: agents load no more."""
    changed = {name for name, piece in now.items() if _words(piece) != _words(was.get(name))}
    # A hidden row's `synced` has the words that it was the row for.
    rows = [
        replace(row, hidden=True, synced=Line(_words(was.get(row.link))))
        if row.link and not row.hidden and (row.link in changed or _was_cut(row, now.get(row.link)))
        else row
        for row in listing.pieces
    ]
    listed = {row.link for row in rows if not row.hidden}
    wanted = {name: piece for name, piece in now.items() if piece and name not in listed}
    earlier = [
        bool(row.link and row.synced == Line(_words(wanted.get(row.link))))
        and not _was_cut(row, wanted.get(row.link or ""))
        for row in rows
    ]
    listed |= {row.link for row, fits in zip(rows, earlier, strict=True) if fits}
    pieces = []
    for row, fits in zip(rows, earlier, strict=True):
        pieces.append(replace(row, hidden=False) if fits else row)
        if row.link in wanted and row.link not in listed and (link := _LINK.match(row.raw)):
            raw = f"{link[0]} — {in_context(entries[wanted[row.link].id])}{listing.line_end}"
            pieces.append(replace(row, raw=raw, generated=True, hidden=False))
            listed.add(row.link)
    outline = markdown_writer.Outline(pieces, listing.line_end, bullets=True)
    for name, piece in wanted.items():
        if name not in listed and name in changed and piece.generated:
            entry, link_to = entries[piece.id], quote(name, errors="surrogateescape")
            raw = f"[{_title(entry.text)}]({link_to}) — {in_context(entry)}"
            outline.append(Piece(raw, link=name, generated=True))
    return listing.holding(outline.finished(set(entries)))


def _was_cut(row: Piece, file: Piece | None) -> bool:
    """Whether it is a row that the first release wrote, with the entry cut short."""
    words, (link, _, rest) = _words(file), row.raw.rstrip().partition(") — ")
    is_ours = link.startswith(f"- [{_title(words)}](")
    return is_ours and rest.endswith("…") and rest != words and words.startswith(rest[:-1])


def _is_ours(document: Document) -> bool:
    return all(piece.generated for piece in document.pieces)


def _shown(document: Document) -> Piece | None:
    return next((piece for piece in document.pieces if piece.shows_entry), None)


def _words(piece: Piece | None) -> str:
    return piece.synced.text if piece and piece.synced else ""


def _respelt(piece: Piece, entry: Entry, line_end: str) -> str:
    head, body = split_front_matter(piece.raw)
    if entry.kind and piece.synced and entry.kind != piece.synced.kind:
        head = with_field(head, "type", entry.kind)
    text = in_context(entry)
    if _words(piece) != entry.text:
        about = (front_matter(piece.raw) or ({}, ""))[0].get("description", "")
        new_about, text = _parted(text, " ".join(about.split()), split_stamp(body)[0])
        if new_about:
            head = with_field(head, "description", _quoted(_cut(new_about, _DESCRIPTION)))
    if not body.strip():
        text = "" if _words(piece) == entry.text else text
        rest = with_stamp(text, entry.stamp).strip()
        return head + (line_end + rest + line_end if rest else body)
    return head + respelt(body, piece, entry, text, line_end)


def _parted(text: str, about: str, body: str) -> tuple[str | None, str]:
    """A new description, unless the old one still holds, and the new body."""
    if body and text.endswith(f": {body}") and len(text) - len(body) <= _DESCRIPTION:
        return text.removesuffix(f": {body}"), body
    text = text.removeprefix(f"{about.rstrip('.')}: ")
    dropped = set(content_words(body or about)) - set(content_words(text))
    is_copy = about.rstrip(".…").casefold() in body.casefold()
    outdated = about.rstrip(".…") not in text if is_copy else dropped & set(content_words(about))
    return text if outdated else None, text


def _entry_text(entry: Entry) -> str:
    text = in_context(entry)
    fields = {"name": _title(entry.text), "description": _cut(text, _DESCRIPTION)}
    quoted = "".join(f"{key}: {_quoted(value)}\n" for key, value in fields.items())
    return f"---\n{quoted}type: {_type(entry)}\n---\n\n{with_stamp(text, entry.stamp)}\n"


def _quoted(value: str) -> str:
    """A JSON string is a YAML string too, so no text can break the front matter."""
    return json.dumps(value, ensure_ascii=False)


def _type(entry: Entry) -> Kind:
    return entry.kind or "project"


def _title(text: str) -> str:
    return " ".join(re.findall(r"[\w']+", text)[:_NAME_WORDS])[:40].strip() or "memory"


def _file_name(entry: Entry, taken: Collection[str]) -> str:
    slug = "_".join(re.findall(r"[a-z0-9]+", _title(entry.text).lower())) or "memory"
    names = (f"{_type(entry)}_{slug}{f'_{n}' if n > 1 else ''}.md" for n in count(1))
    return next(name for name in names if name not in taken)


def _cut(text: str, length: int) -> str:
    """At the first character that YAML forbids, if there is one."""
    kept = next((text[:at] for at, each in enumerate(text) if not each.isprintable()), text)
    return text if len(kept) == len(text) <= length else f"{kept[: length - 1].rstrip()}…"
