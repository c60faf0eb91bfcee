"""Flows in recordings whose secrets are all plain `REDACTED`. Only their names tell which answer a call repeats."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import islice
from urllib.parse import unquote

from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.cookies import decoded, set_cookies
from pytest_envfidelity.credentials.counterparts import inside, links, places
from pytest_envfidelity.credentials.uses import Turn, Use
from pytest_envfidelity.redaction.placeholders import REDACTED

_ACCESS = re.compile(r"(?<!refresh)(?<!^id)token$|jwt$|apikey$|^authorization$")

_MOST_PLACES = 100
"""Each is sought among all items of its list."""
_ENDS_A_LOGIN = re.compile(r"(?:log|sign)[-_]?o(?:ut|ff)|revoke|invalidate", re.IGNORECASE)


class Unnumbered:
    """The latest value that the environment gave under each name where the recording hides one."""

    def __init__(self) -> None:
        self._given: dict[str, str] = {}
        self._access: str | None = None
        self._links: dict[str, str] = {}
        self._was_revoked = False

    def note(self, turn: Turn, answer: Answer) -> None:
        if turn.answer is None:
            return
        if turn.status < 400 and (turn.call.method == "DELETE" or _ENDS_A_LOGIN.search(turn.call.path)):
            self._was_revoked = True
        if turn.answer.header("set-cookie") == REDACTED:
            for name, cookie in set_cookies(answer).items():
                if cookie and kinds.is_csrf(name):
                    self._keep(name, decoded(cookie))
        if REDACTED.encode() not in turn.answer.body.data and all(v != REDACTED for _, v in turn.answer.headers):
            return
        # A key that a logged-in caller makes for later is not that caller's login.
        has_login = any(use.slot.part == "header" and not kinds.is_csrf(use.name) for use in turn.uses)
        may_log_in = not has_login or turn.logs_in or "refresh" in turn.call.path
        for place in islice(places(turn.answer, answer, REDACTED), _MOST_PLACES):
            if link := links(place):
                self._links[link[0]] = link[1]
            name, value = inside(place, REDACTED)
            if value and REDACTED not in value and not kinds.is_password(name):
                self._keep(name, value)
                if may_log_in and _ACCESS.search(kinds.folded(name)) and not kinds.is_csrf(name):
                    self._access, self._was_revoked = value, False

    def link(self, turn: Turn) -> str | None:
        return self._links.get(unquote(turn.call.target))

    def guess(self, turn: Turn, use: Use) -> str | None:
        name = kinds.folded(use.name)
        if turn.status == 401 and not (self._was_revoked or kinds.is_csrf(name)):
            return None  # with no logout since, the latest token is not the one that was refused
        if name in self._given:
            return self._given[name]
        if kinds.is_csrf(name):
            return self._latest(kinds.is_csrf)
        if name.endswith("key") and (key := self._latest(lambda given: given.endswith("key"))):
            return key
        if use.slot.part == "header" and name == "authorization":
            return self._access and (self._access if " " in self._access or use.around[0] else f"Bearer {self._access}")
        return self._access if use.slot.part != "body" and _ACCESS.search(name) else None

    def _latest(self, fits: Callable[[str], bool]) -> str | None:
        return next((value for name, value in reversed(self._given.items()) if fits(name)), None)

    def _keep(self, name: str, value: str) -> None:
        self._given.pop(kinds.folded(name), None)
        self._given[kinds.folded(name)] = value
