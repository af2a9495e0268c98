"""Try a proposed change to a repository, now or every day, and leave a branch and a report for a person."""

import os
import re
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from sadhana.agents.cycle import Cycle
from sadhana.agents.repair import metered
from sadhana.core.errors import CancelledError, SadhanaError, UsageError
from sadhana.core.events import Event, Notice, Sense
from sadhana.core.inputs import check_directory, check_text
from sadhana.core.messages import Json
from sadhana.core.paths import write_private
from sadhana.core.redact import without_provider_keys
from sadhana.core.settings import Settings
from sadhana.core.text import one_line, plural
from sadhana.evolve import git, ledger, report
from sadhana.evolve.experiment import experiment
from sadhana.evolve.git import Repository
from sadhana.evolve.lab import Lab
from sadhana.evolve.metric import least_repeats
from sadhana.evolve.plan import MAX_CANDIDATES, MAX_REPEATS, Plan, predict
from sadhana.loop.task import Hooks, Workspace
from sadhana.memory.realms import realm_of
from sadhana.memory.records import memory_json
from sadhana.memory.remember import retag, writing
from sadhana.models.choose import choose_model
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.start import start_agent
from sadhana.shell.process import identify
from sadhana.store import evolve as rows
from sadhana.store.agents import Agent, Options
from sadhana.store.evolve import Evolution
from sadhana.wiring.app import App, masker
from sadhana.wiring.workspace import make_workspace

KIND = "evolve"
_SUMMARY = ("id", "verdict", "proposal", "reason", "branch", "created_at")


@dataclass(frozen=True)
class Runner:
    """Who runs an experiment, and with what. `confirm` is asked before a model is downloaded."""

    settings: Settings
    model: str
    realm: str
    hooks: Hooks
    confirm: Callable[[str], bool] = lambda question: True
    agent_id: int | None = None


def evolve(
    app: App,
    plan: Plan,
    cwd: Path,
    hooks: Hooks | None = None,
    *,
    model: str | None = None,
    realm: str | None = None,
    again: bool = False,
    confirm: Callable[[str], bool] = lambda question: True,
) -> Json | None:
    """Run `plan` and return its report. With no proposal it takes the oldest queued finding; None if there is none.

    An idea that was refuted is not run unless `again`: its old report comes back, with `remembered` set.
    """
    repository = _open(app, cwd, app.settings, hooks or Hooks())
    plan = _checked(plan, repository)
    runner = Runner(app.settings, _model(app, model), realm or realm_of(cwd), hooks or Hooks(), confirm)
    return _evolve(app, plan, repository, runner, again)


def schedule(
    app: App,
    plan: Plan,
    cwd: Path,
    cron: str,
    *,
    model: str | None = None,
    realm: str | None = None,
    start_engine: bool = True,
    confirm: Callable[[str], bool] = lambda question: True,
) -> Agent:
    """Start an agent that tries one queued finding each time that `cron` comes round."""
    if plan.proposal:
        raise UsageError("--cron takes its proposals from the queue. Leave PROPOSAL out, or add a memory tagged impl.")
    repository = _open(app, cwd, app.settings, Hooks())
    plan = _checked(plan, repository)
    git.pin(repository, plan.base)
    return start_agent(
        app,
        f"Try the queued impl findings on {repository.root.name}, and leave branches for review",
        cwd,
        Options(cron=check_text(cron, "cron expression")),
        realm=realm,
        model=_model(app, model),
        kind=KIND,
        config=asdict(plan),
        start_engine=start_engine,
        confirm=confirm,
    )


