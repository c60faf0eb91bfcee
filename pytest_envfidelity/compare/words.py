"""The words in a field's name."""

from __future__ import annotations

import re

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W\d_A-Za-z]+")
_IRREGULAR = {"people": "person", "children": "child", "indices": "index", "indexes": "index"}


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def words_of(name: str) -> list[str]:
    """In lower case, however the name joins them. Digits are left out."""
    return [word.lower() for word in _WORD.findall(name)]


def singular(word: str) -> str:
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    if len(word) < 3 or not word.endswith("s") or word.endswith(("ss", "us", "is", "alias")):
        return word
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "tuses", "xes", "ches", "shes")) else word[:-1]
