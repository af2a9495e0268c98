"""What only an agent has: a baseline, logs, and a person to ask."""

import subprocess

import pytest

from sadhana.core.events import Check, Command, ToolResult, ToolUse
from sadhana.core.messages import ToolSpec
from sadhana.loop.evidence import failure_key
from sadhana.loop.task import Hooks, Tool
from sadhana.service.agents.amend import set_agent
from sadhana.service.agents.approvals import answer_approval, pending_approvals
from sadhana.service.memory.lessons import list_lessons, trust_lessons
from sadhana.service.tasks.running import TaskOptions, run_task
from tests.support.lessons import old_lesson
from tests.support.model_server import bash, call

SHOP = """{ grep -q order shop.db || { echo 'ERROR shop.db is not a database'; false; }; } >> app.log &&
{ test -f settings.ini || { echo 'ERROR no such file: settings.ini'; false; }; } >> app.log ||
{ echo HTTP 500; false; }
"""


@pytest.fixture
def outage(bench, model, sh):
    """Break a service that its agent has seen well. Returns the agent after one cycle."""

    def broken(cause, *fix):
        assert bench.cycle(3).health == "ok"
        sh(cause)
        model.script(*map(bash, fix))
        return bench.cycle()

    return broken


def replayed(bench):
    return [event.command for event in bench.events(Command) if event.source == "lesson"]


def test_the_fix_for_one_cause_is_not_replayed_for_another_with_the_same_output(bench, outage, sh, project):
    (project / "health.sh").write_text(SHOP)
    sh("echo order > shop.db; cp shop.db nightly.db; touch settings.ini app.log")
    bench.start(keep="sh health.sh", remedies="off")
    outage("echo junk > shop.db", "cp nightly.db shop.db")
    assert outage("echo order >> shop.db; rm settings.ini", "touch settings.ini").health == "ok"
    assert (sh("cat shop.db"), replayed(bench)) == ("order\norder\n", [])
    assert outage("rm settings.ini").health == outage("echo other junk > shop.db").health == "ok"
    assert replayed(bench) == ["touch settings.ini", "cp nightly.db shop.db"]


def test_a_name_that_only_a_log_gives_is_a_parameter(bench, outage, sh, project):
    (project / "health.sh").write_text(
        'for f in spool/*.json; do test -f $f && { echo "ERROR cannot parse $f" >> app.log; exit 1; }; done; true'
    )
    sh("mkdir spool failed; touch app.log")
    bench.start(keep="sh health.sh", remedies="off")
    outage("echo a > spool/first.json", "mv spool/first.json failed/")
    assert outage("echo b > spool/second.json").health == "ok"
    assert replayed(bench) == ["mv spool/second.json failed/"]


def test_a_lesson_for_a_lost_folder_serves_when_a_folder_in_it_is_lost(bench, outage, sh):
    sh("mkdir -p out/daily; echo 'echo 1 > out/daily/orders.csv' > export; echo 'sh export' > health.sh")
    bench.start(keep="sh health.sh", remedies="off")
    outage("rm -r out", "mkdir -p out/daily")
    assert (outage("rm -r out/daily").health, replayed(bench)) == ("ok", ["mkdir -p out/daily"])


def test_a_fix_that_a_running_service_takes_up_later_is_waited_for_and_learned(bench, outage, model, sh, project):
    sh("mkdir data; touch ready; echo 'test -f ready || { echo cannot write to data; false; }' > health.sh")
    retry = "while sleep 0.1; do [ -f ready ] || [ $(stat -c %a data) != 755 ] || { sleep 1; touch ready; }; done"
    (project / "serve").write_text(retry)
    with subprocess.Popen(["sh", "serve"], cwd=project) as service:
        try:
            bench.start(keep="sh health.sh", remedies="off")
            bench.cycle(3)
            sh("chmod 555 data; rm ready")
            model.script(bash("chmod 755 data"), "That should do.")
            assert bench.cycle().health == "ok"
            assert (outage("chmod 555 data; rm ready").health, len(replayed(bench))) == ("ok", 1)
        finally:
            service.kill()


def test_a_lesson_that_destroys_nothing_is_tried_if_some_findings_are_shared(bench, outage, sh):
    sh("touch run first second; chmod +x run; echo 'test -x run' > health.sh")
    bench.start(keep="sh health.sh", remedies="off")
    outage("chmod -x run; chmod 600 first", "chmod +x run")
    assert (outage("chmod -x run; chmod 600 second").health, replayed(bench)) == ("ok", ["chmod +x run"])


def test_with_no_model_a_lesson_in_doubt_is_put_to_a_person(bench, outage, sh):
    sh("mkdir uploads; echo 'test -z \"$(ls uploads)\"' > health.sh")
    bench.start(keep="sh health.sh", remedies="off")
    outage("echo a > uploads/a", "rm -r uploads/*")
    set_agent(bench.app, bench.id, model="none")
    assert outage("echo b > uploads/b").reason == "waiting for approval 1"
    assert ("uploads/b" in pending_approvals(bench.app)[0]["reason"], sh("ls uploads")) == (True, "b\n")
    answer_approval(bench.app, 1, True)
    assert (bench.cycle().health, list_lessons(bench.app)[0].wins) == ("ok", 1)


@pytest.mark.parametrize(
    ("command", "asks"),
    [
        ("touch up", False),
        ("rm -f absent; echo started > app.log; touch up", False),
        ("cp nightly.db shop.db; touch up", True),
        ("sh restore.sh", True),
    ],
)
def test_a_lesson_of_1_0_0_asks_before_it_destroys(bench, sh, command, asks):
    sh("echo a > nightly.db; echo b > shop.db; echo c > app.log; echo 'cp nightly.db shop.db; touch up' > restore.sh")
    bench.start(keep="test -f up", model="none", remedies="off")
    key = failure_key(Check(False, 1, "", "test -f up"))
    lesson = old_lesson(bench.app.db, command, realm=bench.agent.realm, fingerprint=key)
    assert (bench.cycle().health == "failing", len(pending_approvals(bench.app)) == 1) == (asks, asks)
    assert sh("cat shop.db") == "b\n"
    trust_lessons(bench.app, [lesson.id])
    bench.start(keep="test -f up", model="none", remedies="off")
    assert bench.cycle().health == "ok"


def test_a_tools_call_is_learned_and_replayed(model, app, project):
    def restart(arguments):
        (project / arguments["unit"]).touch()
        return ToolResult("restarted")

    events, spec = [], ToolSpec("units__restart", "Restart a unit.", {"type": "object"})
    hooks = Hooks(emit=events.append, tools=[Tool(spec, restart, judged=True)], approve=lambda question: True)
    model.script(call("units__restart", unit="web"))
    for name in (None, "none"):
        assert run_task(app, "mend it", project, TaskOptions(until="test -f web", model=name), hooks).steps == 1
        (project / "web").unlink()
    assert [event.source for event in events if isinstance(event, ToolUse)] == ["model", "lesson"]
