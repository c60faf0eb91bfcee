"""The credentials that a probe's callers brought along. The user supplies them, or they are not sent."""

from __future__ import annotations

import base64
from collections.abc import Collection, Sequence
from contextlib import suppress
from pathlib import Path

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.credentials import kinds
from pytest_envfidelity.credentials.callers import Caller
from pytest_envfidelity.credentials.counterparts import counterpart
from pytest_envfidelity.credentials.logins import login_secrets, signs_up, tells_who_calls
from pytest_envfidelity.credentials.slots import texts_of
from pytest_envfidelity.credentials.supplied import OPTION, Supplied
from pytest_envfidelity.credentials.uses import Turn, Use
from pytest_envfidelity.redaction.placeholders import REDACTED, is_placeholder


class Brought:
    def __init__(self, probe: Path, turns: Sequence[Turn], callers: Sequence[Caller], supplied: Supplied) -> None:
        self._labels = {turn: caller.label for turn, caller in zip(turns, callers, strict=True)}
        self._probe, self._turns, self._supplied = probe, turns, supplied
        self._tokens = {
            use.value
            for turn in turns
            for use in turn.uses
            if use.slot.part in ("header", "cookie") and len(use.value) >= kinds.SHORTEST_TOKEN and tells_who_calls(use)
        }
        self._login_names = {kinds.folded(use.name) for turn in turns if turn.logs_in for use in login_secrets(turn)}
        self._chosen: dict[str, str | None] = {}

    def check(self, own_headers: Collection[str]) -> None:
        """Raises InputError for a login whose secret neither the recording nor the user has."""
        chosen_by_the_probe: set[str] = set()
        missing: dict[str, tuple[Turn, Use]] = {}
        for turn in self._turns:
            for use in login_secrets(turn) if turn.logs_in and not signs_up(turn) else ():
                is_known = use.value in chosen_by_the_probe or not _is_lost(use, own_headers)
                if not (is_known or self.value(turn, use)):
                    missing.setdefault(use.name, (turn, use))
            if not turn.tries_to_log_in or signs_up(turn):
                chosen_by_the_probe |= {use.value for use in turn.uses if use.slot.part == "body"} - {REDACTED}
        if missing:
            turn, _ = next(iter(missing.values()))
            options = (f"{OPTION}='{name}={'USER:' * use.is_basic}${{VARIABLE}}'" for name, (_, use) in missing.items())
            cause = f"record {turn.ordinal} logs in with {' and '.join(missing)}, which the run has no value for"
            raise InputError(self._probe, cause, f"Add {' '.join(options)}.")

    def by_placeholder(self, turn: Turn, use: Use) -> str | None:
        is_numbered = self._supplied and use.value != REDACTED and is_placeholder(use.value)
        return self._supplied.get(use.value, self._owners(turn)) if is_numbered else None

    def value(self, turn: Turn, use: Use) -> str | None:
        """A secret keeps the value that it got where it was first sent, so that two secrets stay two."""
        if self._supplied and (use.value == REDACTED or use.value not in self._chosen):
            by_name = None if self._is_another(turn, use) else self._supplied.get(use.name, self._owners(turn))
            self._chosen[use.value] = self.by_placeholder(turn, use) or by_name
        return self._chosen.get(use.value)

    def must_stay_behind(self, turn: Turn, use: Use) -> bool:
        """A recorded token. A recorded password is sent, and so is whatever the application stored as data."""
        name, value = kinds.folded(use.name), use.value
        if is_placeholder(value):
            return False
        if value in self._tokens or (use.slot.part == "query" and kinds.is_query_login(name)):
            return True
        is_token = kinds.is_token(name) and len(value) >= kinds.SHORTEST_TOKEN
        is_likely = (name == "token" or (kinds.is_csrf(name) and name != "nonce")) and kinds.looks_random(value)
        return (is_token or is_likely) and not (turn.answer and counterpart(turn.answer, turn.answer, value))

    def _is_another(self, turn: Turn, use: Use) -> bool:
        """Whether its name must not fill it, as for a password that is stored, or a new one beside the login's."""
        if turn.tries_to_log_in or use.slot.part == "cookie":
            return False
        if use.slot.part == "header":  # what buys a token is not the token
            return kinds.folded(use.name) in self._login_names and not use.is_basic
        if not is_placeholder(use.value):
            return not self.must_stay_behind(turn, use)
        return use.value != REDACTED and kinds.folded(use.name) in self._login_names and any(self._chosen.values())

    def _owners(self, turn: Turn) -> set[str]:
        owners = {self._probe.name, self._labels[turn] or "", *texts_of(turn.call)}
        for use in turn.uses:
            if use.is_basic:
                with suppress(ValueError):
                    owners.add(base64.b64decode(use.value, validate=True).decode().partition(":")[0])
        return owners


def _is_lost(use: Use, own_headers: Collection[str]) -> bool:
    """A token that is plain `REDACTED` may be one that an answer gave."""
    if use.slot.part == "header":
        return use.name.lower() not in own_headers
    if use.value == REDACTED:
        return kinds.is_password(use.name) or kinds.folded(use.name).endswith("key")
    return is_placeholder(use.value)
