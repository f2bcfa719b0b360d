import pytest

from dreamlab import DreamError, DreamlabError, Recipe
from dreamlab.errors import InputError, NotFoundError


def test_a_recipe_needs_only_what_differs(lab):
    (lab.home / "recipes" / "terse.toml").write_bytes(
        b'\xef\xbb\xbfprompt = "Be terse."\r\n\r\n[digest]\r\ntotal_bytes = 9_000\r\n'
    )
    terse = lab.recipe("terse")
    assert (terse.name, terse.prompt, terse.digest.total_bytes) == ("terse", "Be terse.", 9000)
    assert terse.digest.conversation_chars == 12_000


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('promt = "x"', "unknown key 'promt'. Did you mean 'prompt'"),
        ("[digest]\ntotal_byte = 1", "unknown key 'digest.total_byte'"),
        ("[Digest]\ntotal_bytes = 1000", "Did you mean 'digest'"),
        ('[digest]\ntotal_bytes = "lots"', "'digest.total_bytes': Expected `int`"),
        ("[model]\ntimeout = -1", "'model.timeout'"),
        ('[model]\napi_base = "http://localhost:"', "must be a URL"),
        ('[model]\napi_base = "http://localhost:port"', "must be a URL"),
        ('[model]\napi_base = "http://me:secret@localhost"', "no password"),
        ('prompt = "{% if soul %}"', "'prompt' is broken at its line 1"),
        ('prompt = "{{ memroy }}"', "unknown variable 'memroy'. Did you mean 'memory'"),
        ('input = "Nothing"', "nothing to read"),
        ("prompt = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (file := tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=f"mine.toml.*{message}"):
        Recipe.load(file)


def test_an_unknown_recipe_points_to_a_known_one(lab):
    with pytest.raises(NotFoundError, match="Did you mean 'hexbot'"):
        lab.recipe("hexbto")


@pytest.mark.parametrize("prompt", ["Two\nlines '''\"\"\" \\n", "\nStarts low\n", "a\r\nb", '\n"'])
def test_a_saved_recipe_loads_as_the_same_value(tmp_path, prompt):
    recipe = Recipe.load().change(prompt=prompt, model={"temperature": 0})
    recipe.save(tmp_path / "saved.toml")
    assert Recipe.load(tmp_path / "saved.toml").hash == recipe.hash != Recipe.load().hash


def test_a_template_cannot_reach_python(bot):
    with pytest.raises(DreamError, match="unsafe"):
        bot.preview(prompt="{{ soul.__class__.__mro__ }}")


def test_recipes_have_the_hashes_that_the_first_release_gave_them():
    assert Recipe.load("hexbot").hash == "fc7b5a5e09ce"
    assert Recipe.load("wyn360").hash == "e1a9b73f88a2"
    model = {"name": "openai/a", "temperature": 0}
    changed = Recipe.load().change(prompt="x", model=model, digest={"sweep": True})
    assert changed.hash == "a2f14a399a0a"


def test_a_newer_key_counts_in_the_hash_once_it_is_used():
    hexbot = Recipe.load()
    assert hexbot.change(digest={"priority": "newest"}).hash == hexbot.hash
    assert hexbot.change(digest={"priority": "people"}).hash != hexbot.hash


def test_a_recipe_extends_one_by_name_or_by_path(lab, tmp_path):
    (lab.home / "recipes/typed.toml").write_text('extends = "wyn360"\n[digest]\nproposals = 3')
    (tmp_path / "parent.toml").write_text('extends = "typed"\nprompt = "Be terse."')
    (tmp_path / "child.toml").write_text('extends = "parent.toml"\n[digest]\ntotal_bytes = 900')
    digest = {"proposals": 3, "total_bytes": 900}
    expected = lab.recipe("wyn360").change(name="child", prompt="Be terse.", digest=digest)
    assert lab.recipe(tmp_path / "child.toml") == expected


def test_a_copy_of_a_shipped_recipe_extends_the_original(lab):
    (lab.home / "recipes/wyn360.toml").write_text('extends = "wyn360"\nprompt = "Mine."')
    assert lab.recipe("wyn360") == Recipe.load("wyn360").change(prompt="Mine.")


@pytest.mark.parametrize(
    ("parent", "message"),
    [('"b"', "leads back"), ('"wyn"', "Did you mean 'wyn360'"), ("3", "in quotes")],
)
def test_a_wrong_parent_is_named(lab, parent, message):
    (lab.home / "recipes/a.toml").write_text(f"extends = {parent}")
    (lab.home / "recipes/b.toml").write_text('extends = "a"')
    with pytest.raises(DreamlabError, match=message):
        lab.recipe("a")
