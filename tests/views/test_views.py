from tests.support.model_server import edits
from tests.support.world import tell

HOSTILE = "<script>x</script><img src=x> \x1b[2J"


def test_a_diff_reads_without_colour(bot, server):
    server.play(edits("Lives in Oslo with a cat", "Likes tea", "Drinks oolong", "Old", "Swims"))
    bot.dream(until="2026-01-15")
    server.play(
        edits(
            {"op": "replace", "id": "e1", "text": "Lives in Rome with a cat"},
            {"op": "replace", "ids": ["e2", "e3"], "text": "Likes oolong tea"},
            {"op": "remove", "id": "e4"},
            {"op": "confirm", "id": "e5"},
            "Uses uv",
        )
    )
    diff = bot.dream().diff
    assert repr(diff).splitlines()[:-1] == [
        "~ Lives in [-Oslo-] with a cat [2026-01]",
        "  => Lives in {+Rome+} with a cat [2026-01]",
        "& Likes tea [2026-01]",
        "& [-Drinks-] oolong [2026-01]",
        "  => Likes oolong tea [2026-01]",
        "@ Swims [2026-01 -> 2026-06]",
        "+ Uses uv [2026-06]",
        "- Old [2026-01]",
    ]
    assert "<del>Oslo</del>" in diff._repr_html_()
    assert list(diff.to_frame().change) == ["reworded", "merged", "restamped", "added", "removed"]


def test_text_stays_text_in_html_and_in_a_terminal(bot, server):
    tell(bot, HOSTILE, title=HOSTILE)
    bot.memory.add(HOSTILE)
    server.play(edits("<script>y</script>", HOSTILE, summary=HOSTILE))
    digest, dream = bot.digest(), bot.dream()
    for shown in (digest, dream, dream.diff, bot.memory):
        assert "&lt;script&gt;" in shown._repr_html_()
        assert "<script" not in shown._repr_html_()
        assert "<img" not in shown._repr_html_()
    assert "\x1b" not in f"{digest}{dream}{dream.diff}"


def test_builtins_result_says_that_it_ignores_the_prompt(lab):
    dream = lab.add_bot("plain").preview(prompt="Unused")
    assert "ignores the prompt" in str(dream)
    assert "ignores the prompt" in dream._repr_html_()
