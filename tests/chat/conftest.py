import pytest


@pytest.fixture
def chat(bot):
    return bot.conversation("support")
