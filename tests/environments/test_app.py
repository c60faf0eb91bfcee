import shutil
import sys
import textwrap

import pytest

from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.errors import EnvironmentFailure, InputError
from pytest_envfidelity.core.messages import Call
from pytest_envfidelity.environments.app import AppEnvironment
from tests.support import ROOT, har_entry, write_har

GET = Call("GET", "/")

STARLETTE = """
from contextlib import asynccontextmanager
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

events = []

@asynccontextmanager
async def lifespan(app):
    events.append("up")
    yield {"calls": []}
    events.append("down")

async def echo(request):
    if "crash" in request.query_params:
        raise KeyError("boom")
    request.state.calls.append(1)
    seen = [request.path_params["rest"], request.cookies, request.headers.get("x-name"), (await request.body()).hex()]
    return JSONResponse([len(request.state.calls), *seen], headers={"Set-Cookie": "sid=1"})

def make():
    return Starlette(routes=[Route("/{rest:path}", echo, methods=["GET", "POST"])], lifespan=lifespan)
"""
FLASK = """
import sqlite3
from flask import Flask, request

def make():
    app, database = Flask("app"), sqlite3.connect(":memory:")
    database.execute("CREATE TABLE calls (n)")

    @app.route("/", defaults={"rest": ""})
    @app.post("/<path:rest>")
    def echo(rest):
        if "crash" in request.args:
            raise KeyError("boom")
        count = database.execute("INSERT INTO calls VALUES (1)").lastrowid
        seen = [rest, request.cookies, request.headers.get("x-name"), request.data.hex()]
        return [count, *seen], {"Set-Cookie": "sid=1"}

    app.testing = True
    return app
"""
both_kinds = pytest.mark.parametrize("source", [STARLETTE, FLASK], ids=["asgi", "wsgi"])


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    made = []

    def load(source, spec="stand_in:make", **options):
        (tmp_path / "stand_in.py").write_text(textwrap.dedent(source), encoding="utf-8")
        made.append(AppEnvironment(spec, folder=tmp_path, **options))
        return made[-1]

    yield load
    for environment in made:
        environment.close()
    sys.modules.pop("stand_in", None)


@both_kinds
def test_state_and_cookies_last_for_one_probe(load, source):
    environment = load(source)
    for _ in range(2):
        environment.reset("a.har")
        assert [environment.answer(GET).body.value[:3] for _ in range(2)] == [[1, "", {}], [2, "", {"sid": "1"}]]


@both_kinds
def test_paths_headers_and_bytes_arrive_as_from_a_server(load, source):
    environment = load(source, headers=["X-Name: é"])
    environment.reset("a.har")
    answer = environment.answer(Call("POST", "/caf%C3%A9", body=Body(b"\xff\x00", "image/png")))
    assert answer.body.value == [1, "café", {}, "é".encode().decode("latin-1"), "ff00"]


@both_kinds
def test_an_exception_is_a_500_with_its_traceback_in_the_log(load, source, caplog):
    environment = load(source)
    environment.reset("a.har")
    assert environment.answer(Call("GET", "/", "crash")).status == 500
    assert "KeyError: 'boom'" in caplog.text
    assert environment.answer(GET).status == 200


def test_each_probe_has_a_lifespan_of_its_own(load):
    environment = load(STARLETTE)
    environment.reset("a.har")
    environment.reset("b.har")
    environment.close()
    assert sys.modules["stand_in"].events == ["up", "down", "up", "down"]


def test_an_async_factory_and_an_application_without_a_lifespan(load):
    environment = load("""
        async def make():
            async def app(scope, receive, send):
                assert scope["type"] == "http"
                if scope["path"] == "/":
                    await send({"type": "http.response.start", "status": 204})
                    await send({"type": "http.response.body"})
            return app
    """)
    environment.reset("a.har")
    assert [environment.answer(call).status for call in (GET, Call("GET", "/silent"))] == [204, 500]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (STARLETTE.replace('events.append("up")', "1 / 0"), "startup failed .*ZeroDivisionError"),
        ("def make(): raise OSError('no disk')", "raised OSError: no disk"),
        ("def make(): raise SystemExit(0)", "stopped with SystemExit"),
        ("def make(): pass", "returned NoneType"),
    ],
    ids=["lifespan", "raises", "exits", "no-application"],
)
def test_an_application_that_does_not_start(load, source, message):
    with pytest.raises(EnvironmentFailure, match=message):
        load(source).reset("a.har")


def test_a_hanging_application_times_out_and_the_next_probe_gets_a_new_one(load):
    environment = load(
        """
        import threading
        release = threading.Event()
        def app(environ, start_response):
            if environ["QUERY_STRING"]:
                release.wait()
            start_response("200 OK", [])
            yield b"{}"
        def make():
            return app
        """,
        timeout=0.5,
    )
    environment.reset("a.har")
    with pytest.raises(EnvironmentFailure, match="timed out"):
        environment.answer(Call("GET", "/", "hang"))
    environment.reset("b.har")
    assert environment.answer(GET).status == 200
    sys.modules["stand_in"].release.set()


@pytest.mark.parametrize(
    ("source", "spec", "message"),
    [
        ("", "stand_in", "is not MODULE:FACTORY"),
        ("", "not_a_module:make", "No module named 'not_a_module'"),
        ("1 / 0", "stand_in:make", "ZeroDivisionError"),
        ("", "stand_in:make", "has no make"),
        ("def app(environ, start_response): pass", "stand_in:app", "is not a factory"),
    ],
)
def test_a_wrong_name_is_an_input_error(load, source, spec, message):
    with pytest.raises(InputError, match=message):
        load(source, spec)


@pytest.mark.parametrize("example", ["fastapi_app", "flask_app"])
def test_the_example_passes_and_notices_a_difference(pytester, example):
    pytest.importorskip(example.removesuffix("_app"))
    shutil.copytree(ROOT / "conftest_examples" / example, pytester.path, dirs_exist_ok=True)
    write_har(pytester.path / "probes" / "other.har", [har_entry("GET /api/books/1", {"detail": "Gone"}, 404)])
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=9, failed=1)
    result.stdout.fnmatch_lines(["FAILED probes/other.har::*"])


def test_the_module_may_be_named_by_its_file(load, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = "def make(): return lambda environ, start: start('204 No Content', []) and [] or []"
    environment = load(source, "stand_in.py:make")
    environment.reset("a.har")
    assert environment.answer(GET).status == 204
