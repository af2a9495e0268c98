"""What the tools take and refuse."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sadhana.mcp.server import TOOLS
from sadhana.mcp.server import call as call_tool


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("sadhana_strat", {}, "Did you mean 'sadhana_start'?"),
        ("sadhana_start", {"goal": "g", "intervall": 5}, "Did you mean 'interval'?"),
        ("sadhana_start", {"gaol": "g"}, "Did you mean 'goal'?"),
        ("sadhana_start", {}, "needs the argument 'goal'"),
        ("sadhana_start", {"goal": " "}, "goal is empty"),
        ("sadhana_start", {"goal": "g", "keep": ""}, "keep command is empty"),
        ("sadhana_start", {"goal": "g", "cwd": "missing"}, "no directory 'missing'"),
        ("sadhana_start", {"goal": "g", "interval": 5, "interval_seconds": 6}, "mean the same"),
        ("sadhana_start", {"goal": "g", "interval": "soon"}, "'soon'"),
        ("sadhana_start", {"goal": "g", "interval": -1}, "-1"),
        ("sadhana_start", {"goal": "g", "max_turns": "many"}, "'max_turns' must be a valid integer, not 'many'"),
        ("sadhana_start", {"goal": "g", "brain_provider": "cloude"}, "Did you mean 'claude'?"),
        ("sadhana_start", {"goal": "g", "brain_provider": "local", "model": "anthropic/x"}, "not a local model"),
        ("sadhana_list", {"state": "runing"}, "Did you mean 'running'?"),
        ("sadhana_stop", {"id": True}, "cannot be true or false"),
        ("sadhana_stop", {"id": [1]}, "'id' must be a valid integer or a valid string"),
        ("sadhana_stop", {"id": 10**30}, "There is no agent"),
        ("sadhana_checkpoint", {"id": "41", "summary": "s"}, "There is no agent 41"),
        ("dream_status", {"id": 41}, "There is no dream 41"),
        ("forget", {"id": "41"}, "There is no memory 41"),
        ("remember", {"content": "c", "confidence": 7}, "from 0 to 1"),
        ("observe", {"content": "", "title": "t"}, "content is empty"),
        ("connect_temporal", {"subject": "a", "predicate": "b", "object": "c", "valid_from": "May"}, "not a date"),
    ],
)
def test_a_mistake_is_a_sentence_and_changes_nothing(call, name, arguments, said):
    assert said in call(name, fails=True, **arguments)
    assert call("sadhana_list")["count"] == 0


@pytest.mark.parametrize(
    ("name", "argument", "others"),
    [
        ("sadhana_start", "until", {"goal": "g"}),
        ("sadhana_start", "keep", {"goal": "g"}),
        ("sadhana_start", "sense", {"goal": "g"}),
        ("shepherd_start", "command", {}),
        ("shepherd_start", "check", {"command": "true"}),
    ],
)
def test_commands_pass_the_policy(call, configure, project, name, argument, others):
    configure('[policy]\nask = ["touch asked"]\ndeny = ["touch denied"]')
    assert "needs a person's approval" in call(name, fails=True, **others, **{argument: "touch asked"})
    assert "policy denies" in call(name, fails=True, **others, **{argument: "true && touch denied"})
    assert call("sadhana_list")["count"] == 0
    assert not [*project.iterdir()]


def test_a_rule_that_is_added_later_holds_at_once(call, configure):
    assert "policy.allow" in call("sadhana_start", fails=True, goal="g", sense="sadhana wake 9")
    configure('[policy]\nallow = ["own-state"]')
    assert call("sadhana_start", goal="g", sense="sadhana wake 9")["state"] == "running"


@pytest.mark.parametrize(
    ("arguments", "model_id"),
    [
        ({}, "openai/scripted"),
        ({"brain_provider": "local"}, "openai/scripted"),
        ({"brain_provider": "local", "brain_model": "scripted"}, "scripted"),
        ({"brain_provider": "Claude", "brain_model": "opus"}, "claude-cli/opus"),
        ({"brain_provider": "claude"}, "claude-cli/haiku"),
        ({"model": "ollama/scripted", "brain_model": None}, "ollama/scripted"),
    ],
)
def test_brains_map_to_model_ids(model, call, monkeypatch, tmp_path, arguments, model_id):
    monkeypatch.setenv("PATH", str(tmp_path))
    started = call("sadhana_start", goal="g", **arguments)
    assert started["model"] == model_id
    assert ("not ready" in str(started["warnings"])) == model_id.startswith("claude-cli/")


def test_an_agent_is_named_by_number_or_text_and_takes_durations(call, project):
    (project / "sub").mkdir()
    started = call("sadhana_start", goal="g", cwd="sub", interval="5m", max_turns="3", realm="project:x")
    assert (started["cwd"], started["interval_seconds"], started["max_turns"]) == (str(project / "sub"), 300, 3)
    assert call("sadhana_set_interval", id="1", interval="90")["interval"] == 90
    assert call("sadhana_list", realm="project:y")["count"] == 0
    assert call("sadhana_stop", id=1.0)["state"] == "done"


def test_tags_come_as_a_list_or_as_text(call):
    assert call("remember", content="one", tags=["a", "B"])["tags"] == ["a", "b"]
    assert call("observe", content="two", title="Head", tags="a, c")["text"] == "Head\ntwo"
    assert [hit["text"] for hit in call("recall", query="one two", tag="c")["results"]] == ["Head\ntwo"]


def test_only_a_global_memory_is_seen_from_another_realm(call):
    call("remember", content="disk one", realm="a")
    call("remember", content="disk two", realm="a", visibility=2)
    assert [hit["text"] for hit in call("recall", query="disk", realm="b")["results"]] == ["disk two"]


VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8) | st.lists(st.text(max_size=3))
STARTING = ("sadhana_start", "shepherd_start", "dream_start", "dream_wander")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data(), name=st.sampled_from([name for name in TOOLS if name not in (*STARTING, "pipeline_why")]))
def test_no_argument_causes_a_fault(call, data, name):
    schema = TOOLS[name].describe().input_schema
    required = dict.fromkeys(schema.get("required", ()), VALUES)
    optional = dict.fromkeys(schema["properties"].keys() - required.keys(), VALUES)
    result = call_tool(name, data.draw(st.fixed_dictionaries(required, optional=dict(sorted(optional.items())))))
    assert "fault of Sadhana's" not in result.content[0].text
