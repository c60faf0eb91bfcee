"""What an API's answer looks like, and which origin gave the most of them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.recording.model import Exchange

_PLAIN_TYPES = ("text/plain", "text/markdown")
_HIJACKING_GUARD = b")]}'"


def is_json_type(media_type: str | None) -> bool:
    name = media_type or ""
    return name == "application/json" or (name.startswith("application/") and name.endswith("+json"))


def is_json_like(body: Body) -> bool:
    """Whether an API, rather than a web page, is likely to have sent it: by its label, or failing that its content."""
    if is_json_type(body.media_type) or body.media_type in _PLAIN_TYPES:
        return True
    start = body.data[:64].lstrip()
    return start.startswith(_HIJACKING_GUARD) or (start.startswith((b"{", b"[")) and body.kind == "json")


def primary_origin(exchanges: Sequence[Exchange]) -> str:
    """The origin with the most JSON-like answers, then the most records, then the first by name."""
    records = Counter([exchange.origin for exchange in exchanges if exchange.origin])
    if len(records) < 2:
        return next(iter(records), "")
    json_like = Counter(
        exchange.origin for exchange in exchanges if exchange.answer and is_json_like(exchange.answer.body)
    )
    return min(records, key=lambda origin: (-json_like[origin], -records[origin], origin))
