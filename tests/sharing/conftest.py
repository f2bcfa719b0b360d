import pytest

import dreamlab
from tests.support.judge import all_in_one
from tests.support.replays import daily

DAYS = [[f"Locker {day}{n} holds ropes" for n in range(6)] for day in range(1, 5)]


@pytest.fixture
def bot(lab, bot, server):
    server.play(all_in_one())
    return daily(bot, *DAYS)


@pytest.fixture
def recipes(lab):
    """They keep so many of each night's six facts."""
    return {f"keep{n}": lab.recipe().change(prompt=f"Keep {n} .") for n in (2, 6)}


@pytest.fixture
def run(lab, bot, recipes):
    return lab.experiment(bot.compare(recipes).experiment_id)


@pytest.fixture
def there(tmp_path):
    """Another workspace, with a bot of the same name whose messages have the same ids."""
    lab = dreamlab.Lab(tmp_path / "far" / "lab", timezone="Pacific/Kiritimati")
    daily(lab.add_bot("ada"), "Likes oolong tea", "Owns a red canoe")
    return lab


@pytest.fixture
def file(tmp_path):
    return tmp_path / "experiment.zip"
