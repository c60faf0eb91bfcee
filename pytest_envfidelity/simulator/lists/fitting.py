"""Fits a query model to a route's recorded lists. Convention goes first, and a search only where it fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, product
from math import inf

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.dialect.parameters import Name, role_of
from pytest_envfidelity.simulator.lists.conditions import Condition, Meaning, always, comparison, negated
from pytest_envfidelity.simulator.lists.fields import FieldPath, linked_paths, plain_paths, reach
from pytest_envfidelity.simulator.lists.filters import Filters
from pytest_envfidelity.simulator.lists.lines import Line
from pytest_envfidelity.simulator.lists.names import bound_in
from pytest_envfidelity.simulator.lists.order import Collation, SortKey, learn_order, sort_terms
from pytest_envfidelity.simulator.lists.query import PAGING, SORTING, QueryModel, Reader
from pytest_envfidelity.simulator.lists.unstated import fit_bare_lines, unstated_filter
from pytest_envfidelity.simulator.state.schema import KEY, EntityType
from pytest_envfidelity.simulator.values import (
    constant,
    frozen,
    grouped,
    is_date,
    is_scalar,
    number,
    text,
)
from pytest_envfidelity.simulator.words import squash, words

_NEAR_OPERATORS = {
    "gt": ("ge",),
    "ge": ("gt",),
    "lt": ("le",),
    "le": ("lt",),
    "eq": ("ieq", "contains"),
    "in": ("all",),
    "contains": ("substring", "regex", "eq"),
}
_AMBIGUOUS = frozenset({"first", "last", "start", "end", "after", "next", "max", "top", "token", "startat"})
"""Names of paging parameters that some applications give another meaning."""
_MOST_PARAMETERS = 60
"""How many of a route's parameters are fitted. A call that has more by itself teaches nothing about one."""
_SEARCH_BUDGET = 60_000
"""How many entities may be looked at while searching for one parameter's meaning."""


def fit(model: QueryModel, lines: Sequence[Line], initial: set[str]) -> QueryModel:
    model = fit_bare_lines(_fit_order(model, lines, initial), lines)
    simple = [line for line in lines if len(line.sent) <= _MOST_PARAMETERS]
    names = dict.fromkeys(name for line in sorted(simple, key=lambda line: len(line.sent)) for name in line.sent)
    settled: set[Name] = set()
    for name in islice(names, _MOST_PARAMETERS):
        settled.add(name)
        using = [line for line in simple if name in line.sent]
        testable = [line for line in using if line.sent.keys() <= settled]
        model = _fit_parameter(model, name, testable[:6]) if testable else _fit_among_unknown(model, name, using[:6])
    by_fit = grouped(lines, lambda line: line.fits(model))
    passing = by_fit.get(True, [])
    failing = {name for line in by_fit.get(False, ()) for name in line.sent if len(line.sent) == 1}
    idle = {name for line in passing for name, value in line.sent.items() if not model.condition(name, value)}
    checked = frozenset(name for line in passing for name in line.sent) - failing
    return replace(model, checked=checked, idle=model.idle | idle)


def _fit_order(model: QueryModel, lines: Sequence[Line], initial: set[str]) -> QueryModel:
    """A search for words may rank what it finds, so it counts only where there is nothing else."""
    unsorted = [line for line in lines if not line.roles(model) & SORTING]
    unsorted = [line for line in unsorted if not line.searches_words(model)] or unsorted
    shown = [(line.records[:40], line.store) for line in unsorted if len(line.keys) > 1]
    if not shown:
        return model
    order = learn_order(model.filters.kind, shown, initial, model.collation)
    other = model.collation._replace(
        ignores_case=not model.collation.ignores_case, nulls_last=not model.collation.nulls_last
    )
    if not order.keys and (ordered := learn_order(model.filters.kind, shown, initial, other)).keys:
        return replace(model, order=ordered, collation=other)
    return replace(model, order=order)


def _fit_parameter(model: QueryModel, name: Name, lines: Sequence[Line]) -> QueryModel:
    role = model.role(name, lines[0].sent[name])
    in_order = role not in ("filter", "search")
    if all(line.fits(model) for line in lines):
        return model
    if role == "filter" and not model.condition(name, lines[0].sent[name]):
        sorting = replace(model, roles={**model.roles, name: "sort"})
        if all(line.fits(sorting) for line in lines):
            return sorting
    if not in_order and all(line.fits(model, in_order=False) for line in lines):
        return model
    budget = _SEARCH_BUDGET // (len(lines[0].pool) + 10)
    for candidate in islice(_alternatives(model, name, role, lines), budget):
        if all(line.fits(candidate, in_order=in_order) for line in lines):
            return candidate
    return _by_value(model, name, lines) if role in ("filter", "search") else model


