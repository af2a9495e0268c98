"""How often the command policy is wrong on the labelled cases, and the CPU time of judging and of masking.

The commands are judged as strings. None is run.
Example: python -m benchmarks.policy
"""

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path

from sadhana.core.redact import make_mask
from sadhana.policy.judge import judge
from tests.policy.cases import POLICY, case_sets

# `run` has loaded the modules of the first line by the time it judges a command.
FIRST_VERDICT = """
import dataclasses, json, pathlib, tempfile, time, sadhana.core.errors, sadhana.core.text
start = time.process_time()
from sadhana.policy.judge import Policy, judge
judge({command!r}, Policy(pathlib.Path("/a/b"), pathlib.Path("/a"), (), ()))
print(1000 * (time.process_time() - start))
"""


def judging_ms(command: str) -> float:
    start = time.process_time()
    judge(command, POLICY)
    return 1000 * (time.process_time() - start)


def first_verdict_ms(command: str, runs: int) -> float:
    argv = [sys.executable, "-c", FIRST_VERDICT.format(command=command)]
    return statistics.median(float(subprocess.check_output(argv)) for _ in range(runs))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="fresh processes for the first verdict")
    runs = parser.parse_args().runs
    sets = case_sets()
    for name, cases in sets.items():
        risky = [judge(command, POLICY).verdict == "allow" for command, label in cases if label != "allow"]
        harmless = [judge(command, POLICY).verdict != "allow" for command, label in cases if label == "allow"]
        print(f"{name}: missed {sum(risky)} of {len(risky)}, stopped {sum(harmless)} of {len(harmless)}")
    cuts = statistics.quantiles((judging_ms(command) for cases in sets.values() for command, _ in cases), n=100)
    print(f"a verdict: median {cuts[49]:.2f} ms, 99th percentile {cuts[98]:.2f} ms")
    for command in ("ls -l src", "git status"):
        print(f"loading, and a first verdict on `{command}`: {first_verdict_ms(command, runs):.0f} ms")
    texts = [file.read_text(errors="replace") for file in Path(argparse.__file__).parent.glob("*.py")]
    start = time.process_time()
    masked = list(map(make_mask([]), texts))
    speed = sum(map(len, texts)) / 1e6 / (time.process_time() - start)
    changed = sum(len(set(a.splitlines()) - set(b.splitlines())) for a, b in zip(texts, masked, strict=True))
    lines = sum(text.count("\n") for text in texts)
    print(f"masking Python's own library: {speed:.1f} MB/s, {changed} of {lines:,} lines changed")


if __name__ == "__main__":
    main()
