"""Which calls of a probe log in, and which send a wrong credential on purpose."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence

from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.cookies import set_cookies
from pytest_envfidelity.credentials.uses import Turn, Use
from pytest_envfidelity.redaction.placeholders import REDACTED, is_placeholder

_LOGIN_PATH = re.compile(
    r"(?:log[-_]?[io]n|sign[-_]?in|(?<![a-z])(?:o?auth(?:enticate)?|tokens?|sessions?))(?:\.\w+)?/?$", re.IGNORECASE
)
_SIGN_UP_PATH = re.compile(r"regist|sign[-_]?up|/(?:join|users|accounts)/?$", re.IGNORECASE)
_NEW_PASSWORD = re.compile(r"new|confirm|repeat|again|[12]$")
_PASSWORD_FIELD = re.compile(r"""<input[^<>]*type=["']?password""", re.IGNORECASE)
_LOGIN_METHODS = ("GET", "POST")
_DENIED = (401, 403)


def mark_logins(turns: Sequence[Turn]) -> None:
    """Sets `Turn.logs_in`, `Turn.tries_to_log_in` and `Use.is_wrong`."""
    _mark_hidden_basic(turns)
    without_basic = (turn for turn in turns if not any(use.is_basic for use in turn.uses))
    relied_on = {use.giver for turn in without_basic for use in turn.uses if use.giver and tells_who_calls(use)}
    for turn in turns:
        turn.logs_in = bool(turn.uses) and _logs_in(turn, turn in relied_on)
    paths = {turn.call.path for turn in turns if turn.logs_in}
    for turn in turns:
        if turn.uses and not turn.logs_in and login_secrets(turn):
            is_there = turn.call.path in paths or _is_at_login(turn)
            turn.tries_to_log_in = is_there and not signs_up(turn)
        turn.tries_to_log_in |= turn.logs_in
    _mark_wrong_passwords(turns)
    _mark_wrong_tokens(turns)


def login_secrets(turn: Turn) -> list[Use]:
    """What the call offers as proof of who calls, if it is a login: no answer gave these."""
    return [use for use in turn.uses if not use.giver and _is_proof(use, turn) and not kinds.is_csrf(use.name)]


def signs_up(turn: Turn) -> bool:
    """Such a call chooses its password, so any will do."""
    return bool(_SIGN_UP_PATH.search(turn.call.path)) or any(
        kinds.is_password(use.name) and _NEW_PASSWORD.search(kinds.folded(use.name)) for use in turn.uses
    )


def tells_who_calls(use: Use) -> bool:
    if kinds.is_csrf(use.name):
        return False
    if use.slot.part == "header":
        return use.is_sure or use.giver is not None
    if use.slot.part == "cookie":
        return kinds.is_session_cookie(use.name) or bool(use.giver and use.giver.logs_in)
    if use.giver and use.giver.logs_in and kinds.names_session(use.name):
        return True
    return kinds.is_token(use.name) and (use.slot.part == "query" or use.giver is not None)


def _is_proof(use: Use, turn: Turn) -> bool:
    if use.slot.part == "header":
        return use.is_basic or (kinds.is_password(use.name) and _is_at_login(turn))
    if use.slot.part == "cookie":
        return False
    return kinds.is_password(use.name) or (
        (kinds.is_token(use.name) or is_placeholder(use.value)) and _is_at_login(turn)
    )


def _is_at_login(turn: Turn) -> bool:
    return turn.call.method in _LOGIN_METHODS and bool(_LOGIN_PATH.search(turn.call.path))


def _mark_hidden_basic(turns: Sequence[Turn]) -> None:
    """Plain `REDACTED` hides the scheme. A probe whose first `Authorization` buys a token has logged in with it."""
    for turn in turns:
        use = next((use for use in turn.uses if use.name.lower() == "authorization"), None)
        if use is None:
            continue
        buys = turn.answer is not None and (turn.status == 401 or REDACTED in turn.answer.body.text)
        if not (
            use.value == REDACTED and not any(use.around) and turn.call.method == "POST" and _is_at_login(turn) and buys
        ):
            return
        use.around, use.is_wrong = ("Basic ", ""), turn.status == 401
        if not use.is_wrong:
            return


