"""Parsing XML into elements. No entity is expanded and nothing outside the body is read."""

from __future__ import annotations

import re
from xml.parsers import expat

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body

SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"

_MAX_DEPTH = jsonvalue.MAX_DEPTH // 2 - 1
"""A repeated element is two levels of JSON."""
_BEFORE_MARKUP = re.compile(rb"(?:\xef\xbb\xbf)?\s*")
_OWN_ENTITY = re.compile(rb"&(?!(?:amp|lt|gt|quot|apos);)[^\s#&;<]+;")
_QUALIFIED_NAME = re.compile(r"\s*(?:([\w.-]+):)?([\w.-]+(?:\[[\d,]*\])*)\s*")
_NAMING_ATTRIBUTES = ("type", "arrayType", "base", "binding", "element", "itemType", "message", "ref")
"""Those of SOAP, WSDL and XML Schema whose values have a namespace prefix."""
_FAULT_CODES = (("Fault", "faultcode"), ("Code", "Value"), ("Subcode", "Value"))


class Element:
    __slots__ = ("attributes", "children", "end", "name", "namespace", "start", "tail", "text")

    def __init__(self, namespace: str, name: str, attributes: dict[str, str], start: int) -> None:
        self.namespace, self.name = namespace, name
        self.attributes = attributes
        """By name, which follows its namespace and a space if it has one."""
        self.children: list[Element] = []
        self.text = self.tail = ""
        """Before its first child, and after its own end."""
        self.start = self.end = start
        """Where in the body its two tags start."""


def parse(body: Body) -> Element:
    """The root. Raises ValueError for what is not well-formed, is too deep, or has entities of its own."""
    try:
        return _Parser(body).root()
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(str(error)) from None


class _Parser:
    def __init__(self, body: Body) -> None:
        self._data = body.data
        before = _BEFORE_MARKUP.match(self._data)
        self._skipped = before.end() if before else 0  # templates leave a line before the declaration
        # A recorder stores text as UTF-8, whatever its declaration says.
        self._expat = expat.ParserCreate("utf-8" if body.kind == "text" else None, " ")
        self._open = [Element("", "", {}, 0)]
        self._pieces: list[str] = []
        self._bound: dict[str | None, list[str]] = {}
        self._names: dict[str, tuple[str, str]] = {}

    def root(self) -> Element:
        parser = self._expat
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._pieces.append
        parser.StartNamespaceDeclHandler = lambda prefix, uri: self._bound.setdefault(prefix, []).append(uri or "")
        parser.EndNamespaceDeclHandler = lambda prefix: self._bound[prefix].pop()
        parser.StartDoctypeDeclHandler = self._doctype
        parser.EntityDeclHandler = parser.SkippedEntityHandler = _refuse
        try:
            parser.Parse(self._data[self._skipped :], True)
        finally:
            del self._expat  # its handlers refer to this object, and the cycle would keep the elements alive
        return self._open[0].children[0]

    def _doctype(self, *_: object) -> None:
        """Under a document type, expat drops an unknown entity from an attribute without a word."""
        if _OWN_ENTITY.search(self._data):
            _refuse()

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        if len(self._open) > _MAX_DEPTH:
            raise ValueError("it is nested too deeply")
        if self._pieces:
            self._flush()
        if name not in self._names:
            self._names[name] = name.rpartition(" ")[::2]
        for key, value in attributes.items():
            if key.rpartition(" ")[2] in _NAMING_ATTRIBUTES:
                attributes[key] = self._resolved(value, by_default=key.startswith(SCHEMA_INSTANCE))
        element = Element(*self._names[name], attributes, self._skipped + self._expat.CurrentByteIndex)
        self._open[-1].children.append(element)
        self._open.append(element)

    def _end(self, _: str) -> None:
        if self._pieces:
            self._flush()
        element = self._open.pop()
        element.end = self._skipped + self._expat.CurrentByteIndex
        if (self._open[-1].name, element.name) in _FAULT_CODES:
            element.text = self._resolved(element.text, by_default=True)

    def _flush(self) -> None:
        holder, text = self._open[-1], "".join(self._pieces)
        self._pieces.clear()
        if holder.children:
            holder.children[-1].tail = text
        else:
            holder.text = text

    def _resolved(self, value: str, *, by_default: bool) -> str:
        """`soap:Server` as `{namespace}Server`."""
        found = _QUALIFIED_NAME.fullmatch(value)
        bound = self._bound.get(found[1]) if found and (found[1] or by_default) else None
        return f"{{{bound[-1]}}}{found[2]}" if found and bound and bound[-1] else value


def _refuse(*_: object) -> None:
    raise ValueError("it has entities of its own")
