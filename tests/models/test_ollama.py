"""A real model. At 135M parameters it proves the protocol and the accounting, not quality."""

import re

import pytest

from dreamlab import DreamError
from dreamlab.models.gateway import request_tokens
from dreamlab.models.tokens import estimate_tokens
from tests.support import ollama
from tests.support.world import NOON, lines, tell


@pytest.mark.skipif(
    not (ollama.PROGRAM and ollama.WEIGHTS.is_dir()),
    reason="needs Ollama and SmolLM2: run .ci/install-ollama and .ci/install-test-model",
)
def test_a_dream_completes_on_a_real_model(lab, tmp_path):
    recipe = lab.recipe().change(
        prompt="Add one short fact about the user to the memory.",
        model={"temperature": 0, "context_tokens": 2048},
        reply={"max_edits": 2, "entry_chars": 80, "summary_chars": 80},
    )
    with ollama.serving(tmp_path) as url:
        bot = lab.add_bot("ada", model="ollama_chat/smol", api_base=url)
        tell(bot, "I prefer uv to pip.", "I live in Tampere and have a cat named Miso.")
        dream = bot.dream(recipe=recipe)
        with pytest.raises(DreamError, match="ollama pull absent"):
            bot.preview(model="ollama_chat/absent", api_base=url)

    call = dream.calls[-1]
    assert (dream.status, bot.status().cutoff, dream.cost) == ("complete", NOON, 0)
    assert estimate_tokens(dream.digests[0].as_json()) < 1000
    # The server's own count shows that it read the whole prompt, and that our estimate errs high.
    assert request_tokens(call.messages) / 2 < call.input_tokens <= request_tokens(call.messages)
    assert 0 < call.output_tokens <= 512
    assert len(dream.edits) <= 2
    assert all(re.fullmatch(r".{1,80} \[2026-06\]", line) for line in lines(bot))
    assert lab.frames.model_calls().query("dream == 1").input_tokens.iloc[-1] == call.input_tokens
