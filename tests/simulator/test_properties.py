"""What holds for any call and any capture."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.simulator.values import leaves, planted
from tests.simulator.client import Client
from tests.simulator.shelf import shelf
from tests.support import write_har

NAMES = st.sampled_from(
    ["id", "name", "title", "data", "limit", "sort", "where", "fields", "include", "$or", "^key", "", "author"]
)
SCALARS = st.none() | st.booleans() | st.integers(-(10**25), 10**25) | st.floats() | st.text(max_size=6) | NAMES
VALUES = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=3), max_leaves=6
)


@pytest.fixture(scope="module", params=["json-server", "kinto", "jsonapi", "vendure"])
def api(request, corpus):
    return Client(corpus / request.param / "capture.har")


def spoiled(value, data):
    places = [place[:depth] for place, _ in leaves(value) for depth in range(len(place) + 1)] or [()]
    return planted(value, data.draw(st.sampled_from(places)), data.draw(VALUES))


def any_call(api, data):
    _, call, _ = data.draw(st.sampled_from(api.capture.answered))
    if call.body.kind == "json":
        return replace(call, body=Body.of_json(spoiled(call.body.value, data)))
    value = data.draw(VALUES)
    return call.with_query([*call.query, (data.draw(NAMES), value if isinstance(value, str) else json.dumps(value))])


def outcome(environment, call):
    try:
        answer = environment.answer(call)
    except (Refused, NotServed):
        return None
    return answer.status, answer.body.data


@given(data=st.data())
def test_any_call_is_answered_or_refused_and_a_failure_changes_nothing(api, data):
    api.environment.reset("probe.har")
    for _ in range(4):
        before = repr(api.environment.export_state())
        result = outcome(api.environment, any_call(api, data))
        if result is None or result[0] >= 400:
            assert repr(api.environment.export_state()) == before


@given(data=st.data())
@settings(max_examples=20)
def test_the_same_calls_after_a_reset_give_the_same_bytes(api, data):
    calls = [any_call(api, data) for _ in range(5)]
    runs = []
    for _ in range(2):
        api.environment.reset("probe.har")
        runs.append([outcome(api.environment, call) for call in calls])
    assert runs[0] == runs[1]


@given(data=st.data())
def test_any_capture_gives_an_environment_whose_state_loads_back(tmp_path, data):
    entries = data.draw(st.lists(st.sampled_from(shelf()), min_size=1, max_size=25))
    for index in data.draw(st.lists(st.integers(0, len(entries) - 1), max_size=4)):
        content = entries[index]["response"]["content"]
        text = json.dumps(spoiled(json.loads(content["text"] or "null"), data))
        entries[index] = planted(entries[index], ("response", "content", "text"), text)
    api = Client(write_har(tmp_path / "capture.har", entries))
    document = api.environment.export_state()
    for _, call, _ in api.capture.answered:
        with suppress(Refused, NotServed):
            assert api.environment.answer(call).body.data is not None
    api.environment.load_state(document)
    assert repr(api.environment.export_state()) == repr(document)


@given(size=st.integers(1, 13))
def test_the_pages_of_a_list_make_up_the_list(corpus_posts, size):
    pages = [corpus_posts(f"GET /posts?_sort=views&_limit={size}&_page={page}") for page in range(1, 14)]
    assert [post for page in pages for post in page] == corpus_posts("GET /posts?_sort=views")


@pytest.fixture(scope="module")
def corpus_posts(corpus):
    return Client(corpus / "json-server" / "capture.har")
