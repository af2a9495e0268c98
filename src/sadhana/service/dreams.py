"""Start dreams, by request or when idle, and tell what they found."""

from collections.abc import Callable
from pathlib import Path

from sadhana.core.config import load_settings
from sadhana.core.errors import ModelError, NotFoundError, UsageError
from sadhana.core.events import Emit, ignore
from sadhana.core.inputs import check_count, check_text
from sadhana.core.messages import Json
from sadhana.core.settings import Settings
from sadhana.core.text import one_line
from sadhana.dream import idle, topics
from sadhana.dream.findings import findings_of, status_of
from sadhana.dream.search import named_hosts
from sadhana.dream.topics import MAX_TOPIC, Subject
from sadhana.memory.realms import GENERAL, realm_of
from sadhana.models.choose import choose_model, prepare
from sadhana.models.ids import NO_MODEL, resolve_id
from sadhana.service.agents.control import stop_agent
from sadhana.service.agents.start import start_agent
from sadhana.service.agents.status import agent_history
from sadhana.store import agents, dreams
from sadhana.store.agents import Agent
from sadhana.store.dreams import KIND
from sadhana.wiring.app import App

MAX_TURNS = 12
RESUME_SECONDS = 60


def start_dream(
    app: App,
    topic: str,
    realm: str | None = None,
    *,
    model: str | None = None,
    parent_id: int | None = None,
    start_engine: bool = True,
) -> Json:
    """Start a dream about `topic`, and return at once.

    The findings go to `realm`, which is the current directory's unless given.
    """
    subject = Subject(_topic(app, topic), realm or realm_of(Path.cwd()))
    return _start(app, subject, _model(app.settings, model), parent_id=parent_id, start_engine=start_engine)


def wander(
    app: App,
    realm: str | None = None,
    *,
    cwd: Path | None = None,
    model: str | None = None,
    parent_id: int | None = None,
    start_engine: bool = True,
) -> Json:
    """Dream about the next open question of `realm`. Without one any realm will do, and that of `cwd` goes first."""
    model, now = _model(app.settings, model), app.clock()
    home = check_text(realm, "realm") if realm else realm_of(cwd or Path.cwd())
    with app.db.transaction():
        subject = topics.pick(app.db, now, home, home if realm else None) or topics.curiosity(app.db, home)
        topics.claim(app.db, subject, now)
    return _start(app, subject, model, parent_id=parent_id, start_engine=start_engine)


def auto_dream(app: App, started: int = 0, queue: str | None = None) -> Json | None:
    """Start a dream if it is time for one. Idleness counts from `started`, when the daemon came up.

    The settings are read afresh, so that `dream.auto = "off"` needs no restart. Any number of workers may call this.
    """
    db, settings = app.db, load_settings(app.settings.env, app.settings.paths)

    def next_subject() -> Subject | None:
        if not idle.is_due(db, settings, app.clock(), started):
            return None
        return topics.pick(db, app.clock(), GENERAL, own_gaps=settings.dream.auto == "gaps")

    if not next_subject():
        return None
    model = _model_at_hand(settings)
    with db.transaction():
        if not (subject := next_subject()):
            return None
        topics.claim(db, subject, app.clock())
    return _start(app, subject, model, automatic=True, start_engine=False, queue=queue)


def prepare_dream(app: App, topic: str | None, model: str | None, *, confirm: Callable[[str], bool], emit: Emit) -> str:
    """For a front that can wait: fail now on what would fail the dream, and return the id of its model."""
    if topic is not None:
        _topic(app, topic)
    named_hosts(app.settings.dream)
    model = _model(app.settings, model)
    prepare(model, app.settings, confirm=confirm, emit=emit)
    return model


def list_dreams(app: App, limit: int = 20, realm: str | None = None) -> Json:
    """The newest first, of one realm or of all."""
    found = dreams.newest(app.db, check_count(limit, "limit"), [realm] if realm else [])
    return {"count": len(found), "dreams": [dream_json(app, dream) for dream in found]}


def dream_status(app: App, key: int | str, history_limit: int = 50) -> Json:
    dream = _get(app, key)
    return dream_json(app, dream) | {"history": agent_history(app, dream.id, history_limit)}


def cancel_dream(app: App, key: int | str) -> Json:
    """What it has found so far stays. Cancelling one that has ended changes nothing."""
    dream = _get(app, key)
    stop_agent(app, dream.id, success=False, reason="cancelled")
    return dream_status(app, dream.id)


def dream_json(app: App, dream: Agent) -> Json:
    return {
        "sadhana_id": dream.id,
        "topic": dream.goal,
        "status": status_of(dream),
        "reason": dream.reason,
        "realm": dream.realm,
        "memory_id": dream.config["memory_id"],
        "automatic": dream.config["automatic"],
        "findings": findings_of(app.db, dream),
        "tokens": dream.tokens,
        "cost_usd": dream.cost_usd,
        "created_at": dream.created_at,
    }


def _start(
    app: App,
    subject: Subject,
    model: str,
    *,
    start_engine: bool,
    parent_id: int | None = None,
    automatic: bool = False,
    queue: str | None = None,
) -> Json:
    """Start the agent that dreams about a subject.

    A dream touches no files, so its directory is the one that every host has.
    """
    dream = start_agent(
        app,
        subject.topic,
        Path("/"),
        interval=RESUME_SECONDS,
        max_turns=MAX_TURNS,
        realm=subject.realm,
        model=model,
        queue=queue,
        kind=KIND,
        config={"memory_id": subject.memory_id, "automatic": automatic},
        parent_id=parent_id,
        check_model=False,
        start_engine=start_engine,
    )
    return dream_json(app, dream)


def _get(app: App, key: int | str) -> Agent:
    try:
        if (agent := agents.get(app.db, key)).kind == KIND:
            return agent
    except NotFoundError:
        pass
    raise NotFoundError(f"There is no dream {key}. `sadhana dream list` shows them all.")


def _topic(app: App, given: str) -> str:
    if len(check_text(given, "topic")) > MAX_TOPIC:
        raise UsageError(f"The topic is longer than the limit of {MAX_TOPIC} characters. Ask one short question.")
    return one_line(app.mask(given), MAX_TOPIC)


def _model(settings: Settings, given: str | None) -> str:
    if (model := choose_model(settings, given)).lower() == NO_MODEL:
        raise UsageError("A dream needs a model. Choose one from `sadhana models`.")
    return model


def _model_at_hand(settings: Settings) -> str:
    """The user's model, else a free one, and only if it is ready. Nobody is there to agree to a download."""
    from sadhana.models.embedded.files import find_weights

    model = _model(settings, None)
    provider, name = resolve_id(model, settings.paths)
    if provider == "embedded" and not find_weights(name, settings.paths):
        raise ModelError(f"No dream was started, as {model} is not downloaded. Run `sadhana dream` once to get it.")
    prepare(model, settings, confirm=lambda question: False, emit=ignore)
    return model
