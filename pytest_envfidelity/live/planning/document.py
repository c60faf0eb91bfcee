"""YAML or JSON as a tree that keeps each value's line and spelling.

A YAML loader would turn `no` into false and `007` into 7, so the tree is built from the parser's events instead.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from pytest_envfidelity.core import files, jsonvalue
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import JSON_STRING
from pytest_envfidelity.core.text import cut

MAX_VALUES = 1_000_000
"""Counted with aliases spelled out, so that a few lines cannot stand for a huge request."""
MAX_CHARACTERS = 64 << 20

_LITERAL = re.compile(r"true|false|null|-?(?:0|[1-9][0-9]*)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?")
_JSON_TOKEN = re.compile(JSON_STRING.pattern + r'|[][{}\n]|[^][{}\s,:"]+')
_TEXT_TAGS = ("!", "tag:yaml.org,2002:str")
_QUOTE_IT = "Correct it. Quote text that starts with a sign or holds ': ', and any placeholder inside { } or [ ]."


@dataclass
class Node:
    line: int
    text: str = ""
    """A scalar as it is written."""
    quoted: bool = False
    items: list[Node] | None = None
    members: dict[str, Node] | None = None
    values: int = field(default=1, repr=False)
    characters: int = field(default=0, repr=False)
    depth: int = field(default=0, repr=False)

    @property
    def is_literal(self) -> bool:
        """Whether it is a number, true, false or null, spelled just as JSON does. Any other scalar is text."""
        return not self.quoted and _LITERAL.fullmatch(self.text) is not None

    def plain(self) -> Json:
        """The tree without lines, for the schema. No number is too long for a float."""
        if self.members is not None:
            return {key: member.plain() for key, member in self.members.items()}
        if self.items is not None:
            return [item.plain() for item in self.items]
        return json.loads(self.text, parse_int=_short_integer) if self.is_literal else self.text

    def line_of(self, keys: Sequence[str | int]) -> int:
        node = self
        for key in keys:
            node = (node.items or [])[key] if isinstance(key, int) else (node.members or {})[key]
        return node.line


def _short_integer(text: str) -> float:
    return int(text) if len(text) < 100 else float(text)


def parse_document(text: str, source: Path) -> Node:
    """The one document in `text`."""
    try:
        events = _json_events(text) if _is_json(text, source) else _yaml_events(text, source)
        return _Builder(events, source).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InputError(source, f"line {line}: YAML forbids this control character", "Remove it.") from None


def _is_json(text: str, source: Path) -> bool:
    try:
        files.parse_json(text.encode("utf-8", "surrogatepass"), source)
    except InputError:
        if files.plain_name(source).endswith(".json"):
            raise
        return False
    return True


def _syntax_error(error: yaml.MarkedYAMLError, text: str, source: Path) -> InputError:
    mark = error.problem_mark or error.context_mark
    line = mark.line + 1 if mark else 1
    begun = error.context_mark.line + 1 if error.context_mark else line
    cause = f"{error.problem}" + (f", in what begins on line {begun}" if begun != line else "")
    at_tab = mark is not None and text[mark.index : mark.index + 1] == "\t"
    return InputError(source, f"line {line}: not YAML ({cause})", "Use spaces, not tabs." if at_tab else _QUOTE_IT)


def _yaml_events(text: str, source: Path) -> Iterator[tuple[yaml.Event, int]]:
    line = 1
    try:
        for event in yaml.parse(text, yaml.SafeLoader):
            line = event.start_mark.line + 1 if event.start_mark else line
            yield event, line
    except (ValueError, OverflowError):  # PyYAML lets these out for an escape past Unicode, or an endless version
        raise InputError(source, f"line {line}: not YAML (a number is out of range)", "Correct it.") from None


def _json_events(text: str) -> Iterator[tuple[yaml.Event, int]]:
    """The events of valid JSON, which PyYAML would refuse for its tabs or long keys."""
    line = 1
    for found in _JSON_TOKEN.finditer(text):
        token = found[0]
        if token == "\n":
            line += 1
        elif token in ("{", "["):
            yield (yaml.MappingStartEvent if token == "{" else yaml.SequenceStartEvent)(None, None, True), line
        elif token in ("}", "]"):
            yield yaml.CollectionEndEvent(), line
        elif token.startswith('"'):
            yield yaml.ScalarEvent(None, None, (False, True), json.loads(token), style='"'), line
        else:
            yield yaml.ScalarEvent(None, None, (True, False), token), line


class _Builder:
    def __init__(self, events: Iterator[tuple[yaml.Event, int]], source: Path) -> None:
        self._events = (pair for pair in events if isinstance(pair[0], yaml.NodeEvent | yaml.CollectionEndEvent))
        self._source = source
        self._anchors: dict[str, Node] = {}

    def document(self) -> Node:
        documents = [node for node in self._children(0) if not _is_blank(node)]
        if not documents:
            raise InputError(self._source, "the file holds no plan", "Write a list of requests under `steps:`.")
        if len(documents) > 1:
            raise self._error(documents[1].line, "a second document starts", "Give each plan a file of its own.")
        return documents[0]

    def _children(self, depth: int) -> Iterator[Node]:
        for event, line in self._events:
            if not isinstance(event, yaml.NodeEvent):
                return
            yield self._node(event, line, depth)

    def _node(self, event: yaml.NodeEvent, line: int, depth: int) -> Node:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise self._error(line, f"no anchor &{event.anchor} ends before this", "Define it, or quote the text.")
            return self._anchors[event.anchor]
        tag = getattr(event, "tag", None)
        if tag is not None and tag not in _TEXT_TAGS:
            raise self._error(line, f"the tag {cut(tag, 60)} is not read", "Remove it, or quote the text.")
        if isinstance(event, yaml.ScalarEvent):
            # YAML spells a character beyond U+FFFF with one escape, JSON with two.
            text = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
            node = Node(line, text, quoted=bool(event.style or tag), characters=len(text))
        else:
            node = self._collection(event, line, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, event: yaml.NodeEvent, line: int, depth: int) -> Node:
        children = list(self._children(depth + 1)) if depth < jsonvalue.MAX_DEPTH else None
        node = Node(line, depth=1 + max((child.depth for child in children or ()), default=0))
        if children is None or node.depth > jsonvalue.MAX_DEPTH:
            raise self._error(line, f"nested past the limit of {jsonvalue.MAX_DEPTH} levels", "Flatten it.")
        node.values += sum(child.values for child in children)
        node.characters = sum(child.characters for child in children)
        if node.values > MAX_VALUES or node.characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS >> 20} MiB"
            raise self._error(line, f"this stands for more than the limit of {limits}", "Split the plan.")
        if isinstance(event, yaml.SequenceStartEvent):
            node.items = [self._given(item, "an item") for item in children]
        elif getattr(event, "flow_style", False) and len(children) == 2 and _is_blank(children[1]) and children[0].text:
            # To YAML an unquoted {order} is a mapping with one empty member.
            return Node(line, f"{{{children[0].text}}}", quoted=True, characters=node.characters)
        else:
            node.members = self._members(children)
        return node

    def _members(self, children: list[Node]) -> dict[str, Node]:
        own: dict[str, Node] = {}
        merged: dict[str, Node] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if key.items is not None or key.members is not None:
                raise self._error(key.line, "a name must be text", _QUOTE_IT)
            if key.text == "<<" and not key.quoted:
                for other in value.items or [value]:
                    if other.members is None:
                        raise self._error(key.line, "only a mapping can be merged", "Put an alias of one after <<.")
                    merged = other.members | merged
            elif key.text in own:
                remedy = "Keep one. To send a name twice in a query or form, give it a list."
                raise self._error(key.line, f"{cut(key.text, 60)!r} is given twice", remedy)
            else:
                own[key.text] = self._given(value, repr(cut(key.text, 60)))
                if value.line > key.line and (value.items or value.members):  # a block starts below its name
                    own[key.text] = replace(value, line=key.line)
        return merged | own

    def _given(self, node: Node, what: str) -> Node:
        if _is_blank(node):
            remedy = "Write null or '', and quote text that holds a comma or starts with #."
            raise self._error(node.line, f"{what} has no value", remedy)
        return node

    def _error(self, line: int, cause: str, remedy: str) -> InputError:
        return InputError(self._source, f"line {line}: {cause}", remedy)


def _is_blank(node: Node) -> bool:
    return not (node.text or node.quoted) and node.items is None and node.members is None
