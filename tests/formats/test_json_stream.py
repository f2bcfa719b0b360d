import io
import json
import tracemalloc
from datetime import UTC
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.formats import Reading
from dreamlab.formats.io import json_file, json_stream

VALUES = st.recursive(
    st.integers() | st.text('a"\\[]{},\né', max_size=5),
    lambda inner: st.lists(inner) | st.dictionaries(st.text('"{', max_size=2), inner),
    max_leaves=8,
)


def chat(name, text="Hi"):
    return json.dumps({"id": name, "messages": [{"role": "user", "content": text}]}).encode()


@given(st.lists(VALUES), st.sampled_from([None, 1]), st.integers(1, 40))
def test_items_are_the_same_wherever_the_chunks_end(items, indent, chunk):
    file = io.BytesIO(json.dumps(items, indent=indent).encode())
    with patch.object(json_stream, "_CHUNK_BYTES", chunk):
        assert [json.loads(record) for _, record in json_stream.raw_records(file)] == items


def test_an_array_with_an_item_on_each_line_is_not_taken_for_json_lines(save, read):
    result = read(save(b"[", chat("a"), b",\n", chat("b"), b",\n", chat("c"), b"\n]"))
    assert (len(result.logs), result.skipped) == (3, [])


def test_a_malformed_item_costs_only_itself(save, read):
    result = read(save(b"[\n", chat("a"), b',\n{"id": oops,},\n', chat("b"), b"]"))
    assert (len(result.logs), [skip.line for skip in result.skipped]) == (2, [3])


@pytest.mark.parametrize(
    ("ending", "cause"),
    [(b"", "truncated"), (b'{"id": "b', "truncated"), (b"[" * 2000, "nested too deeply")],
    ids=["between items", "within one", "deep"],
)
def test_an_array_that_breaks_off_keeps_what_came_before(ending, cause, save, read):
    result = read(save(b"[", chat("a"), b",", ending))
    assert (len(result.logs), cause in result.reasons) == (1, True)


def test_an_item_over_the_limit_is_refused_with_its_line(save, read, monkeypatch):
    monkeypatch.setattr(json_file, "MAX_BYTES", 200)
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", 100)
    result = read(save(b"[\n", chat("a"), b",\n", chat("b", "x" * 999), b"]"))
    assert (len(result.logs), result.skipped[0].line, "limit" in result.reasons) == (1, 3, True)


def test_pythons_nan_is_read_as_null(save, read):
    result = read(save(b'{"role": "user", "content": "NaN", "time": NaN, "score": -Infinity}'))
    assert (result.speech, result.skipped) == (["NaN"], [])


@pytest.mark.parametrize("around", [b"[%s]", b'{"conversations": [%s]}'])
def test_an_export_on_one_line_is_never_held_whole(around, save, monkeypatch):
    monkeypatch.setattr(json_stream, "_CHUNK_BYTES", 2**16)
    turn = {"sender": "human", "text": "x" * 10_000}
    item = json.dumps({"uuid": "c", "chat_messages": [turn]}).encode()
    path = save(around % b",".join([item] * 1000))
    tracemalloc.start()
    count = sum(1 for _ in Reading(path, UTC))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 5
