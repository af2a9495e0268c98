"""Find, with no model, a correction that is worded as one: "No, use ...", "Never ...", "From now on ..."."""

import re

from sadhana.core.text import one_line
from sadhana.distill.formats import Turn
from sadhana.distill.items import Item
from sadhana.store.terms import terms

_MAX_LENGTH = 500
_WORDING = r"""(?ix) (?:^|[.!;:,]\ ) (?:(?:please|and|but|we|you\ should)\ ){0,2}
    (?: never\ (?!mind) | always\ | stop\ \w+ing\ | from\ now\ on | next\ time | in\ (?:the\ )?future
      | (?:don['’]?t|do\ not)\ (?!worry|know|think|bother|mind|care|see|understand|have|need)
      | i\ (?:already\ )?told\ you | that(?:['’]s|\ is)\ (?:wrong|not\ how) )
  | ^(?:no|nope|wrong|actually)\b [^?]* \b(?:use|uses|not|instead)\b"""


def correction(turn: Turn) -> Item | None:
    """`turn` is the user's, and answers the assistant. A long one is a new task, whose rules are for that task."""
    text = one_line(turn.text, _MAX_LENGTH + 1)
    if len(text) > _MAX_LENGTH or text.endswith("?") or len(terms(text)) < 3 or not re.search(_WORDING, text):
        return None
    return Item("correction", text, turn.line, turn.line, 0.8)
