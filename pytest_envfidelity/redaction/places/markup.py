"""XML and HTML: elements by their names, and fields by the names that they carry."""

from __future__ import annotations

import re
from collections.abc import Iterator

from pytest_envfidelity.redaction.finds import Find
from pytest_envfidelity.redaction.names import Names, Rank
from pytest_envfidelity.redaction.places.credentials import narrowed

_TAG = re.compile(r"""<(?P<closes>/)?(?P<tag>[A-Za-z_][\w:.-]*+)(?P<attributes>(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)>""")
_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|([^\s"']+?)(?=\s|/?$))""")
_TEXT = re.compile(r"\s*+(?:<!\[CDATA\[((?:[^<\]]++|<(?!!\[CDATA)|\](?!\]>))*+)\]\]>|([^<]++)(?=</))")
_LABELS = ("name", "key", "id", "property", "itemprop", "type")
_VALUES = ("value", "content")
_WRAPPERS = ("value", "string", "int", "i4")
_FIELDS = ("input", "meta", "textarea")
_SHOWN = re.compile(r"a|b|p|i|h[1-6]|div|span|label|button|option|li|td|th|small|strong|legend|form|section|script")
_NO_ENTRY = ("submit", "button", "checkbox", "radio", "reset")


def markup_in(text: str, names: Names) -> Iterator[Find]:
    holders: list[tuple[str, str, Rank]] = []
    """The open elements that have a rank: tag, name and rank."""
    label = ""
    """The text of the `<name>` or `<key>` just before."""
    for found in _TAG.finditer(text):
        tag = found["tag"].rpartition(":")[2]
        if found["closes"]:
            if holders and holders[-1][0] == tag:
                holders.pop()
            continue
        attributes = {each[1].lower(): each for each in _ATTRIBUTE.finditer(found["attributes"])}
        name, rank = _named(tag, attributes, names)
        if tag.lower() in _WRAPPERS and label:
            name, rank = label, names.rank(label)
        elif holders and not rank:
            name, rank = (
                (holders[-1][1], holders[-1][2])
                if tag in _WRAPPERS
                else (tag, names.inside(holders[-1][2], holders[-1][1], tag))
            )
        content = _TEXT.match(text, found.end())
        label = _value(content).strip()[:100] if content and tag.lower() in ("name", "key") else ""
        if not rank:
            continue
        places = [(attributes[each], found.start("attributes")) for each in _VALUES if each in attributes]
        is_empty = found[0].endswith("/>") or tag.lower() in ("input", "meta")
        if content and not is_empty:
            places.append((content, 0))
        elif not is_empty and not _SHOWN.fullmatch(tag):
            holders.append((tag, name, rank))
        for place, offset in places:
            value, start = _value(place).rstrip(), offset + place.start(place.lastindex or 0)
            yield from narrowed(Find(start, start + len(value), value, rank, name), names)


def _value(found: re.Match[str]) -> str:
    return found[found.lastindex or 0]


def _named(tag: str, attributes: dict[str, re.Match[str]], names: Names) -> tuple[str, Rank]:
    labels = [_value(attributes[each]) for each in _LABELS if each in attributes]
    if tag.lower() in _FIELDS and any(label in _NO_ENTRY for label in labels):
        return tag, Rank.PLAIN
    name = max([tag, *(label for label in labels if " " not in label)], key=names.rank)
    rank = names.rank(name)
    # `<span id="password">` holds a caption more often than a password.
    return name, Rank.MAYBE if _SHOWN.fullmatch(tag) and Rank.MAYBE < rank <= Rank.SURE else rank
