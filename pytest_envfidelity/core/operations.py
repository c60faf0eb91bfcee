"""The operation that a call names, in APIs that send many to one URL."""

from __future__ import annotations

import re
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import URLENCODED, form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import SAFE_METHODS, Call
from pytest_envfidelity.core.words import word_set, words_of

_GRAPHQL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,127}")
_GRAPHQL_START = re.compile(r"\s*(?:[{#]|(?:query|mutation|subscription|fragment)\b)")
_METHOD_NAME = re.compile(r"[!-~]{1,128}")
_BATCH_NAME = re.compile(r"[A-Za-z0-9_./:-]{1,128}")
_MAX_GRAPHQL_TOKENS = 50_000
_ACTION_NAME = re.compile(r"[A-Z][A-Za-z0-9]{1,127}")
_SOAP_ACTION = re.compile(r"""([\w-]+)["'\s]*\Z""")
_ACTION_PARAMETER = re.compile(r'action=("[^"]*"|[^;\s]*)', re.IGNORECASE)
_SOAP_BODY = re.compile(rb"<(?:[\w.-]+:)?Body(?:\s[^<>]*)?>(?:\s|<!--[^<>]*-->)*+<(?:[\w.-]+:)?([\w-]+)")
_GRAPHQL_READ = re.compile(r"\s*+(?:#[^\n]*+\s*+)*+(?:query\b|\{)")
_READING_VERBS = word_set("describe get list")
_WITH_AN_EFFECT = word_set("and or next new token credentials lock")
"""As in `getOrCreate`, `getNextJob` and `GetSessionToken`."""

SELECTED = ("action", "target", "soap")
"""The kinds in which a parameter, a header or an envelope selects the operation."""


class Operation(NamedTuple):
    kind: str
    """graphql, json-rpc, batchexecute, or one of `SELECTED`."""
    name: str

    @property
    def short_name(self) -> str:
        """A target starts with the service and its version, as in `Notes_20260302.ListNotes`."""
        return self.name.rpartition(".")[2] if self.kind == "target" else self.name


def operation_of(call: Call, *, declared_only: bool = False) -> Operation | None:
    """The call's operation, if it has one.

    REA knows only operations that a POST declares. Unless `declared_only`, a GraphQL document is also read for its
    name or its root fields, GraphQL may come by GET, JSON-RPC need not state its version, and the `SELECTED` count.
    """
    if not declared_only and (selected := selected_operation(call)):
        return selected
    if call.method == "GET" and not declared_only:
        return _graphql(dict(call.query), call, declared_only) if "graphql" in call.path.lower() else None
    if call.method != "POST":
        return None
    sent = call.body.value
    if not isinstance(sent, dict):
        if call.body.media_type == "application/graphql" and not declared_only:
            return _graphql({"query": sent}, call, declared_only)
        return _batchexecute(call) if call.body.kind != "json" else None
    if sent.get("jsonrpc") == "2.0" or (not declared_only and sent.keys() == {"method", "params", "id"}):
        return _named("json-rpc", sent.get("method"), _METHOD_NAME)
    return _graphql(sent, call, declared_only)


def is_write(call: Call) -> bool:
    """In doubt it is one, since a read may be sent twice. Where the call names an operation, that decides."""
    if (operation := operation_of(call)) is None:
        is_disguised = call.header("x-http-method-override") or "_method=" in call.query_string
        return call.method not in SAFE_METHODS or bool(is_disguised)
    if operation.kind == "graphql":
        if call.method in SAFE_METHODS:
            return "mutation" in call.query_string
        document = call.body.value.get("query") if isinstance(call.body.value, dict) else None
        is_query = isinstance(document, str) and _GRAPHQL_READ.match(document) and "mutation" not in document
        return not is_query or "mutation" in call.query_string
    words = words_of(re.split(r"[./:]", operation.name)[-1])
    return not (words and words[0] in _READING_VERBS and _WITH_AN_EFFECT.isdisjoint(words))


