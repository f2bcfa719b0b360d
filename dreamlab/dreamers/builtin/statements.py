"""Which clauses state something that lasts, and how each reads as an entry."""

import re

from dreamlab.dreamers.builtin.biography import background
from dreamlab.dreamers.builtin.clauses import Clause
from dreamlab.dreamers.builtin.english import (
    ATTRIBUTE,
    COMMAND,
    FREQUENCY,
    HABIT,
    LIKING,
    NUMBER,
    OUTPUT,
    PASSING,
    PET,
    PROJECT,
    RECURRING,
    RELATION,
    TEAM_HABIT,
    WEEKDAY,
    about,
    any_of,
    capitalized,
    conjugated,
    is_vague,
    lowered,
    pattern,
    retold,
    retold_order,
    stands_alone,
)
from dreamlab.dreamers.builtin.rephrasing import as_it_stands
from dreamlab.records import Kind

Statement = tuple[str, Kind]

_ADVERBS = rf"(?:{FREQUENCY} )*"
_TRAIT = any_of(r"""allergic, (?:\w+ )?intolerant, vegan, vegetarian, pescatarian, c(?:o)?eliac,
    diabetic, dyslexic, autistic, colou?r-?blind, deaf, (?:left|right)-handed, married, engaged,
    single, divorced, widowed, retired, pregnant, sober, self-employed, gluten[- ]free, fluent in,
    (?:originally )?from, based, new to, (?:afraid|scared|terrified) of, passionate about, keen on,
    interested in, involved (?:in|with), hooked on, good at,
    into, obsessed with, responsible for, in charge of, \d\d(?: years old)?$,
    (?:comfortable|familiar) with, learning (?!that|how|so|a lot|a ton)\w+, studying, training for,
    on (?:an? )?(?:[\w-]+ ){1,2}(?:diet|team), on (?:mac ?os|a mac|linux|windows|ubuntu|arch),
    the (?:\w+ ){0,2}(?:maintainer|owner|lead|founder|cto|ceo), saving (?:up )?for,
    an?(?! (?:bit|little|lot|tad|mess|mix|idiot|moron|fool|few|total|complete|big believer))""")
_MODIFIERS = r"(?:(?!(?:with|for|to|about|(?<!lots )of|my|his|her|the|had|been) )[\w-]+ ){0,4}"
_POSSESSION = rf"{_MODIFIERS}(?:{PET}|{RELATION}|" + any_of(
    """allerg(?:y|ies), intolerance, asthma, diabetes, adhd, dyslexia, arthritis, migraines, degree,
    phd, master's, licen[cs]e, car, bike, house, flat, apartment, garden, allotment, studio, store,
    shop, business, macbook, thinkpad, disease, blood pressure, experience (?:in|with), collection,
    bad (?:knee|back|hip|shoulder), named, called"""
) + ")"  # fmt: skip
_MILESTONE = any_of("grew up, was born, was raised, graduated, majored, studied, got married")

_STATE = pattern(
    rf"{_ADVERBS}(?:am (?:not |no longer )?{_TRAIT}|(?:do not )?have {_POSSESSION}"
    rf"|(?:do not )?(?:{LIKING}|{HABIT}) (?!(?:how|what|when|that|into|out of)\b)\S"
    r"|go (?!missing)\w+ing\b|(?:make|build|brew) my own \S"
    rf"|can not (?:eat|drink|have|drive|swim)\b|(?:do not|no longer) (?:drink|drive|smoke|cook)$"
    rf"|have been (?:\w+ing|married|into|an?|vegan|vegetarian) .*\b(?:since|years?)\b)"
)
_NO_ROUTINE = any_of(rf"""{FREQUENCY}, am, was, had, did, got, went, made, took, will, would,
    should, have (?!an? )\w+, \w+ed, think, thought, hope, guess, know, knew, feel, felt, see, need,
    can, get, mean, forget, wonder, appreciate, do not (?:know|think)""")
_ROUTINE = pattern(rf"{_ADVERBS}(?!{_NO_ROUTINE})[a-z]+ \S")
_PAST_LIFE = pattern(rf"{_MILESTONE} \S")
_SHARED_LIFE = pattern(rf"live |own |have {_POSSESSION}")
_TEAM_RULE = pattern(rf"(?:{FREQUENCY} )+(?:{COMMAND}|{TEAM_HABIT})|(?:do not )?{TEAM_HABIT} \S")
_DECISION = pattern(r"(?:have )?((?:decided|agreed) (?:to|on|that|against) .+)")

