"""The application's own routes over plain HTTP."""

from __future__ import annotations

import re
from dataclasses import replace

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.environment import accepts_unknown_bodies
from pytest_envfidelity.core.errors import EnvFidelityError, NotServed, Refused
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.core.text import cut
from pytest_envfidelity.core.urls import Pairs
from pytest_envfidelity.environments.wire import notes
from pytest_envfidelity.environments.wire.headers import encoded, overridden, repeatable
from pytest_envfidelity.redaction.names import without_credentials
from pytest_envfidelity.serving.service import NoTool, Service
from pytest_envfidelity.serving.web.responses import json_response, problem

RESET_PATH = "/_envfidelity/reset"

_PROBLEMS = {NoTool: (404, "no-tool"), NotServed: (501, "not-served"), Refused: (422, "refused")}
# What the recorded server said about its own address or compression does not hold for this one.
_NOT_REPEATED = ("access-control-", "alt-svc", "content-encoding", "envfidelity-", "strict-transport-security")
_WITHOUT_BODY = (204, 205, 304)
_MAX_NOTE_BYTES = 48 << 10  # clients bound the size of a response's head


class ApplicationRoutes:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._server_note = notes.pack(notes.server_note(accepts_unknown_bodies(service.environment)))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        await self._signed(self._respond(request, await request.body()))(scope, receive, send)

    async def reset(self, _request: Request) -> Response:
        self._service.reset()
        return self._signed(json_response({}))

    def _signed(self, response: Response) -> Response:
        response.headers[notes.SERVER_HEADER] = self._server_note
        return response

    def _respond(self, request: Request, content: bytes) -> Response:
        call = _call_of(request, content)
        if notes.CALL_HEADER not in request.headers:
            return self._respond_plainly(call, here=f"{request.url.scheme}://{request.headers['host']}")
        try:
            call = notes.with_call_note(call, notes.unpack(request.headers[notes.CALL_HEADER]))
        except ValueError as error:
            return problem(400, "bad-note", f"{notes.CALL_HEADER}: {error}")
        try:
            answer = self._service.answer(call)
        except EnvFidelityError as error:
            return _problem_of(error)
        response = _response_of(answer)
        response.headers[notes.ANSWER_HEADER] = _packed(
            notes.answer_note(call, answer, self._service.manifest.match(call))
        )
        return response

    def _respond_plainly(self, call: Call, here: str) -> Response:
        """For any client but our own: an application at this address, not a recording of one elsewhere."""
        if call.method == "HEAD" and self._service.manifest.match(call) is None:
            call = replace(call, method="GET")
        try:
            answer = self._service.answer(call)
        except EnvFidelityError as error:
            return _problem_of(error)
        response = _response_of(_moved(answer, answer.facts.origin or self._service.capture.origin, here))
        response.headers["Cache-Control"] = "no-store"  # a recorded ETag or lifetime would hide the next write
        return response


def _problem_of(error: EnvFidelityError) -> Response:
    status, category = next((_PROBLEMS[kind] for kind in _PROBLEMS if isinstance(error, kind)), (500, "failed"))
    response = problem(status, category, cut(str(error), 2000))
    # Our own client's first call may come without a note, and must still not take this for the application's answer.
    response.headers[notes.ANSWER_HEADER] = notes.pack(notes.outcome_note(error))
    return response


def _call_of(request: Request, content: bytes) -> Call:
    return Call(
        request.method,
        request.scope["raw_path"].decode("utf-8", "replace"),
        request.scope["query_string"].decode("utf-8", "replace"),
        Body(content, request.headers.get("content-type")),
        without_credentials(tuple(request.headers.items())),
    )


def _moved(answer: Answer, origin: str, here: str) -> Answer:
    """Links lead back to this server, so that a client which follows one never reaches the real application."""
    spelled = re.escape(origin).replace("/", r"\\?/")  # some JSON writers escape slashes
    pattern = re.compile(spelled + r"(?![\w-]|[.:]\w)")

    def move(text: str) -> str:
        return pattern.sub(lambda _: here, text)

    body = answer.body
    if body.kind in ("json", "text", "deep"):
        body = Body(move(body.text), body.content_type)
    return Answer(answer.status, body, tuple((name, move(value)) for name, value in answer.headers), answer.facts)


def _response_of(answer: Answer) -> Response:
    if not 200 <= answer.status <= 599:
        return problem(501, "not-served", f"the recorded status {answer.status} cannot be sent as an answer")
    response = Response(b"" if answer.status in _WITHOUT_BODY else answer.body.data, answer.status)
    kept = ((name, value) for name, value in answer.headers if not name.lower().startswith(_NOT_REPEATED))
    headers = repeatable(overridden(kept, _own_headers(answer)))
    response.raw_headers += encoded((name.lower(), value) for name, value in headers)
    return response


def _own_headers(answer: Answer) -> Pairs:
    body = answer.body
    # A recorded page or image must not run its scripts at this origin.
    headers = [("X-Content-Type-Options", "nosniff"), ("Content-Security-Policy", "sandbox")]
    if content_type := body.content_type:
        is_text = body.kind != "bytes"  # and so held as UTF-8, whatever it was recorded in
        relabelled = re.sub(r'(?i)charset="?(?!utf-8)[\w-]+"?', "charset=utf-8", content_type)
        headers.append(("Content-Type", relabelled if is_text else content_type))
    if answer.facts.source:
        headers.append(("Envfidelity-Source", answer.facts.source))
    return tuple(headers)


def _packed(note: notes.Note) -> str:
    """Of a note too large for a header, leave out the lists that grow with the answer."""
    for name in ("held_ids", "generated", "headers"):
        if len(packed := notes.pack(note)) <= _MAX_NOTE_BYTES:
            return packed
        del note[name]
    return notes.pack(note)
