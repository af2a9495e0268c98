"""The real LiteLLM, against servers on loopback."""

import json
import shlex
import sys
import tomllib
from pathlib import Path

import pytest

from sadhana.core.errors import CancelledError, ContextOverflowError, ModelError
from sadhana.models import providers
from sadhana.service.models import set_key
from tests.models.tools import PICTURE, SCREENSHOT_HISTORY, commands, notices, shown
from tests.support.model_server import Raw, bash, broken, cut, error, hang, several

needs_litellm = pytest.mark.skipif(not providers.is_installed(), reason="the extra `providers` is not installed")
DEEPSEEK = "deepseek/deepseek-v4-flash"


@pytest.fixture
def provider(model, app, monkeypatch):
    for name in ("anthropic", "deepseek"):
        set_key(app, name, f"stored-{name}")
        monkeypatch.setenv(f"{name.upper()}_API_BASE", model.url)
    return model


def anthropic_call(command):
    usage = {"input_tokens": 1000, "output_tokens": 1}
    events = [
        {"type": "message_start", "message": {"id": "m", "role": "assistant", "content": [], "usage": usage}},
        {
            "type": "content_block_start",
            "index": 0,
            "content_block": {"type": "tool_use", "id": "toolu_1", "name": "run_bash", "input": {}},
        },
        {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "input_json_delta", "partial_json": json.dumps({"command": command})},
        },
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": 100}},
        {"type": "message_stop"},
    ]
    body = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return Raw(body, headers={"Content-Type": "text/event-stream"})


@needs_litellm
def test_anthropic_gets_its_own_format_and_the_stored_key(provider, ask):
    provider.script(anthropic_call("ls"))
    reply = ask("anthropic/claude-haiku-4-5", *SCREENSHOT_HISTORY)
    assert commands(reply) == ["ls"]
    assert (reply.input_tokens, reply.output_tokens, reply.cost_usd) == (1000, 100, pytest.approx(0.0015))
    assert provider.headers[0]["x-api-key"] == "stored-anthropic"
    blocks = provider.requests[0]["messages"][-1]["content"]
    assert [block["type"] for block in blocks] == ["tool_result", "tool_result", "text", "image"]
    assert blocks[3]["source"] == {"type": "base64", "media_type": "image/png", "data": PICTURE.base64}


@needs_litellm
def test_faults_are_retried_by_us_alone(provider, ask, events):
    provider.script(error(429, retry_after=0.2), error(500), broken(bash("touch unmeant")))
    provider.script(several(bash("ls"), bash("pwd"), text="Looking."))
    assert commands(ask(DEEPSEEK)) == ["ls", "pwd"]
    assert (len(provider.requests), len(notices(events)), shown(events)) == (4, 3, "Looking.")
    assert "again in 0.2 s" in notices(events)[0]


@needs_litellm
def test_other_endings(provider, ask):
    provider.script(cut(bash("rm -r build")), error(401), error(400, "maximum context length is 4096"), hang())
    assert ask(DEEPSEEK).unreadable
    with pytest.raises(ModelError, match="refused the key"):
        ask(DEEPSEEK)
    with pytest.raises(ContextOverflowError):
        ask(DEEPSEEK)
    with pytest.raises(CancelledError):
        ask(DEEPSEEK, cancelled=lambda: len(provider.requests) == 4)


@needs_litellm
def test_an_unknown_provider(ask):
    with pytest.raises(ModelError, match=r"no provider 'antropic'\. Did you mean 'anthropic'"):
        ask("antropic/claude")


@pytest.mark.parametrize("has_pip", [True, False])
def test_without_the_extra_the_error_gives_the_command(has_pip, ask, monkeypatch):
    monkeypatch.setattr(providers, "find_spec", lambda name: None)
    monkeypatch.setattr("sadhana.core.extras.find_spec", lambda name: has_pip)
    with pytest.raises(ModelError) as raised:
        ask("anthropic/claude")
    words = shlex.split(str(raised.value).partition("Install it with: ")[2])
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert sys.executable in words
    assert (
        words[words.index("install") + 1 :][-len(providers.REQUIREMENTS) :]
        == project["optional-dependencies"]["providers"]
    )
