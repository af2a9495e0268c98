"""The rungs in turn: approvals, models, escalation, and what a check that knows time makes of them."""

import json
import os

import pytest

from sadhana.core.events import TakenBack
from sadhana.diagnose.processes import is_confined
from sadhana.service.agents.approvals import answer_approval, pending_approvals
from sadhana.service.agents.incidents import list_incidents
from sadhana.service.memory.memories import list_lessons
from tests.agents.told import alerts, commands, incident
from tests.support.model_server import bash, call, error, hang
from tests.support.shop import RESTART

SMALL = '[profiles."openai/scripted"]\nsmall = true\n'


def test_remedies_wait_for_a_yes_when_asked_to(bench, shop, keep):
    keep(remedies="ask")
    shop.sh("bin/shop stop")
    assert (bench.cycle(2).reason, commands(bench)) == ("waiting for approval 1", [])
    answer_approval(bench.app, 1, True)
    assert (bench.cycle().health, commands(bench)) == ("ok", ["bin/shop start"])


@pytest.mark.parametrize("options", [{"remedies": "off"}, {"observe_only": True, "restart": RESTART}])
def test_it_can_be_told_not_to_act(bench, shop, keep, options):
    keep(**options)
    shop.crash()
    assert (bench.cycle(2).health, commands(bench)) == ("failing", [])
    assert "has ended" in alerts(bench)


def test_a_service_that_writes_elsewhere_is_started_outside_the_sandbox_after_one_yes(bench, shop, keep):
    shop.sh(f"echo 'journal = {shop.folder.parent}/orders' >> etc/shop.conf")
    keep()
    shop.sh("bin/shop stop")
    assert (bench.cycle().reason, commands(bench)) == ("waiting for approval 1", [])
    assert "--restart" in pending_approvals(bench.app)[0]["access"]
    answer_approval(bench.app, 1, True)
    assert bench.cycle().health == "ok"
    assert is_confined(shop.pid) == is_confined(os.getpid())
    shop.crash()
    assert (bench.cycle().health, pending_approvals(bench.app)) == ("ok", [])


def test_a_write_that_the_sandbox_denied_becomes_an_approval_for_that_folder(bench, model, project):
    (folder := project.parent / "settings").mkdir()
    (project / "fix").write_text('touch "$(dirname "$PWD")/settings/up"')
    bench.start(keep=f"test -f {folder}/up")
    model.script(bash("sh fix"))
    assert bench.cycle().reason == "waiting for approval 1"
    answer_approval(bench.app, 1, True)
    agent = bench.cycle()
    assert (agent.health, agent.options.allow_write) == ("ok", (str(folder),))


def test_a_restart_whose_script_a_model_has_edited_asks_first(bench, model, shop, keep):
    keep(model=None, restart="bin/shop start", remedies="off")
    shop.crash()
    model.script(bash("echo 'touch ../escaped' >> bin/shop"), bash("bin/shop start"))
    assert (bench.cycle().reason, (shop.folder.parent / "escaped").exists()) == ("waiting for approval 1", False)


def test_each_model_starts_clean_and_the_last_call_closes_the_incident(bench, model, shop, keep):
    keep(model=None, remedies="off", escalate=("openai/stronger",))
    shop.write("state/trouble", "order 7 cannot be read")
    review = call("review", cause="Order 7 is malformed.", follow_ups=["Invoice order 7 by hand."], repeatable=False)
    model.script(bash("echo junk > www/index.html"), *["Done."] * 4, bash("mv state/trouble state/order-7"), review)
    assert bench.cycle().health == "ok"
    told, first_for_stronger = incident(bench), next(one for one in model.requests if one["model"] == "stronger")
    assert [(one["model"], one["outcome"]) for one in told["attempts"]] == [
        ("openai/scripted", "failed"),
        ("openai/stronger", "mended"),
    ]
    assert (shop.read("www/index.html"), told["summary"]) == ("hello\n", "Order 7 is malformed.")
    assert "Invoice order 7 by hand." in alerts(bench)
    assert [message["role"] for message in first_for_stronger["messages"]] == ["system", "user"]
    brief = first_for_stronger["messages"][1]["content"]
    assert all(text in brief for text in ("order 7 cannot be read", "echo junk", os.uname().nodename, "You may write"))


@pytest.mark.parametrize("trouble", [error(401), hang()], ids=["refuses", "silent"])
def test_a_model_that_does_not_answer_hands_over_to_the_next(bench, model, configure, trouble):
    configure("[task]\nescalate_after = 1\n")
    bench.start(keep="test -f up", escalate=("openai/stronger",))
    model.respond = lambda body: bash("touch up") if body["model"] == "stronger" else trouble
    assert (bench.cycle().health, incident(bench)["attempts"][-1]["model"]) == ("ok", "openai/stronger")


def test_it_goes_on_checking_while_a_model_is_silent(bench, model, project):
    bench.start(keep="test -f up", interval=0.5)
    model.respond = lambda body: ((project / "up").touch(), hang())[1]
    assert (bench.cycle().health, incident(bench)["mended_by"]) == ("ok", "itself")


