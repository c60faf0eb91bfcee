"""Values that an environment says it made up, as the application does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from pytest_envfidelity.compare.places import Place
from pytest_envfidelity.core import pointer
from pytest_envfidelity.core.jsonvalue import CONTAINERS, Json, as_text
from pytest_envfidelity.core.messages import Generated
from pytest_envfidelity.core.patterns import UUID

_INTEGER = re.compile(r"[0-9]{10,20}")
_CLASSES = str.maketrans("123456789bcdefghijklmnopqrstuvwxyzBCDEFGHIJKLMNOPQRSTUVWXYZ", "0" * 9 + "a" * 25 + "A" * 25)
_SHORTEST_TOKEN = 8


def generated_texts(rules: tuple[Generated, ...], env: Json) -> set[str]:
    """The strings at the rules' places. They are judged even where both sides agree."""
    return {value for rule in rules for value in _values_at(env, pointer.split(rule.pointer)) if type(value) is str}


class GeneratedValues:
    """The rules of one answer, and which value stood for which within it."""

    def __init__(self, rules: tuple[Generated, ...]) -> None:
        self._rules: dict[str, list[tuple[tuple[str, ...], Generated]]] = {}
        for rule in rules:
            keys = pointer.split(rule.pointer)
            self._rules.setdefault(next((key for key in reversed(keys) if key != "*"), ""), []).append((keys, rule))
        self._forward: dict[Json, Json] = {}
        self._backward: dict[Json, Json] = {}

    def rule_at(self, place: Place) -> Generated | None:
        rules = self._rules.get(place.name)
        if not rules:
            return None
        path = [holder.env_key for holder in place.lineage() if holder.parent][::-1]
        for keys, rule in rules:
            if len(keys) == len(path) and all(map(_key_fits, keys, path)):
                return rule
        return None

    def admits(self, rule: Generated, live: Json, env: Json) -> bool:
        """Whether both fit the rule, and keep the aliases and the distinctions of the values admitted before."""
        if type(live) is not type(env):
            return False
        if type(live) is str and UUID.fullmatch(live) and UUID.fullmatch(env) and rule.kind != "trimmed-clock":
            live, env = live.lower(), env.lower()
        elif not _same_format(rule, live, env):
            return False
        if self._forward.get(live, env) != env or self._backward.get(env, live) != live:
            return False
        self._forward[live], self._backward[env] = env, live
        return True


def composed_alike(rule: Generated, place: Place, agrees: Callable[[Place], bool]) -> bool:
    """Whether each side spells the value from its own fields, and `agrees` holds for those."""
    live_text = env_text = ""
    for position, part in enumerate(rule.parts):
        if position % 2 == 0:
            live_text, env_text = live_text + part, env_text + part
            continue
        source = _source(place, pointer.split(part))
        if source is None or not agrees(source):
            return False
        live_text, env_text = live_text + as_text(source.live), env_text + as_text(source.env)
    return bool(place.live == live_text and place.env == env_text)


def _source(place: Place, keys: tuple[str, ...]) -> Place | None:
    """The place that `keys` name, in the same array items as `place`."""
    lineage = list(place.lineage())[::-1]
    source = lineage[0]
    for depth, key in enumerate(keys, 1):
        if depth < len(lineage) and lineage[depth].parent is source and _key_fits(key, lineage[depth].env_key):
            source = lineage[depth]
            continue
        live, env = (pointer.resolve(side, pointer.child("", key)) for side in (source.live, source.env))
        if live is None or env is None:
            return None
        source = Place(source, key, key, key, live, env, source.trust)
    return source


def _same_format(rule: Generated, live: Json, env: Json) -> bool:
    if rule.kind == "integer":
        return len(str(live)) == len(str(env)) and all(_INTEGER.fullmatch(str(value)) for value in (live, env))
    if rule.kind != "token" or type(live) is not str or not len(live) == len(env) >= _SHORTEST_TOKEN:
        return False
    classes = set(live.translate(_CLASSES))
    return "0" in classes and classes == set(env.translate(_CLASSES))


def _key_fits(wanted: str, key: str | int) -> bool:
    return wanted == str(key) or (wanted == "*" and type(key) is int)


def _values_at(value: Json, keys: tuple[str, ...]) -> Iterator[Json]:
    if not keys:
        yield value
    elif keys[0] == "*" and isinstance(value, list):
        for item in value:
            yield from _values_at(item, keys[1:])
    elif isinstance(value, CONTAINERS):
        yield from _values_at(pointer.resolve(value, pointer.child("", keys[0])), keys[1:])
