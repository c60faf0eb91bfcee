"""What the environment's answer has at the place where the recorded answer gave a credential."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from html.parser import HTMLParser
from typing import NamedTuple
from urllib.parse import quote, unquote

from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json, texts_in
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.credentials.cookies import decoded, set_cookies
from pytest_envfidelity.credentials.kinds import SHORTEST_TOKEN, may_be_credential
from pytest_envfidelity.redaction.placeholders import REDACTED

_LOOK_BACK = 80
_RUN = re.compile(r"[A-Za-z0-9]+")
_ANCHOR = re.compile(r"(?<![\w-])([\w-]*+)\W*\Z")
_VALUE = re.compile(r"""(?:\\/|&\#\w+;|[^\s"'<>&;,\\])+""")
_LINK = re.compile(r"(?:(?:https?:)?//[^/?#\s]*)?(/[^#\s]*)(?:#.*)?")
_ADDRESSES = ("href", "src", "action")


class Place(NamedTuple):
    name: str
    recorded: str
    given: str | None
    """What the environment has there."""


def counterpart(recorded: Answer, answer: Answer, value: str) -> str | None:
    """The decoded value that `answer` gives where `recorded` gave `value`."""
    for place in places(recorded, answer, needle_of(value)):
        if len(value) < SHORTEST_TOKEN:
            found = place.given if place.recorded == value and may_be_credential(place.name) else None
        else:
            found = place.given and inside(place, value)[1]
        if found:
            return found
    return None


def counterpart_link(recorded: Answer, answer: Answer, target: str, value: str) -> str | None:
    """The path and query of the link that `answer` gives where `recorded` gave one to `target`, with `value` in it."""
    for place in places(recorded, answer, needle_of(value)):
        if (link := links(place)) and link[0] == unquote(target):
            return link[1]
    return None


def links(place: Place) -> tuple[str, str] | None:
    """If both sides have a link there: the recorded path and query, decoded, and the environment's."""
    ours, theirs = _LINK.fullmatch(place.recorded), _LINK.fullmatch(place.given or "")
    return (unquote(ours[1]), theirs[1]) if ours and theirs else None


def needle_of(value: str) -> str:
    """A part of the value that no escaping changes."""
    return value if value.startswith(REDACTED) else max(_RUN.findall(unquote(value)), key=len, default=value)


def places(recorded: Answer, answer: Answer, needle: str) -> Iterator[Place]:
    """The recorded answer's texts that hold `needle`, those whose place is surest first."""
    ours, theirs = recorded.body, answer.body
    if ours.kind == "json":
        yield from _members("", ours.value, theirs.value, needle, theirs.value)
    cookies = set_cookies(answer)
    for name, text in set_cookies(recorded).items():
        if needle in text:
            yield Place(name, decoded(text), decoded(cookies.get(name, "")))
    for name, text in recorded.headers:
        if needle in text and name.lower() != "set-cookie":
            yield Place(name, text, answer.header(name))
    if ours.kind == "text" and needle in ours.value:
        page = theirs.value if theirs.kind == "text" else ""
        fields = _Attributes(page).found
        for key, texts in _Attributes(ours.value).found.items():
            for number, text in enumerate(texts):
                if needle in text:
                    yield Place(key[-1], text, (fields.get(key, [""])[: number + 1])[-1])
        yield Place("", ours.value, page)


def inside(place: Place, value: str) -> tuple[str, str | None]:
    """The name before `value` in the place's recorded text, and what follows that name in the environment's."""
    ours, theirs = place.recorded, place.given or ""
    if ours == value:
        return place.name, theirs
    spellings = (value, quote(value, safe="", errors="replace"), html.escape(value), value.replace("/", "\\/"))
    start, end = next(filter(None, (_span(ours, spelling) for spelling in spellings)), (0, 0))
    anchor = _ANCHOR.search(ours, max(start - _LOOK_BACK, 0), start)
    if not end or anchor is None:
        return "", None
    starts = [found.end() for found in re.finditer(re.escape(anchor[0]), theirs)] if anchor[0] else [0]
    found = _VALUE.match(theirs, starts[: ours.count(anchor[0], 0, start)][-1]) if starts else None
    if found is None:
        return "", None
    text = found[0].partition(ours[end])[0] if end < len(ours) else found[0]
    text = html.unescape(text).replace("\\/", "/")
    return anchor[1], unquote(text) if anchor[0].endswith(("=", "/")) else text


def _span(text: str, value: str) -> tuple[int, int] | None:
    """Where the value first stands whole: `REDACTED-1` does not in `REDACTED-12`."""
    start = text.find(value)
    while start >= 0:
        end = start + len(value)
        goes_on = text[end : end + 1].isalnum() or (value == REDACTED and text[end : end + 1] == "-")
        if not (goes_on or text[start - 1 : start].isalnum()):
            return start, end
        start = text.find(value, end)
    return None


def _members(name: str, ours: Json, theirs: Json, needle: str, whole: Json) -> Iterator[Place]:
    if isinstance(ours, str) and needle in ours:
        if theirs is None and len(elsewhere := list(_named(whole, name))) == 1:  # a rewrite may wrap it otherwise
            theirs = elsewhere[0]
        yield Place(name, ours, str(theirs) if type(theirs) in (str, int) else None)
    elif isinstance(ours, dict):
        for key, member in ours.items():
            yield from _members(key, member, theirs.get(key) if isinstance(theirs, dict) else None, needle, whole)
    elif isinstance(ours, list):
        for index, item in enumerate(ours):
            if any(needle in text for text in texts_in(item)):
                partner = item if theirs is ours else _partner(item, index, theirs if isinstance(theirs, list) else [])
                yield from _members(name, item, partner, needle, None)


def _partner(item: Json, index: int, others: list[Json]) -> Json:
    """The item that shares most texts with this one, since lists may come in another order."""
    texts = texts_in(item)
    best = max(range(len(others)), key=lambda at: (len(texts & texts_in(others[at])), at == index), default=None)
    return None if best is None else others[best]


def _named(value: Json, name: str) -> Iterator[Json]:
    for key, member in value.items() if isinstance(value, dict) else ():
        if isinstance(member, CONTAINERS):
            yield from _named(member, name)
        elif key == name:
            yield member


class _Attributes(HTMLParser):
    """A page's form fields, meta tags, links and data attributes, by tag and name."""

    def __init__(self, page: str) -> None:
        super().__init__()
        self.found: dict[tuple[str, str], list[str]] = {}
        self.feed(page.replace("<![", "<!"))  # the parser raises on a marked section that it does not know

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = dict(attrs)
        for attribute, text in attrs:
            if text and attribute in ("value", "content"):
                self.found.setdefault((tag, named.get("name") or named.get("id") or ""), []).append(text)
            elif text and (attribute in _ADDRESSES or attribute.startswith("data-")):
                self.found.setdefault((tag, attribute), []).append(text)
