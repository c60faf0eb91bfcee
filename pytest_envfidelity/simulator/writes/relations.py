"""Finds the consequences that hold in the capture: mirrored links, counters, and what a delete does to referrers."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.values import Place, as_list, grouped, is_blank, text
from pytest_envfidelity.simulator.writes.consequences import Inverse, Referrers, Ripples, referrers
from pytest_envfidelity.simulator.writes.tallies import find_tallies

_Children = dict[str, list[Record]]


def learn_ripples(kinds: Sequence[EntityType], history: History, start: Store) -> Ripples:
    """Also fills in, in `start`, the mirrored links that the capture shows from one side only."""
    ripples = Ripples()
    recorded = history.at(0)
    tallied: set[tuple[EntityType, Place]] = set()
    seen = {
        (kind, name): _seen_on_delete(kind, name, history)
        for kind in kinds
        for name, link in kind.links.items()
        if not link.many
    }
    for kind in kinds:
        for name, link in kind.links.items():
            ripples.referrers.setdefault(link.target, []).append((kind, name))
            on_delete = seen.get((kind, name)) or _likely_on_delete(kind, name, history, set(seen.values()))
            ripples.add(link.target, Referrers(kind, name, on_delete))
            if link.back:
                ripples.add(kind, Inverse(name, link.back))
            pairs = (
                [
                    (target[KEY], each)
                    for each in recorded.table(kind).values()
                    for target in recorded.follow(link, each.get(name))
                ]
                if not link.via or len(start.table(kind)) < 500
                else []
            )
            children = {key: [each for _, each in same] for key, same in grouped(pairs, lambda pair: pair[0]).items()}
            for back in () if link.back or not children else _mirrors(kind, name, children, recorded):
                ripples.add(kind, Inverse(name, back))
                _fill(kind, name, back, children, recorded, start)
            for tally in find_tallies(kind, name, children, start, history):
                if (link.target, tally.total) not in tallied:
                    tallied.add((link.target, tally.total))
                    ripples.add(kind, tally)
    return ripples


def _seen_on_delete(kind: EntityType, name: str, history: History) -> str | None:
    """What became of a link whose target was deleted, where its holder was seen again."""
    for act in history.deletes.get(kind.links[name].target, ())[:10]:
        for child in referrers(history.at(act.event.epoch), kind, name, act.before[0])[:5] if act.before else ():
            life = history.lives[kind][child[KEY]]
            if life.last_seen > act.event.epoch and (later := life.at(life.last_seen)):
                return "clear" if is_blank(later.get(name)) else "keep"
    return None


def _likely_on_delete(kind: EntityType, name: str, history: History, seen: set[str | None]) -> str:
    """`seen` is what the application's other links show. One that leaves any dangling has no foreign keys."""
    if name in kind.parents.values() or name in kind.key:
        return "cascade"
    link = kind.links[name]
    if "keep" in seen and "clear" not in seen and not link.embedded:
        return "keep"
    if not any(is_blank(record.get(name)) for _, record in history.versions(kind)[:200]):
        return "cascade"
    return "keep" if kind.optional and not link.embedded else "clear"


def _mirrors(kind: EntityType, name: str, children: _Children, store: Store) -> Iterator[str]:
    target = kind.links[name].target
    known = {key for key, record in store.table(kind).items() if name in record}
    for back, link in target.links.items():
        if (
            link.target is kind
            and not link.via
            and (kind, name) != (target, back)
            and (link.many or kind.links[name].many)
        ):
            parents = [record for record in store.table(target).values() if back in record]
            sides = [
                (set(map(text, as_list(parent[back]))) & known, {each[KEY] for each in children.get(parent[KEY], ())})
                for parent in parents
            ]
            if any(left for left, _ in sides) and all(left == right for left, right in sides):
                yield back


def _fill(kind: EntityType, name: str, back: str, children: _Children, recorded: Store, store: Store) -> None:
    target = kind.links[name].target
    for key, record in list(store.table(target).items()):
        found = [kind.reference(child) for child in children.get(key, ())]
        if back not in recorded.table(target)[key] and (found or target.links[back].many):
            found = list(dict.fromkeys((*as_list(record.get(back)), *found)))
            store.put(target, record | {back: found if target.links[back].many else found[0]})
