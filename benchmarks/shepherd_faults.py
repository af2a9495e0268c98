"""Pipelines that meet a fault, for real Snakemake and real Slurm. The live tests and the benchmark share them.

Every writer first takes a lock on its output, and notes in `overlaps` if another has it.
Nothing here waits for a time to pass but Slurm's own time limit.
"""

import os
import re
import signal
import subprocess
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.shepherd_watchers import Watcher
from tests.support.waiting import eventually

PATIENCE = 900  # Only a hang should exhaust it.
RIG = Path(__file__).parent.parent / "scripts" / "slurm-rig.sh"

WRITER = """\
mkdir -p results
exec 9> "results/.$1.lock"
flock -n 9 || echo "$1" >> overlaps
echo "$1" >> runs
out=results/$1.txt
first() {{ [ "$(grep -cx "$1" runs)" = 1 ]; }}
await() {{ until [ -e "$1" ]; do sleep 0.25; done; }}
eat() {{ python3 -c "import time; block = b'x' * $1 * 2**20; time.sleep(4)"; }}
{fault}
cat "reads/$1" >> "$out"
echo aligned >> "$out"
"""
SNAKEFILE = """\
import os

localrules: prepare

onstart:
    with open("controller", "w") as file:
        file.write(str(os.getpid()))

rule all:
    input: "results/a.txt", "results/b.txt"

rule prepare:
    input: "reads/a"
    output: "results/a.txt"
    log: "logs/a.log"
    shell: "bash writer.sh a 2> {log}"

rule align:
    input: "reads/b", "results/a.txt"
    output: "results/b.txt"
    log: "logs/b.log"
    shell: "bash writer.sh b 2> {log}"
"""
PROFILE = """\
executor: slurm
jobs: 2
slurm-status-command: squeue
seconds-between-status-checks: 2
slurm-init-seconds-before-status-checks: 2
default-resources: {slurm_partition: main, slurm_account: root, runtime: 10}
set-resources:
  prepare: {mem_mb: 777}
  align: {mem_mb: 300, runtime: 7}
"""
SNAKEMAKE = ("snakemake", "--cores", "1", "--latency-wait", "1")
HOLD_FIRST_B = "if [ $1 = b ] && first b; then touch $out held; await release; fi"


@dataclass(frozen=True)
class Fault:
    """`script` goes into the writer. `before` and `during` are what the world does to the run."""

    name: str
    script: str = ""
    command: tuple[str, ...] = SNAKEMAKE
    files: dict[str, str] = field(default_factory=dict)
    samples: str = "ab"
    before: Callable[[Watcher], object] = lambda watcher: None
    during: Callable[[Watcher], object] = lambda watcher: None


@dataclass(frozen=True)
class Outcome:
    """`claimed` is whether the watcher reported a success. `runs` lists the samples in the order that they began."""

    right: bool
    claimed: bool
    overlaps: int
    runs: str


