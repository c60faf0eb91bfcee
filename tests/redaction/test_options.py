"""`keep`, `redact` and the secrets in options, in each place that takes them."""

import json

import pytest

from pytest_envfidelity import Answer, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.live.baseline import run_live
from pytest_envfidelity.live.plan import read_plan
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, write_har

ACCOUNT = {"password": "first-pass", "otp": "first-code", "mail": "first@app.test"}


def both(folder):
    other = json.loads(json.dumps(ACCOUNT).replace("first", "other"))
    for name, account in (("a.har", ACCOUNT), ("b.har", other)):
        write_har(folder / name, [har_entry("GET /api/me", account)])
    return folder / "a.har", folder / "b.har"


def shown(text):
    return [name for name, value in ACCOUNT.items() if value in text]


@pytest.mark.parametrize(
    ("flags", "ini", "expected"),
    [
        ([], "", ["mail"]),
        (["--env-keep=otp", "--env-redact=email"], "", ["otp"]),
        ([], "env_keep = otp", ["otp", "mail"]),
    ],
)
def test_pytest(pytester, flags, ini, expected):
    both(pytester.path)
    pytester.makeini(f"[pytest]\n{ini}")
    result = pytester.runpytest("--probe=a.har", "--env-recording=b.har", "--env-ids=named", "--junitxml=j.xml", *flags)
    result.assert_outcomes(failed=1)
    assert shown(result.stdout.str()) == shown((pytester.path / "j.xml").read_text(encoding="utf-8")) == expected


@pytest.mark.parametrize("line", ["compare a.har --env-recording=b.har --env-transcript=out", "build b.har out"])
def test_commands(tmp_path, monkeypatch, line):
    both(tmp_path)
    monkeypatch.chdir(tmp_path)
    main([*line.split(), "--keep=otp", "--redact=mail"])
    [written] = (tmp_path / "out").rglob("*.har")
    assert shown(written.read_text(encoding="utf-8").replace("other", "first")) == ["otp"]


def test_record_probe_takes_its_own_names_and_those_of_the_run(pytester):
    pytester.makepyfile(f"""
        import httpx

        def test_me(record_probe):
            transport = httpx.MockTransport(lambda _: httpx.Response(200, json={ACCOUNT}))
            record_probe("http://app.test", to="me.har", redact=["email"], transport=transport).get("/me")
    """)
    pytester.runpytest("--env-keep=otp").assert_outcomes(passed=1)
    assert shown((pytester.path / "me.har").read_text(encoding="utf-8")) == ["otp"]


def test_secrets_that_differ_are_a_difference_between_two_placeholders(tmp_path):
    ours, theirs = both(tmp_path)
    password = check(ours, recording=theirs, ids="named").differences[0]
    assert (password.pointer, password.live, password.env) == ("/password", '"REDACTED-1"', '"REDACTED-3"')
    assert check(ours, recording=ours).passed


def test_a_secret_in_a_path_is_a_parameter(tmp_path):
    entries = [har_entry("GET /api/feeds/sesame-42", {}, headers={"X-Api-Key": "sesame-42"})]
    entries += [har_entry("GET /api/oauth2-clients", {}), har_entry("GET /api/mail/REDACTED-email-1", {})]
    manifest = infer_manifest([read_recording(write_har(tmp_path / "a.har", entries))])
    templates = [tool.path_template.partition("{")[0] for tool in manifest.tools]
    assert templates == ["/api/feeds/", "/api/mail/", "/api/oauth2-clients"]


def test_a_plan_is_compared_on_its_true_variables(tmp_path, monkeypatch):
    class Echo:
        def __init__(self, member):
            self.member = member

        def reset(self, probe):
            pass

        def answer(self, call):
            return Answer.json(200, {"seen": call.body.value[self.member]})

    monkeypatch.setenv("OLD", "open sesame")
    monkeypatch.setenv("NEW", "shut sesame")
    path = tmp_path / "plan.yaml"
    path.write_text("steps: [{method: POST, path: /a, json: {old: '${OLD}', new: '${NEW}'}}]", encoding="utf-8")
    runs = (run_live(read_plan(path), Echo("old"), Echo(member), None, CompareOptions()) for member in ("old", "new"))
    assert [result.equal for [result] in runs] == [True, False]
