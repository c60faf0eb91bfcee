"""Whole pytest runs against running servers."""

from datetime import UTC, datetime
from itertools import groupby

import httpx
import pytest

from tests.environments.servers import http_server, refusing_url, reply
from tests.kinto import kinto  # noqa: F401
from tests.support import har_entry, read_json, write_har


def record_kinto(kinto, path):  # noqa: F811
    """A session in which Kinto chooses the record's id, recorded by a client of the test's own."""
    entries = []
    with httpx.Client(base_url=kinto.url, headers={"Authorization": kinto.authorization}, trust_env=False) as client:

        def call(line, data=None):
            sent = data and {"data": data}
            started = {"startedDateTime": datetime.now(UTC).isoformat()}
            response = client.request(*line.split(), json=sent)
            headers = {"Authorization": "Basic recorded"}
            entry = har_entry(line, response.json(), response.status_code, sent=sent, headers=headers)
            entries.append(entry | started | {"time": response.elapsed.total_seconds() * 1000})
            return response.json()

        client.post(kinto.reset_url)
        records = "/v1/buckets/garden/collections/plots/records"
        call("PUT /v1/buckets/garden", {"title": "Garden"})
        call("PUT /v1/buckets/garden/collections/plots", {"title": "Plots"})
        first, second = (call(f"POST {records}", {"name": name})["data"]["id"] for name in ("North", "South"))
        call(f"PATCH {records}/{first}", {"crop": "beans"})
        call(f"GET {records}?_sort=name")
        call(f"DELETE {records}/{second}")
        call(f"GET {records}/{first}")
        call(f"GET {records}?_limit=many")
    write_har(path, entries)


def test_kinto_agrees_with_a_recording_of_itself(pytester, kinto, monkeypatch):  # noqa: F811
    for name in ("first", "second"):
        record_kinto(kinto, pytester.path / "probes" / f"{name}.har")
    monkeypatch.setenv("KINTO_AUTH", kinto.authorization)
    options = ["--probe=probes", f"--env-http={kinto.url}", "--env-send-header=Authorization: ${KINTO_AUTH}"]
    pytester.runpytest(*options, f"--env-reset={kinto.reset_url}", "--env-report=report.json").assert_outcomes(
        passed=18
    )
    assert kinto.authorization not in (pytester.path / "report.json").read_text()
    assert pytester.runpytest(*options, "--env-reset=none").ret == 1  # it now holds the last probe's records


@pytest.fixture
def run(pytester):
    for name in ("a", "b"):
        write_har(pytester.path / "probes" / f"{name}.har", [har_entry(f"POST /api/{name}", {}, sent={})] * 3)
    return lambda *options: pytester.runpytest("--probe=probes", "--env-report=report.json", *options)


def test_a_server_that_dies_gives_errors_and_a_partial_report_and_never_a_pass(pytester, run):
    with http_server(lambda handler: len(server.seen) == 2 or reply(handler)) as server:
        result = run(f"--env-http={server.url}", "--env-reset=none", "--env-fail-under=0")
    assert (result.ret, result.parseoutcomes()["passed"]) == (1, 4)
    assert [len(list(calls)) for _, calls in groupby(seen.target for seen in server.seen)] == [2, 3]
    assert read_json(pytester.path / "report.json")["partial"] is True
    result.stdout.fnmatch_lines([f"*connection to {server.url} broke*"])


@pytest.mark.parametrize("option", ["--env-http", "--env-url"])
def test_a_server_that_is_not_there(pytester, run, option):
    with refusing_url() as url:
        result = run(f"{option}={url}", "--env-reset=none")
    assert result.ret == 1
    assert "passed" not in result.parseoutcomes()
    assert read_json(pytester.path / "report.json")["partial"] is True
    result.stdout.fnmatch_lines([f"*cannot connect to {url}*"])
    assert "Traceback" not in result.stdout.str()


def test_no_call_follows_a_failed_reset(run):
    with http_server(lambda handler: reply(handler, 500)) as server:
        result = run(f"--env-http={server.url}", f"--env-reset={server.url}/reset")
    assert (result.ret, [seen.target for seen in server.seen]) == (1, ["/reset"] * 2)
