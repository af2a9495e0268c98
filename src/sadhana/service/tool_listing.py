"""List the tools of the user's MCP servers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sadhana.core.messages import Json
from sadhana.models.ids import NO_MODEL
from sadhana.tools.mcp_tools import check_tool_names, open_mcp_tools
from sadhana.wiring.app import App
from sadhana.wiring.workspace import make_workspace


def list_mcp_tools(app: App, workdir: Path, names: Sequence[str] = ()) -> Json:
    """Start the servers, and tell what a task in `workdir` would be offered."""
    check_tool_names(app.settings, names)
    notices: list[Any] = []
    with open_mcp_tools(make_workspace(app, workdir, NO_MODEL), names, emit=notices.append) as tools:
        return {"tools": [vars(tool.spec) for tool in tools], "warnings": [notice.text for notice in notices]}
