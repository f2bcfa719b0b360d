from datetime import UTC, datetime

DIALOGUE = {
    "speaker_a": "Ada",
    "speaker_b": "Bo",
    "session_10": [{"speaker": "Bo", "text": "Look", "blip_caption": "a photo of a cat"}],
    "session_10_date_time": "1:05 pm on 2 May, 2023",
    "session_2": [{"speaker": "Ada", "text": "Hi"}],
    "session_2_date_time": "12:30 am on 1 May, 2023",
    "session_11_date_time": "1:00 pm on 3 May, 2023",
    "session_2_summary": "Ada greets Bo",
}


def test_each_session_is_a_conversation_between_two_people_in_numeric_order(save, read):
    result = read(save([{"sample_id": "c1", "conversation": DIALOGUE, "qa": [{"answer": 7}]}]))
    assert [log.name for log in result.logs] == ["c1/session_2", "c1/session_10"]
    assert {log.history for log in result.logs} == {"c1"}
    assert result.said == [("user", "Hi"), ("user", "Look [shares a photo of a cat]")]
    assert [message.speaker for message in result.messages] == ["Ada", "Bo"]
    assert result.messages[0].created_at == datetime(2023, 5, 1, 0, 30, tzinfo=UTC)


def test_flat_files_of_the_same_name_are_different_histories(save, read):
    one, other = read(save(DIALOGUE)), read(save(DIALOGUE | {"speaker_a": "Cy"}))
    assert len(one.logs) == 2
    assert one.logs[0].history != other.logs[0].history


def test_a_broken_turn_is_reported_and_the_rest_is_read(save, read):
    result = read(save(DIALOGUE | {"session_2": [{"speaker": "Ada"}, *DIALOGUE["session_2"]]}))
    assert result.speech[0] == "Hi"
    assert "turn 1" in result.reasons
