"""Which of LoCoMo's questions a memory can answer, judged by words alone.

Matching words favours extracts over paraphrase, and does not check whom an entry is about.
"""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

from benchmarks import PUBLIC_DATA
from dreamlab.memory.wording import content_words

FOLDER = PUBLIC_DATA / "locomo"
LOCOMO = FOLDER / "locomo5.json"

# Multi-hop and single-hop. The rest ask for dates or guesses, or have no answer.
_CATEGORIES = (1, 4)
# Without a limit, all of memory on one line would match by chance.
LONGEST_ENTRY = 200


class Question(NamedTuple):
    text: str
    answer: str

    def is_answered_by(self, text: str) -> bool:
        wanted = set(content_words(self.answer))
        return bool(wanted) and wanted.issubset(content_words(text))


class Conversation(NamedTuple):
    """`name` is the history that importing the file gives. `turns` are oldest first."""

    name: str
    turns: list[str]
    questions: list[Question]


def conversations() -> list[Conversation]:
    """Each with the questions that one of its turns answers, less those with a wrong answer."""
    audit = json.loads((FOLDER / "wrong_answers.json").read_bytes())
    wrong = {(item["sample_id"], item["qa_index"]) for item in audit}
    found = []
    for sample in json.loads(LOCOMO.read_bytes()):
        name, turns = sample["sample_id"], _turns(sample["conversation"])
        asked = [
            Question(qa["question"], str(qa["answer"]))
            for index, qa in enumerate(sample["qa"])
            if qa["category"] in _CATEGORIES and (name, index) not in wrong
        ]
        answerable = [question for question in asked if any(map(question.is_answered_by, turns))]
        found.append(Conversation(name, turns, answerable))
    return found


def hits(memory_entries: Iterable[str], questions: Iterable[Question]) -> list[Question]:
    """The questions that one short entry answers. Entries are their texts, without stamps."""
    short = [entry for entry in memory_entries if len(entry) <= LONGEST_ENTRY]
    return [question for question in questions if any(map(question.is_answered_by, short))]


def _turns(dialogue: dict[str, Any]) -> list[str]:
    sessions = [key for key in dialogue if key.removeprefix("session_").isdigit()]
    sessions.sort(key=lambda key: int(key.removeprefix("session_")))
    return [turn["text"] for session in sessions for turn in dialogue[session]]
