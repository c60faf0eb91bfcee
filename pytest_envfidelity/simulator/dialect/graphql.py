"""GraphQL: each root field is one operation."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.simulator.conventions import VERBS
from pytest_envfidelity.simulator.dialect.http import Http, frame_of, segments_of, whole_reply
from pytest_envfidelity.simulator.dialect.messages import Reply, Request, Selection, nested
from pytest_envfidelity.simulator.structs import struct
from pytest_envfidelity.simulator.values import ABSENT, Place, dig, is_blank, leaves, planted

_DOCUMENT = re.compile(r"\s*(?:#[^\n]*\n\s*)*(?:\{|(?:query|mutation|fragment)\b[^{]*\{)")
_ERROR_MEMBERS = ("errors", "userErrors")
_FLAGS = ("ok", "success", "succeeded", "successful")
_OPERATIONS = VERBS - {"aggregate"}
_ERROR_TYPES = ("Error", "Errors", "Failure", "NotFound", "Exception", "OperationInfo")
_DEEPEST = 20
_MOST_SELECTIONS = 20_000
"""Fragments that spread each other can stand for more fields than memory holds. The rest are left out."""


@struct
class _Field:
    name: str
    alias: str
    node: Any
    children: tuple[_Field, ...]
    conditional: bool
    """Whether it comes from a fragment, which may not apply to the object at hand."""

    @cached_property
    def selection(self) -> Selection:
        return tuple(
            ("edges", (("node", child.selection),)) if child.is_nodes else (child.name, child.selection)
            for child in self.children
        )

    @property
    def is_nodes(self) -> bool:
        """A connection's `nodes` are the nodes of its `edges`, which is the neutral form of both."""
        return self.name == "nodes" and bool(self.children)


@struct
class _Operation:
    node: Any
    roots: tuple[tuple[_Field, ...], ...]
    """Each root field, after the fields that merely give it a namespace."""


class GraphQl(Http):
    def __init__(self, call: Call) -> None:
        sent = _sent(call)
        operation = _parse(sent["query"], sent.get("operationName") or None)
        assert operation is not None
        self.call, self._operation = call, operation
        variables = _variables(operation, sent.get("variables"))
        method = "GET" if operation.node.operation.value == "query" else "POST"
        self.requests = [
            Request(
                call,
                method,
                (*segments_of(call), *(field.name for field in chain), *_asked_type(chain[-1])),
                _arguments(chain[-1], variables),
                selection=chain[-1].selection,
            )
            for chain in operation.roots
        ]

    @staticmethod
    def speaks(call: Call) -> bool:
        sent = _sent(call)
        query, name = sent.get("query"), sent.get("operationName")
        if not isinstance(query, str) or not isinstance(name, str | None) or not _DOCUMENT.match(query):
            return False
        return _parse(query, name or None) is not None

    def replies(self, answer: Answer) -> list[Reply]:
        whole = whole_reply(answer)
        replies, frame = [], frame_of(whole.body, ("data", "errors"))
        for chain in self._operation.roots:
            value = dig(whole.body, _place(chain))
            if whole.failed or value is None or value is ABSENT:
                replies.append(replace(whole, failed=True))
            elif (
                _is_error(value)
                or _is_other_case(value, chain[-1])
                or (self.requests[0].method == "POST" and _says_no(value))
            ):
                replies.append(replace(whole, body={"data": {chain[-1].name: value}}, failed=True))
            else:
                replies.append(replace(whole, body=_unaliased(value, chain[-1]), frame=frame))
        return replies

    def joined(self, replies: Sequence[Reply]) -> Reply:
        body: Json = {}
        for chain, reply in zip(self._operation.roots, replies, strict=True):
            if not reply.failed:
                body = planted(body, _place(chain), _projected(reply.body, chain[-1]))
                continue
            if not isinstance(reply.body, dict):
                return reply
            if isinstance(reply.body.get("errors"), list):
                body["errors"] = [self._located(error, chain) for error in reply.body["errors"]]
            data = reply.body.get("data", ABSENT)
            if not isinstance(data, dict):
                body = {name: body.get(name, value) if name != "data" else None for name, value in reply.body.items()}
                return reply.with_body(body)
            value = next(iter(data.values()), None)
            is_void = (len(chain) > 1 or "errors" in reply.body) and all(each is None for _, each in leaves(value))
            body = planted(body, _place(chain), None if is_void else value)
        return replies[0].with_body({**body, **dict(replies[0].frame)})

    def place(self, inside: Place) -> Place:
        return (*_place(self._operation.roots[0]), *inside)

    def _located(self, error: Json, chain: tuple[_Field, ...]) -> Json:
        """A recorded error, pointing at this document's field, or at the variable that it names."""
        if not isinstance(error, dict):
            return error
        error, node = dict(error), chain[-1].node
        if "path" in error:
            error["path"] = [field.alias for field in chain]
        else:
            definitions = self._operation.node.variable_definitions or ()
            named = (each for each in definitions if f"${each.variable.name.value}" in str(error.get("message")))
            node = next(named, node)
        token = node.loc.start_token
        if unknown := re.match(r"Cannot query field ['\"](\w+)", str(error.get("message"))):
            while token.next and token.value != unknown[1]:
                token = token.next
        if error.get("locations"):
            error["locations"] = [{"line": token.line, "column": token.column}]
        return error


def _sent(call: Call) -> dict[str, Json]:
    if isinstance(call.body.value, dict):
        return call.body.value
    if call.method == "GET" and "query=" in call.query_string:
        return {**nested(call.query), "query": dict(call.query).get("query")}
    return {}


