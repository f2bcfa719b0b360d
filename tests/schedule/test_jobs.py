"""Jobs, in real processes."""

import os

import pytest

from dreamlab.errors import InputError, NotFoundError, RefusedError
from dreamlab.schedule import notebooks, tick
from tests.support.scheduling import (
    DAILY,
    add_job,
    files_with,
    has_ended,
    limit,
    notebook,
    report_of,
)
from tests.support.world import lines

TRIES_EVERYTHING = """
import subprocess, dreamlab
from dreamlab.errors import RefusedError
lab = dreamlab.Lab()
ada = lab.bot()
ada.memory.add("Deploys on Tuesdays")
subprocess.run(["dreamlab", "propose", "--note", "From a child"], check=True)
for write in (ada.dream, lab.back_up, lambda: ada.configure(soul="New"), ada.delete):
    try:
        write()
    except RefusedError:
        continue
    raise SystemError(write)
"""
PRINTS_KEYS = """
import os
print("<b>Key</b>", os.environ["ACME_API_KEY"], os.environ["ACME_PRIVATE_KEY"])
raise ValueError(os.environ["ACME_API_KEY"])
"""


@pytest.fixture
def ada(lab):
    return lab.add_bot("ada", dreaming=False)


def test_a_script_and_a_notebook_only_propose_each_in_its_mode(lab, ada, clock, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)  # As under cron.
    add_job(ada, "script", TRIES_EVERYTHING, mode="bypass")
    add_job(ada, "notebook", f"assert bot == 'ada'\n{TRIES_EVERYTHING}", ".ipynb", mode="manual")
    clock.advance(days=1)
    assert [(run.status, run.detail) for run in tick(lab)] == [("complete", "")] * 2
    assert sorted((each.job, each.action, each.status) for each in ada.proposals()) == [
        ("notebook", "add", "waiting"),
        ("notebook", "note", "waiting"),
        ("script", "add", "pending"),
        ("script", "note", "pending"),
    ]
    assert (lines(ada), ada.notes(), ada.soul, ada.dreams()) == ([], [], "", [])


def test_the_shipped_example_proposes_once(lab, ada, clock):
    ada.schedule_job("python-version", "jobs/python_version.py", DAILY)
    for _ in range(2):
        clock.advance(days=1)
        (run,) = tick(lab)
    (proposal,) = ada.proposals()
    assert proposal.text.startswith("This machine runs Python 3.") and lines(ada) == []
    assert "Nothing new to propose." in report_of(lab, run)


def test_what_a_job_prints_is_kept_whatever_the_systems_code_page(lab, ada, clock, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    add_job(ada, "tea", "print('緑茶 in cafés')")
    clock.advance(days=1)
    (run,) = tick(lab)
    assert run.status == "complete" and "緑茶 in cafés" in report_of(lab, run)


def test_a_key_that_a_job_prints_or_raises_is_saved_nowhere(lab, ada, clock, monkeypatch):
    monkeypatch.setenv("ACME_API_KEY", "zq81-no-known-shape-77")
    monkeypatch.setenv("ACME_PRIVATE_KEY", "zq82 first line\nzq83 second line")
    for suffix in (".py", ".ipynb"):
        add_job(ada, suffix, PRINTS_KEYS, suffix)
    clock.advance(days=1)
    runs = tick(lab)
    assert [run.status for run in runs] == ["failed"] * 2
    for run in runs:
        assert "&lt;b&gt;Key" in report_of(lab, run) and "ValueError" in report_of(lab, run)
    assert files_with("zq8", lab.home) == []


def test_a_hang_ends_at_the_time_limit_with_its_children_and_stops_no_other(lab, ada, clock):
    limit(lab, timeout_minutes=0.15)
    add_job(ada, "hangs", "#!/bin/sh\nsleep 600 &\necho $! $$ >> pids\nwait", ".sh")
    other = lab.add_bot("bo", dreaming=False)
    add_job(other, "leaves", "#!/bin/sh\n(sleep 600 & echo $! >> pids)", ".sh")
    clock.advance(days=1)
    quick, hung = tick(lab)
    assert (quick.job, quick.status, hung.status) == ("leaves", "complete", "failed")
    assert "time limit of 0.15 minutes" in hung.detail
    pids = (lab.home / "pids").read_text().split()
    assert [has_ended(int(pid)) for pid in pids] == [True] * 3


def test_no_more_than_the_parallel_limit_run_at_once(lab, ada, clock):
    # The first two meet, and so prove that two do run at once.
    meets = "#!/bin/sh\necho >> met\nwhile [ $(wc -l < met) -lt 2 ]; do sleep 0.05; done"
    for name in "abc":
        add_job(ada, name, meets, ".sh")
    clock.advance(days=1)
    seen = []
    ended = tick(lab, tell=lambda _: seen.append(list(lab.frames.runs().job)))
    assert seen[0] == ["a", "b"]
    assert [run.status for run in ended] == ["complete"] * 3


def test_a_job_that_cannot_start_says_why(lab, ada, clock):
    add_job(ada, "gone", "").unlink()
    add_job(ada, "no interpreter", "echo", ".sh")
    clock.advance(days=1)
    details = {run.job: run.detail for run in tick(lab) if run.status == "failed"}
    assert "There is no file jobs/" in details["gone"] and "#! line" in details["no interpreter"]
    assert ada.status().failed_jobs == "gone, no interpreter"


def test_a_job_that_could_never_start_is_refused_at_once(lab, ada):
    (lab.home / "plain.sh").write_text("echo")
    with pytest.raises(InputError, match="chmod"):
        ada.schedule_job("feeds", "plain.sh", DAILY)
    with pytest.raises(NotFoundError, match="no file"):
        ada.schedule_job("feeds", "absent.py", DAILY)
    with pytest.raises(InputError, match="printable"):
        ada.schedule_job("two\nlines", "jobs/python_version.py", DAILY)
    assert ada.scheduled_jobs() == []


@pytest.mark.parametrize(
    "content",
    [b"", b"{}", b"[]", b"\xff\xfe", b'{"nbformat": 4}', notebook("1")[:-9].encode()],
    ids=["empty", "object", "list", "binary", "no cells", "cut short"],
)
def test_a_file_that_is_no_notebook_is_refused_plainly(tmp_path, content):
    (file := tmp_path / "job.ipynb").write_bytes(content)
    with pytest.raises(InputError, match="is no notebook"):
        notebooks.execute(file, tmp_path / "out.ipynb", {"bot": "ada"})


def test_a_script_that_prints_without_end_is_ended(lab, ada, clock):
    add_job(ada, "chatty", "#!/bin/sh\nyes", ".sh")
    clock.advance(days=1)
    (run,) = tick(lab)
    assert (run.status, run.detail) == ("failed", "It printed over 100 MB.")
    assert len(report_of(lab, run)) < 100_000


def test_a_notebook_whose_outputs_pass_the_limit_is_ended(tmp_path, monkeypatch):
    monkeypatch.setattr(notebooks, "MOST_OUTPUT", 20_000)
    (file := tmp_path / "job.ipynb").write_text(notebook("print('y' * 30_000)"))
    with pytest.raises(RefusedError, match="printed over"):
        notebooks.execute(file, tmp_path / "out.ipynb", {})
