"""Work out what `up` has to do for the stored agents to match a file. Nothing is changed."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from graphlib import CycleError, TopologicalSorter
from itertools import count

from sadhana.agents.dependencies import check_dependencies
from sadhana.core.errors import suggest
from sadhana.core.messages import Json
from sadhana.models.choose import remembered_model
from sadhana.models.ids import NO_MODEL
from sadhana.service.agents.revise import check_revision
from sadhana.service.agents.spec import OPTIONS, AgentSpec, SpecError, blaming, differing
from sadhana.service.agents.spec_checks import SpecChecker, check_has_work, check_settings
from sadhana.service.agents.spec_rows import shown_spec, spec_of
from sadhana.service.agents_file.lessons import LessonChanges, plan_lessons
from sadhana.service.agents_file.reading import AgentsFile, Declared
from sadhana.store import agents
from sadhana.store.agents import ENDED, Agent
from sadhana.wiring.app import App
from sadhana.wiring.environments import OF_THE_MOMENT, settings_of


@dataclass(frozen=True)
class Step:
    """What happens to one agent of the file.

    name         its name in the file, while `spec.name` is the one that no other agent has
    agent        the stored one, unless it is new
    differences  each with an `option`, and its `old` and `new` values as they may be shown
    """

    name: str
    spec: AgentSpec
    agent: Agent | None
    differences: list[Json]

    @property
    def verdict(self) -> str:
        if self.agent is None:
            return "created"
        return "changed" if self.differences else "unchanged"


@dataclass(frozen=True)
class Plan:
    """What `up` has to do. `left_out` are the agents that are still active, and that the file names no more."""

    steps: list[Step]
    left_out: list[Agent]
    lessons: LessonChanges

    @property
    def is_empty(self) -> bool:
        return not self.left_out and all(step.verdict == "unchanged" for step in self.steps)


class Planner:
    """Works out the plan for one file.

    It checks the file against the machine once. Each `plan` is made from the store as it then is.
    """

    def __init__(self, app: App, file: AgentsFile) -> None:
        check_settings(app)
        self._app, self._given = app, {one.name: one.spec for one in file.agents}
        self._checker = SpecChecker(app)
        self._file = replace(file, agents=[self._checked(file, one) for one in file.agents])
        self._has_active_model = bool(app.settings.model or remembered_model(app.settings.paths))
        self.environment: Callable[[str], Mapping[str, str]] = cache(lambda digest: settings_of(app, digest).env)

    def plan(self) -> Plan:
        file, stored = self._file, agents.select(self._app.db)
        by_name: dict[str, list[Agent]] = defaultdict(list)
        for agent in stored:
            by_name[agent.short_name].append(agent)
        found = {one.name: self._stored_as(one, by_name[one.name]) for one in file.agents}
        names = self._full_names(found, {agent.name for agent in stored if agent.name})
        needs = self._dependencies(names, stored)
        lessons = plan_lessons(self._app, file)
        edited: dict[str, list[Json]] = defaultdict(list)
        for lesson in lessons.removed:
            edited[lesson.agent].append(_difference("lesson", lesson.symptom or lesson.check, None))
        for lesson in lessons.added.values():
            edited[lesson.agent].append(_difference("lesson", None, lesson.symptom or lesson.check))
        steps = []
        for one in file.agents:
            spec = replace(one.spec, name=names[one.name], depends_on=needs[names[one.name]])
            steps.append(self._step(replace(one, spec=spec), found[one.name], edited[one.name]))
        ours = (agent for agent in stored if agent.file == str(file.path) and agent.state not in ENDED)
        return Plan(steps, [agent for agent in ours if agent.short_name not in found], lessons)

    def _checked(self, file: AgentsFile, declared: Declared) -> Declared:
        with file.about("agents", declared.name):
            spec = self._checker.complete(declared.spec, only=OPTIONS.keys() - {"depends_on"})
            check_has_work(spec)
        return replace(declared, spec=replace(spec, model=NO_MODEL) if spec.observe_only else spec)

    def _stored_as(self, declared: Declared, namesakes: list[Agent]) -> Agent | None:
        """The file's own agent of that name. Failing that, one in the same folder that no file has is taken over."""
        own = (agent for agent in namesakes if agent.file == str(self._file.path))
        free = (
            agent
            for agent in namesakes
            if (agent.kind, agent.cwd) == ("goal", declared.spec.cwd) and not os.path.exists(agent.file)
        )
        return next(own, None) or next(free, None)

    def _full_names(self, found: Mapping[str, Agent | None], taken: set[str]) -> dict[str, str]:
        """A name that another agent has gets the file's folder before it."""

        def candidates(name: str) -> Iterator[str]:
            project = self._file.path.parent.name
            yield from (name, f"{project}/{name}")
            yield from (f"{project}-{number}/{name}" for number in count(2))

        return {
            name: (agent and agent.name) or next(one for one in candidates(name) if one not in taken)
            for name, agent in found.items()
        }

    def _dependencies(self, names: Mapping[str, str], stored: list[Agent]) -> dict[str, tuple[str, ...]]:
        """The full names that each agent depends on. A name is the file's own if it can be, and else a stored one."""
        file = self._file
        needs = {one.name: one.options.depends_on for one in stored if one.name and one.file != str(file.path)}
        known = {name: name for name in needs} | dict(names)
        for one in file.agents:
            with file.about("agents", one.name), blaming("depends_on"):
                if unknown := next((name for name in one.spec.depends_on if name not in known), None):
                    message = f"There is no agent named '{unknown[:100]}' to depend on.{suggest(unknown, known)}"
                    raise SpecError(message, "depends_on")
                check_dependencies(one.name, one.spec.depends_on, lambda name: ())
            needs[names[one.name]] = tuple(dict.fromkeys(known[name] for name in one.spec.depends_on))
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            in_file = {full: name for name, full in names.items()}
            circle = [in_file.get(name, name) for name in reversed(error.args[1])]
            shown = circle if len(circle) <= 12 else [*circle[:10], "...", circle[-1]]
            places = [("agents", name, "depends_on") for name in circle]
            raise file.fault(f"The dependencies go round in a circle: {' -> '.join(shown)}.", *places) from None
        return needs

    def _step(self, declared: Declared, agent: Agent | None, lessons: list[Json]) -> Step:
        spec = declared.spec
        if agent is None:
            return Step(declared.name, spec, None, [])
        if not (self._given[declared.name].model or self._has_active_model or spec.observe_only):
            # With no model named anywhere, the one that was found stays, whether or not Ollama answers just now.
            spec = replace(spec, model=agent.model) if agent.model.startswith("ollama/") else spec
        with self._file.about("agents", declared.name):
            check_revision(agent, spec)
        differences = [*self._options(spec_of(agent), spec), *self._variables(declared, agent), *lessons]
        if agent.file != str(self._file.path):
            differences.append(_difference("file", agent.file or None, str(self._file.path)))
        if agent.state in ENDED and (differences or spec.keep or agent.cause == "taken_down"):
            differences.append(_difference("state", agent.state, "running"))
        return Step(declared.name, spec, agent, differences)

    def _options(self, old: AgentSpec, new: AgentSpec) -> list[Json]:
        changed = differing(old, new)
        before, after = shown_spec(old, self._app.mask, changed), shown_spec(new, self._app.mask, changed)
        return [_difference(name, before[name], after[name]) for name in changed]

    def _variables(self, declared: Declared, agent: Agent) -> Iterator[Json]:
        """The variables that its commands name, and that have another value now, as a secret has after a rotation."""
        spec, now = declared.spec, self._app.settings.env
        steps = (command for lesson in declared.lessons for command in lesson.commands)
        commands = "\n".join((spec.keep, spec.until, spec.sense, spec.restart, *steps))
        for name in dict.fromkeys(re.findall(r"\$\{?([A-Za-z_]\w*)", commands)):
            if name in now and name not in OF_THE_MOMENT and now[name] != self.environment(agent.environment).get(name):
                yield _difference(f"${name}", "its old value", "its new value")


def _difference(option: str, old: object, new: object) -> Json:
    return {"option": option, "old": old, "new": new}
