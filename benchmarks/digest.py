"""How much of what people typed in real coding sessions reaches the model, night by night."""

import tempfile
from datetime import timedelta
from pathlib import Path

import dreamlab
from benchmarks import PUBLIC_DATA
from benchmarks.table import Row, print_table
from dreamlab.digest.people_first import TYPED_CHARACTERS
from dreamlab.memory.credentials import mask_credentials

CODING = PUBLIC_DATA / "coding"
LEAST_HEARD = 0.97
DREAM_TIME = timedelta(hours=3)


def rows() -> list[Row]:
    with tempfile.TemporaryDirectory() as home:
        results = {recipe: heard(Path(home), CODING, recipe) for recipe in ("standard", "hexbot")}
    return [
        Row(
            f"People's short messages that `{recipe}` reads whole",
            f"{whole} of {total} ({whole / total:.0%}), in at most {size:,} bytes a night",
            *((f"{LEAST_HEARD:.0%}", whole >= LEAST_HEARD * total) if recipe == "standard" else ()),
        )
        for recipe, (whole, total, size) in results.items()
    ]


def heard(home: Path, logs: Path, recipe: str) -> tuple[int, int, int]:
    """The short messages that nightly digests hold whole, all of them, and the largest digest."""
    lab = dreamlab.Lab(home, timezone="UTC")
    lab.import_logs(*logs.iterdir(), bot="coder")
    typed = lab.sql("from messages where role = 'user' and length(text) <= ?", [TYPED_CHARACTERS])
    starts = set((typed["created_at"] - DREAM_TIME).dt.floor("D") + DREAM_TIME)
    digests = [
        lab.bot("coder").digest(since=start, until=start + timedelta(days=1), recipe=recipe)
        for start in starts
    ]
    shown = {message.id: message.text for digest in digests for message in digest.messages}
    whole = sum(shown.get(row.id) == mask_credentials(row.text) for row in typed.itertuples())
    return whole, len(typed), max(digest.size for digest in digests)


if __name__ == "__main__":
    print_table(rows())
