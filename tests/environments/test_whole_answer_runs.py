"""Digits, text, deep bodies, media types and redirects, from a running server through to the reports."""

from tests.environments.servers import http_server, reply
from tests.support import ORIGIN, har_entry, read_json, write_har

JSON = "application/json"


def tree(leaf):
    return '{"tree":' + "[" * 500 + leaf + "]" * 500 + "}"


RECORDED = {
    "/api/balance": (200, '{"amount":1.000000000000000001}', {"Content-Type": JSON}),
    "/api/version": (200, "1.10", {"Content-Type": "text/plain"}),
    "/api/tree": (200, tree('"a"'), {"Content-Type": JSON}),
    "/api/export": (200, "[]", {"Content-Type": JSON}),
    "/api/home": (302, "", {"Location": f"{ORIGIN}/dashboard"}),
}
FAULTY = {
    "/api/balance": (200, '{"amount":1.000000000000000099}', {"Content-Type": JSON}),
    "/api/version": (200, "1.1", {"Content-Type": "text/plain"}),
    "/api/tree": (200, tree('"b"'), {"Content-Type": JSON}),
    "/api/export": (200, "[]", {"Content-Type": "text/html"}),
    "/api/home": (302, "", {"Location": "/staging/login?error"}),
}


def run(pytester, answers, *options):
    entries = []
    for path, (status, text, headers) in RECORDED.items():
        entries.append(har_entry(f"GET {path}", None, status, answer_headers=headers))
        entries[-1]["response"]["content"] = {"mimeType": headers.get("Content-Type", ""), "text": text}
    write_har(pytester.path / "probe.har", entries)

    def respond(handler):
        status, text, headers = answers[handler.path.removeprefix("/staging")]
        reply(handler, status, text.encode(), headers.items())

    with http_server(respond) as server:
        target = f"--env-http={server.url}/staging"
        return pytester.runpytest("--probe=probe.har", target, "--env-reset=none", "--env-ids=inferred", *options)


def test_a_faithful_server_under_a_prefix_agrees(pytester):
    run(pytester, RECORDED | {"/api/home": (302, "", {"Location": "/staging/dashboard"})}).assert_outcomes(passed=5)


def test_each_fault_fails_its_step_and_is_shown_as_it_was_answered(pytester):
    result = run(pytester, FAULTY, "--env-report=report.json", "--html=report.html", "--self-contained-html")
    result.assert_outcomes(failed=5)
    assert read_json(pytester.path / "report.json")["summary"]["equal"] == 0
    for output in (
        result.stdout.str(),
        *((pytester.path / f"report.{x}").read_text("utf-8") for x in ("json", "html")),
    ):
        for shown in ("1.000000000000000099", "1.10", "text/html", "/staging/login?error"):
            assert shown in output
