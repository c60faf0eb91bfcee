"""From what a request says about a linked entity to the reference that is stored."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import repeat

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.state.schema import Link, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import as_list, is_blank, is_key, is_url, text
from pytest_envfidelity.simulator.words import stem


def named_in(value: Json, link: Link) -> list[Json]:
    """Each mention of an entity in a sent value, out of any `data` or `connect` around it."""
    while isinstance(value, dict) and len(value) == 1 and not link.target.field_named(next(iter(value))):
        (value,) = value.values()
    if link.many and isinstance(value, dict) and not any(map(link.target.field_named, value)):
        arrays = [member for member in value.values() if isinstance(member, list)]
        value = arrays[0] if len(arrays) == 1 else value
    return [each for each in as_list(value) if not is_blank(each) and each != 0]


def find_target(mention: Json, link: Link, store: Store) -> Record | None:
    """By key, label or URL, or by an object that holds one of these."""
    kind = link.target
    for name, value in _clues(mention, link):
        if is_key(value) and (record := next(store.find(kind, name, value), None)):
            return record
    return store.table(kind).get(text(mention))


def _clues(mention: Json, link: Link) -> Iterator[tuple[str, Json]]:
    """Fields and the values that the mentioned entity may have in them, the likeliest first."""
    kind = link.target
    names = [link.via, *kind.key[:1]] if link.via else [*kind.key[:1], *kind.labels]
    if not isinstance(mention, dict):
        yield from zip(names, repeat(mention))
        yield from ((name, mention.rstrip("/").rpartition("/")[2]) for name in kind.key[:1] if is_url(mention))
        return
    sent = {kind.field_named(name): value for name, value in mention.items()}
    yield from ((name, sent[name]) for name in names if name in sent and (name in kind.key or len(sent) <= 2))
    yield from ((key, mention[name]) for name in mention if stem(name) == "".join(kind.noun) for key in names)


def references(value: Json, link: Link, store: Store) -> Json:
    """What the link field holds. A mention of nothing known is kept as it came."""
    found = []
    for mention in named_in(value, link):
        target = find_target(mention, link, store)
        reference = mention if not target else target.get(link.via) if link.via else link.target.reference(target)
        found.append(mention if not (link.embedded or link.many) and text(mention) == text(reference) else reference)
    blank = value if not link.embedded and is_key(value) else None
    return found if link.many else next(iter(found), blank)
