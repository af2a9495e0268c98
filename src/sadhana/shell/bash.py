"""Run a model's commands in a bash that keeps its state, and checks in a fresh one.

A command involves three processes. The supervisor starts bash only once its own identity is on disk, and records the
exit code. The standby holds the output pipe, and hands it to `relay.py` if we die or a service is left writing. Neither
needs us, so a command outlives a crash and can be adopted. Of the shell's folder, commands can write only `tmp`.
"""

import errno
import fcntl
import io
import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from urllib.parse import quote

from sadhana.core.clock import format_duration
from sadhana.core.errors import CancelledError, DiskFullError, SadhanaError
from sadhana.core.paths import private_dir
from sadhana.shell import relay
from sadhana.shell.launch import TICK, Cancelled, environment, find_bash, follow
from sadhana.shell.output import Mask, denial_hint, excerpt, window
from sadhana.shell.process import TREE_VARIABLE, Identity, end_tree, identify, is_alive
from sadhana.shell.sandbox import Sandbox, confine, widen
from sadhana.shell.spool import is_written, prune, remove_folder, sweep
from sadhana.shell.state import DRIVER, State, prelude, read_state

__all__ = ["Execution", "Shell", "run_check", "sweep"]

_SUPERVISOR = (
    f"exec 3>&2 2>/dev/null; trap : HUP INT TERM; read -r _ || exit; export {TREE_VARIABLE}=$$; "
    '("$@") </dev/null 2>&1 3>&-; set -- $?; echo $1 >&3; exit $1'
)
_STANDBY = 'read -r _ || { "$@" <&1 >/dev/null & }'
# The check is not among the arguments, where a `pgrep -f` in it would find itself and pass.
_CHECK = f'export {TREE_VARIABLE}=$$; export -n _sadhana_command; eval "$_sadhana_command"'
_PRUNE_EVERY_BYTES = 2**20
_MASKED_LOG_BYTES = 2**20


@dataclass(frozen=True)
class Execution:
    """`exit_code` is None after a timeout, and when a crash left it unknown.

    `hint` says how to allow a write that the sandbox denied. It is for the user; `text` has it too.
    """

    exit_code: int | None
    text: str
    timed_out: bool = False
    duration_ms: int = 0
    hint: str = ""


