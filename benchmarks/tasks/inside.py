"""The first process in the jail: it leads a loopback port to the meter, runs one trial, and prints how it went.

It is run as a script, with the trial as JSON on stdin, so that no peer can come across the check in a file.
"""

import json
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress


def pump(source: socket.socket, sink: socket.socket) -> None:
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def bridge(listener: socket.socket, meter: str) -> None:
    while True:
        near, _ = listener.accept()
        far = socket.socket(socket.AF_UNIX)
        far.connect(meter)
        for ends in (near, far), (far, near):
            threading.Thread(target=pump, args=ends, daemon=True).start()


def run(argv: list[str], timeout: float) -> tuple[int | None, str]:
    """The exit code, which is None after a timeout, and the output. A file holds it, as a job may outlive `argv`."""
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        code = None
        with suppress(subprocess.TimeoutExpired):
            done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=timeout)
            code = done.returncode
        output.seek(0)
        return code, output.read()


def main() -> None:
    trial = json.load(sys.stdin)
    listener = socket.create_server(("127.0.0.1", trial["port"]))
    threading.Thread(target=bridge, args=(listener, trial["meter"]), daemon=True).start()
    for argv in trial["setup"]:
        subprocess.run(argv, check=True, stdout=sys.stderr)
    code, output = run(trial["command"], trial["timeout"])
    solved = run(["bash", "-c", trial["check"]], 60)[0] == 0
    json.dump({"solved": solved, "timed_out": code is None, "output": output}, sys.stdout)


if __name__ == "__main__":
    main()
