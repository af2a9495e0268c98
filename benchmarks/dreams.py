"""Let a real model dream over the tests' stand-in web, and print what it kept.

python -m benchmarks.dreams --model ollama/smol:1.7b
"""

import argparse
import json
import os
import tempfile
import time

from sadhana.agents.cycle import run_cycle
from sadhana.core.config import load_settings
from sadhana.service import dreams
from sadhana.service.app import App
from sadhana.service.memory import add_memory
from sadhana.service.runtime import make_runtime
from tests.dream.web import QUESTION, Web

QUESTIONS = (
    QUESTION,
    "What does exit code 137 of a batch job mean?",
    "Why does my script work in a terminal but not under cron?",
    "Which encryption cipher does SQLite use for backups?",  # No page answers this one.
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", required=True)
    parser.add_argument("--only", type=int, nargs="+", help="The numbers of the questions to ask, from 1.")
    options = parser.parse_args()
    for number in options.only or range(1, len(QUESTIONS) + 1):
        with Web() as web, tempfile.TemporaryDirectory() as home:
            env = {**os.environ, "SADHANA_HOME": home, "SADHANA_MODEL": options.model, "SADHANA_SEARXNG_URL": web.url}
            with App(load_settings(env)) as app:
                print(json.dumps(dream(app, QUESTIONS[number - 1]), indent=1), flush=True)


def dream(app, question):
    """File the question as a gap, and run the automatic dream that follows."""
    add_memory(app, question, tags="gap,unresolved")
    started, number = time.monotonic(), dreams.auto_dream(app)["sadhana_id"]
    run_cycle(make_runtime(app), number)
    found = dreams.dream_status(app, number)
    steps = [entry["text"] for entry in found["history"] if entry["event_type"] in ("tool_use", "tool_result")]
    kept = {name: found[name] for name in ("topic", "status", "reason", "findings", "tokens")}
    return kept | {"steps": steps, "seconds": round(time.monotonic() - started)}


if __name__ == "__main__":
    main()
