"""Whatever is done to a log, reading it raises nothing and keeps the package's guarantees."""

import gzip
import io
import json
import random
import zipfile

import duckdb
import msgspec
import pytest

from dreamlab.formats import FORMATS
from dreamlab.formats.io.compressed import zstd

ROUNDS = 200
TIME = "2026-03-01T10:00:00Z"
TEXT = [{"type": "text", "text": "Hi"}, {"type": "tool_result", "content": [{"type": "text"}]}]
PLAIN = {"role": "user", "content": "Hi", "timestamp": TIME, "tool_calls": [{"name": "f"}]}
ROW = PLAIN | {"id": 1, "session_id": "s", "active": 1, "display_kind": "", "tool_call_id": ""}
NODE = {
    "author": {"role": "user"},
    "create_time": 1.8e9,
    "recipient": "all",
    "content": {"content_type": "text", "parts": ["Hi", {"content_type": "x"}]},
}
PART = {"part_kind": "user-prompt", "content": ["Hi"], "timestamp": TIME}
REPLY = PLAIN | {"role": "assistant", "parentId": "a", "output": [{"type": "function_call"}]}
SEEDS = {
    "claude-code": [
        {"type": "user", "sessionId": "s", "uuid": "u", "parentUuid": "p", "timestamp": TIME}
        | {"message": {"content": TEXT}}
    ],
    "codex": [
        {"type": "session_meta", "payload": {"id": "s", "forked_from_id": "f", "source": {"a": 1}}},
        {"type": "response_item", "payload": {"type": "message", "role": "user", "content": TEXT}},
        {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 0}},
        {"type": "compacted", "timestamp": TIME, "payload": {"message": "So far"}},
    ],
    "gemini-cli": [
        {"sessionId": "s", "projectHash": "p", "startTime": TIME},
        {"id": "a", "type": "user", "timestamp": TIME, "content": [{"text": "Hi"}]},
        {"id": "b", "type": "gemini", "content": "Yo"}
        | {"toolCalls": [{"name": "ask_user", "args": {"questions": [{}]}, "result": ["{}"]}]},
        {"$set": {"messages": [{"id": "c", "type": "user", "content": "Hi"}]}},
        {"$patch": {"removeIds": ["a"]}},
        {"$rewindTo": "b"},
    ],
    "opencode": [
        {
            "info": {"id": "s", "time": {"created": 1.8e12}, "revert": {"messageID": "b"}},
            "messages": [
                {"info": {"id": "a", "role": "user"}, "parts": TEXT[:1]},
                {"info": {"id": "b", "role": "assistant"}}
                | {"parts": [{"type": "tool", "tool": "question", "state": {"input": {"a": 1}}}]},
            ],
        }
    ],
    "open-webui": [
        {"id": "c", "meta": {"tags": []}, "created_at": TIME}
        | {
            "chat": {
                "history": {"currentId": "b", "messages": {"a": PLAIN, "b": REPLY, "c": REPLY}}
            }
        }
    ],
    "chatgpt": [
        {"id": "c", "current_node": "a", "create_time": 1.8e9}
        | {"mapping": {"a": {"parent": "a", "children": ["a"], "message": NODE}}}
    ],
    "claude-ai": [
        {"uuid": "c", "current_leaf_message_uuid": "a", "created_at": TIME}
        | {"chat_messages": [{"uuid": "a", "sender": "human", "content": TEXT}]}
    ],
    "pi": [
        {"type": "session", "id": "s", "timestamp": TIME},
        {"type": "message", "id": "a", "parentId": "s", "message": PLAIN | {"content": TEXT}},
        {"type": "compaction", "id": "b", "parentId": "a", "timestamp": TIME, "summary": "So far"},
    ],
    "hermes": [
        {"id": "s", "parent_session_id": "s", "end_reason": "compression", "model_config": "{}"}
        | {"started_at": 1.8e9, "source": "cli", "messages": [ROW]}
    ],
    "wyn360": [{"conversation_history": [{"parts": [PART], "timestamp": TIME}, PLAIN]}],
    "locomo": [
        {"speaker_a": "A", "speaker_b": "B", "session_1_date_time": "1 May 2023"}
        | {"sample_id": "c", "session_1": [{"speaker": "A", "text": "Hi"}]}
    ],
    "longmemeval": [
        {"question_id": "q", "haystack_session_ids": ["a"], "haystack_dates": [TIME]}
        | {"haystack_sessions": [[PLAIN]]}
    ],
    "sharegpt": [{"id": "a", "timestamp": TIME, "conversations": [{"from": "gpt", "value": "Hi"}]}],
    "table": [PLAIN | {"conversation": "a", "position": 1, "bot": "b", "date": "13/01/2026"}],
    "openai": [{"id": "a", "messages": [PLAIN]}, PLAIN],
}
JUNK = [
    *(None, True, 0, -1, 10**400, 1e308, float("nan")),
    *("", " ", "\ud83d", "\0json:[", "9" * 5000, "0001-01-01T00:00+23:00", "user", "message"),
    *([], {}, [None], ["a"], [[]], [{}], {"type": "text"}, [{"type": []}]),
]


