"""The process that runs one attempt, apart from the daemon, and writes down how it ended.

It is run as a script, with the attempt's folder as its argument, and imports nothing of Sadhana's.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

MARKER = "SADHANA_ATTEMPT"
_PR_SET_CHILD_SUBREAPER = 36


def main(folder: Path) -> None:
    if os.fork():  # Whoever started us need not stay to collect our exit status.
        return
    plan = json.loads((folder / "plan.json").read_text())
    os.umask(plan["umask"])
    if sys.platform == "linux":
        # Orphans become our children. So while any descendant lives, whatever it does to hide, it can be found.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    _publish(folder / "keeper.json", {"host": socket.gethostname(), "pid": os.getpid()})
    os.close(1)  # That tells the launcher that the attempt is ours.
    os.open(os.devnull, os.O_WRONLY)
    os.set_inheritable(1, True)

    stopped: list[int] = []
    for command in plan["before"]:
        if not stopped:
            _run(command, folder / "before.log", stopped)
    exit_code = -stopped[0] if stopped else _run(plan["command"], folder / "output.log", stopped)
    with suppress(OSError):
        _publish(folder / "exit.json", exit_code)

    env = {name: value for name, value in os.environ.items() if name != MARKER}
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
        subprocess.run(plan["on_end"], env=env, cwd="/", check=False)
        while True:
            os.wait()
    os.chdir("/")
    os.execve(plan["on_end"][0], plan["on_end"], env)


def _run(command: list[str], log: Path, stopped: list[int]) -> int:
    with log.open("ab") as output:
        try:
            child = subprocess.Popen(command, stdout=output, stderr=output, start_new_session=True)
        except OSError as error:
            missing = isinstance(error, FileNotFoundError)
            output.write(f"{command[0]}: {'command not found' if missing else error.strerror}\n".encode())
            return 127 if missing else 126

    def pass_on(number: int, _: object) -> None:
        stopped.append(number)
        with suppress(ProcessLookupError):
            os.killpg(child.pid, number)

    signal.signal(signal.SIGTERM, pass_on)
    signal.signal(signal.SIGINT, pass_on)
    while (ended := os.wait())[0] != child.pid:
        pass
    child.returncode = os.waitstatus_to_exitcode(ended[1])
    return child.returncode


def _publish(path: Path, value: Any) -> None:
    """Create `path` whole. It fails if the file exists, so of two keepers only one runs the attempt."""
    scratch = path.with_suffix(f".{os.getpid()}")
    try:
        with scratch.open("w") as file:
            json.dump(value, file)
            file.flush()
            os.fsync(file.fileno())
        os.link(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


if __name__ == "__main__":
    # Python ignores SIGINT for good if its parent did, and so would the pipeline.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    main(Path(sys.argv[1]))
