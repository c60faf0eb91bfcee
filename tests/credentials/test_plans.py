"""The callers of a plan keep their own cookies."""

import json

import pytest

from pytest_envfidelity.cli.main import main
from tests.environments.servers import http_server, reply


def step(name, key=None, **more):
    return {"path": f"/{name}", **({"headers": {"Authorization": key}} if key else {}), **more}


@pytest.mark.parametrize(
    ("steps", "cookies"),
    [
        ([step("a"), step("b", "Basic ann"), step("c")], [None, "a", "b"]),
        ([step("a", "Basic ann"), step("b", "Basic bob"), step("c", "Basic ann"), step("d")], [None, None, "a", "c"]),
        (
            [step("a", caller="ann"), step("b", caller="bob"), step("c"), step("d", caller="Ann"), step("e")],
            [None, None, None, "a", "c"],
        ),
        (
            [step("a", "Basic ann", save={"t": "/t"}), step("b", "Basic bob"), step("c", "Bearer {t}")],
            [None, None, "a"],
        ),
        (
            [step("a", caller="ann", save={"t": "/t"}), step("b", "Bearer {t}"), step("c"), step("d", caller="ann")],
            [None, "a", None, "b"],
        ),
    ],
)
def test_each_step_sends_its_callers_session(tmp_path, steps, cookies):
    def respond(handler):
        reply(handler, body={"t": "x"}, headers=[("Set-Cookie", f"sid={handler.path[1:]}; Path=/")])

    plan = tmp_path / "plan.json"
    plan.write_text(json.dumps({"steps": steps}), encoding="utf-8")
    expected = [cookie and f"sid={cookie}" for cookie in cookies]
    with http_server(respond) as baseline, http_server(respond) as server:
        assert main(["compare", str(plan), f"--env-baseline={baseline.url}", f"--env-http={server.url}"]) == 0
    for side in (baseline, server):
        assert [request.headers["Cookie"] for request in side.seen] == expected
