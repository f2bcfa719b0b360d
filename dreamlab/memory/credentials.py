"""Finds credentials in text, by their shape or by the name that introduces them.

This runs on every message of every digest. Each pattern therefore starts with a literal, which
`re` skips ahead to, and looks behind only after it.
"""

import re
from collections.abc import Iterator

MASK = "[masked]"

_Span = tuple[int, int]

# Prefix, and what follows it.
_PROVIDER_KEYS = {
    # OpenAI, Anthropic, OpenRouter and their imitators, but not `sk-learn-pipeline-for-2026`.
    "sk-": r"(?:[a-z0-9]{2,12}-){0,3}(?:[A-Za-z0-9]{20}|(?=[\w-]{0,40}[A-Z])[\w-]{32})",
    "sk_": r"(?:(?:live|test)_[A-Za-z0-9]{16}|[A-Za-z0-9]{32})",  # Stripe, ElevenLabs
    "rk_": r"(?:live|test)_[A-Za-z0-9]{16}",  # Stripe
    "whsec_": r"[A-Za-z0-9+/=]{24,}",  # Stripe
    "AIza": r"[\w-]{30}",  # Google
    "GOCSPX-": r"[\w-]{20}",  # Google
    "ya29.": r"[\w.-]{20,}[\w-]",  # Google
    "AKIA": r"[A-Z0-9]{16}",  # AWS
    "ASIA": r"[A-Z0-9]{16}\b",  # AWS
    "gh": r"[pousr]_[A-Za-z0-9]{30}",  # GitHub
    "github_pat_": r"\w{30}",
    "gl": r"(?:pat|ptt|dt|rt|cbt|oas)-[\w.-]{19,}[\w-]",  # GitLab
    "xox": r"[a-z]-\d[\w-]{10}",  # Slack
    "xapp-": r"\d[\w-]{16}",  # Slack
    "hooks.slack.com/services/": r"\w+/\w+/\w{20}",
    "hf_": r"[A-Za-z0-9]{30}",  # Hugging Face
    "npm_": r"[A-Za-z0-9]{30}",
    "pypi-": r"Ag[\w-]{30}",
    "gsk_": r"[A-Za-z0-9]{30}",  # Groq
    "xai-": r"[A-Za-z0-9]{30}",
    "pplx-": r"[A-Za-z0-9]{30}",  # Perplexity
    "r8_": r"[A-Za-z0-9]{30}",  # Replicate
    "nvapi-": r"[\w-]{40}",  # NVIDIA
    "dop_v1_": r"[a-f0-9]{40}",  # DigitalOcean
    "dckr_pat_": r"[\w-]{20}",  # Docker
    "SG.": r"[\w-]{16,32}\.[\w-]{20}",  # SendGrid
    "eyJ": r"[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]++){0,3}",  # JWT
}
# An escaped line break, as in JSON, does not make a key part of a longer word.
_KEYS = tuple(
    re.compile(rf"{start}(?:(?<![\w-]{start})|(?<=\\[nrt]{start})){rest}[\w-]*", re.ASCII)
    for prefix, rest in _PROVIDER_KEYS.items()
    for start in [re.escape(prefix)]
)
# Every key has a long stretch of these characters, and prose has none.
_KEY_ALPHABET = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+/="
_AS_STRETCHES = bytes.maketrans(_KEY_ALPHABET, b"x" * len(_KEY_ALPHABET))
_LONG_STRETCH = b"x" * 16

_PRIVATE_KEY = re.compile(
    r"""
    -----BEGIN[ A-Z0-9]{0,30}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?:
        (?:[^-]|-(?!----))*+ -----END[ A-Z0-9]{0,50}-----
        # Cut short: the key's lines go, and the prose after them stays.
      | (?: (?:[\s>"']|\\[rn])*+ (?:[A-Za-z0-9+/=]{16,}+ | [A-Z][\w-]{2,12}:\ [^\n\\]{1,80}) )++
        (?: (?:\r?\n|\\n) [A-Za-z0-9+/=]++ (?![ ]\w) )?
    )
    """,
    re.VERBOSE,
)
_BASE64_LINE = re.compile(r"[A-Za-z0-9+/=]{16}")

# From here to `_URL_PASSWORD`, patterns read the text in lower case.
_GIVEN_VALUE = r"""
    (?: (?:\\?["'])? \]? \*{0,2} [ \t]{0,8} (?::=|=>|=(?!=)|:) \*{0,2} [ \t]{0,8}
      | (?:\ (?:for|to)(?:\ [\w.-]{1,30}){1,3}?)? \ (?:is|was) (?:\ now)? :? \ {1,8}
    )
    (?: \\?(?P<quote>["'`]) (?P<quoted>(?:(?!\\?(?P=quote))[^\n]){1,4096}+) \\?(?P=quote)
      | ["'`]? (?P<bare>[^\s"'`\\,;()\[\]{}<>]++) (?P<call>[(\[])?
    )
"""
_KEY_PURPOSES = "api|access|secret|private|auth|account|signing|encryption|master|license"
_KEY_PURPOSE = re.compile(rf"(?:{_KEY_PURPOSES})[ _-]?$")
_NAMED_VALUES = {
    cue: re.compile(cue + ending + _GIVEN_VALUE, re.VERBOSE)
    for cue, ending in {
        "pass": "(?:word|wd|phrase|code|(?<=_pass))",
        "pwd": "",
        "secret": "(?:_key_base)?",
        "token": "",
        "key": "",
    }.items()
}
_BEARER = re.compile(r"bearer[ \t]{1,8}([\w.~+/=-]{7,}[\w=])")
_AUTHORIZATION = re.compile(r"authorization\W{1,8}(?:basic|token)[ \t]{1,8}([\w+/=-]{8,})")
_URL_PASSWORD = re.compile(r"://[^\s:/?#\[\"']*+:([^\s/\"']{1,256})@(?=[\w\[])")

