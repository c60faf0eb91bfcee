"""Types whose keys are unique only under one parent."""

from __future__ import annotations

from pytest_envfidelity.simulator.conventions import ID_NAMES
from pytest_envfidelity.simulator.dialect.layout import HIDDEN
from pytest_envfidelity.simulator.discovery.bags import Bag
from pytest_envfidelity.simulator.discovery.steps import Steps
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType, Link, Record
from pytest_envfidelity.simulator.values import is_token, leaves, spread, text
from pytest_envfidelity.simulator.words import squash, stem


def find_scope(kind: EntityType, bags: list[Bag], steps: Steps, *, joins: bool) -> None:
    """So are keys that callers choose, keys that recur, and the keys of rows that join two entities."""
    lasts = [steps.above(bag)[-1:] for bag in bags]
    if not all(lasts) or len({step.slot for (step,) in lasts}) > 1:
        return
    (step,) = lasts[0]
    recurs = (_recurs(kind, bag, last) for bag, (last,) in zip(bags, lasts, strict=True) if bag.is_read)
    if joins or _is_chosen(kind, bags) or any(recurs):
        kind.scope = kind.parents[step.slot] = _naming_field(bags, step) or HIDDEN + step.slot
        if step.kind:
            kind.links[kind.scope] = Link(step.kind)


def _is_chosen(kind: EntityType, bags: list[Bag]) -> bool:
    if len(kind.key) != 1:
        keys = (text(row.flat.fields.get(name)) for row in spread(bags[0].rows, 40) for name in kind.key)
        return not kind.key or not all(key.isdigit() or is_token(key) for key in keys)
    (name,) = kind.key
    rows = (row for bag in bags if bag is bags[0] or not bag.variant for row in spread(bag.rows, 40))
    if all(key.isdigit() or is_token(key) for key in (text(row.flat.fields.get(name)) for row in rows)):
        return False
    made = [row for bag in bags if not (bag.is_read or bag.route.ends_in_value) for row in bag.rows[:20]]
    is_given = bool(made) and not any(
        value == row.flat.fields.get(name) for row in made for _, value in leaves(row.event.request.body)
    )
    was_put = any(bag.route.ends_in_value and event.reply.status == 201 for bag in bags for event in bag.events)
    return was_put or not (is_given and squash(name) in ID_NAMES)


def _recurs(kind: EntityType, bag: Bag, step: Step) -> bool:
    """Whether one key stands for different things under two parents."""
    first: dict[object, tuple[str, Record]] = {}
    for row in bag.rows:
        key = tuple(text(row.flat.fields.get(name)) for name in kind.key)
        parent = row.event.request.segments[step.position]
        earlier, fields = first.setdefault(key, (parent, row.flat.fields))
        is_same_parent = earlier == parent or earlier.isdigit() != parent.isdigit()  # by number, then by name
        if not is_same_parent and fields != row.flat.fields and all(name in fields for name in kind.key):
            return True
    return False


def _naming_field(bags: list[Bag], step: Step) -> str | None:
    """The field that is named after the parent, and repeats its key in every row."""
    parent = step.kind
    if not parent or parent.scope or step.fields != parent.key:
        return None
    named = (name for name in bags[0].fields if stem(name) == "".join(parent.noun))
    rows = [(row.flat.fields, row.event.request.segments[step.position]) for bag in bags for row in bag.rows]
    return next((name for name in named if all(text(fields.get(name)) == key for fields, key in rows)), None)
