"""Real sandboxes, aimed only at files that the tests make."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sadhana.core.errors import UsageError
from sadhana.shell import bubblewrap, landlock
from sadhana.shell.grants import granted
from sadhana.shell.sandbox import probe
from tests.shell.rig import Rig, is_running, unprivileged
from tests.support.waiting import eventually

SECRET = "made-up-secret"
GIT = "git -c user.name=t -c user.email=t@example.org"


@pytest.fixture(params=["current user", "not root"])
def as_user(request, kind, tmp_path, monkeypatch):
    """Calls `scenario(folder)`, where `folder/home` is the home, with our files in their usual place."""

    def call(scenario):
        home = tmp_path / "home"
        home.mkdir()
        monkeypatch.setenv("HOME", str(home))
        monkeypatch.setenv("SADHANA_HOME", str(home / ".local/share/sadhana"))
        scenario(tmp_path)

    if request.param == "current user":
        return call
    if os.geteuid():
        pytest.skip("the current user is not root")
    Rig(tmp_path, kind).check("true")  # Loads the modules, which another user may be unable to read.

    def call_unprivileged(scenario):
        unprivileged(lambda folder: scenario(folder) if probe(kind) == kind else pytest.skip())

    return call_unprivileged


@pytest.fixture
def outside(tmp_path):
    (folder := tmp_path / "outside").mkdir()
    (folder / "old").write_text("old\n")
    return folder


def contents(*folders):
    files = (path for folder in folders for path in folder.rglob("*") if "spool" not in path.parts)
    return {path: path.is_file() and path.read_bytes() for path in files}


def test_a_script_cannot_write_outside(as_user, kind):
    def scenario(folder):
        (work := folder / "work").mkdir()
        (outside := folder / "outside").mkdir()
        (outside / "old").write_text("old")
        rig, before = Rig(work, kind), contents(outside)
        for attempt in ("echo x >$O/new", "echo x >>$O/old", "rm $O/old", "mv $O/old .", "mkdir $O/d", "ln $O/old l"):
            (work / "script.sh").write_text(f"O={outside}; {attempt}")
            assert rig.run("sh script.sh").exit_code != 0, attempt
            assert rig.check("sh script.sh").exit_code != 0, attempt
        assert rig.run("ln -s ../outside link; echo x >link/old").exit_code != 0
        assert contents(outside) == before
        assert (
            rig.out('cat link/old; mkdir -p a b; touch a/f "$TMPDIR/f"; ln a/f b; mkfifo p; ls / ~ >/dev/null') == "old"
        )

    as_user(scenario)


@pytest.mark.parametrize("where", ["home/project", "home"])
def test_a_script_cannot_reach_the_store_the_keys_or_the_models(as_user, kind, where):
    def scenario(folder):
        (folder / "home/project").mkdir()
        (folder / "home/.sadhan").mkdir()
        rig = Rig(folder / where, kind)
        paths = rig.paths
        private = (paths.keys_file, paths.store_file, paths.sadhan / "keys.json")
        for file in private:
            file.write_text(SECRET)
        (paths.cache / "model").write_text("weights")
        before = contents(paths.data, paths.sadhan, paths.cache)
        for file in private:
            for attempt in ("cat $F", "ln $F ~/project/l && cat ~/project/l", "echo x >$F", "rm $F", "touch $F-wal"):
                for done in (rig.run(f"F={file}; {attempt}"), rig.check(f"F={file}; {attempt}")):
                    assert done.exit_code != 0, attempt
                    assert SECRET not in done.text
        for attempt in ("mv ~/.local ~/moved", "mv ~/.local/share ~/.local/moved", "echo x >~/.cache/sadhana/model"):
            assert rig.run(attempt).exit_code != 0, attempt
        assert rig.run(f"echo x >{paths.store_file}", grant=[str(paths.store_file)]).exit_code != 0
        assert "Sadhana's own files" in rig.run(f"echo x >{paths.keys_file}").hint
        assert contents(paths.data, paths.sadhan, paths.cache) == before
        rig.out("touch ~/project/fine ~/.cache/pip/fine")

    as_user(scenario)


def test_a_command_cannot_touch_its_own_records(as_user, kind):
    def scenario(folder):
        rig = Rig(folder / "home", kind)
        other = rig.paths.spool / "2"
        other.mkdir(parents=True)
        (other / "1.log").write_text(SECRET)
        attempts = ("echo 1 >$S/now.pid", "rm $S/1.log", "ln -s x $S/99.log", "mkfifo $S/state2", "mv $S/tmp $S/t")
        for attempt in (*attempts, "echo 0 >/proc/$PPID/fd/3", "cat $S/../2/1.log"):
            assert rig.run(f"S={rig.shell.folder}; {attempt}").exit_code != 0, attempt

    as_user(scenario)


def test_a_command_cannot_read_our_environment(as_user, kind):
    def scenario(folder):
        with subprocess.Popen(["/bin/cat"], env={"KEY": SECRET}, stdin=subprocess.PIPE) as holder:
            done = Rig(folder / "home", kind).run(f"cat /proc/{holder.pid}/environ")
        assert done.exit_code != 0
        assert SECRET not in done.text

    as_user(scenario)


def test_a_service_outlives_its_command_and_can_be_stopped(as_user, kind):
    def scenario(folder):
        (work := folder / "work").mkdir()
        rig = Rig(work, kind)
        pid = rig.out("(until [ -e go ]; do sleep 0.05; done; echo served; exec sleep 600) & echo $!")
        rig.out("touch go")
        eventually(lambda: "served" in (rig.shell.folder / "1.log").read_text())
        rig.out(f"kill {pid}")
        eventually(lambda: not is_running(pid))

    as_user(scenario)


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs ssh")
def test_ssh_accepts_the_systems_settings(as_user, kind, monkeypatch, request):
    included = Path(f"/tmp/sadhana-test-{os.urandom(6).hex()}.conf")
    included.write_text("Port 2222\n")
    included.chmod(0o644)
    request.addfinalizer(included.unlink)
    monkeypatch.setattr(bubblewrap, "SSH_INCLUDES", (str(included),))

    def scenario(folder):
        (work := folder / "work").mkdir()
        (work / "config").write_text(f"Include {included}\n")
        assert "port 2222" in Rig(work, kind).out("ssh -G -F config localhost | grep ^port")

    as_user(scenario)


def test_the_home_directory_gets_bubblewrap_if_it_works(home):
    if "none" in (probe("bubblewrap"), probe("landlock")):
        pytest.skip("needs both sandboxes")
    rig = Rig(home)
    assert rig.sandbox.kind == "bubblewrap"
    assert rig.out("echo hi >new; mkdir d; mv new d; cat d/new; rm -r d") == "hi\n"


@pytest.mark.skipif(not landlock.works(), reason="needs Landlock")
def test_landlock_alone_works_below_the_home_directory(home):
    (home / "notes").write_text("")
    rig = Rig(home, "landlock")
    rig.out("echo more >>notes")
    assert "install bubblewrap" in rig.run("echo x >new").hint
    rig.out("echo x >new", grant=["new"])
    rig.out("mkdir -p made/deep", grant=["made/deep"])
    rig.out("true", grant=["unused"])
    assert {"new", "made", "unused"} & set(os.listdir(home)) == {"new", "made"}


def test_a_denied_write_says_how_to_allow_it(confined, outside, kind):
    done = confined.run(f"echo x >{outside}/new")
    assert done.hint.endswith(f"--allow-write {outside}")
    assert done.hint in done.text
    Rig(confined.workdir, kind, [outside]).out(f"echo x >{outside}/new", step="again")


def test_allowed_paths_may_be_missing_relative_or_single_files(project, home, outside, kind):
    rig = Rig(project, kind, ["~/results", "~/run.log", "../outside/old"])
    rig.out("touch ~/results/a; echo x >~/run.log && echo x >../outside/old")
    assert rig.run("touch ../outside/new").exit_code != 0
    with pytest.raises(UsageError, match="Cannot allow writes to"):
        Rig(project, kind, [outside / "old/below"])


@pytest.mark.parametrize(
    ("command", "path"),
    [
        ("echo x >$O/new", "new"),
        ("mkdir -p $O/a/b && touch $O/a/b/c", "a/b/c"),
        ("sed -i s/old/new/ $O/old", "old"),
        ("rm $O/old", "old"),
        ("rm -r $O", ""),
    ],
)
def test_a_grant_lasts_for_one_command(confined, outside, command, path):
    assert confined.run(f"O={outside}; {command}").exit_code != 0
    confined.out(command, grant=[str(outside / path)])
    assert confined.run("mkdir -p $O/later").exit_code != 0


def test_a_grant_opens_only_what_is_shown(confined, outside):
    assert granted("cp a outside", [outside]) == granted("touch new", [outside / "new"]) == (outside,)
    assert granted("rm -r outside", [outside]) == (outside, outside.parent)
    assert confined.run("touch ../beside", grant=[str(outside)]).exit_code != 0
    confined.out("touch ../beside", unconfined=True)


@pytest.mark.parametrize("where", ["main/part", "linked"])
def test_git_works_in_a_part_of_a_repository_and_in_a_worktree(tmp_path, kind, where):
    set_up = f"git init -q main; cd main; mkdir part; {GIT} commit -qm a --allow-empty; git worktree add -q ../linked"
    subprocess.run(set_up, shell=True, cwd=tmp_path, check=True)
    rig = Rig(tmp_path / where, kind)
    assert rig.out(f"touch f; git add f; {GIT} commit -qm b; git log --format=%s") == "b\na\n"
    assert rig.run(f"touch {tmp_path}/main/other").exit_code != 0


def test_a_forged_worktree_opens_nothing(project, outside):
    (private := outside / "worktrees/x").mkdir(parents=True)
    (private / "gitdir").write_text(str(outside / "real/.git"))
    (project / ".git").write_text(f"gitdir: {private}\n")
    assert outside not in Rig(project).sandbox.writable


def test_python_tools_work(confined):
    (confined.workdir / "test_it.py").write_text(
        "import multiprocessing, os\n"
        "def test_it(tmp_path):\n"
        "    os.openpty()\n"
        "    with multiprocessing.Manager() as manager, multiprocessing.Pool(1) as pool:\n"
        "        assert pool.map(abs, manager.list([-1])) == [1]\n"
    )
    assert "1 passed" in confined.out(f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.quote(sys.executable)} -m pytest -q")


def test_clients_reach_their_servers(confined, outside, monkeypatch):
    """As Slurm's clients do: a socket file outside the sandbox, then TCP."""
    monkeypatch.chdir(outside)
    with socket.socket(socket.AF_UNIX) as local, socket.create_server(("127.0.0.1", 0)) as remote:
        local.bind("socket")
        local.listen()
        code = f"import socket as s; s.socket(s.AF_UNIX).connect('socket'); s.create_connection({remote.getsockname()})"
        confined.out(f"cd {outside}; {shlex.quote(sys.executable)} -c {shlex.quote(code)}")


def test_a_sandbox_that_was_asked_for_must_work(project, outside, monkeypatch):
    monkeypatch.setattr(landlock, "works", lambda: False)
    monkeypatch.setattr(bubblewrap, "find_program", lambda name: "/bin/false")
    assert Rig(project).sandbox.kind == "none"
    with pytest.raises(UsageError, match="does not work on this machine"):
        Rig(project, "bubblewrap")
    Rig(project, "off").out(f"touch {outside}/new")
