"""From sightings to entries of a rules file, each as narrow as its evidence allows."""

from __future__ import annotations

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import ROUND_FLOOR, ROUND_UP, Context, Decimal
from statistics import median_low

from pytest_envfidelity.compare.options import Judged
from pytest_envfidelity.compare.rules.kinds import as_decimal, as_text, fingerprint
from pytest_envfidelity.compare.rules.noise import KINDS, Noise, pattern_for
from pytest_envfidelity.compare.rules.paths import Selector, Wildcard, spell_path
from pytest_envfidelity.compare.rules.sightings import Sighting
from pytest_envfidelity.compare.rules.steady import Neighbours
from pytest_envfidelity.core import jsonvalue, pointer
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.redaction.redactor import Redactor

_EXAMPLES = 2
_WIDEST_GAP = 10**100
_HEADROOM = 4
"""A tolerance is this many times the widest gap seen: a few runs do not show the widest there is."""
_TOWARDS_ZERO = 10
"""A measured number may be this many times smaller than the smallest seen, and never of another sign."""
_MANY_TOOLS = 3
"""Noise in this many tools, and in each that has the member, is taken to be in all."""
_LONGEST_CHOICE = 200


class Proposer:
    def __init__(self, steps: Sequence[Judged], named_only: Collection[Sighting], redactor: Redactor) -> None:
        """`named_only` are the sightings that `--env-ids inferred` lets through by itself."""
        self._steps, self._named_only, self._redactor = steps, named_only, redactor

    def sort_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        for path, seen in _by_path([each for each in sightings if each.difference.category == "order"]):
            keys = _sort_keys([each.values for each in seen])
            by = {"by": [spell_path([key]).replace("body", "$", 1).removeprefix("$.") for key in keys]} if keys else {}
            scope = _scope(_tools(seen), Neighbours(path, self._steps).ordered(_tools(seen)))
            yield self._entry(path, "sort", seen, "the same items came in another order", **by, **scope)

    def token_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """Patterns that replace the noise and keep the rest of the value, its layout and its type."""
        for name in KINDS:
            if name != "number":
                yield from self._pattern_rules(name, sightings)

    def number_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """These come after the tokens, some of which happen to be all digits."""
        return self._pattern_rules("number", [each for each in sightings if not self._is_amount(each)])

    def tolerance_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        for path, seen in _by_path([each for each in sightings if _gap(each) and self._can_be_shown(each)]):
            gaps = [_gap(each) or Decimal(0) for each in seen]
            numbers = [as_decimal(value) or Decimal(0) for each in seen for value in each.values]
            margin = Context(prec=1, rounding=ROUND_UP).multiply(max(gaps), _HEADROOM)
            unit = Decimal(1).scaleb(min(0, *(int(number.as_tuple().exponent) for number in numbers)))
            bounds = {"min": _floor(min(numbers), margin, unit), "max": -_floor(-max(numbers), margin, unit)}
            members: Json = {name: f"{number + 0:f}" for name, number in {"abs": margin, **bounds}.items()}
            members |= {"whole": True} if unit == 1 else {}
            scope = self._narrowed(path, seen, chance=float(unit / median_low(gaps)))
            reason = f"a measured number, seen to differ by up to {max(gaps):.3g}"
            yield self._entry(path, "tolerance", seen, reason, **members, **scope)

    def choice_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """For words and flags, which nothing else explains: just the values that were seen."""
        for path, seen in _by_path([each for each in sightings if self._can_be_shown(each)]):
            values = {fingerprint(value): value for each in seen for value in each.values}
            changes = {tuple(map(fingerprint, each.values)) for each in seen}
            is_random = any(change[::-1] in changes for change in changes)  # a state moves one way
            steady = Neighbours(path, self._steps).steady(_tools(seen), chance=is_random, or_forgiven=False)
            scope = _scope(_tools(seen), [value for value in steady if fingerprint(value) in values])
            reason = "REVIEW: the value changed in no known way; only the values that were seen pass"
            yield self._entry(path, "one_of", seen, reason, values=[*values.values()], **scope)

    def _pattern_rules(self, name: str, sightings: Sequence[Sighting]) -> Iterator[Json]:
        kind = KINDS[name]
        of_kind = [each for each in sightings if any(piece.kind == name for piece in each.noise or ())]
        for path, seen in _by_path(of_kind, widen=True):
            noise = [(piece, each) for each in seen for piece in each.noise or () if piece.kind == name]
            ids = name in ("uuid", "token", "number") and all(piece in each.id_pairs for piece, each in noise)
            pieces, is_counted = [piece for piece, _ in noise], ids or self._is_named_only(seen)
            pattern = pattern_for(name, pieces, ids=ids, is_counted=is_counted)
            members: Json = {"pattern": pattern, "replace": kind.replacement}
            if kind.least_drift:
                drifts = (each.clocks.drift(piece.live, piece.env) or 0 for piece, each in noise)
                members["drift"] = max(kind.least_drift, math.ceil(max(drifts) * _HEADROOM))
            if not (ids or name == "origin"):  # those check what they let through
                chance = 1 / median_low(map(_distance, pieces)) if name == "number" else 0
                members |= self._narrowed(path, seen, chance, pattern, or_forgiven=not (kind.least_drift or is_counted))
            reason = "an id, which must be the partner that id fields gave it" if ids else kind.reason
            yield self._entry(path, "regex", seen, reason, **members)

    def _narrowed(
        self, path: str, seen: Sequence[Sighting], chance: float, pattern: str = "", *, or_forgiven: bool = False
    ) -> dict[str, Json]:
        """The members that keep a rule from the tools and the values that showed no noise."""
        neighbours, tools = Neighbours(path, self._steps), _tools(seen)
        if self._is_named_only(seen) or (len(tools) >= _MANY_TOOLS and neighbours.tools <= {*tools}):
            tools = []
        steady = neighbours.steady(tools, chance, or_forgiven=or_forgiven)
        steady = [value for value in steady if not self._is_secret(value, seen[0])]  # a fingerprint confirms a guess
        if pattern:
            return _scope(tools, [value for value in steady if re.search(pattern, as_text(value) or "")])
        return _scope(tools, [value for value in steady if as_decimal(value) is not None])

    def _can_be_shown(self, sighting: Sighting) -> bool:
        """Whether a rule may list its values, or give their range."""
        return _is_loose_scalar(sighting) and not any(
            len(str(value)) > _LONGEST_CHOICE or self._is_secret(value, sighting) for value in sighting.values
        )

    def _is_secret(self, value: Json, at: Sighting) -> bool:
        keys = [at.difference.header] if at.difference.header else pointer.split(at.difference.pointer)
        return self._redactor.value(value, *keys) is not value

    def _is_amount(self, sighting: Sighting) -> bool:
        """A number that is no id and no time is better held by a tolerance."""
        is_number = not isinstance(sighting.values[0], str) and sighting not in self._named_only
        return is_number and all(
            each.kind == "number" and each not in sighting.id_pairs for each in sighting.noise or ()
        )

    def _is_named_only(self, seen: Sequence[Sighting]) -> bool:
        return all(each in self._named_only for each in seen)

    def _entry(self, path: str, rule: str, seen: Sequence[Sighting], reason: str, **members: Json) -> Json:
        # Under `inferred` such a rule would explain nothing, and could hide a wrong id.
        scope = {"ids": "named"} if self._is_named_only(seen) else {}
        return {"path": path, "rule": rule, **members, **scope, "reason": reason, "evidence": _evidence(seen)}


