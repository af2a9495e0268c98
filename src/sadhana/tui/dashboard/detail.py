"""The pane under the table: an agent's live log and facts, or another row's details."""

from pathlib import Path

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from sadhana.core.messages import Json
from sadhana.core.text import one_line
from sadhana.service.app import App
from sadhana.service.dashboard import agent_log
from sadhana.tui.agent_forms import short_path
from sadhana.tui.base import terminal_of
from sadhana.tui.blocks import Block
from sadhana.tui.dashboard.agents import Facts, label, last_recall, log_blocks
from sadhana.tui.feed import Feed

FIRST_EVENTS = 100
MAX_EVENTS = 10_000


class Detail(Vertical):
    """An agent's newest events are read at once, and the older ones only when the user scrolls."""

    def __init__(self, core: App) -> None:
        super().__init__(id="detail")
        self.feed, self.facts = Feed(), Facts()
        self._core = core
        self._agent: Json | None = None
        self._row: Json | None = None
        self._recalled: tuple[str, ...] = ()
        self._read: range | None = None
        self._reading = self._has_older = False

    def compose(self) -> ComposeResult:
        yield from (self.facts, self.feed)

    def show_row(self, row: Json, title: str, blocks: list[Block]) -> None:
        if row != self._row:
            self._agent, self._row, self.border_title = None, row, Content(title)
            self.feed.show(blocks, follow=False)

    def show_agent(self, agent: Json) -> None:
        if agent["id"] != self._id_shown():
            self._row, self._read, self._recalled = None, None, ()
            self.feed.show([])
        self._agent = agent
        self._draw_facts()
        self.catch_up()

    def catch_up(self) -> None:
        """Read what is new. One read runs at a time, so moving fast through the table queues no work."""
        agent_id, read = self._id_shown(), self._read
        if self._reading or agent_id is None:
            return
        older = bool(read and self._has_older and not self.feed.is_following)

        def load() -> tuple[list[int], list[Block], tuple[str, ...]]:
            after = read.stop if read and not older else 0
            entries = agent_log(self._core, agent_id, MAX_EVENTS if read else FIRST_EVENTS, after)
            entries = [entry for entry in entries if entry.id <= read.start] if read and older else entries
            return [entry.id for entry in entries], list(log_blocks(entries)), last_recall(entries)

        def loaded(found: tuple[list[int], list[Block], tuple[str, ...]]) -> None:
            self._reading = False
            if self._id_shown() != agent_id or self._read is not read:
                self.catch_up()
            elif older:
                self._has_older = False
                self.feed.add_older(found[1])
            elif found[0]:
                self._append(*found)

        def failed(reason: str) -> None:
            self._reading = False  # The screen's own refresh reports a store that fails.

        self._reading = True
        terminal_of(self.screen).background(load, loaded, failed)

    def on_resize(self) -> None:
        self._draw_facts()

    def _append(self, ids: list[int], blocks: list[Block], recalled: tuple[str, ...]) -> None:
        """`_read` runs from the id before the oldest entry on show to the id of the newest."""
        if self._read is None:
            self._has_older = len(ids) == FIRST_EVENTS
        self._read = range(self._read.start if self._read else ids[0] - 1, ids[-1])
        self.feed.add(blocks)
        if recalled:
            self._recalled = recalled
            self._draw_facts()

    def _draw_facts(self) -> None:
        if agent := self._agent:
            self.border_title = Content(f"{one_line(label(agent))}: {one_line(agent['goal'], 200)}")
            self.facts.show(agent, self._recalled, short_path(Path(agent["cwd"]), self._core.settings.paths.user_home))

    def _id_shown(self) -> int | None:
        return self._agent["id"] if self._agent else None