class Shell:
    """All state is in `folder`, so a new Shell on it resumes. `mask` hides secrets in the text and the logs."""

    def __init__(self, folder: Path, workdir: Path, env: Mapping[str, str], sandbox: Sandbox, mask: Mask = str) -> None:
        self.folder = folder.resolve()
        self.workdir = workdir
        self.sandbox = sandbox
        self.tmp = self.folder / "tmp"
        self._env = environment(env, workdir, self.tmp)
        self._mask = mask
        self._state = read_state(self.folder / "state") or State(workdir)
        self._unpruned = 0

    @property
    def cwd(self) -> Path:
        """Where the next command starts."""
        return self._state.cwd if os.path.isdir(self._state.cwd) else self.workdir

    def run(
        self,
        command: str,
        *,
        step: str,
        timeout: float,
        cancelled: Cancelled,
        limit: int,
        grant: Sequence[str] = (),
        unconfined: bool = False,
    ) -> Execution:
        """`step` names the command within this shell. A step that was started before is adopted, not run again."""
        if self._file(step, "pid").exists():
            return self.adopt(step, timeout=timeout, cancelled=cancelled, limit=limit)
        if refusal := _refusal(command, self.workdir):
            return refusal
        sandbox = Sandbox("none") if unconfined else widen(self.sandbox, [self.cwd / path for path in grant])
        started = time.monotonic()
        try:
            with _explained():
                code = self._execute(command, step, sandbox, timeout, cancelled)
        finally:
            self._settle(step)
        return _execution(code, self._text(step, limit), started, timeout if code is None else None, sandbox, self.cwd)

    def adopt(self, step: str, *, timeout: float, cancelled: Cancelled, limit: int) -> Execution:
        """The result of a step that a crash interrupted. It waits if the command still runs, and never starts it."""
        started = time.monotonic()
        try:
            identity = Identity(**json.loads(self._file(step, "pid").read_bytes()))
        except (FileNotFoundError, ValueError):
            return Execution(None, "")
        try:
            while (timed_out := bool(is_alive(identity))) and time.monotonic() < started + timeout:
                if cancelled():
                    raise CancelledError("Interrupted.")
                time.sleep(TICK)
        finally:
            if is_alive(identity):
                end_tree(identity)
            self._settle(step)
        # The relay may lag behind. If a service keeps it alive, it has caught up well within this time.
        patience = time.monotonic() + 3
        while is_written(self._file(step, "log")) and time.monotonic() < patience:
            time.sleep(TICK)
        code = None
        with suppress(FileNotFoundError, ValueError), self._file(step, "exit").open("rb") as record:
            code = None if timed_out else int(record.read(8))
        return _execution(
            code, self._text(step, limit), started, timeout if timed_out else None, self.sandbox, self.cwd
        )

    def _file(self, step: str, kind: str) -> Path:
        return self.folder / f"{quote(step, safe='')}.{kind}"

    def _execute(self, command: str, step: str, sandbox: Sandbox, timeout: float, cancelled: Cancelled) -> int | None:
        private_dir(self.tmp)
        with ExitStack() as stack:

            def create(kind: str, mode: str = "w+b") -> io.BufferedRandom:
                return stack.enter_context(open(self._file(step, kind), mode, opener=_for_user))  # type: ignore[return-value]

            claim, log, record, script = create("pid", "x+b"), create("log"), create("exit"), create("sh")
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(log, fcntl.LOCK_EX)
            # A high number keeps clear of the descriptors that scripts use.
            saved = fcntl.fcntl(create("state"), fcntl.F_DUPFD_CLOEXEC, 100)
            stack.callback(os.close, saved)
            script.write(prelude(command, replace(self._state, cwd=self.cwd), self._env, saved))
            script.flush()
            source, sink = _pipe(stack)
            standby = stack.enter_context(_start_standby(source, log))
            bash = [find_bash(), "-c", DRIVER, "bash", str(script.name)]

            def start(prefix: list[str]) -> subprocess.Popen[bytes]:
                return subprocess.Popen(
                    ["/bin/sh", "-c", _SUPERVISOR, "sh", *prefix, *bash],
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=sink,
                    stderr=record,
                    pass_fds=[saved],
                    cwd=self.workdir,
                    env=self._env,
                    start_new_session=True,
                )

            process = confine(sandbox, start, tmp=self.tmp, readable=[self.folder])
            sink.close()
            assert process.stdin and standby.stdin
            with process.stdin as gate:
                identity = identify(process.pid)
                claim.write(json.dumps(asdict(identity)).encode())
                claim.flush()
                gate.write(b"\n")
            code, is_open = follow(
                process, identity, source.fileno(), lambda chunk: relay.append(log, chunk), timeout, cancelled
            )
            if not is_open:
                with suppress(BrokenPipeError):
                    standby.stdin.write(b"\n")
            return code

    def _settle(self, step: str) -> None:
        """Take over the state that the step left, if it is whole."""
        saved = self._file(step, "state")
        if state := read_state(saved):
            self._state = state
            # Renaming over a file would make ext4 write it out at once.
            (self.folder / "state").unlink(missing_ok=True)
            saved.rename(self.folder / "state")
        else:
            saved.unlink(missing_ok=True)
        self._file(step, "sh").unlink(missing_ok=True)

    def _text(self, step: str, limit: int) -> str:
        path = self._file(step, "log")
        try:
            log = path.open("r+b")
        except FileNotFoundError:
            return ""
        with log:
            text, size = excerpt(log, limit, self._mask, path), log.seek(0, os.SEEK_END)
            if 0 < size <= _MASKED_LOG_BYTES and not is_written(path):
                log.seek(0)
                raw = log.read().decode(errors="surrogateescape")
                if (masked := self._mask(raw)) != raw:
                    log.truncate(log.seek(0))
                    log.write(masked.encode(errors="surrogateescape"))
        self._unpruned += size
        if self._unpruned > _PRUNE_EVERY_BYTES:
            self._unpruned = 0
            prune(self.folder)
        return text


