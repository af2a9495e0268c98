"""What an agent's owner relies on, under the daemon and under a fleet's worker alike."""

import subprocess
import time
from contextlib import ExitStack

import pytest

from sadhana.core.events import Output
from sadhana.service.agents import amend, control
from sadhana.service.agents.approvals import answer_approval, pending_approvals
from sadhana.service.agents.start import start_agent
from sadhana.service.agents.status import agent_status
from sadhana.service.hosting.daemon import daemon_command
from sadhana.store import agents, journal
from sadhana.store.agents import Options
from sadhana.wiring.app import App
from tests.support.model_server import bash
from tests.support.waiting import eventually
from tests.support.webhook import Webhook

NEVER = 86_400


class Engine:
    """The real process that runs cycles, and an application on its store."""

    def __init__(self, app, project, launch):
        self.app, self.project, self.launch = app, project, launch
        self.process = launch()

    def start(self, interval=NEVER, **options):
        options = Options(**options)
        return start_agent(self.app, "g", self.project, options, interval=interval, start_engine=False).id

    def until(self, agent_id, **wanted):
        eventually(lambda: wanted.items() <= agent_status(self.app, agent_id).items())
        return agents.get(self.app.db, agent_id)

    def cycles(self, agent_id):
        return agents.get(self.app.db, agent_id).iterations

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture(params=["local", pytest.param("temporal", marks=pytest.mark.fleet)])
def engine(request, model, project):
    with ExitStack() as stack:

        def daemon():
            process = stack.enter_context(subprocess.Popen(daemon_command()))
            stack.callback(process.kill)
            return process

        launch = daemon if request.param == "local" else request.getfixturevalue("fleet").start
        yield Engine(stack.enter_context(App()), project, launch)


def test_an_agent_keeps_its_interval_and_obeys_its_owner(engine, model):
    app, agent = engine.app, engine.start(keep="true")
    engine.until(agent, iterations=1, health="ok")
    for cycles in range(2, 25):  # more than one workflow's history holds
        control.wake_agent(app, agent)
        engine.until(agent, iterations=cycles)
    amend.set_agent(app, agent, interval=0.1)
    eventually(lambda: engine.cycles(agent) > 25)

    control.pause_agent(app, agent)
    clock, epoch = engine.start(0.1, keep="true"), agents.get(app.db, agent).epoch
    eventually(lambda: engine.cycles(clock) > 2)
    assert agents.get(app.db, agent).epoch == epoch

    before = control.resume_agent(app, agent).iterations
    eventually(lambda: engine.cycles(agent) > before + 1)
    control.stop_agent(app, agent)
    assert engine.until(agent, state="done").next_wake is None
    assert model.requests == []


def test_a_changed_file_wakes_a_repair_that_is_learned_and_told(engine, model, project):
    (flag := project / "up").touch()
    model.script(bash("touch up"))
    with Webhook() as hook:
        agent = engine.start(keep="test -f up", watch=("up",), notify=(hook.url,))
        engine.until(agent, iterations=1)
        while engine.cycles(agent) == 1:  # until the watch is in place
            flag.touch()
            time.sleep(1)
        for incident in (1, 2):
            engine.until(agent, busy=False)
            flag.unlink()
            eventually(lambda: len(hook.posts) == 2 * incident)  # noqa: B023
            assert flag.exists()
    assert [post["type"] for post in hook.posts] == ["failure", "success"] * 2
    assert ["Call `review`" in str(request) for request in model.requests] == [False, True]


def test_an_approval_lets_the_agent_go_on(engine, model, configure):
    configure('[policy]\nask = ["mkdir"]')
    model.script(bash("mkdir made"))
    agent = engine.start(until="test -d made")
    [approval] = eventually(lambda: pending_approvals(engine.app))
    answer_approval(engine.app, approval["id"], True)
    engine.until(agent, state="done")


def test_a_command_that_a_crash_interrupted_is_adopted(engine, model, project):
    model.script(bash("echo once >> runs; until [ -f go ]; do sleep 0.1; done; touch done; echo finished"))
    agent = engine.start(until="test -f done")
    eventually((project / "runs").exists)
    engine.kill()
    engine.until(agent, health="unknown", served=False)
    engine.launch()
    eventually(lambda: agents.get(engine.app.db, agent).epoch > 1)
    (project / "go").touch()
    engine.until(agent, state="done")
    [output] = [e.event for e in journal.agent_entries(engine.app.db, agent, 99) if isinstance(e.event, Output)]
    assert (output.exit_code, output.text.strip()) == (0, "finished")
    assert (project / "runs").read_text() == "once\n"


def test_a_signal_ends_it_cleanly_and_the_next_one_carries_on(engine):
    agent = engine.start(0.2, keep="true")
    eventually(lambda: engine.cycles(agent) > 1)
    engine.process.terminate()
    assert engine.process.wait() == 0
    before = engine.cycles(agent)
    engine.launch()
    eventually(lambda: engine.cycles(agent) > before + 1)
