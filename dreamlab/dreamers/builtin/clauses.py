"""A message, cut down to the clauses that its writer asserts in their own voice."""

import re
from collections.abc import Iterator

from msgspec import Struct

from dreamlab.dreamers.builtin.english import (
    FREQUENCY,
    HABIT,
    INFINITIVE,
    LIKING,
    any_of,
    lowered,
    pattern,
    stands_alone,
)
from dreamlab.memory.credentials import MASK
from dreamlab.memory.wording import spelled_out

# No pattern sees more than a sentence or a line's end, which keeps the work linear.
_LONGEST_SENTENCE = 400

_NOT_PROSE = re.compile(r"\s*(?:[>$#|{}@+]|//|/\*|-- )|\t| {4}")
_PASTE_STARTS = pattern(r"\s*(?:<[a-z]|-{3,}|\"{3}|(?:from|subject): |dear \w|traceback )")
_PASTE_CUE = any_of("""here is, here are, this, following, below, wrote, writes, said, says, sent,
    reads, translate, proofread, rewrite, summari[sz]e, draft, email, message, letter, text, output,
    error, logs?, example, review, bio, post, essay, story""")
_ANNOUNCES_PASTE = pattern(rf"{_PASTE_CUE}[^:]{{0,60}}:(?: |$)")
_ANNOUNCES_FACTS = pattern(any_of("remember, about me, about myself, rules?, preferences?"))
_MAKE_BELIEVE = pattern(
    any_of("""pretend, imagine, (?<!i )suppose, role-?play, hypothetically, let['’]s say,
        in character, write (?:me )?a (?:short )?(?:poem|story|song|monologue)""")
)
_TAKEN_BACK = pattern(r"[.!] (?:just kidding|jk|only joking)\b")
_QUOTATION = re.compile(r"[\"“][^\"“”]*[\"”]|(?<!\w)'[^'\n]{1,300}'(?!\w)")
_QUOTED_SPEECH = pattern(rf"{any_of('i, my, we, always, never')}|[.!?] |(?: \S+){{6}}")
_BULLET = re.compile(r"^(?:[-*•]|\d{1,2}[.)]) ")
_SENTENCE_END = re.compile(
    r"(?<=[.!?…])(?<!\b[DM]r\.)(?<!Mrs\.)(?<!e\.g\.)(?<!\bSt\.)(?<!vs\.) |(?<=[.!?][\"”]) "
)
_UNSURE = any_of("""if i, if we, if my, what if, wish, maybe, perhaps, might, someday, one day,
    (?<!have )(?<!i )said, says, told me, claims, thinks, kidding, jk, not true, whether""")
_UNASSERTED = pattern(_UNSURE)

_ASKING = r"(?:can|could|would|will|do) you|(?:what|how|which|where|why) (?:\w+ )?(?:is|are|do|"
_ASKING += r"should|can|would)|(?:can|should) i|any (?:ideas|tips|suggestions|recommendations)"
_NEW_CLAUSE = r"(?:i|we|my|our|please|always|never|do not|it|he|she|they|that is|from now on)\b"
_OWN_VERB = rf"(?:{FREQUENCY} )?(?:do not )?(?:{LIKING}|{HABIT}|am|have) "
_BREAK = pattern(
    rf"; | ?[—–] ?| --? |(?<=\w)- |,? (?:because|'?cause|cuz|so(?! (?:much|many|far))|though) "
    rf"|, (?:but|which|since|and now|what|how|still|will|nothing) | but "
    rf"|, (?=[^\s,]+ (?:is|has to) )|,? (?={_ASKING})|: (?=(?:i|we|my|our)\b)"
    rf"|(?:,? (?:and|but|as|since now)|,) (?={_NEW_CLAUSE})|, (?:and )?(?=\w+ (?:me|us|it|that)\b)"
)
_SHARED_SUBJECT = pattern(rf"(?:,? (?:and|but)|,) (?={_OWN_VERB})(?!\w+ (?:and|every)\b)")
_STANDING = any_of("""from now on, from here on, going forward, in (?:the )?future, as a rule,
    in general, by default, next time, for future reference""")
