import pytest

from dreamlab import DreamError, Recipe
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
