"""What a list does when a request says nothing: its page size, and the entities that it hides."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.dialect.parameters import role_of
from pytest_envfidelity.simulator.lists.conditions import Clause, Condition, comparison
from pytest_envfidelity.simulator.lists.fields import linked_paths, plain_paths, reach
from pytest_envfidelity.simulator.lists.lines import Line
from pytest_envfidelity.simulator.lists.query import PAGING, QueryModel
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, EntityType
from pytest_envfidelity.simulator.values import (
    leaves,
    name_at,
    spread,
    whole,
)
from pytest_envfidelity.simulator.words import words

_STATES = frozenset({"state", "status", "stage", "visibility", "deleted", "archived", "trashed", "closed"})


def fit_bare_lines(model: QueryModel, lines: Sequence[Line]) -> QueryModel:
    """The page size and the filter that apply when a request says nothing."""
    for line in lines:
        stated = (whole(value) for place, value in leaves(_envelope(line)) if role_of((name_at(place),)) == "limit")
        size = next(stated, None) if "limit" not in line.roles(model) else None
        if size and size >= len(line.keys) + (size not in conventions.PAGE_SIZES):
            model = replace(model, page_size=size)
    bare = [
        line for line in lines if not line.roles(model) & {"filter", "search", *PAGING} or _asks_for_all(model, line)
    ]
    short = [line for line in bare if len(line.keys) < sum(RETIRED not in record for record in line.pool)]
    if not short:
        return model
    size = len(short[0].keys)
    paged = replace(model, page_size=size)
    if size and all(len(line.keys) == size for line in short):
        told = (value for _, value in leaves(_envelope(short[0])))
        headers = (whole(value) for _, value in short[0].event.reply.headers)
        turned = (line for line in lines if line.roles(model) in ({"page"}, {"offset"}, {"cursor"}))
        if len(short[0].pool) in (*told, *headers) or any(
            set(line.keys) - set(short[0].keys) for line in turned if line.event.epoch == short[0].event.epoch
        ):
            return paged
        is_usual = size in conventions.PAGE_SIZES and all(line.fits(paged, in_order=False) for line in short)
        if is_usual and not unstated_filter(model.filters.kind, bare):
            return paged
    clauses = unstated_filter(model.filters.kind, bare)
    return model.hiding(clauses) if clauses else replace(model, unstated=_never_listed(bare), clauses=())


def _envelope(line: Line) -> Json:
    body = line.event.reply.body
    return (
        {name: value for name, value in body.items() if not isinstance(value, list)} if isinstance(body, dict) else {}
    )


def _asks_for_all(model: QueryModel, line: Line) -> bool:
    limits = [whole(value) or 0 for name, value in line.sent.items() if model.role(name, value) == "limit"]
    return line.roles(model) == {"limit"} and limits[0] > len(line.keys)


def unstated_filter(kind: EntityType, lines: Sequence[Line]) -> tuple[Clause, ...]:
    """A value that all listed entities have, or else up to three values that tell all those left out."""
    sides = [(record, line.store, record[KEY] in line.keys) for line in lines[:8] for record in line.pool[:200]]
    listed, hidden = (
        [side[:2] for side in sides if side[2] is shown and RETIRED not in side[0]] for shown in (True, False)
    )
    listed, hidden = ([*{id(record): (record, store) for record, store in side}.values()] for side in (listed, hidden))
    options: list[tuple[int, Clause, set[int]]] = []
    for path in (path for path in (*plain_paths(kind), *linked_paths(kind)) if path != kind.key):
        for operator, side in (("eq", listed[:1]), ("ne", spread(hidden, 6))):
            for value in dict.fromkeys(next(iter(reach(store, kind, record, path)), None) for record, store in side):
                condition = comparison(kind, path, operator, value)
                if any(not condition.holds(*each) for each in hidden[:12]) and all(
                    condition.holds(*each) for each in listed
                ):
                    told = {index for index, each in enumerate(hidden) if not condition.holds(*each)}
                    rank = 2 * (operator == "ne" and not isinstance(value, bool)) + (value is None)
                    options.append((rank, Clause(path, operator, value), told))
    options.sort(key=lambda option: (-len(option[2]), option[0]))
    if options and hidden and len(options[0][2]) == len(hidden):
        return (options[0][1],)
    chosen: list[Clause] = []
    left = set(range(len(hidden)))
    for _, clause, told in options:
        if told & left and _is_state(clause):
            chosen.append(clause)
            left -= told
    return () if left or len(chosen) > 3 else tuple(chosen)


def _is_state(clause: Clause) -> bool:
    return isinstance(clause.value, bool) or bool(_STATES.intersection(words(clause.path[-1])))


def _never_listed(lines: Sequence[Line]) -> Condition:
    left_out = {record[KEY] for line in lines for record in line.pool} - {key for line in lines for key in line.keys}
    left_out &= {record[KEY] for record in lines[0].pool}
    return Condition(lambda record, store: record[KEY] not in left_out, frozenset({KEY}))