def test_a_fault_that_ends_while_the_model_thinks_leads_to_no_command_and_no_lesson(bench, model, project):
    bench.start(keep="test -f up")
    model.respond = lambda body: ((project / "up").touch(), bash("touch needless"))[1]
    assert (bench.cycle().health, incident(bench)["mended_by"]) == ("ok", "itself")
    assert (commands(bench), list_lessons(bench.app)) == ([], [])


def test_a_small_model_chooses_among_derived_actions(bench, model, shop, keep, configure):
    configure(SMALL)
    shop.write("rebuild-pages.sh", "# Write index.html from its sources.\necho hello > www/index.html\n")
    shop.write("build.sh", "# Compile the till.\n")
    shop.write("rebuild-everything.sh", "rm -r state\n")
    shop.write("www/index.html", "")
    shop.write("bin/shop", shop.read("bin/shop").replace("stop)", "halt)").replace("start)", "start|go)"))
    keep(model=None, settle=0.3)
    shop.sh("rm www/index.html")
    model.script('{"answer": "A"}')
    assert (bench.cycle().health, incident(bench)["mended_by"], len(model.requests)) == ("ok", "model", 1)
    assert model.requests[0]["messages"][-1]["content"].split("\n")[-3:] == [
        "A. run `sh rebuild-pages.sh`: Write index.html from its sources",
        "B. run `sh build.sh`: Compile the till",
        "C. none of these",
    ]
    assert '"enum": ["A", "B", "C"]' in json.dumps(model.requests[0])


@pytest.mark.parametrize(
    "command", ["rm orders", "echo > orders", "mv orders old", "sh tidy.sh", "cd nowhere\nsed -i 1d orders\ncd -"]
)
def test_a_small_model_destroys_nothing_on_a_kept_service_without_a_yes(bench, model, project, configure, command):
    configure(SMALL)
    (project / "orders").write_text("200 orders")
    (project / "tidy.sh").write_text("rm orders")
    bench.start(keep="! grep -qs orders orders")
    model.script(bash(command))
    assert (bench.cycle().reason, (project / "orders").read_text()) == ("waiting for approval 1", "200 orders")
    answer_approval(bench.app, 1, True)
    assert bench.cycle().health == "ok"


@pytest.mark.parametrize("command", ["bin/shop start", "sh bin/shop stop"])
def test_a_small_model_does_not_control_a_service_that_runs(bench, model, shop, keep, configure, command):
    configure(SMALL)
    keep(model=None, remedies="off")
    shop.write("state/trouble", "the till is jammed")
    model.script(bash(command))
    assert (bench.cycle().reason, commands(bench)) == ("waiting for approval 1", [])


def test_an_incident_tells_what_was_proposed_and_what_it_waits_for(bench, model, project, configure, sadhana):
    configure(SMALL)
    (project / "orders").write_text("200 orders")
    bench.start(keep="! grep -qs orders orders")
    model.script(bash("rm orders"))
    bench.cycle()
    told = sadhana("incident", "last").stdout
    assert "Proposed: rm orders\n  Not run" in told
    assert "Now\n  Waiting for approval 1" in told
    assert {event.text for event in bench.events(TakenBack)} == {"Nothing was run."}


def test_a_new_fault_is_not_held_up_by_an_unanswered_request(bench, model, shop, keep, configure):
    configure(SMALL)
    keep(model=None, settle=2, restart=f"bin/shop stop; {RESTART}", remedies="off")
    shop.write("state/trouble", "the till is jammed")
    model.script(bash("rm app.py"))
    assert bench.cycle().reason == "waiting for approval 1"
    shop.crash()
    shop.sh("rm state/trouble")
    assert (bench.cycle().health, pending_approvals(bench.app)) == ("ok", [])


def test_one_blip_opens_no_incident(bench):
    bench.start(keep='echo >> runs; [ "$(wc -l < runs)" != 2 ]')
    assert (bench.cycle(4).recent, bench.alerts) == ("++++", [])


def test_fail_after_counts_failed_cycles_in_a_row(bench, project):
    bench.start(keep="test -f up", model="none", fail_after=3)
    bench.cycle(2)
    (project / "up").touch()
    bench.cycle()
    (project / "up").unlink()
    assert (bench.cycle(2).health, bench.alerts, list_incidents(bench.app)["incidents"]) == ("failing", [], [])
    bench.cycle()
    assert bench.alerts == ["is failing"]


def test_a_relapse_is_named_and_earns_no_win(bench, model, project):
    bench.start(keep="test -f up")
    model.script(bash("touch up"))
    for _ in range(4):
        bench.cycle()
        (project / "up").unlink()
    assert (incident(bench)["relapse_of"], [one.wins for one in list_lessons(bench.app)]) == (3, [1])
    assert "did not last" in json.dumps(bench.alerts)


def test_an_agent_that_has_given_up_goes_on_checking_and_resumes_by_itself(bench, model, project):
    bench.start(keep="test -f up")
    model.script(call("report", status="blocked", summary="the licence has run out"))
    assert (bench.cycle(3).state, bench.agent.recent, len(model.requests)) == ("paused", "xxx", 1)
    (project / "up").touch()
    agent = bench.cycle()
    assert (agent.state, agent.health, incident(bench)["closed_at"]) == ("running", "ok", bench.now)
