"""One probe's credentials on their way to one environment."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.environment import Environment, is_recorded, own_headers
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.brought import Brought
from pytest_envfidelity.credentials.callers import Anonymity, Caller, callers_of
from pytest_envfidelity.credentials.checksums import with_fresh_checksums
from pytest_envfidelity.credentials.cookies import cookie_header, decoded, set_cookies
from pytest_envfidelity.credentials.counterparts import counterpart, counterpart_link
from pytest_envfidelity.credentials.issued import Issued
from pytest_envfidelity.credentials.logins import mark_logins, tells_who_calls
from pytest_envfidelity.credentials.signing import DUMMY_KEY, without_signature
from pytest_envfidelity.credentials.slots import Slot, with_slots
from pytest_envfidelity.credentials.supplied import Supplied
from pytest_envfidelity.credentials.unnumbered import Unnumbered
from pytest_envfidelity.credentials.uses import Turn, Use, turns_of
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.placeholders import REDACTED

_WRONG = "not-a-valid-credential"
_NOBODY = Caller()


class Flow:
    """Give it the records that will be sent. Then `sign` each call, and `note` its answer."""

    def __init__(self, probe: Path, exchanges: Iterable[Exchange], supplied: Supplied, to: Environment) -> None:
        turns = turns_of(exchanges)
        mark_logins(turns)
        callers = callers_of(turns)
        self._brought = Brought(probe, turns, callers, supplied)
        self._turns = {turn.ordinal: (turn, caller) for turn, caller in zip(turns, callers, strict=True)}
        self._anonymity = Anonymity(turns, callers)
        self._own_headers, self._is_recorded = own_headers(to), is_recorded(to)
        self._has_one_caller = len({caller.label for caller in callers} - {None}) == 1
        uses = (use for turn in turns for use in turn.uses)
        needs_guesses = any(use.value == REDACTED and use.name.lower() not in (self._own_headers or ()) for use in uses)
        self._unnumbered = Unnumbered() if needs_guesses and not self._is_recorded else None
        self.issued = Issued()
        self._answers: dict[Turn, Answer] = {}
        self._given: dict[str, str] = {}
        self._jars: dict[int, dict[str, str]] = defaultdict(dict)
        self._cookies: dict[tuple[str, str], str] = {}
        """The environment's last value of each cookie, by its name and recorded value."""

    def check(self) -> None:
        """Raises InputError if a server would get a placeholder in place of a login's secret."""
        if self._own_headers is not None:
            self._brought.check(self._own_headers)

    def sign(self, ordinal: int, call: Call) -> Call:
        """`call`, which has the environment's ids, with the environment's credentials in place of the recorded ones."""
        if ordinal not in self._turns:
            return call
        turn, caller = self._turns[ordinal]
        left_out = self._anonymity.left_out(turn, caller, self._own_headers) if self._own_headers else set()
        if not (turn.uses or left_out or caller != _NOBODY or self._jars):
            return with_fresh_checksums(call, turn.call)
        values = {use.slot: self._value(turn, caller, use) for use in turn.uses}
        bare, call = call, self._follow_link(turn, self._fill(turn, call, values))
        call = call if self._is_recorded else without_signature(call, turn.call, turn.origin)
        call = with_fresh_checksums(call, turn.call)
        headers = {}
        for use in turn.uses:
            if use.slot.part == "header" and (value := values[use.slot]) is not None:
                headers[use.name] = _spelled(use, value)
            elif use.slot.part == "header" and use.giver and not self._has_one_caller:
                left_out.add(use.name.lower())  # or a guest whose login failed would go on as the user's own account
        pinned = {use.name: value for use in turn.uses if use.slot.part == "cookie" and (value := values[use.slot])}
        held = {name: value for name, value in self._jars.get(caller.jar, {}).items() if name not in caller.unsent}
        cookies = {name: value for name, value in (held | pinned).items() if value}
        replaced = {use.name for use in turn.uses if use.slot.part == "header" and use.is_sure} | headers.keys()
        others = [header for header in call.headers if header[0] not in replaced]
        filled = (values[use.slot] for use in turn.uses if use.is_sure)
        return AuthoredCall(
            call.method,
            call.path,
            call.query_string,
            call.body,
            (*others, *headers.items(), *[("Cookie", cookie_header(cookies))] * bool(cookies)),
            call.started,
            caller.label,
            call.host,
            own_headers=(*headers.items(), *[("Cookie", cookie_header(pinned))] * bool(pinned)),
            left_out=frozenset(left_out),
            jar=caller.jar,
            unsent_cookies=caller.unsent,
            secrets=tuple(
                value for value in filled if value and len(value) >= kinds.SHORTEST_TOKEN and value != _WRONG
            ),
            unsigned=bare,
        )

    def note(self, ordinal: int, live: Answer | None, answer: Answer) -> None:
        """`live` is what `answer` is compared with: the recorded answer, or a baseline's."""
        if ordinal not in self._turns:
            return
        turn, caller = self._turns[ordinal]
        if turn.answer and turn.gives:
            self._answers[turn] = answer
            if live and not self._is_recorded:
                self.issued.note(turn, live, answer)
            for value in turn.gives:
                if given := counterpart(turn.answer, answer, value):
                    self._given[value] = given
        if self._unnumbered:
            self._unnumbered.note(turn, answer)
        if not self._is_recorded and (cookies := set_cookies(answer)):
            self._jars[caller.jar] |= cookies
            kept = {name: value for name, value in (turn.cookies or {}).items() if name not in caller.stale}
            for name, value in (kept | (set_cookies(turn.answer) if turn.answer else {})).items():
                if cookies.get(name):
                    self._cookies[name, value] = cookies[name]

    def _value(self, turn: Turn, caller: Caller, use: Use) -> str | None:
        """What to send for it, if anything is known."""
        if use.slot.part == "cookie":
            return self._cookie(turn, caller, use)
        if named := self._brought.by_placeholder(turn, use):
            return named
        if use.is_wrong:
            return _WRONG if use.slot.part == "header" or (tells_who_calls(use) and not self._is_recorded) else None
        for name, value in (turn.cookies or {}).items():  # the same token in a cookie and beside it
            if decoded(value) == use.value and name not in caller.stale and self._jars.get(caller.jar, {}).get(name):
                return decoded(self._jars[caller.jar][name])
        if use.giver and use.value in self._given:
            return self._given[use.value]
        supplied = self._brought.value(turn, use) if use.is_sure else None
        is_added = use.slot.part == "header" and use.name.lower() in (self._own_headers or ())
        if use.is_signed:
            return supplied or (None if is_added else DUMMY_KEY)
        if use.value == REDACTED and self._unnumbered and not is_added:
            guess = self._unnumbered.guess(turn, use)
            return (supplied or guess) if turn.logs_in and not kinds.is_token(use.name) else (guess or supplied)
        return supplied

    def _cookie(self, turn: Turn, caller: Caller, use: Use) -> str | None:
        """None leaves it to the caller's jar."""
        if not use.giver and self._jars.get(caller.jar, {}).get(use.name) and use.name not in caller.stale:
            return None
        if not use.giver:
            return self._brought.by_placeholder(turn, use) or (
                _WRONG if use.is_wrong else self._brought.value(turn, use)
            )
        if use.name not in caller.stale:
            return None
        return self._cookies.get((use.name, (turn.cookies or {})[use.name])) or self._given.get(use.value)

    def _fill(self, turn: Turn, call: Call, values: dict[Slot, str | None]) -> Call:
        uses = {use.slot: use for use in turn.uses if use.slot.part not in ("header", "cookie")}

        def change(slot: Slot, value: str) -> str:
            use = uses.get(slot)
            if use is None or (value != use.value and not use.is_sure):  # it was an id, and has been translated
                return value
            stays_behind = not self._is_recorded and self._brought.must_stay_behind(turn, use)
            return values[slot] or (REDACTED if stays_behind else value)

        return with_slots(call, change) if uses else call

    def _follow_link(self, turn: Turn, call: Call) -> Call:
        """A signature covers the rest of its link, such as the time at which it expires."""
        for use in turn.uses:
            if use.slot.part in ("path", "query") and (link := self._link(turn, use)):
                path, _, query = link.partition("?")
                return replace(call, path=path, query_string=query)
        return call

    def _link(self, turn: Turn, use: Use) -> str | None:
        if use.giver and use.giver.answer and use.giver in self._answers:
            return counterpart_link(use.giver.answer, self._answers[use.giver], turn.call.target, use.value)
        return self._unnumbered.link(turn) if self._unnumbered else None


def _spelled(use: Use, value: str) -> str:
    """The whole header. The user may give it with its scheme, and Basic as `user:password`."""
    before, after = use.around
    if use.is_signed:
        return before + value + after
    if use.in_basic:
        return _basic(before + value + after)
    if use.is_basic and value == _WRONG:
        return _basic(f"{value}:{value}")
    if use.name.lower() == "authorization" and ":" in value.partition(" ")[0] and (use.is_basic or not before):
        return _basic(value) if use.is_basic or use.value == REDACTED else value
    return value if before.endswith(" ") and " " in value else before + value + after


def _basic(text: str) -> str:
    return f"Basic {base64.b64encode(text.encode('utf-8', 'surrogateescape')).decode()}"
