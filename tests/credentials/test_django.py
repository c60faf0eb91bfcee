"""A real Django application with two users, from the proxy's recording to a verdict."""

import re
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx
import pytest

from pytest_envfidelity.recording.read import read_recording
from tests.support import read_json

PASSWORD = "correct horse & battery 9"
STATUSES = [302, 200, 200, 302, 200, 302, 201, 200, 403, 403, 302, 200, 200, 302, 302, 200]

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops the proxy with a signal")


@contextmanager
def running(*arguments):
    """The last URL on the program's first line."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.stdout.readline().decode().split()[-1]
        finally:
            process.send_signal(signal.SIGTERM)


def site(*flaws):
    return running(str(Path(__file__).with_name("django_site.py")), ":memory:", PASSWORD, *flaws)


def browse(owner, guest, stranger):
    """Gives every secret that the browsers met."""
    met = {PASSWORD}

    def form(client, page):
        hidden = re.search('name="csrfmiddlewaretoken" value="(.*?)"', page.text)[1]
        met.update((hidden, *client.cookies.values()))
        return {"csrfmiddlewaretoken": hidden}

    def log_in(client, page, user, password):
        return client.post("/accounts/login/", data={**form(client, page), "username": user, "password": password})

    def from_script(client):
        met.update(client.cookies.values())
        return {"X-CSRFToken": client.cookies["csrftoken"]}

    owner.get("/")
    again = log_in(owner, owner.get("/accounts/login/"), "owner", "a slip of the hand")
    log_in(owner, again, "owner", PASSWORD)
    log_in(guest, guest.get("/accounts/login/"), "guest", PASSWORD)
    made = owner.post("/api/groups/", data={"name": "editors"}, headers=from_script(owner)).json()
    group = f"/api/groups/{made['id']}/"
    guest.get(group)
    guest.delete(group, headers=from_script(guest))
    owner.delete(group)
    stranger.get(group)
    owner.delete(group, headers=from_script(owner))
    owner.post("/accounts/logout/", data=form(owner, owner.get("/")))
    owner.get("/")
    guest.get("/")
    return met


def test_a_session_login_replays_with_its_password_alone_and_finds_a_lost_permission_check(pytester, monkeypatch):
    probe = pytester.path / "groups.har"
    with site() as url, ExitStack() as stack:
        command = "-m", "pytest_envfidelity", "record", "--proxy", f"--env-http={url}", "-o", str(probe)
        proxy = stack.enter_context(running(*command))
        met = browse(*(stack.enter_context(httpx.Client(base_url=proxy, trust_env=False)) for _ in range(3)))
    assert [exchange.answer.status for exchange in read_recording(probe).exchanges] == STATUSES
    text = probe.read_text(encoding="utf-8")
    assert [secret for secret in (*met, "horse", "slip") if secret in text] == []

    monkeypatch.setenv("SITE_PASSWORD", PASSWORD)
    options = f"--probe={probe}", "--env-secret=password=${SITE_PASSWORD}", "--env-report=report.json"
    with site() as url:
        pytester.runpytest(*options, f"--env-http={url}").assert_outcomes(passed=len(STATUSES))
    with site("unguarded") as url:
        result = pytester.runpytest(*options, f"--env-http={url}")
    report = pytester.path / "report.json"
    first = next(step for step in read_json(report)["probes"][0]["results"] if not step["equal"])
    assert (result.ret, first["ordinal"], first["env_status"]) == (1, STATUSES.index(403), 200)
    assert "horse" not in result.stdout.str() + report.read_text(encoding="utf-8")
