"""A task as the messages that a model gets."""

from dreamlab.digest.contents import to_json
from dreamlab.dreamers.task import Task
from dreamlab.memory.credentials import mask_credentials
from dreamlab.memory.entries import Memory
from dreamlab.models.provider import Json
from dreamlab.recipe import Recipe
from dreamlab.templates import render


def opening_messages(recipe: Recipe, task: Task, reply_format: str) -> list[Json]:
    persona = task.persona
    variables = {
        "bot": persona.name,
        "soul": mask_credentials(persona.soul),
        "skills": {name: mask_credentials(text) for name, text in persona.skills.items()},
        "about_you": mask_credentials(persona.about_you),
        "memory": listing(task.memory, entry_refs(task.memory)),
        "used": task.memory.size,
        "cap": task.cap,
        "today": task.digest.clock.date().isoformat(),
        "digest": task.digest.as_json(),
        "reply_format": reply_format,
    }
    texts = {
        "system": render("prompt", recipe.prompt, variables),
        "user": render("input", recipe.input, variables),
    }
    return [{"role": role, "content": text} for role, text in texts.items() if text.strip()]


def entry_refs(memory: Memory) -> dict[int, str]:
    """Entries are numbered by their place, so that the same memory gives the same request."""
    return {entry.id: f"e{number}" for number, entry in enumerate(memory.entries, 1)}


def listing(memory: Memory, refs: dict[int, str]) -> str:
    lines = []
    for entry in memory.entries:
        marks = {"stamp": entry.stamp, "kind": entry.kind, "pinned": entry.pinned}
        shown = {"id": refs[entry.id], "text": mask_credentials(entry.text)}
        lines.append(to_json(shown | {key: mark for key, mark in marks.items() if mark}))
    return "\n".join(lines) or "(empty)"
