"""Telling what a person typed from what Codex wrote in their name."""

import re

SUMMARY_OPENING = "Another language model started to solve this problem"

_SUMMARY_PREAMBLE = re.compile(rf"\A{SUMMARY_OPENING}(?:[^\n]*?own analysis:|[^\n]*\n)")
# People paste XML too, so a tag with an everyday name counts only if it is closed.
_CONTEXT = re.compile(
    r"\s*(?:<(?P<own>user_instructions|environment_context|user_shell_command|turn_aborted"
    r"|hook_prompt|subagent_notification|codex_internal_context|goal_context|recommended_plugins)"
    r"(?: [^>\n]*)?>.*?(?:</(?P=own)>|\Z)"
    r"|<(?P<everyday>skill|user_action)>.*?</(?P=everyday)>"
    r"|(?:<image(?: name=[^>\n]*)?>|</image>)\Z)",
    re.DOTALL,
)
_GENERATED = (
    "# AGENTS.md instructions",
    "Warning: apply_patch was requested via",
    "Warning: The maximum number of unified exec processes",
    SUMMARY_OPENING,
)
_EDITOR_CONTEXT = ("# Context from my IDE setup:", "# Files mentioned by the user:")
_REQUEST = "## My request for Codex:"


def split_prompt(text: str) -> tuple[str, str]:
    """One block of a user's message as (typed, injected). Either may be empty."""
    start = 0
    while context := _CONTEXT.match(text, start):
        start = context.end()
    rest = text[start:].lstrip()
    if rest.startswith(_GENERATED):
        return "", text
    if rest.startswith(_EDITOR_CONTEXT) and _REQUEST in rest:
        start = text.rindex(_REQUEST) + len(_REQUEST)
    return text[start:].strip(), text[:start]


def without_preamble(summary: str) -> str:
    return _SUMMARY_PREAMBLE.sub("", summary.strip())
