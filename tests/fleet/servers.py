"""A real Postgres, Temporal's development server and workers, all on loopback."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

from tests.support.waiting import eventually

PASSWORD = "tr0ub4dor-horse"


def program(name):
    """SADHANA_TEST_FLEET_PATH lists the folders to look in, as scripts/test-fleet.sh sets it."""
    found = shutil.which(name, path=os.environ.get("SADHANA_TEST_FLEET_PATH"))
    assert found, f"{name} was not found. Run this through scripts/test-fleet.sh."
    return found


def free_port():
    """One below the range that outgoing connections use, so that it is still free when its server restarts."""
    for port in range(20_000 + int.from_bytes(os.urandom(2)) % 10_000, 32_000):
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise OSError("no free port")


class Server:
    """Its files and its port stay across `stop` and `start`. Without `fsync` they survive only its own crash."""

    halt = signal.SIGKILL

    def __init__(self, fsync=False):
        self.fsync = "on" if fsync else "off"
        in_memory = not fsync and os.access("/dev/shm", os.W_OK) and shutil.disk_usage("/dev/shm").free > 2**30
        self.folder = Path(tempfile.mkdtemp(prefix="sadhana-fleet-", dir="/dev/shm" if in_memory else None))
        self.port, self.process = free_port(), None
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exc_info):
        self.stop()
        shutil.rmtree(self.folder)

    def stop(self):
        """As in a crash."""
        if self.process:
            self.process.send_signal(self.halt)
            self.process.wait()
            self.process = None

    def launch(self, command, probe, **options):
        if self.process:
            return
        options = {"env": {"HOME": str(self.folder), "LC_ALL": "C"}, "cwd": self.folder, **options}
        with (log := self.folder / "log").open("a") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, **options)

        def answers():
            assert self.process.poll() is None, log.read_text()
            return subprocess.run(probe, capture_output=True, **options).returncode == 0

        eventually(answers)


class Postgres(Server):
    halt = signal.SIGQUIT

    def __init__(self, fsync=False):
        super().__init__(fsync)
        self._names = count(1)
        self._as = {"user": "nobody", "extra_groups": []} if os.geteuid() == 0 else {}  # it refuses to run as root
        (self.folder / "password").write_text(PASSWORD)
        if self._as:
            shutil.chown(self.folder, "nobody")
        options = "-D data -U sadhana --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [program("initdb"), *options.split()], cwd=self.folder, stdout=subprocess.DEVNULL, check=True, **self._as
        )

    def start(self):
        where = ["-h", "127.0.0.1", "-p", str(self.port)]
        probe = [program("pg_isready"), *where, "-U", "sadhana", "-d", "postgres"]
        self.launch([program("postgres"), "-D", "data", "-k", "", f"--fsync={self.fsync}", *where], probe, **self._as)

    def url(self, database):
        return f"postgresql://sadhana:{PASSWORD}@{self.address}/{database}"

    def new_database(self):
        import psycopg

        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {(name := f'fleet{next(self._names)}')}")
        return self.url(name)


class Temporal(Server):
    def start(self):
        temporal = program("temporal")
        options = f"--headless --ip 127.0.0.1 --port {self.port} --db-filename state.db -n lab --log-level error"
        options += f" --sqlite-pragma journal_mode=wal --sqlite-pragma synchronous={self.fsync}"
        probe = [temporal, "task-queue", "describe", "--task-queue", "any", "--address", self.address]
        self.launch([temporal, "server", "start-dev", *options.split()], probe)

    def forget_everything(self):
        self.stop()
        for file in self.folder.glob("state.db*"):
            file.unlink()
        self.start()


class Workers:
    """Starts `sadhana worker` processes, and kills those that are left at the end."""

    def __init__(self, logs, env=None):
        self._logs, self._env, self.all = logs, env, []

    def start(self, *queues, **env):
        command = [sys.executable, "-m", "sadhana", "worker", *(f"--queue={queue}" for queue in queues)]
        with (self._logs / f"worker-{len(self.all)}.log").open("w") as log:
            self.all.append(subprocess.Popen(command, env={**(self._env or os.environ), **env}, stdout=log, stderr=log))
        return self.all[-1]

    def log(self, worker):
        return (self._logs / f"worker-{self.all.index(worker)}.log").read_text()

    def __enter__(self):
        return self

    def __exit__(self, *exc_info):
        for worker in self.all:
            worker.kill()
            worker.wait()
