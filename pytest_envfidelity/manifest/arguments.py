"""A tool's arguments: one flat object that stands for a call's path values, query and body."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

from pytest_envfidelity.core import jsonvalue
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.core.forms import form_body, form_fields
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.lazy import cached_property
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import operation_of, selecting
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import Pairs, encode_query, encode_segment, join_path, quote_raw
from pytest_envfidelity.manifest.formats import REST_OF_PATH
from pytest_envfidelity.manifest.model import Param, Tool
from pytest_envfidelity.manifest.names import UniqueNames
from pytest_envfidelity.recording.multipart import Part, multipart_body

if TYPE_CHECKING:
    from jsonschema import Draft202012Validator, ValidationError

_LONGEST_NAME = 64
_SAFE_IN_SEGMENT = "!$&'()*+,;=:@"


def input_schema(tool: Tool) -> Json:
    """The JSON Schema of the tool's arguments."""
    return jsonvalue.clone(_signature(tool).schema)


def admit(tool: Tool, call: Call) -> tuple[Call, tuple[str, ...]]:
    """The call as the tool takes it, and each query name that was dropped. Raises Refused."""
    signature = _signature(tool)
    signature.check(arguments_of(tool, call))
    dropped = tuple(name for name, _ in call.query if name not in signature.query)
    call = call.with_query(pair for pair in call.query if pair[0] in signature.query)
    return (call if tool.takes_body or not call.body.data else replace(call, body=NO_BODY)), dropped


def arguments_of(tool: Tool, call: Call) -> dict[str, Json]:
    """The arguments for a call of this tool. Path values stay raw. Raises Refused if the body was not recorded."""
    if call.body.kind == "unknown":
        raise Refused("The request had a body, but the recorder left it out.")
    signature = _signature(tool)
    arguments: dict[str, Json] = {signature.path[name]: value for name, value in tool.path_values(call).items()}
    arguments |= {
        signature.query[name]: value for name, value in _grouped(call.query).items() if name in signature.query
    }
    if signature.body and call.body.kind != "none":
        arguments[signature.body] = _body_argument(call.body)
    return arguments


def call_of(tool: Tool, arguments: Json) -> Call:
    """The call that these arguments stand for. Raises Refused."""
    signature = _signature(tool)
    signature.check(arguments)
    path = join_path(
        segment if isinstance(segment, str) else _segment(segment, arguments[signature.path[segment.name]])
        for segment in tool.segments
    )
    names = signature.query_by_argument
    query = _pairs({names[argument]: value for argument, value in arguments.items() if argument in names})
    body = _body(tool, arguments[signature.body]) if signature.body in arguments else NO_BODY
    call = Call(tool.method, path, encode_query(query), body)
    if body.content_type:
        call = replace(call, headers=(("Content-Type", body.content_type),))
    call = selecting(call, tool.operation) if tool.operation else call
    if tool.operation and operation_of(call) != tool.operation:
        raise Refused(f"Invalid arguments: this tool is for the {tool.operation.kind} operation {tool.operation.name}")
    return call


class _Signature:
    """The argument that stands for each path parameter, each query name and the body."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._names = UniqueNames(longest=2 * _LONGEST_NAME)
        self.path = {param.name: self._name(param.name, "path", at) for at, param in enumerate(tool.params, 1)}
        self.query = {name: self._name(name, "query", at) for at, name in enumerate(tool.query_names, 1)}
        self.query_by_argument = {argument: name for name, argument in self.query.items()}
        self.body = self._name("body", "request", 1) if tool.takes_body else None

    def _name(self, wish: str, source: str, position: int) -> str:
        name = wish if len(wish) <= _LONGEST_NAME else f"{source}_{position}"
        return self._names.take(f"{source}_{name}" if name in self._names else name)

    @cached_property
    def schema(self) -> Json:
        properties: dict[str, Json] = {name: {"type": "string"} for name in self.path.values()}
        properties |= {name: {"type": ["string", "array"], "items": {"type": "string"}} for name in self.query.values()}
        if self.body:
            operation = self._tool.operation
            takes_text = self._tool.body_format == "text" or (operation and operation.kind == "batchexecute")
            properties[self.body] = {"type": ["object", "array", "string"] if takes_text else ["object", "array"]}
        required = list(self.path.values())
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def check(self, arguments: Json) -> None:
        properties = self.schema["properties"]
        given = tuple(name for name in arguments if name in properties) if isinstance(arguments, dict) else ()
        for error in _validator(self, given).iter_errors(arguments):
            raise Refused(f"Invalid arguments: {_complaint(error)}")


@lru_cache(maxsize=4096)
def _validator(signature: _Signature, given: tuple[str, ...]) -> Draft202012Validator:
    """jsonschema visits every property of a schema, so those that a call does not use are left out."""
    from jsonschema import Draft202012Validator

    schema = signature.schema
    return Draft202012Validator({**schema, "properties": {name: schema["properties"][name] for name in given}})


_signature = lru_cache(maxsize=4096)(_Signature)


def _complaint(error: ValidationError) -> str:
    """jsonschema's own words for a wrong type quote the value, which may be a secret."""
    if error.validator != "type":
        return cut(error.message, 200)
    types = error.validator_value if isinstance(error.validator_value, list) else [error.validator_value]
    return f"{'/'.join(map(str, error.path)) or 'they'} must be of type {' or '.join(map(str, types))}"


def _grouped(pairs: Pairs) -> dict[str, str | list[str]]:
    """A name seen once has a string, and one seen more often an array."""
    groups: defaultdict[str, list[str]] = defaultdict(list)
    for name, value in pairs:
        groups[name].append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in groups.items()}


def _pairs(members: dict[str, Json]) -> Pairs:
    return tuple(
        (name, jsonvalue.as_text(item))
        for name, value in members.items()
        for item in (value if isinstance(value, list) else [value])
    )


def _body_argument(body: Body) -> Json:
    """An object or array as it is, a form as an object, and anything else as its text."""
    if isinstance(body.value, dict | list):
        return body.value
    fields = form_fields(body)
    return body.text if fields is None else _grouped(fields)


def _body(tool: Tool, argument: Json) -> Body:
    if isinstance(argument, str):
        return Body(argument, "application/json" if Body(argument).kind == "json" else "text/plain")
    if jsonvalue.too_deep(argument):
        raise Refused(f"Invalid arguments: the body is nested past the limit of {jsonvalue.MAX_DEPTH} levels")
    if isinstance(argument, dict) and tool.body_format == "form":
        return form_body(_pairs(argument))
    if isinstance(argument, dict) and tool.body_format == "multipart":
        return multipart_body(Part(*pair) for pair in _pairs(argument))
    return Body(jsonvalue.dumps(argument), "application/json")


def _segment(param: Param, raw: str) -> str:
    """The value is raw, so its escapes stay. Whatever would end the segment or leave the path is escaped."""
    texts = raw.split("/") if param.rule == REST_OF_PATH else [param.prefix + raw + param.suffix]
    segments = [_escaped(text) for text in texts]
    if not param.takes(segments[0]):
        expected = f"have the format {param.rule}" if raw else "not be empty"
        raise Refused(f"Invalid arguments: {param.name} must {expected}")
    return "/".join(segments)


def _escaped(text: str) -> str:
    return encode_segment(text) if text in (".", "..") else quote_raw(text, _SAFE_IN_SEGMENT)
