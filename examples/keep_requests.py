"""A compaction policy that needs no model: it keeps the latest things that the user said."""


def keep_requests(task, model):
    said = [" ".join(each.text.split()) for each in task.messages if each.role == "user"]
    lines = [*task.previous.splitlines(), *(text[: task.options.get("each", 200)] for text in said)]
    while len("\n".join(lines)) > task.limit:
        del lines[0]
    return "\n".join(lines)
