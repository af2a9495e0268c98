"""Put the drafts together into a file."""

import os
from collections.abc import Iterable
from dataclasses import replace
from itertools import count
from pathlib import Path

from sadhana.core.errors import SadhanaError
from sadhana.core.messages import Json
from sadhana.diagnose.scene import Scene
from sadhana.diagnose.service import Target
from sadhana.models.choose import choose_model, remembered_model
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents_file.reading import FILE_NAME
from sadhana.service.drafting.described import managed_drafts, unmanaged_drafts
from sadhana.service.drafting.draft import Draft, comment, plain_name, table_text
from sadhana.service.drafting.running import running_drafts
from sadhana.service.drafting.suites import suite_drafts
from sadhana.wiring.app import App
from sadhana.wiring.workspace import make_workspace

_HEADING = """\
# The agents of this folder. `sadhana up` makes them match this file, and `sadhana up --dry-run` shows what it would do.
# Each option of `sadhana start` is a key. Read each `restart` first: it runs outside the sandbox.
"""
_ALERTS = """\
# Alerts go to any Apprise address. A secret stays in the environment:
# notify = ["${ALERT_URL}"]
"""
_NO_MODEL = "No model is set up, and none is needed to restart a service. Take this line out to use the active model."


def init(app: App, folder: Path, *, dry_run: bool = False) -> Json:
    """Write a draft of `sadhana.toml` in `folder`, unless there is one. It starts nothing, and calls no model."""
    path = folder / FILE_NAME
    exists = SadhanaError(f"{path} exists, and was left as it is. `sadhana init --dry-run` prints a new draft.")
    if os.path.lexists(path) and not dry_run:
        raise exists
    drafts = _drafts(app, folder)
    blank = Draft(plain_name(folder.name), "No service and no test suite was found.", "")
    text = "\n".join([_HEADING, _defaults(app), *(f"{table_text(draft)}\n" for draft in drafts or [blank])])
    if not dry_run:
        try:
            with path.open("x", encoding="utf-8", errors="replace") as file:
                file.write(text)
        except FileExistsError:
            raise exists from None
    return {
        "file": str(path),
        "text": text,
        "agents": [draft.name for draft in drafts if draft.keep],
        "unfinished": [draft.name for draft in drafts if not draft.keep],
    }


def _drafts(app: App, folder: Path) -> list[Draft]:
    """What runs is known best, so a file's description of the same service gives way to it."""
    workspace = make_workspace(app, folder, NO_MODEL)
    scene = Scene(Target(folder, "", workspace.env, workspace.mask, hidden=workspace.sandbox.hidden), None, "")
    services = _with_own_names(running_drafts(workspace, scene))
    is_running = bool(services)
    for draft in managed_drafts(workspace, scene):
        if (draft.keep or not is_running) and all(draft.name != known.name for known in services):
            services.append(draft)
    services = services or unmanaged_drafts(workspace, scene)
    suites = suite_drafts(workspace, scene, has_services=bool(services))
    # A command that was copied from a file may hold a secret.
    return [
        replace(draft, restart="") if workspace.mask(draft.restart) != draft.restart else draft
        for draft in _with_own_names([*services, *suites])
    ]


def _with_own_names(drafts: Iterable[Draft]) -> list[Draft]:
    named: dict[str, Draft] = {}
    for draft in drafts:
        name = draft.name
        if name in named:
            name = next(f"{name}-{number}" for number in count(2) if f"{name}-{number}" not in named)
        named[name] = replace(draft, name=name)
    return list(named.values())


def _defaults(app: App) -> str:
    """The draft's table of defaults.

    Where `up` would have to download the built-in model, the draft does without one.
    """
    settings = app.settings
    has_model = settings.model or remembered_model(settings.paths) or choose_model(settings) != "embedded"
    model = [] if has_model else [*comment(_NO_MODEL), f'model = "{NO_MODEL}"']
    return "\n".join(["[defaults]", *model, _ALERTS])
