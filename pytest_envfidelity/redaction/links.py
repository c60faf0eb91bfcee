"""A link that logs in whoever follows it. Its token needs no telling name: the answer gives it away."""

from __future__ import annotations

import re

from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.patterns import UUID
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.redaction.judging import looks_random

_SESSION = re.compile(r"(?im)^([\w.-]*(?:sess|sid|auth|token|jwt)[\w.-]*)=[^;\s]")
_CSRF = re.compile(r"(?i)[cx]srf")
_LOGIN_PAGE = re.compile(r"(?i)log[_-]?[io]n|sign[_-]?in|authorize|sessions?/new")
_SHORTEST = 16


def login_token(call: Call, credentials: Pairs, answer: Answer) -> str | None:
    """As in `GET /m/85c49b4b…`, answered by a new session and a redirect.

    An entity's page may start a session too, but shows the entity, leads to it, or asks for a login.
    """
    token = call.path.rstrip("/").rpartition("/")[2]
    if call.method != "GET" or answer.status >= 400 or not (looks_random(token, _SHORTEST) or UUID.fullmatch(token)):
        return None
    target = answer.header("location") or ""
    if token in target or token.encode() in answer.body.data or _LOGIN_PAGE.search(target):
        return None
    given = "\n".join(value for name, value in answer.headers if name.lower() == "set-cookie")
    sessions = [name for name in _SESSION.findall(given) if not _CSRF.search(name)]
    sent = "; ".join(value for name, value in call.headers + credentials if name.lower() == "cookie")
    is_new = any(f"{name}=" not in sent for name in sessions)
    # Some applications renew the session with every answer, so a renewed one needs more to go by.
    is_renewed = bool(sessions) and not UUID.fullmatch(token)
    return token if target and (is_new or is_renewed) else None
