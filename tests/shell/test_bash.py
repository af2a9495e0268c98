import itertools
import os
import shlex
import shutil
import signal
import time
import tracemalloc
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sadhana.core.errors import CancelledError, DiskFullError
from sadhana.shell import launch, relay, spool
from tests.shell.rig import Rig, is_running
from tests.support.waiting import eventually

SET_UP = "mkdir -p 'a b'; cd 'a b'; export A=1; B=$'two\\nlines'; C=(x 'y z'); f() { echo \"f $1\"; }; umask 027\n"
READ_BACK = 'basename "$PWD"; printenv A; echo "$B"; printenv B; echo "${C[1]}"; f g; umask'
STATE = "a b\n1\ntwo\nlines\ny z\nf g\n0027\n"
LOG_CAP = relay.HEAD_BYTES + 4 * relay.TAIL_BYTES


@pytest.fixture
def expire_when(monkeypatch):
    """Options under which a command times out once it has made a file, however slow the machine."""

    def options(marker):
        readings = itertools.count()

        def monotonic():  # The first reading sets the deadline.
            return time.monotonic() + 1000 * (next(readings) > 0 and marker.exists())

        monkeypatch.setattr(launch, "time", SimpleNamespace(monotonic=monotonic))
        return {"timeout": 500}

    return options


@pytest.mark.parametrize(
    ("ending", "code", "text"),
    [
        ("true", 0, ""),
        ("exit 3", 3, ""),
        ("set -euo pipefail; false; echo not reached", 1, ""),
        ("set -u; echo $MISSING", 127, "bash: line 2: MISSING: unbound variable\n"),
        ("exec >/dev/null 2>&1; echo gone", 0, ""),
        ("exec 3>/dev/null 9>&- 100>lock 200>lock", 0, ""),
        ("trap 'echo bye $?' EXIT; exit 4", 4, "bye 4\n"),
        ("set -e; trap 'echo bye $?' EXIT; trap : INT; false", 1, "bye 1\n"),
        ("trap 'echo bye' EXIT; trap - EXIT; exit 5", 5, ""),
        ("g() { trap 'echo left' RETURN; echo in; trap - RETURN; }; g", 0, "in\n"),
        ("set -E; trap ': >/dev/null' ERR DEBUG; (exit 6)", 6, ""),
        ("cat; read line", 1, ""),
        ("set -x; true", 0, "++ true\n"),
        ("IFS=_; set -af", 0, ""),
        ("kill $$", 143, ""),
        ("kill 0", 143, ""),
        ("export PATH=", 0, ""),
        ("unset PATH", 0, ""),
        ("declare() { :; }; compgen() { :; }; set() { :; }", 0, ""),
        ("echo one; echo two >/dev/stderr; echo three >/dev/stdout", 0, "one\ntwo\nthree\n"),
        (r"printf '\x00\xff\e[31mred\r\n'", 0, "\ufffdred\n"),
    ],
)
def test_state_survives(rig, ending, code, text):
    done = rig.run(SET_UP + ending)
    assert (done.exit_code, done.text) == (code, text)
    assert rig.out(READ_BACK) == STATE
    assert rig.shell.cwd == rig.workdir / "a b"


@pytest.mark.parametrize(
    "accident", ["echo 'open", "if then", "cat <<EOF\nx", "kill -9 $$", "exec true", "a\0b", "\ud800"]
)
def test_an_accident_leaves_the_earlier_state(rig, accident):
    rig.out(SET_UP)
    assert rig.run(accident).exit_code is not None
    assert rig.out(READ_BACK) == STATE


def test_a_new_shell_resumes_in_its_own_environment(rig, monkeypatch):
    monkeypatch.setenv("DROPPED", "x")
    monkeypatch.setenv("SERVICE_TOKEN", "inherited-value")
    rig.reopen()
    rig.out(SET_UP + "unset DROPPED")
    assert not any(b"inherited-value" in file.read_bytes() for file in rig.shell.folder.iterdir() if file.is_file())
    monkeypatch.setenv("SERVICE_TOKEN", "rotated")
    rig.reopen()
    assert rig.out(READ_BACK + "; echo $SERVICE_TOKEN ${DROPPED-unset}") == STATE + "rotated unset\n"


