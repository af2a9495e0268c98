"""The embedded model: the real Hub client, converter and llama.cpp, on a tiny model from a stand-in Hub."""

import json
import os
import subprocess
import sys

import gguf
import numpy as np
import psutil
import pytest

from sadhana.core.config import load_settings
from sadhana.core.errors import CancelledError, ContextOverflowError, ModelError
from sadhana.core.messages import Message
from sadhana.models.choose import prepare
from sadhana.models.embedded.convert import convert
from sadhana.models.embedded.files import downloaded
from sadhana.models.embedded.hub import pick_gguf
from sadhana.models.transport import Server
from tests.models.hub_server import hub_server, tiny_model, tiny_weights
from tests.models.tools import RUN_BASH, notices
from tests.support.waiting import eventually

TINY = "embedded/test/tiny"


@pytest.fixture
def hub(monkeypatch):
    with hub_server() as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        yield server


@pytest.fixture
def weights(project):
    for name, data in tiny_model().items():
        (project / name).write_bytes(data)
    convert(str(project), str(project / "tiny.gguf"))
    return project / "tiny.gguf"


def helpers(parent=None):
    """The living children that fetch or serve a model."""
    found = []
    for child in psutil.Process(parent).children():
        try:
            found += [child] * ("sadhana.models.embedded.child" in child.cmdline())
        except psutil.NoSuchProcess:
            continue
    return found


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def cached_files(settings):
    return sorted(path.name for path in settings.paths.models.rglob("*") if path.is_file())


def test_conversion_keeps_the_weights_and_pairs_the_rotary_rows(weights):
    written = {t.name: gguf.dequantize(t.data, t.tensor_type) for t in gguf.GGUFReader(weights).tensors}
    source = tiny_weights()
    query = source["model.layers.0.self_attn.q_proj.weight"]
    assert np.array_equal(written["output_norm.weight"], source["model.norm.weight"])
    assert np.allclose(written["token_embd.weight"], source["model.embed_tokens.weight"], atol=0.005)
    assert np.allclose(written["blk.0.attn_q.weight"][[0, 1, 2, 33]], query[[0, 16, 1, 48]], atol=0.005)


def test_it_is_announced_downloaded_once_and_answers(hub, settings, ask, events):
    questions = []
    for _ in range(2):
        prepare(TINY, settings, confirm=lambda question: questions.append(question) or True, emit=events.append)
    assert (questions, hub.downloads) == (["Download 1 MB now?"], ["model.safetensors"])
    assert "one-time download of 1 MB" in notices(events)[0]
    assert (cached_files(settings), downloaded(settings.paths)) == (["lock", "model.gguf"], ["test/tiny"])
    assert not helpers()
    reply = ask(TINY, tools=(), schema={"enum": ["yes"]}, max_tokens=200)
    assert json.loads(reply.text) == "yes"


def test_nothing_is_fetched_without_consent(hub, settings, events):
    with pytest.raises(ModelError, match="not downloaded"):
        prepare(TINY, settings, confirm=lambda question: False, emit=events.append)
    assert (hub.downloads, cached_files(settings)) == ([], ["lock"])


def test_a_killed_download_leaves_nothing_and_a_waiting_one_takes_over(hub, settings):
    command = [sys.executable, "-m", "sadhana", "models", "pull", TINY]
    hub.flowing.clear()
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as first:
        eventually(lambda: hub.downloads)
        (fetcher,) = helpers(first.pid)
        with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as second:
            waiting = second.stderr.readline()
            first.kill()
            eventually(lambda: has_ended(fetcher))
            unfinished = downloaded(settings.paths)
            hub.flowing.set()
            second.communicate()
    assert "Waiting for it" in waiting
    assert (unfinished, second.returncode, cached_files(settings)) == ([], 0, ["lock", "model.gguf"])


