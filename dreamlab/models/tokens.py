"""A token count that needs no tokenizer."""

import re

# Taking a word's space along, and never backtracking, only makes it faster.
_PIECE = re.compile(r" ?+[A-Z]?+[a-z]{1,5}+|\S|\s{2,8}|\n")


def estimate_tokens(text: str) -> int:
    """Errs high, most of all outside English: Ollama cuts an overlong prompt without a word."""
    multibyte = len(text.encode(errors="replace")) - len(text)
    return _PIECE.subn("", text)[1] + multibyte
