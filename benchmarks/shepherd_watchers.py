"""Three ways to see a pipeline through: a shepherd, a plain restart loop, and Snakemake's `--retries`."""

import json
import os
import shlex
import sqlite3
import subprocess
import sys
import time
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

RESTARTS = 3


class Watcher:
    """It runs the command once, as it is. `place` gets the working directory and a home of its own."""

    def __init__(self, place: Path, model_url: str) -> None:
        self.folder, self.home = place / "run", place / "home"
        self.folder.mkdir(parents=True)
        self.home.mkdir()
        self.env = {
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "SADHANA_HOME": str(self.home),
            "SADHANA_MODEL": "openai/scripted",
            "OPENAI_BASE_URL": f"{model_url}/v1",
            "OLLAMA_HOST": model_url,
            **{name: value for name, value in os.environ.items() if name == "SADHANA_TEST_RIG"},
        }
        self._children: list[subprocess.Popen[bytes]] = []

    def spawn(self, command: Sequence[str]) -> None:
        with (self.home / "output.log").open("ab") as log:
            self._children.append(subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=log, stderr=log))

    def start(self, command: Sequence[str], check: str) -> None:
        self.spawn(command)

    def is_waiting(self, reason: str) -> bool:
        return False

    def has_ended(self) -> bool:
        return self._children[-1].poll() is not None

    def succeeded(self) -> bool:
        return self._children[-1].returncode == 0

    def close(self) -> None:
        for child in self._children:
            try:
                child.wait(60)
            finally:
                child.kill()


class Retries(Watcher):
    def start(self, command: Sequence[str], check: str) -> None:
        self.spawn([*command, "--retries", str(RESTARTS)])


class Loop(Watcher):
    """What people write: on any failure, unlock and start again."""

    def start(self, command: Sequence[str], check: str) -> None:
        if command[0] == "sbatch":
            attempt, between = shlex.join(["sbatch", "--wait", *command[1:]]), ":"
        else:
            attempt, between = shlex.join([*command, "--rerun-incomplete"]), shlex.join([*command, "--unlock"])
        self.spawn(["bash", "-c", f"for _ in $(seq 0 {RESTARTS}); do {attempt} && exit; {between}; done; exit 1"])
        self._outage_began: float | None = None

    def is_waiting(self, reason: str) -> bool:
        """`sbatch --wait` says nothing in an outage, so it is given one as long as a shepherd needs to notice it."""
        self._outage_began = self._outage_began or time.monotonic()
        return reason == "does not answer" and time.monotonic() - self._outage_began > 15


class Shepherd(Watcher):
    """The real command and a real daemon. Its store is read directly, which is cheap enough to poll."""

    def start(self, command: Sequence[str], check: str) -> None:
        # No one listens at this address, so each alert stays in the outbox, where it can be counted.
        options = ("--check", check, "--max-restarts", str(RESTARTS), "--notify", "json://127.0.0.1:9")
        self.sadhana("shepherd", "--interval", "300", *options, "--", *command)

    def sadhana(self, *arguments: str) -> str:
        command = [sys.executable, "-m", "sadhana", *arguments]
        done = subprocess.run(command, cwd=self.folder, env=self.env, capture_output=True, text=True)
        if done.returncode:
            logs = (*self.home.glob("daemon.log"), *self.home.glob("pipelines/*/*/*/keeper.log"))
            said = (done.stdout, done.stderr, *(f"{log}:\n{log.read_text(errors='replace')}" for log in logs))
            raise RuntimeError("\n".join((f"`sadhana {shlex.join(arguments)}` exited {done.returncode}", *said)))
        return done.stdout

    @property
    def agent(self) -> dict[str, Any]:
        row = self._rows("SELECT state, reason, health, brain_calls, progress FROM agents")[0]
        return {**row, "progress": json.loads(row["progress"])}

    @property
    def alerts(self) -> list[str]:
        return [row["title"] for row in self._rows("SELECT title FROM alerts ORDER BY id")]

    def is_waiting(self, reason: str) -> bool:
        return reason in self.agent["reason"]

    def has_ended(self) -> bool:
        return self.agent["state"] not in ("pending", "running")

    def succeeded(self) -> bool:
        return bool(self.agent["state"] == "done")

    def close(self) -> None:
        self.sadhana("daemon", "stop")
        super().close()

    @cached_property
    def _db(self) -> sqlite3.Connection:
        db = sqlite3.connect(self.home / "sadhana.db", timeout=60, check_same_thread=False)
        db.row_factory = sqlite3.Row
        return db

    def _rows(self, sql: str) -> list[dict[str, Any]]:
        return [dict(row) for row in self._db.execute(sql)]
