"""The prompt hook as a whole process, beside a Python that does nothing: `python -m benchmarks.hook`."""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.recall_corpus import fill, incident, long_query, read_vocabulary
from sadhana.core.clock import now_ms
from sadhana.store.sqlite import open_sqlite


def timed(command: list[str], stdin: str, env: dict[str, str]) -> tuple[float, float, bool]:
    """Wall and CPU milliseconds, and whether it printed anything."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    output = subprocess.run(command, input=stdin, env=env, text=True, stdout=subprocess.PIPE, check=True).stdout
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall * 1000, (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime) * 1000, bool(output)


def run(home: Path, count: int, runs: int) -> None:
    words, dice = read_vocabulary(), random.Random(1)
    with closing(open_sqlite(home / "sadhana.db")) as db:
        fill(db, words, count, now_ms())
    commands = {
        "`sadhana hook prompt`": [str(Path(sys.executable).with_name("sadhana")), "hook", "prompt"],
        "`python -c pass`": [sys.executable, "-c", "pass"],
    }
    results: dict[str, list[tuple[float, float, bool]]] = {name: [] for name in commands}
    for _ in range(runs + 1):
        case = incident(words, dice.randrange(1, count, 2))
        event = {"session_id": str(time.time()), "prompt": long_query(words, case, dice, words.code), "cwd": str(home)}
        for name, command in commands.items():
            results[name].append(timed(command, json.dumps(event), {"HOME": str(home), "SADHANA_HOME": str(home)}))
    print("| Process | Wall p50, ms | Wall p95, ms | CPU p50, ms | CPU p95, ms | Gave memories |")
    print("| --- | ---: | ---: | ---: | ---: | ---: |")
    for name, rows in results.items():
        wall, cpu, answered = zip(*rows[1:], strict=True)  # the first run compiles the bytecode
        cells = (f"{statistics.median(ms):.0f} | {statistics.quantiles(ms, n=20)[-1]:.0f}" for ms in (wall, cpu))
        print(f"| {name} | {' | '.join(cells)} | {sum(answered)} of {runs} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--memories", type=int, default=100_000)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--keep", type=Path, help="a folder that keeps the store for another run of the same size")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(options.keep or Path(scratch), options.memories, options.runs)


if __name__ == "__main__":
    main()
