"""What the recorded calls of one tool say about it."""

from __future__ import annotations

from collections.abc import Iterable

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import MULTIPART, form_fields
from pytest_envfidelity.core.messages import METHODS_WITH_BODY, Call
from pytest_envfidelity.manifest.model import BodyFormat

_MOST_TO_LEAST_GENERAL: tuple[BodyFormat, ...] = ("text", "json", "multipart", "form")


def takes_body(method: str, calls: Iterable[Call]) -> bool:
    """By its method, or because a recorded call had one, as a bulk DELETE does."""
    return method in METHODS_WITH_BODY or any(call.body.data or call.body.kind == "unknown" for call in calls)


def body_format(calls: Iterable[Call]) -> BodyFormat:
    used = {_format_of(call.body) for call in calls if call.body.data}
    return next((name for name in _MOST_TO_LEAST_GENERAL if name in used), "json")


def _format_of(body: Body) -> BodyFormat:
    if isinstance(body.value, dict | list):
        return "json"
    if form_fields(body) is None:
        return "text"
    return "multipart" if body.media_type == MULTIPART else "form"
