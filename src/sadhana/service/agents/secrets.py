"""The secrets that were typed into goals, commands and alert addresses: which are missing, and giving them back."""

from sadhana.agents.secrets import missing_secrets
from sadhana.core.errors import NotFoundError, UsageError
from sadhana.core.messages import Json
from sadhana.service.agents.control import resume_agent
from sadhana.store import agents
from sadhana.store.agents import ENDED
from sadhana.wiring.app import App
from sadhana.wiring.environments import has_secrets_file

MAX_CHARACTERS = 10_000


def list_missing(app: App) -> Json:
    """What the agents that have not ended lack on this host.

    `missing` are stand-ins without a value. `without_variables` are the agents whose secret variables are not here,
    and who get those of the daemon's own environment. On a fleet that is the rule, so it is not reported.
    """
    unended = [agent for agent in agents.select(app.db) if agent.state not in ENDED]
    missing = [
        {"name": name, "agent_id": agent.id, "option": option, "text": app.mask(text)}
        for agent in unended
        for name, option, text in missing_secrets(agent)
    ]
    local = [] if app.settings.fleet.store else unended
    return {
        "missing": missing,
        "without_variables": [agent.id for agent in local if not has_secrets_file(app, agent.environment)],
    }


def check_name(app: App, name: str) -> str:
    """The name of a secret that is missing, or that may be corrected. It can be given as its whole stand-in."""
    name = name.strip("[]").removeprefix("REDACTED-")
    used = {one["name"] for one in list_missing(app)["missing"]} | app.db.vault.shelf.everything().keys()
    if name not in used:
        raise NotFoundError(f"There is no secret named '{name[:20]}'. `sadhana secrets` lists the missing ones.")
    return name


def give_back(app: App, name: str, value: str) -> Json:
    """Store the value of a stand-in, and resume the agents that were paused for want of it."""
    name, value = check_name(app, name), value.strip("\r\n")
    if not value.strip() or len(value) > MAX_CHARACTERS or "\0" in value:
        raise UsageError(f"A secret is from 1 to {MAX_CHARACTERS:,} characters of text. Type it or pipe it in.")
    app.db.vault.keep(name, value)
    paused = agents.select(app.db, state="paused", cause="missing_secret")
    whole = [agent for agent in paused if not missing_secrets(agent)]
    return {"name": name, "resumed": [resume_agent(app, agent.id).id for agent in whole]}
