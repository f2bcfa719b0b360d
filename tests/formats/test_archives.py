import gzip
import io
import json
import tarfile
import zipfile

import pytest

from dreamlab.formats.io import archives
from dreamlab.formats.io.compressed import zstd


def chat(text):
    return json.dumps([{"role": "user", "content": text}]).encode()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(data := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name, (2026, 3, 1, 10, 0, 0)), content, method)
    return data.getvalue()


def test_split_files_and_inner_archives_are_read_but_not_accounts_or_uploads(save, read):
    export = {
        "conversations-000.json": chat("One"),
        "more/part.zip": zipped({"conversations-001.json": chat("Two")}),
        "old.csv.gz": gzip.compress(b"role,text\nuser,Three"),
        "user.json": chat("Account"),
        "shared_conversations.json": chat("Shared"),
        "file-AbCdEfGhIjKlMnOpQrStUv-notes.json": chat("Upload"),
        "__MACOSX/a.json": chat("Clutter"),
        "photo.png": b"\x89PNG",
    }
    result = read(save(zipped(export), name="export.zip"))
    assert (result.speech, result.skipped, result.estimated) == (["One", "Two", "Three"], [], 3)
    assert {message.created_at.month for message in result.messages} == {3}


def test_a_bad_member_is_reported_by_name_and_the_rest_is_read(save, read):
    data = zipped({"a.json": chat("Flip"), "b.json": chat("Hi")}, zipfile.ZIP_STORED)
    path = save(data.replace(b"Flip", b"Flop"), name="export.zip")
    result = read(path)
    assert (result.speech, result.skipped[0].file) == (["Hi"], str(path / "a.json"))
    assert "damaged" in result.reasons


@pytest.mark.parametrize("pack", [gzip.compress, zstd.compress])
def test_a_stream_that_ends_early_keeps_what_came_before(pack, save, read):
    rows = (json.dumps({"role": "user", "content": str(n**9)}) + "\n" for n in range(20_000))
    result = read(save(pack("".join(rows).encode())[:-99]))
    assert (10_000 < len(result.speech) < 20_000, "unfinished" in result.reasons) == (True, True)


@pytest.mark.parametrize(
    "pack",
    [
        gzip.compress,
        zstd.compress,
        lambda data: zipped({"a.json": data}),
        lambda data: zipped({"a.zip": zipped({"a.json": data})}),
    ],
)
def test_an_archive_that_unpacks_past_the_limit_is_refused(pack, save, read, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", 10_000)
    result = read(save(pack(chat("x" * 2_000_000))))
    assert (result.logs, "over the limit" in result.reasons) == ([], True)


def tarred():
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("a.json"))
    return data.getvalue()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (zipped({"a.json": chat("Hi")})[:-9], "damaged"),
        (zipped({"photo.png": b""}), "no log file"),
        (zipped({"a.json": chat("Hi")}, zipfile.ZIP_BZIP2), "unusual method"),
        (zipped({"state.db": b"SQLite format 3\0"}), "unpack it first"),
        (gzip.compress(gzip.compress(gzip.compress(gzip.compress(chat("Hi"))))), "nested"),
        (tarred(), "tar archive"),
    ],
    ids=["cut short", "no logs", "bzip2", "database", "deep", "tar"],
)
def test_an_archive_that_cannot_be_read_says_why(data, cause, save, read):
    result = read(save(data))
    assert (result.logs, cause in result.reasons) == ([], True)


def test_a_spreadsheet_is_to_be_saved_as_csv(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "chat.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    assert "save it as CSV" in read(tmp_path / "chat.xlsx").reasons
