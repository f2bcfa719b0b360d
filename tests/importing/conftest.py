import pytest

from tests.support.hexbot_home import HexbotHome


@pytest.fixture
def bot(lab):
    """On the builtin dreamer: nothing here depends on what a model says."""
    return lab.add_bot("ada")


@pytest.fixture
def home(tmp_path):
    home = HexbotHome(tmp_path / ".hexbot")
    home.bot("owl")
    return home
