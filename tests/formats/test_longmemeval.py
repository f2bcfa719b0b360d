from datetime import UTC, datetime

QUESTION = {
    "question_id": "q1",
    "question": "What do I drink?",
    "answer": "Tea",
    "haystack_session_ids": ["answer_1", "filler"],
    "haystack_dates": ["2023/04/10 (Mon) 15:36", "2023/04/09 (Sun) 08:00"],
    "haystack_sessions": [
        [{"role": "user", "content": "I drink tea", "has_answer": True}],
        [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Yo"}],
    ],
}


def test_sessions_come_in_order_of_time_with_nothing_that_marks_the_answer(save, read):
    result = read(save([QUESTION]))
    assert result.speech == ["Hi", "Yo", "I drink tea"]
    assert [(log.name, log.title) for log in result.logs] == [
        ("q1/filler", ""),
        ("q1/answer_1", ""),
    ]
    assert result.messages[2].created_at == datetime(2023, 4, 10, 15, 36, tzinfo=UTC)
    assert (result.skipped, result.estimated) == ([], 0)


def test_each_question_is_a_history_of_its_own(save, read):
    result = read(save([QUESTION, QUESTION | {"question_id": "q1_abs"}]))
    assert ({log.history for log in result.logs}, len(set(result.keys))) == ({"q1", "q1_abs"}, 6)


def test_lists_that_do_not_line_up_are_refused(save, read):
    result = read(save(QUESTION | {"haystack_dates": []}))
    assert (result.logs, "differ in length" in result.reasons) == ([], True)
