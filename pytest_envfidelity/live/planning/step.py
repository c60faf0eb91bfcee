"""One step of a plan: the call that it spells, and the values that it saves from the answer."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.body import NO_BODY, Body, media_type_of
from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.core.forms import URLENCODED, form_body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, find_header
from pytest_envfidelity.core.patterns import NOT_IN_HEADER
from pytest_envfidelity.core.urls import Pairs, encode_query, encode_segment, quote_raw
from pytest_envfidelity.live.planning.template import Template
from pytest_envfidelity.recording.origin import is_json_type
from pytest_envfidelity.redaction.names import without_credentials

Fields: TypeAlias = tuple[tuple[Template, Template], ...]
JsonText: TypeAlias = tuple[str | Template, ...]
"""A JSON document in pieces: punctuation and literals as they are written, and a template for each string."""

_LINK = re.compile(r"(?:(?:https?:)?//[^/?#]*)?(?P<path>[^?#]*)\??(?P<query>[^#]*)", re.IGNORECASE)


@dataclass(frozen=True)
class PlanStep:
    line: int
    name: str | None
    method: str
    path: Template
    query_string: Template
    """What follows a `?` in the path."""
    query: Fields
    headers: Fields
    json: JsonText | None
    form: Fields | None
    body: Template | None
    save: Pairs
    """Each name, and the JSON pointer or `header:Name` of its value."""
    needs: tuple[str, ...]
    """The saved values that the request holds."""
    jar: int = 0
    """Steps with one number share their cookies."""

    def call(self, values: Mapping[str, Json]) -> AuthoredCall:
        """The request with `values` put in. Raises Refused if one is missing or cannot stand in its place."""
        for name in self.needs:
            if name not in values:
                raise Refused(f"no value was saved for {{{name}}}")
        headers = tuple((name, value.strip()) for name, value in _filled(self.headers, values))
        for name, value in headers:
            if NOT_IN_HEADER.search(value):
                raise Refused(f"the value for the header {name} holds a line break or control character")
        body = self._body(values, find_header(headers, "content-type"))
        path, query_string = self._target(values)
        query_string = "&".join(filter(None, (query_string, encode_query(_filled(self.query, values)))))
        shown = without_credentials(headers)
        return AuthoredCall(self.method, path, query_string, body, shown, own_headers=headers, jar=self.jar)

    def marked_path(self, mark: str) -> str:
        """The quoted path with `mark` for each placeholder."""
        return self.path.fill(dict.fromkeys((slot.name for slot in self.path.slots), mark), literal=_quote_written)

    def saved_from(self, answer: Answer) -> dict[str, Json]:
        """Those of its values that the answer holds."""
        found = {name: _find(answer, place) for name, place in self.save}
        return {name: value for name, value in found.items() if value is not None}

    def _target(self, values: Mapping[str, Json]) -> tuple[str, str]:
        if self.path.only_slot and (link := _LINK.match(self.path.fill(values))):
            # A saved link gives its path and query. Its host is dropped: calls go only to the server that was named.
            return "/" + _quote_written(link["path"].removeprefix("/")), _quote_written(link["query"])
        return (
            self.path.fill(values, encode_segment, _quote_written),
            self.query_string.fill(values, encode_segment, _quote_written),
        )

    def _body(self, values: Mapping[str, Json], content_type: str | None) -> Body:
        if self.json is not None:
            text = "".join(piece if isinstance(piece, str) else _json_value(piece, values) for piece in self.json)
            return Body(text, content_type or "application/json")
        if self.form is not None:
            return Body(form_body(_filled(self.form, values)).data, content_type or URLENCODED)
        if self.body is not None:
            return Body(self.body.fill(values, _quoting_for(media_type_of(content_type))), content_type)
        return NO_BODY


def _filled(fields: Fields, values: Mapping[str, Json]) -> Pairs:
    return tuple((name.fill(values), value.fill(values)) for name, value in fields)


def _json_value(template: Template, values: Mapping[str, Json]) -> str:
    """A placeholder on its own keeps the saved value's type."""
    slot = template.only_slot
    return jsonvalue.dumps_text(values[slot.name] if slot and not slot.as_text else template.fill(values))


def _quote_written(text: str) -> str:
    return quote_raw(text, "/?:@!$&'()*+,;=[]")


def _quoting_for(media_type: str | None) -> Callable[[str], str]:
    if is_json_type(media_type):
        return lambda text: jsonvalue.dumps_text(text)[1:-1]
    return encode_segment if media_type == URLENCODED else str


def _find(answer: Answer, place: str) -> Json:
    if place.startswith("header:"):
        return answer.header(place.removeprefix("header:").strip())
    return pointer.resolve(answer.body.value, place)
