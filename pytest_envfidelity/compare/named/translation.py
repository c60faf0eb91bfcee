"""A request in the environment's ids, by the specification's rules."""

from __future__ import annotations

from pytest_envfidelity.compare.named.fields import ID_LISTS, IDENTITY_FIELDS, id_text
from pytest_envfidelity.compare.named.ids import Collection, IdMap
from pytest_envfidelity.compare.reading import Tally
from pytest_envfidelity.compare.requests import PAGING_NAMES, to_send, with_form, with_path_values, with_query_values
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.core.urls import decode_segment
from pytest_envfidelity.manifest.model import Tool


def collection_of(call: Call, tool: Tool | None) -> Collection:
    """The live path without a trailing slash and a final parameter."""
    segments = list(map(decode_segment, call.segments))
    if not segments[-1]:
        segments.pop()
    if tool is not None:
        ends_in_value = any(param.index == len(segments) - 1 for param in tool.params)
    else:
        ends_in_value = bool(segments and (segments[-1].isdigit() or UUID.fullmatch(segments[-1])))
    return tuple(segments[:-1] if ends_in_value else segments)


class Translation:
    """The translation of one request."""

    def __init__(self, ids: IdMap, call: Call, tool: Tool | None, tally: Tally) -> None:
        self._ids, self._call, self._tool, self._tally = ids, call, tool, tally

    def call(self) -> Call:
        call, path = self._call, self._path()
        query = with_query_values(call, lambda name, text: text if name.lower() in PAGING_NAMES else self._text(text))
        return to_send(call, path, query, self._body(call.body), call.headers)

    def _path(self) -> str:
        decoded = tuple(map(decode_segment, self._call.segments))
        return with_path_values(self._call, self._tool, lambda index, value: self._parameter(value, decoded, index))

    def _parameter(self, value: str, segments: Collection, index: int) -> str:
        """A parameter that spans segments is one id, or has ids among its segments."""
        whole = self._text(value, segments[:index])
        if whole != value or value != "/".join(segments[index:]) or index == len(segments) - 1:
            return whole
        return "/".join(self._text(segments[at], segments[:at]) for at in range(index, len(segments)))

    def _body(self, body: Body) -> Body:
        if body.kind == "none":
            return body
        if body.kind != "json":
            return with_form(body, lambda _, text: self._text(text))
        value, collection = body.value, collection_of(self._call, self._tool)
        if isinstance(value, dict):
            bulk_names = (*ID_LISTS, *collection[-1:])
            translated: Json = {
                name: self._bulk(member, collection) if name in bulk_names else self._value(member)
                for name, member in value.items()
            }
        else:
            translated = self._bulk(value, collection)
        return body if translated == value else Body.of_json(translated, body.content_type)

    def _bulk(self, items: Json, collection: Collection) -> Json:
        """The items of a bulk write are entities of the call's collection, or their ids."""
        if not isinstance(items, list):
            return self._value(items)
        return [
            {
                name: self._value(member, collection if name in IDENTITY_FIELDS else None)
                for name, member in item.items()
            }
            if isinstance(item, dict)
            else self._value(item, collection)
            for item in items
        ]

    def _value(self, value: Json, collection: Collection | None = None) -> Json:
        if isinstance(value, dict):
            return {name: self._value(member) for name, member in value.items()}
        if isinstance(value, list):
            return [self._value(item) for item in value]
        if isinstance(value, str):
            return self._text(value, collection)
        live = id_text(value)
        env = live and self._ids.resolve(live, collection)
        if not live or not env or env == live or isinstance(self._ids.env_value(env), str):
            return value
        self._tally.translated(live, env)
        return self._ids.env_value(env)

    def _text(self, live: str, collection: Collection | None = None) -> str:
        env = self._ids.resolve(live, collection) or live
        self._tally.translated(live, env)
        return env
