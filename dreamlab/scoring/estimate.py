"""What judging a replay will take, guessed before there is any entry to judge."""

from collections.abc import Sequence
from math import ceil

from dreamlab.models.estimate import Estimate
from dreamlab.probes import truth
from dreamlab.probes.probe import Probe
from dreamlab.recipe import Recipe
from dreamlab.replay.nights import ReplayInput
from dreamlab.scoring.facts import own_probes
from dreamlab.scoring.judging import CHARACTERS_A_CALL, PROBES_A_CALL

_CHARACTERS_A_TOKEN = 3
_CHARACTERS_AN_ENTRY = 110
_SPEECH_A_PROBE = 700
_WRITTEN_A_NIGHT = 500
_PROMPT_TOKENS = 400
_TOKENS_A_PROBE = 40
_TOKENS_A_FINDING = 25


def add_judging(
    total: Estimate,
    judge: Recipe,
    source: ReplayInput,
    probes: Sequence[Probe],
    unread: int,
    histories: int,
) -> None:
    """`unread` is the speech that has no probes yet. Every memory is taken to fill up."""
    setup = source.setup
    count = len(own_probes(probes, source)) + ceil(unread / _SPEECH_A_PROBE)
    written = total.nights * _WRITTEN_A_NIGHT // histories
    final = min(written, sum(setup.caps) * len(setup.variants) * setup.repeats)
    calls = ceil(final / CHARACTERS_A_CALL) * ceil(count / PROBES_A_CALL)
    calls += ceil((written - final) / CHARACTERS_A_CALL) * ceil(min(2, count / PROBES_A_CALL))
    shown = min(count, PROBES_A_CALL)
    read = min(final, CHARACTERS_A_CALL) // _CHARACTERS_A_TOKEN + shown * _TOKENS_A_PROBE
    total.add(judge.model, calls, _PROMPT_TOKENS + read, shown * _TOKENS_A_FINDING)

    if setup.subject == "dreams" and (entries := ceil(final / _CHARACTERS_AN_ENTRY)):
        calls = ceil(entries / truth.ENTRIES_A_CALL)
        said = min(truth.MOST_CHARACTERS, sum(len(text) + 25 for text in source.speech.values()))
        read = (said + final // calls) // _CHARACTERS_A_TOKEN
        total.add(judge.model, calls, _PROMPT_TOKENS + read, entries // calls * _TOKENS_A_FINDING)