def mutated(value, rng):
    if not value or not isinstance(value, dict | list) or rng.random() < 0.1:
        return rng.choice(JUNK)
    copy = value.copy()
    place = rng.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[place] = mutated(copy[place], rng)
    if rng.random() < 0.1:
        del copy[place]
    return copy


def damaged(data, rng):
    start = rng.randrange(len(data))
    patch = rng.choice([rng.randbytes(rng.randint(1, 3)), b'"', b"\n", b"[", b"}", b"\0", b"\xff"])
    return data[:start] + patch + data[start + rng.choice([0, len(patch), len(patch), 999]) :]


def assert_guarantees(result):
    assert result.logs or result.skipped
    assert all(text.strip() for text in result.speech)
    assert all(m.key and m.created_at.tzinfo and m.created_at.year > 1970 for m in result.messages)
    assert all(len({m.key for m in log.messages}) == len(log.messages) for log in result.logs)
    msgspec.json.encode((result.logs, result.skipped))  # Refuses lone surrogates.


@pytest.mark.parametrize("name", FORMATS)
def test_no_change_to_the_records_raises(name, save, read):
    rng, seeds = random.Random(name), SEEDS[name]
    clean = read(save(*seeds))
    assert (clean.format, bool(clean.speech), clean.skipped) == (name, True, [])
    for _ in range(ROUNDS):
        records = [
            each for seed in seeds for each in (mutated(seed, rng), seed)[: rng.randint(1, 2)]
        ]
        data = rng.choice([json.dumps(records, indent=1), "\n".join(map(json.dumps, records))])
        path = save(damaged(data.encode(), rng) if rng.random() < 0.3 else data.encode())
        assert_guarantees(read(path, format=rng.choice([None, name, rng.choice(list(FORMATS))])))


@pytest.fixture
def containers(tmp_path, hermes_db):
    lines = json.dumps(PLAIN).encode()
    with zipfile.ZipFile(zipped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é.jsonl", lines)
    duckdb.sql("select 'user' as role, 'Hi' as text").write_parquet(str(tmp_path / "a.parquet"))
    return {
        "csv": b'chat,role,text,time\na,user,"Hi, you",2026-03-01\na,assistant,Yo,2026-03-02\n',
        "zip": zipped.getvalue(),
        "gzip": gzip.compress(lines),
        "zstd": zstd.compress(lines),
        "sqlite": hermes_db([ROW | {"tool_calls": "[]"}], [{"id": "s"}]).read_bytes(),
        "parquet": (tmp_path / "a.parquet").read_bytes(),
    }


@pytest.mark.parametrize("kind", ["csv", "zip", "gzip", "zstd", "sqlite", "parquet"])
def test_no_damage_to_the_bytes_raises(kind, containers, save, read):
    rng = random.Random(kind)
    assert read(save(containers[kind])).speech
    for _ in range(ROUNDS // 20 if kind == "parquet" else ROUNDS):
        assert_guarantees(read(save(damaged(containers[kind], rng))))
