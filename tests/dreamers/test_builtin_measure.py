from benchmarks.locomo_measure import Question, hits

COLOURS = Question("Which colours?", "red and green")


def test_a_hit_is_one_entry_with_every_content_word_of_the_answer():
    assert hits(["Ana mixes up greens with reds"], [COLOURS]) == [COLOURS]
    assert hits(["Ana likes red", "Ana likes green"], [COLOURS]) == []


def test_an_entry_over_200_characters_is_no_hit():
    assert hits(["red green".ljust(200, ".")], [COLOURS]) == [COLOURS]
    assert hits(["red green".ljust(201, ".")], [COLOURS]) == []


def test_an_answer_without_content_words_is_never_hit():
    assert hits(["Ana did it"], [Question("Who?", "She did")]) == []
