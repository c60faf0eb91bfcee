"""SQLite keeps checks, collations and expressions only as the text of a CREATE statement. This reads that text."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import TypeAlias

Words: TypeAlias = "list[str | Words]"
"""Lower-case words, strings in their quotes, and a list for each pair of parentheses."""

_TOKEN = re.compile(
    r"""--[^\n]*|/\*.*?(?:\*/|\Z)
    |(?P<string>'(?:[^']|'')*')
    |(?P<name>"(?:[^"]|"")*"|`(?:[^`]|``)*`|\[[^]]*])
    |(?P<word>\d+\.\d*|[\w$]+|->>?|<[=>]|[>!=]=|\|\||\S)""",
    re.VERBOSE | re.DOTALL,
)
_SYNONYMS = {"==": "=", "!=": "<>"}


class Name(str):
    """A word that stood in quotes, and so is no keyword."""

    __slots__ = ()


def parse(sql: str) -> Words:
    stack: list[Words] = [[]]
    for token in _TOKEN.finditer(sql):
        text = token[0]
        if text == "(":
            stack.append([])
        elif text == ")" and len(stack) > 1:
            group = stack.pop()
            stack[-1].append(group)
        elif token.lastgroup == "name":
            stack[-1].append(Name(text[1:-1].replace(text[0] * 2, text[0]).lower()))
        elif token.lastgroup:
            stack[-1].append(text if token.lastgroup == "string" else _SYNONYMS.get(text, text.lower()))
    return stack[0]


def listed(words: Words) -> list[Words]:
    """The items of the first parentheses, as commas part them."""
    items: list[Words] = [[]]
    for word in next((word for word in words if isinstance(word, list)), []):
        if _is(word, ","):
            items.append([])
        else:
            items[-1].append(word)
    return [item for item in items if item]


def after(words: Words, *keywords: str) -> Iterator[Words]:
    """What follows each occurrence of the keywords, outside parentheses."""
    for start in range(len(words) - len(keywords) + 1):
        if all(map(_is, words[start:], keywords)):
            yield words[start + len(keywords) :]


def has(words: Words, *keywords: str) -> bool:
    return next(after(words, *keywords), None) is not None


def spell(words: Words) -> str:
    """One spelling, whatever the case, spacing, comments, quotes and outer parentheses."""
    while len(words) == 1 and isinstance(words[0], list):
        words = words[0]
    text = ""
    for word in words:
        if isinstance(word, list):
            text += f"({spell(word)})" if text[-1:].isalnum() else f" ({spell(word)})"
        else:
            text += word if word == "," else f" {word}"
    return text.strip()


def _is(word: str | Words, keyword: str) -> bool:
    return word == keyword and not isinstance(word, Name)