_NOTED = any_of("""remember(?: that| this)?(?! (?:when|how|the time)), note that, for the record,
    (?:keep|bear) in mind(?: that)?, do not forget(?: that)?,
    (?:decision|(?:house )?rule|reminder|note|convention)(?=:)""")
_CHATTER = any_of("""btw, by the way, fyi, also, oh, ah, ok, okay, so, well, yeah, yep, yup, yes,
    no(?=[,:]), nope, hey, hi, hello, and, but, plus, actually, anyway, honestly, personally, tbh,
    please, pls, thanks, sorry, ugh, hmm, lol, haha, wow, for context, ps, wait,
    heads up, (?:quick |small )?(?:update|correction)(?=[,:]), (?:big|good) news, one more thing,
    again, as you know, like i said, unfortunately, lately, recently, turns out, just(?= remember),
    i (?:have )?(?:already )?told you(?: before)?, i (?:think|guess)(?= i (?:prefer|like))""")
_CHANGED = pattern(
    any_of("now, these days, nowadays, any ?more, instead, switch(?:ed|ing)?, moved, changed")
)
_LEAD_IN = pattern(rf"^(?:(?:{_STANDING}|{_NOTED}|{_CHATTER}|now|these days|nowadays)[,:!]? )+")
_TAIL = any_of("""btw, by the way, fyi, lol, haha, tbh, please, pls, thanks, too, as well, though,
    (?<!right )(?<!for )now, these days, nowadays, just like me, so much, a lot, instead, remember,
    ok""")
_TRAILING = pattern(rf"(?:,? (?:{_TAIL}|{_STANDING})| [:;]-?[()DP]){{1,3}}$")
_PADDING = any_of("""really, actually, also, definitely, absolutely, totally, honestly, just, still,
    currently, recently, finally, truly, strongly, much, super, now, even, kinda, personally, all
    """)
_PADDED = pattern(rf"\b(i|we|i am|we are|i have|we have|i would|do not)(?: {_PADDING})+(?= )")
_MEANT = {"im": "I am", "ive": "I have", "wanna": "want to", "alergic": "allergic"}
_MEANT |= dict.fromkeys(["perfer", "prefere", "preffer", "prefre"], "prefer")
_MEANT |= dict.fromkeys(["fav", "fave"], "favorite")
_TYPED = pattern(any_of(", ".join(_MEANT)))
_SPELLING = [
    (pattern(typed), meant)
    for typed, meant in [
        (r"\bid (?=rather|prefer)", "I would "),
        (r"\bmy name's\b", "my name is"),
        (r"\b(i|we) have got (?!to\b)", r"\1 have "),
        (r"\b(?:could|can|would) you (?:please )?(?=always|never|stop \w+ing|remember that)", ""),
        (r"\*\*|\b(?:just )?so (?:you|u) know,? ", ""),
        (r"\bas (an? [\w -]{3,30}), (?=i )", r"I am \1; "),
        (r" now(?=,? (?:instead|not) )", ""),
    ]
]
# Chat often leaves the subject out. Each group's name is what is missing.
_NO_SUBJECT = pattern(
    r"(?:just |finally )?"
    r"(?=(?P<I>prefer \w|(?:lost my|took|started|finished|joined|won|bought|signed up) )"
    r"|(?P<I_am>allergic to )|(?P<I_have>been (?:\w+ing|(?:only )?to) ))"
)
_FIRST_PERSON = pattern(any_of("i, im, ive, id, me, my, we, our"))


class Clause(Struct, frozen=True):
    text: str
    # Its sentence said that it holds from now on, asked to remember it, or told of a change.
    standing: bool = False
    noted: bool = False
    changed: bool = False


