"""Which texts hold which probes. A matcher is a function of a task and a model."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from dreamlab import components
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.gateway import Gateway
from dreamlab.models.model import Model
from dreamlab.probes.probe import Probe

WORDS, JUDGE = "words", "judge"


class MatchTask(Struct, frozen=True):
    """A matcher returns `(probe, text)` for each of the `texts` that holds one of the `probes`.

    It may add whether the text holds only a part of it, and then a reason.
    """

    probes: Sequence[Probe]
    texts: Sequence[str]


class Match(NamedTuple):
    # Its name.
    probe: str
    text: str
    partly: bool = False
    reason: str = ""


def match(
    matcher: str, probes: Sequence[Probe], texts: Sequence[str], gateway: Gateway
) -> list[Match]:
    """What the matcher of that name finds, checked."""
    names, known = {probe.name for probe in probes}, set(texts)
    matches = []
    with components.blamed("matcher", matcher):
        task = MatchTask(tuple(probes), tuple(texts))
        for probe, *rest in components.find("matcher", matcher)(task, Model(gateway)):
            found = Match(getattr(probe, "name", probe), *rest)
            if found.probe not in names or found.text not in known:
                raise ValueError("it must return (probe, text) pairs, taken from its task")
            reason = mask_credentials(str(found.reason))
            matches.append(found._replace(partly=bool(found.partly), reason=reason))
    return matches
