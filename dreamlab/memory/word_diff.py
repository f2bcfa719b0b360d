"""What changed in a text, word by word."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby

from msgspec import Struct

# Scripts without spaces are compared by character, as is punctuation.
_SINGLE = r"!-/:-@\[-`{-~\u2010-\u2027\u3001-\u30ff\u3400-\u9fff\uff01-\uff9f\U00020000-\U0003ffff"
_TOKEN = re.compile(rf"[{_SINGLE}]|[^\s{_SINGLE}]+")


class Word(Struct, frozen=True):
    """A run of text that either changed or did not."""

    text: str
    changed: bool


def compare_words(old_texts: Sequence[str], new_text: str) -> tuple[list[list[Word]], list[Word]]:
    """The runs of each old text and of the new one, in which a word of any old one is unchanged."""
    new_tokens = _TOKEN.findall(new_text)
    old_runs = []
    inherited: set[int] = set()
    for text in old_texts:
        matcher = SequenceMatcher(None, _TOKEN.findall(text), new_tokens)
        kept: set[int] = set()
        for old, new, size in matcher.get_matching_blocks():
            kept.update(range(old, old + size))
            inherited.update(range(new, new + size))
        old_runs.append(_runs(text, kept))
    return old_runs, _runs(new_text, inherited)


def _runs(text: str, kept: set[int]) -> list[Word]:
    """Split text by the token places in `kept`. Space has changed only amid changed tokens."""
    pieces = []
    done, follows_change = 0, True
    for place, token in enumerate(_TOKEN.finditer(text)):
        changed = place not in kept
        pieces += [(text[done : token.start()], changed and follows_change), (token[0], changed)]
        done, follows_change = token.end(), changed
    pieces.append((text[done:], follows_change))
    runs = groupby((piece for piece in pieces if piece[0]), key=lambda piece: piece[1])
    return [Word("".join(part for part, _ in run), changed) for changed, run in runs]
