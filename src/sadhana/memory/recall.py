"""Find the memories that bear on a text."""

import math
from dataclasses import dataclass

from sadhana.core.clock import DAY_MS
from sadhana.memory.relevance import bm25, passes_floor, weigh
from sadhana.store import memories, search
from sadhana.store.database import Database
from sadhana.store.memories import Memory
from sadhana.store.terms import terms

MAX_QUERY = 8000
_FADING_A_DAY = {"failure": 0.03, "success": 0.05}
_POSTINGS_A_TERM, _MAX_POSTINGS = 1000, 25_000
_FILTERED = 20
_BY_STRENGTH = 0.3


@dataclass(frozen=True)
class Hit:
    """`relevance` is from 0 to 1, and compares the hits of one query."""

    memory: Memory
    relevance: float


def strength(memory: Memory, now: int) -> float:
    days = max(0, now - memory.reinforced_at) / DAY_MS
    return memory.confidence * math.exp(-_FADING_A_DAY.get(memory.kind, 0.001) * days)


def recall(
    db: Database,
    query: str,
    *,
    realm: str | None,
    now: int,
    limit: int = 5,
    tag: str | None = None,
    min_confidence: float = 0.0,
    floor: bool = True,
) -> list[Hit]:
    """The best of `realm`'s own and the global memories, or with None of all. Without `floor`, any shared word will do.

    The rank is BM25 weighted by strength: a memory that has faded away scores 70% of what a sure, new one would.
    """
    if len(query) > MAX_QUERY:
        query = f"{query[: MAX_QUERY // 2]} {query[-MAX_QUERY // 2 :]}"
    words = sorted({*terms(query)})
    weighed = weigh(words, search.corpus(db, words, realm))
    budget = max(limit, min(_POSTINGS_A_TERM * len(weighed.idf), _MAX_POSTINGS))
    if len(weighed.idf) > search.KEYWORDS:  # a long query's terms are never all in one memory, so it must read more
        budget = max(budget, weighed.corpus.documents // 4)
    if tag or min_confidence:
        budget *= _FILTERED
    hits, considered = [], 0
    for page in search.candidates(db, weighed.corpus, weighed.idf, budget):
        for memory in memories.get_many(db, [*page]):
            if memory.confidence < min_confidence or (tag and tag not in memory.tags):
                continue
            considered += 1
            rivals = weighed.corpus.own if memory.realm == realm else weighed.corpus.documents
            if not floor or passes_floor(weighed, page[memory.id], rivals):
                score = bm25(weighed, page[memory.id]) * (1 - _BY_STRENGTH * (1 - strength(memory, now)))
                hits.append(Hit(memory, math.tanh(1.5 * score)))
        if considered >= 2 * limit:
            break
    return sorted(hits, key=lambda hit: (-hit.relevance, -hit.memory.id))[:limit]
