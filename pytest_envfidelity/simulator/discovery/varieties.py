"""One type made by several routes, each of which gives it a variety of its own."""

from __future__ import annotations

from collections.abc import Sequence

from pytest_envfidelity.simulator.conventions import TYPE_MEMBERS
from pytest_envfidelity.simulator.discovery.acts import Act
from pytest_envfidelity.simulator.discovery.history import History
from pytest_envfidelity.simulator.state.schema import Record
from pytest_envfidelity.simulator.values import leaves, name_at, spread
from pytest_envfidelity.simulator.words import last_word


def variety(creates: Sequence[Act], history: History) -> Record:
    """The type member that these creates all get unasked, and those of other routes never do."""
    kind, route = creates[0].kind, creates[0].event.route
    own = [record for act in spread(creates, 12) for record in act.after]
    others = [record for act in spread(history.creates[kind], 40) if act.event.route != route for record in act.after]
    sent = {kind.field_named(name_at(place)) for act in creates[:12] for place, _ in leaves(act.event.request.body)}
    return {
        name: value
        for name, value in (own[0].items() if own and others else ())
        if isinstance(value, str)
        and last_word(name) in TYPE_MEMBERS
        and name not in sent
        and all(record.get(name, value) == value for record in own)
        and all(record.get(name) != value for record in others)
    }
