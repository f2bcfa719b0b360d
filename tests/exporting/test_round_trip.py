"""Import, edit, export and restore, over generated files."""

from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dreamlab.formats.memory_files import locate

# Each @ becomes a word of its own, so that a test can tell whose a line is.
BLOCKS = [
    *("# @", "## @", "### @ ###", "@\n===", "", "", "---", "<!-- @\n\n@ -->", "[@]: ./@.md"),
    *("- @", "* @ [2025-01]", "+  @  ", "• @", "1. @", "- [ ] @", "- The same", "-", "> @\n> @"),
    *("- @\n  - @\n    - @\n- @", "- @\n  @", "-\t@\n\n\t@", "1. @\n   ```\n   @\n   ```"),
    *("@", "See [@](@.md) and [[@]].", "@ is prose that runs on for long enough to be\nwrapped @"),
    *("```sh\n# @\n\n  @\n```", "~~~\n@", "    @", "| @ | b |\n|---|---|\n| @ | 1 |\n| @ | 2 |"),
    *("<details>\n@\n</details>", "日本語 @\u2028\x0c@", "@\n§"),
]
_numbers = count()


@st.composite
def files(draw):
    head = draw(st.sampled_from(["", "---\ntitle: @\ntags: [a]\n---\n"]))
    first, *rest = (head + "\n".join(draw(st.lists(st.sampled_from(BLOCKS), max_size=12)))).split(
        "@"
    )
    text = first + "".join(f"w{number}x{after}" for number, after in enumerate(rest))
    text += "\n\nLast" + draw(st.sampled_from(["", "\n", "\n\n"]))
    line_end = draw(st.sampled_from(["\n", "\r\n", "\r"]))
    return draw(st.sampled_from(["", "\ufeff"])) + text.replace("\n", line_end)


def rows(text):
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n").split("\n")


def is_among(few, many):
    """In the same order."""
    rest = iter(many)
    return all(row in rest for row in few)


@pytest.mark.parametrize("format", ["markdown", "hermes"])
@given(files())
def test_the_pieces_of_a_file_are_all_of_it(tmp_path, format, text):
    file = tmp_path / "notes.md"
    assert str(locate(file, format, {}).parse(file, text).document) == text


@pytest.mark.parametrize("format", ["markdown", "hermes"])
@settings(max_examples=20)
@given(files(), st.data())
def test_an_edit_changes_only_its_own_lines_and_a_restore_undoes_it(
    lab, tmp_path, format, text, data
):
    number = next(_numbers)
    (file := tmp_path / f"{number}.md").write_bytes(text.encode())
    bot = lab.add_bot(f"bot{number}", memory_cap=9000, export_to=file)
    bot.import_logs(file, format=format)
    assert bot.export(file).read_bytes().decode() == text

    touched = []
    for step, op in enumerate(data.draw(st.lists(st.sampled_from("+-~@"), min_size=1, max_size=3))):
        entries = bot.memory.entries
        if op == "+" or not entries:
            bot.memory.add(f"New{step}")
            continue
        touched.append(entry := data.draw(st.sampled_from(entries)))
        if op == "-":
            bot.memory.remove(entry.id)
        else:
            bot.memory.replace(entry.id, f"New{step}" if op == "~" else f"{entry.text} [2026-06]")

    def is_touched(row):
        words = row.replace("[2025-01]", "").split()
        return not words or row in ("§", "-") or any(words[-1] in entry.text for entry in touched)

    exported = file.read_bytes().decode()
    assert is_among([row for row in rows(text) if not is_touched(row)], rows(exported))
    assert all(entry.text in exported for entry in bot.memory if entry.text.startswith("New"))
    bot.restore(version=1)
    assert file.read_bytes().decode() == text
