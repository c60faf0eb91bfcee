"""The path under which an application was mounted when it was recorded."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.urls import quote_raw
from pytest_envfidelity.recording.model import Exchange, Recording

STRIP_PREFIX = "--env-strip-prefix"


def parse_prefixes(given: Iterable[str]) -> list[str]:
    """As paths spell them, the longest first."""
    prefixes = []
    for text in given:
        path = text.strip().strip("\"'").strip("/")
        if not path or "://" in path or "?" in path:
            raise InputError(STRIP_PREFIX, "a value is not the start of a path", "Give one such as /shop.")
        prefixes.append("/" + quote_raw(path, "/!$&'()*+,;=:@"))
    return sorted(prefixes, key=len, reverse=True)


def prefix_of(path: str, prefixes: Iterable[str]) -> str:
    """The first that is whole segments of `path`, or nothing."""
    return next((prefix for prefix in prefixes if f"{path}/".startswith(f"{prefix}/")), "")


def has_prefix(recording: Recording) -> bool:
    """Whether one was stripped from a call to the application. A call without an answer does not show it."""
    return any(answer.facts.prefix for _, _, answer in recording.answered) or not recording.answered


def without_prefixes(recording: Recording, prefixes: list[str]) -> Recording:
    """Answers stay as they are, and state the prefix that their links have."""

    def stripped(exchange: Exchange) -> Exchange:
        call, answer = exchange.call, exchange.answer
        if not (call and (prefix := prefix_of(call.path, prefixes))):
            return exchange
        answer = answer and replace(answer, facts=replace(answer.facts, prefix=prefix))
        return replace(exchange, call=replace(call, path=call.path.removeprefix(prefix) or "/"), answer=answer)

    return replace(recording, exchanges=tuple(map(stripped, recording.exchanges)))
