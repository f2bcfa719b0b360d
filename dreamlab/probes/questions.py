"""The questions of LoCoMo and LongMemEval as probes. The answer is the fact."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from dreamlab.digest.shortening import head
from dreamlab.errors import InputError
from dreamlab.formats.io.source import ANY_JSON, Source
from dreamlab.probes.probe import Probe

# Multi-hop and single-hop. The rest ask for dates or guesses, or have no answer.
_LOCOMO_CATEGORIES = ("1", "4")
_SESSION = re.compile(r"D:?(\d{1,9}):")
_TURN = re.compile(r"D:?(\d{1,9}):(\d{1,9})")
_QUOTE_CHARACTERS = 120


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
    sessions_of = (
        each for each in item.get("conversation", item).values() if isinstance(each, list)
    )
    turns = {t["dia_id"]: t["text"] for each in sessions_of for t in each if "dia_id" in t}
    for qa in item["qa"]:
        if str(qa["category"]) in _LOCOMO_CATEGORIES:
            # An answer is whole only once the last of its evidence has been said.
            sessions = [int(number) for number in _SESSION.findall(" ".join(qa["evidence"]))]
            talk = f"{item['sample_id']}/session_{max(sessions, default=1)}"
            ids = (f"D{int(a)}:{int(b)}" for a, b in _TURN.findall(" ".join(qa["evidence"])))
            quotes = _quotes(turns[each] for each in ids if each in turns)
            answer = (str(qa["answer"]),)
            yield Probe(qa["question"].strip(), answer, conversation=talk, quotes=quotes)


def _longmemeval(item: dict[str, Any]) -> Iterator[Probe]:
    history = str(item["question_id"])
    dates = dict(zip(item["haystack_session_ids"], item["haystack_dates"], strict=True))
    sessions = [each for each in item["answer_session_ids"] if each in dates]
    if sessions and not history.endswith("_abs"):
        talk = f"{history}/{max(sessions, key=dates.__getitem__)}"
        turns = (turn for session in item["haystack_sessions"] for turn in session)
        quotes = _quotes(turn["content"] for turn in turns if turn.get("has_answer"))
        answer = (str(item["answer"]),)
        yield Probe(item["question"].strip(), answer, conversation=talk, quotes=quotes)


def _quotes(evidence: Iterable[str]) -> tuple[str, ...]:
    """The beginning of each turn is enough to find it among the imported messages."""
    return tuple(head(text.strip(), _QUOTE_CHARACTERS) for text in evidence)
