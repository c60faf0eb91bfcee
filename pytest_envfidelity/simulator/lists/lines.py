"""A recorded list, against which a query model is tried."""

from __future__ import annotations

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.dialect.parameters import Name
from pytest_envfidelity.simulator.lists.filters import with_options
from pytest_envfidelity.simulator.lists.paging import Page
from pytest_envfidelity.simulator.lists.query import QueryModel
from pytest_envfidelity.simulator.state.schema import KEY, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import NO_TIME, Turn
from pytest_envfidelity.simulator.structs import struct


@struct
class Line:
    """One recorded list, with the state as it was then."""

    event: Event
    store: Store
    pool: list[Record]
    keys: list[str]

    @cached_property
    def sent(self) -> dict[Name, Json]:
        return with_options(self.event.request.parameters)

    @cached_property
    def records(self) -> list[Record]:
        held = {record[KEY]: record for record in self.pool}
        return [held[key] for key in self.keys if key in held]

    def roles(self, model: QueryModel) -> set[str]:
        return {model.role(name, value) for name, value in self.sent.items()}

    def searches_words(self, model: QueryModel) -> bool:
        searches = (
            model.condition(name, value)
            for name, value in self.sent.items()
            if value and model.role(name, value) == "search"
        )
        return any(condition and not condition.fields for condition in searches)

    def page(self, model: QueryModel) -> Page:
        if not self._last or not self._last[0][0].acts_like(model):
            self._last[:] = [(model, model.run(Turn(self.event.request, self.store, NO_TIME), self.pool))]
        return self._last[0][1]

    @cached_property
    def _last(self) -> list[tuple[QueryModel, Page]]:
        return []

    def fits(self, model: QueryModel, *, in_order: bool = True) -> bool:
        keys = [record[KEY] for record in self.page(model).shown]
        return keys == self.keys if in_order else sorted(keys) == sorted(self.keys)