@pytest.mark.parametrize(
    ("earlier", "command"),
    [
        ("", "ls&&cd d"),
        ("", "'c'\"d\" d"),
        ("", "command cd d"),
        ("", "true;. ./enter"),
        ("", "source enter"),
        ("go() { cd d; }", "go"),
        ("c=cd", "$c d"),
    ],
)
def test_a_plain_looking_command_can_change_the_state(rig, earlier, command):
    rig.out(f"mkdir d; echo cd d >enter; {earlier}")
    rig.out(command)
    rig.out("ls")
    assert rig.shell.cwd == rig.workdir / "d"


def test_a_plain_command_keeps_the_state_and_a_reset_forgets_it(rig):
    rig.out("cd /; export A=1 PATH=")
    assert rig.run("printenv A; exit 3").exit_code == 3
    assert rig.out("printenv A") == "1\n"
    rig.shell.reset()
    rig.reopen()
    assert rig.out("echo $PWD $A") == f"{rig.workdir}\n"


def test_options_that_would_end_later_commands_are_not_carried(rig):
    rig.out("set -eu; trap 'echo bye' EXIT")
    assert rig.out("false; echo $MISSING ok") == "ok\n"


def test_functions_keep_their_patterns_and_exports(rig):
    rig.out(
        "shopt -s extglob\ng() { case $1 in +(a)) echo as;; esac; }; h() { echo h; }; export -f h\nshopt -u extglob"
    )
    assert rig.out("shopt -s extglob; g aaa; bash -c h") == "as\nh\n"


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.text(st.characters(codec="utf-8", exclude_characters="\0") | st.sampled_from("'\"\\$`\n!")))
def test_any_value_is_carried_exactly(rig, value):
    rig.out(f"VALUE={shlex.quote(value)}")
    rig.out('printf %s "$VALUE" >value')
    assert (rig.workdir / "value").read_bytes() == value.encode()


def test_a_removed_directory_is_reported(rig):
    assert "is gone. The next command starts in" in rig.out("mkdir d; cd d; rmdir ../d")
    assert rig.out("pwd") == f"{rig.workdir}\n"
    rig.workdir.rmdir()
    assert "does not exist" in rig.run("pwd").text


def test_a_long_command_runs_and_is_not_in_the_process_list(rig):
    assert rig.out(f"wc -c <<EOF\n{'x' * 500_000}\nEOF").strip() == "500001"
    assert "needle" not in rig.out("ps -o args= -p $$,$PPID # needle")
    assert "needle" not in rig.check("ps -o args= -p $$; env # needle").text


def test_pagers_and_editors_do_not_wait(rig):
    rig.out("git init -q; git config user.name t; git config user.email t@example.org; git commit -qm a --allow-empty")
    assert "empty commit message" in rig.run("git commit --allow-empty").text
    assert rig.out("git --paginate log --format=%s") == "a\n"


@pytest.mark.skipif(not shutil.which("vim"), reason="needs vim")
def test_vim_runs_its_commands_and_does_not_wait_for_keys(rig):
    assert rig.run("vim --not-a-term -c 'normal ihi' -c w file").exit_code == 1
    assert (rig.workdir / "file").read_text() == "hi\n"


def test_a_long_output_is_cut_and_kept(confined):
    text = confined.out("seq 50000", limit=300)
    assert text.startswith("1\n2\n")
    assert text.endswith("49999\n50000\n")
    assert len(text) < 600
    path = text.partition("The full output is in ")[2].partition(" ...]")[0]
    assert confined.out(f"sed -n 25000p {shlex.quote(path)}") == "25000\n"


def test_a_huge_line_takes_flat_memory_and_a_capped_log(rig):
    tracemalloc.start()
    text = rig.out("printf start; head -c 100000000 /dev/zero | tr '\\0' x; printf end")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text.startswith("startxx")
    assert text.endswith("xxend")
    assert peak < 8 * 2**20
    assert (rig.shell.folder / "1.log").stat().st_size <= LOG_CAP


def test_a_service_keeps_writing_under_the_cap(rig):
    rig.out("(until [ -e go ]; do sleep 0.05; done; yes | head -c 50000000; echo last) &")
    (rig.workdir / "go").touch()
    log = rig.shell.folder / "1.log"
    eventually(lambda: not spool.is_written(log))
    assert log.stat().st_size <= LOG_CAP
    assert log.read_bytes().endswith(b"y\nlast\n")


