"""What an entry claims, read from its text alone, and how two claims bear on each other."""

import re
from functools import lru_cache

from msgspec import Struct

from dreamlab.dreamers.builtin.english import (
    ATTRIBUTE,
    DEED,
    FREQUENCY,
    LANGUAGE,
    NUMBER,
    WEEKDAY,
    any_of,
    pattern,
)
from dreamlab.dreamers.builtin.rephrasing import RIVALS
from dreamlab.memory.wording import content_words, restates, spelled_out

_LONGEST_READ = 400
_VERB = any_of(
    "is, are, has, was, can(?:not)?, does, grew, got, decided, agreed, must, [a-z]+s(?= )"
)
_SUBJECT = re.compile(
    rf"(?i:(?:the )?user(?: |(?='s ))|(?={FREQUENCY}|(?:is|has|does|can|was|grew|got) ))"
    rf"|(?=(?:Prefer|Like|Love|Enjoy|Hate|Dislike|Avoid|Use|Live|Work|Want|Goe|Drive|Eat|Drink)s )"
    # "Joined a choir" has no subject, and "Ahmed joined a choir" has one.
    rf"|(?=(?i:{DEED})|[A-Z]\w+ed (?!{FREQUENCY}|{_VERB}|{DEED}|\w+ed ))"
    rf"|((?!The)\w+(?= (?:{DEED}|\w+ed ))|.+?(?= (?:{FREQUENCY}|{_VERB}))) "
)
_WANTS = pattern(r"^wants the assistant to ")
_NEGATION = pattern(
    r"^(is )?(?:does not|do not|can not(?! stand)|no longer|used to|never|not|stop) "
)
_LIKES = pattern(r"^(?:likes?|loves?|enjoys?|adores?|is into|is passionate about|is keen on) ")
_DISLIKES = pattern(r"^(?:hates|dislikes|avoids?|can not stand) ")
_CHOOSES = pattern(r"^(?:uses?|using|prefers?|is on|(?:formats|lints|tests) with) ")
_RATHER_THAN = pattern(r",? (?:instead of|rather than|and not|but not|not|never) ")
_PREFERRED_TO = pattern(r"^(prefers? (?!to ).+?) (?:to|over) ")
_SCOPE = pattern(r" (?:for|in|at|on|when|with) ")
_QUANTITY = pattern(rf"{NUMBER}|\b{WEEKDAY}s?\b")
_DETAIL = pattern(
    rf",? {any_of('named, called, and, for, with, since, to, over, not, instead, in')}"
)
# A person has one of each, so a new value ends the old.
_SLOTS = {
    "home": pattern(r"(?:lives|is based) in "),
    "employer": pattern(r"(?:works|is an?)(?: [\w-]+){0,4}? at (?!night|home|\d)|works for "),
    "job": pattern(r"works as "),
    "name": pattern(r"goes by "),
    "age": pattern(r"is \d+(?: years old)?$"),
    "diet": pattern(r"is (?:an? )?(?:vegan|vegetarian|pescatarian)\b"),
    "status": pattern(r"is (?:married|single|engaged|divorced|widowed)\b"),
    "car": pattern(r"drives an? "),
    "language": pattern(rf"(?:answer|reply|respond) (?:to them )?in {LANGUAGE}"),
}
_OCCUPATION = pattern(r"works as |is an? (?:\w+ )?(?:\w+(?:er|or|ist)|nurse|student|dev|chef)$")
_ONE_VALUED = pattern(rf"(?:{ATTRIBUTE}|manager|boss|doctor|dentist|lead|standup)$")


class Claim(Struct, frozen=True):
    text: str
    subject: tuple[str, ...]
    predicate: str
    # The predicate without its numbers and weekdays.
    uncounted: str
    # "like", "choose", or the stem of any other verb.
    relation: str
    affirmed: tuple[str, ...]
    denied: tuple[str, ...]
    # The words after "for", "in" and the like, which narrow where a choice applies.
    scope: tuple[str, ...]
    slots: frozenset[str]
    rivals: frozenset[int]


@lru_cache(maxsize=4096)
def claim(text: str) -> Claim:
    plain = spelled_out(text[:_LONGEST_READ]).rstrip(".")
    found = _SUBJECT.match(plain)
    if found and plain[found.end() :].startswith("'s "):
        plain = "Their" + plain[found.end() + 2 :]
        found = _SUBJECT.match(plain)
    subject = (found[1] or "") if found else ""
    predicate = plain[found.end() if found else 0 :].lower()
    core = re.sub(r"^(?:always|usually|mostly|mainly|only) ", "", _WANTS.sub("", predicate))
    relation, affirmed, denied = _stance(core)
    slots = {name for name, opening in _SLOTS.items() if opening.match(core)}
    if affirmed and _ONE_VALUED.search(subject) and core.startswith(("is ", "are ")):
        slots.add("value")
    return Claim(
        text,
        # A speaker called Will must not vanish as a function word.
        tuple(subject.lower().removeprefix("the ").removeprefix("their ").split()),
        predicate,
        _QUANTITY.sub("#", predicate),
        relation,
        content_words(_SCOPE.split(affirmed)[0] if relation == "choose" else affirmed),
        content_words(_SCOPE.split(denied)[0] if relation == "choose" else denied),
        content_words(" ".join(_SCOPE.split(core)[1:])) if relation == "choose" else (),
        frozenset(slots),
        frozenset(n for n, rivals in enumerate(RIVALS) if rivals.search(affirmed)),
    )


