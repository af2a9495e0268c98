"""What the tests of this package offer a model, and a history in which it has used a tool."""

from sadhana.core.events import Delta, Notice
from sadhana.core.messages import Image, Message, ToolCall, ToolSpec

TEXT = {"type": "string"}
RUN_BASH = ToolSpec(
    "run_bash",
    "Run a bash command.",
    {"type": "object", "properties": {"command": TEXT, "reason": TEXT}, "required": ["command"]},
)
LOOK = ToolSpec(
    "look",
    "Open a page.",
    {"type": "object", "properties": {"url": TEXT, "width": {"type": "integer"}}, "required": ["url"]},
)
TOOLS = (RUN_BASH, LOOK)
PICTURE = Image("image/png", "iVBORw0KGgo=")
SCREENSHOT_HISTORY = (
    Message("system", "Be brief."),
    Message("user", "Is the page broken?"),
    Message("assistant", "", (ToolCall("a", "look", {"url": "/"}), ToolCall("b", "look", {"url": "/b"}))),
    Message("tool", "first", call_id="a", images=(PICTURE,)),
    Message("tool", "second", call_id="b"),
)


def commands(reply):
    return [call.arguments["command"] for call in reply.calls]


def shown(events):
    return "".join(event.text for event in events if isinstance(event, Delta) and not event.reasoning)


def notices(events):
    return [event.text for event in events if isinstance(event, Notice)]
