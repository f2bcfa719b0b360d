"""A message, cut down to the clauses that its writer asserts in their own voice."""

import re
from collections.abc import Iterator

from dreamlab.memory.wording import spelled_out

# A longer message is nearly always a task's specification, or pasted.
_LONGEST_MESSAGE = 1000


def any_of(phrases: str) -> str:
    """A pattern for any one of the comma-separated phrases, as whole words."""
    choices = (" ".join(phrase.split()) for phrase in re.split(r",\s", phrases))
    return rf"\b(?:{'|'.join(choices)})(?!\w)"


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# In a game, or in a text to be worked on, "I" is somebody else.
_OTHER_VOICE = pattern(
    any_of("""pretend, imagine, suppose, role-?play, act as, you are an?, hypothetically,
    let['’]s say, translate, proofread, rewrite, rephrase, paraphrase, grammar, sentences?, poem,
    story, essay, lyrics, kidding, joking, jk""")
)
# Nothing tells where quoted or pasted text ends, so the rest of the message goes with it.
_PASTE = re.compile(r"```|~~~|[\"“«<{\[]|(?<!\w)['‘]|:(?!\S)|^(?:[>#|\t]| {4}|---)", re.MULTILINE)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z][a-z]\.)(?<!\.\w\.)\s+|\n(?![a-z])")
_UNASSERTED = pattern(
    any_of("""if, unless, whether, wish, maybe, perhaps, might, said, says, told, claims, thinks,
    not true, for example, e\\.g""")
)
# "At work, I use Windows" holds only with its opening.
_QUALIFIED = pattern(any_of("in, at, on, for, with, when, whenever, while, once, before, after"))
# What follows these leaves what came before them true.
_BREAK = pattern(
    r"; | ?[—–] ?| --? |,? because |, (?:so|since) |, which .*"
    r"|(?:,? (?:and|but|so)|,) (?=(?:i|we|my) )|, (?=(?:can|could) you |what |how )"
)
_CHATTER = any_of("""btw, by the way, fyi, also, oh, ok, okay, well, yes, no(?=,), hi, hey, hello,
    and, actually, anyway, honestly, personally, please, thanks""")
_AROUND = pattern(rf"^(?:{_CHATTER},? )+|(?:,? (?:{_CHATTER}|too|though))+$")
_EMPHASIS = pattern(r"\b(i am|i|we|do not)(?: (?:really|actually|also|still|just|much|now))+(?= )")


def clauses(message: str) -> Iterator[str]:
    if len(message) > _LONGEST_MESSAGE or _OTHER_VOICE.search(message):
        return
    own, *pasted = _PASTE.split(message, maxsplit=1)
    sentences = _SENTENCE_END.split(own)
    # The last one runs on into the pasted text.
    for typed in sentences[:-1] if pasted else sentences:
        sentence = spelled_out(" ".join(typed.split()))
        if _UNASSERTED.search(sentence) or _QUALIFIED.match(_AROUND.sub("", sentence)):
            continue
        parts = _BREAK.split(sentence.rstrip(".!"))
        for part in parts[:-1] if "?" in sentence else parts:
            yield _EMPHASIS.sub(r"\1", _AROUND.sub("", part))
