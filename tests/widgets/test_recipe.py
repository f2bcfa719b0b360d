from tests.support.model_server import define
from tests.support.world import tell

NAME = "Name for the recipe"


def test_a_broken_template_is_explained_beside_its_variables_and_never_sent(bot, use, server):
    tell(bot, "Hello")
    recipe, dream = use("Recipe"), use("Dream")
    recipe.fill("Prompt", "Read {{ memroy }}")
    assert "Did you mean 'memory'" in recipe.errors and "{{ about_you }}" in recipe.text
    assert recipe.control("Prompt").value == "Read {{ memroy }}"
    dream.press("Preview")
    recipe.press("Save as a recipe")
    assert "memroy" in dream.errors and not server.requests


def test_edits_can_be_undone(lab, use):
    recipe, digest = use("Recipe"), use("Digest")
    assert recipe.control("Undo the edits").disabled
    recipe.fill("Prompt", "{% if")
    digest.fill("Proposals", 3)
    recipe.press("Undo the edits")
    assert recipe.control("Prompt").value == lab.recipe().prompt and not recipe.errors
    assert digest.control("Proposals").value == lab.recipe().digest.proposals


def test_saving_keeps_prompt_and_caps_and_leaves_the_bot_as_it_was(lab, bot, use):
    recipe = use("Recipe")
    recipe.fill("Prompt", "Be terse.\n")
    use("Digest").fill("Proposals", 3)
    assert "edited, not saved" in recipe.text
    recipe.fill(NAME, "terse")
    recipe.press("Save as a recipe")
    saved = lab.recipe("terse")
    assert (saved.prompt, saved.digest.proposals, saved.model.name) == ("Be terse.\n", 3, None)
    assert bot.settings.recipe == "hexbot" and recipe.control("Recipe").value == "terse"
    assert "not saved" not in recipe.text


def test_overwriting_is_asked_for_names_the_bots_and_keeps_their_model(lab, use):
    (lab.home / "recipes/child.toml").write_text('extends = "hexbot"')
    bea, cy = lab.add_bot("bea", recipe="child"), lab.add_bot("cy")
    recipe, shipped = use("Recipe"), lab.recipe().prompt
    recipe.fill("Prompt", "Be terse.")
    recipe.fill("Model", "openai/other")
    recipe.press("Save as a recipe")
    recipe.press("Save as a recipe")
    assert "the dreams of ada, bea, but" in recipe.text and lab.recipe().prompt == shipped
    recipe.click("Overwrite it")
    assert lab.recipe().prompt == "Be terse."
    assert bea.status().model == cy.status().model == "builtin"


def test_each_recipe_keeps_its_edits_and_undoing_them_can_be_undone(lab, use):
    recipe = use("Recipe")
    recipe.fill("Prompt", "Half a thought")
    recipe.pick("Recipe", "wyn360")
    assert recipe.value.prompt == lab.recipe("wyn360").prompt
    recipe.pick("Recipe", "hexbot")
    recipe.press("Undo the edits")
    recipe.click("Bring them back")
    assert recipe.control("Prompt").value == "Half a thought"


def test_a_recipe_with_a_model_runs_on_it_whichever_was_chosen_before(lab, use):
    model = {"name": "ollama_chat/llama3.2", "api_base": "http://localhost:1"}
    lab.recipe().change(model=model).save(lab.home / "recipes/local.toml")
    recipe = use("Recipe")
    recipe.fill("Model", "openai/other")
    recipe.pick("Recipe", "local")
    assert "ollama_chat/llama3.2 at http://localhost:1" in use("Dream").text


def test_a_rooms_prompt_is_all_that_its_main_bot_takes_on(lab, bot, bench, use):
    bench.owner, before = lab.add_room("crew", [bot], bot), bot.settings
    recipe = use("Recipe")
    recipe.fill("Prompt", "Sum up the room.")
    recipe.fill("Model", "openai/other")
    use("Digest").fill("Notes, bytes", 1)
    recipe.fill(NAME, "rooms")
    recipe.press("Save and make it the bot's own")
    assert bot.settings == before
    recipe.click("Change ada's recipe")
    own = lab.recipe().change(room={"prompt": "Sum up the room."})
    assert (lab.recipe(bot.recipe).hash, bot.model) == (own.hash, before.model)


def test_preview_sends_nothing_that_came_after_the_request_was_shown(bot, use, server):
    tell(bot, "Hello")
    dream, digest = use("Dream"), use("Digest")
    tell(bot, "A private matter", title="Private")
    dream.press("Preview")
    assert "changed since it was shown" in dream.errors and not server.requests
    digest.click("Read Private")
    assert "other dreams will still read it" in digest.text
    digest.click("Leave out of every dream")
    bot.dream()
    assert server.requests and "private matter" not in server.heard


def test_a_name_cannot_lead_out_of_the_recipes_folder(lab, use):
    recipe = use("Recipe")
    recipe.fill(NAME, "../mine")
    recipe.press("Save as a recipe")
    assert "Name the recipe" in recipe.errors and not (lab.home / "mine.toml").exists()


def test_making_it_the_bots_own_sets_recipe_and_model_and_the_server_that_is_shown(bot, use):
    recipe = use("Recipe")
    recipe.pick("Recipe", "wyn360")
    recipe.fill("Model", "anthropic/claude-sonnet-4-5")
    recipe.fill("Server (api_base)", "")
    recipe.fill(NAME, "mine")
    recipe.press("Save and make it the bot's own")
    settings = bot.settings
    assert (settings.recipe, settings.model) == ("mine", "anthropic/claude-sonnet-4-5")
    assert settings.api_base is None and bot.status().trigger == "activity"


def test_another_recipe_can_be_picked_when_the_bots_own_is_unreadable(lab, use):
    (lab.home / "recipes/hexbot.toml").write_text("prompt = ")
    recipe = use("Recipe")
    assert "hexbot.toml" in recipe.errors
    recipe.pick("Recipe", "wyn360")
    assert not recipe.errors and recipe.value.name == "wyn360"


def test_a_named_model_is_offered_and_is_saved_and_adopted_by_its_name(lab, bot, use, server):
    define(lab, work={"model": "openai/mine", "api_base": server.url})
    tell(bot, "Hello")
    recipe = use("Recipe")
    assert "work" in recipe.control("Model").options
    recipe.fill("Model", "work")
    recipe.fill("Server (api_base)", "")
    use("Dream").press("Preview")
    assert server.requests[0]["model"] == "mine"
    recipe.fill(NAME, "at-work")
    recipe.press("Save as a recipe")
    recipe.press("Save as a recipe")
    assert lab.recipe("at-work").model == lab.recipe().change(model="work").model
    assert not recipe.errors
    recipe.fill(NAME, "own")
    recipe.press("Save and make it the bot's own")
    assert (bot.settings.model, bot.settings.api_base) == ("work", None)