def daily_job(app: App, cycle: Cycle) -> None:
    """The job of an agent that `schedule` started. It spends from that agent's budget."""
    agent, settings = cycle.agent, cycle.workspace.settings
    if agent.model == NO_MODEL:
        raise UsageError(f"Evolve needs a model. Give it one with `sadhana set {agent.id} --model ID`.")

    def log(event: Event) -> None:
        if isinstance(event, Notice):
            cycle.save(event)

    hooks = metered(cycle, Hooks(log, cancelled=cycle.cancelled, abort=cycle.cancelled, on_commit=cycle.fence))
    repository = _open(app, Path(agent.cwd), settings, hooks)
    cycle.sensed(Sense(f"{plural(len(ledger.queue(app.db, agent.realm)), 'finding')} queued", 0, "ok"))
    given: Json = {name: tuple(value) if isinstance(value, list) else value for name, value in agent.config.items()}
    with cycle.slot():
        found = _evolve(
            app, Plan(**given), repository, Runner(settings, agent.model, agent.realm, hooks, agent_id=agent.id)
        )
    if found:
        summary = f"{found['verdict']}: {found['reason']}. See `sadhana evolve --show {found['id']}`."
        cycle.note(last_action=one_line(found["proposal"], 2000), last_result=summary, acted_at=cycle.now())
        if found["branch"]:
            cycle.alert("success", f"has a branch for review: {found['branch']}", f"{found['proposal']}\n{summary}")
        else:
            cycle.save(Notice(summary))


def overview(app: App, cwd: Path, realm: str | None = None, limit: int = 20) -> Json:
    """The findings that wait, and the newest verdicts of this repository."""
    repository = _open(app, cwd, app.settings, Hooks())
    queued = [memory_json(memory) for memory in ledger.queue(app.db, realm or realm_of(cwd))]
    reports = (_report(app, evolution) for evolution in rows.newest(app.db, str(repository.shared), limit))
    return {"count": len(queued), "queue": queued, "runs": [{key: one[key] for key in _SUMMARY} for one in reports]}


def get_report(app: App, evolution_id: int) -> Json:
    return _report(app, rows.get(app.db, evolution_id))


def _evolve(app: App, plan: Plan, repository: Repository, runner: Runner, again: bool = False) -> Json | None:
    base = git.pin(repository, plan.base)
    if not plan.proposal:
        if not (queued := ledger.queue(app.db, runner.realm)):
            return None
        plan = replace(plan, proposal=queued[0].text, memory_id=queued[0].id)
    plan = replace(plan, direction=(plan.direction or predict(plan.proposal)) if plan.metric else None)
    earlier = rows.last_verdict(app.db, str(repository.shared), plan.idea)
    if earlier and earlier.verdict == "refuted" and not again:
        if plan.memory_id:
            retag(app.db, plan.memory_id, add=["tried"])
        return _report(app, earlier) | {"remembered": True}
    if plan.base == "HEAD" and git.is_dirty(repository):
        runner.hooks.emit(Notice("What is not committed is left out: candidates start from HEAD.", "warning"))
    evolution = _record(app, plan, repository, base, runner)
    try:
        _conduct(app, plan, repository, evolution, runner)
    except SadhanaError as error:
        if not isinstance(error, CancelledError):
            reason = {"reason": app.mask(str(error))}
            rows.change(app.db, evolution.id, verdict="error", report=evolution.report | reason)
        raise
    finally:
        ledger.clean_up(app.db, repository, evolution.id)
    return get_report(app, evolution.id)


def _record(app: App, plan: Plan, repository: Repository, base: str, runner: Runner) -> Evolution:
    """Store the row of a new run.

    The names are random, so that cleaning up can never meet a branch or a folder of anyone else's.
    """
    token, mask = os.urandom(4).hex(), masker(runner.settings)
    folder = Path(tempfile.gettempdir()).resolve() / f"sadhana-evolve-{token}"
    if folder.is_relative_to(repository.root):
        raise UsageError(f"The temporary folder {folder.parent} is inside the repository. Set TMPDIR to another.")
    words = re.findall(r"[a-z0-9]{1,20}", re.sub(r"^\[[\w-]+\]", "", mask(plan.proposal)).lower())[:5]
    return rows.add(
        app.db,
        repository=str(repository.shared),
        idea=plan.idea,
        folder=str(folder),
        branches=f"sadhana-evolve/{'-'.join([*words, token])}-",
        owner=vars(identify(os.getpid())),
        verdict=ledger.RUNNING,
        report=report.opening(plan, base, runner.model, mask),
        created_at=app.clock(),
    )


