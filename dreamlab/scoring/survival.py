"""Which probes a compacted context still holds."""

from collections.abc import Iterator, Mapping, Sequence

from dreamlab.compaction.compact import Trial
from dreamlab.probes.probe import Probe
from dreamlab.probes.words import says
from dreamlab.records import Message


def survival(
    probes: Sequence[Probe], messages: Sequence[Message], trials: Mapping[str, Trial]
) -> Iterator[dict[str, object]]:
    """A row for each probe that the conversation holds, with its fate under each policy."""
    for probe in probes:
        if any(says(message.text, probe) for message in messages):
            fates = {policy: _fate(probe, trial) for policy, trial in trials.items()}
            yield {"probe": probe.name, "kind": probe.kind, **fates}


def _fate(probe: Probe, trial: Trial) -> str:
    if any(says(message.text, probe) for message in trial.context.messages):
        return "in a message"
    return "in the summary" if says(trial.context.summary, probe) else "gone"