_PLACEHOLDER = re.compile(
    r"""
      \$[A-Za-z_]+ | (?-i:\$[A-Z_][A-Z0-9_]*) | \$?[{(].*[})] | <.*> | \[.*\]
    | %\w+% | %(?:\(\w+\))?s
    | [*x.…_-]+ | your[\w-]* | [\w-]*\.\.\. | (?:~|\.{1,2})/.* | /(?-i:[a-z]+)/.* | \w+://.*
    | pass | pwd | password | secret | token | required | optional | string | redacted | changeme
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Code that says where a secret is kept: `self.oauth2_token`, `S3_SECRET_KEY`.
_VARIABLE = re.compile(r"[\w.]+[._](?:key|token|secret|password)", re.IGNORECASE)
_MEASURE = re.compile(r"\d{1,4}-(?:bit|byte|char|character|digit)s?")
_CAMEL_CASE = re.compile(r"[A-Za-z][a-z]++(?:[A-Z][a-z]{2,}+)+")


def mask_credentials(text: str) -> str:
    """The text with `MASK` for each credential. The name that introduced one stays."""
    # A mask changes what its neighbours look like, so look again until nothing is left.
    while spans := sorted(_credentials(text)):
        text = _masked(text, spans)
    return text


def holds_credential(text: str) -> bool:
    return any(_credentials(text))


def _masked(text: str, spans: list[_Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, end in spans:
        if start >= done:
            pieces += text[done:start], MASK
        done = max(done, end)
    return "".join(pieces) + text[done:]


def _credentials(text: str) -> Iterator[_Span]:
    # One byte for each character keeps every offset, which `str.lower` does not.
    narrow = text.encode("ascii", "replace")
    if _LONG_STRETCH in narrow.translate(_AS_STRETCHES):
        yield from _by_shape(text)
    lowered = narrow.lower().decode()
    yield from _by_name(text, lowered)
    yield from _in_requests(text, lowered)


def _by_shape(text: str) -> Iterator[_Span]:
    for pattern in _KEYS:
        yield from (found.span() for found in pattern.finditer(text))
    for found in _PRIVATE_KEY.finditer(text):
        if _BASE64_LINE.search(found[0]):
            yield found.span()


def _by_name(text: str, lowered: str) -> Iterator[_Span]:
    for cue, pattern in _NAMED_VALUES.items():
        if cue not in lowered:
            continue
        for found in pattern.finditer(lowered):
            if found["call"] or (cue == "key" and not _names_secret_key(text, found.start())):
                continue
            start, end = found.span("quoted" if found["quote"] else "bare")
            value = text[start:end] if found["quote"] else text[start:end].rstrip(".?:")
            is_password = cue in ("pass", "pwd")
            if _is_password(value, bool(found["quote"])) if is_password else _is_token(value):
                yield start, start + len(value)


def _in_requests(text: str, lowered: str) -> Iterator[_Span]:
    if "bearer" in lowered:
        for found in _BEARER.finditer(lowered):
            if _is_token(text[slice(*found.span(1))]):
                yield found.span(1)
    if "authorization" in lowered:
        for found in _AUTHORIZATION.finditer(lowered):
            value = text[slice(*found.span(1))]
            if _is_token(value) or _has_scrambled_case(value):
                yield found.span(1)
    if "://" in lowered:
        for found in _URL_PASSWORD.finditer(lowered):
            if not _PLACEHOLDER.fullmatch(text[slice(*found.span(1))]):
                yield found.span(1)


def _names_secret_key(text: str, key_at: int) -> bool:
    """True of `api_key` and `MISTRAL_KEY`. Most keys, such as `cache_key`, are no secret."""
    before = text[max(0, key_at - 12) : key_at]
    is_setting = before.endswith("_") and text.startswith("KEY", key_at)
    return is_setting or bool(_KEY_PURPOSE.search(before.lower()))


def _is_token(value: str) -> bool:
    if len(value) < 8 or " " in value or not value.isascii() or _is_stand_in(value):
        return False
    return _mixes_letters_and_digits(value) or (len(value) >= 16 and _has_scrambled_case(value))


def _is_password(value: str, quoted: bool) -> bool:
    if len(value) < 6 or _is_stand_in(value):
        return False
    # In quotes even a plain word is the password. Without, it is "my password is expired".
    if quoted:
        return "password" not in value.lower().split()
    has_symbol = any(char in "0123456789!@#$%^&+" for char in value.rstrip("!"))
    return (
        has_symbol or _is_token(value) or (len(value) >= 20 and value.isalpha() and value.islower())
    )


def _is_stand_in(value: str) -> bool:
    return any(pattern.fullmatch(value) for pattern in (_PLACEHOLDER, _VARIABLE, _MEASURE))


def _mixes_letters_and_digits(value: str) -> bool:
    return any(map(str.isalpha, value)) and any(map(str.isdigit, value))


def _has_scrambled_case(value: str) -> bool:
    if value.islower() or value.isupper() or value.istitle() or _CAMEL_CASE.fullmatch(value):
        return False
    return re.fullmatch(r"[A-Za-z0-9+/=]+", value) is not None
