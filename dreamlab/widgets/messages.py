"""Advice that the API logs, for a panel to show."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager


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
