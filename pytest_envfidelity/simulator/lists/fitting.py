"""Fits a query model to a route's recorded lists. Convention goes first, and a search only where it fails."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice, product
from math import inf

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator import conventions
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.dialect.messages import Event
from pytest_envfidelity.simulator.dialect.parameters import Name, parameters, role_of
from pytest_envfidelity.simulator.lists.conditions import Condition, Meaning, always, comparison, negated
from pytest_envfidelity.simulator.lists.fields import FieldPath, linked_paths, plain_paths, reach
from pytest_envfidelity.simulator.lists.filters import Filters, with_options
from pytest_envfidelity.simulator.lists.names import bound_in
from pytest_envfidelity.simulator.lists.order import Collation, SortKey, learn_order, sort_terms
from pytest_envfidelity.simulator.lists.paging import Page
from pytest_envfidelity.simulator.lists.query import PAGING, SORTING, QueryModel, Reader
from pytest_envfidelity.simulator.state.schema import KEY, RETIRED, EntityType, Record
from pytest_envfidelity.simulator.state.store import Store
from pytest_envfidelity.simulator.state.turn import NO_TIME, Turn
from pytest_envfidelity.simulator.values import (
    frozen,
    is_date,
    is_scalar,
    leaves,
    name_at,
    number,
    text,
    whole,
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
_SEARCH_BUDGET = 60_000
"""How many entities may be looked at while searching for one parameter's meaning."""


@dataclass(frozen=True)
class Line:
    """One recorded list, with the state as it was then."""

    event: Event
    store: Store
    pool: list[Record]
    keys: list[str]

    @cached_property
    def sent(self) -> dict[Name, Json]:
        return with_options(parameters(self.event.request))

    @cached_property
    def records(self) -> list[Record]:
        held = {record[KEY]: record for record in self.pool}
        return [held[key] for key in self.keys if key in held]

    def roles(self, model: QueryModel) -> set[str]:
        return {model.role(name, value) for name, value in self.sent.items()}

    def page(self, model: QueryModel) -> Page:
        return model.run(Turn(self.event.request, self.store, NO_TIME), self.pool)

    def fits(self, model: QueryModel, *, in_order: bool = True) -> bool:
        keys = [record[KEY] for record in self.page(model).shown]
        return keys == self.keys if in_order else sorted(keys) == sorted(self.keys)


def fit(model: QueryModel, lines: Sequence[Line], initial: set[str]) -> QueryModel:
    kind = model.filters.kind
    unsorted = [line for line in lines if not line.roles(model) & {*SORTING, "search"}]
    unsorted = unsorted or [line for line in lines if not line.roles(model) & SORTING]
    if any(len(line.keys) > 1 for line in unsorted):
        model = replace(model, order=learn_order(kind, [(line.records[:40], line.store) for line in unsorted], initial))
    model = _fit_bare_lines(model, lines)
    names = dict.fromkeys(name for line in sorted(lines, key=lambda line: len(line.sent)) for name in line.sent)
    settled: set[Name] = set()
    for name in islice(names, 60):
        settled.add(name)
        using = [line for line in lines if name in line.sent]
        testable = [line for line in using if line.sent.keys() <= settled]
        model = _fit_parameter(model, name, testable[:6]) if testable else _fit_among_unknown(model, name, using[:6])
    passing = [line for line in lines if line.fits(model)]
    failing = {name for line in lines if line not in passing for name in line.sent if len(line.sent) == 1}
    idle = {name for line in passing for name, value in line.sent.items() if not model.condition(name, value)}
    checked = frozenset(name for line in passing for name in line.sent) - failing
    return replace(model, checked=checked, idle=model.idle | idle)


def _fit_bare_lines(model: QueryModel, lines: Sequence[Line]) -> QueryModel:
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
        if is_usual and not _unstated(model, bare):
            return paged
    return replace(model, unstated=_unstated(model, bare) or _never_listed(bare))


def _envelope(line: Line) -> Json:
    body = line.event.reply.body
    return (
        {name: value for name, value in body.items() if not isinstance(value, list)} if isinstance(body, dict) else {}
    )


def _asks_for_all(model: QueryModel, line: Line) -> bool:
    limits = [whole(value) or 0 for name, value in line.sent.items() if model.role(name, value) == "limit"]
    return line.roles(model) == {"limit"} and limits[0] > len(line.keys)


def _unstated(model: QueryModel, lines: Sequence[Line]) -> Condition | None:
    """The one value that all listed entities have, or that all those left out have."""
    kind = model.filters.kind
    sides = [(record, line.store, record[KEY] in line.keys) for line in lines[:8] for record in line.pool[:200]]
    sides = [side for side in sides if RETIRED not in side[0]]
    best: tuple[int, Condition] | None = None
    for path in (*plain_paths(kind), *linked_paths(kind)):
        for listed in (True, False):
            record, store, _ = next((side for side in sides if side[2] is listed), sides[0])
            value = next(iter(reach(store, kind, record, path)), None)
            condition = comparison(kind, path, "eq" if listed else "ne", value)
            if path != kind.key and all(condition.holds(record, store) is shown for record, store, shown in sides):
                rank = 2 * (not listed and not isinstance(value, bool)) + (value is None)
                best = (rank, condition) if best is None or rank < best[0] else best
    return best[1] if best else None


def _never_listed(lines: Sequence[Line]) -> Condition:
    left_out = {record[KEY] for line in lines for record in line.pool} - {key for line in lines for key in line.keys}
    left_out &= {record[KEY] for record in lines[0].pool}
    return Condition(lambda record, store: record[KEY] not in left_out, frozenset({KEY}))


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
        if too_wide and (unstated := _unstated(model, narrowed)):
            yield replace(model, unstated=unstated)
    if role == "filter":
        yield from (model.filtering(filters) for filters in _other_filters(model.filters, name))
    for reader in _other_readers(model, name, lines) if role not in SORTING else ():
        if reader is _ignore and (role == "filter" or squash(name[-1]) in _AMBIGUOUS) and not model.filters.split(name):
            yield from _other_roles(model, name, lines)
        if role not in PAGING or squash(name[-1]) in _AMBIGUOUS or model.filters.split(name):
            yield replace(model, readers={**model.readers, name: reader})


def _other_filters(filters: Filters, name: Name) -> Iterator[Filters]:
    """Habits that hold for the whole application if they hold for this name."""
    found = filters.named(name)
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
        yield replace(model, search=replace(model.search, paths=paths, term_operator=operator))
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
            if line.fits(
                replace(model, readers={**model.readers, name: partial(_constant, condition)}), in_order=False
            ):
                table[frozen(line.sent[name])] = condition
                break

    def reader(value: Json) -> Condition | None:
        return table.get(frozen(value)) or model.condition(name, value)

    return replace(model, readers={**model.readers, name: reader}) if table else model


def _constant(condition: Condition, value: Json) -> Condition:
    return condition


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
