"""Labels that exist only as values in entities' arrays, and are renamed or removed everywhere at once."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from pytest_envfidelity.simulator.dialect.messages import Event, Reply, Route
from pytest_envfidelity.simulator.discovery.bags import route_noun
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.state.paths import Step
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn
from pytest_envfidelity.simulator.structs import keyword_struct
from pytest_envfidelity.simulator.values import as_list, is_key, leaves


@keyword_struct
class LabelEdit(Operation):
    kind: EntityType
    name: str
    reply: Reply

    effect = "relabel"
    writes = True

    def _new(self, turn: Turn) -> list[str]:
        return [value for _, value in leaves(turn.request.body) if is_key(value)][:1]

    def suspects(self, turn: Turn, matters: Concern) -> Iterator[Fault]:
        held = [label for record in turn.store.table(self.kind).values() for label in as_list(record.get(self.name))]
        if turn.request.segments[-1] not in held:
            raise Fault("missing", None, self.name, turn.request.segments[-1])
        yield from (Fault("duplicate", None, self.name, new) for new in self._new(turn) if new in held)

    def run(self, turn: Turn) -> Reply:
        old, new = turn.request.segments[-1], self._new(turn)
        for record in list(turn.store.table(self.kind).values()):
            if old in (labels := as_list(record.get(self.name))):
                edited = [each for label in labels for each in (new if label == old else [label])]
                was_sorted = labels == sorted(labels, key=str)
                turn.store.put(self.kind, record | {self.name: sorted(edited, key=str) if was_sorted else edited})
        return self.reply


def label_edits(
    successes: Mapping[Route, list[Event]], kinds: Sequence[EntityType], steps: Mapping[Route, tuple[Step, ...]]
) -> Iterator[LabelEdit]:
    """For the unexplained routes in `steps` that end in a value of an array field named like the route."""
    for route, (*outer, last) in ((route, each) for route, each in steps.items() if route.ends_in_value):
        for kind in kinds if route.method in ("PUT", "PATCH", "DELETE") and not outer and not last.kind else ():
            name = kind.field_named("_".join(route_noun(route)))
            if name and name not in kind.links and isinstance(kind.example(name), list):
                yield LabelEdit(route=route, steps=(last,), kind=kind, name=name, reply=successes[route][0].reply)
                break