_HOLDS = any_of("""lives?, works?, has(?! (?:been|to|just|a (?:cold|fever))), loves?, likes?,
    hates?, prefers?, speaks?, teaches, studies, plays?, uses?, goes to,
    (?:does not|can not) eat""")
_OWN_ATTRIBUTE = pattern(rf"(?:my|our) ((?:[\w'-]+ ){{0,2}}?{ATTRIBUTE} (?:is|are) .+)")
_OWN_KIN = pattern(
    rf"(?:my|our) ((?:\w+ )?(?:{RELATION}|{PET})(?:,? [\w'-]+,?)?? "
    rf"(?:{_HOLDS}|(?:is|are) (?:{_TRAIT}|named|called|{NUMBER}|(?-i:[A-Z]))).*)"
)
_NAMED = pattern(rf"\bmy ({RELATION}|{PET}|home ?town|home country),? (?-i:([A-Z][a-z]+))\b(?!')")
_PROJECT_FACT = pattern(
    rf"(?:our|the|this|my) ((?:[\w-]+ ){{0,2}}{PROJECT} {_ADVERBS}(?:uses|targets|runs on|"
    r"requires|must|is (?:written in|built (?:on|with)|hosted|called|named|deployed (?:on|to))) .+)"
)
_PLACE = pattern(
    r"(?:[\w'-]+ ){1,5}(?:is|are|lives?) (?:kept |tracked |documented )?(?:at|in|on|under) "
    r"(?:.* )?(?:`?[\w.~:-]*/\S*|notion|confluence|jira|linear|the wiki)(?: .*)?$"
)
_WHEREABOUTS = pattern(
    any_of("""docs, documentation, runbooks?, dashboards?, wiki, specs?, tickets,
    issues, tracked, staging, lives?, kept, notes, adrs, board, guide""")
)
_ASSERTION = pattern(r"(?:\S+ ){1,6}(?:is|are|has|must|should|\w{2,}[^s\W]s) \S")
_OBLIGATION = pattern(any_of("must, should, needs?, ha(?:s|ve) to, goes, go"))
_VERSION_IN_USE = pattern(
    r"(?:prod|production|staging|ci) (?:is on|is|runs|uses) ([a-z]+ \d[\d.]*)$"
)
_RULE = pattern(
    rf"(?:(?:when|whenever|before|after|in|for) [^,]+,? )?(?:always|never) {COMMAND}"
    rf"|(?:when|whenever) (?:you|i ask) [^,]+, {COMMAND}"
    rf"|keep (?:your |the |all )?{OUTPUT} |(?:do not|stop) (?:\w+ ){{1,3}}{OUTPUT}"
    r"|do not (?:suggest|recommend) \w+$|do not \w+ .+ in (?:tests|commits|code|prs)$"
    r"|(?:answer|reply|respond) (?:to me )?(?:only )?in \w+$|stop (?:using|adding|saying|apolog)"
)
_ORDER = pattern(rf"(?:do not |only |always |never )?{COMMAND} |stop \w+ing")
_CORRECTION = pattern(r"use (?!an? |the )\S+(?: \S+)?,? (?:not|instead of|rather than) \S+$")

# A fan of what? And everyone owns cups.
_INCOMPLETE = pattern(
    r"am an? (?:\w+ ){0,2}(?:fan|believer|member|part|sucker)$|like my "
    rf"|(?:do not own an?|own) (?!{_POSSESSION})\w+$"
)
_MOMENT = pattern(
    any_of(f"""errors?, bugs?, exception, crash(?:es|ing)?, fail(?:s|ed|ing)?, broken, dead, dying,
        appointment, at \\d\\d?, (?:a|the) (?:problem|question|look|feeling), (?:on|this) {WEEKDAY},
        (?:is|are) (?:\\w+ing|down|slow|so|great|awesome|amazing|killing|gone|tough|hard|a mess)""")
)


def statement(clause: Clause, speaker: str, to_assistant: bool) -> Statement | None:
    """The entry that the clause makes, if it makes one. `to_assistant`: a bot is listening."""
    text = as_it_stands(clause.text)
    if not PASSING.search(text) and (found := _state(text, clause, speaker, to_assistant)):
        return found
    entry = background(text, speaker) or _named_in_passing(text, speaker)
    return (entry, "user") if entry else None


