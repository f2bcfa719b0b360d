"""Many ways of saying a thing, brought to one. "I moved to Lisbon" lasts as "I live in Lisbon"."""

import re

from dreamlab.dreamers.builtin.english import OUTPUT, PET, RELATION, WEEKDAY, any_of, pattern

_WHO = r"(i|we) (?:have |are |am )?"
_WHEN = (
    rf"(?: (?:today|yesterday|recently|(?:last|this) (?:week|weekend|month|year|{WEEKDAY})"
    r"|(?:\w+ ){1,3}ago|in (?:january|february|march|april|may|june|july|august|september|october"
    r"|november|december|20\d\d)))?"
)
_SWITCHED = any_of("switched, migrated, switching, changed over, moved over")
_NOT_A_TOWN = r"(?!(?:the|a|an|my|our|another|using|main|step|line|page)\b)"
_NOT_A_NAME = r"sorry|fine|back|done|good|okay|ready|\w+(?:ed|ing|ish|ese|can|rian|gan)\b"
_VERB_OF = {"eating": "eat", "drinking": "drink", "using": "use", "smoking": "smoke"}
_VERB_OF |= {"playing": "play", "working": "work", "living": "live", "taking": "take"}
_VERB_OF |= {"running": "run", "driving": "drive"}

# Tools that do the same job, so that taking up one means putting down another.
RIVALS = [
    pattern(any_of(names))
    for names in (
        "vim, neovim, nvim, emacs, vs ?code, zed, helix, sublime, pycharm, intellij, cursor",
        "pip, uv, poetry, pipenv, conda, pdm",
        "npm, yarn, pnpm, bun",
        "mac ?os, a mac, windows, linux, ubuntu, fedora, debian, arch, nixos",
        "bash, zsh, fish, nushell, powershell",
        "postgres(?:ql)?, mysql, mariadb, sqlite, mongo(?:db)?, dynamodb",
        "pytest, unittest",
        "jest, vitest, mocha",
        "black, ruff, flake8, pylint",
        "chrome, firefox, safari",
        "iphone, android",
        "aws, gcp, azure, heroku",
        "react, vue, svelte, angular",
        "tabs, spaces",
        "metric, imperial",
        "celsius, fahrenheit",
        "(?:dark|light) (?:mode|themes?)",
    )
]
_TOOL = "|".join(rivals.pattern for rivals in RIVALS)

