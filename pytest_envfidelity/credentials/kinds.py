"""What a name says about the part that its value plays in a login."""

from __future__ import annotations

import re
from functools import lru_cache

from pytest_envfidelity.redaction.names import Rank, describes, rank_of

SHORTEST_TOKEN = 8
"""A shorter value may as well be an everyday word."""

_PASSWORD = re.compile(r"pass(?:word|wd|phrase|code|wort)|^(?:pass|pwd?|pin|t?otp)$|secret")
_CSRF = re.compile(r"[cx]srf|authenticity|requestverification|forgery|nonce|(?<!bread)crumb|^formkey$")
# Narrower than the names that reports mask: a plain `token` or `key` is as often a page or the thing asked for.
_TOKEN = re.compile(r"(?:access|refresh|auth|api|private|oauth|bearer|session|id)token|apikey|jwt")
_SESSION = re.compile(r"sess|sid$|auth|token|jwt|remember|log(?:in|ged)|user|identity|access|refresh")
_SESSION_MEMBER = re.compile(r"session(?:id|key)?|sid|auth(?:key)?|(?:user|login)?token|ticket")
_RANDOM = re.compile(r"(?=\D*\d)(?=[^A-Za-z]*[A-Za-z])[\w.~+/=%:|-]{16,}")


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    """`apiKey` is `API-Key`, and `user[password]` is `password`."""
    return re.sub(r"[\W_]+", "", name.rpartition("[")[2]).casefold()


@lru_cache(maxsize=4096)
def is_password(name: str) -> bool:
    """What a caller knows before any answer."""
    return bool(_PASSWORD.search(folded(name)))


@lru_cache(maxsize=4096)
def is_csrf(name: str) -> bool:
    """It shows that a request comes from the application's own page, and says nothing of who calls."""
    return bool(_CSRF.search(folded(name)))


def is_token(name: str) -> bool:
    """A member or query value that logs its sender in, whatever its value looks like."""
    return bool(_TOKEN.fullmatch(folded(name)))


def names_session(name: str) -> bool:
    """Where SOAP, JSON-RPC and older APIs send back what a login gave. Without a login, it may be any data."""
    return bool(_SESSION_MEMBER.fullmatch(folded(name)))


def is_query_login(name: str) -> bool:
    return is_token(name) or folded(name) == "clientsecret"


def is_session_cookie(name: str) -> bool:
    return bool(_SESSION.search(folded(name))) and not is_csrf(name)


@lru_cache(maxsize=4096)
def is_credential(name: str) -> bool:
    return rank_of(name) in (Rank.LIKELY, Rank.SURE) or (is_csrf(name) and not describes(name))


@lru_cache(maxsize=4096)
def may_be_credential(name: str) -> bool:
    """Also `key`, `code` and `signature`, which are as often data."""
    return is_credential(name) or rank_of(name) in (Rank.FAINT, Rank.MAYBE)


def looks_random(value: str) -> bool:
    return bool(_RANDOM.fullmatch(value))
