from contextlib import nullcontext
from pathlib import Path

import pytest

from dreamlab import Recipe
from dreamlab.errors import InputError
from dreamlab.files import write_atomically


def load(tmp_path, text):
    (file := tmp_path / "mine.toml").write_text(text, "utf-8")
    return Recipe.load(file)


def test_a_choice_may_be_typed_in_any_case(tmp_path):
    assert load(tmp_path, '[trigger]\nkind = "Activity "').trigger.kind == "activity"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[trigger]\nkind = "nightly"', "'trigger.kind': 'nightly' is not one of daily, activity"),
        ("[digest]\nsweep =\xa0true", r"line 2.*'sweep =\\xa0true'"),
        ("```toml\n[digest]\n```", "line 1.*```toml"),
        (f"[digest]\ntotal_bytes = {'9' * 5000}", "not valid TOML"),
    ],
    ids=["choice", "invisible space", "fence", "endless number"],
)
def test_a_fault_in_a_settings_file_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        load(tmp_path, text)


@pytest.mark.parametrize(("refusals", "left"), [(2, "new"), (1000, "old")])
def test_a_file_that_is_open_elsewhere_is_replaced_once_free_or_not_at_all(
    tmp_path, monkeypatch, refusals, left
):
    (file := tmp_path / "MEMORY.md").write_text("old")
    refused, replace = iter(range(refusals)), Path.replace

    def as_on_windows(draft, target):
        if next(refused, None) is not None:
            raise PermissionError
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(PermissionError) if left == "old" else nullcontext():
        write_atomically(file, "new")
    assert (file.read_text(), list(tmp_path.iterdir())) == (left, [file])
