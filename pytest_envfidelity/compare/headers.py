"""Comparing response headers."""

from __future__ import annotations

from collections.abc import Container, Iterator

from pytest_envfidelity.compare.differences import contrasted, short
from pytest_envfidelity.compare.reading import Reading, Scene, Tally
from pytest_envfidelity.compare.results import Difference, Severity
from pytest_envfidelity.core.body import media_type_of
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.redaction.names import is_credential_header

IGNORED_HEADERS = (
    "age",
    "cf-ray",
    "connection",
    "content-encoding",
    "content-length",
    "date",
    "etag",
    "expires",
    "keep-alive",
    "last-modified",
    "request-id",
    "server-timing",
    "set-cookie",
    "traceparent",
    "transfer-encoding",
    "x-amzn-requestid",
    "x-amzn-trace-id",
    "x-correlation-id",
    "x-request-id",
    "x-response-time",
    "x-runtime",
    "x-trace-id",
)
"""Not compared: no two runs agree on them, or they describe the connection rather than the answer."""

URL_HEADERS = ("location", "content-location", "link")

_SETS = (
    "access-control-allow-headers",
    "access-control-allow-methods",
    "access-control-expose-headers",
    "allow",
    "cache-control",
    "vary",
)


def header_differences(
    reading: Reading, scene: Scene, tally: Tally, settled: Container[object]
) -> Iterator[Difference]:
    """`settled` names the headers that have their verdict already."""
    live, env = _by_name(scene.live.headers), _by_name(scene.env.headers)
    for side, answer in ((live, scene.live), (env, scene.env)):
        if answer.body.content_type and answer.body.kind != "none":
            side.setdefault("content-type", answer.body.content_type)
    for name in live | env:
        if name in settled:
            continue
        ours, theirs, secret = live.get(name), env.get(name), is_credential_header(name)
        if ours is None:
            yield Difference("extra-field", env=short(theirs), header=name, values=(None, theirs))
        elif theirs is None:
            yield Difference("missing-field", live=short(ours), header=name, values=(ours, None))
        # A credential is redacted when it is recorded, so only its presence can be compared.
        elif secret or (name not in URL_HEADERS and _meaning(name, ours) == _meaning(name, theirs)):
            continue
        elif not reading.same_header(scene, name, ours, theirs, tally):
            retyped = name == "content-type" and media_type_of(ours) != media_type_of(theirs)
            severity: Severity = "major" if retyped else "minor"
            yield contrasted(Difference("value", "", short(ours), short(theirs), severity, name, values=(ours, theirs)))


def _by_name(headers: Pairs) -> dict[str, str]:
    joined: dict[str, str] = {}
    for spelled, value in headers:
        name = spelled.lower()
        if name not in IGNORED_HEADERS and not name.startswith(":"):
            joined[name] = f"{joined[name]}, {value.strip()}" if name in joined else value.strip()
    return joined


def _meaning(name: str, value: str) -> object:
    if name in _SETS:
        return {member.strip() for member in value.lower().split(",")}
    return value.lower().replace(" ", "").replace('"', "") if name == "content-type" else value
