"""Finding the answer in a model's text, among its reasoning and its remarks."""

import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeVar

import msgspec

S = TypeVar("S", bound=msgspec.Struct)

_THINKING = ("think", "thinking", "thought", "thoughts", "reasoning", "reflection", "analysis")
# Each opening tag with its closing one, in lower case.
_REASONING_TAGS = {
    **{f"<{name}>": f"</{name}>" for name in (*_THINKING, "scratchpad", "seed:think", "mm:think")},
    "[think]": "[/think]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi
    "<|channel>thought": "<channel|>",  # Gemma
    "<|channel|>analysis": "<|channel|>final",  # gpt-oss
    "<|start_thinking|>": "<|end_thinking|>",  # Cohere
    "<|begin_of_thought|>": "<|end_of_thought|>",
}
# Quoted text is matched too, so that the search passes over the tags in it.
_TAG = re.compile(
    r'```.*?```|`[^`\n]+`|(?<![\\\w])"(?:[^"\\\n]|\\.)*"|(?P<tag>{})'.format(
        "|".join(map(re.escape, [*_REASONING_TAGS, *_REASONING_TAGS.values()]))
    ),
    re.I | re.S,
)
_MID_SENTENCE = re.compile(r"(?:[\w,:;*>-] +|['\u2018“«(/])\Z")
# What the same models put round the answer that follows their reasoning.
_ANSWER = re.compile(
    r"(?:<(?:answer|final|output|response)>|<\|(?:start_text|start_response|begin_of_solution)\|>"
    r"|(?:<\|constrain\|>\w+)?<\|message\|>)(.*?)"
    r"(?:</(?:answer|final|output|response)>|<\|(?:end\w*|return)\|>)?",
    re.I | re.S,
)

_INTRODUCTION = re.compile(
    r"\A(?:\w[\w ]{0,15}[,.!]\s+)?(?:here(?:['\u2019]s| is)|below is)\b[^\n.:]*summary[^\n.:]*:\s+",
    re.I,
)
_OFFER = re.compile(r"\n\n(?:let me know|would you like|(?:i )?hope (?:this|that))\b.*\Z", re.I)
_ENCLOSED = re.compile(r"<summary>(.*)</summary>|```\w*\n((?:(?!```).)*)```", re.S)

# Far past any real reply. Each failed attempt may read the whole text.
_MOST_BRACES = 2000
_UNPARSED = "it cannot be parsed as one JSON object"


class UnusableReplyError(ValueError):
    """Says why, in words that both the model and the log get."""


class _Candidate(NamedTuple):
    # Up to the fault, if there is one.
    text: str
    fault: str = ""
    # One for beginning a line, and one for ending it. An object within a remark does neither.
    prominence: int = 0


def without_reasoning(text: str) -> str:
    """A tag that is in quotes, in code or in the middle of a sentence is part of the answer."""
    kept: list[str] = []
    start = position = 0
    unclosed: set[str] = set()  # The closing tags of the opening ones that were left in the answer.
    while found := _TAG.search(text, position):
        position = found.end()
        if not (tag := (found["tag"] or "").lower()) or tag in unclosed:
            continue
        before = text[start : found.start()]
        if closing := _REASONING_TAGS.get(tag):
            starts_line = not before.rpartition("\n")[2].strip()
            end = starts_line and re.compile(re.escape(closing), re.I).search(text, position)
            if end:
                kept.append(before)
                start = position = end.end()
            elif not before.strip() and not re.match(" [a-z]", text[position:]):
                return "".join(kept).strip()  # The reasoning never ended.
            else:
                unclosed.add(closing)
        elif not _MID_SENTENCE.search(before[-8:]):
            # Some chat templates write the opening tag themselves, so the reply begins inside it.
            kept, start = [], position
    if not start:
        return text
    answer = "".join([*kept, text[start:]]).strip()
    enclosed = _ANSWER.fullmatch(answer)
    return enclosed[1].strip() if enclosed else answer


def bare_summary(text: str) -> str:
    """Without a line that introduces it, an offer of more help, or a fence or tag round it all."""
    text = _OFFER.sub("", _INTRODUCTION.sub("", text.strip())).strip()
    enclosed = _ENCLOSED.fullmatch(text)
    return (enclosed[1] or enclosed[2] or "").strip() if enclosed else text


def read_reply(text: str, shape: type[S]) -> S:
    """The object that is the answer, and no example beside it."""
    if not text.strip():
        raise UnusableReplyError("it is empty")
    found: list[tuple[_Candidate, S]] = []
    faults = []
    for candidate in _candidates(text):
        try:
            found.append((candidate, msgspec.json.decode(candidate.text, type=shape)))
        except msgspec.ValidationError as error:
            faults.append((candidate, f"its JSON has the wrong shape ({error})"))
        except (msgspec.DecodeError, RecursionError) as error:
            faults.append((candidate, f"{_UNPARSED} ({candidate.fault or error})"))
    prominence = max((candidate.prominence for candidate, _ in found), default=0)
    found = [each for each in found if each[0].prominence == prominence]
    longest = max((len(candidate.text) for candidate, _ in found), default=0)
    if found:
        # A longer attempt at the answer, which failed, must not leave an example in its place.
        key = f'"{shape.__struct_fields__[0]}"'
        faults = [each for each in faults if key in each[0].text and len(each[0].text) > longest]
    if faults:
        raise UnusableReplyError(max(faults, key=lambda each: len(each[0].text))[1])
    if not found:
        raise UnusableReplyError(_UNPARSED)
    last, answer = found[-1]
    if len(last.text) < longest and any(other != answer for _, other in found):
        raise UnusableReplyError("it holds several JSON objects, and must hold one")
    return answer


def read_by_schema(text: str, schema: dict[str, Any]) -> Any:
    """The last JSON value in the text that has this shape. A null stands for a missing key."""
    import jsonschema

    def without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        return {key: value for key, value in pairs if value is not None}

    opening = {"object": "{", "array": "["}.get(str(schema.get("type")))
    found = [each.text for each in _candidates(text, opening) if not each.fault] if opening else []
    reason = "it cannot be parsed as JSON"
    for candidate in reversed(found or [text.strip().strip("`").removeprefix("json")]):
        for hook in (dict, without_nulls):
            try:
                jsonschema.validate(value := json.loads(candidate, object_pairs_hook=hook), schema)
            except jsonschema.ValidationError as error:
                reason = f"its JSON has the wrong shape ({error.message[:200]})"
            except (ValueError, RecursionError):
                break
            else:
                return value
    raise UnusableReplyError(reason)


def _candidates(text: str, opening: str = "{") -> Iterator[_Candidate]:
    """What follows each opening brace, except those inside a well-formed object."""
    decoder, end = json.JSONDecoder(), 0
    for _ in range(_MOST_BRACES):
        if (start := text.find(opening, end)) < 0:
            return
        try:
            end = decoder.raw_decode(text, start)[1]
        except json.JSONDecodeError as error:
            yield _Candidate(text[start : error.pos], error.msg)
            end = start + 1
        except (ValueError, RecursionError):
            yield _Candidate(text[start:], "too deep, or a number is too long")
            return
        else:
            beside = text[:start].rpartition("\n")[2], text[end:].partition("\n")[0]
            yield _Candidate(text[start:end], "", sum(not side.strip(" \t\r`") for side in beside))
