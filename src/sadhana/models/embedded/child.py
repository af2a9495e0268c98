"""Run one function in a process of its own, which dies with its parent.

llama.cpp, the Hub's client and numpy then take no memory from a daemon, cannot crash it, and can be ended at once.
"""

import json
import os
import selectors
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib import import_module
from typing import Any

from sadhana.core.errors import CancelledError, ModelError
from sadhana.core.text import one_line
from sadhana.models.base import POLL_SECONDS, Cancelled


class Child:
    """Calls `function`, written `module.name` within this package. The process then lives on until it is closed."""

    def __init__(self, function: str, env: Mapping[str, str], **arguments: object) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 - `close` closes it
        # In a session of its own, it is spared the Ctrl-C that interrupts one task of a chat.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, function],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            bufsize=0,
            env=env,
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._stdin, self._stdout = self._process.stdin, self._process.stdout
        with suppress(BrokenPipeError):  # Unlike an argument list, a pipe keeps a key from other users.
            self._stdin.write(json.dumps(arguments, default=str).encode() + b"\n")

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def result(self, cancelled: Cancelled, meanwhile: Callable[[], None] = lambda: None) -> Any:
        with selectors.DefaultSelector() as selector:
            selector.register(self._stdout, selectors.EVENT_READ)
            while not selector.select(POLL_SECONDS):
                meanwhile()
                if cancelled():
                    raise CancelledError("Interrupted.")
        outcome = json.loads(self._stdout.read() or b"{}")
        if "result" not in outcome:
            raise ModelError(outcome.get("error") or f"The embedded model failed: {self._last_words()}")
        return outcome["result"]

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        for stream in (self._stdin, self._stdout, self._log):
            stream.close()

    def _last_words(self) -> str:
        code = self._process.wait()
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        if code < 0 or not lines:
            return f"its process ended with status {code}. Check that there is enough free memory."
        return one_line(next((line for line in lines if "error loading model" in line), lines[-1]), 300)


def _main() -> None:
    module, name = sys.argv[1].split(".")
    arguments = json.loads(sys.stdin.readline())
    answer = open(os.dup(1), "w")  # noqa: SIM115 - closed below
    os.dup2(2, 1)
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    try:
        result = getattr(import_module(f"{__package__}.{module}"), name)(**arguments)
        outcome = json.dumps({"result": result}, default=str)
    except ModelError as error:
        outcome = json.dumps({"error": str(error)})
    with answer:
        answer.write(outcome)
    watcher.join()


def _exit_with_parent() -> None:
    os.read(0, 1)
    os._exit(0)


if __name__ == "__main__":
    _main()
