"""Keep the baselines of many services up to date within a small share of one core, and notice when a program ends."""

import logging
import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path

from sadhana.diagnose import baseline
from sadhana.diagnose.processes import ProcessTable
from sadhana.diagnose.service import Target

SHARE_OF_A_CORE = 0.002
MIN_SECONDS = 2
MAX_SECONDS = 3600
CROWD = 50
"""Past this many services, a daemon that starts keeps a baseline that is still good, and a first one is quick."""
USUAL_COST = 0.01
"""The CPU seconds that are reckoned for a baseline which an earlier daemon took."""
LOOKS_AN_INTERVAL = 100
LOOK_SECONDS = (0.1, 0.5, 2)
"""How often a service's programs are looked for. There are few choices, so that many services share one wake-up."""

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Known:
    """What is remembered of one baseline.

    `taken` is on the monotonic clock, and `cost` is the CPU time that the last baseline took.
    """

    taken: float
    cost: float = 0
    pids: tuple[int, ...] = ()
    look_every: float = LOOK_SECONDS[-1]


class BaselineKeeper:
    """One for each daemon or worker. Threads may share it."""

    def __init__(self, root: Path) -> None:
        self._root, self._table, self._lock = root, ProcessTable(), threading.Lock()
        self._known: dict[tuple[str, str], _Known] = {}
        self._agents: dict[int, tuple[str, str]] = {}
        self._renewed: set[int] = set()
        self._doubted: set[tuple[str, str]] = set()
        self._look_every: set[float] = set()
        self._looked_at, self._has_more_to_watch = 0.0, threading.Event()

    def is_due(self, agent_id: int, folder: str, check: str) -> bool:
        """Whether a healthy check should be followed by a new baseline. The more services, the more seldom."""
        with self._lock:
            known = self._known.get(key := (folder, check))
            self._agents[agent_id] = key
            if known is None:
                return True
            wait = min(max(known.cost * len(self._known) / SHARE_OF_A_CORE, MIN_SECONDS), MAX_SECONDS)
            return time.monotonic() > known.taken + wait or not all(map(_exists, known.pids))

    def renew(self, agent_id: int, target: Target, check_began: int, interval: float) -> None:
        """Record the healthy state. An agent works without a baseline, so a failure to keep one is only logged."""
        key, began = (str(target.folder), target.check), time.thread_time()
        file = baseline.baseline_file(self._root, target)
        suitable = [seconds for seconds in LOOK_SECONDS if seconds <= interval / LOOKS_AN_INTERVAL]
        with self._lock:
            is_crowded = len(self._known) >= CROWD
            known = self._known[key] = _Known(time.monotonic(), look_every=max(suitable, default=LOOK_SECONDS[0]))
            is_first = agent_id not in self._renewed
            self._renewed.add(agent_id)
            self._agents[agent_id] = key
        try:
            taken = baseline.load(file)
            if is_first and is_crowded and taken and _is_still_good(taken):
                known.taken, known.cost = known.taken - _age(taken), USUAL_COST
            else:
                is_quick = is_first and is_crowded and taken is None
                new = baseline.take(target, self._table, taken, check_began, quick=is_quick)
                if is_first or taken is None or not self._is_in_doubt(key, taken, new):
                    baseline.save(file, new)
                    taken = new
                known.cost = time.thread_time() - began
        except OSError as error:
            log.warning("No baseline of %s was kept: %s", target.folder, error)
            known.cost = 1
            return
        known.pids = tuple(one.pid for one in taken.programs)
        with self._lock:
            if known.pids and known.look_every not in self._look_every:
                self._look_every.add(known.look_every)
                self._has_more_to_watch.set()

    def _is_in_doubt(self, key: tuple[str, str], last: baseline.Baseline, new: baseline.Baseline) -> bool:
        """Whether `new` lacks a program, and no second healthy check has yet shown that the service does without it.

        A program may have died just after the check passed. The last baseline is then the only record of how it ran.
        """
        with self._lock:
            is_in_doubt = len(new.programs) < len(last.programs) and key not in self._doubted
            if is_in_doubt:
                self._doubted.add(key)
            else:
                self._doubted.discard(key)
        return is_in_doubt

    def load(self, target: Target) -> baseline.Baseline | None:
        return baseline.load(baseline.baseline_file(self._root, target))

    def wait_for_next_look(self) -> None:
        """Sleep until it is time to look for some service's programs. While none has any, nothing wakes up."""
        with self._lock:
            self._has_more_to_watch.clear()
            period = min(self._look_every, default=None)
        self._has_more_to_watch.wait(period and period - time.monotonic() % period)

    def bereaved(self) -> list[int]:
        """The agents that have lost a program since their last healthy check, of those that are due for a look.

        Each is named once.
        """
        with self._lock:
            before, now = self._looked_at, time.monotonic()
            due = {period for period in self._look_every if before // period != now // period}
            looked_at = ((key, known) for key, known in self._known.items() if known.look_every in due)
            hit = {key for key, known in looked_at if not all(map(_exists, known.pids))}
            self._looked_at = now
            found = [agent_id for agent_id, key in self._agents.items() if key in hit] if hit else []
            for key in hit:
                del self._known[key]
            return found


def _is_still_good(taken: baseline.Baseline) -> bool:
    return 0 <= _age(taken) < MAX_SECONDS and all(_exists(one.pid) for one in taken.programs)


def _age(taken: baseline.Baseline) -> float:
    return time.time() - taken.taken_at / 1000


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        pass
    return True
