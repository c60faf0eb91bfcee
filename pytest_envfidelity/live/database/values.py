"""When two stored values count as the same: paired ids, made-up UUIDs, times of one origin, and float noise."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from functools import lru_cache

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.live.database.clocks import Clocks
from pytest_envfidelity.live.database.model import Row, Snapshot
from pytest_envfidelity.live.database.origins import (
    ANY_UUID,
    TIME,
    History,
    Stamp,
    code_keys,
    epoch_stamp,
    iso_stamp,
    plain_uuid,
    text_of,
)

_TOKEN = re.compile(rf"({TIME}|(?i:{ANY_UUID.pattern})|[A-Za-z0-9]+)", re.ASCII)
_ID_NAME = re.compile(r"(?:^|_)(?:id|ID|pk|fk|ref)s?$|(?<=[a-z])(?:Id|ID)s?$")
_TIME_NAME = re.compile(r"_(?:at|on|ts)$|At$|^(?:at|ts)$|(?i:time|date|created|updated|modified|expir)")
_HASHED_UUID = re.compile(r".{12}[35].{3}[89ab].{15}")
_FEWEST_RANDOM_DIGITS = 7
"""Of 32 random hex digits, fewer are distinct once in ten billion. The nil UUID and typed ones have fewer."""
_FEWEST_RANDOM_PLACES = 6
"""Two codes that differ in fewer places are spelled from something, as article numbers are."""
_RECENT_SECONDS = 2 * 86400
_FLOAT_NOISE = 1e-9
_NOISE = "\0noise"
_SHORTEST_NOISE = len("2000-01-01T00:00")


class Pairing:
    """Values of the baseline, each with its one partner in the environment."""

    def __init__(self) -> None:
        self.forward: dict[Json, Json] = {}
        self.backward: dict[Json, Json] = {}

    def add(self, live: Json, env: Json) -> bool:
        """The first pair wins. Says whether the two are now partners."""
        if live not in self.forward and env not in self.backward:
            self.forward[live], self.backward[env] = env, live
        return self.allows(live, env)

    def allows(self, live: Json, env: Json) -> bool:
        return bool(self.forward.get(live, env) == env and self.backward.get(env, live) == live)


@dataclass(slots=True)
class Cell:
    """The two rows in which a value stands, and what its comparison let through."""

    live_row: Row
    env_row: Row
    gaps: list[float] = field(default_factory=list)
    made_up: list[tuple[str, str]] = field(default_factory=list)


class Reading:
    """What one probe has shown about the two sides' ids, and the comparison of values that follows from it."""

    def __init__(self, live: History, env: History, *, exact: bool, window: float) -> None:
        self.exact = exact
        self.clocks = Clocks(live, env, exact=exact, window=window)
        self.tokens = Pairing()
        """UUIDs and other text ids, which mean the same in every table."""
        self.made_up = Pairing()
        """The UUIDs outside keys that stood for each other. Each may have only one partner."""
        self.numbers: defaultdict[str, Pairing] = defaultdict(Pairing)
        """The counted keys of each table."""
        self.number_pairs: set[tuple[str, str]] = set()
        """The unequal pairs of numbers, from any table or answer."""
        self._sides = live, env
        self._codes: set[str] = set()
        """The keys other than UUIDs that one side made up."""

    def learn(self, pairs: Iterable[tuple[str, str]], after: tuple[Snapshot, Snapshot]) -> None:
        """Take over the ids that the answers paired. Neither side made up a UUID that both hold or were sent."""
        for live, env in pairs:
            if not (live.isdecimal() and env.isdecimal()):
                self.tokens.add(live, env)
            elif not self.exact and live != env:
                self.number_pairs.add((live, env))
        ours, theirs = (
            {*ANY_UUID.findall(text_of(side.before)), *ANY_UUID.findall(text_of(snapshot))}
            for side, snapshot in zip(self._sides, after, strict=True)
        )
        given = self._sides[0].given & self._sides[1].given
        for token in (ours & theirs) | {token for token in ours | theirs if plain_uuid(token) in given}:
            self.tokens.add(token, token)
        ours, theirs = (code_keys(side.before) | code_keys(now) for side, now in zip(self._sides, after, strict=True))
        self._codes = (ours ^ theirs) - given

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
            partner = None if of_env else self._implied_partner(value, name)
            return _NOISE if self.stamp(value, name) else value if partner is None else partner
        pairs = self.tokens.backward if of_env else self.tokens.forward

        def outlined(token: str) -> str:
            if token in pairs:
                return token if of_env else str(pairs[token])
            if len(token) < _SHORTEST_NOISE:
                return token
            if token in self._codes or is_random(token):
                return f"{_NOISE} {self._is_seeded(token, of_env=of_env)}"
            return _NOISE if iso_stamp(token) else token

        is_whole = value in pairs or value in self._codes
        return outlined(value) if is_whole else _TOKEN.sub(lambda found: outlined(found[0]), value)

    def stamp(self, value: Json, name: str) -> Stamp | None:
        """A number may be a time by its name or by lying close to the present. The exact reading knows none such."""
        if isinstance(value, str):
            return iso_stamp(value)
        found = epoch_stamp(value) if type(value) in (int, float) and not self.exact else None
        if not found or _ID_NAME.search(name):
            return None
        return found if _TIME_NAME.search(name) or self.clocks.is_current(found, within=_RECENT_SECONDS) else None

    def same(self, live: Json, env: Json, name: str, cell: Cell) -> bool:
        """`name` is the column's or member's."""
        if jsonvalue.type_name(live) != jsonvalue.type_name(env):
            return False
        if isinstance(live, dict):
            return live.keys() == env.keys() and all(self.same(live[key], env[key], key, cell) for key in live)
        if isinstance(live, list):
            return len(live) == len(env) and all(self.same(*pair, name, cell) for pair in zip(live, env, strict=True))
        if (partner := self._implied_partner(live, name)) is not None:
            return bool(partner == env)
        if jsonvalue.same(live, env):
            return not isinstance(live, str) or self.tokens.allows(live, env)
        if isinstance(live, str):
            return self._same_text(live, env, name, cell)
        return not isinstance(live, bool) and self._same_number(live, env, name, cell)

    def _implied_partner(self, live: Json, name: str) -> Json:
        """Where no foreign key says so, `order_id` still holds a key of `orders` if that has such a row."""
        table = implied_table(name, self.numbers) if type(live) is int else None
        return self.numbers[table].forward.get(live) if table else None

    def _is_seeded(self, token: str, *, of_env: bool) -> bool:
        return (token if token in self._codes else plain_uuid(token)) in self._sides[of_env].seeded

    def _same_number(self, live: float, env: float, name: str, cell: Cell) -> bool:
        if _ID_NAME.search(name):
            return (str(live), str(env)) in self.number_pairs
        if (ours := self.stamp(live, name)) and (theirs := epoch_stamp(env)):
            return self._same_time(ours, theirs, cell)
        return type(live) is type(env) is float and math.isclose(live, env, rel_tol=_FLOAT_NOISE) and _noisy(live, env)

    def _same_text(self, live: str, env: str, name: str, cell: Cell) -> bool:
        if self.tokens.forward.get(live) == env:
            return True
        if live in self._codes:
            return self._same_token(live, env, cell)
        if live.isdecimal():  # on its own, a number may as well be a count
            return bool(_ID_NAME.search(name)) and (live, env) in self.number_pairs
        left, right = _TOKEN.split(live), _TOKEN.split(env)
        return len(left) == len(right) and all(
            self._same_token(ours, theirs, cell)
            or ((ours, theirs) in self.number_pairs and self._names_a_row(left, index, theirs, cell))
            for index, (ours, theirs) in enumerate(zip(left, right, strict=True))
        )

    def _names_a_row(self, pieces: list[str], index: int, env: str, cell: Cell) -> bool:
        """Whether a number in a text is an id, as in `/orders/5` or `order 5`, and no amount, as in `5 left`."""
        word, before, live, after = ["", *pieces][index - 1 : index + 3]
        if _ID_NAME.search(word) or _table_named(word, self.numbers):
            return True
        if before.endswith(("/", "#", "-", "_")) and not word.isdecimal():
            return True
        is_followed = after in (" ", ".", ",") and index + 2 < len(pieces)
        held = ((str(value), str(cell.env_row.get(column))) for column, value in cell.live_row.items())
        return not is_followed and (live, env) in held

    def _same_token(self, live: str, env: str, cell: Cell) -> bool:
        if live == env or self.tokens.forward.get(live) == env:
            return True
        if self._are_made_up(live, env):
            cell.made_up.append((live, env))
            return (
                len(live) == len(env)
                and self.tokens.allows(live, env)
                and self._is_seeded(live, of_env=False) == self._is_seeded(env, of_env=True)
            )
        ours, theirs = iso_stamp(live), iso_stamp(env)
        return bool(ours and theirs and self._same_time(ours, theirs, cell))

    def _are_made_up(self, live: str, env: str) -> bool:
        if live in self._codes and env in self._codes:
            return sum(map(str.__ne__, live, env)) >= _FEWEST_RANDOM_PLACES
        is_hashed = _HASHED_UUID.fullmatch(plain_uuid(live)) and _HASHED_UUID.fullmatch(plain_uuid(env))
        return is_random(live) and is_random(env) and not is_hashed

    def _same_time(self, live: Stamp, env: Stamp, cell: Cell) -> bool:
        cell.gaps.append(round(abs(live.at - env.at), 6))
        return self.clocks.agree(live, env)


@lru_cache(maxsize=1 << 16)
def is_random(token: str) -> bool:
    return ANY_UUID.fullmatch(token) is not None and len(set(plain_uuid(token))) >= _FEWEST_RANDOM_DIGITS


def implied_table(column: str, tables: Container[str]) -> str | None:
    stem = _stem(column)
    return _table_named(stem, tables) if stem else None


@lru_cache(maxsize=4096)
def _stem(column: str) -> str:
    found = _ID_NAME.search(column)
    return column[: found.start()] if found else ""


def _table_named(word: str, tables: Container[str]) -> str | None:
    stems = (word, word.lower(), word.capitalize())
    names = (name for stem in stems for name in (stem, f"{stem}s", f"{stem}es", f"{stem[:-1]}ies"))
    return next((name for name in names if name in tables), None)


def _noisy(live: float, env: float) -> bool:
    """Whether one uses all of a float's digits, as the result of arithmetic does. A cent on a large sum is no noise."""
    return any(float(f"{number:.14g}") != number for number in (live, env))
