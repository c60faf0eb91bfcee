"""Each style of login, from both kinds of recording, by each way of reaching an environment."""

import httpx
import pytest

from pytest_envfidelity import Answer, Body, Facts, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.recording.read import read_recording
from tests.credentials import styles
from tests.credentials.recording import record, serving
from tests.support import ORIGIN

SECRETS = [f"password={styles.PASSWORD}", f"Authorization=ann:{styles.PASSWORD}"]


@pytest.fixture(params=styles.SCRIPTS)
def style(request):
    return getattr(styles, request.param)


@pytest.fixture(params=["raw", "redacted"])
def probe(request, style, tmp_path):
    return record(style(), styles.SCRIPTS[style.__name__], tmp_path / "probe.har", raw=request.param == "raw")


@pytest.fixture
def secrets(style):
    return SECRETS[1:] if style is styles.basic_login else SECRETS[:1]


class Fake:
    """Hands an application just what a `Call` shows."""

    def __init__(self, factory):
        self.factory = factory

    def reset(self, probe):
        self.transport = httpx.WSGITransport(self.factory())

    def answer(self, call):
        headers = [header for header in call.headers if header[0].lower() != "content-length"]
        request = httpx.Request(call.method, ORIGIN + call.target, headers=headers, content=call.body.data)
        response = self.transport.handle_request(request)
        body = Body(response.read(), response.headers.get("content-type"))
        return Answer(response.status_code, body, tuple(response.headers.multi_items()), Facts(origin=ORIGIN))


def faults(result):
    return [(step.position, step.error or step.differences) for step in result.steps if not step.equal]


def statuses(path):
    return [exchange.answer.status for exchange in read_recording(path).exchanges]


def test_a_faithful_server_passes_and_a_flawed_one_fails_at_its_flaw(style, probe, secrets):
    with serving(style()) as faithful, serving(style(flawed=True)) as flawed:
        assert faults(check(probe, http=faithful, secret=secrets)) == []
        assert 1 <= len(faults(check(probe, http=flawed, secret=secrets))) <= 2


def test_an_application_in_the_process_and_a_fake_pass(style, probe, secrets):
    assert faults(check(probe, app=f"tests.credentials.styles:{style.__name__}", secret=secrets)) == []
    assert faults(check(probe, Fake(style), secret=secrets)) == []


def test_the_named_reading_gets_the_same_statuses(style, probe, secrets):
    result = check(probe, Fake(style), secret=secrets, ids="named")
    assert [step.answer.status for step in result.steps] == statuses(probe)


def test_two_live_versions_each_get_their_own_credentials(style, probe, secrets):
    with serving(style()) as baseline, serving(style()) as current:
        result = check(probe, baseline=baseline, http=current, secret=secrets)
    assert faults(result) == []
    assert [step.answer.status for step in result.steps] == statuses(probe)


def test_a_probe_recorded_again_has_the_same_statuses_and_replays(style, probe, secrets, tmp_path):
    twin = tmp_path / "twin.har"
    with serving(style()) as url:
        options = [f"--env-secret={secret}" for secret in secrets]
        assert main(["record", str(probe), f"--env-http={url}", "-o", str(twin), *options]) == 0
    assert statuses(twin) == statuses(probe)
    assert "cake" not in twin.read_text(encoding="utf-8")
    assert faults(check(twin, Fake(style), secret=secrets)) == []


def test_no_output_holds_the_password_or_a_token_of_the_environment(style, probe, secrets, tmp_path, monkeypatch):
    handed_out, make = [], styles.token
    monkeypatch.setattr(styles, "token", lambda: handed_out.append(make()) or handed_out[-1])
    out = tmp_path / "out"
    check(probe, Fake(lambda: style(flawed=True)), secret=secrets, report=out / "report.json", transcript=out)
    text = "".join(path.read_text(encoding="utf-8") for path in out.iterdir())
    assert [part for part in ("cake", *(token[:20] for token in handed_out)) if part in text] == []
