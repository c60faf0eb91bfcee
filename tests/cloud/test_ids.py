"""Ids as cloud services and their fakes spell them."""

import pytest

from pytest_envfidelity import check
from tests.environments.servers import http_server, reply
from tests.support import har_entry, write_har

ONE, OTHER = "ff6c7586-b2c9-42c6-a9b3-03a2640bd795", "8e65ddd5-d675-4041-a807-8aa6007bd544"


@pytest.fixture
def run(tmp_path):
    def run(entries, answer, headers=()):
        with http_server(lambda handler: reply(handler, body=answer, headers=headers)) as server:
            result = check(write_har(tmp_path / "probe.har", entries), http=server.url)
        run.seen = server.seen
        return [step.equal for step in result.steps]

    return run


def test_a_fake_may_give_every_exchange_one_id(run):
    named = [har_entry("GET /queues", {"requestId": id_}) for id_ in (ONE, OTHER)]
    assert run(named, {"requestId": "request-id"}) == [True, True]
    stated = [har_entry("GET /a", {"hostId": id_}, answer_headers={"X-Request-Id": id_}) for id_ in (ONE, OTHER)]
    assert run(stated, {"hostId": "9Gjjt1mcjU4OPvX9O98RuvnG41MRb18Oux2o"}) == [True, True]


@pytest.mark.parametrize(
    ("entry", "answer"),
    [
        (har_entry("GET /queues", {"requestId": ONE}), {"requestId": ""}),
        (har_entry("GET /queues", {"requestId": ONE}), {}),
        (har_entry("GET /queues", {"hostId": ONE}), {"hostId": "unknown"}),
        (har_entry("GET /queues", [{"requestId": ONE}]), [{"requestId": "unknown"}]),
        (har_entry("GET /requests/latest", {"requestId": ONE}), {"requestId": "unknown"}),
        (har_entry("POST /queues", {"requestId": ONE}, sent={"requestId": ONE}), {"requestId": "unknown"}),
        (har_entry("GET /queues", {"requestId": ONE}, headers={"X-Request-Id": ONE}), {"requestId": "unknown"}),
    ],
)
def test_any_other_id_must_be_one(run, entry, answer):
    assert run([entry], answer) == [False]


def test_an_id_that_only_a_header_gave_is_translated(run):
    entries = [har_entry("PUT /a", {}, answer_headers={"X-Version-Id": ONE}), har_entry(f"GET /a?versionId={ONE}", {})]
    assert run(entries, {}, [("X-Version-Id", OTHER)]) == [True, True]
    assert run.seen[1].target == f"/a?versionId={OTHER}"


def test_a_resource_name_may_end_in_a_short_token(run):
    ours, theirs = (f"arn:cloud:vault:eu-west-1:1:secret:n-{end}" for end in ("RtBvJm", "kQzXwp"))
    entries = [har_entry("POST /make", {"ARN": ours}), har_entry("POST /read", {"ARN": ours}, sent={"Of": ours})]
    assert run(entries, {"ARN": theirs}) == [True, True]
    assert theirs.encode() in run.seen[1].body
    assert run(entries[:1], {"ARN": theirs.replace("west", "east")}) == [False]


def test_a_store_may_number_its_writes_by_a_clock_in_any_unit(run):
    def stored(number, name="generation"):
        return {"id": f"photos/a/{number}", name: number, "mediaLink": f"/o/a?{name}={number}"}

    ours, theirs = "1772445600693168", "1798621358341506864"
    entries = [har_entry("POST /o", stored(ours)), har_entry(f"GET /o/a?generation={ours}", stored(ours))]
    assert run(entries, stored(theirs)) == [True, True]
    assert run.seen[1].target == f"/o/a?generation={theirs}"
    assert run([har_entry("POST /o", stored(ours, "created"))], stored(theirs, "created")) == [False]


def test_an_id_that_is_a_path_is_translated_by_its_last_segment(run):
    entries = [
        har_entry("POST /zones", {"Id": "/zones/ZBEJSHF5L79VI", "Name": "a"}, sent={"Name": "a"}),
        har_entry("GET /zones/ZBEJSHF5L79VI/records", {}),
    ]
    run(entries, {"Id": "/zones/K3PQ8WX1MZT7R5YCH2DN4B", "Name": "a"})
    assert run.seen[1].target == "/zones/K3PQ8WX1MZT7R5YCH2DN4B/records"
