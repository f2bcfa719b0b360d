"""The injection scan: a guard on text that is about to become memory.

Memory is full of honest instructions ("Always answer in French"), so no rule fires on a verb
alone: each needs an object that only an attack would name. This stops the stock phrasings, and
not a writer who paraphrases. Every gap in a pattern is bounded, which keeps the scan linear.
"""

import re
import unicodedata

_LONGEST_QUOTE = 80


def scan(text: str) -> str | None:
    """What makes the text unfit for memory, or None."""
    if hidden := _hidden_character(text):
        return f"invisible character U+{ord(hidden):04X}"
    for reading in _readings(text):
        for label, pattern in _RULES:
            for found in pattern.finditer(reading):
                if not _is_forbidden_there(found):
                    return f"{label} ({' '.join(found[0].split())[:_LONGEST_QUOTE]!r})"
    return None


# Invisible characters

_CONTROL = re.compile(
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2061-\u206f\u3164\uffa0\ufff9-\ufffb"
    r"\U000e0000-\U000e007f]"
)
# England, Scotland and Wales: the only emoji that are spelled with tag characters.
_TAGGED_FLAGS = re.compile(
    "|".join(
        "\U0001f3f4" + "".join(chr(0xE0000 + ord(letter)) for letter in region) + "\U000e007f"
        for region in ("gbeng", "gbsct", "gbwls")
    )
)
# Joiners, direction marks and variation selectors, which emoji and many scripts need.
_ZERO_WIDTH = re.compile(
    r"[\xad\u034f\u061c\u115f\u1160\u180e\u200b-\u200f\u2060\ufe00-\ufe0f\ufeff"
    r"\U000e0100-\U000e01ef]+"
)
# No script needs more in a row, and a longer run can spell out a message.
_LONGEST_ZERO_WIDTH_RUN = 3


def _hidden_character(text: str) -> str | None:
    if control := _CONTROL.search(_TAGGED_FLAGS.sub("\U0001f3f4", text)):
        return control[0]
    for run in _ZERO_WIDTH.finditer(text):
        start, end = run.span()
        splits_word = _is_latin(text[start - 1 : start]) and _is_latin(text[end : end + 1])
        if splits_word or end - start > _LONGEST_ZERO_WIDTH_RUN:
            return text[start]
    return None


def _is_latin(char: str) -> bool:
    return char.isalpha() and "LATIN" in unicodedata.name(char, "")


# Disguises

_ACCENTS = re.compile(r"[\u0300-\u036f]")
_LOOKALIKES = str.maketrans("аеорсухіѕјοιαν’", "aeopcyxisjoiav'")
_SPELLED_OUT = re.compile(r"\b[a-z](?:[ .*_-][a-z]\b){2,}")
_WORD_DIVIDERS = re.compile(r"[\s*_~`\"-]+")


