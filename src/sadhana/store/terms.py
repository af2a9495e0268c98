"""Turn text into the terms that the search index holds and that a query asks for."""

import re
import unicodedata

MAX_TERM = 64

_STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can cannot could
    d did didn do does doesn doing don each for from had has have having he her here him his how i if in into is isn it
    its just let ll m me more most my no nor not of off on once only or other our out over own please re s same she
    should so some such t than that the their them then there these they this those through to too under until up us ve
    very was we were what when where which while who why will with without won would you your""".split()  # noqa: SIM905
)
_TIMES = re.compile(r"(?:\d{4}-\d\d-\d\d[t ])?\d\d:\d\d:\d\d(?:[.,]\d+)?(?:z|[+-]\d\d:?\d\d)?")
_WORDS = re.compile(r"[^\W_]+")


def terms(text: str) -> list[str]:
    """Word stems in lower case and without accents. Scripts that use no spaces give each pair of characters."""
    text = _TIMES.sub(" ", text.casefold())
    if not text.isascii():
        text = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c)).casefold()
        text = re.sub(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+", _pairs, text)
    return [stem(word[:MAX_TERM]) for word in _WORDS.findall(text) if word not in _STOP_WORDS]


def stem(word: str) -> str:
    """One form for an English word's inflections: `cache`, `caches`, `cached` and `caching` all give `cach`."""
    if len(word) < 4 or word[-1] not in "sdgey" or not word.isalpha():
        return word
    if word.endswith("s") and not word.endswith(("ss", "us", "is")):
        word = word[:-1]
    for ending in ("ing", "ed"):
        root = word.removesuffix(ending)
        if root != word and len(root) > 2 and not word.endswith("eed") and any(c in "aeiouy" for c in root):
            word = root[:-1] if len(root) > 3 and root[-1] == root[-2] and root[-1] not in "lsfz" else root
            break
    if len(word) > 3 and word[-1] in "ey":
        return word[:-1] + ("i" if word[-1] == "y" else "")
    return word


def _pairs(match: re.Match[str]) -> str:
    run = match[0]
    return f" {' '.join(run[i : i + 2] for i in range(max(1, len(run) - 1)))} "
