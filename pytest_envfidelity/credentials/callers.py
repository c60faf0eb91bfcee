"""Who made each call of a probe, and with which cookies."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass

from pytest_envfidelity.core.messages import SAFE_METHODS
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.cookies import set_cookies
from pytest_envfidelity.credentials.logins import login_secrets, tells_who_calls
from pytest_envfidelity.credentials.slots import texts_of
from pytest_envfidelity.credentials.uses import Turn, Use
from pytest_envfidelity.redaction.names import is_credential_header
from pytest_envfidelity.redaction.placeholders import REDACTED


@dataclass(frozen=True, slots=True)
class Caller:
    label: str | None = None
    """None for a call without a login."""
    jar: int = 0
    """Calls of one browser or client share their cookies, whoever is logged in."""
    unsent: frozenset[str] = frozenset()
    """The cookies that the client held and did not send."""
    stale: frozenset[str] = frozenset()
    """The cookies that it sent with another value than it held, such as a session after its logout."""


def callers_of(turns: Sequence[Turn]) -> list[Caller]:
    labels, jars = _Labels(), _Jars(turns)
    return [jars.visit(turn, labels.of(turn)) for turn in turns]


class _Labels:
    """A credential belongs to the caller who was given it, so a refreshed token or a new session changes nothing."""

    def __init__(self) -> None:
        self._names: dict[Hashable, str] = {}
        self._owners: dict[str, str] = {}
        self._from_logins: set[str] = set()
        self._untraced: str | None = None
        """The latest login that credentials without numbers may stem from."""

    def of(self, turn: Turn) -> str | None:
        if not (turn.uses or turn.cookies is not None):
            label = None
        elif turn.logs_in:
            label = self._name(_account(turn))
            self._from_logins.add(label)
            self._untraced = label if _leaves_no_trace(turn) else None
            # Not every application starts a new session at a login.
            self._owners |= {use.value: label for use in turn.uses if use.slot.part == "cookie"}
        else:
            label = self._by_credentials(turn, [use for use in turn.uses if tells_who_calls(use)])
        if label:
            self._owners |= dict.fromkeys(turn.gives, label)
        return label

    def _by_credentials(self, turn: Turn, uses: list[Use]) -> str | None:
        uses.sort(key=lambda use: use.slot.part == "cookie")
        owners = [self._owners[use.value] for use in uses if use.value in self._owners]
        brought = tuple(use.value for use in uses if use.slot.part != "cookie" and not use.giver)
        if logged_in := next((owner for owner in owners if owner in self._from_logins), None):
            is_overruled = any(use.is_wrong or (use.name.lower() == "authorization" and not use.giver) for use in uses)
            return self._name(brought) if brought and is_overruled else logged_in
        given = [use for use in uses if use.giver and use.slot.part != "cookie"]
        if given:
            return self._owners.get(given[0].value) or self._name(given[0].giver)
        if self._untraced and (set(brought) == {REDACTED} or (not brought and turn.cookies == {})):
            return self._untraced
        if brought or owners:
            return self._name(brought) if brought else owners[0]
        # A session that a mere visit starts is no login.
        sessions = [use for use in uses if not use.giver or use.giver.call.method not in SAFE_METHODS]
        return self._name(sessions[0].value) if sessions else self._name(()) if turn.cookies == {} else None

    def _name(self, key: Hashable) -> str:
        return self._names.setdefault(key, f"caller-{len(self._names) + 1}")


def _leaves_no_trace(turn: Turn) -> bool:
    """Whether it is a login whose session or token the recording does not show in later calls."""
    return turn.logs_in and not any(map(tells_who_calls, turn.gives.values()))


def _account(turn: Turn) -> Hashable:
    """What is the same each time that one user logs in."""
    texts = texts_of(turn.call) or {turn.call.body.text}
    return frozenset(texts - {use.value for use in turn.uses} | {use.value for use in login_secrets(turn)})


class _Jars:
    def __init__(self, turns: Sequence[Turn]) -> None:
        self._shows_cookies = any(turn.cookies is not None for turn in turns)
        self._held: list[dict[str, str]] = [{}]
        self._holders: dict[tuple[str, str], dict[int, None]] = {}
        self._by_label: dict[str | None, int] = {None: 0}
        self._latest, self._has_sent = 0, False
        self._hides_cookies = not any(turn.cookies for turn in turns)

    def visit(self, turn: Turn, label: str | None) -> Caller:
        jar, sent = self._jar(turn, label), turn.cookies or {}
        held = self._held[jar]
        brought = {use.name for use in turn.uses if use.slot.part == "cookie" and not use.giver}
        held |= {name: sent[name] for name in brought if name not in held}
        stale = frozenset(name for name, value in sent.items() if held.get(name) != value)
        # A recorder may leave the Cookie header out. Then only a 401 shows that the client sent none.
        knows = bool(sent) or (not self._shows_cookies and turn.status == 401)
        unsent = frozenset(name for name, value in held.items() if value and name not in sent) if knows else frozenset()
        unsent |= stale  # the jar's value was not the one that it sent
        given = set_cookies(turn.answer) if turn.answer else {}
        held |= given
        for cookie in (*((name, sent[name]) for name in brought), *given.items()):
            self._holders.setdefault(cookie, {})[jar] = None
        return Caller(label, jar, unsent, stale)

    def _jar(self, turn: Turn, label: str | None) -> int:
        if turn.cookies:
            return self._holder_of(turn.cookies)
        if not self._shows_cookies:
            return self._jar_by_label(None if _leaves_no_trace(turn) else label)
        if not self._hides_cookies:
            return self._new()
        self._has_sent |= turn.cookies is not None
        if turn.cookies is not None or not self._has_sent:
            return self._latest
        jar = self._new()
        if turn.logs_in or (turn.status < 400 and turn.answer and turn.answer.header("set-cookie")):
            self._latest = jar
        return jar

    def _jar_by_label(self, label: str | None) -> int:
        """A new caller takes the anonymous cookies along, such as those of the login page."""
        if label not in self._by_label:
            self._by_label[label] = self._by_label.pop(None) if None in self._by_label else self._new()
        return self._by_label[label]

    def _holder_of(self, cookies: dict[str, str]) -> int:
        """Two clients may both hold `lang=en`, so sessions decide."""
        sessions = [cookie for cookie in cookies.items() if kinds.is_session_cookie(cookie[0])]
        jars = [jar for cookie in sessions or cookies.items() for jar in self._holders.get(cookie, ())]
        if not jars:
            return self._new()
        return max(jars, key=lambda jar: (sum(jar in self._holders.get(each, ()) for each in cookies.items()), jar))

    def _new(self) -> int:
        self._held.append({})
        return len(self._held) - 1


class Anonymity:
    """Which of the user's own headers a call must go without, because the recorded call had less of a login."""

    def __init__(self, turns: Sequence[Turn], callers: Sequence[Caller]) -> None:
        self._has_logins = any(caller.label for caller in callers)
        self._logs_in_itself = any(turn.logs_in for turn in turns)
        self._kits = {_header_names(turn) for turn, caller in zip(turns, callers, strict=True) if caller.label}

    def left_out(self, turn: Turn, caller: Caller, own: Collection[str]) -> set[str]:
        """`own` are the lower-case names of the user's headers."""
        sent = _header_names(turn)
        richer = {name for kit in self._kits if sent < kit for name in kit - sent}
        if caller.label:  # as with an application's key on every call, and a user's token on some
            return {name for name in own if name in richer and name != "cookie"}
        if not (self._has_logins or turn.status == 401):
            return set()
        # Beside a probe's own login, a header that it never sent opens a gate in front of the application.
        stands_in = not self._logs_in_itself or turn.status in (401, 403)
        return {name for name in own if name in richer or (stands_in and _is_login(name))}


def _is_login(header: str) -> bool:
    return header == "query" or (is_credential_header(header) and not kinds.is_csrf(header))


def _header_names(turn: Turn) -> frozenset[str]:
    uses = [use for use in turn.uses if tells_who_calls(use)]
    names = {use.name.lower() if use.slot.part == "header" else use.slot.part for use in uses}
    return frozenset(names | {"cookie"} if turn.cookies == {} else names)
