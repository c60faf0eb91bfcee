"""From sightings to entries of a rules file, each as narrow as its evidence allows."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from decimal import ROUND_UP, Context, Decimal

from pytest_envfidelity.compare.rules.kinds import as_decimal
from pytest_envfidelity.compare.rules.noise import KINDS, pattern_for
from pytest_envfidelity.compare.rules.paths import Selector, Wildcard, spell_path
from pytest_envfidelity.compare.rules.sightings import Sighting
from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.jsonvalue import Json

_EXAMPLES = 2
_WIDEST_GAP = 10**100
_HEADROOM = 4
"""A tolerance is this many times the widest gap seen: a few runs do not show the widest there is."""


class Proposer:
    def __init__(self, named_only: Collection[Sighting]) -> None:
        """`named_only` are the sightings that `--env-ids inferred` lets through by itself."""
        self._named_only = named_only

    def sort_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        for path, seen in _by_path([each for each in sightings if each.difference.category == "order"]):
            keys = _sort_keys([each.values for each in seen])
            by = {"by": [spell_path([key]).replace("body", "$", 1).removeprefix("$.") for key in keys]} if keys else {}
            yield self._entry(path, "sort", seen, "the same items came in another order", **by, **_tools(seen))

    def token_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """Patterns that replace the noise and keep the rest of the value, its layout and its type."""
        for name in KINDS:
            if name != "number":
                yield from self._pattern_rules(name, sightings)

    def number_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """These come after the tokens, some of which happen to be all digits."""
        return self._pattern_rules("number", [each for each in sightings if not self._is_amount(each)])

    def tolerance_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        numbers = [each for each in sightings if _is_loose_scalar(each) and _gap(each) is not None]
        for path, seen in _by_path(numbers, widen=True):
            gap = max(_gap(each) or Decimal(0) for each in seen)
            margin = Context(prec=1, rounding=ROUND_UP).multiply(gap, _HEADROOM)
            reason = f"a measured number, seen to differ by up to {gap:.3g}"
            yield self._entry(path, "tolerance", seen, reason, abs=f"{margin:f}")

    def blunt_rules(self, sightings: Sequence[Sighting]) -> Iterator[Json]:
        """For values that nothing else explains. Each holds only for the tools seen."""
        for path, seen in _by_path([each for each in sightings if _is_loose_scalar(each)]):
            values = [value for each in seen for value in each.values]
            if all(isinstance(value, str) for value in values):
                pattern = "(?s)^.+$" if all(values) else "(?s)^.*$"
                reason = "REVIEW: text that changed in no known way; any text now passes"
                yield self._entry(path, "regex", seen, reason, pattern=pattern, replace="<text>", **_tools(seen))
            else:
                reason = "REVIEW: a flag or a type changed; any value now passes"
                yield self._entry(path, "ignore", seen, reason, **_tools(seen))

    def _pattern_rules(self, name: str, sightings: Sequence[Sighting]) -> Iterator[Json]:
        of_kind = [each for each in sightings if any(piece.kind == name for piece in each.noise or ())]
        for path, seen in _by_path(of_kind, widen=True):
            noise = [(piece, each) for each in seen for piece in each.noise or () if piece.kind == name]
            ids = name in ("uuid", "token", "number") and all(piece in each.id_pairs for piece, each in noise)
            pattern = pattern_for(name, [piece for piece, _ in noise], ids=ids)
            reason = "an id, which must be the partner that id fields gave it" if ids else KINDS[name].reason
            yield self._entry(path, "regex", seen, reason, pattern=pattern, replace=KINDS[name].replacement)

    def _is_amount(self, sighting: Sighting) -> bool:
        """A number that is no id and no time is better held by a tolerance."""
        is_number = not isinstance(sighting.values[0], str) and sighting not in self._named_only
        return is_number and all(
            each.kind == "number" and each not in sighting.id_pairs for each in sighting.noise or ()
        )

    def _entry(self, path: str, rule: str, seen: Sequence[Sighting], reason: str, **members: Json) -> Json:
        # Under `inferred` such a rule would explain nothing, and could hide a wrong id.
        scope = {"ids": "named"} if all(each in self._named_only for each in seen) else {}
        return {"path": path, "rule": rule, **members, **scope, "reason": reason, "evidence": _evidence(seen)}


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


def _tools(seen: Sequence[Sighting]) -> dict[str, list[str]]:
    tools = sorted({each.tool or "" for each in seen})
    return {"tool": tools} if all(tools) else {}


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
