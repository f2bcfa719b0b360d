import os

import pytest

from dreamlab.errors import InputError
from dreamlab.formats import log_files


def test_a_named_file_is_taken_whatever_its_suffix(save):
    path = save(name="chat.txt")
    assert log_files(path) == [path]


def test_an_original_comes_before_its_fork_and_its_subagents(save, tmp_path):
    paths = [save(name=name) for name in ("z.jsonl", "a.JSONL", "z/subagents/agent-1.jsonl")]
    os.utime(paths[0], (0, 0))
    assert log_files(tmp_path) == paths


def test_cookies_accounts_and_clutter_are_not_candidates(save, tmp_path):
    for name in ("site.session.json", "user.json", ".credentials.json", ".git/a.json", "a.md"):
        save(name=name)
    assert log_files(tmp_path) == []


def test_a_missing_path_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="nowhere"):
        log_files(tmp_path / "nowhere")


def test_openclaws_reset_sessions_count_but_not_its_snapshots_or_deleted_ones(save, tmp_path):
    names = "a.jsonl.reset.2026-03-01T10-00-00.1Z", "a.checkpoint.1.jsonl", "b.jsonl.deleted.1.zst"
    paths = [save(name=name) for name in names]
    assert log_files(tmp_path) == paths[:1]


def test_an_original_that_was_resumed_after_its_fork_still_comes_first(save, tmp_path):
    paths = [save(name=f"rollout-2026-03-01T{hour}-00-00-a.jsonl") for hour in (10, 11)]
    os.utime(paths[1], (0, 0))
    assert log_files(tmp_path) == paths


def test_a_fork_comes_after_its_original_in_whichever_folder(tmp_path, save):
    fork = save({}, name="archived_sessions/rollout-2026-03-02T10-b.jsonl")
    original = save({}, name="sessions/2026/03/01/rollout-2026-03-01T10-a.jsonl")
    assert log_files(tmp_path) == [original, fork]


def test_a_file_of_any_name_counts_if_it_opens_like_a_log(save, tmp_path):
    logs = {save({"role": "user"}, name=name) for name in ("chat", "a.log", "b.jsonl.1")}
    save({"role": "admin"}, name=".credentials")
    save({"level": "info"}, name="server.log")
    save(b'Set "role": "user"', name="notes.txt")
    assert set(log_files(tmp_path)) == logs
