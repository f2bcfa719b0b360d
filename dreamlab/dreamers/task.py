"""What every dreamer is given, and what it gives back."""

from msgspec import Struct

from dreamlab.digest.contents import Digest
from dreamlab.memory.edits import Edit, apply_edits
from dreamlab.memory.entries import Memory, month_of
from dreamlab.records import Persona, Verdict


class Task(Struct, frozen=True):
    persona: Persona
    memory: Memory
    cap: int
    digest: Digest

    @property
    def source_ids(self) -> dict[str, int]:
        return {name: source.id for name, source in self.digest.sources.items()}

    @property
    def months(self) -> dict[int, str]:
        """Of everything that an edit may cite."""
        return {each.id: f"{each.day:%Y-%m}".zfill(7) for each in self.digest.sources.values()}

    @property
    def limit(self) -> int:
        """The size that is enforced. A memory that is over its cap already may stay as large."""
        return max(self.cap, self.memory.size)

    def after(self, edits: tuple[Edit, ...]) -> tuple[Memory, tuple[Edit, ...]]:
        """The memory that these edits would leave, and each edit with its ruling."""
        return apply_edits(self.memory, edits, self.months, month_of(self.digest.clock))


class Answer(Struct, frozen=True):
    """Edits that fit the cap. A proposal without a verdict counts as ignored."""

    edits: tuple[Edit, ...]
    summary: str
    verdicts: tuple[Verdict, ...] = ()
    # A whole new memory, in place of edits.
    rewrite: Memory | None = None
