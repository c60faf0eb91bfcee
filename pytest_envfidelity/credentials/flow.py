"""One probe's credentials on their way to one environment."""

from __future__ import annotations

import base64
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from pytest_envfidelity.core.authored import AuthoredCall
from pytest_envfidelity.core.environment import Environment, is_recorded, own_headers
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.forms import form_fields
from pytest_envfidelity.core.jsonvalue import texts_in
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.callers import Anonymity, Caller, callers_of
from pytest_envfidelity.credentials.cookies import cookie_header, decoded, set_cookies
from pytest_envfidelity.credentials.counterparts import counterpart, counterpart_link
from pytest_envfidelity.credentials.logins import login_secrets, mark_logins, signs_up, tells_who_calls
from pytest_envfidelity.credentials.slots import Slot, with_slots
from pytest_envfidelity.credentials.supplied import OPTION, Supplied
from pytest_envfidelity.credentials.unnumbered import Unnumbered
from pytest_envfidelity.credentials.uses import Turn, Use, turns_of
from pytest_envfidelity.recording.model import Exchange
from pytest_envfidelity.redaction.placeholders import REDACTED, is_placeholder

_WRONG = "not-a-valid-credential"
_SHORTEST_TOKEN = 8
_NOBODY = Caller()


class Flow:
    """Give it the records that will be sent. Then `sign` each call, and `note` its answer."""

    def __init__(self, probe: Path, exchanges: Iterable[Exchange], supplied: Supplied, to: Environment) -> None:
        turns = turns_of(exchanges)
        mark_logins(turns)
        callers = callers_of(turns)
        self._probe, self._supplied = probe, supplied
        self._turns = {turn.ordinal: (turn, caller) for turn, caller in zip(turns, callers, strict=True)}
        self._anonymity = Anonymity(turns, callers)
        self._own_headers, self._is_recorded = own_headers(to), is_recorded(to)
        self._has_one_caller = len({caller.label for caller in callers} - {None}) == 1
        uses = [use for turn in turns for use in turn.uses]
        self._logins = {use.value for use in uses if use.slot.part in ("header", "cookie") and tells_who_calls(use)}
        self._login_names = {kinds.folded(use.name) for turn in turns if turn.logs_in for use in login_secrets(turn)}
        needs_guesses = any(use.value == REDACTED and use.name.lower() not in (self._own_headers or ()) for use in uses)
        self._unnumbered = Unnumbered() if needs_guesses and not self._is_recorded else None
        self._chosen: dict[str, str | None] = {}
        self._answers: dict[Turn, Answer] = {}
        self._given: dict[str, str] = {}
        self._jars: dict[int, dict[str, str]] = defaultdict(dict)
        self._cookies: dict[tuple[str, str], str] = {}
        """The environment's last value of each cookie, by its name and recorded value."""

    def check(self) -> None:
        """Raises InputError if a server would get a placeholder in place of a login's secret."""
        if self._own_headers is None:
            return
        seen = {REDACTED}
        missing: dict[str, tuple[Turn, Use]] = {}
        for turn, _ in self._turns.values():
            for use in login_secrets(turn) if turn.logs_in and not signs_up(turn) else ():
                is_lost = is_placeholder(use.value) or use.slot.part == "header"
                is_added = use.slot.part == "header" and use.name.lower() in self._own_headers
                is_new = use.value not in seen or (use.value == REDACTED and not kinds.is_token(use.name))
                if is_lost and is_new and not is_added and self._from_user(turn, use) is None:
                    missing.setdefault(use.name, (turn, use))
            if not turn.tries_to_log_in or signs_up(turn):  # what the probe itself chose is right as it stands
                seen.update(use.value for use in turn.uses if use.slot.part != "header")
        if missing:
            turn, _ = next(iter(missing.values()))
            options = (f"{OPTION}='{name}={'USER:' * use.is_basic}${{VARIABLE}}'" for name, (_, use) in missing.items())
            cause = f"record {turn.ordinal} logs in with {' and '.join(missing)}, which the run has no value for"
            raise InputError(self._probe, cause, f"Add {' '.join(options)}.")

    def sign(self, ordinal: int, call: Call) -> Call:
        """`call`, which has the environment's ids, with the environment's credentials in place of the recorded ones."""
        if ordinal not in self._turns:
            return call
        turn, caller = self._turns[ordinal]
        left_out = self._anonymity.left_out(turn, caller, self._own_headers) if self._own_headers else set()
        if not (turn.uses or left_out or caller != _NOBODY or self._jars):
            return call
        values = {use.slot: self._value(turn, caller, use) for use in turn.uses}
        bare, call = call, self._follow_link(turn, self._fill(turn, call, values))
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
            own_headers=(*headers.items(), *[("Cookie", cookie_header(pinned))] * bool(pinned)),
            left_out=frozenset(left_out),
            jar=caller.jar,
            unsent_cookies=caller.unsent,
            secrets=tuple(value for value in filled if value and len(value) >= _SHORTEST_TOKEN and value != _WRONG),
            unsigned=bare,
        )

    def note(self, ordinal: int, answer: Answer) -> None:
        if ordinal not in self._turns:
            return
        turn, caller = self._turns[ordinal]
        if turn.answer and turn.gives:
            self._answers[turn] = answer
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
        named = self._supplied.get(use.value, self._owners(turn)) if self._is_numbered(use) else None
        if named is not None:
            return named
        if use.is_wrong:
            return _WRONG if use.slot.part == "header" or (tells_who_calls(use) and not self._is_recorded) else None
        for name, value in (turn.cookies or {}).items():  # the same token in a cookie and beside it
            if decoded(value) == use.value and name not in caller.stale and self._jars.get(caller.jar, {}).get(name):
                return decoded(self._jars[caller.jar][name])
        if use.giver and use.value in self._given:
            return self._given[use.value]
        supplied = self._from_user(turn, use) if use.is_sure else None
        is_added = use.slot.part == "header" and use.name.lower() in (self._own_headers or ())
        if use.value == REDACTED and self._unnumbered and not is_added:
            guess = self._unnumbered.guess(turn, use)
            return (supplied or guess) if turn.logs_in and not kinds.is_token(use.name) else (guess or supplied)
        return supplied

    def _cookie(self, turn: Turn, caller: Caller, use: Use) -> str | None:
        """None leaves it to the caller's jar."""
        if not use.giver and self._jars.get(caller.jar, {}).get(use.name) and use.name not in caller.stale:
            return None
        if not use.giver:
            named = self._supplied.get(use.value, self._owners(turn)) if self._is_numbered(use) else None
            return named or (_WRONG if use.is_wrong else self._from_user(turn, use))
        if use.name not in caller.stale:
            return None
        return self._cookies.get((use.name, (turn.cookies or {})[use.name])) or self._given.get(use.value)

    def _from_user(self, turn: Turn, use: Use) -> str | None:
        """A secret keeps the value that it got where it was first sent, so that two secrets stay two."""
        if not self._supplied:
            return None
        if use.value == REDACTED or use.value not in self._chosen:
            owners = self._owners(turn)
            named = self._supplied.get(use.value, owners) if self._is_numbered(use) else None
            self._chosen[use.value] = named or (
                None if self._is_another(turn, use) else self._supplied.get(use.name, owners)
            )
        return self._chosen[use.value]

    def _is_another(self, turn: Turn, use: Use) -> bool:
        """Whether its name must not fill it, as for a password that is stored, or a new one beside the login's."""
        if turn.tries_to_log_in or use.slot.part == "cookie":
            return False
        if use.slot.part == "header":  # what buys a token is not the token
            return kinds.folded(use.name) in self._login_names and not use.is_basic
        if use.value == REDACTED:
            return False
        if not is_placeholder(use.value):
            return not self._must_stay_behind(turn, use)
        return kinds.folded(use.name) in self._login_names and any(self._chosen.values())

    def _is_numbered(self, use: Use) -> bool:
        return bool(self._supplied) and use.value != REDACTED and is_placeholder(use.value)

    def _owners(self, turn: Turn) -> set[str]:
        body = turn.call.body
        fields = (value for _, value in (*(form_fields(body) or ()), *turn.call.query))
        return {self._probe.name, *fields, *(texts_in(body.value) if body.kind == "json" else ())}

    def _fill(self, turn: Turn, call: Call, values: dict[Slot, str | None]) -> Call:
        uses = {use.slot: use for use in turn.uses if use.slot.part not in ("header", "cookie")}

        def change(slot: Slot, value: str) -> str:
            use = uses.get(slot)
            if use is None or (value != use.value and not use.is_sure):  # it was an id, and has been translated
                return value
            return values[slot] or (REDACTED if self._must_stay_behind(turn, use) else value)

        return with_slots(call, change) if uses else call

    def _must_stay_behind(self, turn: Turn, use: Use) -> bool:
        """A recorded token. A recorded password is sent, and so is whatever the application stored as data."""
        if self._is_recorded or is_placeholder(use.value):
            return False
        if use.slot.part == "query" and kinds.is_query_login(use.name):
            return True
        if use.value in self._logins and len(use.value) >= _SHORTEST_TOKEN:
            return True
        name = kinds.folded(use.name)
        is_token = kinds.is_token(name) and len(use.value) >= _SHORTEST_TOKEN
        is_likely = (name == "token" or (kinds.is_csrf(name) and name != "nonce")) and kinds.looks_random(use.value)
        return (is_token or is_likely) and not (turn.answer and counterpart(turn.answer, turn.answer, use.value))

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
    if use.in_basic:
        return _basic(before + value + after)
    if use.is_basic and value == _WRONG:
        return _basic(f"{value}:{value}")
    if use.name.lower() == "authorization" and ":" in value.partition(" ")[0] and (use.is_basic or not before):
        return _basic(value) if use.is_basic or use.value == REDACTED else value
    return value if before.endswith(" ") and " " in value else before + value + after


def _basic(text: str) -> str:
    return f"Basic {base64.b64encode(text.encode('utf-8', 'surrogateescape')).decode()}"
