"""Two running versions, through real pytest runs."""

import re
from contextlib import closing

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.environments.agent import AgentEnvironment
from pytest_envfidelity.environments.http import HttpEnvironment
from pytest_envfidelity.live.baseline import run_live
from pytest_envfidelity.live.plan import read_plan
from tests.environments.servers import http_server, reply
from tests.environments.test_agent import MANIFEST, handmade
from tests.support import har_entry, read_json, write_har


@pytest.fixture
def run(pytester, order_plan):
    def run_pytest(old, new, *options, probe=order_plan, databases=False):
        sides = [f"--env-baseline={old.url}", f"--env-baseline-reset={old.url}/reset"]
        sides += [f"--env-http={new.url}", f"--env-reset={new.url}/reset"]
        sides += [f"--env-baseline-db={old.database}", f"--env-db={new.database}"] * databases
        result = pytester.runpytest(
            f"--probe={probe}", "--env-report=report.json", "-v", "-p", "no:randomly", *sides, *options
        )
        result.written = "".join(path.read_text(encoding="utf-8") for path in pytester.path.rglob("report.*"))
        return result

    return run_pytest


def test_a_version_that_no_longer_writes_its_audit_row_fails_and_the_table_is_named(run, shop, new_database):
    old, new = shop(database=new_database()), shop("no-audit", database=new_database())
    result = run(old, new, "--html=report.html", "--junitxml=report.xml", "--env-markdown=report.md", databases=True)
    assert result.ret == 1
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(["*row-lost*audit*"])
    if "@" in old.database:
        password = old.database.partition("@")[0].rpartition(":")[2]
        assert password not in result.stdout.str() + result.written


def test_two_equal_versions_pass(run, shop, new_database):
    result = run(shop(database=new_database()), shop(database=new_database()), "--env-exact", databases=True)
    assert result.ret == 0
    result.assert_outcomes(passed=3)


def test_each_request_goes_to_the_baseline_and_at_once_to_the_environment_in_its_own_ids(run, shop):
    old, new = shop(), shop("counts-from-41")
    run(old, new, databases=True).assert_outcomes(passed=3)
    assert old.log == [
        (old.url, "POST", "/reset"),
        (new.url, "POST", "/reset"),
        (old.url, "POST", "/orders"),
        (new.url, "POST", "/orders"),
        (old.url, "GET", "/orders/1"),
        (new.url, "GET", "/orders/41"),
    ]


def test_the_exact_reading_holds_sequence_ids_to_be_equal(run, shop):
    run(shop(), shop("counts-from-41"), "--env-exact", databases=True).assert_outcomes(failed=3)


def test_the_exact_reading_reports_the_widest_clock_gap_and_keeps_to_the_window(run, shop):
    old, new = shop(), shop("fast-clock")
    result = run(old, new, "--env-exact")
    result.assert_outcomes(passed=2)
    result.stdout.re_match_lines([r"(?i).*gap.* 60\d"])
    run(old, new, "--env-exact", "--env-clock-window=60").assert_outcomes(passed=1, failed=1)


def test_a_recording_gives_the_requests_and_the_baseline_the_answers(run, shop, tmp_path):
    stale = {"id": 7, "item": "what the recording says"}
    entries = [har_entry("POST /orders", stale, 201, sent={"item": "tea"}), har_entry("GET /orders/7", stale)]
    entries += [har_entry("GET /pixel", origin="http://tracker.test"), {"request": har_entry("GET /orders")["request"]}]
    old, new = shop(), shop("counts-from-41")
    run(old, new, probe=write_har(tmp_path / "old.har", entries)).assert_outcomes(passed=3, skipped=1)
    assert [path for _, method, path in old.log if method == "GET"] == ["/orders/1", "/orders/41", "/orders", "/orders"]


def test_severities_rules_and_known_disagreements_work_as_ever(run, shop, pytester):
    old, new = shop(), shop("shouts")
    run(old, new).assert_outcomes(failed=2)
    run(old, new, "--env-fail-on=major", databases=True).assert_outcomes(passed=2, failed=1)
    pytester.makefile(".json", rules='{"rules": [{"path": "$..item", "rule": "ignore", "reason": "styled"}]}')
    run(old, new, "--env-rules=rules.json", "--env-db-exclude=audit", databases=True).assert_outcomes(passed=3)
    run(old, new, "--env-known=known.json", "--env-update-known", databases=True)
    run(old, new, "--env-known=known.json", databases=True).assert_outcomes(xfailed=3)


