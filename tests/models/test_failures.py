"""Errors and refusals, in the shapes that the providers send them."""

import re

import pytest

from dreamlab import DreamError
from dreamlab.errors import ModelError
from tests.support.model_server import Says, edits
from tests.support.wire_openai import completion
from tests.support.wire_providers import CLAUDE, GEMINI, GPT, OLLAMA, RESPONSES, ROUTED
from tests.support.wire_server import Sends
from tests.support.world import lines

AT_ONCE = {"Retry-After": "0"}
QUOTA = "You exceeded your current quota, please check your plan and billing details."
BLOCKED = {"promptFeedback": {"blockReason": "BLOCKLIST"}, "usageMetadata": {"totalTokenCount": 5}}
LOCAL = "openai/local"
# Groq names its billing page in every 429, whether or not it will pass.
LIMIT = "Rate limit reached on tokens per {}. Please try again in {}. Upgrade at /settings/billing"


def error(http_status, message, **fields):
    return Sends(http_status, {"error": {"message": message, **fields}}, AT_ONCE)


def exhausted(quota):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": "0.01s"}]
    body = {"code": 429, "message": QUOTA, "status": "RESOURCE_EXHAUSTED", "details": details}
    return Sends(429, {"error": body})


LASTING = [
    (CLAUDE, error(400, "Your credit balance is too low"), "out of credit"),
    (CLAUDE, error(400, "prompt is too long: 3 tokens > 2 maximum"), "context_tokens"),
    (CLAUDE, error(413, "Too large", type="request_too_large"), "context_tokens"),
    (CLAUDE, error(401, "invalid x-api-key"), r"ANTHROPIC_API_KEY.*\(invalid x-api-key\)"),
    (CLAUDE, Says(edits("Uses uv").content, "content_filter"), "declined"),
    (GPT, error(429, QUOTA, code="insufficient_quota"), "out of credit"),
    (GPT, error(400, "Invalid schema for response_format"), 'structured = "never"'),
    (GPT, error(400, "Invalid prompt: violating our usage policy"), "declined"),
    (GPT, Sends(200, completion({"refusal": "Not this."})), r"declined.*\(Not this\)"),
    (RESPONSES, error(429, QUOTA, code="insufficient_quota"), "out of credit"),
    (RESPONSES, Says(edits("Uses uv").content, "content_filter"), "declined"),
    (GEMINI, exhausted("GenerateRequestsPerDayPerProjectPerModel"), "out of credit or quota"),
    (GEMINI, error(400, "API key not valid. Please pass a valid API key."), "GEMINI_API_KEY"),
    (GEMINI, Says(None, "content_filter"), "declined.*SAFETY"),
    (GEMINI, Sends(200, BLOCKED), "declined.*BLOCKLIST"),
    (ROUTED, error(402, "Insufficient credits", code=402), "out of credit"),
    (ROUTED, error(200, "Insufficient credits", code=402), "out of credit"),
    (ROUTED, error(403, "Your input was flagged", code=403), "declined"),
    (ROUTED, error(404, "No endpoints found that support tool use"), "cannot call tools"),
    (ROUTED, error(400, "x is not a valid model ID"), "has no model"),
    (ROUTED, error(400, "Provider returned error", metadata={"raw": "Odd turn"}), "Odd turn"),
    (GPT, error(429, "Your account is suspended due to insufficient balance"), "out of credit"),
    (GPT, error(429, "You have reached your monthly spending limit"), "out of credit"),
    (GPT, error(429, LIMIT.format("day (TPD)", "9s")), "tomorrow"),
    (ROUTED, error(429, "Rate limit exceeded: free-models-per-day"), "tomorrow"),
    (GPT, error(429, "Request too large for x on tokens per min (TPM)"), "at once"),
    (GPT, error(413, "Request too large for model x"), "at once"),
    (GPT, Sends(429, {"error": {"message": LIMIT.format("minute", "2m0.5s")}}), "rate limit"),
    (GPT, error(404, "No such model"), "retired on 2026-12-11, so use openai/gpt-6"),
    ("anthropic/claude-sonnet-4-5", error(404, "model: x"), "use anthropic/claude-sonnet-5"),
    (LOCAL, Sends(400, {"error": "No models loaded"}), r"\(No models loaded\)"),
    (LOCAL, Sends(400, {"error": "Prompt is greater than the context length"}), "context_tokens"),
    (LOCAL, Sends(200, {"error": "Unexpected endpoint or method"}), r"/v1 \(Unexpected endpoint"),
    (OLLAMA, Sends(400, {"error": "x does not support tools"}), "cannot call tools"),
    (OLLAMA, Sends(404, {"error": "model 'x' not found"}), "ollama pull llama3.2"),
    (OLLAMA, Sends(500, {"error": "model requires more system memory"}), "fit in memory"),
]
PASSING = [
    (CLAUDE, error(529, "Overloaded", type="overloaded_error"), "in 0 s: .* is overloaded"),
    (CLAUDE, error(429, "Slow down", type="rate_limit_error"), "in 0 s: .* rate limit"),
    (GPT, error(429, "Slow down", code="rate_limit_exceeded"), "in 0 s: .* rate limit"),
    (GPT, Sends(429, {"error": {"message": LIMIT.format("minute", "20ms")}}), r"in 0\.02 s"),
    (GPT, Sends(429, {"error": {"message": "Retry after 0.03 seconds."}}), r"in 0\.03 s"),
    (LOCAL, Sends(429, {"error": "Busy, try again in 0m0.04s"}), r"in 0\.04 s"),
    (GPT, Says(edits("Half").content, "error"), "broke off"),
    (GEMINI, exhausted("GenerateRequestsPerMinute"), r"in 0\.01 s: .* rate limit"),
    (GEMINI, Sends(200, {"promptFeedback": {"blockReason": "OTHER"}}), r"500(?!.*Traceback)"),
    (ROUTED, error(200, "Upstream is down", code=502), r"\(502\).*\(Upstream is down\)"),
    (ROUTED, Says(edits("Half").content, "error"), r"\(502\)"),
    (OLLAMA, Sends(503, {"error": "server busy"}, AT_ONCE), r"\(server busy\)"),
]


@pytest.mark.parametrize(("model", "step", "advice"), LASTING)
def test_a_failure_that_would_recur_is_explained_and_not_tried_again(meet, model, step, advice):
    bot, server, _ = meet(model, step)
    with pytest.raises(DreamError, match=advice) as failure:
        bot.dream()
    assert (len(server.requests), lines(bot)) == (1, [])
    assert not any(noise in str(failure.value) for noise in ("litellm", "Exception", "{"))


@pytest.mark.parametrize(("model", "step", "cause"), PASSING)
def test_a_passing_failure_is_tried_again(meet, model, step, cause):
    bot, _, _ = meet(model, step, edits("Uses uv"))
    steps = []
    bot.dream(progress=steps.append)
    assert lines(bot) == ["Uses uv [2026-06]"]
    assert re.search(cause, "\n".join(steps))


def test_the_half_of_a_filtered_reply_is_not_kept_in_a_chat(meet):
    bot, _, _ = meet(CLAUDE, Says("First you", "content_filter"))
    chat = bot.conversation("support")
    with pytest.raises(ModelError, match="declined"):
        chat.reply("How?")
    assert chat.context()[-1]["content"] == "How?"
