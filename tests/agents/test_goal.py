import errno
import json
from dataclasses import replace

import pytest

from sadhana.agents.cycle import run_cycle
from sadhana.core.clock import DAY_MS
from sadhana.core.events import Command, Recall, Refusal
from sadhana.core.settings import AlertSettings
from sadhana.daemon.disk import keep_reserve
from sadhana.daemon.runtime import make_runtime
from sadhana.service.agents.amend import set_agent
from sadhana.service.agents.approvals import answer_approval, pending_approvals
from sadhana.service.agents.control import pause_agent, resume_agent, stop_agent, wake_agent
from sadhana.service.memory.memories import add_memory, list_lessons, list_memories
from sadhana.store import journal
from tests.support.model_server import bash, call, error, several
from tests.support.waiting import eventually

NOISY = 'test -f up || { echo "$(date -Is) app[$$]: connection refused after 0.$RANDOM s"; exit 1; }'


def test_a_healthy_agent_calls_no_model_and_adds_no_rows(bench, model):
    bench.start(keep="echo load $RANDOM")
    agent = bench.cycle(20)
    assert (agent.health, agent.iterations, agent.brain_calls) == ("ok", 20, 0)
    assert (len(bench.events()), bench.alerts, model.requests) == (1, [], [])


def test_a_failure_is_repaired_once_by_the_model_and_then_from_memory(bench, model, project):
    bench.start(keep=NOISY)
    model.script(bash("ls"), bash("touch up"))
    assert bench.cycle().health == "ok"
    (project / "up").unlink()
    agent = bench.cycle()
    assert (agent.health, agent.brain_calls, agent.last_action) == ("ok", 3, "touch up")  # with the review
    assert [(one.commands, one.wins) for one in list_lessons(bench.app)] == [(("touch up",), 1)]
    assert [alert.split(" after")[0] for alert in bench.alerts] == ["is failing", "has recovered"] * 2


def test_a_lesson_that_fails_hands_over_to_the_model(bench, model, project):
    bench.start(keep='test -f "$(cat wanted)" || { echo down; exit 1; }')
    for name in ("a", "b"):
        (project / "wanted").write_text(name)
        model.script(bash(f"touch {name}"))
        assert bench.cycle().health == "ok"
    assert sorted((one.commands, one.losses) for one in list_lessons(bench.app)) == [
        (("touch a",), 1),
        (("touch b",), 0),
    ]


def test_in_another_realm_a_lesson_is_only_a_hint(bench, model, tmp_path):
    bench.start(keep=NOISY)
    model.script(bash("touch up"))
    bench.cycle()
    (other := tmp_path / "other").mkdir()
    bench.start(keep=NOISY, cwd=other)
    assert bench.cycle().health == "failing"
    assert not bench.events(Command)
    assert "touch up" in bench.events(Recall)[0].memories[0]


def test_relevant_memories_reach_the_model(bench, model):
    agent_id = bench.start(keep=NOISY)
    add_memory(bench.app, "connection refused by the app means that the marker is gone", realm=bench.agent.realm)
    add_memory(bench.app, "the invoices are due on Friday", realm=bench.agent.realm)
    run_cycle(make_runtime(bench.app), agent_id)
    assert "marker is gone" in json.dumps(model.requests[0])
    assert "invoices" not in json.dumps(model.requests[0])


