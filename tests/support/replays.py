"""Histories of several days, and scripted dreamers whose replies follow from the request."""

import json
from datetime import UTC, datetime, timedelta

from tests.support.model_server import digest_of, edits, text_of

FIRST_DAY = datetime(2026, 6, 1, 12, tzinfo=UTC)
FACTS = ["Likes oolong tea", "Owns a red canoe", "Plays the bassoon", "Keeps three hens"]


def day(number, **later):
    """Noon. The dream that reads day n is at 03:00 on June n + 1."""
    return FIRST_DAY + timedelta(days=number - 1, **later)


def daily(bot, *days):
    """Import a conversation `day-n` for each day: a text, a list of texts, or None for silence."""
    logs = [
        {
            "id": f"day-{number}",
            "messages": [
                {"role": "user", "content": text, "timestamp": day(number).isoformat()}
                for text in ([said] if isinstance(said, str) else said)
            ],
        }
        for number, said in enumerate(days, 1)
        if said
    ]
    file = bot._runtime.workspace.home.parent / "days.jsonl"
    file.write_text("\n".join(map(json.dumps, logs)))
    bot.import_logs(file)
    return bot


def day_read(request):
    """The day before the dream's own."""
    return int(text_of(request).split("Today is 2026-06-")[1][:2]) - 1


def speech_of(request):
    return [m["text"] for talk in digest_of(request)["conversations"] for m in talk["messages"]]


def echo(request):
    """Remembers every short message word for word."""
    return edits(*(text for text in speech_of(request) if len(text) < 80))


def echo_but(steps):
    """As `echo`, except after the days that have a step of their own."""

    def answer(request):
        step = steps.get(day_read(request), echo)
        return step(request) if callable(step) else step

    return answer


def texts(memory):
    return [entry.text for entry in memory.entries]


def rows(frame, *columns):
    """With None for whatever is missing."""
    chosen = frame[list(columns)].astype(object)
    return list(chosen.where(chosen.notna(), None).itertuples(index=False, name=None))
