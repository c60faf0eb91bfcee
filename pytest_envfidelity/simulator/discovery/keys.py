"""Which fields identify the entities of a bag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.simulator.conventions import NATURAL_KEYS
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, OUTER, Layout
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.values import grouped, is_date, is_key, leaves, spread, text
from pytest_envfidelity.simulator.words import last_word, squash, stem


def echoed_fields(bag: Bag) -> tuple[str, ...]:
    """The fields in which single entities repeat what the request asked for."""
    rows = spread(bag.rows, 20)
    asked = [_asked(row) for row in rows]
    return tuple(
        name
        for name in bag.fields
        if not name.startswith(OUTER)
        and all(
            is_key(value := row.flat.fields.get(name)) and text(value) in each
            for row, each in zip(rows, asked, strict=True)
        )
    )


def _asked(row: Row) -> set[str]:
    request = row.event.request
    if row.event.route.ends_in_value:
        return {request.segments[-1]}
    return {text(value) for _, value in leaves(request.arguments)}


def own_id(bag: Bag, layout: Layout) -> tuple[str, ...] | None:
    """The key of a bag whose rows plainly have an id."""
    fields = bag.rows[0].flat.fields
    name = layout.id_name(fields) or (LINKED_ID if LINKED_ID in fields else None)
    return (name,) if name else None


def choose_key(bag: Bag, layout: Layout, items: Sequence[Bag]) -> tuple[str, ...] | None:
    """The likeliest key that tells the rows of every answer apart."""
    answers = spread(list(grouped(bag.rows, lambda row: row.event.index).values()), 30)
    return next((key for key in _candidates(bag, layout, items) if all(_tells_apart(key, a) for a in answers)), None)


def _candidates(bag: Bag, layout: Layout, items: Sequence[Bag]) -> Iterator[tuple[str, ...]]:
    if plain := own_id(bag, layout):
        yield plain
    names = [name for name, value in bag.rows[0].flat.fields.items() if is_key(value) and name[:1] != OUTER]
    yield from ((name,) for name in names if last_word(name) == "id" and stem(name) == "".join(bag.noun))
    alike = [item for item in items if len(item.own_fields & bag.own_fields) >= 0.7 * len(bag.own_fields)]
    for echoed in sorted(map(echoed_fields, alike[:8]), key=len, reverse=True):
        yield from ((name,) for name in echoed)
        if len(echoed) > 1:
            yield echoed
    if bag.subject.many:
        yield from ((name,) for natural in NATURAL_KEYS for name in names if squash(name) == natural)
        first = bag.rows[0].flat.fields
        yield from ((name,) for name in names if isinstance(first[name], str) and not is_date(first[name]))


def _tells_apart(key: tuple[str, ...], rows: list[Row]) -> bool:
    values = [tuple(row.flat.fields.get(name) for name in key) for row in rows]
    return all(is_key(part) for value in values for part in value) and len(set(values)) == len(rows)