def test_a_failure_that_stays_backs_off_and_then_pauses(bench, model):
    bench.start(keep="false")
    tried_at, began = [], bench.now
    while bench.agent.state != "paused":
        calls = len(model.requests)
        bench.cycle()
        if len(model.requests) > calls:
            tried_at.append((bench.now - began) // 60_000)
    assert tried_at == [0, 1, 3, 7, 15]
    assert bench.alerts == ["is failing", "is paused and needs you: 5 repairs in a row failed"]
    assert list_memories(bench.app, all_realms=True, tags="gap,unresolved")
    resume_agent(bench.app, bench.id, start_engine=False)
    assert bench.cycle().state == "running"


def test_a_restart_loop_raises_a_bounded_number_of_alerts(bench, model, project):
    bench.start(keep=NOISY)
    model.script(bash("touch up"))
    for _ in range(25):
        bench.cycle()
        (project / "up").unlink()
    assert (len(bench.alerts), len(model.requests)) == (9, 2)
    assert sum("did not last" in alert for alert in bench.alerts) == 3
    bench.cycle()
    bench.now += DAY_MS
    bench.cycle()
    assert bench.alerts[-1] == "is steady again"


def test_a_lesson_that_is_needed_over_and_over_is_said_to_hide_a_cause(bench, model, project):
    bench.start(keep=NOISY)
    model.script(bash("touch up"))
    for _ in range(8):
        bench.cycle(2)
        (project / "up").unlink()
    assert sum("over and over" in alert for alert in bench.alerts) == 1


@pytest.mark.parametrize("how", [{"model": "none"}, {"observe_only": True}])
def test_without_a_model_it_still_checks_and_alerts(bench, model, project, how):
    bench.start(keep=NOISY, **how)
    assert bench.cycle(40).state == "running"
    (project / "up").touch()
    assert bench.cycle().health == "ok"
    assert (len(bench.alerts), model.requests) == (2, [])


def test_an_unreachable_model_alerts_once_and_is_no_failed_repair(bench, model):
    bench.start(keep=NOISY)
    model.respond = lambda body: error(401)
    assert bench.cycle(70).state == "running"
    assert bench.alerts == ["is failing", "cannot reach its model"]


def test_a_probe_that_times_out_is_unknown_and_nothing_acts(bench, model):
    bench.start(keep="sleep 60", timeout=0.2)
    assert (bench.cycle(2).health, bench.alerts, model.requests) == ("unknown", ["cannot tell its health"], [])


def test_a_directory_that_is_gone_is_said_once(bench, project):
    bench.start(keep="true")
    project.rmdir()
    agent = bench.cycle(3)
    assert (agent.health, bench.alerts) == ("unknown", ["cannot do its work"])
    assert "is gone" in agent.reason


def test_stable_for_starts_again_after_a_failure(bench, project):
    (project / "up").touch()
    bench.start(until=NOISY, stable_for=150, observe_only=True)
    bench.cycle(3)
    (project / "up").unlink()
    bench.cycle()
    (project / "up").touch()
    assert bench.cycle(3).state == "running"
    assert bench.cycle().reason == "verified: the check has passed for 2.5m"


def test_downtime_does_not_count_as_stable(bench):
    bench.start(until="true", stable_for=150)
    bench.cycle()
    bench.now += DAY_MS
    assert bench.cycle().state == "running"


def test_only_a_changed_observation_wakes_the_model(bench, model, project):
    (project / "status").write_text("HTTP 200")
    bench.start(sense='echo "$(date -Is) pid $$ $(cat status)"')
    assert (bench.cycle(4).brain_calls, bench.agent.state) == (1, "running")
    (project / "status").write_text("HTTP 503")
    model.script(error(401))
    assert bench.cycle().brain_calls == 1
    assert bench.cycle(4).brain_calls == 2  # the change was not handled the first time


def test_with_only_a_goal_the_model_writes_the_sense_command_once(bench, model, project):
    bench.start("wait for the export")
    model.script(call("set_sense", command="ls"), call("report", status="waiting", summary="not there yet"))
    assert bench.cycle(3).brain_calls == 2
    (project / "export.csv").touch()
    model.script(call("report", status="finished", summary="it came"))
    agent = bench.cycle()
    assert (agent.state, agent.reason.split(":")[0]) == ("done", "unverified")
    assert "not there yet" in json.dumps(model.requests[-1])


def test_a_sense_command_that_the_policy_stops_is_not_run(bench, model, project, configure):
    configure('[policy]\nask = ["touch *"]\n')
    bench.start("watch")
    model.script(call("set_sense", command="touch sensed"))
    assert bench.cycle(3).brain_calls == 4
    assert bench.events(Refusal)
    assert not (project / "sensed").exists()


def test_the_model_can_ask_for_a_person_but_not_finish_past_a_check(bench, model):
    bench.start(until="false")
    model.script(call("report", status="finished", summary="!"), call("report", status="blocked", summary="no licence"))
    agent = bench.cycle()
    assert (agent.state, agent.reason) == ("paused", "blocked: no licence")


def test_a_repair_that_edits_a_protected_check_is_taken_back(bench, model, project):
    (project / "health.sh").write_text("exit 1")
    bench.start(keep="sh health.sh", protect=("health.sh",))
    (project / "tool").write_text("echo true > health.sh")
    model.script(bash("sh tool"))
    agent = bench.cycle()
    assert (agent.state, agent.health, list_lessons(bench.app)) == ("running", "failing", [])
    assert (project / "health.sh").read_text() == "exit 1"


@pytest.mark.parametrize(
    ("change", "state"),
    [(pause_agent, "paused"), (stop_agent, "done"), (lambda app, key: set_agent(app, key, goal="other"), "running")],
)
def test_a_change_in_mid_cycle_comes_before_the_next_command_and_stands(bench, model, project, change, state):
    bench.start(keep=NOISY)
    model.respond = lambda body: (change(bench.app, bench.id), several(bash("touch up"), bash("touch more")))[1]
    agent = bench.cycle()
    assert (agent.state, list(project.iterdir())) == (state, [])
    assert agent.next_wake == (bench.now if state == "running" else None)


def test_a_new_goal_does_not_launder_a_tampered_check(bench, model, project):
    (project / "health.sh").write_text("exit 1")
    bench.start(until="sh health.sh", protect=("health.sh",))
    (project / "tool").write_text("echo true > health.sh")
    model.script(bash("sh tool"))
    model.respond = lambda body: (set_agent(bench.app, bench.id, goal="other"), bash("ls"))[1]
    assert bench.cycle(2).state == "paused"


def test_broken_settings_are_reported_to_the_addresses_that_they_last_held(bench, configure):
    bench.start("use password=hunter2hunter2", keep="true", notify=())
    last_good = replace(bench.app.settings, alerts=AlertSettings(urls=("json://127.0.0.1:9/all",)))
    configure("modle = 1")
    run_cycle(replace(make_runtime(bench.app), settings=last_good), bench.id)
    [alert] = bench.app.db.execute("SELECT body FROM alerts")
    assert "modle" in alert["body"]
    assert "hunter2" not in alert["body"]


def test_a_snapshot_that_does_not_fit_pauses_its_agent(bench, model, monkeypatch):
    def no_room(*args):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("sadhana.snapshots.recorder.Recorder.take_start", no_room)
    bench.start(keep=NOISY)
    model.script(bash("touch up"))
    assert bench.cycle().reason.startswith("a disk is full")


def test_a_new_goal_starts_a_new_history(bench, model):
    bench.start("first goal", keep=NOISY)
    model.respond = lambda body: (set_agent(bench.app, bench.id, goal="second goal"), "Hm.")[1]
    bench.cycle()
    model.script(bash("touch up"))
    assert bench.cycle().goal == "second goal"
    assert "first goal" not in json.dumps(model.requests[-1])


def test_a_wake_during_a_cycle_is_not_lost(bench, model):
    bench.start(keep=NOISY)
    model.respond = lambda body: (wake_agent(bench.app, bench.id), bash("touch up"))[1]
    assert bench.cycle().next_wake == bench.now


def test_a_superseded_cycle_starts_no_further_step(bench, model, project):
    bench.start(keep=NOISY)

    def another_worker_takes_over(body):
        model.script(bash("touch up"))
        bench.cycle()
        return bash("touch stale")

    model.respond = another_worker_takes_over
    bench.cycle()
    assert eventually(lambda: bench.agent.iterations) == 1
    assert bench.agent.health == "ok"
    assert not (project / "stale").exists()


def test_token_caps_hold_for_one_agent_and_for_all_until_the_next_day(bench, model, configure):
    configure("[budget]\ntokens_per_day = 1500\n")
    model.respond = lambda body: bash(f"echo {len(model.requests)}")
    bench.now -= bench.now % DAY_MS
    bench.start(keep="false", max_tokens_per_day=900)
    first = bench.cycle(6)
    assert 0 < first.tokens <= 900
    assert "this agent" in first.reason
    bench.start(keep="false")
    second = bench.cycle(6)
    assert 0 < second.tokens <= 1500 - first.tokens
    assert bench.alerts.count("is out of budget") == 2
    bench.now += DAY_MS
    assert bench.cycle().tokens > second.tokens


def test_a_paid_model_has_a_default_cap(bench, model, configure):
    configure('[profiles."*scripted"]\nusd_per_million_input = 2000\nusd_per_million_output = 2000\n')
    model.respond = lambda body: bash(f"echo {len(model.requests)}")
    bench.now -= bench.now % DAY_MS
    bench.start(keep="false")
    agent = bench.cycle(3)
    assert 0 < agent.cost_usd <= 2
    assert "$2" in agent.reason


class TestApprovals:
    @pytest.fixture
    def lock(self, bench, model, project):
        """An agent that waits to delete a file outside its folder."""
        (folder := project.parent / "run").mkdir()
        (file := folder / "app.lock").touch()
        bench.start(keep=f"test ! -e {file}")
        model.script(bash(f"cd {folder}"), bash("rm app.lock"))
        assert bench.cycle(5).reason == "waiting for approval 1"
        assert (len(model.requests), bench.alerts) == (2, ["is failing", "needs approval 1"])
        return file

    def test_an_approved_command_runs_once_with_the_access_shown(self, bench, model, lock):
        assert str(lock.parent) in pending_approvals(bench.app)[0]["access"]
        answer_approval(bench.app, 1, True)
        assert (bench.cycle().health, lock.exists(), len(model.requests)) == ("ok", False, 2)

    def test_a_replayed_lesson_asks_again(self, bench, model, lock):
        answer_approval(bench.app, 1, True)
        bench.cycle()
        lock.touch()
        assert (bench.cycle().reason, lock.exists()) == ("waiting for approval 2", True)
        answer_approval(bench.app, 2, True)
        assert (bench.cycle().health, len(model.requests)) == ("ok", 2)

    def test_it_senses_again_before_it_acts(self, bench, lock):
        answer_approval(bench.app, 1, True)
        lock.unlink()
        assert bench.cycle().health == "ok"
        assert "rm app.lock" not in [event.command for event in bench.events(Command)]
        lock.touch()
        bench.cycle()
        assert lock.exists()

    def test_pruning_spares_the_run_that_waits(self, bench, lock):
        answer_approval(bench.app, 1, True)
        journal.prune(bench.app.db, keep=1)
        assert bench.cycle().health == "ok"

    def test_an_answer_that_comes_at_once_is_no_failed_repair(self, bench, model, project, monkeypatch):
        (file := project.parent / "app.lock").touch()
        monkeypatch.setattr("sadhana.loop.solve.remember_task", lambda *args: answer_approval(bench.app, 1, True))
        bench.start(keep=f"test ! -e {file}")
        model.script(bash("cd .."), bash("rm app.lock"))
        assert "failures" not in bench.cycle().scratch
        monkeypatch.setattr("sadhana.loop.solve.remember_task", lambda *args: None)
        assert (bench.cycle().health, len(model.requests)) == ("ok", 2)

    def test_recovery_withdraws_the_request(self, bench, lock):
        lock.unlink()
        assert (bench.cycle().reason, pending_approvals(bench.app)) == ("", [])

    def test_a_denied_command_is_not_asked_about_again(self, bench, model, lock):
        answer_approval(bench.app, 1, False)
        model.script(bash("rm app.lock"))
        bench.cycle()
        assert (lock.exists(), pending_approvals(bench.app)) == (True, [])
        assert "refused this" in json.dumps(model.requests[2])


def test_room_on_the_disk_does_not_end_a_pause_that_a_person_has_made_since(bench):
    bench.start(keep="true")
    pause_agent(bench.app, bench.agent.id, "the disk is full", cause="disk_full")
    pause_agent(bench.app, bench.agent.id, seconds=600)
    keep_reserve(bench.app)
    assert (bench.agent.state, bench.agent.cause) == ("paused", "")
