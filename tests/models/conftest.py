import pytest

from dreamlab import Recipe
from tests.support.wire_providers import dialect_of
from tests.support.wire_server import WireServer
from tests.support.world import tell


@pytest.fixture
def meet(lab):
    """Makes a bot on a model, and a server that plays the steps as that model's provider would."""
    servers = []

    def meet(model, *steps, **settings):
        server = WireServer(dialect_of(model))
        servers.append(server)
        server.play(*steps)
        bot = lab.add_bot("ada", model=model, api_base=server.url)
        tell(bot, "We use uv, not pip.")
        return bot, server, Recipe.load().change(model={"retries": 0} | settings)

    yield meet
    for server in servers:
        server.stop()
