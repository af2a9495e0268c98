"""`sadhana models` and `sadhana keys`."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from sadhana.core.errors import ModelError, UsageError
from sadhana.models.keys import stored_keys
from sadhana.service.models import list_keys, set_key


def write_sadhans_keys(home, data):
    (home / ".sadhan").mkdir()
    (home / ".sadhan" / "keys.json").write_bytes(data)


def test_models_lists_what_each_needs(model, sadhana, monkeypatch, home):
    monkeypatch.setenv("SADHAN_MODELS", "absent:1b, ollama_chat/scripted,cohere/extra")
    write_sadhans_keys(home, b'{"GROQ_API_KEY": "gsk_theirs"}')
    listed = json.loads(sadhana("models", "--json").stdout)
    status = {entry["id"]: entry["status"] for entry in listed["models"]}
    assert listed["active"] == "openai/scripted"
    assert (status["ollama/scripted"], status["absent:1b"], status["embedded"]) == ("ready", *["need download"] * 2)
    assert "cohere/extra" in status
    assert "ollama_chat/scripted" not in status
    lines = sadhana("models").stdout.splitlines()
    assert {"(need key)" in line for line in lines if " anthropic/" in line} == {True}
    assert {"(need key)" in line for line in lines if " groq/" in line} == {False}


def test_a_choice_is_remembered_without_touching_the_settings(model, sadhana, monkeypatch, configure, home):
    configure("# mine\n")
    assert "SADHANA_MODEL still sets" in sadhana("models", "use", "no-tools").stderr
    monkeypatch.delenv("SADHANA_MODEL")
    assert "ollama pull absent" in sadhana("models", "use", "absent", code=4).stderr
    shown = json.loads(sadhana("models", "--json", "show").stdout)
    assert (shown["id"], shown["calls"]) == ("no-tools", "schema")
    sadhana("models", "use", "--clear")
    assert "ollama/scripted" in sadhana("models", "show").stdout
    assert (home / "sadhana" / "config.toml").read_text() == "# mine\n"


def test_keys_are_private_never_shown_and_removed_one_by_one(sadhana, settings):
    outputs = [
        sadhana("keys", "set", "Anthropic", stdin="\ufeffsecret-one\r\n"),
        sadhana("keys", "set", "my_key", "secret-two"),
    ]
    assert stored_keys(settings.paths) == {"ANTHROPIC_API_KEY": "secret-one", "MY_KEY": "secret-two"}
    assert settings.paths.keys_file.stat().st_mode & 0o777 == 0o600
    outputs.append(sadhana("keys", "--json"))
    assert {"name": "MY_KEY", "provider": "", "source": "stored"} in json.loads(outputs[-1].stdout)["keys"]
    assert not any("secret-" in done.stdout + done.stderr for done in outputs)
    sadhana("keys", "remove", "anthropic")
    sadhana("keys", "remove", "anthropic", code=1)
    assert stored_keys(settings.paths) == {"MY_KEY": "secret-two"}


def test_writers_at_once_lose_no_key(app):
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda n: set_key(app, f"KEY_{n}", "value"), range(24)))
    assert len(stored_keys(app.settings.paths)) == 24


@pytest.mark.parametrize(
    ("name", "value"), [("antropic", "x"), ("groq", " "), ("groq", "a\nb"), ("groq", "x" * 20_000)], ids=range(4)
)
def test_a_bad_key_is_refused(name, value, app):
    with pytest.raises(UsageError):
        set_key(app, name, value)
    assert not app.settings.paths.keys_file.exists()


def test_a_damaged_file_is_named_and_not_overwritten(app, ask, monkeypatch):
    set_key(app, "groq", "one")
    app.settings.paths.keys_file.write_text('{"GROQ_API_KEY": "one",')
    monkeypatch.delenv("OPENAI_BASE_URL")
    for action in (lambda: set_key(app, "xai", "two"), lambda: list_keys(app), lambda: ask("openai/x")):
        with pytest.raises(UsageError, match=r"keys\.json is not valid JSON"):
            action()
    assert app.settings.paths.keys_file.read_text() == '{"GROQ_API_KEY": "one",'


def test_the_environment_wins_over_our_keys_and_ours_over_sadhans(model, app, ask, home, monkeypatch):
    write_sadhans_keys(home, b'\xef\xbb\xbf{"OPENAI_API_KEY": "theirs"}\r\n')
    ask("openai/x")
    set_key(app, "openai", "ours")
    ask("openai/x")
    monkeypatch.setenv("OPENAI_API_KEY", "exported")
    ask("openai/x")
    assert [headers["Authorization"] for headers in model.headers] == [
        "Bearer theirs",
        "Bearer ours",
        "Bearer exported",
    ]


def test_a_key_that_cannot_be_a_header_is_not_echoed(model, ask, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "secret\r\nX-Other: 1")
    with pytest.raises(ModelError, match="holds a line end") as raised:
        ask("openai/x")
    assert "secret" not in str(raised.value)
