"""A model for each route that litellm takes, and the dialect that it meets there."""

from tests.support.wire_anthropic import anthropic
from tests.support.wire_gemini import gemini
from tests.support.wire_ollama import ollama
from tests.support.wire_openai import openai, openrouter

CLAUDE = "anthropic/claude-sonnet-5-5"
GPT = "openai/gpt-5"
RESPONSES = "openai/gpt-5-pro"
GEMINI = "gemini/gemini-3.8-flash"
ROUTED = "openrouter/google/gemini-3.8-flash"
OLLAMA = "ollama_chat/llama3.2"
ROUTES = [CLAUDE, GPT, RESPONSES, GEMINI, ROUTED, OLLAMA]
OLDER = [
    "anthropic/claude-sonnet-4-5",
    "openai/gpt-4o-mini",
    "gemini/gemini-2.5-flash",
    "openrouter/anthropic/claude-sonnet-4.5",
    "openrouter/openai/gpt-5",
]

_DIALECTS = {"anthropic": anthropic, "gemini": gemini, "openai": openai, "openrouter": openrouter}


def dialect_of(model):
    route = model.partition("/")[0]
    return ollama if route.startswith("ollama") else _DIALECTS[route]
