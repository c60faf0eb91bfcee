"""`name=value` and `name: value`, as queries, forms, GraphQL, scripts, settings, commands and sentences spell them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.judging import looks_random
from pytest_envfidelity.redaction.names import Names
from pytest_envfidelity.redaction.places.credentials import SCHEME, narrowed

_NAME = re.compile(
    r"(?<![\w.\[\]%-])(?:(?P<option>--[a-z-]{2,40}+) (?!-)"
    r"""|(?P<name>[\w.\[\]%-]{2,120}+)(?:["']\]?)?(?P<sign>[ \t]{0,20}+(?:=>|:=|=(?!=)|:(?!//))[ \t]{0,20}+| is:? ))"""
)
_QUOTED = re.compile(r'''"""(.*?)"""|"((?:[^"\\\n]|\\.)*+)"|'((?:[^'\\\n]|\\.)*+)'|`([^`\n]*+)`''', re.DOTALL)
_LIST = re.compile(r"\[\s*+")
_COMMA = re.compile(r"\s*+,\s*+")
_FORM = re.compile(r"[^\s=&?/:;<\"']++=[^\s&]*+(?:&[^\s&]*+)*+")
_FIELD = re.compile(r"[^&]*")
_LINK_VALUE = re.compile(r"""[^\s&#"'<>\\`]*""")
_BARE = re.compile(rf"""(?:{SCHEME.pattern})?(?:[^\s;,"'<>\\`&]|&(?!#?\w+[=;]))*+""")
_LINE = re.compile(r"[^\r\n]*")
_LINE_START = re.compile(r"(?:^|\n)[ \t]*+(?:- |export )?\Z")
_VARIABLE = re.compile(r"\$[A-Za-z_]\w*\W*|[A-Z][A-Za-z]*!\W*|[|>][+-]?|[{\[(].*")
_PART = re.compile(r'[; ]name="?(?P<name>[^";\r\n]*+)[^\r\n]*+(?:\r?\n[^\r\n]++){0,8}+\r?\n\r?\n')
_RESOURCE_NAME = re.compile(r"\barn:(?:[\w-]*:){4}\Z")
_PART_END = re.compile(r"\r?\n--|\Z")


def assignments_in(text: str, names: Names) -> Iterator[Find]:
    is_code = "{" in text and ("(" in text or "=" in text)
    is_form = _FORM.fullmatch(text) is not None
    covered = 0
    for found in _NAME.finditer(text):
        name = found["name"] or found["option"]
        name = unquote_plus(name) if "%" in name else name
        if found.start() >= covered and (rank := names.rank(name)) and not _is_in_resource_name(text, found):
            for start, end, in_link in _values(text, found, is_code, is_form):
                yield from narrowed(Find(start, end, text[start:end], rank, name, in_link=in_link), names)
                if end - start > 1000:  # or a text of nothing but names would be read once for each
                    covered = end
    if "form-data" in text:
        yield from _parts(text, names)


def _is_in_resource_name(text: str, name: re.Match[str]) -> bool:
    """In `arn:cloud:vault:eu-west-1:1:secret:notes` the word is a kind of resource."""
    return name["sign"] == ":" and bool(_RESOURCE_NAME.search(text, max(0, name.start() - 120), name.start()))


def _values(text: str, name: re.Match[str], is_code: bool, is_form: bool) -> Iterator[tuple[int, int, bool]]:
    start, before = name.end(), text[max(0, name.start() - 5) : name.start()]
    if name["sign"] == "=" and is_form and before[-1:] in ("", "&"):
        yield start, _end(_FIELD, text, start), True
    elif name["sign"] == "=" and before.endswith(("?", "&", "#", "amp;")) and not before.endswith("&&"):
        yield start, _trimmed(text, start, _end(_LINK_VALUE, text, start)), True
    elif quoted := list(_quoted(text, start)):
        yield from ((*span, False) for span in quoted)
    elif span := _unquoted(text, name, is_code):
        yield *span, False


def _quoted(text: str, start: int) -> Iterator[tuple[int, int]]:
    """One string, or a list of them."""
    opening = _LIST.match(text, start)
    position = opening.end() if opening else start
    while found := _QUOTED.match(text, position):
        yield found.span(found.lastindex or 0)
        if not (opening and (comma := _COMMA.match(text, found.end()))):
            return
        position = comma.end()


def _unquoted(text: str, name: re.Match[str], is_code: bool) -> tuple[int, int] | None:
    """In code and in prose, what follows a name is mostly another name or a word."""
    start, sign = name.end(), name["sign"] or "="
    start += text.startswith(('"', "'"), start)  # of a string that was cut short
    end = _trimmed(text, start, _end(_BARE, text, start))
    word = text[start:end]
    if not word or _VARIABLE.fullmatch(word):
        return None
    is_odd = looks_random(word.rpartition(" ")[2]) or (any(map(str.isdigit, word)) and len(word) >= 4)
    if is_code or "is" in sign:
        return (start, end) if is_odd and "(" not in word else None
    if _LINE_START.search(text[max(0, name.start() - 40) : name.start()]):
        line = text[start : _end(_LINE, text, start)].rstrip()
        is_whole = "\n" in text and not re.search(r"[;,\s]\s*\w+=| #|<", line)
        if is_whole or line == word or (name["name"] or "").lower().endswith("cookie"):
            return start, start + len(line)
    return (start, end) if is_odd or sign == "=" or not word.isalpha() else None


def _end(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def _trimmed(text: str, start: int, end: int) -> int:
    """Without the punctuation of the sentence or the brackets around it."""
    return start + len(text[start:end].rstrip(".,;:)]}"))


def _parts(text: str, names: Names) -> Iterator[Find]:
    """The fields of a multipart form."""
    position = 0
    while head := _PART.search(text, position):
        position = head.end()
        if (rank := names.rank(head["name"])) and (end := _PART_END.search(text, position)):
            position = end.start()
            yield Find(head.end(), end.start(), text[head.end() : end.start()], rank, head["name"], in_link=True)
