"""What the simulator skips to save time must make no difference."""

import pytest

from pytest_envfidelity.core.errors import NotServed, Refused
from pytest_envfidelity.core.jsonvalue import dumps
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.simulator.dialect import protocols
from pytest_envfidelity.simulator.discovery import events
from pytest_envfidelity.simulator.errors.book import RuleBook
from tests.simulator.client import Client


def answers(app, spelled=lambda body: body.data):
    environment, given = Client(app / "capture.har").environment, []
    for probe in sorted(app.glob("probes/*.har")):
        environment.reset()
        for _, call, _ in read_recording(probe).answered:
            try:
                answer = environment.answer(call)
                given.append((answer.status, spelled(answer.body), answer.facts.source, answer.facts.reason))
            except (NotServed, Refused) as refusal:
                given.append(str(refusal))
    return given


@pytest.mark.parametrize("app", ["kinto", "jsonapi", "vendure"])
def test_answers_are_the_same_with_every_suspect_and_protocol_tried(corpus, app, monkeypatch):
    quick, may_matter = answers(corpus / app), RuleBook._may_matter
    monkeypatch.setattr(
        RuleBook, "_may_matter", lambda book, cause, *field: cause != "bad-page" or may_matter(book, cause, *field)
    )
    monkeypatch.setattr(protocols, "_may_tunnel", lambda call: True)
    assert len(quick) > 100
    assert answers(corpus / app) == quick


@pytest.mark.parametrize("app", ["kinto", "vendure"])
def test_answers_are_the_same_once_a_vast_capture_has_let_go_of_its_bytes(corpus, app, monkeypatch):
    def compactly(body):
        return dumps(body.value) if body.kind == "json" else body.data

    usual = answers(corpus / app, compactly)
    monkeypatch.setattr(events, "_VAST", 0)
    assert answers(corpus / app, compactly) == usual
