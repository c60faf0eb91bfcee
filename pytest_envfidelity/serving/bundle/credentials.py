"""The places in a capture that look as if they hold a credential. Never their values."""

from __future__ import annotations

from collections.abc import Iterator

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.pointer import child
from pytest_envfidelity.core.secrets import REDACTED, is_secret_name
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import Pairs, parse_query
from pytest_envfidelity.recording.model import Exchange

_URL_HEADERS = ("location", "referer")
_PLACE_LENGTH = 200


def credential_places(exchange: Exchange) -> Iterator[str]:
    """Such as `record 4 response /user/token`. Credential headers are not shipped, and so not listed."""
    for side, message in (("request", exchange.call), ("response", exchange.answer)):
        if message is None:
            continue
        places = [*_in_body(message.body)]
        if message is exchange.call:
            places += (f"query {name}" for name in _secret_names(message.query))
        for header in _URL_HEADERS:
            query = (message.header(header) or "").replace("#", "?").partition("?")[2].replace("?", "&")
            places += (f"header {header}, query {name}" for name in _secret_names(parse_query(query)))
        yield from (f"record {exchange.ordinal} {side} {cut(place, _PLACE_LENGTH)}" for place in places)


def _in_body(body: Body) -> Iterator[str]:
    yield from (f"form field {name}" for name in _secret_names(form_fields(body) or ()))
    if body.kind == "json":
        yield from _in_json(body.value, "")


def _in_json(value: Json, pointer: str) -> Iterator[str]:
    members = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, member in members:
        if isinstance(key, str) and is_secret_name(key) and _holds_value(member):
            yield child(pointer, key)  # and no deeper, where a member's name could be the secret
        elif isinstance(member, dict | list):
            yield from _in_json(member, child(pointer, key))


def _secret_names(pairs: Pairs) -> Iterator[str]:
    return (name for name, value in pairs if is_secret_name(name) and _holds_value(value))


def _holds_value(value: Json) -> bool:
    return bool(value) and value is not True and value != REDACTED
