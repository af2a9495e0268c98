"""Every field of the spec can be set, and changed, through each front that may."""

import inspect
import json
from types import SimpleNamespace

import pytest

import sadhana as api
from sadhana.mcp.server import call as call_tool
from sadhana.service.agents.spec import OPTIONS, flag_of
from sadhana.service.agents.spec_rows import spec_of
from sadhana.service.agents.status import agent_json
from sadhana.store import agents
from sadhana.tui.agent_forms import EditAgent, NewAgent

# For each field: a first value and a second one, each as it is given and as it is stored. HERE is the project.
SAME = object()
VALUES = {
    "goal": ("be up", SAME, "be well", SAME),
    "keep": ("test -d a", SAME, "test -d b", SAME),
    "until": ("test -d a", SAME, "test -d b", SAME),
    "stable_for": ("2m", 120, 30, SAME),
    "sense": ("ls a", SAME, "ls b", SAME),
    "nagios": (True, SAME, False, SAME),
    "interval": ("1h", 3600, 2.5, SAME),
    "cron": ("0 6 * * *", SAME, "@weekly", SAME),
    "watch": (["a", "b"], ["HERE/a", "HERE/b"], ["b"], ["HERE/b"]),
    "maintenance": (["Sat,Sun 02:00-04:00"], SAME, ["01:00-02:00", "0 2 1 * * for 2h"], SAME),
    "name": ("web", SAME, "site", SAME),
    "cwd": ("a", "HERE/a", "b", "HERE/b"),
    "depends_on": (["db"], SAME, ["cache"], SAME),
    "restart": ("bin/app restart", SAME, "make restart", SAME),
    "remedies": ("Ask", "ask", "off", SAME),
    "fail_after": (3, SAME, 2, SAME),
    "on_timeout": ("fail", SAME, "unknown", SAME),
    "model": ("none", SAME, "ollama/scripted", SAME),
    "escalate": (["openai/b", "openai/a"], SAME, ["openai/c"], SAME),
    "realm": ("project:one", SAME, "brahman", SAME),
    "lessons": ("ask", SAME, "hint", SAME),
    "timeout": ("90s", 90, 5, SAME),
    "settle": (40, SAME, "1m", 60),
    "protect": (["a/**"], SAME, ["a/**", "b/**"], SAME),
    "protect_check": (False, SAME, True, SAME),
    "allow": (["git push"], SAME, ["git push", "docker restart"], SAME),
    "allow_write": (["a"], SAME, ["a", "b"], SAME),
    "tools": (["recall", "observe"], SAME, ["recall"], SAME),
    "max_turns": (7, SAME, 9, SAME),
    "max_tokens_per_day": (5000, SAME, 0, SAME),
    "max_usd_per_day": (1.5, SAME, 1, SAME),
    "notify": (["json://127.0.0.1:9/a"], SAME, ["json://127.0.0.1:9/Key-0f-B", "json://127.0.0.1:9/c"], SAME),
    "ping": ("http://127.0.0.1:9/a", SAME, "http://127.0.0.1:9/0f3c-77aa", SAME),
    "observe_only": (True, SAME, False, SAME),
}
NEVER_OVER_MCP = {"restart", "allow", "allow_write", "protect_check", "queue"}
NOT_CHANGED_OVER_MCP = {"cwd", "observe_only"}  # Their second values widen what the agent may do.
DEFAULT_FOLLOWS = {"cwd": "realm", "observe_only": "model"}  # What a file leaves out is worked out anew at each `up`.


class CommandLine:
    def __init__(self, cli, **_):
        self.cli = cli

    def start(self, goal, cwd=".", **given):
        self.cli("start", goal, "-C", cwd, *self.flags(given))

    def change(self, agent, **given):
        self.cli("set", agent.id, *self.flags(given))

    def flags(self, given):
        for name, value in given.items():
            if isinstance(value, bool):
                yield flag_of(name) if value else flag_of(name).replace("--", "--no-")
            else:
                yield from (f"{flag_of(name)}={one}" for one in (value if isinstance(value, list) else [value]))


class Python:
    def __init__(self, **_):
        self.start = api.start

    def change(self, agent, **given):
        api.change(agent.id, **given)


class Mcp:
    def __init__(self, **_):
        pass

    def start(self, **given):
        self.call("sadhana_start", given)

    def change(self, agent, **given):
        self.call("sadhana_set", {"id": agent.id, **given})

    def call(self, tool, arguments):
        if (result := call_tool(tool, arguments)).is_error:
            raise api.SadhanaError(result.content[0].text)


class File:
    """Each agent has a file of its own, which is written anew for a change."""

    def __init__(self, cli, project, **_):
        self.cli, self.project, self.count, self.keys = cli, project, 0, {}

    def start(self, **given):
        self.count, self.keys = self.count + 1, {"name": f"agent{self.count}"}
        self.change(None, **given)

    def change(self, agent, **given):
        self.keys |= given
        pairs = (f"{key} = {json.dumps(value)}\n" for key, value in self.keys.items() if key != "name")
        (file := self.project / f"{self.count}.toml").write_text(f"[agents.{self.keys['name']}]\n" + "".join(pairs))
        self.cli("up", "-f", file)


