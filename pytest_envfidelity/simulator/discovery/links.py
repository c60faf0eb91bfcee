"""Plain fields that name other entities, and what ties an entity to the parent in its path."""

from __future__ import annotations

from dataclasses import replace

from pytest_envfidelity.simulator.contained import attempt, contained
from pytest_envfidelity.simulator.conventions import ID_NAMES, PEOPLE
from pytest_envfidelity.simulator.dialect.layout import HIDDEN, MARKS
from pytest_envfidelity.simulator.dialect.messages import Route
from pytest_envfidelity.simulator.discovery.bags import Bag, Row
from pytest_envfidelity.simulator.discovery.catalog import Catalog
from pytest_envfidelity.simulator.discovery.memberships import Side, find_memberships
from pytest_envfidelity.simulator.discovery.unshown import link_by_arguments
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType, Link
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import as_list, grouped, is_key, is_token, is_url, spread, text
from pytest_envfidelity.simulator.words import last_word, noun, squash, stem, words

_Holder = tuple[EntityType, str]
_MOST_HOLDERS = 60


def find_plain_links(catalog: Catalog) -> None:
    holders = _identifying_values(catalog)
    for kind in catalog.kinds:
        with contained(kind):
            _link_fields(kind, holders, catalog.is_keyed_by_link(kind))
            _link_by_timing(catalog, kind)


def _link_fields(kind: EntityType, holders: dict[str, tuple[_Holder, ...]], key_too: bool) -> None:
    for name, examples in kind.examples.items():
        if name in kind.links or ((name,) == kind.key and not key_too) or name[:1] in MARKS:
            continue
        values = [value for example in examples for value in as_list(example) if value not in (0, "")]
        if values and all(map(is_key, values)):
            texts = list(dict.fromkeys(map(text, values)))
            hits = grouped((holder for each in texts for holder in holders.get(each, ())), lambda h: h)
            scored = [
                (_plausibility(kind, name, texts, *holder), holder)
                for holder, found in hits.items()
                if len(found) >= 0.6 * len(texts)
            ]
            score, (target, via) = max(scored, key=lambda pair: pair[0], default=(0, (kind, "")))
            if score:
                many = any(isinstance(example, list) for example in examples)
                kind.links[name] = Link(target, many, via=None if target.key == (via,) and not target.scope else via)


def _link_by_timing(catalog: Catalog, kind: EntityType) -> None:
    """An id under an unfamiliar name belongs to the type whose newest ids it takes, and never before they exist."""
    for name in kind.examples:
        if last_word(name) != "id" or name in (*kind.links, *kind.key) or type(kind.example(name)) is not int:
            continue
        entities = spread(list(catalog.entities[kind].values()), 60)
        uses = [
            (text(row.record[name]), row.event.index)
            for each in entities
            for _, row in each.sightings[:1]
            if row.record.get(name)
        ]
        values = {value for value, _ in uses}
        if not 3 <= len(values) < len(uses):
            continue
        fitting = [
            target
            for target, table in list(catalog.entities.items())[:100]
            if target is not kind
            and all(
                value in table and (not table[value].is_late or table[value].first_seen.index < at)
                for value, at in uses
            )
            and any(table[value].is_late for value in values)
        ]
        if len(fitting) == 1:
            kind.links[name] = Link(fitting[0])


def _identifying_values(catalog: Catalog) -> dict[str, tuple[_Holder, ...]]:
    holders: dict[str, tuple[_Holder, ...]] = {}
    for kind, entities in catalog.entities.items():
        ids = [name for name in kind.examples if squash(name) in ID_NAMES]
        urls = [name for name in kind.examples if is_url(kind.example(name))]
        for name in dict.fromkeys((*kind.key[: len(kind.key) == 1], *kind.labels, *urls, *ids)):
            values = [text(value) for entity in entities.values() if is_key(value := entity.merged.get(name))]
            if len(set(values)) == len(values):
                alone = ((kind, name),)  # one object for all the values that nothing else holds
                for value in values:
                    holders[value] = (holders[value] + alone)[:_MOST_HOLDERS] if value in holders else alone
    return holders


