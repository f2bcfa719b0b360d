"""What the API says, in the words of the screen."""

import logging
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# The API's messages name flags and arguments, for which a panel has fields.
_WORDS = {
    r"with `model=` or --model": "under Model",
    r"with --bot\b": "under “For the bot”",
    r"with --split\b": "with “A bot for each history” ticked",
    r"max_calls, max_tokens and max_cost must be numbers,": "The budget must be",
    r"(?<![\w-])(max_cost|--max-cost)\b": "the budget",
    r", key '(\w+\.)?memory_cap'": ", memory cap",
    r"(?<![\w'])memory_cap\b": "memory cap",
    r"Expected `int` >= (\d+)": r"Give a whole number, \1 or more",
    r"Expected `int` <= (\d+)": r"Give a whole number, \1 or less",
    r"`until` or `replaced_by`": "“Stale from” or “Or replaced by”",
    r"`until` must be later than `since`": "“Stale from” must be later than “Counts from”",
    r"a probe needs a `text`": "a probe needs its words",
}


def in_screen_words(message: str) -> str:
    for pattern, words in _WORDS.items():
        message = re.sub(pattern, words, message)
    return message


@contextmanager
def collecting(advice: list[str]) -> Iterator[None]:
    """Takes the warnings that this thread logs, which JupyterLab would hide in its log console."""
    thread, log = threading.get_ident(), logging.getLogger("dreamlab")

    def note(record: logging.LogRecord) -> bool:
        if record.thread == thread and record.levelno >= logging.WARNING:
            advice.append(record.getMessage())
        return True

    log.addFilter(note)
    try:
        yield
    finally:
        log.removeFilter(note)
