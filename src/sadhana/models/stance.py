"""Does the sentence before a command announce it, or only mention it? The cues are English."""

import re
from typing import Literal

Stance = Literal["acts", "mentions", "neutral"]

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n")
_DISCLAIMS = re.compile(
    r"\b(?:yourself|you (?:can|could|may|might|should|would|will|need|want|must|wish|like)|you'(?:d|ll)|if you|to you"
    r"|let me know|for example|for instance|an example|e\.g|usage|for reference|would (?:have|be|run|send|call)"
    r"|(?:do not|don't|never|not|won't|didn't|shouldn't|avoid|refuse to)(?: \w+)? (?:run|execut|call|send|use|us)\w*)\b"
)
_INTENDS = re.compile(
    r"\b(?:let me|let's|let us|(?:i|we)(?:'ll| will| shall| need to| should| must| have to| want to| can start)"
    r"|(?:i'm|i am|we're|we are) (?:now )?\w+ing)\b"
    r"|^\W*(?:(?:now|next|first|then|ok|okay),? )?(?!\w*thing|during|warning)\w{2,}ing\b"
    r"|^\W*(?:thought|action|command|next|first|now|step \d)\b[^ ]*$"
)
_REPORTS = re.compile(
    r"\b(?:ran|used|sent|called|executed|wrote|tried|was|were|shows?|showed|contains?|holds|says|said|reads|logged"
    r"|looks? like|example|format|syntax|such as|as follows|done|finished|completed?|fixed|created|added|ready"
    r"|to (?:run|use|start|reproduce|try|undo) (?:it|this|them)|later|again|here(?:'s| is| are))\b"
)


def stance(before: str) -> Stance:
    """Judge by the last sentence of `before`, the prose that leads up to the command."""
    sentence = _SENTENCE_END.split(before[-600:].strip())[-1].lower().replace("’", "'")
    if _DISCLAIMS.search(sentence):
        return "mentions"
    if _INTENDS.search(sentence):
        return "acts"
    return "mentions" if _REPORTS.search(sentence) and not sentence.endswith((".", "!", "?")) else "neutral"
