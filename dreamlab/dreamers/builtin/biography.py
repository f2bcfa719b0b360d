"""A person's background: what they have lived through, pursue, hope for and hold dear.

The same verbs tell of a life and of a day's chores. "I joined a choir" lasts and "I joined the
two tables" does not, so such a verb needs a second sign: a name, a memorable time, or a noun that
belongs to a life. But chores are what an assistant hears. The `news` that people tell each other
needs only to be concrete.
"""

import re
from collections.abc import Callable

from dreamlab.dreamers.builtin.english import (
    DEED,
    PASSING,
    WEEKDAY,
    about,
    any_of,
    capitalized,
    conjugated,
    pattern,
    retold,
    stands_alone,
    substance,
)


def _one_of(nouns: str) -> str:
    """A phrase that ends in one of the nouns, so that "a car wash" is no car."""
    linking = any_of("the, to, with, on, in, at, about, and, up, out, for, of")
    following = any_of("""to, with, on, at, about, and, for, from, as, by, in, near,
        called, named, that, after, last""")
    return rf"(?:(?!{linking})\S+ ){{0,4}}?{nouns}(?=$|,| {following})"


_TITLE = r"[\"“](?-i:[A-Z])"
_NAME = rf"(?:{_TITLE}|(?:the )?(?-i:[A-Z][a-z]+)\b(?!'s| [a-z]+s\b))"
_ARTWORK = any_of("""novels?, books?, memoir, screenplay, poems?, songs?, album, film, movie, show,
    series, piece, blog, podcast, paintings?, sculpture, exhibition""")
_CREATION = _one_of(_ARTWORK)
_BELONGING = _one_of(any_of("house, flat, apartment, car, motorbike, boat, allotment, tattoo"))
_UNDERTAKING = _one_of(
    any_of(r"""business, company, start-?up, shop, (?:\w+ing|online) store, studio, farm, garden,
    restaurant, caf[eé], bakery, charity, non-?profit, career, internship, apprenticeship,
    (?:new|first|dream|\w+-time) job, promotion, scholarship, degree, diploma, phd, thesis, exams?,
    school, college, university, courses?, lessons, (?:\w+ing|\w+ry|art|music|evening) class(?:es)?,
    club, society, league, (?:\w+ing|support|community|local) group, (?:\w+ball|sports|quiz) team,
    band, choir, gym, church, union, army, marathon, race, tournament, competition, championship,
    award, medal, surgery, therapy, family""")
)
_LANDMARK = any_of(r"""last (?:year|spring|summer|autumn|fall|winter), years? ago, in (?:19|20)\d\d,
    as a (?:kid|child|teen|teenager|student), when (?:i|we) (?:was|were) (?:a|young\w*|little|\d+),
    for the first time, growing up, at (?:the )?age, in (?:high )?school,
    (?:in|at) (?:college|uni|university)""")
_COMMITMENT = any_of("learning, studying, teaching, coaching, mentoring, volunteering, taking up")
_PASTIME = any_of(f"""{_COMMITMENT}, playing, practi[cs]ing, painting, drawing, gardening, dancing,
    singing, hiking, swimming, cycling, climbing, baking, knitting, meditating, getting into""")
_PAST = rf"(?:{DEED}|\w+ed\b)"

_EXPERIENCES = [
    rf"{_PAST} (?!when|a (?:blast|\w+ time))\S.* {_LANDMARK}",
    r"used to (?!be able|think|get|have to)\w+ \S",
    r"(?:founded|took up|competed in|enrolled (?:in|at)|volunteered (?:at|with|for)) \S",
    r"(?:got|was) (?:promoted|engaged|divorced|diagnosed|elected|hired|laid off|accepted)\b",
    rf"won (?:(?:the )?{_UNDERTAKING}|(?:an?|my|our|first|second|third) \S)",
    r"(?:started|began|opened|launched|joined|finished|completed|passed|got|landed|earned|ran|"
    rf"received|quit|(?:signed up|applied) (?:for|to)) {_UNDERTAKING}",
    rf"(?:bought|got) {_BELONGING}",
    rf"(?:wrote|published|recorded|launched|started|finished)(?: \w+ing)? {_CREATION}",
    rf"(?:started|began) (?:{_PASTIME}|taking {_UNDERTAKING}|doing \w+$)",
    r"(?:painted|composed|knitted|sculpted) (?:an?|my) ",
    rf"(?:loved|enjoyed|read|watched|played|visited|toured)(?: \w+ing)? {_NAME}",
    rf"{_PAST} .*{_ARTWORK},? (?:called |titled )?{_TITLE}",
    rf"(?:travell?ed|flew|{_PAST} (?:on |from )?an? (?:\w+ )*(?:trip|holiday)) to {_NAME}",
    rf"(?:went \w+ing (?:in|at)|have (?:only )?been (?:only )?to) {_NAME}",
]
_PURSUITS = [
    rf"(?:am {_COMMITMENT}|have been {_PASTIME}) (?!with|around|how|that|so|a lot|a ton)\S",
    rf"(?:am|have been) (?:reading|watching|playing) (?:{_NAME}|.*{_ARTWORK}.* {_TITLE})",
    r"(?:am|have been) (?:starting|opening|launching|running|building|growing|expanding|writing|"
    r"taking|doing|pursuing|researching|considering|looking into|working on) "
    rf"(?:{_UNDERTAKING}|{_CREATION})",
    r"am (?:thinking (?:of|about)|considering) (?:becoming|working (?:as|in|with)|studying) ",
    r"(?:want|hope|plan|aim|decided|would love|am (?:planning|hoping|aiming)) to "
    rf"(?:become an? |(?:start|open|build|run|pursue) {_UNDERTAKING}|write {_CREATION}"
    rf"|visit {_NAME})",
    r"(?:love|enjoy) \w+ing|(?:dream (?:of|about)|believe in|have always (?:wanted|dreamed)) \S",
]
_BACKGROUND = pattern("|".join(_EXPERIENCES + _PURSUITS))
_VENTURE = any_of("""joined, started, began, launched, opened, founded, organi[sz]ed, hosted,
    volunteered, applied, signed, passed, won, received, earned, adopted, built, designed, created,
    developed, wrote, published, finished, learned(?! that), discovered, teamed up, performed,
    competed, travell?ed, (?:made|got|bought)(?= (?:an?|my|our) )""")
