"""The words of a text, and whether two texts say the same."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

from Stemmer import Stemmer

_ARTICLES = {"a", "an", "the"}
_FILLER = {"actually", "also", "basically", "btw", "definitely", "fyi", "honestly", "please"}
_EMPHASIS = {"absolutely", "really", "strongly", "totally", "truly", "very"}
_FREQUENCY = {"always", "never", "usually", "often", "only", "mostly", "still"}
_NO_MEANING = _ARTICLES | _FILLER | _EMPHASIS
_FUNCTION_WORDS = _NO_MEANING | set(
    re.findall(
        r"\w+",
        """about am and are as at be because been being but by can could did do does for from had
        has have he her here him his how i if in into is it its just me my of on or our she should
        so some than that their them then there these they this those to too us user was we were
        what when where which who why will with would you your""",
    )
)
_SAME_WORD = {"am": "is", "do": "does", "have": "has", "prefer": "prefers", "my": "their"}

_MAYBE_CONTRACTED = re.compile(r"\b\w++(?:(?:'\w+)+|(?<=nt)|(?<=cannot))", re.IGNORECASE)
_CONTRACTIONS = [
    (re.compile(pattern, re.IGNORECASE), expansion)
    for pattern, expansion in [
        (r"\b(can)(?:'?t|not)\b", r"\1 not"),
        (r"\b(w)on't\b", r"\1ill not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|would|should|could)n'?t\b", r"\1 not"),
        (r"\b(i)'m\b", r"\1 am"),
        (r"\b(it|that|he|she|there|here|what|who)'s\b", r"\1 is"),
        (r"(?<=\w)'re\b", " are"),
        (r"(?<=\w)'ve\b", " have"),
        (r"(?<=\w)'ll\b", " will"),
        (r"\b(i|we|you|they)'d\b", r"\1 would"),
    ]
]
# Splitting at separators, not matching letters, keeps C++, 3.11, -5 and vowel signs whole.
_SEPARATOR = re.compile(r"[\s\"“”«»`;()\[\]—…、。「」،؛।]+|,(?!\d)|(?<=[^\W\d])-(?=[^\W\d])")
# Chinese and Japanese put no spaces between words, so a character has to stand for one.
_UNSPACED = re.compile(r"([\u3040-\u30ff\u3400-\u9fff])")
_LONGEST_WORD = 40
_REMEMBERED_RUNS = 200_000


class _WordsByRun(dict[str, tuple[str, ...]]):
    """The content words of each run of text between spaces. Few runs make up most of any text."""

    def __missing__(self, run: str) -> tuple[str, ...]:
        words = (word.removesuffix("'s") for word in _words(run))
        found = tuple(
            _stem(each)
            for each in words
            if each not in _FUNCTION_WORDS and any(map(str.isalnum, each))
        )
        if len(self) >= _REMEMBERED_RUNS:
            self.clear()
        if len(run) <= _LONGEST_WORD:
            self[run] = found
        return found


_WORDS_BY_RUN = _WordsByRun()


@lru_cache(maxsize=8192)
def content_words(text: str) -> tuple[str, ...]:
    """The stems of the words that carry meaning, in order. Negations are among them."""
    return tuple(chain.from_iterable(map(_WORDS_BY_RUN.__getitem__, text.split())))


def restates(a: str, b: str) -> bool:
    """Whether the texts differ only in ways that cannot change what they say.

    Contradictions look more alike than paraphrases do, so no measure of overlap will serve: every
    word that may matter has to be the same, and in the same place.
    """
    return _gist(a) == _gist(b)


def spelled_out(text: str) -> str:
    """The text with its English contractions expanded."""
    return _MAYBE_CONTRACTED.sub(_expanded, text.replace("’", "'"))


def third_person(verb: str) -> str:
    """The present-tense verb as it follows "she"."""
    if verb in ("can", "will", "would", "should", "must", "was"):
        return verb
    if irregular := {"am": "is", "are": "is", "have": "has"}.get(verb):
        return irregular
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return f"{verb}es" if verb.endswith(("s", "sh", "ch", "x", "o")) else f"{verb}s"


def _expanded(found: re.Match[str]) -> str:
    word = found[0]
    for contraction, expansion in _CONTRACTIONS:
        word = contraction.sub(expansion, word)
    return word


def _words(text: str) -> list[str]:
    text = _UNSPACED.sub(r" \1 ", spelled_out(unicodedata.normalize("NFKC", text)))
    words = (word.rstrip(".!?:'").lstrip("'‘¿¡") for word in _SEPARATOR.split(text))
    # The options -r and -R are not the same.
    return [w if w.startswith("-") else w.casefold() for w in words if w not in ("", "-", "–")]


def _stem(word: str) -> str:
    if len(word) > _LONGEST_WORD or not (word.isascii() and word.isalpha()):
        return word
    # A stemmer holds state, so threads cannot share one.
    return str(Stemmer("english", maxCacheSize=0).stemWord(word))


@lru_cache(maxsize=8192)
def _gist(text: str) -> tuple[str, ...]:
    words = [_SAME_WORD.get(word, word) for word in _without_subject(_meaningful(_words(text)))]
    if "prefers" in words and "over" in words and "to" not in words:
        words[words.index("over")] = "to"
    return tuple(words) or (text.strip().casefold(),)


def _meaningful(words: list[str]) -> list[str]:
    # In "a few" and "plan A", the "a" is no mere article.
    return [
        word
        for word, following in zip(words, [*words[1:], ""], strict=False)
        if word not in _NO_MEANING or (word == "a" and following in ("few", "little", "", "is"))
    ]


def _without_subject(words: list[str]) -> list[str]:
    """An entry is about the user unless it says otherwise, so "I" and "the user" add nothing."""
    match words:
        case ["user", *rest]:
            return rest
        case ["user's", *rest]:
            return ["their", *rest]
        case ["i", adverb, verb, *rest] if adverb in _FREQUENCY:
            return [adverb, third_person(verb), *rest]
        case ["i", verb, *rest]:
            return [third_person(verb), *rest]
    return words
