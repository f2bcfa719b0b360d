"""A short run of the fault harness, and proof that each of its checks can fail."""

import subprocess

import dreamlab
from benchmarks import faults
from benchmarks.faults import checks
from dreamlab.store.dream_locks import dream_lock

HARMS = [
    ("delete from store.messages where text = 'Step 0.0'", checks.lost_messages),
    ("insert into store.messages from store.messages where role = 'user'", checks.lost_messages),
    # A cutoff that moved without its dream, and a dream that did not move the cutoff.
    ("update store.dreams set status = 'interrupted'", checks.misread_messages),
    ("update store.owners set cursor = '{}'", checks.misread_messages),
    ("update store.dreams set status = 'interrupted'", checks.lost_proposals),
    ("update store.proposals set status = 'pending'", checks.lost_proposals),
    ("delete from store.proposals", checks.lost_proposals),
    ("delete from store.messages where speaker = 'dream'", checks.partial_dreams),
]


def test_nothing_is_lost_in_ten_kills_and_each_check_would_have_seen_it(tmp_path, monkeypatch):
    rows = faults.run(tmp_path / "lab", kills=10, seed=1)
    assert [row for row in rows if row.met is False] == []
    kills = {row.work: int(row.measured) for row in rows if row.work.startswith("Kills")}
    assert sum(kills.values()) == 10
    assert any("commit" in where or "in a transaction" in where for where in kills)

    lab = dreamlab.Lab(tmp_path / "lab")
    lab.bot().dream()
    for number, (harm, check) in enumerate(HARMS):
        harmed = dreamlab.Lab(lab.back_up(tmp_path / f"harmed-{number}"))
        with harmed._runtime.store.write() as db:
            db.run(harm)
        assert check(harmed), harm

    monkeypatch.setattr(checks, "GRACE_SECONDS", 0)
    with dream_lock(lab._runtime, lab.bot()._record()):
        assert checks.stuck_locks(lab) == ["dream-1"]
    with subprocess.Popen(["cat"], cwd=lab.home, stdin=subprocess.PIPE) as stray:
        assert checks.stray_processes(lab.home) == [f"{stray.pid}: cat"]
