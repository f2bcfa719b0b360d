"""Telling speech from the summaries and scaffolding that Hermes stores in the same row."""

import re

from dreamlab.formats.common.speech import Author

_SUMMARY_OPENINGS = ("[CONTEXT COMPACTION", "[CONTEXT SUMMARY]:")
_PRIOR_HEADER = re.compile(r"\A\s*\[PRIOR CONTEXT[^\]\n]*\]")
_PRIOR_END = re.compile(r"\[END OF PRIOR CONTEXT[^\]\n]{0,80}\]?")
_SUMMARY_END = re.compile(r"--- END OF CONTEXT SUMMARY[^\n]*")
# A paragraph of instructions to the model, which would use up much of a summary's allowance.
_SUMMARY_PREAMBLE = re.compile(
    r"\A\[CONTEXT SUMMARY\]:|\A\[CONTEXT COMPACTION[^\]\n]*\](?: Earlier turns [^\n]*\n)?"
)

_NEW_MESSAGE = re.compile(r"^\[New message\]$", re.MULTILINE)
_NOTES = re.compile(r"(?:\s*(?:<memory-context>.*?</memory-context>|\[System note:.*?\]\n))*", re.S)
_SCHEDULED = re.compile(
    r"\[(?:IMPORTANT|SYSTEM): (?:You are running as a scheduled cron job"
    r"|The following skill\(s\) were listed for this job)"
)
_EVENT = re.compile(r"\[(?:IMPORTANT|SYSTEM): Background process|\[Continuing toward your standing")
_GENERATED = (
    "[IMPORTANT: You are running as a scheduled cron job",
    "[IMPORTANT: The following skill(s) were listed for this job",
    "[IMPORTANT: Background process",
    "[SYSTEM: ",
    "[System: ",
    "[STILL IN PROGRESS",
    "[Your active task list was preserved",
    "Continue from the compressed conversation context above.",
    "You've reached the maximum number of tool-calling iterations",
)
_INVOKED_SKILL = ("[IMPORTANT: The user has invoked the ", "[SYSTEM: The user has invoked the ")
_LOADED_SKILL = re.compile(r'\[IMPORTANT: The "[^"\n]*" skill is auto-loaded')


def split_summary(text: str, *, is_flagged: bool) -> tuple[str, str]:
    """A row's content as (summary, speech). Either may be empty."""
    before = ""
    if prior := _PRIOR_END.search(text):
        rest = text[prior.end() :].lstrip()
        if is_flagged or rest.startswith(_SUMMARY_OPENINGS):
            before, text = _PRIOR_HEADER.sub("", text[: prior.start()]).strip(), rest
    if not is_flagged and not text.startswith(_SUMMARY_OPENINGS):
        return "", text
    summary, *after = _SUMMARY_END.split(text, maxsplit=1)
    speech = "\n\n".join(filter(None, map(str.strip, (before, *after))))
    return _SUMMARY_PREAMBLE.sub("", summary).strip(), speech


def split_prompt(text: str) -> tuple[str, str]:
    """A user's row as (typed, injected). Either may be empty."""
    typed = _NEW_MESSAGE.split(text, maxsplit=1)[-1].strip()
    typed = _beside_skill(_NOTES.sub("", typed, count=1).strip()).strip()
    if not typed or typed.startswith(_GENERATED):
        return "", text
    before, _, after = text.rpartition(typed)
    return typed, before + after


def author(text: str) -> Author | None:
    """Who sent a user's row. The other notes only ask for the rest of an answer."""
    text = _NOTES.sub("", _NEW_MESSAGE.split(text, maxsplit=1)[-1], count=1).strip()
    if _SCHEDULED.match(text):
        return "schedule"
    if _EVENT.match(text):
        return "event"
    return "person" if text.startswith(_INVOKED_SKILL) else None


def _beside_skill(text: str) -> str:
    """A skill's whole body is stored around the words that invoked it."""
    if _LOADED_SKILL.match(text):
        _, footer, typed = text.rpartition("with the terminal tool using the absolute path.")
        return typed if footer else ""
    if not text.startswith(_INVOKED_SKILL):
        return text
    if " skill bundle," in text.partition("\n")[0]:
        return text.partition("\nUser instruction: ")[2].partition("\n\n[Loaded as part of")[0]
    _, marker, typed = text.rpartition("instruction alongside the skill invocation: ")
    return typed.partition("\n\n[Runtime note:")[0] if marker else ""
