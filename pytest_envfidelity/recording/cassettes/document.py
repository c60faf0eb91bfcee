"""A cassette's YAML as plain data, built from the parser's events so that no tag can run code."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import MAX_DOCUMENT_DEPTH, Json, as_text
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.recording.cassettes.interaction import Instance, bytes_of, text_of
from pytest_envfidelity.recording.har.bodies import decode_base64
from pytest_envfidelity.recording.members import items_at

MAX_ALIASED_BYTES = 64 << 20
"""How much the aliases of a small file may stand for. A large one may repeat itself `_REPEATS` times."""

_REPEATS = 10
_BYTES_OF_A_VALUE = 16
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}
_NUMBER = re.compile(r"(?:0|-?[1-9][0-9]{0,17})(\.[0-9]{1,17})?")
_BINARY_TAGS = ("tag:yaml.org,2002:binary", "!binary")
_PYTHON_OBJECT = "tag:yaml.org,2002:python/object"
_CALLS = ("interactions", "http_interactions", "request", "response")
_TOO_DEEP = f"the YAML is nested past the limit of {MAX_DOCUMENT_DEPTH} levels"
_SLIPS = (
    (rb"(?m)^<{7} ", "Resolve the merge conflict in it."),
    (rb"\A```", "Remove the Markdown fence around it."),
    (rb"(?m)^\t", "Indent with spaces, not tabs."),
    (rb"(?m)^[ -]*+[\w-]++:\xc2\xa0", "Replace the no-break space after a colon with a space."),
)
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # PyYAML may have been built without libyaml


class _Anchored(NamedTuple):
    value: Json
    size: int
    height: int


def parse_yaml(text: bytes, source: Path) -> Json:
    """The one document in UTF-8 `text`. It is JSON, but for `bytes` where the file has binary data."""
    try:
        try:
            return _Builder(yaml.parse(text, _LOADER), len(text), source).document()
        except yaml.scanner.ScannerError as error:
            if "Unicode character escape" not in str(error.problem):
                raise
        # Python 2 spelled an emoji as two surrogates, which only the slow parser takes.
        return _Builder(_with_surrogates_joined(yaml.parse(text, yaml.SafeLoader)), len(text), source).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(error, text, source) from None
    except yaml.reader.ReaderError as error:
        line = text.count(b"\n", 0, error.position) + 1
        cause = f"not UTF-8 text, or a control character that YAML forbids (line {line})"
        raise InputError(source, cause, "Save it as UTF-8, or record it again.") from None
    except (ValueError, OverflowError):  # PyYAML lets these out for an escape past Unicode
        raise InputError(source, "not YAML (an escape is out of range)", "Record it again.") from None


def _with_surrogates_joined(events: Iterator[Any]) -> Iterator[Any]:
    for event in events:
        if type(event) is yaml.ScalarEvent:
            event.value = event.value.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")
        yield event


def _syntax_error(error: yaml.MarkedYAMLError, text: bytes, source: Path) -> InputError:
    mark = error.problem_mark or error.context_mark
    where = f"line {mark.line + 1 if mark else 1}"
    if "nesting depth" in str(error.problem):  # libyaml reads ahead, and has a limit of its own
        return InputError(source, f"{where}: {_TOO_DEEP}", "Name another file.")
    if "end of stream" in str(error.problem):
        return InputError(source, f"the YAML is cut short ({where})", "Record or copy the file again.")
    remedy = next((remedy for slip, remedy in _SLIPS if re.search(slip, text)), "Correct it, or record it again.")
    return InputError(source, f"not YAML ({error.problem} at {where})", remedy)


class _Builder:
    def __init__(self, events: Iterator[Any], length: int, source: Path) -> None:
        self._events, self._source = events, source
        self._anchors: dict[str, _Anchored] = {}
        self._limit = max(MAX_ALIASED_BYTES, _REPEATS * length)
        self._size = self._aliased = self._deepest = 0
        """So far: the document with its aliases spelled out, their share of that, and its lowest level."""

    def document(self) -> Json:
        found = None
        for event in self._events:
            if isinstance(event, yaml.NodeEvent) and (value := self._value(event, 0)) is not None:
                if found is not None:
                    raise self._error(event, "a second YAML document starts", "Give each a file of its own.")
                found = value
        return found

    def _value(self, event: Any, depth: int) -> Json:
        if event.anchor is None:
            return self._written(event, depth)
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        self._anchors[event.anchor] = _Anchored(None, 0, 0)  # for a Python object that refers to itself
        size, deepest, self._deepest = self._size, self._deepest, depth
        value = self._written(event, depth)
        self._anchors[event.anchor] = _Anchored(value, self._size - size, self._deepest - depth)
        self._deepest = max(self._deepest, deepest)
        return value

    def _alias(self, event: Any, depth: int) -> Json:
        if event.anchor not in self._anchors:
            raise self._error(event, f"the alias *{cut(event.anchor, 40)} has no anchor", "Record it again.")
        value, size, height = self._anchors[event.anchor]
        self._size += size
        self._aliased += size
        if self._aliased > self._limit:
            cause = f"the aliases stand for more than the limit of {self._limit >> 20} MiB"
            raise self._error(event, cause, "Split or trim it.")
        self._reach(depth + height, event)
        return value

    def _written(self, event: Any, depth: int) -> Json:
        if type(event) is yaml.ScalarEvent:
            self._size += _BYTES_OF_A_VALUE + len(event.value)
            if event.tag in _BINARY_TAGS:
                return self._binary(event)
            return _plain(event.value) if event.tag is None and not event.style else event.value
        self._size += _BYTES_OF_A_VALUE
        self._reach(depth + 1, event)
        children = []
        for child in self._events:
            if isinstance(child, yaml.CollectionEndEvent):
                break
            children.append(self._value(child, depth + 1))
        value = children if type(event) is yaml.SequenceStartEvent else self._mapping(children, event)
        return _without_class(value, event.tag) if event.tag else value

    def _mapping(self, children: list[Json], event: Any) -> dict[str, Json]:
        members: dict[str, Json] = {}
        merged: dict[str, Json] = {}
        for key, value in zip(children[::2], children[1::2], strict=True):
            if key == "<<":
                for other in reversed(value) if isinstance(value, list) else [value]:
                    merged |= other if isinstance(other, dict) else {}
            elif not isinstance(key, (list, dict)):
                name = text_of(key)
                if name in members and name in _CALLS:  # as after a merge. The later one would hide the other
                    raise self._error(event, f"this mapping has {cut(name, 60)!r} twice", "Keep one.")
                members[name] = value
        return merged | members if merged else members

    def _binary(self, event: Any) -> bytes:
        # Ruby pads each line of its own.
        pieces = [decode_base64(piece) for piece in re.split(r"(?<==)\s+", event.value)]
        if None in pieces:
            raise self._error(event, "this binary value is damaged or cut short", "Record or copy the file again.")
        return b"".join(filter(None, pieces))

    def _reach(self, depth: int, event: Any) -> None:
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DOCUMENT_DEPTH:
            raise self._error(event, _TOO_DEEP, "Name another file.")

    def _error(self, event: Any, cause: str, remedy: str) -> InputError:
        return InputError(self._source, f"line {event.start_mark.line + 1}: {cause}", remedy)


def _plain(text: str) -> Json:
    """Text, unless JSON spells it just so. A YAML loader would turn `no` into false, and `1.10` into 1.1."""
    if text in _WORDS:
        return _WORDS[text]
    found = _NUMBER.fullmatch(text)
    number = (float if found[1] else int)(text) if found else None
    return number if found and as_text(number) == text else text


def _without_class(value: Json, tag: str) -> Json:
    """The data in an object that was dumped as it stood, such as an upload's BytesIO or a subclass of `str`."""
    if tag.startswith("!ruby/string") and isinstance(value, dict):
        return value.get("str")
    if not tag.startswith(_PYTHON_OBJECT):
        return value
    members = value if isinstance(value, dict) else {"args": value}
    arguments, state = items_at(members, "args"), items_at(members, "state")
    if tag.endswith(("BytesIO", "StringIO")) and state:
        return state[0]
    if tag.endswith("bytearray") and arguments[1:] == ["latin-1"]:
        return text_of(arguments[0]).encode("latin-1", "replace")
    if tag.endswith(".iter") and len(arguments) == 1 and isinstance(arguments[0], list):
        return b"".join(bytes_of(chunk) or b"" for chunk in arguments[0])
    if tag.endswith("OrderedDict") and len(arguments) == 1 and isinstance(arguments[0], list):
        return {text_of(pair[0]): pair[1] for pair in arguments[0] if isinstance(pair, list) and len(pair) == 2}
    if len(arguments) == 1:
        return arguments[0]
    return members["dictitems"] if "dictitems" in members else Instance(members)
