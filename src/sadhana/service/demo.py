"""The demo: a real service breaks twice. The model mends it the first time, and the lesson the second."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil

from sadhana.core.config import load_settings
from sadhana.core.errors import ModelError, SadhanaError
from sadhana.core.events import Emit, Event, Notice, Result, Sense
from sadhana.core.messages import Json
from sadhana.models.choose import choose_model, prepare
from sadhana.models.keys import with_keys
from sadhana.service.app import App
from sadhana.service.daemon import daemon_status, start_daemon, stop_daemon
from sadhana.service.start import start_agent
from sadhana.store import agents, journal
from sadhana.store.agents import Options

GOAL = "keep the service healthy"
CHECK = "sh health.sh"
PATIENCE_SECONDS = 1200
_MARK = "SADHANA_DEMO"
_FILES = {
    "start.sh": """\
#!/bin/sh
python3 -m http.server {port} --bind 127.0.0.1 --directory www > service.log 2>&1 &
echo $! > service.pid
for try in 1 2 3 4 5 6 7 8 9 10; do sleep 0.5; sh health.sh > /dev/null && break; done
""",
    "health.sh": """\
#!/bin/sh
python3 -c "from urllib.request import urlopen; urlopen('http://127.0.0.1:{port}')" 2> /dev/null && exit
echo "$(date '+%F %T') the service (pid $(cat service.pid)) is not running"
exit 1
""",
    "www/index.html": "hello\n",
}


def run_demo(
    app: App, model: str | None, *, say: Callable[[str], None], emit: Emit, confirm: Callable[[str], bool]
) -> Json:
    """`say` gets the story and `emit` the agent's events. Returns the measured repairs."""
    model = choose_model(app.settings, model)
    prepare(model, app.settings, confirm=confirm, emit=emit)
    with _stage(app) as (demo, folder):
        subprocess.run(["sh", "start.sh"], cwd=folder, env=demo.settings.env, check=False, start_new_session=True)
        started = f'sadhana start "{GOAL}" --keep "{CHECK}" --interval 1 --model {model}'
        say(f"A web service runs in {folder}, and this agent keeps it:\n  {started}")
        options = Options(keep=CHECK, protect=("health.sh",), timeout=15)
        events = _follow(demo, start_agent(demo, GOAL, folder, options, interval=1, model=model).id)
        if next(event for event in events if isinstance(event, Sense)).health != "ok":
            raise SadhanaError(f"The demo's service did not start: {(folder / 'service.log').read_text()[-300:]}")
        say("The check passes, so no model is called. Now the service is killed.")
        repairs = [_break_and_watch(folder, events, emit)]
        if repairs[0].outcome == "verified":
            say("The daemon is restarted, and the service is killed again.")
            stop_daemon(demo)
            start_daemon(demo)
            repairs.append(_break_and_watch(folder, events, emit))
    if repairs[0].outcome == "error":
        raise ModelError(repairs[0].reason)
    shown = ("outcome", "reason", "model_calls", "tokens")
    return {
        "model": model,
        "ok": len(repairs) == 2 and repairs[1].outcome == "verified" and repairs[1].model_calls == 0,
        "repairs": [{k: getattr(one, k) for k in shown} | {"seconds": one.duration_ms / 1000} for one in repairs],
    }


@contextmanager
def _stage(app: App) -> Iterator[tuple[App, Path]]:
    """A folder with the service in it, and a home of its own. Nothing of either outlives the block."""
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="sadhana-demo-"))).resolve()
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        folder = root / "service"
        (folder / "www").mkdir(parents=True)
        for name, text in _FILES.items():
            (folder / name).write_text(text.format(port=port), encoding="utf-8")
            (folder / name).chmod(0o755 if name.endswith(".sh") else 0o644)
        env = {k: v for k, v in with_keys(app.settings).items() if k not in ("SADHANA_STORE", "SADHANA_TEMPORAL")}
        env |= {
            "PATH": f"{Path(sys.executable).parent}:{env.get('PATH', os.defpath)}",
            "no_proxy": f"127.0.0.1,{env.get('no_proxy', '')}",
        }
        demo = stack.enter_context(App(load_settings(env | {"SADHANA_HOME": str(root / "home"), _MARK: str(folder)})))
        stack.callback(_kill, folder, lambda process: True)
        stack.callback(stop_daemon, demo)
        yield demo, folder


def _follow(demo: App, agent_id: int) -> Iterator[Event]:
    after, deadline = 0, time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        for entry in journal.agent_entries(demo.db, agent_id, 1000, after):
            after = entry.id
            yield entry.event
        agent = agents.get(demo.db, agent_id)
        if not daemon_status(demo)["running"] or (agent.iterations and agent.health == "unknown"):
            raise SadhanaError(f"The demo's agent cannot work: {agent.reason or 'its daemon has died.'}")
        time.sleep(0.05)
    raise SadhanaError(f"The demo did not finish within {PATIENCE_SECONDS // 60} minutes. Try a faster model.")


def _break_and_watch(folder: Path, events: Iterator[Event], emit: Emit) -> Result:
    _kill(folder, lambda process: "http.server" in process.cmdline())
    while not isinstance(event := next(events), Result):
        emit(event)
    emit(event)
    if event.outcome == "verified":
        emit(next(recovery for recovery in events if isinstance(recovery, Notice)))
    return event


def _kill(folder: Path, wanted: Callable[[psutil.Process], bool]) -> None:
    """End processes that descend from the demo, which their environment shows."""
    doomed = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.pid != os.getpid() and process.environ().get(_MARK) == str(folder) and wanted(process):
                process.kill()
                doomed.append(process)
    psutil.wait_procs(doomed, timeout=0.2)
