"""Where two texts differ, if they differ in nothing but what could be ids, clocks and origins."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote

from pytest_envfidelity.compare.inferred.time.clocks import CLOCK, MAY_HOLD_CLOCK
from pytest_envfidelity.compare.inferred.tokens import SHORTEST_TOKEN, are_random, decoded, differ_widely, shared_length
from pytest_envfidelity.core.patterns import UUID

ORIGIN_PATTERN = r"\b(?:https?|wss?)://(?:\[[0-9a-fA-F:]{2,45}\]|[A-Za-z0-9_.-]*[A-Za-z0-9])(?::[0-9]{1,5})?"
CHUNK = re.compile(r"[A-Za-z0-9_~-]+")
RUN = re.compile(rf"({UUID.pattern}|[A-Za-z0-9]+)")

_CHUNKS = re.compile(rf"({ORIGIN_PATTERN}|{CHUNK.pattern})")
_HARD_BREAK = re.compile(r"([\s\"'&,;$<>]+)")
_DIGITS = re.compile(r"([0-9]+)")
_BASE64 = re.compile(r"[A-Za-z0-9+/_=.~-]{8,}")
_BASE64_LETTERS = string.ascii_letters + string.digits + "+"
_HEX_PAIRS = re.compile(r"(?:[0-9a-fA-F]{2}:){5,}[0-9a-fA-F]{2}")
_HEX = re.compile(r"[0-9a-f]+")
_LONGEST_NUMBER = 40
_CONTEXT = 200
_LONGEST_REMEMBERED = 1000


class Spot(NamedTuple):
    sort: Literal["origin", "clock", "token", "number", "scrap"]
    """A scrap is too short to look random. It may be part of a token."""
    live: str
    env: str
    before: str = ""
    """The application's text before it."""
    after: str = ""
    encoded: bool = False
    """Whether it was found inside base64."""


def spots_between(live: str, env: str) -> Sequence[Spot] | None:
    """None if the texts differ in anything else. Equal numbers and long runs are spots too, since they may be ids."""
    return (_remembered if len(live) + len(env) <= _LONGEST_REMEMBERED else _decoded_spots)(live, env)


def _decoded_spots(live: str, env: str) -> Sequence[Spot] | None:
    spots = _spots(live, env)
    for _ in range(2):
        if "%" not in live or (spots is not None and live == env):
            break
        plain_live, plain_env = unquote(live), unquote(env)
        if plain_live == live:
            break
        if plain_live == plain_env and live != env:  # the same text in another encoding is still other text
            return None
        live, env = plain_live, plain_env
        spots = _spots(live, env)
    return spots


_remembered = lru_cache(maxsize=4096)(_decoded_spots)


def _spots(live: str, env: str) -> list[Spot] | None:
    spots: list[Spot] = []
    if _HEX_PAIRS.fullmatch(live) and _HEX_PAIRS.fullmatch(env) and len(live) == len(env) and differ_widely(live, env):
        return [Spot("token", live, env)]
    if live == env or not MAY_HOLD_CLOCK.search(live):
        return spots if _text(live, env, "", spots) else None
    ours, theirs = CLOCK.split(live), CLOCK.split(env)
    if len(ours) == len(theirs) and all(_text(*pair, "", spots) for pair in zip(ours[::2], theirs[::2], strict=True)):
        return spots + [
            Spot("clock", *pair) for pair in zip(ours[1::2], theirs[1::2], strict=True) if pair[0] != pair[1]
        ]
    spots = []
    return spots if len(ours) != len(theirs) and _text(live, env, "", spots) else None


def _text(live: str, env: str, before: str, spots: list[Spot]) -> bool:
    ours, theirs = _CHUNKS.split(live), _CHUNKS.split(env)
    kept = len(spots)
    if len(ours) == len(theirs) and ours[::2] == theirs[::2]:
        end = 0
        for index in range(1, len(ours), 2):
            one, other = ours[index], theirs[index]
            start = end + len(ours[index - 1])
            end = start + len(one)
            if one == other and ((len(one) < SHORTEST_TOKEN and not one.isdigit()) or "/" in one):
                continue
            if not _chunk(one, other, before + live[max(0, start - _CONTEXT) : start], live[end : end + 40], spots):
                break
        else:
            return True
    del spots[kept:]
    ours, theirs = _HARD_BREAK.split(live), _HARD_BREAK.split(env)
    if len(ours) == 1 or len(ours) != len(theirs) or ours[1::2] != theirs[1::2]:
        return _standard_base64(live, env, before, spots)
    pieces = range(0, len(ours), 2)
    return all(_text(ours[at], theirs[at], before + "".join(ours[max(0, at - 4) : at]), spots) for at in pieces)