def clauses(message: str, only_personal: bool = False) -> Iterator[Clause]:
    """`only_personal` skips the sentences in which the writer does not figure."""
    for typed in _sentences(message):
        if only_personal and not (_FIRST_PERSON.search(typed) or _NO_SUBJECT.match(typed)):
            continue
        sentence = _respelled(typed)
        if not (MASK in sentence or _UNASSERTED.search(sentence)):
            yield from _clauses_of(sentence)


def _own_lines(message: str) -> Iterator[str]:
    prose = "\n".join(message.replace("~~~", "```").split("```")[::2])
    prose = _TAKEN_BACK.sub(f" {MASK}", prose)
    for line in _QUOTATION.sub(_mask_speech, prose).splitlines():
        if _PASTE_STARTS.match(line):
            return
        if not _NOT_PROSE.match(line):
            yield _BULLET.sub("", " ".join(line.split()))


def _mask_speech(quotation: re.Match[str]) -> str:
    """A quoted title or term stays. Quoted speech takes its sentence with it."""
    text = quotation[0]
    return MASK if len(text) > 60 or _QUOTED_SPEECH.search(text) else text


def _sentences(message: str) -> Iterator[str]:
    for line in _own_lines(message):
        for sentence in _SENTENCE_END.split(line):
            opening = sentence[:_LONGEST_SENTENCE]
            # Nothing tells where pasted text or a game ends, so the rest of the message goes.
            if _MAKE_BELIEVE.search(opening):
                return
            if ":" in opening and _announces_paste(spelled_out(opening)):
                return
            if len(sentence) <= _LONGEST_SENTENCE:
                yield sentence


def _announces_paste(sentence: str) -> bool:
    return bool(_ANNOUNCES_PASTE.search(sentence)) and not _ANNOUNCES_FACTS.search(sentence)


def _respelled(sentence: str) -> str:
    sentence = _TYPED.sub(
        lambda found: _MEANT.get(found[0].lower(), found[0]), spelled_out(sentence)
    )
    if (found := _NO_SUBJECT.match(sentence)) and found.lastgroup:
        sentence = f"{found.lastgroup.replace('_', ' ')} {lowered(sentence[found.end() :])}"
    for typed, meant in _SPELLING:
        sentence = typed.sub(meant, sentence)
    return _PADDED.sub(r"\1", sentence)


def _clauses_of(sentence: str) -> Iterator[Clause]:
    parts = _BREAK.split(sentence.rstrip(".!?… "))
    if "?" in sentence[-3:]:
        parts.pop()
    standing = bool(re.search(_STANDING, sentence, re.IGNORECASE))
    changed = bool(_CHANGED.search(sentence))
    noted = False
    for part in parts:
        # "Remember, ..." is often cut off from what it introduces.
        lead_in = _LEAD_IN.match(f"{part} ")
        noted = noted or bool(lead_in and re.search(_NOTED, lead_in[0], re.IGNORECASE))
        if text := _trimmed(part[lead_in.end() :] if lead_in else part):
            yield from (Clause(one, standing, noted, changed) for one in _one_verb_each(text))
            noted = False


def _trimmed(clause: str) -> str:
    without_emoji = re.sub(r"[\u2600-\u27bf\ufe0f\U0001f000-\U0001faff]", "", clause)
    return _TRAILING.sub("", without_emoji.strip(" ,.!:"))


def _one_verb_each(clause: str) -> list[str]:
    """There are two facts in "I am vegan and live in Leeds", and either may change alone."""
    subject = clause.partition(" ")[0]
    if subject.lower() not in ("i", "we") or INFINITIVE.search(clause):
        return [clause]
    first, *others = _SHARED_SUBJECT.split(clause)
    if others and (first.count(" ") < 2 or not stands_alone(first)):
        return [clause]
    return [first, *(f"{subject} {other}" for other in others)]
