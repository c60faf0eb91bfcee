from dataclasses import replace

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.core.forms import form_body, form_fields
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import Operation
from pytest_envfidelity.manifest.arguments import admit, arguments_of, call_of, input_schema
from pytest_envfidelity.manifest.model import Param, Tool

TOOL = Tool("put", "PUT", "/a/{id}.json", (Param(1, "id", "any", suffix=".json"),), ("tag",), takes_body=True)


def put(body=b"", query=""):
    return Call("PUT", "/a/x%20y.json", query, body if isinstance(body, Body) else Body(body))


def test_taken_and_long_names_get_aliases():
    tool = replace(TOOL, query_names=("body", "query_id", "id", "q" * 65))
    schema = input_schema(tool)
    assert list(schema["properties"]) == ["id", "body", "query_id", "query_id_2", "query_4", "request_body"]
    assert (schema["required"], schema["additionalProperties"]) == (["id"], False)
    assert call_of(tool, {"id": "1", "query_id_2": "2", "query_4": "3"}).query == (("id", "2"), ("q" * 65, "3"))


def test_arguments_and_calls_translate_both_ways():
    arguments = {"id": "x%20y", "tag": ["a b", "c"], "body": {"n": 1}}
    call = call_of(TOOL, arguments)
    assert (call.target, call.body.value) == ("/a/x%20y.json?tag=a%20b&tag=c", {"n": 1})
    assert arguments_of(TOOL, call) == arguments


def test_unknown_query_names_and_an_unwanted_body_are_dropped():
    call, dropped = admit(replace(TOOL, takes_body=False), put(b"text", "_=1&tag=a&_=2"))
    assert (call.query, call.body.kind, dropped) == ((("tag", "a"),), "none", ("_", "_"))


@pytest.mark.parametrize("body", [b"", b"[1]", b"{}", form_body([("a", "1")])])
def test_objects_arrays_forms_and_no_body_are_admitted(body):
    assert admit(TOOL, put(body)) == (put(body), ())


@pytest.mark.parametrize("body", [b"null", b'"hunter2"', b'{"password": "hunter2"', b"\xff"])
def test_other_bodies_are_refused_unquoted_unless_the_capture_sent_such(body):
    with pytest.raises(Refused, match=r"^Invalid arguments: body must be of type object or array$"):
        admit(TOOL, put(body))
    assert admit(replace(TOOL, body_format="text"), put(body))[0] == put(body)


def test_a_lost_body_is_never_sent_as_an_empty_one():
    with pytest.raises(Refused, match="left it out"):
        admit(replace(TOOL, takes_body=False), put(Body.unknown()))


@pytest.mark.parametrize("body_format", ["form", "multipart"])
def test_a_body_is_sent_as_the_capture_sent_it(body_format):
    call = call_of(replace(TOOL, body_format=body_format), {"id": "1", "body": {"a": ["x", 2]}})
    assert form_fields(call.body) == (("a", "x"), ("a", "2"))
    assert body_format in call.header("content-type")


@pytest.mark.parametrize(
    ("rule", "value", "path"),
    [
        ("any", "../b?c#d", "/a/..%2Fb%3Fc%23d"),
        ("any", "..", "/a/%2E%2E"),
        ("any", "5%", "/a/5%25"),
        ("path", "b/../c d", "/a/b/%2E%2E/c%20d"),
    ],
)
def test_a_path_value_cannot_leave_its_place(rule, value, path):
    assert call_of(Tool("t", "GET", "/a/{id}", (Param(1, "id", rule),)), {"id": value}).path == path


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ({}, "'id' is a required"),
        ({"id": 1}, "id must be of type string"),
        ({"id": ""}, "id must not be empty"),
        ({"id": "1", "tags": "a"}, "'tags' was unexpected"),
        ({"id": "1", "tag": [1]}, "tag/0 must be of type string"),
        ([], "must be of type object"),
    ],
)
def test_bad_arguments_are_refused(arguments, reason):
    with pytest.raises(Refused, match=reason):
        call_of(TOOL, arguments)


def test_a_tool_takes_only_its_own_operation():
    tool = Tool("t", "POST", "/graphql", takes_body=True, operation=Operation("graphql", "Get"))
    assert call_of(tool, {"body": {"query": "query Get { a }"}}).path == "/graphql"
    with pytest.raises(Refused, match="operation Get"):
        call_of(tool, {"body": {"query": "mutation Drop { a }"}})