_PREOCCUPATION = any_of("""working on, looking into, researching, learning, studying, reading,
    making, building, creating, designing, organi[sz]ing, putting together, hosting, offering,
    expanding, training, practi[cs]ing, trying out, experimenting, exploring, collecting,
    playing, watching, raising""")
_NEWS = pattern(rf"(?:(?:have )?{_VENTURE}|(?:am|have been) {_PREOCCUPATION}) (.+)")
_HELD_DEAR = pattern(
    rf"(?:{_TITLE}[^,]{{1,50}}?|{_PASTIME}(?: [\w'-]+){{0,4}}?|reading|running|writing|cooking) "
    r"(?:(?:helps|lets|gives|brings|keeps) me \S|means (?:\w+ ){1,2}to me$|is (?:\w+ )?my \S)"
)

# The stamp tells when, and "last week" would soon be false.
_RECENTLY = pattern(
    ",? ?"
    + any_of(f"""recently, lately, yesterday, the other day,
        (?:a \\w+ (?:of )?|\\w+ )(?:day|week|month)s? ago,
        (?:last|this past) (?:week|weekend|month|{WEEKDAY}|mon|tues?|wed|thu(?:rs)?|fri|sat|sun)""")
)
# A visit or a film is worth keeping as a taste, but not as the news of a day.
_OUTING = pattern(r"(?=.*\byesterday).*\b(?:visited|watched|played|read)\b")
_POINTED_AT = pattern(
    rf"^({_PAST}|am \w+ing) (?:this|that) (?!(?:one|is|after|for|in|to|with|at|on|when)\b)(?=(\w))"
)
_AFTERTHOUGHT = pattern(r",| (?:and|that|which|after)\b|(?<!ing)(?<!ed) to ")
_LONGEST = 120


def background(clause: str, speaker: str) -> str | None:
    """The entry that the clause makes, if it tells of its speaker's background."""
    if _OUTING.match(clause):
        return None
    text = _RECENTLY.sub("", clause).strip(", ")
    if _HELD_DEAR.match(text) and _lasts(text):
        who = speaker or "the user"
        named = re.sub(r"\bm[ey]\b", lambda m: who if m[0] == "me" else f"{who}'s", text, count=1)
        return capitalized(retold(named))
    return _entry(text, speaker, _BACKGROUND.match)


def news(clause: str, speaker: str) -> str | None:
    """The entry that the clause makes, if it tells what its speaker has taken on or achieved."""
    return _entry(_RECENTLY.sub("", clause).strip(", "), speaker, _is_news)


def _is_news(predicate: str) -> bool:
    found = _NEWS.match(predicate)
    return bool(found and len(substance(found[1])) > 1)


def _entry(clause: str, speaker: str, is_telling: Callable[[str], object]) -> str | None:
    subject, _, predicate = clause.partition(" ")
    if subject.lower() not in ("i", "we") or PASSING.search(predicate):
        return None
    predicate = _POINTED_AT.sub(_indefinite, re.sub(r"^are ", "am ", predicate))
    for told in _shortenings(predicate):
        if len(told) <= _LONGEST and is_telling(told) and _lasts(told):
            return about(speaker, retold(told if re.match(_PAST, told) else conjugated(told)))
    return None


def _indefinite(found: re.Match[str]) -> str:
    """Whoever joined "this choir" joined a choir."""
    return f"{found[1]} {'an' if found[2] in 'aeiou' else 'a'} "


def _shortenings(predicate: str) -> list[str]:
    """Longest first: what is added on may lean on the chat, while the start stands alone."""
    cuts = [found.start() for found in _AFTERTHOUGHT.finditer(predicate)]
    return [predicate, *(predicate[:cut] for cut in reversed(cuts))]


def _lasts(text: str) -> bool:
    return stands_alone(text) and not PASSING.search(text)
