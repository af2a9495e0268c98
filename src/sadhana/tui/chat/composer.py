"""The box that the user types in."""

from dataclasses import dataclass

from textual import events
from textual.message import Message
from textual.widgets import TextArea

from sadhana.core.text import clean

_NEW_LINE = ("ctrl+j", "shift+enter", "alt+enter")


class Composer(TextArea):
    """Enter sends. Up on the first line and down on the last walk through what was sent before."""

    @dataclass
    class Sent(Message):
        text: str

    def __init__(self) -> None:
        super().__init__(highlight_cursor_line=False)
        self.cursor_blink = False
        self.earlier: list[str] = []
        self._back = 0
        self._draft = ""

    def put(self, text: str) -> None:
        self.text = clean(text)
        self.move_cursor(self.document.end)

    def on_key(self, event: events.Key) -> None:
        before_cursor = self.document[self.cursor_location[0]][: self.cursor_location[1]]
        if event.key in _NEW_LINE:
            self.insert("\n")
        elif event.key == "enter" and before_cursor.endswith("\\"):
            if not self.has_class("bash"):
                self.action_delete_left()
            self.insert("\n")
        elif event.key == "enter":
            self._send()
        elif event.key == "up" and self.navigator.is_first_wrapped_line(self.cursor_location):
            self._recall(self._back + 1)
        elif event.key == "down" and self.navigator.is_last_wrapped_line(self.cursor_location):
            self._recall(self._back - 1)
        else:
            return
        event.prevent_default()
        event.stop()

    def on_paste(self, event: events.Paste) -> None:
        event.text = clean(event.text)

    def _send(self) -> None:
        if text := self.text.strip():
            self.earlier = [*(old for old in self.earlier if old != text), text]
            self._back = 0
            self.put("")
            self.post_message(self.Sent(text))

    def _recall(self, back: int) -> None:
        if 0 <= back <= len(self.earlier):
            self._draft = self._draft if self._back else self.text
            self._back = back
            self.put(self.earlier[-back] if back else self._draft)
