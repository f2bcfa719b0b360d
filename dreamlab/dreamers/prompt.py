"""A task as the messages that a model gets."""

from dreamlab.digest.contents import to_json
from dreamlab.dreamers.task import Task
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.entries import Memory
from dreamlab.models.provider import Json
from dreamlab.templates import render


def opening_messages(task: Task, reply_format: str) -> list[Json]:
    persona, recipe = task.persona, task.recipe
    variables = {
        "bot": persona.name,
        "soul": mask_credentials(persona.soul),
        "skills": {name: mask_credentials(text) for name, text in persona.skills.items()},
        "about_you": mask_credentials(persona.about_you),
        "memory": _listing(task.memory),
        "lengths": ", ".join(f"e{n} {len(entry.text)}" for n, entry in enumerate(task.memory, 1)),
        "used": task.memory.size,
        "cap": task.cap,
        "today": task.digest.clock.date().isoformat(),
        "digest": task.digest.as_json(),
        "present": _present(task),
        "reply_format": reply_format,
    }
    templates, table = (recipe.room, "room.") if persona.room else (recipe, "")
    texts = {
        "system": render(f"{table}prompt", templates.prompt, variables),
        "user": render(f"{table}input", templates.input, variables),
    }
    return [{"role": role, "content": text} for role, text in texts.items() if text.strip()]


def _present(task: Task) -> list[str]:
    """So that a template can leave out what it says of things that are absent."""
    transcripts = task.digest.transcripts
    found = {
        "summaries": any(each.summaries for each in transcripts),
        "proposals": bool(task.digest.proposals),
        "gaps": any(each.gaps for each in transcripts),
        "pinned": any(entry.pinned for entry in task.memory),
        "unstamped": any(not entry.stamp for entry in task.memory),
    }
    return [name for name, is_there in found.items() if is_there]


def _listing(memory: Memory) -> str:
    """Entries are numbered by their place, so that the same memory gives the same request."""
    lines = []
    for number, entry in enumerate(memory.entries, 1):
        under = mask_credentials(entry.under)
        marks = {"under": under, "stamp": entry.stamp, "kind": entry.kind, "pinned": entry.pinned}
        shown = {"id": f"e{number}", "text": mask_credentials(entry.text)}
        lines.append(to_json(shown | {key: mark for key, mark in marks.items() if mark}))
    return "\n".join(lines) or "(empty)"
