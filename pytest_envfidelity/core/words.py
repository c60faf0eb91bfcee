"""The English words in a name, so that `createdAt`, `created_at` and `CREATED-AT` are one name."""

from __future__ import annotations

import re
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
_IRREGULAR = {
    **{word + "s": word for word in ("movie", "cookie", "calorie", "smoothie", "cache", "niche", "menu", "sku", "cpu")},
    **{word + "es": word for word in ("hero", "bus", "campus", "bonus", "virus", "alias", "bias")},
    **{word[:-1] + "ves": word for word in ("shelf", "bookshelf", "half")},
    **{word: word for word in ("series", "species")},
    "people": "person",
    "children": "child",
    "indices": "index",
    "quizzes": "quiz",
    "analyses": "analysis",
}
_SINGULAR_ENDINGS = ("ss", "us", "sis", "axis", "his", "alias", "bias")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


@lru_cache(maxsize=8192)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, however the name joins them. Digits stay with the word before them, as in `line2`."""
    return tuple([word.lower() for word in _WORD.findall(name)])


@lru_cache(maxsize=8192)
def singular(word: str) -> str:
    """For a word in lower case. One that is no plural stays as it is."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 3 or not word.endswith("s") or word.endswith(_SINGULAR_ENDINGS):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "tuses", "xes", "ches", "shes")) else word[:-1]