def test_each_side_logs_in_with_a_secret_and_uses_its_own_token(run, shop, pytester, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "open sesame 1")
    plan = tmp_path / "login.yaml"
    plan.write_text(
        "steps:\n"
        "  - {method: POST, path: /login, json: {password: '${SHOP_PASSWORD}'}, save: {token: /access_token}}\n"
        "  - {path: /me, headers: {Authorization: 'Bearer {token}'}, save: {name: /name}}\n"
        "  - {method: POST, path: '/echo/{name}', query: {q: '${SHOP_PASSWORD}'},\n"
        "     json: ['${SHOP_PASSWORD}', '{token}']}\n",
        encoding="utf-8",
    )
    old = shop()
    result = run(old, shop(), "--env-ids=named", "--html=report.html", "--env-transcript=out", probe=plan)
    result.stdout.fnmatch_lines(["*001-get_me PASSED*", "*002-* FAILED*"])
    assert old.log[-1][2] == "/echo/ada?q=open%20sesame%201"
    assert "sesame" not in result.stdout.str() + result.written + str(read_json(pytester.path / "out/login.har"))


def test_a_value_that_the_environment_did_not_give_is_not_guessed(run, shop):
    old, new = shop(), shop("cannot-order")
    result = run(old, new)
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(["*unmapped-id*"])
    assert (new.url, "GET", "/orders/1") not in old.log


def test_a_value_that_the_baseline_did_not_give_is_an_error(run, shop):
    result = run(shop("cannot-order"), shop("cannot-order"))
    assert result.ret == 1
    result.stdout.fnmatch_lines(["*line 7: {order} has no value, since the step on line 2 was answered 500*"])


@pytest.mark.parametrize("broken", [0, 1])
def test_a_side_that_breaks_is_an_error_for_what_follows(run, shop, pytester, broken):
    sides = [shop(), shop()]
    sides[broken].quirks.add("dies-on-read")
    result = run(*sides, databases=True)
    assert (result.ret, result.parseoutcomes()["passed"]) == (1, 1)
    assert ("the baseline failed" in result.stdout.str()) == (broken == 0)
    assert read_json(pytester.path / "report.json")["partial"] is True


def test_a_plan_without_a_baseline_is_refused(pytester, shop, order_plan):
    result = pytester.runpytest(f"--probe={order_plan}", f"--env-http={shop().url}")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*order.yaml: this is a plan*--env-baseline*envfidelity record*"])


def test_a_bad_database_url_is_unusable_input(run, shop):
    result = run(shop(), shop(), "--env-baseline-db=sqlite:///a.db", "--env-db=mysql://me:hunter2@127.0.0.1/a")
    assert result.ret == 4
    assert "hunter2" not in result.stdout.str() + result.stderr.str()


def test_the_compare_command_does_the_same(shop, order_plan, capsys):
    old, new = shop(), shop("no-audit")
    sides = [f"--env-baseline={old.url}", f"--env-http={new.url}"]
    sides += [f"--env-baseline-db={old.database}", f"--env-db={new.database}"]
    assert main(["compare", f"--probe={order_plan}", *sides]) == 1
    assert "audit" in "".join(capsys.readouterr())


def test_a_run_of_plans_shows_no_made_up_origin_or_tools(run, shop, pytester):
    result = run(shop(), shop(), "--html=report.html", "--self-contained-html", "--env-transcript=out")
    result.stdout.fnmatch_lines(["envfidelity: 1 probe, 2 requests, ids inferred"])
    transcript = (pytester.path / "out/order.har").read_text(encoding="utf-8")
    assert not re.search("plan.invalid", result.written + transcript)


def test_a_plans_credentials_reach_the_baseline_and_not_an_agent_environment(tmp_path):
    plan = tmp_path / "notes.yaml"
    plan.write_text("steps:\n  - path: /notes\n    headers: {Authorization: for-the-application}", encoding="utf-8")
    with http_server(reply) as old, handmade() as agent:
        baseline, environment = HttpEnvironment(old.url, reset="none"), AgentEnvironment(agent.url, MANIFEST)
        with closing(baseline), closing(environment):
            (result,) = run_live(read_plan(plan), baseline, environment, MANIFEST, CompareOptions())
    assert result.answer.status == 200
    assert old.seen[0].headers["Authorization"] == "for-the-application"
    assert not any("for-the-application" in f"{seen.headers}{seen.body}" for seen in agent.seen)