def play(fault: Fault, watcher: Watcher) -> Outcome:
    folder = watcher.folder
    files = {"writer.sh": WRITER.format(fault=fault.script), "Snakefile": SNAKEFILE, **fault.files}
    for name, text in (files | {f"reads/{sample}": f"reads of {sample}\n" for sample in fault.samples}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    try:
        fault.before(watcher)
        watcher.start(fault.command, " && ".join(f"test -s results/{sample}.txt" for sample in fault.samples))
        fault.during(watcher)
        eventually(watcher.has_ended, PATIENCE)
    finally:
        (folder / "release").touch()
        watcher.close()
    for lock in folder.glob("results/.*.lock"):  # A writer that was left behind may yet spoil its output.
        subprocess.run(["flock", lock, "true"], check=True, timeout=PATIENCE)
    right = all(_text(folder / f"results/{one}.txt") == f"reads of {one}\naligned\n" for one in fault.samples)
    return Outcome(
        right, watcher.succeeded(), len(_text(folder / "overlaps").split()), _text(folder / "runs").replace("\n", "")
    )


def _text(path: Path) -> str:
    return path.read_text() if path.exists() else ""


def _until_held(watcher: Watcher) -> None:
    eventually((watcher.folder / "held").exists, PATIENCE)


def _release_once_settled(watcher: Watcher) -> None:
    eventually(lambda: watcher.has_ended() or watcher.is_waiting("second writer"), PATIENCE)
    (watcher.folder / "release").touch()


def _kill_controller(watcher: Watcher) -> None:
    _until_held(watcher)
    os.kill(int(_text(watcher.folder / "controller")), signal.SIGKILL)
    _release_once_settled(watcher)


def _start_another_run(watcher: Watcher) -> None:
    watcher.spawn(SNAKEMAKE)
    _until_held(watcher)


def _deliver_input(watcher: Watcher) -> None:
    eventually(lambda: watcher.has_ended() or watcher.is_waiting("missing input"), PATIENCE)
    (watcher.folder / "on its way").rename(watcher.folder / "reads/b")


def _deliver_output(watcher: Watcher) -> None:
    """Like a network file system, it shows the file only after Snakemake has given up on it."""
    folder = watcher.folder
    gave_up = re.compile("Complete log|Trying to restart").search
    eventually(lambda: any(gave_up(_text(log)) for log in folder.glob(".snakemake/log/*")), PATIENCE)
    (folder / "unseen").rename(folder / "results/b.txt")


def _cancel(watcher: Watcher) -> None:
    _until_held(watcher)
    subprocess.run(["scancel", _text(watcher.folder / "job").strip()], env=watcher.env, check=True)


def _take_the_controller_down(watcher: Watcher) -> None:
    _until_held(watcher)
    subprocess.run([RIG, "stop", "slurmctld"], env=watcher.env, check=True)
    try:
        (watcher.folder / "release").touch()
        eventually(lambda: watcher.has_ended() or watcher.is_waiting("does not answer"), PATIENCE)
    finally:
        subprocess.run([RIG, "start", "slurmctld"], env=watcher.env, check=True)


def _job(directives: str, body: str = "bash writer.sh b") -> dict[str, str]:
    return {"job.sh": f"#!/bin/bash\n#SBATCH {directives}\necho $SLURM_JOB_ID > job\n{body}\n"}


SBATCH = ("sbatch", "job.sh")
NEEDS_TWO_MINUTES = (
    'echo "half a line" > $out; [ $1 = a ] || [ "$(squeue -h -j $SLURM_JOB_ID -o %l)" != 1:00 ] || sleep 300; : > $out'
)

LOCAL = (
    Fault("killed controller", HOLD_FIRST_B, during=_kill_controller),
    Fault(
        "second live run",
        HOLD_FIRST_B,
        before=_start_another_run,
        during=_release_once_settled,
    ),
    Fault(
        "flaky rule", "[ $1 = b ] && first b && echo 'curl: (56) Recv failure: Connection reset by peer' >&2 && exit 56"
    ),
    Fault("late file", "[ $1 = b ] && out=unseen && : > $out", during=_deliver_output),
    Fault(
        "missing input",
        before=lambda watcher: (watcher.folder / "reads/b").rename(watcher.folder / "on its way"),
        during=_deliver_input,
    ),
    Fault("empty output", "[ $1 = b ] && touch $out && exit 0"),
)
CLUSTER = (
    Fault("time limit", NEEDS_TWO_MINUTES, SBATCH, _job("--time=1"), "b"),
    Fault(
        "time limit of Snakemake in a job",
        NEEDS_TWO_MINUTES,
        SBATCH,
        # Deaf to SIGTERM, it is killed outright, and leaves a lock and half a file.
        _job("--time=1 --mem=1G", "trap '' TERM\n" + " ".join(SNAKEMAKE)),
    ),
    Fault(
        "memory kill of one rule",
        "[ $1 = a ] || eat 280 || exit",
        ("snakemake", "--profile", "cluster"),
        {"cluster/config.yaml": PROFILE},
    ),
    Fault("memory kill", "eat 120 || exit", SBATCH, _job("--mem=100M"), "b"),
    Fault("cancel", HOLD_FIRST_B, SBATCH, _job("--time=5"), "b", during=_cancel),
    Fault(
        "failed array index",
        "[ $1 = 3 ] && first 3 && exit 1; : > $out",
        SBATCH,
        _job("--array=1-4%3", "bash writer.sh $SLURM_ARRAY_TASK_ID"),
        "1234",
    ),
)
# It stops the scheduler for everyone, so it must not overlap with a fault that needs to submit or cancel.
OUTAGE = Fault("controller outage", HOLD_FIRST_B, SBATCH, _job("--time=5"), "b", during=_take_the_controller_down)
