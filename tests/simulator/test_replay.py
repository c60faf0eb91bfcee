import pytest
from hypothesis import given
from hypothesis import strategies as st

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import ToolSet
from pytest_envfidelity.core.errors import NotServed
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.replay import ReplayEnvironment
from pytest_envfidelity.manifest.model import Manifest, Param, Tool
from pytest_envfidelity.recording.multipart import Part, multipart_body
from pytest_envfidelity.recording.read import read_recording
from tests.support import ORIGIN, har_entry, write_har


@pytest.fixture
def replaying(tmp_path):
    """An environment of one tool, POST /{a}/{b}?p&q, whose nth record answers n."""

    def build(*records):
        entries = []
        for position, record in enumerate(records):
            target, body = record if isinstance(record, tuple) else (record, Body())
            entries.append(har_entry(f"POST {target}", position))
            entries[-1]["request"]["postData"] = {"mimeType": body.content_type, "text": body.text}
        params = Param(0, "a", "any"), Param(1, "b", "any")
        tool = Tool("t", "POST", "/{a}/{b}", params, ("p", "q"), True, record_ordinals=tuple(range(len(records))))
        manifest = Manifest("", ORIGIN, None, (tool, Tool("silent", "GET", "/")))
        return ReplayEnvironment(read_recording(write_har(tmp_path / "a.har", entries)), manifest)

    return build


def ask(environment, target, body=None):
    path, _, query = target.partition("?")
    answer = environment.answer(Call("POST", path, query, body or Body()))
    return answer.body.value, answer.facts.this_call


@pytest.mark.parametrize(
    ("records", "target", "expected"),
    [
        (["/x/x", "/y/y"], "/z/z", (0, False)),
        (["/x/y", "/x/y"], "/x/y", (0, True)),
        (["/x/x?p=1&q=1", "/x/y"], "/x/y?p=1&q=1", (1, False)),
        (["/x/%79", "/x/y?p=1"], "/x/y", (1, False)),
        (["/x/x", "/x/%79"], "/x/y", (1, True)),
        (["/x/x", "/x/y"], "/x/%79", (1, True)),
        (["/x/x", "/x/y"], "/x/%2579", (0, False)),
        (["/x/y?p=1", "/x/y?p=1&p=2"], "/x/y?p=1&p=2", (1, True)),
        (["/x/y?p=1&q=2", "/x/y?q=2&p=1"], "/x/y?q=2&p=1", (1, True)),
        (["/x/y?p=1", "/x/y"], "/x/y", (1, True)),
        (["/x/y?p=1", "/x/y?other=1"], "/x/y", (1, False)),
    ],
)
def test_path_values_count_first_then_their_spelling_then_the_query(replaying, records, target, expected):
    assert ask(replaying(*records), target) == expected


def test_the_record_with_the_same_body_is_preferred_and_no_other_is_this_call(replaying):
    environment = replaying(("/x/y", Body('{"a": 1, "b": true}')), ("/x/y", Body('{"a": 1, "b": 1}')))
    assert ask(environment, "/x/y", Body('{"b":1,"a":1}')) == (1, True)
    assert ask(environment, "/x/y", Body('{"a": 2}')) == (0, False)
    assert ask(environment, "/x/y") == (0, False)
    assert ask(environment, "/x/y", Body.unknown()) == (0, False)


def test_a_multipart_boundary_is_no_part_of_the_body(replaying):
    recorded = multipart_body([Part("a", "1")])
    boundary = recorded.content_type.rpartition("=")[2]
    resent = Body(recorded.text.replace(boundary, "other"), "multipart/form-data; boundary=other")
    assert ask(replaying("/x/y", ("/x/y", recorded)), "/x/y", resent) == (1, True)


def test_every_tool_is_offered_and_one_without_answers_is_not_served(replaying):
    environment = replaying("/x/y")
    assert isinstance(environment, ToolSet)
    assert (environment.offers("silent"), environment.offers("other")) == (True, False)
    with pytest.raises(NotServed):
        environment.answer(Call("GET", "/"))


lines = st.tuples(*[st.sampled_from("xyz")] * 4)


@given(st.lists(lines, min_size=1, max_size=12), st.lists(lines, min_size=1, max_size=6))
def test_the_index_chooses_as_a_plain_search_would(replaying, records, calls):
    target = "/{}/{}?p={}&q={}".format
    environment = replaying(*(target(*record) for record in records))
    for call in calls:
        same = [[mine == theirs for mine, theirs in zip(call, record, strict=True)] for record in records]
        scores = [(sum(row[:2]), sum(row[2:])) for row in same]
        assert ask(environment, target(*call)) == (scores.index(max(scores)), call in records)


def test_a_body_does_not_count_for_a_tool_that_takes_none(tmp_path):
    capture = read_recording(write_har(tmp_path / "a.har", [har_entry("POST /x", 0, sent={"a": 1})]))
    manifest = Manifest("", ORIGIN, None, (Tool("t", "POST", "/x", record_ordinals=(0,)),))
    assert ask(ReplayEnvironment(capture, manifest), "/x") == (0, True)
