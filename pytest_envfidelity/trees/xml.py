"""XML as objects: `<a x="1"><b>2</b></a>` is `{"a": {"@x": "1", "b": "2"}}`.

One document cannot tell a list of one from a single element, or an empty list from an empty text. So the documents
that are compared are read together, and the elements at one path get one shape in all of them.
"""

from __future__ import annotations

import html
import re
from collections import defaultdict
from collections.abc import Sequence

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.words import word_set
from pytest_envfidelity.trees.elements import SCHEMA_INSTANCE, Element, parse
from pytest_envfidelity.trees.leaves import TEXT, VERBATIM, Edit, Escaping, Mark

_XML = "http://www.w3.org/XML/1998/namespace"
_USUAL_PREFIXES = {"": "", _XML: "xml:", SCHEMA_INSTANCE: "xsi:"}
_ORDERED = ("http://www.w3.org/1999/xhtml", "http://www.w3.org/2000/svg")
"""The namespaces in which the order of unlike elements is what people see."""
_SPACE = " \t\r\n"
_START = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!--.*?-->\s*<)*+([?!]?[^\s<>/]+)|\xff\xfe<\0|\xfe\xff\0<", re.DOTALL)
_PAGE_STARTS = word_set("""
    a article b body br button div em form h1 h2 h3 h4 h5 h6 head header html i img input label li main nav ol option p
    pre script section select span strong style table tbody td template tr turbo-frame turbo-stream ul
""")
_PAGE_TYPE = re.compile(rb"<!doctype\s+html", re.IGNORECASE)
_ATTRIBUTE = re.compile(rb"""\s([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_TAG = re.compile(rb"""<(?:[^"'>]++|"[^"]*+"|'[^']*+')*+>""")
_CDATA = re.compile(rb"\s*<!\[CDATA\[((?:(?!\]\]>).)*+)\]\]>\s*", re.DOTALL)
_ESCAPING = Escaping(r"&[^;]+;|\r\n", lambda found: "\n" if found == "\r\n" else html.unescape(found), html.escape)


def is_xml(body: Body) -> bool:
    """By its looks, since servers and their fakes label XML as anything. A page, or a piece of one, is none."""
    start = _START.match(body.data)
    if start is None or "xml" in (body.media_type or ""):
        return start is not None
    return (start[1] or b"").decode("latin-1") not in _PAGE_STARTS and not _PAGE_TYPE.search(body.data, 0, 200)


def read_xml(bodies: Sequence[Body], mark: Mark) -> list[Json]:
    roots = [parse(body) for body in bodies]
    shapes: dict[str, _Shape] = defaultdict(_Shape)
    for root in roots:
        shapes[root.name].take(root, "")
    return [
        {root.name: _Reader(body.data, mark).value(root, shapes[root.name], keeps_space=False)}
        for root, body in zip(roots, bodies, strict=True)
    ]


class _Shape:
    """What the elements at one path have shown."""

    __slots__ = ("attributes", "children", "namespaces", "repeats")

    def __init__(self) -> None:
        self.children: dict[str, _Shape] = defaultdict(_Shape)
        self.attributes: dict[str, set[str]] = defaultdict(set)
        """The namespaces of each name."""
        self.namespaces: set[str | None] = set()
        """None stands for the parent's, so that another namespace is one difference and not one in each element."""
        self.repeats = False

    def take(self, element: Element, outer_namespace: str) -> None:
        self.namespaces.add(None if element.namespace == outer_namespace else element.namespace)
        for key in element.attributes:
            namespace, _, name = key.rpartition(" ")
            self.attributes[name].add(namespace)
        met = set()
        for child in element.children:
            shape = self.children[child.name]
            shape.repeats |= child.name in met
            met.add(child.name)
            shape.take(child, element.namespace)

    def member_for(self, attribute: str) -> str:
        namespace, _, name = attribute.rpartition(" ")
        if namespace in _USUAL_PREFIXES:
            return f"@{_USUAL_PREFIXES[namespace]}{name}"
        return f"@{name}" if len(self.attributes[name]) == 1 else f"@{{{namespace}}}{name}"


class _Reader:
    def __init__(self, data: bytes, mark: Mark) -> None:
        self._data, self._mark = data, mark

    def value(self, element: Element, shape: _Shape, *, keeps_space: bool) -> Json:
        if space := element.attributes.get(f"{_XML} space"):
            keeps_space = space == "preserve"
        text = element.text if keeps_space else _without_layout(element.text)
        if not (shape.children or shape.attributes or len(shape.namespaces) > 1):
            return self._mark(text, _edit_text, self._data, element)
        members: dict[str, Json] = {"@xmlns": element.namespace} if len(shape.namespaces) > 1 else {}
        for at, (key, value) in enumerate(element.attributes.items()):
            members[shape.member_for(key)] = self._mark(value, _edit_attribute, self._data, element, at)
        for child in element.children:
            inner = shape.children[child.name]
            member = self.value(child, inner, keeps_space=keeps_space)
            if inner.repeats:
                members.setdefault(child.name, []).append(member)
            else:
                members[child.name] = member
        if element.children:
            if element.namespace in _ORDERED or _is_mixed(element):
                members[TEXT] = _outline(element)
        elif text.strip(_SPACE) or (text and not shape.children):
            members[TEXT] = self._mark(text, _edit_text, self._data, element)
        return members


def _without_layout(text: str) -> str:
    """White space at an end is layout if it breaks the line. The space in `<Key>a </Key>` is data."""
    if "\n" not in text:
        return text
    core = text.strip(_SPACE)
    if not core:
        return ""
    before, _, after = text.partition(core)
    return ("" if "\n" in before else before) + core + ("" if "\n" in after else after)


def _is_mixed(element: Element) -> bool:
    return bool(element.text.strip(_SPACE)) or any(child.tail.strip(_SPACE) for child in element.children)


def _outline(element: Element) -> str:
    """Text among elements, with an empty tag where each one stands."""
    pieces = (f"<{child.name}/>{child.tail if child.tail.strip(_SPACE) else ''}" for child in element.children)
    return re.sub(f"[{_SPACE}]+", " ", element.text + "".join(pieces)).strip(" ")


def _edit_text(old: str, new: str, data: bytes, element: Element) -> Edit:
    start, end = _end_of_tag(data, element), element.end
    escaping = _ESCAPING
    if cdata := _CDATA.fullmatch(data, start, end):
        (start, end), escaping = cdata.span(1), VERBATIM
    elif b"<" in data[start:end]:  # a comment or several sections
        if data.count(old.encode(), start, end) != 1 or html.escape(new) != new:
            return start, end, html.escape(new).encode("ascii", "xmlcharrefreplace")
        start = data.index(old.encode(), start, end)
        end = start + len(old.encode())
    if old == old.lstrip(_SPACE):
        start = end - len(data[start:end].lstrip())
    if old == old.rstrip(_SPACE):
        end = start + len(data[start:end].rstrip())
    return escaping.edit(old, new, data, start, end)


def _edit_attribute(old: str, new: str, data: bytes, element: Element, at: int) -> Edit:
    written = _ATTRIBUTE.finditer(data, element.start, _end_of_tag(data, element))
    found = [each for each in written if each[1].partition(b":")[0] != b"xmlns"][at]
    return _ESCAPING.edit(old, new, data, *found.span(found.lastindex or 0))


def _end_of_tag(data: bytes, element: Element) -> int:
    tag = _TAG.match(data, element.start)
    if tag is None or b"\0" in tag[0]:
        raise ValueError("UTF-16 is not written")
    return tag.end()