def test_a_download_on_need_can_be_cancelled(hub, settings, ask):
    hub.flowing.clear()
    with pytest.raises(CancelledError):
        ask(TINY, cancelled=lambda: bool(hub.downloads))
    assert (helpers(), cached_files(settings)) == ([], ["lock"])


def test_a_gguf_repository_needs_no_conversion(hub, weights, settings, ask):
    hub.repositories["test/ready"] = {"m-F16.gguf": b"GGUF", "small/m-Q4_K_M.gguf": weights.read_bytes()}
    assert ask("embedded/test/ready", tools=(), max_tokens=1).input_tokens > 0
    assert cached_files(settings) == ["lock", "m-Q4_K_M.gguf"]


def test_picking_a_gguf():
    parts = ["m-Q8_0-00001-of-00002.gguf", "m-Q8_0-00002-of-00002.gguf"]
    names = ["README.md", "m-F16.gguf", *parts, "mmproj-Q4_K_M.gguf"]
    assert (pick_gguf(names, ""), pick_gguf(names, "f16"), pick_gguf(names, "Q2")) == (parts, ["m-F16.gguf"], [])


@pytest.mark.parametrize(("name", "message"), [("test/absent", "answered 404"), ("test/other", "only SmolLM")])
def test_a_repository_that_will_not_do(name, message, hub, ask):
    hub.repositories["test/other"] = tiny_model() | {"config.json": b'{"model_type": "mamba"}'}
    with pytest.raises(ModelError, match=message):
        ask(f"embedded/{name}")
    assert not hub.downloads


@pytest.mark.parametrize(("keep", "message"), [(0, "not a GGUF file"), (9000, "embedded model failed")])
def test_a_damaged_file(keep, message, weights, ask):
    weights.write_bytes(weights.read_bytes()[:keep])
    with pytest.raises(ModelError, match=message):
        ask(f"embedded/{weights}")
    assert not helpers()


def test_the_server_wants_its_key_comes_back_after_a_crash_and_ends_with_the_pool(weights, ask, pool):
    ask(f"embedded/{weights}", max_tokens=1)
    (server,) = helpers()
    (address,) = [c.laddr for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    with pytest.raises(ModelError, match="401"):
        Server("It", f"http://127.0.0.1:{address.port}", {}).fetch("/v1/chat/completions", {"messages": []})
    server.kill()
    assert ask(f"embedded/{weights}", max_tokens=1).output_tokens == 1
    pool.close()
    assert not helpers()


def test_it_is_unloaded_when_idle_and_loaded_again(weights, ask, configure, events):
    configure("[embedded]\nidle = 0.1\nthreads = 1")
    for _ in range(2):
        ask(f"embedded/{weights}", max_tokens=1)
        eventually(lambda: not helpers())
    assert notices(events) == ["Loading tiny.gguf."] * 2


@pytest.mark.model
@pytest.mark.timeout(1200)
def test_a_real_model_is_downloaded_converted_and_driven(ask, events, monkeypatch):
    if cache := os.environ.get("SADHANA_TEST_CACHE"):
        monkeypatch.setenv("SADHANA_CACHE", cache)
    model_id = "embedded/HuggingFaceTB/SmolLM2-360M-Instruct"
    prepare(model_id, load_settings(), confirm=lambda question: True, emit=events.append)

    # A slip in the conversion gives gibberish, and greedy decoding leaves nothing to luck.
    question = Message("user", "What is the capital of France?")
    assert "Paris" in ask(model_id, question, tools=(), temperature=0, max_tokens=60).text

    reply = ask(model_id, Message("user", "List the files."), tools=(RUN_BASH,), must_call=True, temperature=0)
    assert [call.name for call in reply.calls] == ["run_bash"]
    assert min(reply.input_tokens, reply.output_tokens) > 0
    assert reply.cost_usd == 0

    with pytest.raises(ContextOverflowError):
        ask(model_id, Message("user", "many words " * 20_000))