def _state(text: str, clause: Clause, speaker: str, to_assistant: bool) -> Statement | None:
    if to_assistant and (instruction := _instruction(text, clause)):
        return about(speaker, f"wants the assistant to {retold_order(instruction)}"), "feedback"
    if not stands_alone(text):
        return None
    found = _about_self(text, speaker) or _about_own(text, speaker)
    if not found and to_assistant:
        told_to_keep = clause.noted or (clause.standing and bool(_OBLIGATION.search(text)))
        found = _about_work(text, speaker) or (_as_told(text, speaker) if told_to_keep else None)
    return found


def _instruction(text: str, clause: Clause) -> str | None:
    lasting = clause.standing and _ORDER.match(text)
    if not (lasting or _RULE.match(text) or _CORRECTION.match(text)):
        return None
    # Further in, a pronoun mostly points at something that the instruction itself has named.
    if is_vague(re.sub(r"^((?:\S+ ){3}(?:this )?\S+).*", r"\1", text)):
        return None
    if condition := re.match(r"(?i)((?:when|whenever|before|after|in|for) [^,]+), (.+)", text):
        text = f"{condition[2]} {lowered(condition[1])}"
    return re.sub(r"^do not ", "not ", lowered(text))


def _about_self(text: str, speaker: str) -> Statement | None:
    subject, _, predicate = text.partition(" ")
    if subject.lower() != "i" and not (subject.lower() == "we" and _SHARED_LIFE.match(predicate)):
        return None
    if _INCOMPLETE.match(predicate):
        return None
    if _PAST_LIFE.match(predicate):
        return about(speaker, retold(predicate)), "user"
    routine = _ROUTINE.match(predicate) and RECURRING.search(predicate)
    if _MOMENT.search(predicate) and not (routine or re.match(LIKING, predicate)):
        return None
    if _STATE.match(predicate) or routine:
        return about(speaker, retold(conjugated(predicate))), "user"
    return None


def _about_own(text: str, speaker: str) -> Statement | None:
    found = _OWN_KIN.match(text) or _OWN_ATTRIBUTE.match(text)
    if not found or (_MOMENT.search(text) and "favo" not in text):
        return None
    if text.lower().startswith("our") and re.search(PROJECT, text):
        return f"{_team(speaker)}'s {retold(found[1])}", "project"
    return f"{speaker or 'The user'}'s {retold(found[1])}", "user"


def _named_in_passing(text: str, speaker: str) -> str | None:
    """In "my sister Ana rang" the event passes, but the name lasts."""
    found = _NAMED.search(text)
    if not found or re.match(WEEKDAY, found[2].lower()):
        return None
    verb = "is" if found[1].lower().startswith("home") else "is named"
    return f"{speaker or 'The user'}'s {found[1]} {verb} {found[2]}"


def _about_work(text: str, speaker: str) -> Statement | None:
    subject, _, predicate = text.partition(" ")
    if subject.lower() == "we":
        if decision := _DECISION.match(predicate):
            return f"{_team(speaker)} {retold(decision[1])}", "project"
        if _TEAM_RULE.match(predicate):
            return f"{_team(speaker)} {retold(conjugated(predicate))}", "project"
    elif found := _PROJECT_FACT.match(text):
        return f"The {retold(found[1])}", "project"
    elif found := _VERSION_IN_USE.match(text):
        return f"{capitalized(text).split()[0]} runs {found[1]}", "project"
    elif _PLACE.match(text) and _WHEREABOUTS.search(text) and not _MOMENT.search(text):
        return _retold_whole(text, speaker), "reference"
    return None


def _as_told(text: str, speaker: str) -> Statement | None:
    """Whatever a person asks to have remembered lasts, so it needs no known shape."""
    subject, _, predicate = text.partition(" ")
    if subject.lower() in ("i", "we") and re.match(r"am |have |do |can ", predicate):
        return about(speaker, retold(conjugated(predicate))), "user"
    if subject.lower() in ("i", "we", "to") or not _ASSERTION.match(text):
        return None
    return _retold_whole(text, speaker), "user" if subject.lower() == "my" else "project"


def _retold_whole(text: str, speaker: str) -> str:
    text = re.sub(r"(?i)^our ", "the ", text)
    return capitalized(retold(re.sub(r"(?i)^my ", lambda _: f"{speaker or 'The user'}'s ", text)))


def _team(speaker: str) -> str:
    return f"{speaker}'s team" if speaker else "The team"
