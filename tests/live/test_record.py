"""`envfidelity record` from plans and older recordings."""

import json

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, write_har


def record(server, *arguments):
    return main(["record", f"--env-http={server.url}", *map(str, arguments)])


def calls(path):
    return [(call.method, call.target, answer.status) for _, call, answer in read_recording(path).answered]


def test_a_plan_becomes_a_probe_that_the_same_application_agrees_with(shop, order_plan, tmp_path):
    server, probe = shop(), tmp_path / "order.har"
    assert record(server, order_plan, "-o", probe) == 0
    assert calls(probe) == [("POST", "/orders", 201), ("GET", "/orders/1", 200)]
    assert read_recording(probe).origin == server.url
    assert check([probe], http=shop().url).report["summary"]["agreement"] == 1


def test_without_an_output_the_har_is_printed(shop, order_plan, capsys):
    assert record(shop(), order_plan) == 0
    assert len(json.loads(capsys.readouterr().out)["log"]["entries"]) == 2


def test_each_sequence_gets_a_reset_and_a_file(shop, order_plan, tmp_path):
    server, other = shop(), tmp_path / "list.json"
    other.write_text('{"steps": [{"path": "/orders"}]}', encoding="utf-8")
    assert record(server, order_plan, other, f"--env-reset={server.url}/reset", "-o", tmp_path / "probes") == 0
    assert [path for _, _, path in server.log] == ["/reset", "/orders", "/orders/1", "/reset", "/orders"]
    assert read_recording(tmp_path / "probes" / "list.har").answered[0][2].body.value == []


def test_a_probe_is_refreshed_with_its_ids_translated(shop, tmp_path):
    entries = [har_entry("POST /orders", {"id": 7}, 201, sent={"item": "tea"}, headers={"Host": "app.test"})]
    entries += [har_entry("GET /pixel", origin="http://tracker.test"), har_entry("GET /orders/7", {"id": 7})]
    probe = write_har(tmp_path / "old.har", entries)
    assert record(shop("counts-from-41"), probe, "-o", probe) == 0
    assert calls(probe) == [("POST", "/orders", 201), ("GET", "/orders/41", 200)]
    assert "app.test" not in probe.read_text(encoding="utf-8")


def test_no_credential_reaches_the_file(shop, tmp_path, monkeypatch, capsys):
    monkeypatch.setenv("SHOP_PASSWORD", "open sesame 1")
    monkeypatch.setenv("SHOP_KEY", "key-of-the-shop")
    plan, probe, server = tmp_path / "login.yaml", tmp_path / "login.har", shop()
    plan.write_text(
        "steps:\n"
        "  - {method: POST, path: /login, json: {password: '${SHOP_PASSWORD}'}, save: {token: /access_token}}\n"
        "  - {path: /me, headers: {Authorization: 'Bearer {token}'}}\n"
        "  - {path: /echo, query: {q: '${SHOP_PASSWORD}', r: '{token}', api_key: written-out}}\n",
        encoding="utf-8",
    )
    assert record(server, plan, "--env-send-header=Authorization: Key ${SHOP_KEY}", "-o", probe) == 0
    assert [status for _, _, status in calls(probe)] == [200, 200, 200]
    assert server.log[-1][2] == f"/echo?q=open%20sesame%201&r={server.token}&api_key=written-out"
    written = probe.read_text(encoding="utf-8")
    assert [secret for secret in ("sesame", server.token, "key-of-the", "written-out") if secret in written] == []
    assert "Redacted the values of: access_token, api_key, password" in capsys.readouterr().err


def test_a_capture_is_followed_by_its_coverage(shop, order_plan, tmp_path, capsys):
    assert record(shop(), order_plan, "-o", tmp_path / "capture.har") == 0
    printed = capsys.readouterr().out
    assert "post_orders" in printed
    assert "a create without a required member" in printed


@pytest.mark.parametrize(
    ("quirk", "message"), [("cannot-order", "line 7: {order} has no value"), ("dies-on-read", "broke")]
)
def test_a_sequence_that_fails_leaves_the_old_file(shop, order_plan, tmp_path, capsys, quirk, message):
    probe = tmp_path / "order.har"
    probe.write_text("old", encoding="utf-8")
    assert record(shop(quirk), order_plan, "-o", probe) == 1
    assert message in capsys.readouterr().err
    assert probe.read_text(encoding="utf-8") == "old"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "SOURCE: is missing"),
        (["order.yaml", "--proxy"], "takes no plan"),
        (["--proxy"], "needs --output"),
        (["order.yaml", "--port=1"], "needs --proxy"),
        (["order.yaml", "second.yaml", "-o", "out"], "--env-reset: is missing"),
        (["order.yaml", "second.yaml", "--env-reset=none", "-o", "a.har"], "must be a folder"),
        (["order.yaml", "-o", "order.yaml"], "would overwrite"),
        (["order.yaml", "-o", "order.yaml/a.har"], "cannot be written"),
        (["order.yaml", "broken.yaml", "--env-reset=none", "-o", "out"], "broken.yaml: line 1"),
    ],
)
def test_unusable_input_is_refused_before_any_request(shop, order_plan, monkeypatch, capsys, arguments, message):
    monkeypatch.chdir(order_plan.parent)
    order_plan.with_name("second.yaml").write_bytes(order_plan.read_bytes())
    order_plan.with_name("broken.yaml").write_text("step: []", encoding="utf-8")
    server = shop()
    assert record(server, *arguments) == 4
    assert message in capsys.readouterr().err
    assert server.log == []
