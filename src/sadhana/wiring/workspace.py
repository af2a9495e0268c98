"""Put together what work in one directory needs."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from sadhana.core.errors import SadhanaError
from sadhana.core.events import Emit, ignore
from sadhana.core.inputs import check_text
from sadhana.core.redact import without_provider_keys
from sadhana.core.settings import Settings
from sadhana.loop.task import Workspace
from sadhana.models.base import Cancelled, Model, never
from sadhana.models.choose import choose_model, prepare
from sadhana.models.ids import NO_MODEL
from sadhana.policy.judge import Policy, judge, judge_tool
from sadhana.policy.verdict import Verdict
from sadhana.shell import containers
from sadhana.shell.bash import Shell
from sadhana.shell.sandbox import Sandbox, make_sandbox
from sadhana.store import agents_files, approvals
from sadhana.wiring.app import App
from sadhana.wiring.policy import make_policy


def make_workspace(
    app: App,
    workdir: Path,
    model_id: str,
    *,
    settings: Settings | None = None,
    allow: Sequence[str] = (),
    allow_write: Sequence[str] = (),
    common: Sandbox | None = None,
    confirm: Callable[[str], bool] = lambda question: True,
    emit: Emit = ignore,
    cancelled: Cancelled = never,
) -> Workspace:
    """Put together what work in `workdir` needs.

    The policy and the model are made on first use, since a check that passes needs neither.
    """
    settings = settings or app.settings
    sandbox = make_sandbox(settings, workdir, allow_write, common)
    if containers.GRANT in (*allow, *settings.policy.allow):
        sandbox = containers.with_containers(sandbox, settings)
    rules = _Judge(app, settings, workdir, allow, sandbox)
    model_named = _Models(app, settings, confirm, emit, cancelled)
    env = without_provider_keys(settings.env, settings.sandbox.pass_env)
    brain = None if model_id == NO_MODEL else partial(model_named, model_id)
    mask = app.mask_in(workdir, settings)
    return Workspace(
        app.db,
        app.clock,
        settings,
        workdir,
        env,
        sandbox,
        mask,
        rules.command,
        rules.call,
        brain,
        model_id,
        model_named,
        partial(model_named.loading_ahead, model_id) if brain else nullcontext,
    )


@dataclass(slots=True)
class _Judge:
    """Judges commands and tool calls in one directory. A daemon holds one for each agent, so it is kept small."""

    app: App
    settings: Settings
    workdir: Path
    allow: Sequence[str]
    sandbox: Sandbox
    _policy: Policy | None = None

    @property
    def policy(self) -> Policy:
        if self._policy is None:
            self._policy = replace(make_policy(self.settings, self.workdir, self.allow), writable=self.sandbox.writable)
        return self._policy

    def command(self, command: str, shell: Shell | None) -> Verdict:
        base = replace(self.policy, writable=(*self.sandbox.writable, shell.tmp)) if shell else self.policy
        cwd = shell.cwd if shell else self.workdir
        return self._with_standing_rules(lambda rules: judge(command, rules, cwd), base)

    def call(self, name: str, arguments: Mapping[str, Any]) -> Verdict:
        return self._with_standing_rules(lambda rules: judge_tool(name, arguments, rules), self.policy)

    def _with_standing_rules(self, decide: Callable[[Policy], Verdict], base: Policy) -> Verdict:
        base = replace(base, agents_files=agents_files.paths(self.app.db))
        verdict = decide(base)
        standing = approvals.allowed_rules(self.app.db, str(self.workdir)) if verdict.verdict == "ask" else ()
        return decide(replace(base, allow=(*base.allow, *standing))) if standing else verdict


@dataclass(slots=True)
class _Models:
    """Gives a model by its id, and prepares it the first time."""

    app: App
    settings: Settings
    confirm: Callable[[str], bool]
    emit: Emit
    cancelled: Cancelled
    _ready: dict[str, Model] = field(default_factory=dict)

    def __call__(self, name: str) -> Model:
        if name not in self._ready:
            prepare(name, self.settings, confirm=self.confirm, emit=self.emit, cancelled=self.cancelled)
            self._ready[name] = self.app.models.get(name, self.settings)
        return self._ready[name]

    def loading_ahead(self, name: str) -> AbstractContextManager[None]:
        with suppress(SadhanaError):  # A fault in the model's settings must not hold up the rungs that need no model.
            return self.app.models.loading_ahead(name, self.settings)
        return nullcontext()


def escalation(app: App, given: Sequence[str], model: str | None) -> tuple[str, ...]:
    """The ids of the models that follow the first: those that are given or, unless `model` is none, the setting's."""
    if not given and (model or "").lower() != NO_MODEL:
        given = app.settings.escalate
    names = (check_text(name, "model to escalate to") for name in given)
    return tuple(choose_model(app.settings, name) for name in names if name.lower() != NO_MODEL)
