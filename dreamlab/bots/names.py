"""What may name a bot, a room or a job."""

LONGEST_NAME = 256


def is_name(text: str, longest: int = LONGEST_NAME) -> bool:
    return 0 < len(text) <= longest and text == text.strip() and text.isprintable()


def as_name(text: str) -> str:
    """A label from a file, as one line of printable characters."""
    return " ".join("".join(each if each.isprintable() else " " for each in text).split())
