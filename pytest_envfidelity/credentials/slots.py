"""The places of a request's path, query and body at which a credential may stand."""

from __future__ import annotations

import html
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Literal, NamedTuple, TypeAlias
from urllib.parse import quote, unquote_plus

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields, with_form_values
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.patterns import GRAPHQL_ARGUMENT
from pytest_envfidelity.credentials.kinds import is_credential, looks_random, may_be_credential
from pytest_envfidelity.redaction.placeholders import PLACEHOLDER, REDACTED, is_placeholder, stood_for_number

Part: TypeAlias = Literal["path", "query", "body", "header", "cookie"]


class Slot(NamedTuple):
    """It stays the same when a request's ids are translated."""

    part: Part
    name: str
    which: int | str = 0
    """Among whole values of this name, its number. Inside a longer text, the recorded value itself."""


Change: TypeAlias = Callable[[Slot, str], str]

_NAMED_INSIDE = re.compile(r"""(?<![\w.-])([\w.-]++)(?:\\?["']?\s*+[:=]\s*+\\?["']|>)([\w.~+/=-]{6,}+)""")
_NAME_BEFORE = re.compile(r"""(?:<(?:\w+:)?([\w.-]+)[^<>]*>|(?<![\w.-])([\w.-]++)\W*)\Z""")
_QUOTED = re.compile(r'"([^"]*)"')
_ELEMENT_TEXT = re.compile(r">([^<>]++)</")
_LOOK_BACK = 200


def slots_of(call: Call) -> list[tuple[Slot, str]]:
    """Each slot with its decoded value."""
    found: list[tuple[Slot, str]] = []

    def note(slot: Slot, value: str) -> str:
        found.append((slot, value))
        return value

    with_slots(call, note)
    return found


def texts_of(call: Call) -> set[str]:
    """The texts of its query and of a form, JSON, GraphQL or XML body. A login's user is among them."""
    body, fields = call.body, form_fields(call.body)
    texts = {value for _, value in (*call.query, *(fields or ()))}
    if body.kind == "json":
        texts |= jsonvalue.texts_in(body.value)
        return texts.union(_QUOTED.findall(_graphql_text(body.value)))
    if body.kind == "text" and fields is None:
        texts.update(html.unescape(text).strip() for text in _ELEMENT_TEXT.findall(body.value))
        texts.update(_QUOTED.findall(body.value))
    return texts


def _graphql_text(value: Json) -> str:
    text = value.get("query") if isinstance(value, dict) else None
    return text if isinstance(text, str) else ""


def _secret_arguments(value: Json) -> dict[str, str]:
    """In `login(password: $p)`, the variable `p` goes by the name `password`."""
    pairs = GRAPHQL_ARGUMENT.findall(_graphql_text(value))
    return {variable: name for name, variable in pairs if is_credential(name) and not is_credential(variable)}


def with_slots(call: Call, change: Change) -> Call:
    """`call` after `change` had each slot and its decoded value. What it does not change keeps its spelling."""
    path = _Filler("path", change).inside(call.path) if REDACTED in call.path else call.path
    query = _Filler("query", change).query(call.query_string) if call.query_string else ""
    body = _Filler("body", change).body(call.body) if call.body.kind != "none" else call.body
    if path == call.path and query == call.query_string and body is call.body:
        return call
    return replace(call, path=path, query_string=query, body=body)


class _Filler:
    def __init__(self, part: Part, change: Change) -> None:
        self._part, self._change = part, change
        self._counts: dict[str, int] = {}
        self._arguments: dict[str, str] = {}

    def query(self, query_string: str) -> str:
        pairs = query_string.split("&")
        for at, pair in enumerate(pairs):
            name, _, spelled = pair.partition("=")
            value = unquote_plus(spelled)
            if (new := self._text(unquote_plus(name), value)) != value:
                pairs[at] = f"{name}={_quoted(new)}"
        return "&".join(pairs)

    def body(self, body: Body) -> Body:
        if body.kind == "json":
            self._arguments = _secret_arguments(body.value)
            value = self._json("", body.value)
            return body if value is body.value else Body.of_json(value, body.content_type)
        if (fields := form_fields(body)) is not None:
            values = [self._text(name, value, in_form=True) for name, value in fields]
            return body if values == [value for _, value in fields] else with_form_values(body, values)
        if body.kind == "text" and (text := self.inside(body.value)) != body.value:
            return Body(text, body.content_type)
        return body

    def inside(self, text: str, holder: str = "") -> str:
        """The credentials in a link, in XML, in GraphQL or in JSON that is itself a string."""

        def redacted(found: re.Match[str]) -> str:
            before = text[max(found.start() - _LOOK_BACK, 0) : found.start()]
            name = _NAME_BEFORE.search(before)
            slot = Slot(self._part, name[1] or name[2] if name else holder, found[0])
            return _escaped(self._change(slot, found[0]), before)

        def named(found: re.Match[str]) -> str:
            name, value = found.groups()
            if REDACTED in value or not _is_slot(name, value):
                return found[0]
            before = found[0].removesuffix(value)
            return before + _escaped(self._change(Slot(self._part, name, value), value), before)

        text = _NAMED_INSIDE.sub(named, text)
        return PLACEHOLDER.sub(redacted, text) if REDACTED in text else text

    def _json(self, name: str, value: Json) -> Json:
        """The very same object if nothing in it changes."""
        if type(value) is str:
            new = self._text(name, value)
            return value if new == value else int(new) if stood_for_number(value) and new.isdecimal() else new
        if isinstance(value, dict):
            names = self._arguments if name == "variables" else {}
            members = {key: self._json(names.get(key) or key, member) for key, member in value.items()}
            return value if all(members[key] is member for key, member in value.items()) else members
        if isinstance(value, list):
            items = [self._json(name, item) for item in value]
            return value if all(new is old for new, old in zip(items, value, strict=True)) else items
        return value

    def _text(self, name: str, value: str, *, in_form: bool = False) -> str:
        count = self._counts[name] = self._counts.get(name, -1) + 1
        if is_placeholder(value):
            return self._change(Slot(self._part, name, count), value)
        if REDACTED in value or (name == "query" and '"' in value):
            return self.inside(value, name)
        if value and (_is_slot(name, value) or (in_form and looks_random(value))):  # a page's hidden field
            return self._change(Slot(self._part, name, count), value)
        return value


def _is_slot(name: str, value: str) -> bool:
    return may_be_credential(name) and (is_credential(name) or looks_random(value))


def _escaped(value: str, before: str) -> str:
    """As the text that ends in `before` needs it."""
    if before.endswith(">"):
        return html.escape(value, quote=False)
    if before.endswith('"'):
        return jsonvalue.dumps_text(value)[1:-1]
    return _quoted(value) if before.endswith(("=", "/")) else value


def _quoted(value: str) -> str:
    return quote(value, safe="", errors="surrogatepass")