def selected_operation(call: Call) -> Operation | None:
    """By `X-Amz-Target`, by an `Action` in the query or form, or as SOAP does it."""
    if call.method == "POST" and (target := call.header("x-amz-target")):
        return _named("target", target.strip(), _METHOD_NAME)
    if "Action=" in call.query_string or (call.body.media_type == URLENCODED and b"Action=" in call.body.data):
        fields = dict((*call.query, *(form_fields(call.body) or ())))
        if "Version" in fields or call.path == "/":  # on a page's form, it is the button that was pressed
            return _named("action", fields.get("Action"), _ACTION_NAME)
    return _soap(call) if call.method == "POST" and call.body.media_type != "application/json" else None


def selecting(call: Call, operation: Operation) -> Call:
    """`call` with the header that names its operation, which a tool's arguments have no place for."""
    if operation.kind == "target":
        return replace(call, headers=(*call.headers, ("X-Amz-Target", operation.name)))
    if operation.kind == "soap":
        return replace(call, headers=(*call.headers, ("SOAPAction", f'"{operation.name.partition(".")[0]}"')))
    return call


def _soap(call: Call) -> Operation | None:
    """Some services have one action for all, and others one element for several actions, so both name it."""
    header, data = call.header("soapaction"), call.body.data
    if header is None and b"Envelope" not in data[:512]:
        return None
    parameter = _ACTION_PARAMETER.search(call.body.content_type or "")
    stated = _SOAP_ACTION.search((header or (parameter[1] if parameter else ""))[-128:])
    first = _SOAP_BODY.search(data)
    action, element = stated[1] if stated and stated[1][0].isalpha() else "", first[1].decode() if first else ""
    is_alike = action.lower() in element.lower() or element.lower() in action.lower()
    return _named("soap", action or element if is_alike else f"{action}.{element}", _METHOD_NAME)


def _named(kind: str, name: Json, pattern: re.Pattern[str]) -> Operation | None:
    return Operation(kind, name) if isinstance(name, str) and pattern.fullmatch(name) else None


def _graphql(sent: dict[str, Json], call: Call, declared_only: bool) -> Operation | None:
    document = sent.get("query")
    if isinstance(document, str) or isinstance(sent.get("extensions"), dict) or "graphql" in call.path.lower():
        declared = _named("graphql", sent.get("operationName"), _GRAPHQL_NAME)
        if declared or declared_only:
            return declared
    if isinstance(document, str) and _GRAPHQL_START.match(document):
        return _named("graphql", _name_in_document(document)[:128], _GRAPHQL_NAME)
    return None


@lru_cache(maxsize=512)
def _name_in_document(document: str) -> str:
    """The name of the document's first operation, or else of its root fields, whatever their aliases."""
    from graphql import FieldNode, GraphQLError, OperationDefinitionNode, parse

    try:
        definitions = parse(document, no_location=True, max_tokens=_MAX_GRAPHQL_TOKENS).definitions
    except (GraphQLError, RecursionError):
        return ""
    operation = next((node for node in definitions if isinstance(node, OperationDefinitionNode)), None)
    if operation is None:
        return ""
    if operation.name:
        return operation.name.value
    fields = {node.name.value for node in operation.selection_set.selections if isinstance(node, FieldNode)}
    return "_".join(sorted(fields - {"__typename"} or fields))


def _batchexecute(call: Call) -> Operation | None:
    at_its_path = call.path.endswith("/batchexecute")
    fields = form_fields(call.body)
    if fields is None and (at_its_path or call.body.media_type is None):
        fields = form_fields(Body(call.body.data, "application/x-www-form-urlencoded"))
    request = dict(fields or ()).get("f.req")
    if request is not None:
        names = _batched_names(Body(request).value)
    else:
        names = {name for key, value in call.query if at_its_path and key == "rpcids" for name in value.split(",")}
    return _named("batchexecute", names.pop(), _BATCH_NAME) if len(names) == 1 else None


def _batched_names(request: Json) -> set[str]:
    """The names in `[[["Name", ...], ...]]`."""
    batch = request[0] if isinstance(request, list) and request else None
    if isinstance(batch, list) and all(isinstance(item, list) and item and isinstance(item[0], str) for item in batch):
        return {item[0] for item in batch}
    return set()
