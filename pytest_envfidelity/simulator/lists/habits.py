"""What one list has shown about its parameters is taken to hold for the application's other lists."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeAlias

from pytest_envfidelity.simulator.lists.conditions import Meaning
from pytest_envfidelity.simulator.lists.lines import Line
from pytest_envfidelity.simulator.lists.order import Collation, DefaultOrder
from pytest_envfidelity.simulator.lists.query import QueryModel
from pytest_envfidelity.simulator.values import spread

Lender: TypeAlias = Callable[[QueryModel, QueryModel], Iterator[dict[str, Any]]]
"""Gives the changes that would make the first model more like the second."""

_MOST_LISTS = 50
_MOST_LINES = 16
_SETTINGS = {
    "collation": Collation(),
    "page_size": None,
    "numbered_page_size": None,
    "first_page": 1,
    "first_offset": 0,
    "zero_means_all": False,
    "descends": False,
}
"""Each with the value that it has until the capture shows another."""


class Habits:
    def __init__(self, models: Sequence[QueryModel]) -> None:
        self._models = models[:_MOST_LISTS]
        self._idle = frozenset(name for model in self._models for name in model.idle)

    def given_to(self, model: QueryModel, lines: Sequence[Line], *, is_fitted: bool = False) -> QueryModel:
        """The model with each habit that it lacks, unless one of its own recorded lists then goes wrong."""
        kind = model.filters.kind
        model = replace(model, idle=self._idle | model.idle)
        lenders: list[Lender] = [_settings, _names, _spellings, _search]
        lenders += [_unstated] if is_fitted else []
        lenders += [] if is_fitted and any(len(line.keys) > 1 for line in lines) else [_order]
        tried: list[dict[str, Any]] = []
        for other in sorted(self._models, key=lambda other: other.filters.kind is not kind):
            for lend in lenders:
                for change in lend(model, other):
                    if change in tried:
                        continue
                    tried.append(change)
                    changed = _changed(model, change)
                    touched = spread([line for line in lines if _may_touch(model, change, line)], _MOST_LINES)
                    if all(line.fits(changed) or not line.fits(model) for line in touched):
                        model = changed
        return model


def _changed(model: QueryModel, change: dict[str, Any]) -> QueryModel:
    if "clauses" in change:
        return model.hiding(change["clauses"])
    if "filters" in change:
        return model.filtering(replace(model.filters, **change["filters"]))
    if "search" in change:
        return replace(model, search=replace(model.search, **change["search"]))
    if change.keys() & {"roles", "readers", "sorts"}:
        change = {name: getattr(model, name) | added for name, added in change.items()}
    return replace(model, **change)


def _may_touch(model: QueryModel, change: dict[str, Any], line: Line) -> bool:
    if names := change.get("roles") or change.get("readers"):
        return not line.sent.keys().isdisjoint(names)
    if "search" in change:
        return "search" in line.roles(model)
    return bool(line.sent) or not change.keys().isdisjoint(("page_size", "order", "collation", "clauses"))


def _settings(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    for name, usual in _SETTINGS.items():
        if getattr(model, name) == usual != getattr(other, name):
            yield {name: getattr(other, name)}


def _names(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    kind, is_same = model.filters.kind, other.filters.kind is model.filters.kind
    taken = {*model.roles, *model.readers}
    for name, role in other.roles.items():
        if name not in taken and (is_same or not model.filters.split(name)):
            yield {"roles": {name: role}}
    for name, reader in other.readers.items():
        if name not in taken and is_same:
            yield {"readers": {name: reader}}
        elif name not in taken and isinstance(reader, Meaning) and reader.path[0] in kind.examples:
            yield {"readers": {name: replace(reader, kind=kind)}}
    for term, key in other.sorts.items():
        if term not in model.sorts and key.path[0] in kind.examples:
            yield {"sorts": {term: key}}


def _spellings(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    ours, theirs = model.filters, other.filters
    if ours.text_operator == "eq" != theirs.text_operator:
        yield {"filters": {"text_operator": theirs.text_operator}}
    if theirs.operators.keys() - ours.operators.keys():
        yield {"filters": {"operators": theirs.operators | ours.operators}}
    if theirs.clock and not ours.clock and theirs.clock[0] in ours.kind.examples:
        yield {"filters": {"clock": theirs.clock}}


def _search(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    ours, theirs, kind = model.search, other.search, model.filters.kind
    for name in ("term_operator", "word_operator"):
        if getattr(ours, name) == "contains" != getattr(theirs, name):
            yield {"search": {name: getattr(theirs, name)}}
    if theirs.is_settled and not ours.is_settled:
        labels = tuple(path for path in ours.paths if path[0] in kind.labels or path in theirs.paths)
        if other.filters.kind is kind:
            yield {"search": {"paths": theirs.paths, "is_settled": True}}
        elif labels and labels != ours.paths and all(path[0] in other.filters.kind.labels for path in theirs.paths):
            yield {"search": {"paths": labels}}


def _unstated(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    """Only where the list has had nothing to hide so far: its own lines veto it otherwise."""
    examples = model.filters.kind.examples
    is_alike = all(
        len(path) == 1 and path[0] in examples and (operator == "ne" or value in examples[path[0]])
        for path, operator, value in other.clauses
    )
    if other.clauses and is_alike and not model.unstated:
        yield {"clauses": other.clauses}


def _order(model: QueryModel, other: QueryModel) -> Iterator[dict[str, Any]]:
    if model.order != DefaultOrder():
        return
    if other.filters.kind is model.filters.kind:
        yield {"order": other.order}
    elif other.order.keys and all(key.path[0] in model.filters.kind.examples for key in other.order.keys):
        yield {"order": replace(other.order, listed={})}
