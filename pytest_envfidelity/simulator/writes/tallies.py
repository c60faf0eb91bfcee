"""Finds the numbers that count or add up the entities which link to their holder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, pairwise

from pytest_envfidelity.core.decimals import NUMBERS
from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, number, text
from pytest_envfidelity.simulator.words import words
from pytest_envfidelity.simulator.writes.consequences import Tally, referrers

_COUNTING = frozenset(("count", "num", "number", "total", "nb"))
_MOST_CHANGES = 4


def find_tallies(
    kind: EntityType, name: str, children: Mapping[str, Sequence[Record]], store: Store, history: History
) -> Iterator[Tally]:
    """`children` are the entities of `kind` whose link `name` names each target in `store`."""
    target = kind.links[name].target
    for total in _numbers(target):
        parents = [each for each in islice(store.table(target).values(), 100) if dig(each, total) is not ABSENT]
        spoken = {singular(word) for step in total for word in words(text(step))}
        named = bool(kind.noun) and kind.noun[-1] in spoken and name[0] != "~"
        shown = [(number(dig(parent, total)), children.get(parent[KEY], ())) for parent in parents]
        distinct = len({count for count, _ in shown})
        if distinct < 2 and not named and _COUNTING.isdisjoint(spoken):
            continue
        options = _options(kind, name, total, spoken)
        fits = (each for each in options if all(count == sum(map(each.share, held)) for count, held in shown))
        if children and parents and (tally := next(fits, None)):
            is_telling = (named and any(count for count, _ in shown)) or (
                distinct > 1 and (tally.amount or "count" in spoken)
            )
            if distinct > 2 or is_telling:
                yield tally
                continue
        others = (each.noun[-1] for each in history.lives if each.noun and each is not target)
        if named or (not _COUNTING.isdisjoint(spoken) and spoken.isdisjoint(others)):
            # The capture need not list all children: how the number moves tells as much.
            moves = list(islice(_moves(kind, name, total, history), _MOST_CHANGES))
            follows = (each for each in options if all(by == _change(each, old, new) for by, old, new in moves))
            is_plain = named and kind.links[name].target is not kind and _is_first_link(kind, name)
            is_plain = (
                is_plain
                and spoken - {*kind.noun} <= _COUNTING
                and all((count or 0) >= len(held) for count, held in shown)
            )
            if moves or is_plain:
                yield from islice(follows, 1)


def _numbers(kind: EntityType) -> Iterator[Place]:
    """Its own, and those in an object such as `_count`."""
    for name, examples in kind.examples.items():
        if name in kind.key or name in kind.links or name in kind.formulas or instant(kind.example(name)):
            continue
        if all(type(each) in NUMBERS for each in examples):
            yield (name,)
        elif isinstance(inner := kind.example(name), dict):
            yield from ((name, member) for member, value in islice(inner.items(), 12) if type(value) is int)


def _options(kind: EntityType, name: str, total: Place, spoken: set[str]) -> list[Tally]:
    states = [
        (field, value)
        for field, examples in kind.examples.items()
        if isinstance(kind.example(field), str | bool) and kind.profile(field).variety <= 3
        for value in dict.fromkeys(each for each in examples if isinstance(each, str | bool))
    ]
    amounts = [
        field
        for field in kind.examples
        if type(kind.example(field)) in NUMBERS
        and field not in (*kind.links, *kind.key)
        and (isinstance(kind.example(field), float) or {"total", "sum", *words(field)} & spoken)
    ]
    ordered = sorted(
        [None, *states[:20]], key=lambda only: not (only and spoken & {text(only[1]), only[1] is True and only[0]})
    )
    return [*(Tally(name, total, only) for only in ordered), *(Tally(name, total, amount=each) for each in amounts)]


def _moves(
    kind: EntityType, name: str, total: Place, history: History
) -> Iterator[tuple[float, list[Record], list[Record]]]:
    """Each recorded change of the number, with the children before and after."""
    for (early, old), (late, new) in pairwise(history.versions(kind.links[name].target)[:300]):
        before, after = number(dig(old, total)), number(dig(new, total))
        if old[KEY] == new[KEY] and before is not None and after is not None and before != after:
            yield (
                after - before,
                referrers(history.at(early), kind, name, old),
                referrers(history.at(late), kind, name, new),
            )


def _change(tally: Tally, old: list[Record], new: list[Record]) -> float:
    return sum(map(tally.share, new)) - sum(map(tally.share, old))


def _is_first_link(kind: EntityType, name: str) -> bool:
    return name == next(each for each, link in kind.links.items() if link.target is kind.links[name].target)