def _conduct(app: App, plan: Plan, repository: Repository, evolution: Evolution, runner: Runner) -> None:
    # The user's standing permissions are for work that they watch over. A candidate gets none of them, and cannot push.
    policy = replace(runner.settings.policy, allow=(), deny=(*runner.settings.policy.deny, "git push"))
    settings = replace(runner.settings, policy=policy, sandbox=replace(runner.settings.sandbox, allow_write=()))
    hooks = replace(runner.hooks, approve=lambda question: False)

    def workspace_for(workdir: Path, worktree: Path) -> Workspace:
        model, confirm = runner.model, runner.confirm
        return make_workspace(
            app, workdir, model, settings=settings, allow_write=[str(worktree)], confirm=confirm, emit=hooks.emit
        )

    folder, base = Path(evolution.folder), evolution.report["base"]
    folder.mkdir(mode=0o700)
    if plan.metric:
        hooks.emit(Notice(f"The prediction: the metric will be {plan.direction}. --direction sets it."))
    lab = Lab(repository, base, folder, evolution.branches, runner.realm, workspace_for, hooks, runner.agent_id)
    outcome = experiment(lab, plan)
    whole = evolution.report | report.closing(outcome, evolution.branches, masker(settings))
    evolution = replace(evolution, verdict=outcome.verdict, report=whole)
    with writing(app.db):
        rows.change(app.db, evolution.id, verdict=evolution.verdict, report=evolution.report)
        ledger.remember_verdict(app.db, evolution, runner.realm, app.clock())
    write_private(_report_file(app, evolution.id), report.markdown(_report(app, evolution)))


def _open(app: App, cwd: Path, settings: Settings, hooks: Hooks) -> Repository:
    repository = git.find_repository(check_directory(cwd), without_provider_keys(settings.env))
    for evolution_id in ledger.sweep(app.db, repository):
        hooks.emit(Notice(f"Removed the worktrees of run {evolution_id}, which was cut short."))
    return repository


def _checked(plan: Plan, repository: Repository) -> Plan:
    if not plan.gates:
        raise UsageError('Give at least one --gate, a command that a change must pass, such as --gate "pytest -q".')
    if plan.direction and not plan.metric:
        raise UsageError("--direction goes with --metric.")
    if not 1 <= plan.candidates <= MAX_CANDIDATES:
        raise UsageError(f"--candidates must be from 1 to {MAX_CANDIDATES}, not {plan.candidates}.")
    if not (least := least_repeats(plan.candidates)) <= plan.repeats <= MAX_REPEATS:
        raise UsageError(f"--repeats must be from {least} to {MAX_REPEATS}: fewer cannot tell a gain from noise.")
    return replace(
        plan,
        proposal=plan.proposal and check_text(plan.proposal, "proposal"),
        gates=tuple(check_text(gate, "--gate command") for gate in plan.gates),
        metric=plan.metric and check_text(plan.metric, "--metric command"),
        protect=tuple(_in_checkout(glob, repository) for glob in plan.protect),
    )


def _in_checkout(glob: str, repository: Repository) -> str:
    """A glob as it applies inside a checkout.

    An absolute path into the user's tree means the same file of each checkout.
    """
    path = Path(os.path.expanduser(glob))
    if path.is_absolute() and (path := path.resolve()).is_relative_to(repository.root):
        return os.path.relpath(path, repository.root / repository.prefix)
    return glob


def _model(app: App, given: str | None) -> str:
    if (model := choose_model(app.settings, given)).lower() == NO_MODEL:
        raise UsageError("Evolve needs a model. Choose one from `sadhana models`.")
    return model


def _report(app: App, evolution: Evolution) -> Json:
    file = _report_file(app, evolution.id)
    return {
        "id": evolution.id,
        "verdict": evolution.verdict,
        **evolution.report,
        "report": str(file) if file.exists() else None,
        "remembered": False,
        "created_at": evolution.created_at,
    }


def _report_file(app: App, evolution_id: int) -> Path:
    return app.settings.paths.data / "evolve" / f"{evolution_id}.md"
