"""What healthy agents cost at the default interval, beside a bare loop that runs the same checks as often.

python -m benchmarks.idle [--agents 1000 10000] [--seconds 300]
"""

import argparse
import json
import resource
import statistics
import subprocess
import time
from dataclasses import replace

import psutil

from benchmarks.home import daemon, fresh_app
from sadhana.agents.schedule import next_wake
from sadhana.service.start import DEFAULT_INTERVAL, start_agent
from sadhana.store import agents
from sadhana.store.agents import Options
from tests.support.model_server import ModelServer
from tests.support.waiting import eventually

CHECK = "test -d ."


def measure(count, seconds):
    """Each agent has its own folder. All catch up at once, and then wake as if started evenly over one interval."""
    with ModelServer() as server, fresh_app(server.url) as (app, work):
        with app.db.transaction():
            for number in range(count):
                (folder := work / str(number)).mkdir()
                start_agent(app, "stay well", folder, Options(keep=CHECK), check_model=False, start_engine=False)
        began = app.clock()
        with daemon(app) as child:
            eventually(lambda: not agents.due(app.db, began, 1), timeout=600)
            catch_up = (app.clock() - began) / 1000
            process, first = psutil.Process(child.pid), app.clock() + 3000
            step, due = DEFAULT_INTERVAL * 1000, {}
            for agent in agents.select(app.db):
                last = first - step + (agent.id - 1) * step // count
                due[agent.id] = next_wake(replace(agent, next_wake=last), last)
            with app.db.transaction():
                for agent_id, when in due.items():
                    agents.change(app.db, agent_id, next_wake=when)
            time.sleep((first - app.clock()) / 1000)
            before = process.cpu_times()
            time.sleep(seconds)
            after, memory, end = process.cpu_times(), process.memory_info().rss, app.clock()
        ran = [agent for agent in agents.select(app.db) if due[agent.id] < end - 1000]
        late = [(agent.cycle_started_at if agent.iterations > 1 else end) - due[agent.id] for agent in ran]
        own, with_checks = sum(after[:2]) - sum(before[:2]), sum(after[:4]) - sum(before[:4])
        return {
            "agents": count,
            "cycles": sum(agent.iterations - 1 for agent in ran),
            "catch_up_seconds": round(catch_up, 1),
            "healthy": sum(agent.health == "ok" for agent in ran),
            "model_calls": len(server.requests),
            "percent_of_a_core": round(100 * with_checks / seconds, 2),
            "percent_without_the_checks": round(100 * own / seconds, 2),
            "cpu_over_a_bare_loop": round(with_checks / _bare_loop(len(ran)), 1),
            "memory_mib": memory // 2**20,
            "percent_within_100_ms": round(100 * sum(ms <= 100 for ms in late) / len(late), 2),
            "p99_late_ms": round(statistics.quantiles(late, n=100)[-1]),
        }


def _bare_loop(checks):
    """CPU seconds that bash takes to run the check this often, each time in a fresh bash."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(["bash", "-c", f"for ((n = 0; n < {checks}; n++)); do bash -c '{CHECK}'; done"], check=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agents", type=int, nargs="+", default=[1000, 10_000])
    parser.add_argument("--seconds", type=int, default=DEFAULT_INTERVAL, help="at most one interval")
    arguments = parser.parse_args()
    for size in arguments.agents:
        print(json.dumps(measure(size, min(arguments.seconds, DEFAULT_INTERVAL))), flush=True)