def _logs_in(turn: Turn, is_relied_on: bool) -> bool:
    """`POST /connections {"password": ...}` stores a password. A login gets a credential for one."""
    secrets = login_secrets(turn)
    if not secrets or turn.call.method not in _LOGIN_METHODS or turn.answer is None or _is_turned_down(turn):
        return False
    if _is_at_login(turn):
        return True
    later = [use for use in turn.gives.values() if not kinds.is_csrf(use.name)]
    if all(use.slot.part == "header" for use in secrets):  # a server may set cookies beside Basic on every call
        return is_relied_on
    if any(use.slot.part == "header" and use.is_sure and not use.giver for use in turn.uses if tells_who_calls(use)):
        return False
    if any(kinds.names_session(use.name) for use in later) and not any(map(tells_who_calls, turn.uses)):
        return True
    return any(use.slot.part == "cookie" or tells_who_calls(use) for use in later) or (
        turn.cookies is None and any(map(kinds.is_session_cookie, set_cookies(turn.answer)))
    )


def _is_turned_down(turn: Turn) -> bool:
    """By its status, by showing or leading to the login form again, or by GraphQL's errors."""
    answer = turn.answer
    if answer is None or answer.status >= 400:
        return answer is not None
    if 300 <= answer.status < 400:
        return (answer.header("location") or "").partition("?")[0].endswith(turn.call.path) and turn.call.path != "/"
    return tells_of_failure(answer)


def tells_of_failure(answer: Answer) -> bool:
    """Whether its body has an error or a login form, as GraphQL, JSON-RPC and pages send under status 200."""
    value = answer.body.value
    if isinstance(value, dict):
        return bool(value.get("errors") or value.get("error")) or False in (value.get("ok"), value.get("success"))
    return answer.body.kind == "text" and bool(_PASSWORD_FIELD.search(value))


def _mark_wrong_passwords(turns: Sequence[Turn]) -> None:
    """A password is wrong if it never let anyone in. Two plain `REDACTED` may differ, so each is judged alone."""
    tries: dict[Hashable, list[tuple[Turn, Use]]] = defaultdict(list)
    for turn in turns:
        for use in login_secrets(turn) if turn.uses else ():
            if not use.is_basic:
                tries[id(use) if use.value == REDACTED else use.value].append((turn, use))
    for each in tries.values():
        if all(not turn.logs_in and (turn.tries_to_log_in or turn.status in _DENIED) for turn, _ in each):
            for turn, use in each:
                use.is_wrong = _is_to_blame(use, turn)


def _is_to_blame(use: Use, turn: Turn) -> bool:
    """Beside a wrong password, a client's secret is taken to be right."""
    return "pass" in kinds.folded(use.name) or not any("pass" in kinds.folded(other.name) for other in turn.uses)


def _mark_wrong_tokens(turns: Sequence[Turn]) -> None:
    """One that the caller brought is wrong if it got nothing but 401, or nothing but 403 where another got through."""
    statuses: dict[str, set[int]] = defaultdict(set)
    accepted = set()
    for turn in turns:
        for use in turn.uses:
            statuses[use.value].add(turn.status)
            if turn.status not in _DENIED:
                accepted.add(use.name.lower())
    for turn in turns:
        if turn.status not in _DENIED or any(use.is_wrong for use in turn.uses):
            continue
        suspects = [
            use
            for use in turn.uses
            if use.value != REDACTED and not use.giver and (tells_who_calls(use) or kinds.is_csrf(use.name))
            if statuses[use.value].issubset(_DENIED) and (turn.status == 401 or use.name.lower() in accepted)
        ]
        # With an application's key and a user's token, the token is the likelier one.
        tokens = [use for use in suspects if re.search("authorization|token", use.name, re.IGNORECASE)]
        for use in tokens or suspects:
            use.is_wrong = True
