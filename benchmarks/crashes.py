"""Kill the real daemon at random moments, and look for a command that ran twice or a write that was lost.

python -m benchmarks.crashes [--kills 200] [--seed 1]
"""

import argparse
import itertools
import json
import random
import time
from collections import Counter

from benchmarks.home import daemon, fresh_app
from sadhana.core.events import Command, Output
from sadhana.service.agents.amend import set_agent
from sadhana.service.agents.start import start_agent
from sadhana.service.hosting.daemon import daemon_status
from sadhana.store import agents, journal
from sadhana.store.agents import Options
from tests.support.model_server import ModelServer, bash
from tests.support.waiting import eventually

AGENTS = 3
# Each command writes its number in a ledger. The check fails in new words after each, so no lesson ever fits.
CHECK = "test -e ../enough || { tail -n 1 ledger | tr 0-9 g-p; exit 1; }"


def measure(kills, seed):
    chance, numbers = random.Random(seed), itertools.count()
    with ModelServer() as server, fresh_app(server.url) as (app, work):
        server.respond = lambda body: bash(f"echo {(n := next(numbers))} >> ledger; sleep 0.0{n % 7}")
        app.settings.paths.config.mkdir(parents=True)
        app.settings.paths.settings_file.write_text("[agents]\nmax_failed_repairs = 1000000\n")
        ids = []
        for number in range(AGENTS):
            (folder := work / str(number)).mkdir()
            options = Options(until=CHECK)
            ids.append(start_agent(app, "count", folder, options, interval=0.1, max_turns=10**6, start_engine=False).id)
        seen, lost, mid_command = {}, 0, 0
        for kill in range(kills):
            with daemon(app) as process:
                eventually(lambda: daemon_status(app)["pid"] == process.pid)
                if chance.random() < 0.7:  # The other kills come while it recovers from the last one.
                    _wait_for_a_call(server)
                time.sleep(chance.uniform(0, 0.3))
                set_agent(app, ids[0], max_turns=10**6 - kill)
                newest = {agent_id: journal.agent_entries(app.db, agent_id, 20) for agent_id in ids}
                seen |= {entry.id: entry for entries in newest.values() for entry in entries}
                time.sleep(chance.uniform(0, 0.05))
            if agents.get(app.db, ids[0]).max_turns != 10**6 - kill:
                lost += 1
            if any(_open_intents(journal.agent_entries(app.db, agent_id, 20)) for agent_id in ids):
                mid_command += 1
        (work / "enough").touch()
        with daemon(app):
            eventually(lambda: len(agents.select(app.db, state="done")) == AGENTS)
        stored = [journal.agent_entries(app.db, agent_id, 10**9) for agent_id in ids]
        by_id = {entry.id: entry for entries in stored for entry in entries}
        events = [entry.event for entry in by_id.values()]
        ran = Counter(line for ledger in work.glob("*/ledger") for line in ledger.read_text().split())
        intended = {event.command.split()[1] for event in events if isinstance(event, Command)}
        return {
            "kills": kills,
            "kills_in_mid_command": mid_command,
            "commands": len(ran),
            "ran_twice": sum(count > 1 for count in ran.values()),
            "ran_without_an_intent": len(ran.keys() - intended),
            "left_without_a_result": sum(map(_open_intents, stored)),
            "results_unknown": sum(isinstance(event, Output) and event.exit_code is None for event in events),
            "intents_never_started": len(intended - ran.keys()),
            "writes_lost": lost + sum(by_id.get(number) != entry for number, entry in seen.items()),
            "integrity": app.db.execute("PRAGMA integrity_check")[0]["integrity_check"],
        }


def _wait_for_a_call(server):
    calls = len(server.requests)
    eventually(lambda: len(server.requests) > calls)


def _open_intents(entries):
    kinds = [type(entry.event) for entry in entries if isinstance(entry.event, Command | Output)]
    return sum(pair != (Command, Output) for pair in itertools.pairwise([*kinds, None]) if pair[0] is Command)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    print(json.dumps(measure(**vars(parser.parse_args())), indent=2))
