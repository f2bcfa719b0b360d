import pytest

from tests.support.judge import all_in_one
from tests.support.replays import daily

DAYS = [[f"Locker {day}{n} holds ropes" for n in range(6)] for day in range(1, 5)]


@pytest.fixture
def bot(bot, server):
    server.play(all_in_one())
    return daily(bot, *DAYS)


@pytest.fixture
def keeping(lab):
    """Recipes that keep so many of each night's six facts."""
    return lambda *numbers: {f"keep{n}": lab.recipe().change(prompt=f"Keep {n} .") for n in numbers}
