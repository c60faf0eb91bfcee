"""Which headers may be sent, and those that the user adds."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.errors import InputError, Refused
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.patterns import NOT_IN_HEADER
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.core.variables import filled
from pytest_envfidelity.redaction.names import is_credential_header
from pytest_envfidelity.redaction.placeholders import is_placeholder

_OPTION = "--env-send-header"
_NAME = re.compile(r"[-!#$%&'*+.^_`|~0-9A-Za-z]+")
# These describe one connection or one framing of the body, so whoever sends the message sets them anew.
PER_HOP = frozenset(
    {"connection", "content-length", "expect", "http2-settings", "keep-alive", "proxy-connection", "te", "trailer"}
    | {"transfer-encoding", "upgrade"}
)


def repeatable(headers: Pairs) -> Pairs:
    """The recorded headers that may be sent again: well-formed, no credential, and not tied to one connection."""
    return tuple(
        (name, value.strip())
        for name, value in headers
        if _is_sendable(name, value) and not is_credential_header(name) and not is_placeholder(value)
    )


def authored(call: Call) -> Pairs:
    """The headers that the user wrote for this very call, credentials included."""
    own = call.own_headers if isinstance(call, AuthoredCall) else ()
    for name, value in own:
        if not _is_sendable(name, value) and name.lower() not in PER_HOP:
            raise Refused(f"the header {name!r} has a character that HTTP does not allow")
    return tuple((name, value.strip()) for name, value in own if _is_sendable(name, value))


def _is_sendable(name: str, value: str) -> bool:
    return bool(_NAME.fullmatch(name)) and not NOT_IN_HEADER.search(value) and name.lower() not in PER_HOP


def encoded(headers: Iterable[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("utf-8", "replace")) for name, value in headers]


def overridden(headers: Iterable[tuple[str, str]], overrides: Pairs) -> Pairs:
    """`headers`, with `overrides` in place of those of the same names."""
    names = {name.lower() for name, _ in overrides}
    return (*((name, value) for name, value in headers if name.lower() not in names), *overrides)


def parse_send_headers(given: Iterable[str]) -> Pairs:
    """`Name: value` lines, with `${VARIABLE}` filled in. No error repeats a value."""
    return tuple(_parse(line) for line in given)


def _parse(line: str) -> tuple[str, str]:
    name, colon, template = line.partition(":")
    name = name.strip()
    if not colon or not _NAME.fullmatch(name):
        raise InputError(_OPTION, "a value is not a header", "Write 'Name: value', or 'Name: ${VARIABLE}'.")
    if name.lower() in ("content-length", "transfer-encoding"):
        raise InputError(_OPTION, f"{name} is set for each call", "Leave it out.")
    value = filled(template, _OPTION).strip()
    if NOT_IN_HEADER.search(value):
        raise InputError(_OPTION, f"the value of {name} holds a line break or control character", "Remove it.")
    return name, value
