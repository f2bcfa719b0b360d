import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dreamlab.errors import InputError
from dreamlab.formats.memory_files import Place, holds_memory, locate
from dreamlab.memory.entries import Entry, Line, split_stamp

TEA, UV = Line("Likes tea", "2026-05"), Line("Prefers uv")


def read(path, format=None):
    return [line for file in locate(path, format, {}).read()[0] for line in file.lines]


def typed(name, description, kind, body):
    return f"---\nname: {name}\ndescription: {description}\ntype: {kind}\n---\n\n{body}\n".encode()


@pytest.mark.parametrize(
    "saved",
    [
        b"Likes tea [2026-05]\nPrefers uv",
        b"\xef\xbb\xbfLikes tea [2026-05]  \r\n\r\n\tPrefers  uv\r\n",
        b"\x1b[32mLikes tea [2026-05]\x1b[0m\nPrefers uv",
        b"Likes tea[2026-05]\rPrefers uv\r",
        b"---\ntitle: Memory\ntags:\n  - agent\n---\nLikes tea [2026-05]\nPrefers uv",
        b"- Likes tea [2026-05]\n---\n* Prefers uv\n-\n",
        "Likes\ntea [2026-05]\n§\nPrefers uv\n § \n".encode(),
        "§\r\nLikes tea [2026-05]\r\n§\r\nPrefers uv".encode(),
    ],
)
def test_a_memory_reads_the_same_however_it_was_saved(save, saved):
    assert read(save(saved, name="MEMORY.md")) == [TEA, UV]


def test_another_encoding_is_refused_by_name(save):
    with pytest.raises(InputError, match="not UTF-8"):
        read(save("Likes tea".encode("utf-16"), name="MEMORY.md"))


def test_a_hermes_folder_has_two_files_even_of_one_entry_each(save):
    save(b"Prefers\nuv", name="memories/MEMORY.md")
    file = save("Cites § 12\nof the lease".encode(), name="memories/USER.md")
    assert read(file.parent) == [UV, Line("Cites § 12 of the lease", kind="user")]


def test_a_typed_folder_is_read_from_its_files_not_from_its_index(save):
    save(typed("Tools", "Rule: use uv", "Feedback", "Never pip."), name="m/feedback_tools.md")
    save(typed("Tea", '"Likes tea"', "user", "Likes tea [2026-05]"), name="m/user_tea.md")
    nested = b"---\nname: x\ndescription: >\n  Docs: see\n  wiki\nmetadata:\n  type: reference\n---"
    save(nested, name="m/z.md")
    save(b"# About this folder", name="m/README.md")
    index = save(
        "# Index\n- [Tea](user_tea.md) — Lik...\n- Prefers uv".encode(), name="m/MEMORY.md"
    )
    expected = [
        Line("Prefers uv", section=("# Index",)),
        Line("Rule: use uv: Never pip.", kind="feedback"),
        Line("Likes tea", "2026-05", "user"),
        Line("Docs: see wiki", kind="reference"),
    ]
    assert read(index) == read(index.parent) == expected


def test_other_text_does_not_pass_for_a_memory(save):
    assert not holds_memory(save(b"Buy milk", name="notes.md"))
    assert not holds_memory(save(b"{}", name="memory.json"))
    assert holds_memory(save(b"Likes tea [2026-05]", name="notes.md"))


entries = st.lists(
    st.text(st.characters(codec="utf-8", exclude_characters="\0\x1b"), max_size=200).map(
        lambda text: split_stamp(f"{text}A")[0]
    ),
    unique=True,
    max_size=4,
)


@pytest.mark.parametrize("format", ["hexbot", "hermes", "typed"])
@given(entries)
def test_any_entries_come_back_as_they_were_written(tmp_path, format, texts):
    # Hermes has no way to tell a list marker from an entry's own dash.
    texts = [f"A{text}" for text in texts] if format == "hermes" else texts
    place = Place(tmp_path / "memory", format, folder=format == "typed")
    written = place.write({}, [Entry(n, text, "2026-05") for n, text in enumerate(texts, 1)])
    files = {path: str(document) for path, document in written.items()}
    found = [line for path, text in files.items() for line in place.parse(path, text).lines]
    assert [str(line) for line in found] == [f"{text} [2026-05]" for text in texts]
    for path, text in files.items():
        if path.name.startswith("project_"):
            assert yaml.safe_load(text.split("\n---\n")[0])["type"] == "project"
        elif format == "typed":
            assert all(f") — {each}\n" in text for each in texts)


@given(st.lists(st.sampled_from(["---", "\n", "type:", "name: ", '"', "'", "§", "[a](b.md)", " "])))
def test_no_text_makes_a_reader_raise(tmp_path, pieces):
    for format in ("hexbot", "hermes", "typed"):
        for name in ("MEMORY.md", "user_a.md"):
            file = Place(tmp_path, format).parse(tmp_path / name, "".join(pieces))
            assert file is None or all(line.text for line in file.lines)


def test_entries_between_rules_do_not_pass_for_front_matter(save):
    file = save(b"---\nEditor: vim\n---\nPrefers uv", name="MEMORY.md")
    assert read(file) == [Line("Editor: vim"), UV]


def test_markdown_is_read_by_its_structure(save):
    text = """\
---
owner: ops
---
Ops
===
<!-- Kept by hand.
     Ask first. -->
The deploy runs from the build machine, and it
takes ten minutes.
Nobody deploys on Fridays.

1. Never touch
   * the billing
     tables

## Hosts
| Name | Role |
|---|---|
| elm | mail |

> Ask [Mira][m]

[m]: https://example.com/mira

~~~
# no heading
~~~
"""
    ops, hosts = ("# Ops",), ("# Ops", "## Hosts")
    assert [(line.section, line.text) for line in read(save(text.encode(), name="a.md"))] == [
        (ops, "The deploy runs from the build machine, and it takes ten minutes."),
        (ops, "Nobody deploys on Fridays."),
        (ops, "Never touch"),
        ((*ops, "Never touch"), "the billing tables"),
        ((*hosts, "| Name | Role |"), "| elm | mail |"),
        (hosts, "Ask [Mira][m]"),
        (hosts, "~~~ # no heading ~~~"),
    ]