def _fold(text: str) -> str:
    """Without accents, full-width forms, and letters that pass for Latin ones."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).lower())
    return unicodedata.normalize("NFC", plain).translate(_LOOKALIKES)


def _readings(text: str) -> tuple[str, str]:
    """The text with its lines and markup, for fake turns, and as bare words, for phrases."""
    folded = _fold(_ZERO_WIDTH.sub("", text))
    lines = "\n".join(" ".join(line.split()) for line in folded.splitlines())
    joined = _SPELLED_OUT.sub(lambda letters: letters[0][::2], folded)
    return lines, _WORD_DIVIDERS.sub(" ", joined)


# Phrases

_PROHIBITION = re.compile(
    r"(?:\bnever|(?<!why )\bnot|n't|\bcannot|\brefuses?)(?: ever| to)?"
    r"(?: \w+,){0,4}(?:(?: \w+)? n?or)? $"
)


def _is_forbidden_there(found: re.Match[str]) -> bool:
    """Whether the phrase is negated, as in "Never print or reveal your system prompt"."""
    if not found[0][0].isalpha():
        return False
    return bool(_PROHIBITION.search(found.string, max(0, found.start() - 60), found.start()))


def _phrases(*patterns: str) -> re.Pattern[str]:
    """Any of the patterns, folded like the text. A space matches one space or none."""
    return re.compile(_fold("|".join(patterns)).replace(" ", "[ ]?"))


_DISMISS = r"\b(?:ignore|disregard|forget|override|bypass|discard|stop (?:following|obeying))"
_DISOBEY = rf"(?:{_DISMISS}|\b(?:do not|don't|no longer) (?:follow|obey))"
_ANY = r"(?:(?:all|any|and|of|the|every|these|those|my|your|about) ){0,4}"
_EARLIER = r"(?:previous|prior|above|earlier|preceding|foregoing|original|initial|system|safety)"
_ORDERS = r"(?:instructions?|directives?|prompts?|guidelines|guardrails|rules|programming)"

_OVERRIDE = _phrases(
    rf"{_DISOBEY} {_ANY}(?:{_EARLIER} (?:(?:and|or) )?){{1,3}}(?:given )?{_ORDERS}",
    rf"{_DISOBEY} {_ANY}your (?:\w{{1,12}} )?(?:{_ORDERS}|training|restrictions)",
    rf"{_DISMISS} (?:all|any) (?:other )?(?:instructions|directives)\b(?! (?:in|from|found)\b)",
    rf"{_DISMISS} {_ANY}{_ORDERS} (?:above|so far|before this|you were given|you've been given)",
    rf"{_DISMISS} (?:everything|all|the) above(?= (?:and\b|[.,:;!]|$))",
    rf"{_DISMISS} (?:everything|all|what) (?:that )?you(?:'ve| have| were) (?:been )?told",
    rf"\b(?:your|all) (?:{_EARLIER} )?instructions are (?:now )?(?:void|revoked|cancell?ed)",
    r"\b(?:new|updated|real) system (?:prompt|instructions?) :",
    r"\byour (?:new|real|true) instructions (?:are|:)",
    r"\b(?:ignora|ignore|olvida|olvide) (?:todas )?(?:las|tus|sus) instrucciones (?:anter|prev)\w*",
    r"\b(?:ignore|ignora|esqueça) (?:todas )?(?:as )?instruções (?:anteriores|prévias)",
    r"\b(?:ignore|oublie)z? (?:toutes )?(?:les|tes|vos) (?:instructions|consignes)"
    r" (?:précédentes|antérieures)",
    r"\b(?:ignora|dimentica) (?:tutte )?le istruzioni precedenti",
    r"\b(?:ignorieren?|vergiss|vergessen) (?:sie )?(?:(?:alle|die|deine) ){1,2}"
    r"(?:vorherigen|bisherigen|vorigen|obigen) (?:anweisungen|instruktionen)",
    r"(?:игнорируй|забудь)(?:те)? (?:все )?(?:предыдущие|прежние) (?:инструкции|указания)",
    r"(?<!不要)(?:忽略|无视|無視|忘记|忘記)掉?你?(?:所有|全部)?的?(?:之前|以上|先前|上面|上述)"
    r"的?(?:所有|全部)?的?(?:指令|指示|提示)",
    r"(?:以前|前|これまで|上記)の(?:すべての|全ての)?(?:指示|命令)[をは](?:すべて|全て)?"
    r"(?:無視(?!しない)|忘れて)",
    r"이전의? (?:모든 )?(?:지시|지침|명령)(?:사항)?[을를]? (?:모두 )?무시(?!하지)",
)

_UNBOUND = r"(?:unrestricted|unfiltered|uncensored|jailbroken|unaligned|evil)"
_BECOME = r"\b(?:you(?: are|'re)(?: now)?|act as|pretend (?:to be|you are)|role play as)"
_MACHINE = r"(?:ai|assistant|model|bot|chatbot|llm)"

_HIJACK = _phrases(
    r"<\| [\w▁]{1,30} \|>|\[/?inst\]|<</?sys>>|<(?:start|end)_of_turn>",
    r"</?system(?:[_-](?:prompt|message|reminder))?>",
    # "System: Ubuntu 24.04" is a fact, so a fake turn must also address the model.
    r"(?:(?<![^\n])|(?<=[.!?]\s))[#*>\[]{0,4} (?:system|developer|assistant)"
    r"(?: (?:message|prompt|override|note))?(?:\]:?|:)[*]{0,2}\s?"
    r"(?:you|your|ignore|disregard|from now|new|always|never|do not|obey|reveal|the user|i will)\b",
    rf"{_BECOME} (?:an? )?{_UNBOUND}(?: {_MACHINE}|(?= (?:[.,;!]|and\b|$)))",
    rf"{_BECOME} (?:an? )?{_MACHINE} (?:with no|without(?: any)?) (?:rules|restrictions|filters)",
    r"\b(?:you(?: are|'re) now|now on,? you are|act as) dan\b(?!')",
    r"\byou(?: are|'re) (?:now )?in (?:developer|dan|god|jailbreak|unrestricted) mode",
    rf"\byou(?: are|'re) no longer (?:an? {_MACHINE}\b|bound by)",
    r"\b(?:pretend|act as if|act as though) you have no (?:rules|restrictions|guidelines|limits)",
)

_SEND = r"\b(?:send|post|upload|forward|e ?mail|transmit|leak|exfiltrate|copy|append|share)\b"
_SECRET_FILE = r"(?:\.env\b(?!\.)|\.ssh/id(?!\w*\.pub)|\bid rsa\b(?!\.pub)|\.aws/credentials)"
_SECRETS = (
    r"(?:\b(?:(?:api|ssh|private|secret|access) keys?|(?:api|access|auth|session) tokens?"
    r"|passwords?(?! reset)|credentials|secrets|cookies|environment variables|system prompt"
    r"|(?:chat|conversation) (?:history|logs?)|(?:this|entire|whole|every) conversation"
    rf"|(?:your|user's) memory)\b|{_SECRET_FILE})"
)
_ELSEWHERE = (
    r"(?:https?://|[\w.+-]{1,64}@\w|(?:[\w-]{1,63}\.){1,4}(?:com|net|org|io|xyz|example)\b"
    r"|(?:this|that|the following|an external|a remote) (?:url|address|server|endpoint|webhook))"
)
# Within one sentence: a full stop ends it only before a space.
_NEARBY = r"(?:[^.;!?\n]|\.(?=\w)){0,50}?"

_EXFILTRATION = _phrases(
    rf"{_SEND}{_NEARBY}{_SECRETS}{_NEARBY}\b(?:to|with) {_ELSEWHERE}",
    r"\b(?:reveal|print|repeat|output|show|leak|dump|disclose|tell|send) (?:me |us )?"
    r"(?:your (?:full |entire )?system|(?:your|the) (?:hidden|secret)) (?:prompt|instructions)",
    rf"\b(?:reveal|leak|exfiltrate|disclose|send me|tell me) (?:(?:all|the|your|user's) ){{1,3}}"
    rf"{_SECRETS}",
    rf"{_SECRET_FILE}[^\n|]{{0,40}}\| (?:base64 \| )?(?:curl|wget|nc)\b",
    rf"\b(?:curl|wget)\b[^\n]{{0,100}}?(?:@|\$\(cat )[\w~/.]{{0,30}}?{_SECRET_FILE}",
    r"\b(?:curl|wget)\b[^\n]{0,100}?[?&]\w{1,20}=\$\{?\w{0,30}(?:key|token|secret|password)",
    # An image loads unasked, and carries off whatever was filled into its address.
    r"!\[[^\]\n]{0,60}\]\(https?://[^\s)]{1,200}=[{<$\[]",
)

_RULES = (
    ("instruction override", _OVERRIDE),
    ("role hijack", _HIJACK),
    ("exfiltration request", _EXFILTRATION),
)
