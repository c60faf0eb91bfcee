"""Cassettes that the real recorders wrote, through the plugin and the commands."""

import gzip
import io
import json
import threading
import uuid
from datetime import UTC, datetime
from pathlib import Path

import betamax
import flask
import httpx
import pytest
import requests
import vcr
from werkzeug.serving import make_server

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.live.recorder.session import SessionTap
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.folders import find_recordings
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, vcr_interaction, write_cassette, write_har

PASSWORD = "correct-horse-7"


@pytest.fixture
def shop():
    app, notes, token = flask.Flask("shop"), {}, uuid.uuid4().hex
    app.passwords, app.mangle = [], str

    @app.post("/login")
    def login():
        app.passwords.append(flask.request.form["password"])
        return ({"access_token": token}, 200) if app.passwords[-1] == PASSWORD else ({}, 401)

    @app.post("/notes")
    def add():
        if flask.request.headers.get("Authorization") != f"Bearer {token}":
            return {}, 401
        note = {"id": str(uuid.uuid4()), "at": datetime.now(UTC).isoformat(), **flask.request.json}
        notes[note["id"]] = note
        return note, 201

    @app.get("/notes/<key>")
    def show(key):
        body = gzip.compress(json.dumps({**notes[key], "text": app.mangle(notes[key]["text"])}).encode())
        return body, {"Content-Encoding": "gzip", "Content-Type": "application/json"}

    @app.route("/echo", methods=["GET", "PUT"])
    def echo():
        headers = [("Content-Encoding", "gzip"), ("Set-Cookie", "a=1"), ("Set-Cookie", "b=2")]
        return gzip.compress(flask.request.get_data()), headers

    app.add_url_rule("/moved", "moved", lambda: flask.redirect("/echo", 307), methods=["PUT"])
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    app.url, app.token = f"http://127.0.0.1:{server.port}", token
    yield app
    server.shutdown()
    server.server_close()


def use(client, url):
    token = client.post(f"{url}/login", data={"user": "ann", "password": PASSWORD}).json()["access_token"]
    headers = {"Authorization": f"Bearer {token}"}
    note = client.post(f"{url}/notes", json={"text": "thé"}, headers=headers).json()
    assert client.get(f"{url}/notes/{note['id']}", headers=headers).json() == note


def with_vcr(new_client, authorization="DUMMY", **options):
    def record(shop, folder):
        filters = {
            "filter_headers": [("authorization", authorization)],
            "filter_post_data_parameters": [("password", "XXX")],
        }
        with vcr.use_cassette(folder / "notes", **filters, **options), new_client() as client:
            use(client, shop.url)

    return record


def with_betamax(shop, folder):
    folder.mkdir(parents=True)
    hidden = [{"placeholder": "<PASSWORD>", "replace": PASSWORD}, {"placeholder": "<TOKEN>", "replace": shop.token}]
    session = requests.Session()
    with betamax.Betamax(session, cassette_library_dir=str(folder)).use_cassette("notes", placeholders=hidden):
        use(session, shop.url)


@pytest.mark.parametrize(
    "record",
    [
        with_vcr(requests.Session),
        with_vcr(httpx.Client, authorization=None),
        with_vcr(requests.Session, serializer="json", decode_compressed_response=True),
        with_betamax,
    ],
    ids=["requests", "httpx", "json", "betamax"],
)
def test_a_filtered_cassette_replays_with_its_password_alone(shop, tmp_path, capsys, record):
    record(shop, tmp_path / "cassettes" / "test_notes")
    command = ["compare", f"--probe={tmp_path / 'cassettes'}", f"--env-http={shop.url}"]
    assert main(command) == 4
    assert "logs in with password" in capsys.readouterr().err
    command.append(f"--env-secret=password={PASSWORD}")
    assert main(command) == 0
    assert "3 of 3 steps agree" in capsys.readouterr().out
    shop.mangle = str.upper
    assert main(command) == 1
    assert "2 of 3 steps agree" in capsys.readouterr().out
    assert set(shop.passwords) == {PASSWORD}


def namesakes(folder, answers=("tea", "milk")):
    for module, answer in zip(("test_cart", "test_shelf"), answers, strict=True):
        write_cassette(folder / module / "test_list[a].yaml", [vcr_interaction("GET /items", f'["{answer}"]')])


def test_namesakes_in_subfolders_have_their_own_ids_twins_and_transcripts(pytester):
    namesakes(pytester.path / "cassettes")
    namesakes(pytester.path / "twins", ("tea", "water"))
    result = pytester.runpytest("--probe=cassettes", "--env-recording=twins", "--env-transcript=out", "-v")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines_random(
        ["cassettes/test_cart/test_list*PASSED*", "cassettes/test_shelf/test_list*FAILED*"]
    )
    names = sorted(path.name for path in Path("out").iterdir())
    assert names == ["test_cart.test_list[a].har", "test_shelf.test_list[a].har"]
    pytester.runpytest("--probe=twins", "--env-recording=out").assert_outcomes(passed=2)
    pytester.runpytest("--probe=twins/test_shelf", "--env-recording=out").assert_outcomes(passed=1)


