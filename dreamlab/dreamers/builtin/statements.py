"""The few shapes of clause that state something lasting, and how each reads as an entry."""

import re
from functools import lru_cache

from dreamlab.dreamers.builtin.clauses import any_of, pattern
from dreamlab.memory.wording import content_words, third_person
from dreamlab.records import Kind

_MOST_WORDS = 16

_OFTEN = any_of("always, never, usually, mostly, only, do not, no longer")
_LIKE = any_of("like, love, enjoy, hate, dislike")
_DAYS = r"\b(?:mon|tues|wednes|thurs|fri|satur|sun)days\b"
_COUNT = any_of("an?, one, two, three, four, five")
_NAME = r"(?-i:[A-Z][^\W\d_]+(?:,? [A-Z][^\W\d_]+|-[^\W\d_]+){0,3})"
# A kind of thing. "The blue one" and "your plan" are things in this conversation.
_PARTICULAR = any_of("an?, my, our, some, any, all, how, what, when, where, for, in, to be")
_GENERIC = rf"(?!{_PARTICULAR}|.*\bthe\b)\w.*"
_FAMILY = any_of("""dogs?, cats?, wife, husband, partner, sons?, daughters?, kids?, children,
    sisters?, brothers?""")
_TRAIT = any_of("vegan, vegetarian, diabetic, dyslexic, colou?r-?blind, left-handed, retired")
_PRACTICE = any_of("""use, run, write, test, lint, format, commit, push, merge, rebase, squash,
    deploy, release, answer, reply, respond, ask, suggest, mock""")
_PASTIME = any_of("work, meet, swim, cycle, train, play, cook, teach, study, volunteer, go")

_ROUTINE = rf"(?:{_PRACTICE}|{_PASTIME}).* (?:on {_DAYS}.*|every (?:day|week|morning|evening))"
_HABIT = (
    rf"(?:{_OFTEN} )?(?:(?:prefer|use|{_PRACTICE} with) {_GENERIC}|{_ROUTINE})"
    rf"|(?:always|never) {_PRACTICE} {_GENERIC}"
)
_ABOUT_SELF = pattern(
    rf"i ({_HABIT}|(?:{_OFTEN} )?(?:{_LIKE} (?!.*\d){_GENERIC}|(?:eat|drink) {_GENERIC})"
    rf"|(?:live in|am from|moved to|grew up in|work (?:at|for)|speak) {_NAME}|work as an? .+"
    rf"|am (?:not |no longer )?(?:(?:an? )?{_TRAIT}|allergic to {_GENERIC})"
    rf"|have {_COUNT} {_FAMILY}(?: (?:named|called) {_NAME})?)"
)
_ABOUT_OWN = pattern(
    rf"my ((?:name|{_FAMILY}'s name) is {_NAME}|favou?rite \w+(?: \w+)? is {_GENERIC})"
)
_ABOUT_TEAM = pattern(rf"we ({_HABIT})")
_STANDING = any_of("from now on, going forward")
_INSTRUCTION = pattern(
    rf"{_STANDING},? (?:please )?((?:{_OFTEN} )?(?:{_PRACTICE}|keep|call) .+)"
    rf"|((?:always|never) {_PRACTICE} .+"
    r"|(?:never|do not|stop) .+ without asking(?: me)?(?: first)?)"
)
_OPENING = pattern(rf"^(?:i|we|{_STANDING},?) ")
# Without the conversation these mean nothing, or they tie the clause to the moment.
_DEPENDENT = pattern(
    any_of(r"""it, its, this, that, these, those, they, them, he, she, him, her, here, there, you,
    your, i, we, ones?$, either, neither, both, same, other, former, latter, first(?!$), second,
    last, above, below, options?, versions?, variants?, approach(?:es)?, ideas?, (?-i:[A-Z])$,
    something, anything, stuff, etc, today, tonight, tomorrow, yesterday, (?:for|right) now,
    at the moment, again, yet, but, then, (?:better|best|more|less|to|us)$, errors?, fails?""")
    # So do code, a numbered choice, and a second clause that no rule has understood.
    + r"| and \S+ \S|[?…()=]|\.\.|(?:prefer|use) [#v]?\d+\b|,(?! not )(?! (?-i:[A-Z]))"
)
_SECOND_VERB = pattern(rf" and (?=(?:{_OFTEN} )?(?:{_LIKE}|prefer|use|live|work|have|am) )")
_VERB = pattern(r"^((?:(?:always|never|usually|mostly|only|no longer) )?)(?!moved|grew)(\w+)")
_OWN_WORDS = {"my": "their", "our": "their", "me": "them", "us": "them", "myself": "themselves"}

# A person has one of each, so a new value takes the place of the old.
_ONE_VALUED = pattern(
    rf"(.*?\b(?:lives in|works at|name is)) {_NAME}"
    r"|(.*?\b(?:works as|favou?rite .+? is))(?: \S+){1,3}"
)
_VARIABLE = pattern(rf"{_DAYS}|{_COUNT}|{any_of('not, never, always, no longer')}")
_ANY_LIKING = pattern(any_of("likes?, loves?, enjoys?, hates?, dislikes?"))


def statements(clause: str, speaker: str, to_assistant: bool) -> list[tuple[str, Kind]]:
    """The entries that the clause makes. `to_assistant`: a bot is listening."""
    first, *others = _SECOND_VERB.split(clause) if clause[:2].lower() == "i " else [clause]
    parts = (first, *(f"I {other}" for other in others))
    found = (_statement(part, speaker, to_assistant) for part in parts)
    return [each for each in found if each]


@lru_cache(maxsize=1024)
def topic(entry: str) -> frozenset[str]:
    """What an entry is about. Of two on one topic, the later repeats or overturns the earlier."""
    if found := _ONE_VALUED.fullmatch(entry):
        return frozenset([(found[1] or found[2]).casefold()])
    return frozenset(content_words(_ANY_LIKING.sub("like", _VARIABLE.sub("", entry))))


def _statement(clause: str, speaker: str, to_assistant: bool) -> tuple[str, Kind] | None:
    clause = re.sub(r"(?<!right)(?<!for) (?:now|these days|any ?more)(?: instead.*)?$", "", clause)
    if clause.count(" ") >= _MOST_WORDS or _DEPENDENT.search(_OPENING.sub("", clause)):
        return None
    if found := _ABOUT_SELF.fullmatch(clause):
        return _about(speaker, _conjugated(found[1])), "user"
    if found := _ABOUT_OWN.fullmatch(clause):
        return f"{speaker or 'The user'}'s {_retold(found[1])}", "user"
    if to_assistant and (found := _ABOUT_TEAM.fullmatch(clause)):
        team = f"{speaker}'s team" if speaker else "The team"
        return f"{team} {_conjugated(found[1])}", "project"
    if to_assistant and (found := _INSTRUCTION.fullmatch(clause)):
        order = found[1] or found[2]
        order = (order[0].lower() + order[1:]).removeprefix("do ")
        return _about(speaker, f"wants the assistant to {_retold(order)}"), "feedback"
    return None


def _about(speaker: str, predicate: str) -> str:
    return f"{speaker} {predicate}" if speaker else predicate[0].upper() + predicate[1:]


def _conjugated(predicate: str) -> str:
    """What followed "I", as it follows a name."""
    predicate = re.sub(r"^(prefer .+?) over ", r"\1 to ", predicate)
    return _retold(_VERB.sub(lambda verb: verb[1] + third_person(verb[2].lower()), predicate))


def _retold(words: str) -> str:
    return " ".join(_OWN_WORDS.get(word, word) for word in words.split())
