"""Append output to a log that stays under a cap.

As a script, it takes over a command's output when Sadhana has stopped reading it: after a crash, or when the command
left a service behind. So it imports nothing of ours.
"""

import os
import signal
import sys
from contextlib import suppress
from io import BufferedIOBase

HEAD_BYTES = 16 * 2**20
TAIL_BYTES = 2**20
CHUNK_BYTES = 2**16
GAP = b"\n[... the middle of this output was dropped ...]\n"


def append(log: BufferedIOBase, chunk: bytes, head: int = HEAD_BYTES, tail: int = TAIL_BYTES) -> None:
    """Keep the first `head` bytes and at least the last `tail`, in no more than `head + 4 * tail`."""
    with suppress(OSError):  # On a full disk the output is lost, and the command goes on.
        if log.seek(0, os.SEEK_END) + len(chunk) > head + 4 * tail:
            log.seek(-tail, os.SEEK_END)
            chunk = GAP + log.read() + chunk
            log.truncate(log.seek(head))
        log.write(chunk)
        log.flush()


def main() -> None:
    # It ends with its last writer. Any sooner, and a service would die of a broken pipe.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    with open(int(sys.argv[1]), "r+b") as log:
        while chunk := os.read(0, CHUNK_BYTES):
            append(log, chunk)


if __name__ == "__main__":
    main()
