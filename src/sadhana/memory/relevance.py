"""How well a memory's terms answer a query's: BM25 to rank them, and a floor to keep the unrelated out.

A BM25 score means nothing by itself, since it grows with the store and with the query. So the floor asks how much
the two texts share, and whether a store of this size would hold such a match by chance.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sadhana.store.search import Corpus
from sadhana.store.terms import terms

K1, B = 0.6, 0.75  # K1 is low, since errors repeat a path without being more about it
FLOOR = 0.4
MOST = 0.6
_WEAK = 0.3
_NUMBER = 0.4  # most are line numbers and job ids, which are rare but match by accident
# Counts from a few memories say little, so a store is taken to hold this many more, on other subjects.
_UNSEEN = 100
_RARE = 0.02
# Words that any task or error may hold, which a small store cannot know from its own counts.
_EVERYDAY = """add always bad call change check code command continue correction create current directory done dream
error exit fail failure file find first fix fixed folder found gap get give go goal good gotcha help instead keep know
last lesson like line look make mended need never new next now ok old one output pass pattern problem project put recent
result right run say see set sh show still succeed success sure take tell thank thing think time traceback try two use
used using want warning way work write wrong yes"""


@dataclass(frozen=True)
class Query:
    """`idf` has the query's terms that the corpus holds; `worth` has them all, each from 0 to 1."""

    corpus: Corpus
    idf: Mapping[str, float]
    worth: Mapping[str, float]
    everyday: frozenset[str]


def weigh(words: Sequence[str], corpus: Corpus) -> Query:
    everyday = frozenset(terms(_EVERYDAY))
    idf = {term: math.log(1 + (corpus.documents - n + 0.5) / (n + 0.5)) for term, n in corpus.frequency.items()}
    idf = {term: value * (_NUMBER if term.isdigit() else 1) for term, value in idf.items()}
    worth = {term: _prior(term, everyday) * min(1, _surprise(term, corpus) / -math.log(_RARE)) for term in words}
    return Query(corpus, idf, worth, everyday)


def bm25(query: Query, document: Sequence[str]) -> float:
    """The score as a share of what a memory of mean length would get for holding each term once."""
    saturation = K1 * (1 - B + B * len(document) / query.corpus.mean_length)
    counts = {term: document.count(term) for term in query.idf.keys() & document}
    score = sum(query.idf[term] * n * (K1 + 1) / (n + saturation) for term, n in counts.items())
    return score / sum(query.idf.values())


def passes_floor(query: Query, document: Sequence[str], rivals: int) -> bool:
    """One telling word must be 40% of the shorter text, two 20%, four 10%; and the match must be no accident.

    `rivals` is how many memories had the same chance of matching by accident.
    """
    shared = query.idf.keys() & document
    evidence = sum(query.worth[term] for term in shared)
    length = sum(query.worth.get(term) or _prior(term, query.everyday) for term in {*document})
    cover = evidence / min(length, sum(query.worth.values()))
    if evidence * cover < FLOOR or all(_prior(term, query.everyday) < 1 for term in shared):
        return False
    chances = max(1, rivals) * len(query.idf)
    return cover >= MOST or sum(_surprise(term, query.corpus) for term in shared) > math.log(chances)


def _prior(term: str, everyday: frozenset[str]) -> float:
    return _WEAK if term in everyday or term.isdigit() or len(term) == 1 else 1.0


def _surprise(term: str, corpus: Corpus) -> float:
    return math.log((corpus.documents + _UNSEEN) / corpus.frequency.get(term, 1))