@lru_cache(maxsize=512)
def _parse(document: str, name: str | None) -> _Operation | None:
    import graphql

    try:
        tree = graphql.parse(document)
    except (graphql.GraphQLError, RecursionError):
        return None
    operation = graphql.get_operation_ast(tree, name)
    if operation is None:
        return None
    fragments = {node.name.value: node for node in tree.definitions if isinstance(node, graphql.FragmentDefinitionNode)}
    roots = [
        field
        for field in _fields(operation, fragments, 0, False, iter(range(_MOST_SELECTIONS)))
        if field.name != "__typename"
    ]
    return _Operation(operation, tuple(map(_chain, roots))) if roots else None


def _fields(
    node: Any, fragments: dict[str, Any], depth: int, conditional: bool, budget: Iterator[int]
) -> Iterator[_Field]:
    for each, _ in zip(
        node.selection_set.selections if node.selection_set and depth < _DEEPEST else (), budget, strict=False
    ):
        if each.kind == "field":
            children = tuple(_fields(each, fragments, depth + 1, False, budget))
            yield _Field(each.name.value, (each.alias or each.name).value, each, children, conditional)
        elif each.kind == "inline_fragment":
            yield from _fields(each, fragments, depth + 1, True, budget)
        elif each.name.value in fragments:
            others = {name: fragment for name, fragment in fragments.items() if name != each.name.value}
            yield from _fields(fragments[each.name.value], others, depth + 1, True, budget)


def _chain(field: _Field) -> tuple[_Field, ...]:
    """`pages { list { id } }` is the operation `list` in the namespace `pages`."""
    if not field.node.arguments and len(field.children) == 1:
        child = field.children[0]
        if child.children and (child.node.arguments or child.name in _OPERATIONS or field.name == "viewer"):
            return (field, *_chain(child))
    return (field,)


def _asked_type(field: _Field) -> tuple[str, ...]:
    """`node(id: ...) { ... on Book { title } }` is an operation on books."""
    selections = field.node.selection_set.selections if field.name == "node" and field.children else ()
    types = [each.type_condition for each in selections if each.kind == "inline_fragment" and each.type_condition]
    return (types[0].name.value,) if len(types) == 1 else ()


def _place(chain: tuple[_Field, ...]) -> Place:
    return ("data", *(field.alias for field in chain))


def _variables(operation: _Operation, sent: Json) -> dict[str, Json]:
    import graphql

    defaults = {
        definition.variable.name.value: graphql.value_from_ast_untyped(definition.default_value)
        for definition in operation.node.variable_definitions or ()
        if definition.default_value
    }
    return {**defaults, **sent} if isinstance(sent, dict) else defaults


def _arguments(field: _Field, variables: dict[str, Json]) -> Json:
    import graphql

    nodes = field.node.arguments or ()
    sent = {node.name.value: graphql.value_from_ast_untyped(node.value, variables) for node in nodes}
    return _without(graphql.Undefined, sent)


def _without(undefined: object, value: Json) -> Json:
    if isinstance(value, dict):
        return {name: _without(undefined, member) for name, member in value.items() if member is not undefined}
    if isinstance(value, list):
        return [_without(undefined, item) for item in value]
    return None if value is undefined else value


def _is_error(value: Json) -> bool:
    """An error given as data: a member of a union, or a payload that lists errors."""
    if not isinstance(value, dict):
        return False
    if value == {"data": None}:
        return True
    named = str(value.get("__typename", "")).endswith(_ERROR_TYPES) or value.keys() >= {"errorCode", "message"}
    return named or any(not is_blank(value.get(name)) for name in _ERROR_MEMBERS)


def _is_other_case(value: Json, field: _Field) -> bool:
    """Whether a union that may be an entity is, this time, nothing but a message."""
    cases = {child.name for child in field.children if child.conditional}
    is_message = isinstance(value, dict) and bool(value.keys() & {"message", "messages"}) and "id" not in value
    return is_message and "id" in cases and value.keys() <= cases | {"__typename"}


def _says_no(payload: Json) -> bool:
    """Whether a mutation's payload, or a result object in it, has a flag of success that is off."""
    holders = [payload, *payload.values()] if isinstance(payload, dict) and "id" not in payload else []
    flags = (each.get(name) for each in holders if isinstance(each, dict) and "id" not in each for name in _FLAGS)
    return any(flag is False for flag in flags)


def _unaliased(value: Json, field: _Field) -> Json:
    if isinstance(value, list):
        return [_unaliased(item, field) for item in value]
    if not isinstance(value, dict) or not field.children:
        return value
    members: dict[str, Json] = {}
    for child in (child for child in field.children if child.alias in value):
        name, member = child.name, _unaliased(value[child.alias], child)
        if child.is_nodes and isinstance(member, list):
            name, member = "edges", [{"node": node} for node in member]
        members[name] = _merged(members[name], member) if name in members else member
    return members


def _merged(one: Json, other: Json) -> Json:
    """Two selections from the same thing."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one | {name: _merged(one[name], member) if name in one else member for name, member in other.items()}
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        return list(map(_merged, one, other))
    return one if other is None else other


def _projected(value: Json, field: _Field) -> Json:
    if isinstance(value, list):
        return [_projected(item, field) for item in value]
    if not isinstance(value, dict) or not field.children:
        return None if value is ABSENT else value
    shown: dict[str, Json] = {}
    for child in field.children:
        held = value.get(child.name, ABSENT)
        if child.is_nodes and isinstance(value.get("edges"), list):
            held = [dig(edge, ("node",)) for edge in value["edges"]]
        if held is ABSENT and child.name == "totalCount" and isinstance(value.get("edges"), list):
            held = len(value["edges"])
        if held is not ABSENT or not child.conditional:
            member = _projected(held, child)
            shown[child.alias] = _merged(shown[child.alias], member) if child.alias in shown else member
    return shown
