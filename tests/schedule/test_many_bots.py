"""What is read for every bot at once is what each would read alone."""

from datetime import timedelta

from dreamlab.dreaming.due import DueState
from dreamlab.dreaming.status import status, statuses_of
from dreamlab.schedule import tick
from dreamlab.store import owners
from dreamlab.store.session import Session
from tests.support.world import NOON, tell

HOUR = timedelta(hours=1)


def unread(lab, together):
    with lab._runtime.store.read() as db:
        everyone = [*owners.every(db, "bot"), *owners.every(db, "room")]
        groups = [everyone] if together else [[owner] for owner in everyone]
        states = (each for group in groups for each in DueState.of_each(lab._runtime, db, group))
        return {each.owner.name for each in states if each.anything_unread}


def test_bots_that_have_read_up_to_different_points(lab, clock):
    names = ("read", "late", "picked", "ahead", "excluding", "noted", "member", "left")
    bots = {name: lab.add_bot(name) for name in names}
    room = lab.add_room("crew", ["member", "left"], main_bot="member")
    for bot in bots.values():
        tell(bot, "I prefer uv to pip.")
        bot.dream()
        clock.advance(minutes=1)
    room.dream()
    tell(bots["late"], "Said before the cutoff.")
    tell(bots["picked"], "Read by a picked window.", at=NOON + HOUR / 2)
    tell(bots["excluding"], "Private.", name="private")
    bots["excluding"].configure(exclude=["private"])
    bots["noted"].note("A note.")
    room.append("user", "Hello, all.", name="Kim")
    room.leave("left")
    clock.now = NOON + 2 * HOUR
    bots["picked"].dream(since=NOON - HOUR)
    # Its clock was a little ahead, so its window ends later than the others'.
    clock.now += HOUR / 2
    bots["ahead"].dream()
    for name in ("ahead", "read"):
        tell(bots[name], "Of the half hour to come.", at=clock.now - HOUR / 4)
    clock.now -= HOUR / 2

    expected = {"late", "ahead", "noted", "member", "crew"}
    assert unread(lab, together=True) == unread(lab, together=False) == expected

    tell(lab.add_bot("new", recipe="wyn360"), "Never dreamt of.")
    assert unread(lab, together=True) == expected | {"new"}
    alone = [status(lab._runtime, each.id) for each in (*lab.bots(), room)]
    assert statuses_of(lab._runtime, None, None) == alone


def test_more_bots_take_no_more_queries(lab, clock, monkeypatch):
    queries, execute = [], Session._execute
    monkeypatch.setattr(Session, "_execute", lambda *a: queries.append(a[1]) or execute(*a))

    def count_with(names):
        for name in names:
            lab.add_bot(name)
            lab.add_bot(f"{name}-active", recipe="wyn360")
        clock.advance(days=1)
        queries.clear()
        ended = tick(lab)
        assert [run.status for run in ended] == ["skipped"] * (len(lab.bots()) // 2)
        statuses_of(lab._runtime, None, None)
        # Row groups are merged now and then, whatever the number of bots.
        return sum("store." in query and "lab." not in query for query in queries)

    assert count_with("ab") >= count_with("cdefgh")