class Dashboard:
    """The forms, with what would be typed into their fields. The dashboard's own tests press the keys."""

    def __init__(self, app, project, **_):
        self.app, self.project, self.terminal = app, project, SimpleNamespace(core=app)

    def start(self, **given):
        self.fill(NewAgent(self.terminal, self.project), given)

    def change(self, agent, **given):
        self.fill(EditAgent(self.terminal, agent_json(self.app, agent)), given)

    def fill(self, form, given):
        typed = {name: "; ".join(value) if isinstance(value, list) else str(value) for name, value in given.items()}
        assert typed.keys() <= {field.name for field in form._fields}
        form.submit({field.name: field.value for field in form._fields} | typed)


@pytest.fixture
def front(request, model, app, cli, project):
    for name in ("a", "b"):
        (project / name).mkdir()
    for name in ("db", "cache"):
        api.start("be there", keep="true", name=name, model="none")
    return request.param(app=app, cli=cli, project=project)


def through(*fronts):
    return pytest.mark.parametrize("front", fronts, indirect=True)


def newest(app):
    return agents.get(app.db, app.db.execute("SELECT max(id) AS id FROM agents")[0]["id"])


def stored(app, project, name):
    value = getattr(spec_of(newest(app)), name)
    here = [one.replace(str(project), "HERE") if isinstance(one, str) else one for one in _listed(value)]
    return here if isinstance(value, tuple) else here[0]


def _listed(value):
    return value if isinstance(value, tuple) else [value]


def test_each_field_has_values_here_and_is_an_argument_in_python():
    assert {*VALUES, "queue"} == OPTIONS.keys() == inspect.signature(api.start).parameters.keys()
    assert {name for name, option in OPTIONS.items() if option.grants} == NEVER_OVER_MCP


@through(CommandLine, Python, Mcp, File, Dashboard)
def test_every_field_is_set_and_changed(front, app, project):
    for name, (first, first_stored, second, second_stored) in VALUES.items():
        if isinstance(front, Mcp) and name in NEVER_OVER_MCP:
            continue
        check = "until" if name in ("until", "stable_for") else "keep"
        front.start(**{"goal": "g", check: "true", name: first})
        assert stored(app, project, name) == (first if first_stored is SAME else first_stored), name
        if isinstance(front, Mcp) and name in NOT_CHANGED_OVER_MCP:
            continue
        if isinstance(front, File) and name == "name":  # It says which agent a table is about.
            continue
        before = newest(app)
        front.change(before, **{name: second})
        assert stored(app, project, name) == (second if second_stored is SAME else second_stored), name
        others = OPTIONS.keys() - {name, DEFAULT_FOLLOWS.get(name) if isinstance(front, File) else name}
        assert newest(app).id == before.id
        assert [one for one in others if getattr(spec_of(newest(app)), one) != getattr(spec_of(before), one)] == []


@through(CommandLine, Python, Dashboard)
def test_a_queue_reaches_the_engine(front, app):
    """A fleet's own tests start agents on queues."""
    with pytest.raises(api.SadhanaError, match="needs a fleet"):
        front.start(goal="g", keep="true", queue="gpu")
    with pytest.raises(api.SadhanaError, match="needs a fleet"):
        front.change(newest(app), queue="gpu")


@through(Mcp)
def test_what_grants_access_never_comes_over_mcp(front, app):
    before = agents.select(app.db)
    for name in (*NEVER_OVER_MCP, "on"):
        value = VALUES.get(name, ["gpu"])[0]
        with pytest.raises(api.SadhanaError, match="cannot come over MCP"):
            front.start(goal="g", keep="true", **{name: value})
        with pytest.raises(api.SadhanaError, match="cannot come over MCP"):
            front.change(before[0], **{name: value})
    assert agents.select(app.db) == before


@through(Mcp)
@pytest.mark.parametrize(
    ("started", "change"),
    [
        ({"observe_only": True}, {"observe_only": False}),
        ({"protect": ["a/**"]}, {"unset": ["protect"]}),
        ({"tools": ["recall"]}, {"tools": ["*"]}),
        ({"tools": ["recall"]}, {"unset": ["tools"]}),
        ({"remedies": "ask"}, {"remedies": "auto"}),
        ({"lessons": "off"}, {"unset": ["lessons"]}),
        ({"max_tokens_per_day": 10}, {"unset": ["max_tokens_per_day"]}),
        ({}, {"max_usd_per_day": 3}),
        ({"restart": "make restart"}, {"unset": ["restart"]}),
        ({}, {"cwd": "a"}),
        ({}, {"keep": "sadhana approve 1"}),
    ],
)
def test_a_change_over_mcp_cannot_let_an_agent_do_more(front, app, started, change):
    api.start("g", keep="true", **started)
    before = newest(app)
    with pytest.raises(api.SadhanaError, match=r"cannot come over MCP|no argument 'cwd'|policy denies"):
        front.change(before, **change)
    assert newest(app) == before