def _plausibility(kind: EntityType, name: str, values: list[str], target: EntityType, via: str) -> int:
    is_own_key = target.key == (via,)
    about = stem(name).removesuffix(via if not is_own_key else "")
    if target is kind and is_own_key and name not in kind.key and all(map(is_token, values)):
        return 3 * (kind.examples[name] != kind.examples[via])
    if target is kind:
        return 2 * (is_own_key and about in ("parent", "parent" + "".join(kind.noun), "replyto", "manager"))
    if not target.noun:
        return 0
    counts = all(map(str.isdigit, values)) and last_word(name) not in ("id", "ids") and noun(name) != words(name)
    if counts and not isinstance(kind.example(name), list):
        return 0
    if about == "".join(target.noun):
        return 5 + is_own_key
    if all(is_token(value) for value in values) and (is_own_key or squash(via) in ID_NAMES):
        return 4
    if all(is_url(value) for value in values):
        return 3 * (last_word(name) != last_word(via) or name != via)
    if all(map(str.isdigit, values)) and noun(name)[-1:] != ("id",) and about not in PEOPLE:
        return 0
    if about.endswith(target.noun[-1]) or "".join(target.noun).endswith(about or "-"):
        return (3 if is_own_key else 2) * (noun(name) != noun(via) or is_own_key)
    if len(about) > 2 and target.noun[-1].startswith(about) and is_own_key:
        return 2  # `org_id`
    is_role = about.endswith(("er", "or", "ee", "by")) and noun(name)[-1:] == ("id",)  # `reviewer_id`
    if target.noun[-1] in PEOPLE and (about in PEOPLE or (is_role and target.noun[-1] == "user" and is_own_key)):
        return 1 + (is_own_key and about in PEOPLE)
    return int(is_own_key and name == via and name in kind.key)


@struct
class Relation:
    """How a nested route finds its entities: by a field of theirs, or of the parent's."""

    step: Step
    name: str
    on_parent: bool = False
    takes_away: bool = False
    """For an action that edits the relation: whether it removes what it is sent."""


def find_relations(catalog: Catalog) -> dict[Route, Relation]:
    """Also gives the entities whatever hidden fields the relations need."""
    relations: dict[Route, Relation] = {}
    joined: dict[object, Relation] = {}
    for side in attempt("memberships", lambda: find_memberships(catalog, _unexplained_lists(catalog)), list[Side]()):
        joined[side.bag.route.template] = Relation(catalog.steps.of(side.bag.route)[-1], side.name, on_parent=True)
        for route, verb in side.actions.items():
            relations[route] = replace(joined[side.bag.route.template], takes_away=verb == "remove")
    for route, bags in sorted(
        catalog.bags_at.items(),
        key=lambda item: (not item[1][0].is_read, item[0].ends_in_value, item[1][0].subject.many),
    ):
        if relation := relations.get(route) or joined.get(route.template[: len(route.template) - route.ends_in_value]):
            relations[route] = relation
            continue
        rows = [row for bag in bags for row in bag.rows if row.key is not None]
        above = catalog.steps.above(bags[0])
        for step in above:
            with contained(route):
                relation = _relate(catalog, bags, rows, step, is_last=step is above[-1])
            if relation and step is above[-1]:
                relations[route] = relation
    for kind in catalog.kinds:
        with contained(kind):
            link_by_arguments(catalog, kind)
    return relations


def _unexplained_lists(catalog: Catalog) -> list[Side]:
    sides = []
    for route, bags in catalog.bags_at.items():
        bag, steps = min(bags, key=lambda bag: bool(bag.variant)), catalog.steps.of(route)
        owners = steps[-1].kind if steps and route.tail else None
        if not (owners and bag.kind and bag.is_read and bag.subject.many) or bag.kind.scope:
            continue
        held = owners.links.get(owners.field_named(route.tail[-1]) or "")
        rows = [row for row in bag.rows if row.key is not None]
        if not (held and held.target is bag.kind) and not _visible_link(catalog, bag.kind, rows, steps[-1]):
            sides.append(Side(catalog, bag, owners, bag.kind))
    return sides


