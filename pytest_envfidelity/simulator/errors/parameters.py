"""Everything about a read's parameters for which an application might refuse it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import EVERYTHING, FILTER_NOISE, OPERATOR_OF
from pytest_envfidelity.simulator.dialect.parameters import Name, role_of
from pytest_envfidelity.simulator.lists.order import sort_key, sort_terms
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ItemRead, ListRead, pool_of
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Concern, Fault, Turn
from pytest_envfidelity.simulator.values import is_key, text, whole
from pytest_envfidelity.simulator.views.trees import selection_in
from pytest_envfidelity.simulator.words import squash
from pytest_envfidelity.simulator.writes.references import find_target

CAUSES = (
    "bad-parameter",
    "bad-size",
    "bad-page",
    "bad-sort",
    "bad-syntax",
    "bad-operator",
    "unknown-field",
    "unknown-parameter",
    "unknown-target",
)

_COMPARED = re.compile(r"(?:^|\(| and | or )([a-z_]\w*)(?:\s*[=<>!~]| (?:eq|ne|gt|ge|lt|le|like|in) )", re.IGNORECASE)
_PLAIN_VALUE = re.compile(r"[\w -]+")
_WILDCARDS = EVERYTHING | {"none", "null", "me", "0", "-1", "open", "closed", "true", "false"}
_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*")


def in_parameters(operation: Operation, turn: Turn, matters: Concern) -> Iterator[Fault]:
    kind, listing = operation.kind, operation if isinstance(operation, ListRead) else None
    for name, value in turn.request.parameters.items():
        role = listing.query.role(name, value) if listing else role_of(name)
        if isinstance(value, str) and value[:1] in ("{", "[") and value[-1] not in "}]":
            yield Fault("bad-syntax", kind, name[-1], value, name)
        elif role in ("limit", "offset", "page") and value not in ("", None) and not isinstance(value, list):
            if whole(value) is None:
                yield Fault("bad-parameter", kind, name[-1], value, name)
            elif role == "limit":
                yield Fault("bad-size", kind, name[-1], value, name)
            elif (
                role == "page"
                and listing
                and matters("bad-page", listing.kind, name[-1])
                and _is_past_the_end(listing, turn)
            ):
                yield Fault("bad-page", kind, name[-1], value, name)
        elif role in ("fields", "expand") and kind:
            named = [each for each, _ in selection_in(value, kind)]
            yield from (
                Fault("unknown-field", kind, name[-1], each, name)
                for each in _strange(kind, named)
                if not _names_relatives(operation, each)
            )
        elif listing:
            yield from _in_query(listing, turn, role, name, value)


def _in_query(listing: ListRead, turn: Turn, role: str | None, name: Name, value: Json) -> Iterator[Fault]:
    kind, query = listing.kind, listing.query
    if role == "sort":
        for term, _ in sort_terms(value):
            if term and term not in query.sorts and not sort_key(query.filters, term):
                yield Fault("bad-sort", kind, name[-1], term, name)
    elif role == "search" and isinstance(value, str):
        compared = _COMPARED.findall(value) if squash(name[-1]) in ("filter", "filters", "where") else []
        yield from (Fault("unknown-field", kind, name[-1], each, name) for each in _strange(kind, compared))
    elif role == "filter" and name not in query.checked and name not in query.idle and not query.condition(name, value):
        said = [each for each in name if squash(each) not in FILTER_NOISE and squash(each) not in OPERATOR_OF]
        is_operator = len(said) > 1 and said[-1][:1] in "$_" and kind.field_named(said[-2])
        yield Fault("bad-operator" if is_operator else "unknown-parameter", kind, (said or name)[-1], value, name)
    elif role == "filter" and len(name) == 1 and is_key(value) and _PLAIN_VALUE.fullmatch(text(value)):
        link = kind.links.get(kind.field_named(name[0]) or "")
        if link and text(value).lower() not in _WILDCARDS and not find_target(value, link, turn.store):
            yield Fault("unknown-target", kind, name[0], value, name, other_kind=link.target)


def _names_relatives(operation: Operation, name: str) -> bool:
    view = operation.view if isinstance(operation, ItemRead | ListRead) else None
    return bool(view and view.studio.expander.expansion(view.base, name))


def _strange(kind: EntityType, names: list[str]) -> list[str]:
    return [each for each in names if _PLAIN_NAME.fullmatch(each) and not kind.field_named(each)]


def _is_past_the_end(listing: ListRead, turn: Turn) -> bool:
    page = listing.query.run(replace(turn, doubts=[]), pool_of(turn, listing.kind, listing.steps, listing.relation))
    return page.offset > 0 and not page.shown
