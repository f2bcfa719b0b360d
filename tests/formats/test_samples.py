import json

import pytest

SUPPORTED = {
    "claude-code/compaction.jsonl": "claude-code",
    "claude-code/malformed-rows.jsonl": "claude-code",
    "claude-code/rewind-then-compact.jsonl": "claude-code",
    "claude-code/thinking-split-rows.jsonl": "claude-code",
    "openai-chat/hermes-session.json": "openai",
}


@pytest.fixture
def expectations(shared):
    return json.loads((shared / "samples/expected.json").read_bytes())


@pytest.mark.parametrize("name", SUPPORTED)
def test_a_public_sample_gives_its_speech_and_nothing_else(name, shared, expectations, read):
    expected, result = expectations[name], read(shared / "samples" / name)
    speech = "\n".join(result.speech)
    summaries = [text for role, text in result.said if role == "summary"]

    assert result.format == SUPPORTED[name]
    assert len(result.logs) == expected["conversations"]
    assert len(summaries) == expected["compaction_summaries"]
    assert [text for text in expected["must_reach"] if text not in speech] == []
    assert [text for text in expected["must_not_reach"] if text in speech] == []
    assert all(speech.count(text) == 1 for text in expected.get("exactly_once", []))
    for text in expected.get("in_summary_only", []):
        assert text in "".join(summaries)
        assert text not in speech
    if "title" in expected:
        assert result.logs[0].title == expected["title"]


def test_samples_of_other_formats_are_reported_as_unrecognised(shared, expectations, read):
    for name in expectations.keys() - SUPPORTED.keys():
        result = read(shared / "samples" / name)
        assert (result.logs, result.format) == ([], None), name
        assert "unrecognised format" in result.reasons


def test_the_locomo_release_reads_without_a_skip_or_an_estimate(shared, read):
    result = read(shared / "locomo/locomo5.json")
    assert len({log.history for log in result.logs}) == 5
    assert result.logs[2].name == "conv-26/session_3"
    assert (result.skipped, result.estimated) == ([], 0)
    assert len(set(result.keys)) == len(result.keys)