def _stance(predicate: str) -> tuple[str, str, str]:
    """The relation, what it is said to hold for, and what it is said not to."""
    positive, negated = _NEGATION.subn(r"\1", _DISLIKES.sub("not like ", predicate))
    positive = _PREFERRED_TO.sub(r"\1, not ", positive)
    if found := _LIKES.match(positive):
        relation, rest = "like", positive[found.end() :]
    elif found := _CHOOSES.match(positive):
        relation, rest = "choose", positive[found.end() :]
    else:
        verb, _, rest = positive.partition(" ")
        relation = {"has": "have", "goes": "go"}.get(verb) or "".join(content_words(verb)) or verb
    if negated:
        return relation, "", rest
    affirmed, *denied = _RATHER_THAN.split(rest, maxsplit=1)
    return relation, affirmed, "".join(denied)


def covers(fuller: Claim, other: Claim) -> bool:
    """Whether `fuller` says all that `other` does."""
    if restates(fuller.text, other.text):
        return True
    if fuller.subject != other.subject or not _related(fuller, other):
        return False
    if fuller.predicate.startswith(other.predicate) and other.affirmed:
        return bool(_DETAIL.match(fuller.predicate, len(other.predicate))) or (
            fuller.predicate == other.predicate
        )
    # Other verbs hang on words like "before" and "from", which only `restates` weighs.
    return (
        fuller.relation == other.relation
        and fuller.relation in ("like", "choose")
        and (fuller.affirmed, fuller.scope) == (other.affirmed, other.scope)
        and other.denied in ((), fuller.denied)
        and bool(other.affirmed or other.denied)
    )


def ends(new: Claim, old: Claim, told_as_change: bool) -> bool:
    """Whether `old` cannot be true any more."""
    conflict = _same_subject(new, old) and _conflict(new, old, told_as_change)
    return conflict and not (covers(new, old) or covers(old, new))


def _conflict(new: Claim, old: Claim, told_as_change: bool) -> bool:
    if new.slots & old.slots:
        return not _within(new.affirmed, old.affirmed)
    if told_as_change and _OCCUPATION.match(new.predicate) and _OCCUPATION.match(old.predicate):
        return True
    if not _related(new, old) or (new.scope and old.scope and new.scope != old.scope):
        return False
    if _reverses(new, old) or _recounts(new, old):
        return True
    same_job = new.rivals & old.rivals or (new.scope and new.scope == old.scope)
    is_switch = told_as_change or (new.rivals and "prefers" in new.predicate[:8])
    choices = new.relation == old.relation == "choose" and new.affirmed != old.affirmed
    return bool(choices and same_job and is_switch and new.affirmed and old.affirmed)


def _same_subject(new: Claim, old: Claim) -> bool:
    """With one user, "I use", "we use" and "the project uses" speak of the same choice."""
    shared = ((), ("team",), ("project",), ("repo",))
    choices = new.relation == old.relation == "choose"
    return new.subject == old.subject or (
        choices and new.subject in shared and old.subject in shared
    )


def _related(a: Claim, b: Claim) -> bool:
    return a.relation == b.relation or {a.relation, b.relation} == {"like", "choose"}


def _reverses(new: Claim, old: Claim) -> bool:
    # To prefer tea to coffee is not to stop liking coffee.
    if new.relation != old.relation and (new.affirmed if new.denied else old.affirmed):
        return False
    if new.scope and not old.scope and not new.affirmed:
        return False
    taken_back = bool(old.denied) and old.denied == new.affirmed
    if not new.denied and not new.affirmed:
        return bool(old.affirmed)
    return taken_back or _within(new.denied, old.affirmed)


def _recounts(new: Claim, old: Claim) -> bool:
    """The same words around another number or weekday, unless they tell of two things."""
    if new.uncounted != old.uncounted or new.predicate == old.predicate:
        return False
    happened = re.match(rf"{DEED}|\w+ed ", new.predicate)
    return not (new.relation == "like" or happened or re.search(r"\b(?:old|aged)\b", new.predicate))


def _within(part: tuple[str, ...], whole: tuple[str, ...]) -> bool:
    return bool(part) and set(part) <= set(whole)
