"""Dreamers and policies as a user would write them."""


def parrot(task, model):
    """Remembers every message word for word."""
    return [*task.memory, *(message.text for message in task.digest.messages)]


def asking(task, model):
    return [*task.memory, model.ask(f"Name one fact in {task.digest}")]


def counting(task, model):
    return f"{len(task.messages)} messages went by"


def talk(bot, turns=8, clock=None):
    chat = bot.conversation("long")
    for number in range(turns):
        chat.append([{"role": role, "content": f"Turn {number}"} for role in ("user", "assistant")])
    if clock:
        clock.advance(days=1)
    return chat
