"""Very deep JSON gives a verdict or one message."""

from urllib.parse import quote

import pytest

from pytest_envfidelity.compare.diff.divergence import divergence
from pytest_envfidelity.compare.diff.traces import read_traces
from pytest_envfidelity.compare.rules.learn import allowances_of
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.core.jsonvalue import MAX_DEPTH
from tests.compare.pairs import Pair, found, run

DEPTHS = [MAX_DEPTH + 1, 200, 330, 990, 5000]
RULES = allowances_of({"rules": [{"path": "$..a", "rule": "sort", "reason": "in any order"}]})


@pytest.fixture(params=[{}, {"ids": "inferred"}, {"exact": True}, {"leniency": RULES}], ids=lambda each: str([*each]))
def options(request):
    return request.param


def nested_text(depth, leaf="1"):
    pairs, odd = divmod(depth, 2)
    return "[" * odd + '{"a":[' * pairs + leaf + "]}" * pairs + "]" * odd


def nested_value(depth):
    value = 1
    for level in range(depth):
        value = {"a": value} if level % 2 else [value]
    return value


def test_the_deepest_body_is_compared(options):
    (result,) = run(Pair("GET /a", Body(nested_text(MAX_DEPTH)), Body(nested_text(MAX_DEPTH, "true"))), **options)
    assert found(result) == ["value " + "/a/0" * (MAX_DEPTH // 2)]


def test_the_deepest_item_of_a_list_without_keys_is_compared(options):
    live, env = (Body(f'[{{"k":1,"v":{nested_text(MAX_DEPTH - 4, leaf)}}},{{"k":2}}]') for leaf in ("1", "[]"))
    (result,) = run(Pair("GET /a", live, env), **options)
    assert found(result) == ["value /0/v" + "/a/0" * (MAX_DEPTH // 2 - 2)]


@pytest.mark.parametrize("depth", DEPTHS)
def test_deeper_bytes_are_left_out_only_under_named(depth, options):
    deep = Body(nested_text(depth))
    recorded, answered = run(Pair("GET /a", deep, {"a": 1}), Pair("GET /a", {"a": 1}, deep), **options)
    is_named = options.get("ids", "named") == "named" and "exact" not in options
    assert (recorded.equal, recorded.normalised) == (is_named, {"large_bodies": 1} if is_named else {})
    assert [each.category for each in answered.differences] == ["value"]


@pytest.mark.parametrize("depth", DEPTHS)
def test_a_deep_request_is_sent_as_it_is(depth, options):
    text = nested_text(depth, "7")
    deep = Pair(f"POST /a?where={quote(text)}", {}, {}, sent=Body(text))
    _, result = run(Pair("GET /a", {"id": 7}, {"id": 8}), deep, **options)
    assert result.equal
    assert (result.call.query, result.call.body.text) == ((("where", text),), text)


@pytest.mark.parametrize("depth", DEPTHS)
@pytest.mark.parametrize("live", [{"b": 1}, [{"k": 1, "b": 1}, {"k": 2}]], ids=["member", "item"])
def test_a_deep_value_of_the_environment_fails_its_step(depth, live, options):
    deep = {"k": 1, "b": nested_value(depth)}
    (result,) = run(Pair("GET /a", live, [deep, {"k": 2}] if isinstance(live, list) else deep), **options)
    assert result.differences or result.error == "the body of its answer is nested past the limit of 100 levels"


def test_a_step_that_is_too_deep_for_the_rules_is_not_judged_again():
    live, deep = {"n": 5, "a": [1]}, {"n": 6, "a": [1, nested_value(5000)]}
    first, second = run(Pair("GET /a", live, deep), Pair("GET /a", {}, {}), ids="inferred", leniency=RULES)
    assert "nested past the limit" in first.error
    assert second.error == first.error


@pytest.mark.parametrize("depth", [MAX_DEPTH - 2, *DEPTHS])
def test_a_trace_is_compared_up_to_the_limit(depth, tmp_path):
    paths = tmp_path / "a.json", tmp_path / "b.json"
    for path, leaf in zip(paths, "12", strict=True):
        step = f'"id": "a", "operation": "a", "outcome": "success", "request": {nested_text(depth, leaf)}'
        path.write_text(f"[{{{step}}}]", encoding="utf-8")
    if depth < MAX_DEPTH:
        assert divergence(read_traces(*paths))["errorCount"] == 1
    else:
        with pytest.raises(InputError, match="nested past the limit"):
            read_traces(*paths)
