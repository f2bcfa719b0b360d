import json


def test_every_public_sample_gives_its_speech_and_nothing_else(shared, read, subtests):
    samples = shared / "samples"
    expectations = json.loads((samples / "expected.json").read_bytes())
    assert {samples / name for name in expectations} == set(samples.glob("*/*"))
    for name, expected in expectations.items():
        with subtests.test(name):
            result = read(samples / name)
            assert result.format == name.partition("/")[0].removesuffix("-chat")
            assert_meets(result, expected)


def test_hermes_rows_give_the_same_from_a_database(shared, read, hermes_db):
    sample = shared / "samples/hermes/message-rows.json"
    assert read(hermes_db(json.loads(sample.read_bytes()))).logs == read(sample).logs != []


def assert_meets(result, expected):
    speech = "\n".join(result.speech)
    summaries = [text for role, text in result.said if role == "summary"]

    assert len(result.logs) == expected.get("conversations_with_speech", expected["conversations"])
    assert len(summaries) == expected["compaction_summaries"]
    assert len(set(result.keys)) == len(result.keys)
    assert [text for text in expected["must_reach"] if text not in speech] == []
    assert [text for text in expected["must_not_reach"] if text in speech] == []
    assert all(speech.count(text) == 1 for text in expected.get("exactly_once", []))
    for text in expected.get("in_summary_only", []):
        assert text in "".join(summaries)
        assert text not in speech
    if "title" in expected:
        assert result.logs[0].title == expected["title"]


def test_the_locomo_release_reads_without_a_skip_or_an_estimate(shared, read):
    result = read(shared / "locomo/locomo5.json")
    assert len({log.history for log in result.logs}) == 5
    assert result.logs[2].name == "conv-26/session_3"
    assert (result.skipped, result.estimated) == ([], 0)
    assert len(set(result.keys)) == len(result.keys)
