"""What each harness costs by itself: CPU to the first request, CPU a step, and peak memory.

A scripted OpenAI-compatible server asks each for the same trivial commands, and reads the harness's CPU time, with
that of its children, as each request arrives.
Example: python -m benchmarks.overhead --steps 300 --runs 3
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import astuple, dataclass, fields
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import psutil

from benchmarks import peers

MODEL = "openai/scripted"
EARLY_STEPS = 30


@dataclass(frozen=True)
class Cost:
    first_request_ms: float
    early_step_ms: float
    step_ms: float
    last_step_ms: float
    peak_mib: float


def cpu_ms(process: psutil.Process) -> float:
    """User and system time of a process and of all its children, living or reaped."""
    seconds = 0.0
    for member in (process, *process.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            seconds += sum(member.cpu_times()[:4])
    return seconds * 1000


def peak_mib(process: psutil.Process) -> float:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) / 1024


def reply(request: dict[str, Any], step: int, command: str) -> tuple[str, str]:
    """The content type and body of a call to the request's first tool, which is the shell in every harness."""
    function = {
        "name": request["tools"][0]["function"]["name"],
        "arguments": json.dumps({"command": command.replace("STEP", str(step))}),
    }
    message = {
        "role": "assistant",
        "tool_calls": [{"index": 0, "id": f"c{step}", "type": "function", "function": function}],
    }
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}
    choice = {"index": 0, "finish_reason": "tool_calls", "delta" if request.get("stream") else "message": message}
    body = json.dumps({"id": "chat", "created": 0, "model": "scripted", "choices": [choice], "usage": usage})
    return (
        ("text/event-stream", f"data: {body}\n\ndata: [DONE]\n\n")
        if request.get("stream")
        else ("application/json", body)
    )


def measure(name: str, bin_folder: Path, steps: int, command: str, folder: Path) -> Cost:
    marks: list[tuple[float, float]] = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if marks and str(len(marks)) not in request["messages"][-1]["content"]:
                self.send_error(401, "the last command's output is missing")
                return
            marks.append((cpu_ms(process), peak_mib(process)))
            kind, body = reply(request, len(marks), command)
            self.send_response(200)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, *_: Any) -> None:
            pass

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory(dir=folder) as project,
        tempfile.TemporaryFile("w+") as output,
    ):
        process = psutil.Popen(
            peers.command(name, bin_folder, peers.Job("Count upwards.", MODEL, steps + 1)),
            cwd=project,
            env=peers.environment(folder / "home", f"http://127.0.0.1:{server.server_port}", MODEL),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        threading.Thread(target=server.serve_forever, daemon=True).start()
        process.wait()
        server.shutdown()
        if len(marks) != steps + 1:
            output.seek(0)
            sys.exit(f"{name} made {len(marks)} requests, not {steps + 1}:\n{output.read()[-2000:]}")
    cpu = [mark[0] for mark in marks]
    # The first step is left out of the steps' figures: it loads what only a command needs.
    early, last = cpu[1 + EARLY_STEPS] - cpu[1], cpu[-1] - cpu[-1 - EARLY_STEPS]
    return Cost(cpu[0], early / EARLY_STEPS, (cpu[-1] - cpu[0]) / steps, last / EARLY_STEPS, marks[-1][1])


def table(costs: dict[str, Cost]) -> str:
    ours, *others = map(astuple, costs.values())
    rows = {name: [f"{value:,.1f}" for value in astuple(cost)] for name, cost in costs.items()}
    rows["sadhana / best peer"] = [f"{mine / min(theirs):.3f}" for mine, *theirs in zip(ours, *others, strict=True)]
    heads = ["harness", *(field.name.replace("_", " ") for field in fields(Cost))]
    lines = [heads, ["---"] * len(heads), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--steps", type=int, default=300, help=f"more than {EARLY_STEPS}")
    parser.add_argument("--runs", type=int, default=3, help="each figure is the median of this many")
    parser.add_argument("--command", default="echo STEP", help="each step's command, which must print STEP")
    peers.add_options(parser)
    args = parser.parse_args()
    if args.steps <= EARLY_STEPS:
        parser.error(f"--steps must be more than {EARLY_STEPS}")
    bins = {name: peers.install(name, args.peer_cache, args.peer_python) for name in ("sadhana", *peers.VERSIONS)}
    runs: dict[str, list[tuple[float, ...]]] = {name: [] for name in bins}
    for _ in range(args.runs):
        for name, bin_folder in bins.items():
            with tempfile.TemporaryDirectory() as folder:
                (Path(folder) / "home").mkdir()
                runs[name].append(astuple(measure(name, bin_folder, args.steps, args.command, Path(folder))))
    print(table({name: Cost(*map(statistics.median, zip(*costs, strict=True))) for name, costs in runs.items()}))


if __name__ == "__main__":
    main()
