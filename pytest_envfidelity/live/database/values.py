"""When two stored values count as the same: paired ids, random UUIDs, clocks within a window, and float noise."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.clocks import ISO_TIME, parse_iso
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.patterns import UUID

_UUID = re.compile(UUID.pattern + r"|[0-9a-f]{12}[47][0-9a-f]{3}[89ab][0-9a-f]{15}", re.I)
_TIME = re.sub(r"\?P<\w+>", "?:", ISO_TIME.pattern)
_TOKEN = re.compile(rf"({_TIME}|(?i:{_UUID.pattern})|[A-Za-z0-9]+)", re.ASCII)
_ID_NAME = re.compile(r"(?:^|_)(?:id|ID|pk|fk|ref)s?$|[a-z](?:Id|ID)s?$")
_TIME_NAME = re.compile(r"_(?:at|on|ts)$|At$|^(?:at|ts)$|(?i:time|date|created|updated|modified|expir)")
_EPOCH_SECONDS = (1e9, 4e9)
_EPOCH_UNITS = (1, 1e3, 1e6, 1e9)
_RECENT_SECONDS = 2 * 86400
_FLOAT_NOISE = 1e-9
_NOISE = "\0noise"
_SHORTEST_NOISE = len("2000-01-01T00:00")


class Pairing:
    """Values of the baseline, each with its one partner in the environment."""

    def __init__(self) -> None:
        self.forward: dict[Json, Json] = {}
        self.backward: dict[Json, Json] = {}

    def add(self, live: Json, env: Json) -> None:
        """The first pair wins."""
        if live not in self.forward and env not in self.backward:
            self.forward[live], self.backward[env] = env, live

    def allows(self, live: Json, env: Json) -> bool:
        return bool(self.forward.get(live, env) == env and self.backward.get(env, live) == live)


class Reading:
    """What one probe has shown about the two sides' ids, and the comparison of values that follows from it."""

    def __init__(self, *, exact: bool, window: float, now: datetime) -> None:
        self.exact = exact
        self.tokens = Pairing()
        """UUIDs and other text ids, which mean the same in every table."""
        self.numbers: defaultdict[str, Pairing] = defaultdict(Pairing)
        """The counted keys of each table."""
        self.number_pairs: set[tuple[str, str]] = set()
        """The unequal pairs of numbers, from any table or answer."""
        self._window, self._now = window, now.timestamp()

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Take over the ids that the answers paired."""
        for live, env in pairs:
            if not (live.isdecimal() and env.isdecimal()):
                self.tokens.add(live, env)
            elif not self.exact and live != env:
                self.number_pairs.add((live, env))

    def translated(self, live: Json, refers_to: str | None) -> Json:
        """What the environment should hold in place of the baseline's value."""
        if isinstance(live, str):
            return self.tokens.forward.get(live, live)
        return self.numbers[refers_to].forward.get(live, live) if refers_to and type(live) is int else live

    def outline(self, value: Json, name: str, *, of_env: bool) -> Json:
        """`value` in the environment's ids, with all that may differ blanked. Like rows have the same outline."""
        if isinstance(value, dict):
            return {key: self.outline(member, key, of_env=of_env) for key, member in value.items()}
        if isinstance(value, list):
            return [self.outline(item, name, of_env=of_env) for item in value]
        if not isinstance(value, str):
            return _NOISE if self._epoch(value, name) is not None else value
        pairs = self.tokens.backward if of_env else self.tokens.forward

        def outlined(token: str) -> str:
            if token in pairs:
                return token if of_env else str(pairs[token])
            return _NOISE if len(token) >= _SHORTEST_NOISE and (is_random(token) or parse_iso(token)) else token

        return outlined(value) if value in pairs else _TOKEN.sub(lambda found: outlined(found[0]), value)

    def same(self, live: Json, env: Json, name: str, gaps: list[float]) -> bool:
        """`name` is the column's or member's. The distance of each two clocks that are let through goes to `gaps`."""
        if jsonvalue.type_name(live) != jsonvalue.type_name(env):
            return False
        if isinstance(live, dict):
            return live.keys() == env.keys() and all(self.same(live[key], env[key], key, gaps) for key in live)
        if isinstance(live, list):
            return len(live) == len(env) and all(self.same(*pair, name, gaps) for pair in zip(live, env, strict=True))
        if jsonvalue.same(live, env):
            return not isinstance(live, str) or self.tokens.allows(live, env)
        if isinstance(live, str):
            return self._same_text(live, env, name, gaps)
        return not isinstance(live, bool) and self._same_number(live, env, name, gaps)

    def _same_number(self, live: float, env: float, name: str, gaps: list[float]) -> bool:
        if _ID_NAME.search(name):
            return (str(live), str(env)) in self.number_pairs
        clocks = self._epoch(live, name), self._epoch(env, name)
        if clocks[0] and clocks[1]:
            return clocks[0][1] == clocks[1][1] and self._within_window(clocks[0][0] - clocks[1][0], gaps)
        return type(live) is type(env) is float and math.isclose(live, env, rel_tol=_FLOAT_NOISE) and _noisy(live, env)

    def _same_text(self, live: str, env: str, name: str, gaps: list[float]) -> bool:
        if self.tokens.forward.get(live) == env:
            return True
        if live.isdecimal() and not _ID_NAME.search(name):  # on its own, a number may as well be a count
            return False
        left, right = _TOKEN.split(live), _TOKEN.split(env)
        return len(left) == len(right) and all(self._same_token(*pair, gaps) for pair in zip(left, right, strict=True))

    def _same_token(self, live: str, env: str, gaps: list[float]) -> bool:
        if live == env or self.tokens.forward.get(live) == env or (live, env) in self.number_pairs:
            return True
        if is_random(live) and is_random(env):
            return len(live) == len(env) and self.tokens.allows(live, env)
        first, second = parse_iso(live), parse_iso(env)
        return bool(first and second and self._within_window((first - second).total_seconds(), gaps))

    def _within_window(self, gap: float, gaps: list[float]) -> bool:
        if abs(gap) > self._window:
            return False
        gaps.append(abs(gap))
        return True

    def _epoch(self, value: Json, name: str) -> tuple[float, float] | None:
        """The seconds and the unit of a number that is a clock, by its name or by lying close to the present.

        The exact reading knows no such clock: the number may be an expiry that moved.
        """
        if type(value) in (int, float) and not self.exact and not _ID_NAME.search(name):
            for unit in _EPOCH_UNITS:
                if _EPOCH_SECONDS[0] * unit <= value <= _EPOCH_SECONDS[1] * unit and (
                    abs(value / unit - self._now) < _RECENT_SECONDS or _TIME_NAME.search(name)
                ):
                    return value / unit, unit
        return None


def is_random(token: str) -> bool:
    return _UUID.fullmatch(token) is not None


def _noisy(live: float, env: float) -> bool:
    """Whether one uses all of a float's digits, as the result of arithmetic does. A cent on a large sum is no noise."""
    return any(float(f"{number:.14g}") != number for number in (live, env))
