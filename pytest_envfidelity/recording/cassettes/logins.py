"""Filters usually take `Authorization` off the requests, and leave the login's answer. Its token is put back."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from pytest_envfidelity.core.messages import find_header
from pytest_envfidelity.recording.members import text_at
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.placeholders import REDACTED

_BEARER_TOKENS = ("access_token", "accessToken", "jwt")
_TOKENS = (*_BEARER_TOKENS, "token")
"""A plain `token` may go with any scheme, so the header must still show one."""
_LOGIN = re.compile(rb"password|secret|refresh_?token|assertion", re.IGNORECASE)


def with_tokens(exchanges: Sequence[Exchange]) -> Iterator[Exchange]:
    """Each call that was let in gets the latest login's token, which then flows as any other does."""
    were_removed = not any(exchange.credentials for exchange in exchanges)
    login = None
    for exchange in exchanges:
        if _logs_in(exchange):
            login = exchange
        elif login and exchange.answer and exchange.answer.status != 401:
            left = REDACTED if were_removed else find_header(exchange.credentials, "authorization") or ""
            exchange = _signed(exchange, login, left)
        yield exchange


def _logs_in(exchange: Exchange) -> bool:
    call, answer = exchange.call, exchange.answer
    if not (call and answer and call.method == "POST" and answer.status < 300):
        return False
    return bool(
        _LOGIN.search(call.body.data + call.query_string.encode(errors="replace")) and _token(exchange, _TOKENS)
    )


def _signed(exchange: Exchange, login: Exchange, left: str) -> Exchange:
    """`left` is what the filter left of the header."""
    scheme, _, value = left.rpartition(" ")
    token = _token(login, _TOKENS if scheme else _BEARER_TOKENS)
    if value != REDACTED or scheme.lower() == "basic" or not token:
        return exchange
    others = (header for header in exchange.credentials if header[0].lower() != "authorization")
    return replace(exchange, credentials=(*others, ("Authorization", f"{scheme or 'Bearer'} {token}")))


def _token(exchange: Exchange, names: tuple[str, ...]) -> str:
    answered = exchange.answer and exchange.answer.body.value
    return next(filter(None, (text_at(answered, name) for name in names)), "")