def _relate(catalog: Catalog, bags: list[Bag], rows: list[Row], step: Step, is_last: bool) -> Relation | None:
    bag, kind = bags[0], bags[0].kind
    assert kind is not None
    literals = [segment for segment in bag.route.template[step.position :] if segment]
    single = not bag.subject.many and not bag.route.ends_in_value and bag.is_read and bool(kind.key)
    held = step.kind.field_named(literals[-1]) if step.kind and literals and is_last else None
    if held and step.kind and (held not in step.kind.links or step.kind.links[held].target is not kind):
        held = None
    name = None if single else kind.parents.get(step.slot) or _visible_link(catalog, kind, rows, step)
    if name is None and held:
        return Relation(step, held, on_parent=True)
    if name is None and single:
        if not (step.kind and is_last and literals and bag.is_read):
            return None
        _hold_on_parent(catalog, bags, step, HIDDEN + literals[-1])
        return Relation(step, HIDDEN + literals[-1], on_parent=True)
    name = name or _hidden_link(kind, step) or _repeating_field(kind, rows, step) or HIDDEN + step.slot
    kind.parents[step.slot] = name
    if name.startswith(HIDDEN):
        if step.kind:
            kind.links[name] = Link(step.kind)
        for row in rows:
            kind.examples.setdefault(name, [row.parents[step.slot]])
            row.record = row.record | {name: row.record.get(name, row.parents[step.slot])}
            catalog.entities[kind][row.key or ""].fill(name, row.parents[step.slot])
    return Relation(step, name)


def _visible_link(catalog: Catalog, kind: EntityType, rows: list[Row], step: Step) -> str | None:
    for name, link in sorted(kind.links.items(), key=lambda item: (item[1].via is not None, item[1].embedded)):
        if link.target is step.kind and not link.many:
            parents = catalog.entities[link.target]
            values = [row.record.get(name, catalog.entities[kind][row.key or ""].merged.get(name)) for row in rows]
            pairs = [(text(value), row.parents[step.slot]) for value, row in zip(values, rows, strict=True) if value]
            if link.via:
                pairs = [(shown, text(parents[key].merged.get(link.via))) for shown, key in pairs if key in parents]
            if (pairs or not rows) and sum(shown == key for shown, key in pairs) >= 0.8 * len(pairs):
                return name
    return None


def _hidden_link(kind: EntityType, step: Step) -> str | None:
    """`/books/1/author` and `/authors/2/books` show the same link."""
    hidden = (name for name, link in kind.links.items() if link.target is step.kind and not link.many)
    return next((name for name in hidden if noun(name) == kind.links[name].target.noun and name[0] == HIDDEN), None)


def _repeating_field(kind: EntityType, rows: list[Row], step: Step) -> str | None:
    """The plain field that repeats a path value which names no known entity."""
    sample = spread(rows, 40)
    if step.kind or len({row.parents[step.slot] for row in sample}) < 2:
        return None
    plain = (name for name in kind.examples if name not in (*kind.key, *kind.links) and name[:1] not in MARKS)
    return next((name for name in plain if all(row.record.get(name) == row.parents[step.slot] for row in sample)), None)


def _hold_on_parent(catalog: Catalog, bags: list[Bag], step: Step, name: str) -> None:
    """Each answer of the route becomes a sighting of a hidden field of the parent."""
    bag, kind = bags[0], bags[0].kind
    assert step.kind is not None
    assert kind is not None
    step.kind.links[name] = Link(kind)
    step.kind.examples.setdefault(name, [row.key for row in bag.rows[:40]])
    rows = grouped(bag.rows, lambda row: row.event)
    for event in bag.events:
        parent = catalog.entities[step.kind].get(catalog.parents_in(event, catalog.steps.above(bag))[step.slot])
        if parent and not event.request.query:
            keys = [row.key for row in rows.get(event, ())]
            sighting = Row(event, type(bag.rows[0].flat)(), key=parent.key)
            sighting.record = {name: next(iter(keys), None)}
            parent.sightings.append((Bag(bag.route, (), bag.subject, True, [], [], bag, name), sighting))
            parent.sightings.sort(key=lambda each: each[1].event.index)
