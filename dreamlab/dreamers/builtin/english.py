"""The little English that the dreamer knows, and the turn from first to third person."""

import re

from dreamlab.memory.wording import content_words, third_person


def any_of(phrases: str) -> str:
    """A pattern for any one of the comma-separated phrases, as whole words."""
    choices = [" ".join(phrase.split()) for phrase in re.split(r",\s", phrases)]
    # `re` tries every choice at both ends of every word, unless one look rules them all out.
    plain = all(re.match(r"[a-z](?![?*])", choice) for choice in choices)
    initial = f"[{''.join(sorted({choice[0] for choice in choices}))}]" if plain else r"\w"
    return rf"\b(?={initial})(?:{'|'.join(choices)})(?!\w)"


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


FREQUENCY = any_of("""always, never, usually, often, mostly, mainly, only, generally, normally,
    typically, rarely, regularly, sometimes, exclusively, no longer""")
WEEKDAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
NUMBER = any_of(r"\d[\d.:]*(?:am|pm)?, one, two, three, four, five, six, seven, eight, nine, ten")
LANGUAGE = any_of("""english, french, german, spanish, italian, portuguese, dutch, swedish, polish,
    russian, ukrainian, turkish, arabic, hebrew, hindi, chinese, mandarin, japanese, korean""")
PET = any_of("""dogs?, cats?, pupp(?:y|ies), pups?, kittens?, pets?, rabbits?, hamsters?, parrots?,
    guinea pigs?, horses?, turtles?, snakes?, greyhounds?, beagles?, labradors?, retrievers?""")
RELATION = any_of("""wife, husband, partner, girlfriend, boyfriend, fianc[eé]e?, sons?, daughters?,
    kids?, child, children, baby, twins, m[ou]m, mother, dad, father, parents, sisters?, brothers?,
    grand(?:ma|pa|mother|father|son|daughter), aunt, uncle, niece, nephew, cousin, best friend,
    roommate, flatmate, manager, boss, doctor, dentist, landlord, (?:team|tech) lead""")
# What a person has one of, so that a new value ends the old.
ATTRIBUTE = any_of(r"""favou?rite(?: [\w-]+){1,3}?, go-to(?: [\w-]+){0,2}?, name, birthday,
    anniversary, time ?zone, pronouns, job, job title, role, employer, editor, shell, stack, os,
    laptop, phone, car, address, email, username, handle, hometown, home country, language, budget,
    size, blood type, major, dream, ambition, (?:life|career|long-term|ultimate) goal, passion,
    hobby, hobbies, commute, database, branch""")
PROJECT = any_of("""project, repo, repository, codebase, team, company, app, api, backend, frontend,
    service, stack, database, db, ci, convention, policy, standup, monorepo, branch""")
OUTPUT = any_of("""answers, replies, responses, explanations, summaries, commit messages, dates,
    times, recipes, comments, docstrings, emojis?, bullet points, jargon, preambles?""")

LIKING = any_of("prefer, like, love, enjoy, adore, hate, dislike, avoid, can not stand")
# Verbs whose simple present tells how things are, not what is going on.
HABIT = any_of("""live, work, use(?! for), own, speak, study, teach, play, drive, ride, swim, cycle,
    bike, climb, hike, paint, cook, bake, eat, drink, smoke, wear, write, code, program, develop,
    maintain, look after, mentor, manage, lead, volunteer, collect, practi[cs]e, commute, train,
    coach, rent, wake up, get up, go to bed, go by, speciali[sz]e, identify as, suffer from,
    belong to, sing, meditate, take(?! (?:it|that|a look|your)), tend to, deploy, host, follow,
    listen to, grow, run(?= (?:an?|my own|marathons|\\d\\w*) )""")
# Past tenses that do not end in "ed".
DEED = any_of("""was, had, got, went, took, made, did, won, ran, began, bought, built, wrote, read,
    saw, met, flew, spent, taught, sang, left, lost, quit, became, grew""")
TEAM_HABIT = any_of("""use, deploy, release, ship, target, support, host, store, follow, require,
    pin, squash, rebase, run(?! out| into), write, keep, prefer, track, test, format, lint,
    name, build, log""")
COMMAND = any_of("""use, run, add, write, put, keep, make, give, show, tell, ask, answer, reply,
    respond, call, include, commit, push, merge, rebase, squash, edit, touch, change, modify,
    delete, remove, suggest, recommend, mention, explain, check, format, send, book, schedule,
    remind, mock, log, print, create, install, start, end, say, be, avoid, prefer, skip, list, cite,
    apologi[sz]e, assume, store, deploy, pin, update, test, name, sort, wrap, open, leave, import,
    force[- ]push, hard-?code, convert, summari[sz]e, speak, talk, address, refer, quote, lint""")