def _scope(tools: list[str], steady: Sequence[Json]) -> dict[str, Json]:
    """Text and lists stand as fingerprints, since they may be long or secret."""
    by_mark = {fingerprint(value): value for value in steady}
    excepted = [mark if isinstance(value, str | list) else value for mark, value in by_mark.items()]
    return {name: items for name, items in (("tool", tools), ("except", excepted)) if items}


def _floor(least: Decimal, margin: Decimal, unit: Decimal) -> Decimal:
    """The lower end of a measured number's range."""
    nearest_zero = least / _TOWARDS_ZERO if least >= 0 else least - margin
    return (max(least - margin, nearest_zero) / unit).to_integral_value(ROUND_FLOOR) * unit


def _distance(piece: Noise) -> int:
    return max(1, abs(int(piece.live[-18:]) - int(piece.env[-18:])))


def _by_path(sightings: Sequence[Sighting], *, widen: bool = False) -> list[tuple[str, list[Sighting]]]:
    """With `widen`, a member that is noisy under several parents stands for that member anywhere."""
    parents: defaultdict[tuple[Selector, ...], set[tuple[Selector, ...]]] = defaultdict(set)
    for each in sightings:
        parents[_member(each.selectors)].add(each.selectors)
    groups: defaultdict[str, list[Sighting]] = defaultdict(list)
    for each in sightings:
        member = _member(each.selectors)
        if each.difference.header:
            groups["headers" + spell_path([each.difference.header]).removeprefix("body")].append(each)
        elif widen and member and len(parents[member]) > 1:
            groups[spell_path((Wildcard.DESCEND, *member))].append(each)
        else:
            groups[spell_path(each.selectors)].append(each)
    return sorted(groups.items())


def _member(selectors: tuple[Selector, ...]) -> tuple[Selector, ...]:
    """The last name of a path, and the wildcards after it."""
    named = [index for index, selector in enumerate(selectors) if isinstance(selector, str)]
    return selectors[named[-1] :] if named else ()


def _is_loose_scalar(sighting: Sighting) -> bool:
    """Never a whole body, an object or an array: a rule for those would hide everything in them."""
    scalars = not any(isinstance(value, dict | list) for value in sighting.values)
    placed = bool(sighting.selectors or sighting.difference.header)
    return scalars and placed and not sighting.in_unsure_pair and sighting.values[0] != sighting.values[1]


def _gap(sighting: Sighting) -> Decimal | None:
    live, env = (None if isinstance(value, str) else as_decimal(value) for value in sighting.values)
    return None if live is None or env is None or abs(live - env) > _WIDEST_GAP else abs(live - env)


def _sort_keys(lists: Sequence[tuple[Json, Json]]) -> list[str]:
    """The first member whose values are the same on both sides and tell the items apart, if there is one."""
    items = [item for pair in lists for side in pair for item in side]
    if not items or not all(isinstance(item, dict) for item in items):
        return []

    def values(side: Json, key: str) -> Counter[bytes]:
        return Counter(jsonvalue.dumps(item.get(key), sort_keys=True) for item in side)

    for key in items[0]:
        if all(values(live, key) == values(env, key) and len(values(live, key)) == len(live) for live, env in lists):
            return [key]
    return []


def _tools(seen: Sequence[Sighting]) -> list[str]:
    """None at all if a step has no tool, since a rule cannot name that."""
    tools = sorted({each.tool or "" for each in seen})
    return tools if all(tools) else []


def _evidence(seen: Sequence[Sighting]) -> Json:
    first_by_step = {(each.probe, each.ordinal): each for each in reversed(seen)}
    examples = [
        {
            "step": f"{each.probe}::{each.ordinal:03}" + (f"-{each.tool}" if each.tool else ""),
            "pointer": each.difference.pointer,
            "probe": each.difference.live,
            "twin": each.difference.env,
        }
        for _, each in sorted(first_by_step.items())[:_EXAMPLES]
    ]
    return {"values": len(seen), "steps": len(first_by_step), "examples": examples}
