"""A dreamer in two stages: list the day's facts, then merge them into the memory."""

TEXTS = {"type": "array", "items": {"type": "string"}}


def two_stage(task, model):
    facts = model.ask(f"List the lasting facts about the user in this data:\n{task.digest}")
    merge = f"Merge the new facts into the memory.\n\nMemory:\n{task.memory}\n\nNew facts:\n{facts}"
    memory = model.ask(f"{merge}\n\nUse at most {task.cap} characters.", schema=TEXTS)
    while not task.fits(memory):
        memory.pop()
    return memory
