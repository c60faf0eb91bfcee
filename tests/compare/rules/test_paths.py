import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.compare.rules.index import root_of
from pytest_envfidelity.compare.rules.paths import RulePath, Wildcard, keys_along, parse_path, spell_path

BODY = {"items": [{"id": 1, "tag": {"id": 2}}, {"id": 3}], "id": 4, "by": {"0": 5}, "a.b/c": 6, "body": 7, "$id": 8}


def named(path, body=BODY):
    return [value for _, value in root_of([(parse_path(path).selectors, None)]).within(body)]


@pytest.mark.parametrize(
    ("paths", "values"),
    [
        (["body.id", "id", "/id", "$.id", "$['id']", '$["id"]', "*.id"], [4]),
        (["body.items[].id", "items[].id", "/items/*/id", "$.items[*].id"], [1, 3]),
        (["body.items[1].id", "/items/1/id", "$.items[1].id"], [3]),
        (["$..id", "$..['id']"], [1, 2, 3, 4]),
        (["$.items..id"], [1, 2, 3]),
        (["body.by.*", "/by/0", "$.by.*", "body.by.0"], [5]),
        (["body.by[]", "body.by[0]", "/absent", "body.id.deeper"], []),
        (["/a.b~1c", 'body["a.b/c"]', "$['a.b/c']"], [6]),
        (["body.body", "$.body"], [7]),
        (["body.$id", "$.$id"], [8]),
        (["$", "body"], [BODY]),
    ],
)
def test_spellings(paths, values):
    assert [named(path) for path in paths] == [values] * len(paths)


def test_an_array_at_the_root():
    assert [named(path, [{"id": 1}]) for path in ("body[].id", "[].id", "$[*].id", "/0/id")] == [[1]] * 4


def test_status_and_headers():
    assert parse_path("status") == RulePath("status")
    assert parse_path("headers.X-Served-By") == RulePath("headers", ("x-served-by",))
    assert parse_path("$.status") == RulePath("body", ("status",))


@pytest.mark.parametrize(
    "path",
    [
        *("", " ", ".", "body.", "body..id", ".id", "body.items[", "body.items[x]", "body.items[-1]", "body.**.id"),
        *("body.a]", "body.a*", "$.", "$..", "$...a", "$a", "$.a[1:2]", "$.a[?(@.id)]", '$["\\x"]', "/a~2", "/a~"),
        *("headers.a.b", "headers[0]", "body.a ", "body.items[]id"),
    ],
)
def test_what_does_not_parse_is_refused(path):
    with pytest.raises(ValueError, match=r"\w"):
        parse_path(path)


@given(
    st.lists(st.one_of(st.text(), st.integers(0, 99), st.sampled_from([Wildcard.ANY, Wildcard.ITEMS]))), st.booleans()
)
def test_a_spelled_path_reads_back(selectors, any_depth):
    selectors = (Wildcard.DESCEND, *selectors) if any_depth and selectors else tuple(selectors)
    assert parse_path(spell_path(selectors)) == RulePath("body", selectors)


def test_a_pointer_gives_indexes_only_in_arrays():
    assert keys_along("/items/0/id", BODY) == ("items", 0, "id")
    assert keys_along("/by/0", BODY) == ("by", "0")