def _chunk(live: str, env: str, before: str, after: str, spots: list[Spot]) -> bool:
    """Letters and digits, with hyphens and underscores among them; or an origin."""
    if "/" in live or "/" in env:
        spots.append(Spot("origin", live, env))
        return True
    if live.isalnum() and env.isalnum():
        return _run(live, env, before, after, spots)
    ours, theirs, kept = RUN.split(live), RUN.split(env), len(spots)
    if len(ours) == len(theirs) and ours[::2] == theirs[::2]:
        runs = range(1, len(ours), 2)
        if all(
            _run(
                ours[at],
                theirs[at],
                before + "".join(ours[max(0, at - 8) : at]),
                "".join(ours[at + 1 : at + 3]) or after,
                spots,
            )
            for at in runs
        ):
            # Two random tokens can have a hyphen at the same place.
            shares_a_run = any(ours[at] == theirs[at] for at in runs)
            if shares_a_run or all(spot.sort != "scrap" for spot in spots[kept:]) or not are_random(live, env):
                if live == env and len(ours) > 3:
                    spots.append(Spot("token", live, env))
                return True
    del spots[kept:]
    return not _share_a_word(live, env) and _whole(live, env, before, spots)


def _run(live: str, env: str, before: str, after: str, spots: list[Spot]) -> bool:
    if live.isdigit() and env.isdigit() and max(len(live), len(env)) <= _LONGEST_NUMBER:
        spots.append(Spot("number", live, env, before, after))
        return True
    if live == env:
        if len(live) >= SHORTEST_TOKEN:
            spots.append(Spot("token", live, env))
        return True
    if _whole(live, env, before, spots):
        return True
    ours, theirs = _DIGITS.split(live), _DIGITS.split(env)
    is_hex = len(live) == len(env) >= 4 and _HEX.fullmatch(live + env)
    if len(ours) == 3 and ours[::2] == theirs[::2] and len(live + env) <= _LONGEST_NUMBER and not is_hex:
        spots.append(Spot("number", ours[1], theirs[1], before + ours[0], ours[2] + after))
    elif len(live) == len(env) >= 4:
        spots.append(Spot("scrap", live, env, before))
    else:
        return False
    return True


def _whole(live: str, env: str, before: str, spots: list[Spot]) -> bool:
    """One token; or base64, where it is the text inside that counts."""
    plain_live = None if live.isdigit() else decoded(live)
    plain_env = plain_live and decoded(env)
    if plain_live and plain_env:
        inside = _spots(plain_live, plain_env)
        if inside and plain_live != plain_env:
            spots += [spot._replace(encoded=True) for spot in inside if spot.live != spot.env]
            return True
        return False
    if are_random(live, env) and not (_is_word_and_number(live) and _is_word_and_number(env)):
        spots.append(Spot("token", live, env, before))
        return True
    return False


def _standard_base64(live: str, env: str, before: str, spots: list[Spot]) -> bool:
    """A token with `/`, `+` or `=` in it falls into other chunks on each side. This takes it in one piece."""
    start = len(live[: shared_length(live, env)].rstrip(_BASE64_LETTERS))
    shared_end = live[len(live) - shared_length(live[start:][::-1], env[start:][::-1]) :]
    kept = len(shared_end.lstrip(_BASE64_LETTERS + "="))
    one, other = live[start : len(live) - kept], env[start : len(env) - kept]
    if not (_BASE64.fullmatch(one) and _BASE64.fullmatch(other)) or one.islower():
        return False
    if not (decoded(one) and decoded(other)) and (_share_a_word(one, other) or UUID.search(one)):
        return False
    return _whole(one, other, before + live[max(0, start - _CONTEXT) : start], spots)


def _share_a_word(live: str, env: str) -> bool:
    return any(len(run) >= 4 for run in set(RUN.findall(live)) & set(RUN.findall(env)))


def _is_word_and_number(text: str) -> bool:
    return bool(re.fullmatch(r"[A-Z]?[a-z]{3,}[-_]?[0-9]+|[A-Z]+[-_]?[0-9]+", text)) and len(text) < 16