_REPHRASINGS = [
    (pattern(said), meant)
    for said, meant in [
        (r"let's (?:switch|migrate) (.+) from (\S+) to ([^\s,]+)(?:, .*)?",
         r"we use \3 instead of \2 for \1"),
        (r"(i|we) have ((?:start|join|open|launch|finish|complet|pass|publish|visit|decid)ed .+)",
         r"\1 \2"),
        (r"i have taken up (.+)", r"I took up \1"),
        (r"i have written (.+)", r"I wrote \1"),
        (r"i have (live|work)d?(?:ed)? ((?:in|at|as) .+?) (?:for [\w ]+ years|since \d+)",
         r"I \1 \2"),
        (rf"i have been (?:really )?into (?!.* since )(.+?){_WHEN}", r"I am into \1"),
        (r"no ((?:\w+ ){1,2})ever", r"never include \1"),
        (r"i do not want (?:any )?(.+?),? ever", r"I never want \1"),
        (rf"{_WHO}moved (?=(?:from|to) (?:{_TOOL}))(.+)", r"\1 switched \2"),
        (rf"{_WHO}{_SWITCHED} (?:over )?from (.+?) to (.+?)( for .+?)?{_WHEN}(?:, .*)?",
         r"\1 use \3 instead of \2\4"),
        (rf"{_WHO}{_SWITCHED} (?:back |over )?to (.+?) from (.+?){_WHEN}",
         r"\1 use \2 instead of \3"),
        (rf"{_WHO}{_SWITCHED} (?:back |over )?to (?:using )?((?:{_TOOL}).*?|\S+ for .+?){_WHEN}",
         r"\1 use \2"),
        (rf"{_WHO}(?:started )?using ((?:{_TOOL}|python|node|java|typescript).*?){_WHEN}",
         r"\1 use \2"),
        (rf"{_WHO}(?:dropped|ditched|replaced) ({_TOOL}) (?:for|with) (.+?){_WHEN}",
         r"\1 use \3 instead of \2"),
        (rf"{_WHO}(?:moved|relocated) (?:from .+? )?(?:back )?to {_NOT_A_TOWN}(.+?)"
         rf"(?: from .+?)?{_WHEN}(?: (?:for|with) .+)?", r"I live in \2"),
        (r"(?:i am|we are) (?:based|living|located) in (.+)", r"I live in \1"),
        (rf"i (?:have )?(?:started|got|took|accepted) a (?:new )?job ((?:at|as|with) .+?){_WHEN}",
         r"I work \1"),
        (rf"i (?:have )?(?:started working|started|am working) ((?:at|as) \D+?){_WHEN}",
         r"I work \1"),
        (rf"i (?:have )?(?:left|quit|lost) my job ((?:at|as) .+?){_WHEN}", r"I used to work \1"),
        (rf"{_WHO}(?:got|adopted|rescued) ((?:an?|another|two) (?:\w+ ){{0,2}}{PET}.*?){_WHEN}",
         r"I have \2"),
        (rf"i (?:have )?sold my (\w+){_WHEN}", r"I no longer have a \1"),
        (rf"i (?:have )?(?:went|gone|became|become|turned) (vegan|vegetarian|\d\d){_WHEN}",
         r"I am \1"),
        (rf"i (?:have )?(?:took up|taken up|got into) (\w+ing){_WHEN}", r"I enjoy \1"),
        (rf"i (?:have )?(?:started|been) (learning (?!.* (?:since|for) ).+?){_WHEN}", r"I am \1"),
        (rf"i (?:have )?(?:gave up|given up|quit) (coffee|alcohol|caffeine|tea){_WHEN}",
         r"I no longer drink \1"),
        (r"(i|we) (?:do not|never) (.+) any ?more", r"\1 no longer \2"),
        (r"i am not (.+) any ?more", r"I am no longer \1"),
        (r"(i|we) do (?!not\b)(?=like|love|use|have|prefer|enjoy)(.+)", r"\1 \2"),
        (r"i would rather (?:have|get) (.+?) than (.+)", r"I prefer \1 to \2"),
        (r"i like (.+?) (?:better|more) than (.+)", r"I prefer \1 to \2"),
        (r"i am a (?:big |huge )?fan of (.+)", r"I like \1"),
        (r"i am not a (?:big |huge )?fan of (.+)", r"I do not like \1"),
        (r"i have always (like|love|hate|prefer)(?:d|red) (.+)", r"I \1 \2"),
        (rf"i am (?!{_NOT_A_NAME})(?-i:([A-Z][a-z]+))", r"I go by \1"),
        (r"forget (?:that )?i (?!am )(.+)", r"I no longer \1"),
        (r"forget (?:that )?i am (.+)", r"I am no longer \1"),
        (r"i would (?:rather|prefer) you (?:did|do) not (.+)", r"never \1"),
        (rf"i (?:want|need) ((?:all )?(?:your |my )?{OUTPUT} (?:in|to be|with|without) .+)",
         r"I prefer \1"),
        (r"(?:you can |just )?call me (?!back|later|when|at|if|on|crazy)(\w+(?:, not \w+)?)",
         r"I go by \1"),
        (r"((?:[\w'-]+ ){1,3})(is|are) my (favou?rite(?: \w+){1,2})", r"my \3 \2 \1"),
        (r"(?!they |that |mine |which )((?:[\w'-]+ ){1,5})(?:is|are) (?:one of )?my "
         r"(?:favou?rites?|(?:top|first) (?:pick|choice))", r"I love \1"),
        (r"(?:my favou?rite|one of my favou?rites?(?: \w+){0,2}) is (.+)", r"I love \1"),
        (r"i have a (?:\w+ )?passion for (.+)", r"I love \1"),
        (rf"(my {RELATION}) and i ((?:love|enjoy|play|go|went|took|started) [^,]+)",
         r"I \2 with \1"),
        (r"(?:we are|we will be) (?:going|sticking) with (.+)", r"we use \1"),
        (r"let's (?:go with|stick with|standardi[sz]e on) (.+ for .+)", r"we use \1"),
        (r"we (?:have )?(?:decided (?:to use|to go with)|settled on|chose) (.+)", r"we use \1"),
        (r"(?:in|on|for) (?:this|our) (?:project|repo|team|codebase),? (.+)", r"\1"),
        (r"(we (?:\w+ )?use .+?) (?:here|(?:in|on|for) this (?:project|repo|codebase))(.*)",
         r"\1\2"),
        (r"do not ever (.+)", r"never \1"),
        (r"(?:make sure (?:to|you)|you (?:should|must)|i (?:want|need|would like) you to|to) "
         r"((?:always|never) .+)", r"\1"),
        (r"i (?:prefer|like)(?: it)? (?:when|that) you (.+)", r"always \1"),
        (r"i (?:hate|do not like)(?: it)? when you (.+)", r"never \1"),
    ]
]  # fmt: skip
# "Drawing is my favourite" opened with a capital, yet names nobody.
_RAISED_ACTIVITY = re.compile(r"(?<=^I love )[A-Z](?=[a-z]{3,}ing\b(?! [A-Z]))")
_STOPPED = pattern(rf"{_WHO}(?:stopped|quit|gave up|given up) ({'|'.join(_VERB_OF)})(.*?){_WHEN}")


def as_it_stands(clause: str) -> str:
    """The clause in the plainest words for the state of things that it leaves."""
    for said, meant in _REPHRASINGS:
        if found := said.fullmatch(clause):
            clause = found.expand(meant).strip()
    if found := _STOPPED.fullmatch(clause):
        return f"{found[1]} no longer {_VERB_OF[found[2].lower()]}{found[3]}"
    clause = _RAISED_ACTIVITY.sub(lambda found: found[0].lower(), clause)
    return re.sub(r"(?i)^(i prefer .+?) over ", r"\1 to ", clause)
