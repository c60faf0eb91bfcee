"""Which fields identify the entities of a bag."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence

from pytest_envfidelity.simulator.conventions import NATURAL_KEYS
from pytest_envfidelity.simulator.dialect.layout import LINKED_ID, OUTER, Layout
from pytest_envfidelity.simulator.dialect.messages import Template
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.values import grouped, is_date, is_key, is_token, leaves, spread, text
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
    if list(bag.rows[0].flat.places.values()) == [()]:
        return tuple(fields)  # a bare name
    return (name,) if name else None


def values_below(timeline: Timeline) -> dict[Template, set[str]]:
    """For each path, the values that successful calls put after it."""
    asked: dict[Template, set[str]] = {}
    for route, events in timeline.successes.items():
        if route.ends_in_value:
            asked.setdefault(route.template[:-1], set()).update(event.request.segments[-1] for event in events)
    return asked


def choose_key(bag: Bag, layout: Layout, items: Sequence[Bag], asked: Collection[str]) -> tuple[str, ...] | None:
    """The likeliest key that tells the rows of every answer apart."""
    answers = spread(list(grouped(bag.rows, lambda row: row.event.index).values()), 30)
    for key in _candidates(bag, layout, items, asked):
        showing = [rows for rows in answers if any(key[0] in row.flat.fields for row in rows)]  # not sums or excerpts
        if 2 * len(showing) >= len(answers) and all(_tells_apart(key, rows) for rows in showing):
            return key
    return None


def _candidates(bag: Bag, layout: Layout, items: Sequence[Bag], asked: Collection[str]) -> Iterator[tuple[str, ...]]:
    alike = [item for item in items if len(item.own_fields & bag.own_fields) >= 0.7 * len(bag.own_fields)][:8]
    if plain := own_id(bag, layout):
        yield from ((name,) for item in alike if (name := _steadier(item, plain[0])))
        yield plain
    first = bag.rows[0].flat.fields
    names = [name for name, value in first.items() if (is_key(value) or value == "") and name[:1] != OUTER]
    yield from ((name,) for name in names if last_word(name) == "id" and stem(name) == "".join(bag.noun))
    for echoed in sorted(map(echoed_fields, alike), key=len, reverse=True):
        yield from ((name,) for name in echoed)
        if len(echoed) > 1:
            yield echoed
    if bag.subject.many:
        rows, ids = spread(bag.rows, 200), [name for name in names if last_word(name) == "id"]
        named = (name for name in ids if asked and any(text(row.flat.fields.get(name)) in asked for row in rows))
        yield from ((name,) for name in named if stem(name) not in _parent_nouns(bag))
        yield from ((name,) for natural in NATURAL_KEYS for name in names if squash(name) == natural)
        if len(ids) == 2:
            yield tuple(ids)  # a row that joins two others
        yield from ((name,) for name in names if isinstance(first[name], str) and not is_date(first[name]))


def _parent_nouns(bag: Bag) -> set[str]:
    return {stem(segment) for segment in bag.route.template[:-1] if segment}


def _steadier(item: Bag, own: str) -> str | None:
    """The token by which a path names an entity whose id changes, as it does where each version is a row."""
    for path, rows in grouped(
        item.rows if item.route.ends_in_value else (), lambda r: r.event.request.segments
    ).items():
        if is_token(path[-1]) and len({text(row.flat.fields.get(own)) for row in rows}) > 1:
            return next(iter(echoed_fields(item)), None)
    return None


def _tells_apart(key: tuple[str, ...], rows: list[Row]) -> bool:
    """Of many rows, one may be the nameless default."""
    values = [tuple(row.flat.fields.get(name) for name in key) for row in rows]
    if len(values) > 3 and ("",) in values:
        values.remove(("",))
    return all(is_key(part) for value in values for part in value) and len(set(values)) == len(values)
