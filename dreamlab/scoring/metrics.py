"""What can be told of a memory without probes: entries that rest on nothing, and duplicates."""

from collections.abc import Iterator, Mapping, Sequence

from dreamlab.memory.diff import subject
from dreamlab.memory.entries import Memory
from dreamlab.memory.wording import content_words
from dreamlab.store.experiments import Night, Setup

_LEAST_SUPPORT = 0.5
_DUPLICATE = 0.8


def unsupported(
    nights: Sequence[Night], setup: Setup, speech: Mapping[int, str]
) -> Iterator[list[str]]:
    """For each night, the entries that had under half of their words in view when written."""
    persona = setup.persona
    always = [persona.name, persona.soul, persona.about_you, *persona.skills.values()]
    sound = dict.fromkeys((entry.text for entry in setup.start.entries), True)
    for night in nights:
        before, after = night.outcome.before.entries, night.outcome.after.entries
        known = {entry.text for entry in before if entry.text in sound}
        if new := [entry for entry in after if entry.text not in known]:
            read = (speech.get(each, "") for each in night.reading.messages)
            # Rewording an entry that had no support gives it none.
            remembered = (text for text in known if sound[text])
            # The long texts are taken apart last, and only if some entry still lacks support.
            texts = sorted((*always, *read, *night.reading.others, *remembered), key=len)[::-1]
            in_view: set[str] = set()
            for entry in new:
                least = _LEAST_SUPPORT * len(words := subject(entry))
                while texts and len(words & in_view) < least:
                    in_view.update(content_words(texts.pop()))
                sound[entry.text] = len(words & in_view) >= least
        yield [entry.text for entry in after if not sound[entry.text]]


def duplicates(memory: Memory) -> int:
    """How many entries share nearly all their words with an earlier one."""
    words = [subject(entry) for entry in memory.entries]
    return sum(
        any(len(these & those) >= _DUPLICATE * len(these | those) > 0 for those in words[:place])
        for place, these in enumerate(words)
    )
