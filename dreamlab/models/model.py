"""The model as a dreamer, a compaction policy, a matcher or a scorer gets it."""

import json
import threading
from collections.abc import Callable, Sequence
from typing import Any

from dreamlab.errors import CallError, InputError, ModelError
from dreamlab.memory.credentials import mask_credentials
from dreamlab.models.gateway import Gateway
from dreamlab.models.provider import Json, Reply
from dreamlab.models.replies import UnusableReplyError, read_by_schema
from dreamlab.named_model import BUILTIN

TRUNCATED = "it was truncated at the token limit, so it must be shorter"
# Room for sending a bad reply back with its reason.
REPAIR_TOKENS = 120
# The parts of a message or a tool that are masked. Ids and signatures must go back unchanged.
_WITH_TEXT = {"content", "text", "tool_calls", "function", "arguments", "description"}


class Model:
    """Every call is masked, budgeted, logged and priced, and in a replay it is cached.

    Example:
        def dreamer(task, model):
            return model.ask(f"List the lasting facts in {task.digest}").splitlines()
    """

    def __init__(self, gateway: Gateway, repairs: int = 2, masked: str = "") -> None:
        """`masked` is text that needs no masking where a prompt holds it, such as the digest."""
        self._gateway = gateway
        self._repairs = repairs
        self._masked = masked
        # The budget is checked before each call, so a function's own threads take turns.
        self._turn = threading.Lock()
        # Why the last call got no reply, for the engine, since a function may have caught it.
        self.failure: CallError | None = None

    @property
    def name(self) -> str | None:
        """litellm's name for it, or None where no model is chosen.

        Example:
            if not model.name:
                return []
        """
        name = self._gateway.settings.name
        return None if name == BUILTIN else name

    def ask(
        self,
        prompt: str | Sequence[Json],
        *,
        system: str | None = None,
        schema: Json | None = None,
        parse: Callable[[str], Any] | None = None,
    ) -> Any:
        """The reply's text, without reasoning. A bad reply goes back with the reason, twice.

        Args:
            prompt: Text, or OpenAI-style messages.
            system: A system message to put first.
            schema: A JSON schema. The result is then the parsed JSON.
            parse: Makes the result of the text, and raises `ValueError` to refuse it. The prompt
                must then say what to reply.

        Example:
            model.ask("Name three teas.", schema={"type": "array", "items": {"type": "string"}})
        """
        opening = _messages(prompt, system)
        if schema is not None and not isinstance(schema, dict):
            raise InputError("`schema` must be a JSON schema, as a dict.")
        if schema and not parse:
            wanted = f"Reply with JSON alone, in this schema: {json.dumps(schema)}"
            opening[-1] = opening[-1] | {"content": f"{opening[-1]['content']}\n\n{wanted}"}
        # Providers take a schema only for an object.
        enforced = schema if schema and schema.get("type") == "object" else None
        messages = opening
        for _ in range(self._repairs + 1):
            reply = self._complete(messages, enforced, None, any_text=not (schema or parse))
            try:
                if reply.truncated:
                    raise UnusableReplyError(TRUNCATED)
                if parse:
                    return parse(reply.text)
                return read_by_schema(reply.text, schema) if schema else _filled(reply.text)
            except ValueError as error:
                reason = str(error)
            self.reject(reason)
            messages = opening + complaint(reply.text, reason)
            if not self.fits(messages):
                messages = opening + complaint("", reason)
        raise self.gave_up(self._repairs + 1, reason)

    def chat(self, messages: Sequence[Json], tools: Sequence[Json] | None = None) -> Reply:
        """One call, for a loop of your own. The reply has `text`, `tool_calls` and `truncated`.

        Example:
            model.chat([{"role": "user", "content": "Hello"}], tools=[openai_style_tool]).tool_calls
        """
        return self._complete(list(messages), None, list(tools) if tools else None)

    def fits(self, prompt: str | Sequence[Json]) -> bool:
        """Whether the model's context has room for it and a reply.

        Example:
            text = text if model.fits(text) else text[: len(text) // 2]
        """
        return self._gateway.fits(_messages(prompt, None))

    def reject(self, reason: str) -> None:
        """Log why the last reply was of no use. If the work then fails, it leaves the cache.

        Example:
            model.reject("it calls no tool")
        """
        self._gateway.mark_unusable(reason)

    def gave_up(self, tries: int, reason: str) -> ModelError:
        """The error to raise once you stop sending bad replies back.

        Example:
            raise model.gave_up(3, "it calls no tool")
        """
        settings, limit = self._gateway.settings, self._gateway.info.max_output
        advice = "raise the recipe's model.max_tokens"
        if limit < settings.max_tokens:
            advice = "the model needs a larger context"
        return ModelError(
            f"{settings.name} gave no usable reply in {tries} "
            f"{'try' if tries == 1 else 'tries'}. Of the last: {reason}."
            + (f" The limit is {limit:,}: {advice}." if reason == TRUNCATED else "")
        )

    def _complete(
        self,
        messages: list[Json],
        schema: Json | None,
        tools: list[Json] | None,
        any_text: bool = False,
    ) -> Reply:
        if not self.name:
            raise ModelError(
                "This needs a model, and builtin is none. Name one with `model=` or --model."
            )
        masked = self._mask(messages)
        with self._turn:
            self.failure = None
            try:
                return self._gateway.complete(masked, schema, self._mask(tools), any_text)
            except CallError as error:
                self.failure = error
                raise

    def _mask(self, content: Any) -> Any:
        if isinstance(content, list):
            return [self._mask(part) for part in content]
        if isinstance(content, dict):
            return {k: self._mask(v) if k in _WITH_TEXT else v for k, v in content.items()}
        if not isinstance(content, str):
            return content
        parts = content.split(self._masked) if self._masked else [content]
        return self._masked.join(map(mask_credentials, parts))


def complaint(said: str, reason: str) -> list[Json]:
    return [
        {"role": "assistant", "content": said.strip() or "(not shown)"},
        {
            "role": "user",
            "content": f"That reply was not used: {reason}. Send it again, corrected.",
        },
    ]


def _messages(prompt: str | Sequence[Json], system: str | None) -> list[Json]:
    is_list = isinstance(prompt, list | tuple)
    messages: list[Any] = list(prompt) if is_list else [{"role": "user", "content": str(prompt)}]
    return [{"role": "system", "content": system}, *messages] if system else messages


def _filled(text: str) -> str:
    if not text.strip():
        raise UnusableReplyError("it is empty")
    return text
