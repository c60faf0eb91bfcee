import io

import httpx
import pytest
import requests
import responses

from pytest_envfidelity.live.recorder.client import Tap
from pytest_envfidelity.live.recorder.session import SessionTap
from pytest_envfidelity.live.recorder.tape import Tape

URL, FIRST, SECOND = "http://notes.test/events", b"data: 1\n\n", b"data: 2\n\n"


def by_httpx(tape):
    answer = httpx.Response(200, headers={"content-type": "text/event-stream"}, content=iter([FIRST, SECOND]))
    client = httpx.Client(transport=httpx.MockTransport(lambda request: answer))
    Tap(client, tape)
    return client.send(client.build_request("GET", URL), stream=True).iter_bytes()


def by_requests(tape):
    session = requests.Session()
    SessionTap(session, tape)
    with responses.RequestsMock() as mock:
        mock.get(URL, body=io.BufferedReader(io.BytesIO(FIRST + SECOND)), content_type="text/event-stream")
        return session.get(URL, stream=True).iter_content(len(FIRST) + 2)


@pytest.mark.parametrize("opened", [by_httpx, by_requests])
def test_an_event_stream_is_recorded_as_far_as_it_is_read(opened):
    tape = Tape()
    pieces = opened(tape)
    assert tape.exchanges[0].answer.body.kind == "unknown"
    next(pieces)
    answer = tape.exchanges[0].answer
    assert (answer.body.data, answer.facts.unfinished) == (FIRST, True)
    list(pieces)
    answer = tape.exchanges[0].answer
    assert (answer.body.data, answer.facts.unfinished) == (FIRST + SECOND, False)