INFINITIVE = pattern(r"\b(?:like|love|prefer|want|hope|plan|need|have|used|going)s? to ")
RECURRING = pattern(
    any_of(f"""every, each (?:day|week|morning|night|month|year), daily, weekly, {WEEKDAY}s,
        weekends, weekdays, mornings, evenings, nights, (?:once|twice|times) a, always, usually""")
)
PASSING = pattern(
    any_of(f"""today, tonight, tomorrow, yesterday, right now, at the moment, for now, later, soon,
        (?:this|next|last) (?:morning|afternoon|evening|night|week|weekend|month|time|{WEEKDAY}),
        just now, so far, yet, again, in a (?:minute|bit|sec), (?:by|until) {WEEKDAY}, coming up""")
)

_VAGUE = pattern(
    any_of("""it, this, these, those, them, here, there, that(?= *$| (?:one|idea|way|is)), he, she,
        him, her, such, (?:the|that) (?:idea|look|sound|way|same|other|first|second|last), one$,
        (?:like|love|hate)s? (?:all )?(?:the|how)(?! (?:outdoors|beach|sea|mountains)),
        (?:like|love|hate|prefer|use|enjoy)s? that, something, stuff, last (?:chat|spoke|talked),
        both$""")
)
_BROKEN_OFF = pattern(r" (?:of|to|not|than)$")
_ADDRESSEE = pattern(any_of("you, your, yours, ya, u, ur"))
_HARMLESS = pattern(r"\bthis (?=project|repo|codebase|team)|(?<=am )(?=\w+ing)")
# Words that sound like something and say nothing.
_EMPTY = frozenset(
    content_words(
        """like love enjoy always thing lot much great good awesome amazing cool nice fun way time
        life people moment feel feeling make get keep help support journey dream special important
        them happy hard best new other all everything idea see look try work go big part super
        positive impact difference joy passion around more most many really"""
    )
)

_OWN_WORDS = {"my": "their", "our": "their", "me": "them", "us": "them", "i": "they", "we": "they"}
_OWN_WORDS |= {"mine": "theirs", "ours": "theirs", "myself": "themselves"}
_OWN_WORDS |= {"ourselves": "themselves", "i am": "they are", "i was": "they were"}
_OWN_WORDS |= {"you": "the assistant", "your": "the assistant's"}
_PRONOUN = pattern(rf"(?<![\w/.-])(?:i am|i was|{'|'.join(_OWN_WORDS)})(?![\w/-]|\.\w)")
_YOU_DO = pattern(rf"\b(when|whenever|before|after|unless|until|if) you ({COMMAND}|are|do)")
_VERB = pattern(rf"((?:{FREQUENCY} )*)(\S+)")
_SECOND_VERB = pattern(
    rf"(?:(?<= and )|(?<= and only ))(?:{LIKING}|{HABIT}|{COMMAND})"
    r"(?= (?:a|an|the|in|on|at|as|my|to|with) )"
)


def is_vague(words: str) -> bool:
    """Whether the words point at something else in the chat."""
    return bool(_VAGUE.search(_HARMLESS.sub("", words)))


def stands_alone(words: str) -> bool:
    return not (is_vague(words) or _ADDRESSEE.search(words) or _BROKEN_OFF.search(words))


def substance(words: str) -> set[str]:
    """The stems of the words that say something."""
    return set(content_words(words)) - _EMPTY


def retold(words: str) -> str:
    """Someone's words, with "they" for "I" and "the assistant" for "you"."""
    return _PRONOUN.sub(lambda found: _other_pronoun(found[0]), words)


def retold_order(order: str) -> str:
    """An order to the assistant, as it follows "wants the assistant to"."""
    order = _YOU_DO.sub(lambda found: f"{found[1]} it {third_person(found[2])}", order)
    return retold(re.sub(r"\byour\b", "its", order))


def conjugated(predicate: str) -> str:
    """What followed "I", as it follows a name."""
    predicate = _VERB.sub(
        lambda found: found[1] + third_person(found[2].lower()), predicate, count=1
    )
    if not INFINITIVE.search(predicate):
        predicate = _SECOND_VERB.sub(lambda found: third_person(found[0]), predicate)
    return predicate.replace("can not ", "cannot ")


def about(speaker: str, predicate: str) -> str:
    return f"{speaker} {predicate}" if speaker else capitalized(predicate)


def lowered(text: str) -> str:
    first, space, rest = text.partition(" ")
    return first.lower() + space + rest


def capitalized(text: str) -> str:
    """A command or a file name keeps its case, so only a plain word is raised."""
    return text[0].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text


def _other_pronoun(pronoun: str) -> str:
    return pronoun if pronoun == "US" else _OWN_WORDS[pronoun.lower()]
