"""Remake docs/images/chat.svg and dashboard.svg: `python -m scripts.screenshots`.

The interfaces, the shell, the checks and the daemon are real, and run in a temporary home. The model's replies are
scripted, so that the pictures tell the same story each time.
"""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from sadhana.service.agents import amend, control, status
from sadhana.service.agents.start import start_agent
from sadhana.service.hosting import daemon
from sadhana.service.memory.memories import add_memory
from sadhana.store.agents import Options
from sadhana.tui.base import Terminal
from sadhana.tui.chat.screen import ChatScreen
from sadhana.tui.chat.session import Session
from sadhana.tui.dashboard.screen import DashboardScreen
from sadhana.wiring.app import App
from tests.support.model_server import ModelServer, Turn, bash
from tests.support.waiting import eventually
from tests.tui.user import sitting_at

IMAGES = Path(__file__).parent.parent / "docs" / "images"
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'
FILES = {
    "cart.py": "def total(prices, discount=0):\n    return sum(prices) - discount / 100\n",
    "test_cart.py": "from cart import total\n\ngot = total([60, 40], discount=10)\n"
    "exit(0 if got == 90 else f'expected 90, got {got}')\n",
    "health.sh": "test -f api.up || { echo 'api: connection refused'; exit 1; }\n",
    "start.sh": "test -f api.pid && { echo 'api.pid exists'; exit 1; }\ntouch api.up; echo 'listening on :8080'\n",
    "api.up": "",
}


def save(terminal: Terminal, name: str, title: str) -> None:
    """Rich's picture loads a font from the web. This one uses the reader's own."""
    svg = re.sub(r"@font-face \{.*?\}|<!--.*?-->", "", terminal.export_screenshot(title=title), flags=re.DOTALL)
    svg = re.sub(r"font-family: [^;]*", f"font-family: {FONTS}", svg)
    svg = svg.replace("<text ", '<text xml:space="preserve" ')
    (IMAGES / f"{name}.svg").write_text("".join(f"{line.strip()}\n" for line in svg.splitlines() if line.strip()))


async def chat(app: App, model: ModelServer, shop: Path) -> None:
    model.script(
        Turn(
            calls=bash("cat cart.py", "read the code").calls, reasoning="The total is off. I will look before I edit."
        ),
        bash("sed -i 's|- discount / 100|* (100 - discount) / 100|' cart.py", "make the discount a percentage"),
        "The discount was **subtracted** as a fraction. `total` now takes it as a percentage of the sum.",
    )
    session = Session(app, shop, check="python -B test_cart.py")
    async with sitting_at(Terminal(app, ChatScreen(session)), (104, 26), lambda screen: screen.sandbox) as user:
        await user.send("A 10% discount takes off only 10 cents. Fix it.")
        await user.sees("✓ verified")
        await user.settles()
        save(user.terminal, "chat", "sadhana chat")


async def dashboard(app: App, model: ModelServer, shop: Path) -> None:
    def start(name: str, goal: str, **options: str) -> int:
        return start_agent(app, goal, shop, Options(**options), name=name, interval=3600).id

    def cycles(agent_id: int, count: int) -> None:
        for _ in range(count):
            before = eventually(lambda: status.agent_status(app, agent_id)["iterations"])
            control.wake_agent(app, agent_id)
            eventually(lambda n=before: status.agent_status(app, agent_id)["iterations"] > n)

    add_memory(app, "When the api gives connection refused, a stale api.pid blocks start.sh.", realm="project:shop")
    api = start("api", "keep the API healthy", keep="sh health.sh")
    tests = start("tests", "keep the tests green", keep="python -B test_cart.py")
    disk = start("disk", "keep the logs under 1 GB", keep="test $(du -sm . | cut -f1) -lt 1000")
    start("release", "get the release ready", until="test -f cart.py")
    model.script(bash("rm api.pid && sh start.sh", "clear the stale pid file, then start"))
    for quiet in (9, 6):  # The second failure is mended by the lesson of the first.
        cycles(api, quiet)
        (shop / "api.up").rename(shop / "api.pid")
        cycles(api, 1)
    cycles(api, 3)
    for agent_id, count, interval in ((tests, 15, 300), (disk, 6, 900)):
        cycles(agent_id, count)
        amend.set_agent(app, agent_id, interval=interval)
    control.pause_agent(app, disk)
    async with sitting_at(Terminal(app, DashboardScreen(app, shop)), (132, 34), lambda screen: screen.overview) as user:
        await user.sees("with no model call")
        save(user.terminal, "dashboard", "sadhana tui")


def main() -> None:
    IMAGES.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as home, ModelServer() as model:
        os.environ.clear()
        os.environ.update(HOME=home, SADHANA_HOME=f"{home}/sadhana", LANG="C.UTF-8")
        os.environ.update(PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin")
        os.environ.update(SADHANA_MODEL="ollama/scripted", OLLAMA_HOST=model.url, OPENAI_BASE_URL=model.url)
        shop = Path(home).resolve() / "shop"
        shop.mkdir()
        for name, text in FILES.items():
            (shop / name).write_text(text)
        with App() as app:
            try:
                asyncio.run(chat(app, model, shop))
                asyncio.run(dashboard(app, model, shop))
            finally:
                daemon.stop_daemon(app)


if __name__ == "__main__":
    main()
