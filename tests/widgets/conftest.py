import pytest

from dreamlab import widgets
from tests.support.panels import Used


@pytest.fixture
def bench(lab, bot):
    return widgets.Bench(lab)


@pytest.fixture
def use(bench):
    """Opens a panel on the shared bench: `use("Digest")`."""
    return lambda name: Used(getattr(widgets, f"{name}Panel")(bench))