def test_old_logs_make_room(rig, monkeypatch):
    monkeypatch.setattr(spool, "MAX_LOG_BYTES", 5_000_000)
    for step in "1234":
        rig.out("head -c 2000000 /dev/zero")
        os.utime(rig.shell.folder / f"{step}.log", (0, int(step)))
    assert sorted(log.name for log in rig.shell.folder.glob("*.log")) == ["3.log", "4.log"]


def test_secrets_are_masked_before_the_cut_and_in_the_log(rig):
    rig.reopen(mask=lambda text: text.replace("hunter2hunter2", "*"))
    text = rig.out("for i in $(seq 500); do printf hunter2hunter2; done", limit=100)
    assert "*" in text
    assert "hunter" not in text
    assert (rig.shell.folder / "1.log").read_text() == "*" * 500


@pytest.mark.skipif(not shutil.which("setsid"), reason="needs setsid")
def test_a_timeout_ends_the_tree_and_spares_earlier_services(confined, expire_when):
    service = confined.out("sleep 600 >/dev/null 2>&1 & echo $!")
    child = "sh -c 'echo $$ >>pids; exec sleep 600'"
    done = confined.run(
        f"{SET_UP} trap '' TERM; : >pids; {child} & timeout 600 {child} & setsid env -i {child} & (setsid {child} &)\n"
        "until [ $(wc -l <pids) = 4 ]; do sleep 0.05; done; echo started; : >../ready; sleep 600; : >../after",
        **expire_when(confined.workdir / "ready"),
    )
    assert (done.exit_code, done.timed_out) == (None, True)
    assert done.text.startswith("started\n")
    assert "[Timed out after" in done.text
    assert not any(map(is_running, confined.out("cat pids").split()))
    assert not (confined.workdir / "after").exists()
    assert confined.out(READ_BACK) == STATE
    assert is_running(service)
    confined.out(f"kill {service}")
    eventually(lambda: not is_running(service))


def test_endless_output_times_out(rig):
    assert rig.run("yes", timeout=0.3).timed_out
    assert rig.check("yes", timeout=0.3).timed_out


@pytest.mark.parametrize("how", ["run", "check"])
@pytest.mark.parametrize("error", [CancelledError, KeyboardInterrupt])
def test_an_interruption_ends_the_tree(rig, how, error):
    pid = rig.workdir / "pid"

    def cancelled():
        if pid.exists() and error is KeyboardInterrupt:
            raise error
        return pid.exists()

    with pytest.raises(error):
        getattr(rig, how)("sleep 600 & echo $! >p; mv p pid; wait", cancelled=cancelled)
    assert not is_running(pid.read_text())


def test_a_check_is_fresh_and_leaves_nothing(rig):
    rig.out(SET_UP + "test() { true; }")
    done = rig.check('echo "$PWD $A $TMPDIR/x"; touch "$TMPDIR/x"; echo "$TMPDIR" >tmp; test -e missing')
    assert (done.exit_code, done.text) == (1, f"{rig.workdir}  $TMPDIR/x\n")
    assert not os.path.exists((rig.workdir / "tmp").read_text().strip())


def test_a_check_keeps_the_ends_of_a_long_output(rig):
    text = rig.check("seq 500000", limit=100).text
    assert text.startswith("1\n2\n")
    assert text.endswith("\n500000\n")


def test_a_check_does_not_wait_for_what_it_leaves_running(rig):
    assert rig.check("(until [ -e go ]; do sleep 0.05; done; echo a; echo b; touch lived) & exit 0").exit_code == 0
    (rig.workdir / "go").touch()
    eventually((rig.workdir / "lived").exists)


def test_a_full_disk_runs_nothing(rig, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("sadhana.shell.bash.prelude", full)
    with pytest.raises(DiskFullError):
        rig.run("touch ran")
    assert not (rig.workdir / "ran").exists()


def test_sweep_removes_only_idle_folders(project):
    rig = Rig(project)
    service = rig.out('mkdir -p "$TMPDIR/a/b"; chmod 500 "$TMPDIR/a"; sleep 600 & echo $!')
    recent = rig.paths.spool / "recent"
    recent.mkdir()
    os.utime(rig.shell.folder, (0, 0))
    spool.sweep(rig.paths.spool, 3600)
    assert rig.shell.folder.exists()
    os.kill(int(service), signal.SIGTERM)
    eventually(lambda: not spool.is_written(rig.shell.folder / "1.log"))
    spool.sweep(rig.paths.spool, 3600)
    assert list(rig.paths.spool.iterdir()) == [recent]
