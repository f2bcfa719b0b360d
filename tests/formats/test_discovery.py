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
