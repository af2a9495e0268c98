"""A shell with short calls, and a way to be a user other than root."""

import itertools
import os
import shutil
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from sadhana.core.config import load_settings
from sadhana.shell.bash import Shell, run_check
from sadhana.shell.sandbox import make_sandbox

NOBODY = 65534
SKIPPED = 77
PATIENT = {"timeout": 120, "cancelled": lambda: False, "limit": 4000}


class Rig:
    def __init__(self, workdir, mode="auto", allow_write=(), **options):
        settings = load_settings()
        self.paths = settings.paths
        self.workdir = workdir
        self.sandbox = make_sandbox(
            replace(settings, sandbox=replace(settings.sandbox, mode=mode)), workdir, allow_write
        )
        self.steps = itertools.count(1)
        self.reopen(**options)

    def reopen(self, **options):
        self.shell = Shell(self.paths.spool / "1", self.workdir, dict(os.environ), self.sandbox, **options)

    def run(self, command, **options):
        return self.shell.run(command, **{"step": str(next(self.steps))} | PATIENT | options)

    def out(self, command, **options):
        done = self.run(command, **options)
        assert done.exit_code == 0, done
        return done.text

    def adopt(self, step, **options):
        self.reopen()
        return self.shell.adopt(step, **PATIENT | options)

    def check(self, command, **options):
        return run_check(command, workdir=self.workdir, env=os.environ, sandbox=self.sandbox, **PATIENT | options)


def is_running(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def unprivileged(scenario):
    """Call `scenario(folder)` in a child that is not root, with a home of its own in `folder`."""
    folder = Path(tempfile.mkdtemp(prefix="sadhana-test-", dir="/tmp")).resolve()
    if not (child := os.fork()):
        code = 1
        try:
            if os.geteuid() == 0:
                os.chown(folder, NOBODY, NOBODY)
                os.setgroups([])
                os.setgid(NOBODY)
                os.setuid(NOBODY)
            (folder / "home").mkdir()
            os.chdir(folder)
            os.environ.update(HOME=str(folder / "home"), SADHANA_HOME=str(folder / "home/.local/share/sadhana"))
            if not os.access(sys.executable, os.X_OK):
                sys.executable = shutil.which("python3")
            scenario(folder)
            code = 0
        except pytest.skip.Exception:
            code = SKIPPED
        except BaseException:
            os.write(2, "".join(traceback.format_exception_only(sys.exception())).encode())
            for frame, line in traceback.walk_tb(sys.exception().__traceback__):
                os.write(2, f"  at {frame.f_code.co_filename}:{line}\n".encode())
        finally:
            os._exit(code)
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    shutil.rmtree(folder, ignore_errors=True)
    if status == SKIPPED:
        pytest.skip("only root can do this on this machine")
    assert status == 0, "the scenario failed: see the captured stderr"
