"""LangMem's memory manager as a dreamer, under the same cap and rules as any other.

    pip install langmem==0.0.30 orjson
    bot.replay({"langmem": langmem, "ours": "standard"})

LangMem keeps its own prompt and tools. It has no cap, so it is told of ours, and asked again when
it passes it. What still does not fit is logged as left out.
"""

import json
import re
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import convert_to_messages, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_tool
from langmem import create_memory_manager
from langmem.knowledge.extraction import Memory
from langsmith import tracing_context

from dreamlab import Edit

SESSION_TAG = re.compile(r"(</?session)_[0-9a-f-]{36}>")


class Chat(BaseChatModel):
    """A LangChain chat model whose calls go through dreamlab, to be counted and cached."""

    model: Any
    errors: list[Exception]

    @property
    def _llm_type(self):
        return "dreamlab"

    def bind_tools(self, tools, **_):
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages, tools=None, **_):
        # A random tag would make every request new to the cache.
        sent = SESSION_TAG.sub(r"\1>", json.dumps(convert_to_openai_messages(messages)))
        try:
            message = self._answer(json.loads(sent), tools)
        except Exception as error:
            self.errors.append(error)
            raise
        return ChatResult(generations=[ChatGeneration(message=message)])

    def _answer(self, messages, tools):
        reply = self.model.chat(messages, tools)
        calls = [call.as_json() for call in reply.tool_calls]
        try:
            if reply.truncated:
                raise ValueError("it was cut off at the token limit")
            said = {"role": "assistant", "content": reply.text, "tool_calls": calls}
            return convert_to_messages([said])[0]
        except ValueError as error:
            self.model.reject(str(error))
            raise self.model.gave_up(1, str(error)) from None


def langmem(task, model):
    chat = Chat(model=model, errors=[])
    manager = create_memory_manager(chat, enable_deletes=True)
    manager.instructions += (
        f"\n\nAll memories together must fit in {task.cap:,} characters, "
        "and each takes 11 more than its text."
    )
    messages = [
        {"role": m.role, "content": f"{m.speaker or m.role}, {m.created_at:%Y-%m-%d}: {m.text}"}
        for m in task.digest.messages
    ]
    # Numbered by place, so that the same memory gives the same request.
    entries = {f"e{place}": entry for place, entry in enumerate(task.memory, 1)}
    texts = {key: entry.text for key, entry in entries.items()}
    for attempt in range(1 + task.recipe.reply.repairs):
        existing = [(key, Memory(content=text)) for key, text in texts.items()]
        with tracing_context(enabled=False):
            found = manager.invoke({"messages": messages, "existing": existing})
        if chat.errors:  # LangMem swallows them, which would pass for a night without news.
            raise chat.errors[0]
        texts = {
            key if key in texts else f"n{attempt}_{place}": memory.content
            for place, (key, memory) in enumerate(found)
            if isinstance(memory, Memory)
        }
        edits = [Edit("remove", targets=(e.id,)) for key, e in entries.items() if key not in texts]
        for key, text in texts.items():
            if key not in entries:
                edits.append(Edit("add", text))
            elif text != entries[key].text:
                edits.append(Edit("replace", text, (entries[key].id,)))
        if task.fits(edits):
            break
        over = task.apply(edits).size - task.cap
        complaint = f"The memories are {over:,} characters too long. Shorten, merge or remove some."
        messages = [{"role": "system", "content": complaint}]
    return within_cap(task, edits)


def within_cap(task, edits):
    if task.fits(edits):
        return edits
    kept = []
    for edit in edits:
        refused = Edit(edit.op, edit.text, edit.targets, rejected="the memory is full")
        kept.append(edit if task.fits([*kept, edit]) else refused)
    return kept