def run_check(
    command: str,
    *,
    workdir: Path,
    env: Mapping[str, str],
    sandbox: Sandbox,
    timeout: float,
    cancelled: Cancelled,
    limit: int,
    mask: Mask = str,
) -> Execution:
    """Run `command` in a fresh shell. It leaves nothing on disk, and cannot be adopted."""
    if refusal := _refusal(command, workdir):
        return refusal
    import tempfile

    started, log, span = time.monotonic(), io.BytesIO(), max(window(limit), relay.CHUNK_BYTES)
    with _explained(), ExitStack() as stack:
        tmp = Path(tempfile.mkdtemp(prefix="sadhana-"))
        stack.callback(remove_folder, tmp)
        source, sink = _pipe(stack)

        def start(prefix: list[str]) -> subprocess.Popen[bytes]:
            return subprocess.Popen(
                [*prefix, find_bash(), "-c", _CHECK, "bash"],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                cwd=workdir,
                env=environment(env, workdir, tmp) | {"_sadhana_command": command},
                start_new_session=True,
            )

        process = confine(sandbox, start, tmp=tmp)
        sink.close()
        code, is_open = follow(
            process,
            identify(process.pid),
            source.fileno(),
            lambda chunk: relay.append(log, chunk, span, span),
            timeout,
            cancelled,
        )
        if is_open:  # What the check left running must not die of a broken pipe.
            subprocess.run(
                ["/bin/sh", "-c", "cat <&1 >/dev/null 2>&1 &"], stdout=source, cwd="/", env={}, start_new_session=True
            )
    # The folder's random name would make the same failure look new each time.
    text = excerpt(log, limit, lambda text: mask(text.replace(str(tmp), "$TMPDIR")))
    return _execution(code, text, started, timeout if code is None else None, sandbox, workdir)


def _start_standby(source: io.FileIO, log: io.BufferedRandom) -> subprocess.Popen[bytes]:
    """A line on its input dismisses it. If its input just closes, it starts the relay."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _STANDBY, "sh", sys.executable, "-IS", relay.__file__, str(log.fileno())],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=source,
        stderr=subprocess.DEVNULL,
        pass_fds=[log.fileno()],
        cwd="/",
        env={name: value for name in ("LD_LIBRARY_PATH",) if (value := os.environ.get(name))},
        start_new_session=True,
    )


def _pipe(stack: ExitStack) -> tuple[io.FileIO, io.FileIO]:
    source, sink = os.pipe()
    return stack.enter_context(io.FileIO(source)), stack.enter_context(io.FileIO(sink, "w"))


def _for_user(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise DiskFullError("The disk is full, so commands cannot run. Free some space.") from error
        raise SadhanaError(f"Cannot start bash: {error}") from error


def _refusal(command: str, workdir: Path) -> Execution | None:
    if "\0" in command:
        return Execution(2, "bash: a command cannot hold a NUL character\n")
    if not os.path.isdir(workdir):
        return Execution(1, f"bash: the working directory {workdir} does not exist\n")
    return None


def _execution(
    code: int | None, text: str, started: float, timeout: float | None, sandbox: Sandbox, cwd: Path
) -> Execution:
    """`timeout` is the limit that was reached, if one was."""
    hint = denial_hint(text, sandbox, cwd)
    for note in filter(None, (hint, timeout is not None and f"Timed out after {format_duration(timeout)}.")):
        text += f"{'' if text[-1:] in ('', chr(10)) else chr(10)}[{note}]\n"
    return Execution(code, text, timeout is not None, round((time.monotonic() - started) * 1000), hint)
