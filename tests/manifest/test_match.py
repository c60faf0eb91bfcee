"""Which tool a call belongs to."""

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.forms import form_body
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.core.operations import Operation, operation_of
from pytest_envfidelity.manifest.model import Manifest, Param, Tool


def one(name, rule, prefix="", suffix=""):
    return Tool(name, "GET", "/a/{x}", (Param(1, "x", rule, prefix, suffix),))


def matched(tools, call):
    tool = Manifest("", "", None, tuple(tools)).match(Call("GET", call) if isinstance(call, str) else call)
    return tool and tool.name


def posted(value, path="/rpc"):
    return Call("POST", path, body=Body.of_json(value))


@pytest.mark.parametrize(
    ("rule", "fitting", "others"),
    [
        ("numeric", ["7", "%37", "1" * 32], ["%2537", "-1", "٣", ""]),
        ("uuid", ["0B0E7A52-5c0f-0b0e-9d55-3f1d0a6c2e11"], ["0b0e7a52"]),
        ("hex", ["aB" * 16], ["1" * 32, "ab" * 15]),
        ("iso-date", ["2024-02-29"], ["2026-02-29"]),
        ("sibling-variance", ["x", "7", "%ff"], ["", "x/y"]),
        ("path", ["x", "x/y/", "x//z"], [""]),
    ],
)
def test_rules(rule, fitting, others):
    assert [value for value in fitting + others if matched([one("t", rule)], f"/a/{value}")] == fitting


def test_most_literal_text_wins_and_then_the_first():
    tools = [one("rest", "path"), one("any", "any"), one("number", "numeric"), one("json", "any", suffix=".json")]
    tools.append(Tool("count", "GET", "/a/count"))
    paths = ["/a/count", "/a/c%6Funt", "/a/7", "/a/7.json", "/a/.json", "/a/7/8"]
    assert [matched(tools, path) for path in paths] == ["count", "count", "any", "json", "any", "rest"]


def test_method_and_length_must_agree():
    tools = [Tool("t", "GET", "/a")]
    assert [matched(tools, call) for call in ("/a", "/a/", "/", Call("get", "/a"))] == ["t", None, None, None]


def test_path_values_are_raw_and_without_their_affixes():
    assert one("t", "any", "B('", "')").path_values(Call("GET", "/a/B(%27x%20y%27)")) == {"x": "x%20y"}
    assert one("t", "path").path_values(Call("GET", "/a/b/c%2Fd")) == {"x": "b/c%2Fd"}


def test_an_operation_keeps_only_its_own_tool():
    tools = [Tool("plain", "POST", "/rpc"), Tool("get", "POST", "/rpc", operation=Operation("graphql", "Get"))]
    assert matched(tools, posted({"operationName": "Get", "query": ""})) == "get"
    assert matched(tools, posted({"query": "query Get { a }"})) == "get"
    assert matched(tools, posted({"query": "{ a }"})) == "plain"
    assert matched(tools, posted({"operationName": "Other", "query": ""})) is None
    assert matched(tools[:1], posted({"operationName": "Other", "query": ""})) == "plain"


@pytest.mark.parametrize(
    ("call", "operation"),
    [
        (posted({"jsonrpc": "2.0", "method": "tools/call"}), ("json-rpc", "tools/call")),
        (posted({"jsonrpc": "2.0", "method": "a b", "operationName": "A", "query": ""}), None),
        (posted({"method": "sum", "params": [], "id": 1}), ("json-rpc", "sum")),
        (posted([{"jsonrpc": "2.0", "method": "a"}]), None),
        (posted({"operationName": "A", "extensions": {}}), ("graphql", "A")),
        (posted({"operationName": "A"}, "/GraphQL"), ("graphql", "A")),
        (posted({"operationName": "A"}), None),
        (posted({"query": "{ b a }"}), ("graphql", "a_b")),
        (posted({"query": "red shoes"}), None),
        (posted({"query": '{"term": 1}'}), None),
        (posted({"query": "{a" * 3000}), None),
        (Call("POST", "/q", body=Body("{ a }", "application/graphql")), ("graphql", "a")),
        (Call("GET", "/graphql", "query=%7Ba%7D"), ("graphql", "a")),
        (Call("PUT", "/rpc", body=Body.of_json({"jsonrpc": "2.0", "method": "a"})), None),
        (Call("POST", "/x", body=form_body([("f.req", '[[["Ab", 1], ["Ab", 2]]]')])), ("batchexecute", "Ab")),
        (Call("POST", "/x", body=form_body([("f.req", '[[["Ab"], ["Cd"]]]')])), None),
        (Call("POST", "/x/batchexecute", "rpcids=Ab,Ab"), ("batchexecute", "Ab")),
    ],
)
def test_operations(call, operation):
    assert operation_of(call) == operation


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (Call("GET", "/a/abc"), "item"),
        (Call("PUT", "/a/7"), "item"),
        (Call("GET", "/api/note"), "notes"),
        (Call("POST", "/api/notes/"), "create"),
        (Call("GET", "/z/7"), None),
    ],
)
def test_the_nearest_tool(call, name):
    tools = Tool("tags", "GET", "/api/tags"), Tool("notes", "GET", "/api/notes"), Tool("create", "POST", "/api/notes")
    nearest = Manifest("", "", None, (*tools, one("item", "numeric"))).nearest(call)
    assert (nearest and nearest.name) == name


def test_the_nearest_of_thousands_of_tools_is_found_by_its_own_literal():
    tools = tuple(Tool(f"t{n}", "GET", f"/api/kind{n}/list") for n in range(2000))
    assert Manifest("", "", None, tools).nearest(Call("GET", "/api/kind1900/lost")).name == "t1900"
