import pytest

from tests.support.model_server import edits
from tests.support.world import lines, tell


@pytest.fixture(autouse=True)
def _three_nights(bot, server, clock):
    """Two entries are added, one is reworded, and then they are merged."""
    tell(bot, "I use uv.", "I lint with ruff.", name="tools")
    server.play(
        edits(
            {"op": "add", "text": "Uses uv", "sources": ["m1"]},
            {"op": "add", "text": "Lints with ruff", "sources": ["m2"]},
        ),
        edits({"op": "replace", "ids": ["e2"], "text": "Always lints with ruff"}),
        edits({"op": "replace", "ids": ["e1", "e2"], "text": "Uses uv, and always ruff"}),
    )
    for _ in range(3):
        bot.dream()
        clock.advance(days=1)


def test_the_log_shows_before_and_after_and_restores(bot, use):
    bot.preview(model="builtin")
    log, versions = use("Log"), use("Versions")
    assert log.value["id"].tolist() == [3, 2, 1]
    log.click("2")
    assert log.texts("[data-key^=before] .text") == ["Uses uv", "Lints with ruff"]
    assert log.texts("[data-key^=after] .text") == ["Uses uv", "Always lints with ruff"]
    log.click("Restore the memory from before")
    assert lines(bot) == ["Uses uv [2026-06]", "Lints with ruff [2026-06]"]
    assert "Version 4, by restore" in versions.text


def test_any_two_versions_are_compared_by_number_or_by_time(bot, use):
    versions = use("Versions")
    assert versions.value.counts["merged"] == 1
    versions.fill("From version", 0)
    versions.fill("Or to the version at a time", "2026-06-16 13:00")
    assert versions.control("To version").value == 2 and versions.value.counts["added"] == 2
    versions.fill("Or to the version at a time", "some day")
    assert "Cannot read" in versions.errors
    versions.press("Restore version 2")
    assert bot.memory.version == 4 and bot.memory.entries == bot.memory.at(2).entries


def test_an_entry_shows_its_messages_and_the_past_of_all_that_was_merged_into_it(use):
    entries = use("Entries")
    entries.click("Uses uv, and always ruff")
    assert entries.panel.sources["text"].tolist() == ["I use uv.", "I lint with ruff."]
    assert entries.panel.rewrites["change"].tolist() == ["added", "added", "reworded", "merged"]
    entries.fill("Find an entry", "ALWAYS LINTS")
    assert entries.value["current"].tolist() == [False] and "gone" in entries.text
    assert entries.panel.rewrites["change"].tolist() == ["added", "reworded", "merged"]
    entries.fill("Find an entry", "nothing (like it")
    assert "No entries" in entries.text


def test_the_charts_count_changes_and_lifetimes(use):
    trends = use("Trends")
    assert trends.texts("figure:nth-of-type(2) rect") == ["2 added", "1 reworded", "1 merged"]
    assert sorted(trends.value["entries"]["days"]) == [2, 3]
    assert "cap 2,200" in trends.text


def test_sql_shows_values_in_full_and_a_page_at_a_time(use):
    sql = use("Sql")
    sql.fill("Query, read-only", "select 2026 + range as year, 0.0042::double, null from range(25)")
    sql.press("Run")
    assert sql.texts("td")[:3] == ["2026", "0.0042", "-"] and len(sql.texts("td")) == 30
    sql.click("Last page")
    assert "21–25 of 25" in sql.text and len(sql.value) == 25


def test_sql_that_writes_is_refused_in_place(bot, use):
    sql = use("Sql")
    sql.fill("Query, read-only", "delete from store.dreams")
    sql.press("Run")
    assert "read-only" in sql.errors and len(bot.dreams()) == 3


def test_a_long_memory_is_paged_wherever_it_is_listed(bot, use):
    bot.configure(memory_cap=9000)
    bot.memory.set("\n".join(f"Fact number {number}" for number in range(120)))
    assert len(use("Versions").texts(".entry")) == 50
    assert len(use("Entries").texts("button.link")) == 8
    memory = use("Memory")
    memory.click("Last page")
    assert memory.texts("td .text") == [f"Fact number {number}" for number in range(108, 120)]


def test_a_long_query_is_cancelled_and_no_rows_stand_under_another_query(use):
    sql = use("Sql")
    assert sql.texts("td")
    sql.fill("Query, read-only", "select sum(hash(range)) from range(1_000_000_000_000)")
    assert not sql.texts("td")
    sql.start("Run")
    sql.press("Cancel")
    assert "cancelled" in sql.errors and not sql.texts("td")


def test_a_time_does_not_stay_beside_another_bots_versions(lab, bench, use):
    versions = use("Versions")
    versions.fill("Or to the version at a time", "2026-06-16 13:00")
    bench.owner = lab.add_bot("bea")
    assert versions.control("Or to the version at a time").value == ""
