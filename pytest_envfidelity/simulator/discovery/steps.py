"""Which type, and which of its fields, each value in a path stands for."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.simulator.contained import contained
from pytest_envfidelity.simulator.dialect.layout import OUTER
from pytest_envfidelity.simulator.dialect.messages import Route, Template
from pytest_envfidelity.simulator.discovery.bags import Bag, Row, route_noun
from pytest_envfidelity.simulator.discovery.events import Timeline
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.values import grouped, is_key, is_token, spread, text
from pytest_envfidelity.simulator.words import stem


class Steps:
    def __init__(self, timeline: Timeline, bags: Sequence[Bag]) -> None:
        typed = [bag for bag in bags if bag.kind and bag.kind.key]
        self._at = grouped(typed, lambda bag: bag.route.template)
        self._of_kind = grouped((each for bag in typed for each in bag.walk() if each.kind), lambda bag: bag.kind)
        self._by_noun = grouped(filter(None, self._of_kind), lambda kind: kind.noun)
        self._by_stem = grouped(filter(None, self._of_kind), lambda kind: "".join(kind.noun))
        self._held: dict[EntityType, dict[str, list[str]]] = {}
        values: dict[Template, dict[str, None]] = {}
        for event in timeline.events:
            for position, segment in enumerate(event.route.template):
                if segment is None:
                    seen = values.setdefault(event.route.template[: position + 1], {})
                    if not event.reply.failed:
                        seen[event.request.segments[position]] = None
        self._steps = {prefix: Step(len(prefix) - 1, str(Route("", prefix)).strip()) for prefix in values}
        for prefix, seen in values.items():
            with contained(Route("", prefix)):
                self._steps[prefix] = self._learn(prefix, list(seen)) or self._steps[prefix]
        self._held.clear()  # it has every value of a type
        for step in self._steps.values():
            if step.kind:
                step.kind.aliases += [name for name in step.fields if name not in (*step.kind.key, *step.kind.aliases)]

    def of(self, route: Route) -> tuple[Step, ...]:
        prefixes = (route.template[: index + 1] for index, segment in enumerate(route.template) if segment is None)
        return tuple(self._steps[prefix] for prefix in prefixes)

    def above(self, bag: Bag) -> tuple[Step, ...]:
        """The steps to a bag's entities, without the one that names the entity itself."""
        steps = self.of(bag.route)
        own = steps and steps[-1].kind is bag.kind and not bag.subject.many
        return steps[:-1] if own and (bag.route.ends_in_value or not bag.is_read) else steps

    def _learn(self, prefix: Template, values: list[str]) -> Step | None:
        position = len(prefix) - 1
        for bag in self._at.get(prefix, ()):
            if bag.kind and not bag.subject.many:
                rows = [row for same in self._at[prefix] if same.kind is bag.kind for row in spread(same.rows, 40)]
                echoes = [
                    [name for name, value in row.flat.fields.items() if is_key(value) and text(value) == asked]
                    for row in rows
                    for asked in row.event.request.segments[-1:]
                ]
                if fields := _cover(bag.kind, echoes):
                    return Step(position, bag.kind.name, bag.kind, self._widened(bag.kind, fields, values, rows))
        for kind in self._candidates(prefix, values):
            held = self._fields_holding(kind)
            fields = _cover(kind, [held.get(value, []) for value in values]) if values else kind.key[:1]
            if fields and not self._named_next(prefix, kind):
                return Step(position, kind.name, kind, fields)
        return None

    def _widened(
        self, kind: EntityType, fields: tuple[str, ...], values: list[str], rows: list[Row]
    ) -> tuple[str, ...]:
        """Other routes below the same prefix may name the entity by another field."""
        echoed = {row.event.request.segments[-1] for row in rows}
        if all(value in echoed or (value.isdigit() and any(map(str.isdigit, echoed))) for value in values):
            return fields
        held = self._fields_holding(kind)
        others = [held[value] for value in values if value in held and not set(fields).intersection(held[value])]
        return (*fields, *_cover(kind, others))

    def _named_next(self, prefix: Template, kind: EntityType) -> bool:
        """In `/{owner}/{name}`, the entity is named by the last value."""
        return any(bag.kind is kind and not bag.subject.many for bag in self._at.get((*prefix, None), ()))

    def _candidates(self, prefix: Template, values: list[str]) -> list[EntityType]:
        kinds = [bag.kind for bag in self._at.get(prefix[:-1], ()) if bag.kind]
        if prefix[-2:-1] != (None,):
            kinds += self._by_noun.get(route_noun(Route("", prefix)), ())
        if values and is_token(values[0]):
            kinds += [
                kind
                for kind in list(self._of_kind)[:50]
                if kind and kind.key[0] in self._fields_holding(kind).get(values[0], ())
            ]
        return kinds + self._named_by_children(prefix)

    def _named_by_children(self, prefix: Template) -> list[EntityType]:
        """In `/queues/{}/{}`, what lies below may repeat the first value in a field that is named after its type."""
        kinds = []
        for bag in (*self._at.get(prefix, ()), *self._at.get((*prefix, None), ())):
            for row in bag.rows[:1]:
                asked = row.event.request.segments[len(prefix) - 1]
                names = (name for name, value in row.flat.fields.items() if is_key(value) and text(value) == asked)
                kinds += [kind for name in names for kind in self._by_stem.get(stem(name), ()) if kind is not bag.kind]
        return kinds

    def _fields_holding(self, kind: EntityType) -> dict[str, list[str]]:
        if kind not in self._held:
            repeated = _repeated_fields(self._of_kind[kind])
            pairs = dict.fromkeys(
                (text(value), name)
                for bag in self._of_kind[kind]
                for row in bag.rows
                for name, value in row.flat.fields.items()
                if is_key(value) and (name not in repeated or name in kind.key)
            )
            self._held[kind] = {
                value: [name for _, name in same] for value, same in grouped(pairs, lambda p: p[0]).items()
            }
        return self._held[kind]


def _repeated_fields(bags: list[Bag]) -> set[str]:
    """The fields that two different entities of a type share a value in, side by side."""
    seen: dict[tuple[object, ...], set[str]] = {}
    for bag in bags:
        assert bag.kind is not None
        for row in spread(bag.rows, 60):
            key = repr([row.flat.fields.get(name) for name in bag.kind.key])
            for name, value in row.flat.fields.items():
                if is_key(value):
                    seen.setdefault((name, value, row.event.request.segments), set()).add(key)
    return {str(name) for (name, _, _), keys in seen.items() if len(keys) > 1}


def _cover(kind: EntityType, holders: list[list[str]]) -> tuple[str, ...]:
    """The fewest fields that account for the values, given the fields that hold each. The key wins a tie."""
    left = [names for names in holders if any(not name.startswith(OUTER) for name in names)]
    if len(left) < 0.7 * len(holders):
        return ()
    chosen: list[str] = []
    while left and len(chosen) < 3:
        counts = grouped((name for names in left for name in names if not name.startswith(OUTER)), lambda name: name)
        chosen.append(max(counts, key=lambda name: (len(counts[name]), name in kind.key)))
        left = [names for names in left if chosen[-1] not in names]
    return tuple(chosen)
