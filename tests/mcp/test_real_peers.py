"""The real Playwright MCP with Chromium, and the MCP Inspector. scripts/test-browser.sh installs them."""

import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import psutil
import pytest

from sadhana.mcp.server import TOOLS
from tests.support.model_server import bash, call

pytestmark = pytest.mark.browser

EXAMPLE = Path(__file__).parents[2] / "examples" / "browser"
OFFLINE = ["--disable-gpu", "--disable-quic", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


@pytest.fixture(autouse=True)
def node(home, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{os.environ['SADHANA_TEST_NODE_PATH']}")


class Uncached(SimpleHTTPRequestHandler):
    def end_headers(self):
        self.send_header("Cache-Control", "no-store")
        super().end_headers()


@pytest.fixture
def page(project):
    shutil.copytree(EXAMPLE, project, dirs_exist_ok=True)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Uncached, directory=project / "site")) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_a_broken_page_is_found_and_seen_mended(model, page, sadhana, configure, home, monkeypatch):
    launch = {"args": OFFLINE, "chromiumSandbox": os.geteuid() != 0}
    (home / "playwright.json").write_text(json.dumps({"browser": {"launchOptions": launch}}))
    monkeypatch.setenv("PLAYWRIGHT_MCP_CONFIG", str(home / "playwright.json"))
    monkeypatch.setenv("CHROMIUM", shutil.which("chromium"))
    configure((EXAMPLE / "config.toml").read_text())
    look = [call("browser__browser_navigate", url=page), call("browser__browser_snapshot")]
    model.script(
        *look,
        call("browser__browser_console_messages", level="error"),
        "It looks fine to me.",
        bash('sed -i \'s/"totals"/"total"/\' site/index.html'),
        *look,
        call("browser__browser_take_screenshot", type="png", scale="css"),
    )
    done = sadhana("run", f"Mend {page}", "--check", f"sh check.sh {page}", "--json", timeout=280)

    events = [json.loads(line) for line in done.stdout.splitlines()]
    results = [event for event in events if event["type"] == "tool_result"]
    assert [result["text"] for result in results if result["is_error"]] == []
    _, broken, console, _, mended, _ = (result["text"] for result in results)
    assert "Loading" in broken
    assert "Cannot set properties of null" in console
    assert "Total: 42" in mended
    assert "data:image/png;base64,iVBOR" in json.dumps(model.requests[-1])
    assert [event["passed"] for event in events if event["type"] == "check"] == [False, True]
    assert (events[-1]["outcome"], events[-1]["changed_files"]) == ("verified", ["site/index.html"])
    ours = [
        p for p in psutil.process_iter(["environ", "cmdline"]) if (p.info["environ"] or {}).get("HOME") == str(home)
    ]
    assert [process.info["cmdline"] for process in ours] == []


def inspect(*arguments):
    # The Inspector looks for its package.json from the working directory.
    program = Path(shutil.which("mcp-inspector-cli")).resolve()
    done = subprocess.run([program, "--cli", *arguments], cwd=program.parent, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_the_inspector_lists_and_calls_the_tools(http_server):
    stdio = [str(Path(sys.executable).with_name("sadhana")), "mcp"]
    assert {tool["name"] for tool in inspect(*stdio, "--method", "tools/list")["tools"]} == TOOLS.keys()
    remember = ["--tool-name", "remember", "--tool-arg", "content=the disk is full", "tags=a,b", "realm=r"]
    assert inspect(*stdio, "--method", "tools/call", *remember)["structuredContent"]["tags"] == ["a", "b"]
    with http_server() as (url, token):
        http = [url, "--transport", "http", "--header", f"Authorization: Bearer {token}"]
        assert len(inspect(*http, "--method", "tools/list")["tools"]) == len(TOOLS)
        recall = ["--tool-name", "recall", "--tool-arg", "query=disk", "limit=1", "realm=r"]
        (hit,) = inspect(*http, "--method", "tools/call", *recall)["structuredContent"]["results"]
        assert hit["text"] == "the disk is full"
