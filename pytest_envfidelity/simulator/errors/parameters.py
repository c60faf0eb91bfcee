"""Everything about a read's parameters for which an application might refuse it."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from dataclasses import replace

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.simulator.conventions import FILTER_NOISE, OPERATOR_OF
from pytest_envfidelity.simulator.dialect.parameters import Name, names_in, parameters, role_of
from pytest_envfidelity.simulator.lists.order import sort_key, sort_terms
from pytest_envfidelity.simulator.operations.base import Operation
from pytest_envfidelity.simulator.operations.reads import ListRead, pool_of
from pytest_envfidelity.simulator.state.schema import EntityType
from pytest_envfidelity.simulator.state.turn import Fault, Turn
from pytest_envfidelity.simulator.values import whole
from pytest_envfidelity.simulator.words import squash

CAUSES = ("bad-parameter", "bad-size", "bad-page", "bad-sort", "bad-syntax", "unknown-field", "unknown-parameter")

_COMPARED = re.compile(r"(?:^|\(| and | or )([a-z_]\w*)(?:\s*[=<>!~]| (?:eq|ne|gt|ge|lt|le|like|in) )", re.IGNORECASE)
_PLAIN_NAME = re.compile(r"[A-Za-z_]\w*")


def in_parameters(operation: Operation, turn: Turn, causes: Container[str]) -> Iterator[Fault]:
    """Finding a page beyond the end takes a run of the list, so it is looked for only if it is among `causes`."""
    kind, listing = operation.kind, operation if isinstance(operation, ListRead) else None
    for name, value in parameters(turn.request).items():
        role = listing.query.role(name, value) if listing else role_of(name)
        if isinstance(value, str) and value[:1] in ("{", "[") and value[-1] not in "}]":
            yield Fault("bad-syntax", kind, name[-1], value, name)
        elif role in ("limit", "offset", "page") and value not in ("", None) and not isinstance(value, list):
            if whole(value) is None:
                yield Fault("bad-parameter", kind, name[-1], value, name)
            elif role == "limit":
                yield Fault("bad-size", kind, name[-1], value, name)
            elif role == "page" and listing and "bad-page" in causes and _is_past_the_end(listing, turn):
                yield Fault("bad-page", kind, name[-1], value, name)
        elif role in ("fields", "expand") and kind:
            yield from (Fault("unknown-field", kind, name[-1], each, name) for each in _strange(kind, names_in(value)))
        elif listing:
            yield from _in_query(listing, role, name, value)


def _in_query(listing: ListRead, role: str | None, name: Name, value: Json) -> Iterator[Fault]:
    kind, query = listing.kind, listing.query
    if role == "sort":
        for term, _ in sort_terms(value):
            if term and term not in query.sorts and not sort_key(query.filters, term):
                yield Fault("bad-sort", kind, name[-1], term, name)
    elif role == "search" and isinstance(value, str):
        compared = _COMPARED.findall(value) if squash(name[-1]) in ("filter", "filters", "where") else []
        yield from (Fault("unknown-field", kind, name[-1], each, name) for each in _strange(kind, compared))
    elif role == "filter" and name not in query.checked and not query.condition(name, value):
        said = [each for each in name if squash(each) not in FILTER_NOISE and squash(each) not in OPERATOR_OF]
        yield Fault("unknown-parameter", kind, (said or name)[-1], value, name)


def _strange(kind: EntityType, names: list[str]) -> list[str]:
    return [each for each in names if _PLAIN_NAME.fullmatch(each) and not kind.field_named(each)]


def _is_past_the_end(listing: ListRead, turn: Turn) -> bool:
    page = listing.query.run(replace(turn, doubts=[]), pool_of(turn, listing.kind, listing.steps, listing.relation))
    return page.offset > 0 and not page.shown
