from dataclasses import fields, replace
from datetime import UTC, datetime

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer, Call, Facts, Generated
from pytest_envfidelity.environments.wire import notes

NOON = datetime(2026, 3, 2, 12, 0, 0, 250, tzinfo=UTC)
FACTS = Facts(
    this_call=False,
    entities_at="/data",
    identity_at="",
    held_ids=frozenset({"7", "a b"}),
    generated=(Generated("/url", "composed", ("/files/", "/id")),),
    answered=(NOON, NOON),
    clock_span=(NOON, NOON.replace(hour=13)),
    origin="http://app.test",
    source="guessed",
    reason="no read showed it",
)


def travelled(note):
    return notes.unpack(notes.pack(note))


def test_every_fact_survives_and_of_the_held_ids_those_that_the_step_mentions():
    assert all(
        getattr(FACTS, field.name) != field.default
        for field in fields(Facts)
        if field.name not in ("asked", "prefix", "origins", "sent", "unfinished")  # the client knows these
    )
    body, headers = Body.of_json({"data": [{"id": 7}]}), (("ETag", "é"),)
    given = Answer(200, body, headers, replace(FACTS, held_ids={*FACTS.held_ids, "8"}))
    note = travelled(notes.answer_note(Call("GET", "/notes/a%20b"), given, None))
    assert notes.with_answer_note(Answer(200, body), note) == Answer(200, body, headers, FACTS)


def test_a_calls_time_headers_and_lost_body_survive():
    call = Call("DELETE", "/notes", body=Body.unknown(), headers=(("If-Match", "1"),), started=NOON)
    assert notes.with_call_note(Call("DELETE", "/notes"), travelled(notes.call_note(call))) == call


@pytest.mark.parametrize(
    "note", [[], {"headers": [["a"]]}, {"headers": ["ab"]}, {"generated": [[]]}, {"held_ids": [1]}, {"origin": 1}]
)
def test_a_malformed_note_is_a_value_error(note):
    with pytest.raises(ValueError, match=r"note|unpack"):
        notes.with_answer_note(Answer(200), note)
