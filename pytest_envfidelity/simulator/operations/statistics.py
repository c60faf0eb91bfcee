"""A document of figures, some of which count the entities of a type, or those of them in one state."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pytest_envfidelity.core.words import singular
from pytest_envfidelity.simulator.dialect.messages import Event, Reply
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.lists.conditions import Condition, always, comparison
from pytest_envfidelity.simulator.operations.reads import ItemRead
from pytest_envfidelity.simulator.state.schema import RETIRED, EntityType
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import Turn
from pytest_envfidelity.simulator.structs import keyword_struct, struct
from pytest_envfidelity.simulator.values import Place, dig, leaves, planted, spread
from pytest_envfidelity.simulator.words import words

_MOST_FIGURES = 40


@struct
class Count:
    kind: EntityType
    condition: Condition

    def __call__(self, store: Store) -> int:
        return sum(
            RETIRED not in each and self.condition.holds(each, store) for each in store.table(self.kind).values()
        )


@keyword_struct
class Statistics(ItemRead):
    counts: dict[Place, Count]

    def run(self, turn: Turn) -> Reply:
        reply = super().run(turn)
        body = reply.body
        for place, count in self.counts.items():
            body = planted(body, place, count(turn.store))
        return reply.with_body(body)


def with_counts(read: ItemRead, events: Sequence[Event], kinds: Sequence[EntityType], history: History) -> ItemRead:
    """A count is taken for a figure if the figure's name speaks of the type, or the two have changed together."""
    if read.kind.key or read.steps or any(event.request.arguments for event in events):
        return read
    shown = [(event.reply.body, history.at(event.epoch)) for event in spread(events, 8)]
    counts = {}
    for place in [place for place, value in leaves(shown[0][0]) if type(value) is int][:_MOST_FIGURES]:
        figures = [dig(body, place) for body, _ in shown]
        said = {singular(word) for step in (*read.route.template, *place) for word in words(str(step))}
        about = [
            kind
            for kind in kinds
            if kind.key and ((kind.noun[-1:] and kind.noun[-1] in said) or figures.count(figures[0]) < len(figures))
        ]
        options = (Count(kind, condition) for kind in about for condition in _conditions(kind, said))
        if found := next((count for count in options if [count(store) for _, store in shown] == figures), None):
            counts[place] = found
    return Statistics(**vars(read), counts=counts) if counts else read


def _conditions(kind: EntityType, said: set[str]) -> Iterator[Condition]:
    for name, examples in kind.examples.items():
        if examples and isinstance(examples[0], bool) and words(name):
            flag = words(name)[-1]
            if said & {flag, f"un{flag}", f"in{flag}"}:
                yield comparison(kind, (name,), "eq", flag in said)
        states = dict.fromkeys(each for each in examples if isinstance(each, str) and each.lower() in said)
        yield from (comparison(kind, (name,), "eq", state) for state in states)
    yield always()
