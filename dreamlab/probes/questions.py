"""The questions of LoCoMo and LongMemEval as probes. The answer is the fact."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from dreamlab.errors import InputError
from dreamlab.formats.io.source import ANY_JSON, Source
from dreamlab.probes.probe import Probe

# Multi-hop and single-hop. The rest ask for dates or guesses, or have no answer.
_LOCOMO_CATEGORIES = ("1", "4")
_SESSION = re.compile(r"D:?(\d{1,9}):")


def read(source: Source) -> list[Probe] | None:
    """None for a file that is neither. Each probe goes to the bot that has its conversation."""
    first = source.objects[0]
    if "qa" not in first and "haystack_sessions" not in first:
        return None
    of_item = _locomo if "qa" in first else _longmemeval
    probes: list[Probe] = []
    uses: Counter[str] = Counter()
    for line, item in source.records(ANY_JSON):
        try:
            found = [probe for probe in of_item(item) if probe.phrasings[0].strip()]
        except (LookupError, TypeError, AttributeError, ValueError) as fault:
            raise InputError(
                f"{source.path}, line {line}: a question is incomplete ({fault!r})."
            ) from None
        for probe in found:
            uses[key := probe.name.casefold()] += 1
            probes.append(
                probe if uses[key] == 1 else replace(probe, name=f"{probe.name} ({uses[key]})")
            )
    return probes


def _locomo(item: dict[str, Any]) -> Iterator[Probe]:
    for qa in item["qa"]:
        if str(qa["category"]) in _LOCOMO_CATEGORIES:
            # An answer is whole only once the last of its evidence has been said.
            sessions = [int(number) for number in _SESSION.findall(" ".join(qa["evidence"]))]
            talk = f"{item['sample_id']}/session_{max(sessions, default=1)}"
            yield Probe(qa["question"].strip(), (str(qa["answer"]),), conversation=talk)


def _longmemeval(item: dict[str, Any]) -> Iterator[Probe]:
    history = str(item["question_id"])
    dates = dict(zip(item["haystack_session_ids"], item["haystack_dates"], strict=True))
    sessions = [each for each in item["answer_session_ids"] if each in dates]
    if sessions and not history.endswith("_abs"):
        talk = f"{history}/{max(sessions, key=dates.__getitem__)}"
        yield Probe(item["question"].strip(), (str(item["answer"]),), conversation=talk)
