"""A week of recurring faults on a simulated clock, with real bash and a scripted model.

python -m benchmarks.week
"""

import json
import random
import re

from benchmarks.home import fresh_app
from sadhana.agents.cycle import run_cycle
from sadhana.core.clock import DAY_MS, now_ms
from sadhana.service.runtime import make_runtime
from sadhana.service.start import start_agent
from sadhana.store import agents
from sadhana.store.agents import Options
from tests.support.model_server import ModelServer, bash

PARTS = ["cache", "queue", "index", "spool", "config", "socket", "journal", "certificate"]
CHECK = """for part in {parts}; do
  test -e $part.dat || {{ echo "$(date -Is) app[$$]: cannot open $part.dat after 0.$RANDOM s"; exit 1; }}
done"""


def measure(kinds, faults, interval=300, seed=1):
    chance, parts, time = random.Random(seed), PARTS[:kinds], [now_ms()]
    cycles = 7 * DAY_MS // (interval * 1000)
    breaks = dict(zip(chance.sample(range(1, cycles), faults), parts * faults, strict=False))
    with ModelServer() as server, fresh_app(server.url, lambda: time[0]) as (app, work):
        # The stand-in model looks once, then mends whatever the check last named.
        server.respond = lambda body: bash(_next_command(body["messages"]))
        for part in parts:
            (work / f"{part}.dat").touch()
        options = Options(keep=CHECK.format(parts=" ".join(parts)), notify=("json://127.0.0.1:9/never-sent",))
        agent = start_agent(app, "keep it up", work, options, interval=interval, start_engine=False)
        runtime = make_runtime(app)
        for cycle in range(cycles):
            if cycle in breaks:
                (work / f"{breaks[cycle]}.dat").unlink()
            time[0] = run_cycle(runtime, agent.id)
        return {
            "kinds": kinds,
            "faults": faults,
            "cycles": cycles,
            "model_calls": len(server.requests),
            "alerts": len(app.db.execute("SELECT id FROM alerts")),
            "health": agents.get(app.db, agent.id).health,
        }


def _next_command(messages):
    if not any(message["role"] == "tool" for message in messages):
        return "ls"
    return (
        "touch "
        + re.findall(r"cannot open (\w+\.dat) after 0\.\d", json.dumps(messages).rpartition("check fails")[2])[0]
    )


if __name__ == "__main__":
    for kinds_, faults_ in [(2, 10), (2, 40), (2, 160), (4, 40), (8, 40)]:
        print(json.dumps(measure(kinds_, faults_)), flush=True)