def _fit_among_unknown(model: QueryModel, name: Name, lines: Sequence[Line]) -> QueryModel:
    """A filter that never comes alone, such as `from` with `to`, must keep all that was listed and drop the most."""
    others = [
        each
        for each, sent in lines[0].sent.items()
        if model.role(each, sent) == "filter" and not model.condition(each, sent)
    ]
    if name not in others or len(others) == 1:
        return _fit_parameter(model, name, lines)

    def surplus(candidate: QueryModel) -> float:
        found = [{record[KEY] for record in line.page(candidate).matched} for line in lines]
        return sum(len(keys) if keys.issuperset(line.keys) else inf for keys, line in zip(found, lines, strict=True))

    readers = islice(_other_readers(model, name, lines), _SEARCH_BUDGET // (len(lines[0].pool) + 10) // 20)
    return min((model, *(replace(model, readers={**model.readers, name: reader}) for reader in readers)), key=surplus)


def _alternatives(model: QueryModel, name: Name, role: str, lines: Sequence[Line]) -> Iterator[QueryModel]:
    if role in PAGING:
        yield from _other_paging(model, lines)
    if role in SORTING:
        yield from _other_sorting(model, name, lines)
    if role == "search":
        yield from _other_searches(model, lines)
    if role == "filter" and not model.unstated:
        narrowed = [
            replace(line, pool=line.page(model).matched) for line in lines if not line.roles(model) & set(PAGING)
        ]
        too_wide = len(narrowed) > 1 and all(line.pool and len(line.records) == len(line.keys) for line in narrowed)
        if too_wide and (clauses := unstated_filter(model.filters.kind, narrowed)):
            yield model.hiding(clauses)
    if role == "filter":
        yield from (model.filtering(filters) for filters in _other_filters(model.filters, name))
    for reader in _other_readers(model, name, lines) if role not in SORTING else ():
        if reader is _ignore and (role == "filter" or squash(name[-1]) in _AMBIGUOUS) and not model.filters.split(name):
            yield from _other_roles(model, name, lines)
        if role not in PAGING or squash(name[-1]) in _AMBIGUOUS or model.filters.split(name):
            yield replace(model, readers={**model.readers, name: reader})


def _other_filters(filters: Filters, name: Name) -> Iterator[Filters]:
    """Habits that hold for the whole application if they hold for this name."""
    found = filters.named[name]
    if found and not found.affix:
        yield replace(filters, text_operator="contains")
    for operator in _NEAR_OPERATORS.get(filters.operator(found.affix) or "", ()) if found else ():
        yield replace(filters, operators={**filters.operators, found.affix if found else "": operator})
    if not found and (bound := bound_in(name)):
        dates = [path for path in plain_paths(filters.kind) if instant(filters.kind.example(path[0]))]
        for operator, path in product((bound, *_NEAR_OPERATORS[bound]), dates):
            yield replace(filters, clock=path, operators={**filters.operators, squash(name[-1]): operator})


def _other_roles(model: QueryModel, name: Name, lines: Sequence[Line]) -> Iterator[QueryModel]:
    if not any(line.keys for line in lines):
        return
    hinted = [role for word in words(name[-1]) if (role := role_of((word,))) in PAGING]
    for role in dict.fromkeys((*hinted, "limit", "offset", "page", "cursor", "sort", "direction")):
        yield replace(model, roles={**model.roles, name: role})
    yield replace(model, roles={**model.roles, name: "page"}, first_page=0)
    yield from _other_searches(replace(model, roles={**model.roles, name: "search"}), lines)


def _other_paging(model: QueryModel, lines: Sequence[Line]) -> Iterator[QueryModel]:
    yield replace(model, first_page=0)
    yield replace(model, first_offset=1)
    yield replace(model, zero_means_all=True)
    for size, first in product(conventions.PAGE_SIZES, (1, 0)):
        yield replace(model, numbered_page_size=size, first_page=first)


def _other_sorting(model: QueryModel, name: Name, lines: Sequence[Line]) -> Iterator[QueryModel]:
    for flags in sorted(
        product((True, False), repeat=4),
        key=lambda flags: sum(a != b for a, b in zip(flags, model.collation, strict=True)),
    ):
        yield replace(model, collation=Collation(*flags))
    yield replace(model, descends=True)
    failing = next(line for line in lines if not line.fits(model))
    sorts = (value for each, value in failing.sent.items() if model.role(each, value) == "sort")
    kind = model.filters.kind
    for (term, _), path in product(sort_terms(next(sorts, None))[:1], (*plain_paths(kind), *linked_paths(kind))):
        yield from (replace(model, sorts={**model.sorts, term: SortKey(path, way)}) for way in (False, True))


def _other_searches(model: QueryModel, lines: Sequence[Line]) -> Iterator[QueryModel]:
    """Leaves out each field in which a recorded search would have found too much."""

    def finds_too_much(path: FieldPath) -> bool:
        narrow = replace(model, search=replace(model.search, paths=(path,)))
        plain = (line for line in lines if not line.roles(model) & set(PAGING) and " -" not in str(line.sent))
        return any(record[KEY] not in line.keys for line in plain for record in line.page(narrow).matched)

    kind = model.filters.kind
    own = tuple(path for path in model.search.paths if not finds_too_much(path))
    linked = tuple(path for path in linked_paths(kind) if path[1] in kind.links[path[0]].target.labels[:1])
    labels = tuple(path for path in own if path[0] in kind.labels)
    wider = (*own, *(path for path in linked if not finds_too_much(path)))
    for paths, operator in product(
        (labels, own, wider) if own != model.search.paths else (own, wider), ("contains", "eq")
    ):
        yield replace(
            model,
            search=replace(model.search, paths=paths, term_operator=operator, is_settled=paths != model.search.paths),
        )
    yield from (replace(model, search=replace(model.search, word_operator=each)) for each in ("starts", "substring"))


def _ignore(value: Json) -> None:
    return None


def _other_readers(model: QueryModel, name: Name, lines: Sequence[Line]) -> Iterator[Reader]:
    kind, value = model.filters.kind, lines[0].sent[name]
    if found := model.filters.split(name):
        operators = ("contains", "ieq", "all", "ge", "gt", "le", "lt", "starts")
        yield from (Meaning(kind, found[0], operator) for operator in operators)
    yield _ignore
    if model.unstated and not found:
        yield partial(_lift, model.unstated.fields, {text(line.sent[name]) for line in lines})
    if found or not is_scalar(value) or not all(line.keys for line in lines[:1]):
        return
    hinted = [operator for word in name for operator in [conventions.OPERATOR_OF.get(word.lower())] if operator]
    ranged = is_date(value) or number(value) is not None
    for operator in dict.fromkeys((*hinted, "eq", *(("ge", "le", "gt", "lt") if ranged else ("contains",)), "truthy")):
        for path in (*plain_paths(kind), *linked_paths(kind)):
            if all(
                comparison(kind, path, operator, value).holds(each, lines[0].store) for each in lines[0].records[:2]
            ):
                yield Meaning(kind, path, operator)


def _lift(fields: frozenset[str], values: set[str], value: Json) -> Condition | None:
    return always(*fields) if text(value) in values else None


def _by_value(model: QueryModel, name: Name, lines: Sequence[Line]) -> QueryModel:
    """Gives a meaning of its own to each recorded value that convention gets wrong."""
    table: dict[object, Condition] = {}
    borne_out = {frozen(line.sent[name]) for line in lines if line.fits(model, in_order=False)}
    for line in (line for line in lines if frozen(line.sent[name]) not in borne_out):
        for condition in islice(
            _meanings(model, line, model.condition(name, line.sent[name])), _SEARCH_BUDGET // (len(line.pool) + 10)
        ):
            if line.fits(replace(model, readers={**model.readers, name: partial(constant, condition)}), in_order=False):
                table[frozen(line.sent[name])] = condition
                break

    def reader(value: Json) -> Condition | None:
        return table.get(frozen(value)) or model.condition(name, value)

    return replace(model, readers={**model.readers, name: reader}) if table else model


def _meanings(model: QueryModel, line: Line, usual: Condition | None) -> Iterator[Condition]:
    kind: EntityType = model.filters.kind
    lifted = model.unstated.fields if model.unstated else frozenset()
    yield always(*lifted)
    if model.unstated:
        yield negated(model.unstated)
    is_near = usual and usual.fields and line.records and all(usual.holds(each, line.store) for each in line.records)
    for record in () if is_near else line.records[:1]:
        for path in (*plain_paths(kind), *linked_paths(kind)):
            if path != kind.key and (len(line.keys) > 1 or isinstance(record.get(path[0]), bool)):
                yield comparison(kind, path, "eq", next(iter(reach(line.store, kind, record, path)), None))
    members, known = set(line.keys), {record[KEY] for record in line.pool}
    if usual and is_near:
        strays = {record[KEY] for record in line.pool if usual.holds(record, line.store)} - members
        yield Condition(lambda record, store: record[KEY] not in strays and usual.holds(record, store), usual.fields)
    yield Condition(lambda record, store: record[KEY] in members and record[KEY] in known, lifted)