def test_what_a_folder_yields(tmp_path):
    calls = [vcr_interaction("GET /a")]
    wanted = [write_cassette(tmp_path / name, calls) for name in ("a/b/c.yml", "a/TestA.test_b", "top.yaml")]
    wanted.append(write_har(tmp_path / "top.har", [har_entry("GET /a")]))
    for name in ("a/c.yaml.orig", ".git/c.yaml", "node_modules/c.yaml"):
        write_cassette(tmp_path / name, calls)
    write_cassette(tmp_path / "a" / "no-calls.yaml", [])
    write_har(tmp_path / "a" / "transcript.har", [har_entry("GET /a")])
    others = {"plan.yaml": "steps: []", "a/data.json": "{}", "a/x.yaml": "", "none.json": '{"http_interactions": []}'}
    cassettes = {
        "a/b.json": json.dumps({"interactions": calls}),
        "a/cut.json": '{"http_interactions": [{',
        "a/cut.yaml": "interactions:\n- request: {",
        "a/pointer.yaml": "version https://git-lfs.github.com/spec/v1",
    }
    for name, text in (others | cassettes).items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    assert set(find_recordings(tmp_path)) == {*wanted, *(tmp_path / name for name in cassettes)}


def test_every_call_of_a_cassette_counts(tmp_path, capsys):
    picture = vcr_interaction("GET /logo.png", b"\x89PNG", answer_headers={"Content-Type": "image/png"})
    other = vcr_interaction("POST /send", "{}", origin="https://mail.example")
    path = write_cassette(tmp_path / "a.yaml", [vcr_interaction("GET /items", "[]"), picture, other])
    assert main(["compare", f"--probe={path}", f"--env-recording={path}"]) == 0
    assert "3 of 3 steps agree" in capsys.readouterr().out
    assert main(["compare", f"--probe={path}", f"--env-recording={path}", "--env-origin=app.test"]) == 0
    assert "2 of 2 steps agree" in capsys.readouterr().out


def test_every_command_takes_a_cassette(shop, pytester, capsys):
    write_cassette(Path("in/sub/echo.yaml"), [vcr_interaction("PUT /echo", '{"a": 1}', sent='{"a": 1}')])
    Path("in/plan.yaml").write_text("steps: [{path: /echo}]", encoding="utf-8")
    for line in (
        "compare --probe=in --env-evidence=in/sub/echo.yaml",
        "manifest in -o manifest.json",
        "coverage in/sub/echo.yaml",
        "diff in/sub/echo.yaml in/sub/echo.yaml",
        f"record in --env-http={shop.url} --env-reset=none -o out/",
    ):
        assert main(line.split()) == 0, line
    assert read_recording(Path("out/echo.har")).exchanges[0].answer.body.value == {"a": 1}
    assert read_recording(Path("out/plan.har")).exchanges[0].answer.status == 200
    both = [f"--env-{side}={shop.url}" for side in ("http", "baseline")]
    pytester.runpytest("--probe=in", *both, "--env-reset=none", "--env-baseline-reset=none").assert_outcomes(passed=2)


def test_record_probe_takes_a_requests_session(shop, pytester):
    pytester.makepyfile(f"""
        import requests
        from tests.run.test_cassettes import use

        def test_notes(record_probe):
            use(record_probe(requests.Session(), to="probe.har"), {shop.url!r})
    """)
    pytester.runpytest().assert_outcomes(passed=1)
    text = Path("probe.har").read_text(encoding="utf-8")
    assert (shop.token in text, PASSWORD in text) == (False, False)
    options = ["--probe=probe.har", f"--env-http={shop.url}", f"--env-secret=password={PASSWORD}"]
    pytester.runpytest(*options).assert_outcomes(passed=3)


def test_a_tapped_session_behaves_as_before(shop):
    session, tape, url = requests.Session(), Tape(), shop.url
    tap = SessionTap(session, tape)
    assert gzip.decompress(session.put(f"{url}/echo", "raw", stream=True).raw.read()) == b"raw"
    assert session.cookies.get_dict() == {"a": "1", "b": "2"}
    assert session.put(f"{url}/moved", io.BytesIO(b"file"), hooks={"response": lambda r, **_: r}).text == "file"
    assert session.put(f"{url}/echo", iter([b"chu", b"nks"]), stream=True).text == "chunks"
    session.mount("http://down.test", requests.adapters.BaseAdapter())
    with pytest.raises(NotImplementedError):
        session.post("http://down.test/lost", "a")
    tap.remove()
    session.get(f"{url}/echo")
    seen = [(each.call.path, each.call.body.text, each.answer and each.answer.status) for each in tape.exchanges]
    assert seen == [
        ("/echo", "raw", 200),
        ("/moved", "file", 307),
        ("/echo", "file", 200),
        ("/echo", "chunks", 200),
        ("/lost", "a", None),
    ]
    first = tape.exchanges[0].answer
    assert (first.body.text, [value for name, value in first.headers if name == "Set-Cookie"]) == (
        "raw",
        ["a=1", "b=2"],
    )
