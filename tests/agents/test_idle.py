"""What a daemon does, and does without, while its agents are healthy."""

import subprocess
import sys

import pytest

from sadhana.diagnose import keeper
from sadhana.diagnose.keeper import BaselineKeeper
from sadhana.diagnose.service import Target
from sadhana.store import agents
from tests.support.waiting import eventually

ONE_PASS = """
import sys
from sadhana.wiring.app import App
from sadhana.daemon.process import serve
serve(App(), once=True)
print(*sys.modules)
"""


def test_a_daemon_without_a_failure_does_not_load_what_repairs(bench):
    bench.start(keep="true")
    loaded = subprocess.run([sys.executable, "-c", ONE_PASS], capture_output=True, text=True, check=True).stdout.split()
    assert bench.agent.health == "ok"
    unwanted = {"loop.solve", "loop.learning", "remedies", "diagnose.collect", "shepherd", "dream.job", "evolve"}
    assert {f"sadhana.{name}" for name in unwanted}.intersection(loaded) == set()


def test_in_a_crowd_the_text_of_source_code_waits_for_the_second_baseline(project, tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "CROWD", 1)
    for name in ("app.conf", "settings.py", "start.sh", "serve", "main.py"):
        (project / name).write_text("text\n")
    baselines = BaselineKeeper(tmp_path / "baselines")

    def renew(agent_id):
        baselines.renew(agent_id, target := Target(project, f"check {agent_id}", {}, str), 0, 300)
        taken = baselines.load(target)
        return taken.files.keys() - taken.texts.keys() - {"."}

    assert [renew(1), renew(2), renew(2)] == [set(), {"main.py"}, set()]


def test_in_a_crowd_a_new_daemon_keeps_a_recent_baseline(project, tmp_path, monkeypatch):
    monkeypatch.setattr(keeper, "CROWD", 0)

    def texts_after_a_start(text):
        (project / "app.conf").write_text(text)
        baselines = BaselineKeeper(tmp_path / "baselines")
        baselines.renew(1, target := Target(project, "true", {}, str), 0, 300)
        return baselines.load(target).texts

    assert texts_after_a_start("old") == texts_after_a_start("newer") == {"app.conf": "old"}
    monkeypatch.setattr(keeper, "MAX_SECONDS", 0)
    assert texts_after_a_start("newest") == {"app.conf": "newest"}


@pytest.mark.parametrize("interval", [1, 300])
def test_a_program_that_ends_is_noticed_long_before_the_next_check(project, tmp_path, interval):
    (project / "server.py").write_text("print(flush=True); input()")
    baselines, pipe = BaselineKeeper(tmp_path / "baselines"), subprocess.PIPE
    with subprocess.Popen([sys.executable, "server.py"], cwd=project, stdin=pipe, stdout=pipe) as server:
        server.stdout.readline()
        baselines.renew(7, Target(project, "true", {}, str), 0, interval)
        assert baselines.bereaved() == []
        server.kill()

    def look():
        baselines.wait_for_next_look()
        return baselines.bereaved()

    assert eventually(look) == [7]


def test_a_program_that_dies_just_after_a_healthy_check_stays_on_record_until_the_next_one(project, tmp_path):
    (project / "server.py").write_text("print(flush=True); input()")
    baselines, target, pipe = BaselineKeeper(tmp_path / "baselines"), Target(project, "true", {}, str), subprocess.PIPE

    def recorded_after_a_healthy_check():
        baselines.renew(7, target, 0, 1)
        return [program.name for program in baselines.load(target).programs]

    with subprocess.Popen([sys.executable, "server.py"], cwd=project, stdin=pipe, stdout=pipe) as server:
        server.stdout.readline()
        assert recorded_after_a_healthy_check() == ["server.py"]
        server.kill()
    assert recorded_after_a_healthy_check() == ["server.py"]
    assert baselines.is_due(7, str(project), "true")
    assert recorded_after_a_healthy_check() == []


def test_a_daemon_that_cron_starts_for_each_check_does_not_keep_a_program_on_record_for_ever(project, tmp_path):
    (project / "server.py").write_text("print(flush=True); input()")
    root, target, pipe = tmp_path / "baselines", Target(project, "true", {}, str), subprocess.PIPE
    with subprocess.Popen([sys.executable, "server.py"], cwd=project, stdin=pipe, stdout=pipe) as server:
        server.stdout.readline()
        BaselineKeeper(root).renew(7, target, 0, 1)
        server.kill()
    assert len(BaselineKeeper(root).load(target).programs) == 1
    BaselineKeeper(root).renew(7, target, 0, 1)
    assert BaselineKeeper(root).load(target).programs == ()


def test_the_alert_addresses_of_all_agents_are_found(bench):
    bench.start(keep="true", notify=())
    bench.start(keep="true", notify=("ntfys://ntfy.invalid/Secret-Topic",))
    assert agents.alert_addresses(bench.app.db) == {"ntfys://ntfy.invalid/Secret-Topic"}
