"""Secrets that only another file, a later answer or a digest gives away."""

import base64
import hashlib
import json
from dataclasses import replace

import pytest

from pytest_envfidelity import Answer, check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.read import read_recording
from tests.support import har_entry, read_json, write_har

TOKEN = "85c49b4bb8cfd8847fc245fca5e12e2b"
UUID = "0b8e4d2f-6a1c-4957-bb28-d4fae6c2a813"
SESSION = {"Set-Cookie": "sid=Zq81hhTTk0wPlm77; Path=/", "Location": "/me"}


def recorded(tmp_path, entries):
    tape = Tape()
    for exchange in read_recording(write_har(tmp_path / "raw.har", entries)).exchanges:
        tape.add(replace(exchange, call=replace(exchange.call, headers=exchange.call.headers + exchange.credentials)))
    tape.write(tmp_path / "ours.har")
    return (tmp_path / "ours.har").read_text(encoding="utf-8")


@pytest.mark.parametrize("option", ["evidence", "recording"])
def test_a_token_that_only_the_environments_recording_sends_is_not_shown(tmp_path, option):
    use = har_entry("GET /me", {}, headers={"Authorization": f"Bearer {TOKEN}"})
    source = write_har(tmp_path / "source.har", [har_entry("GET /device", {"label": TOKEN, "colour": "red"}), use])
    probe = write_har(tmp_path / "probe.har", [har_entry("GET /device", {"label": "none yet", "colour": "tan"})])
    out = tmp_path / "out"
    check(probe, report=out / "report.json", transcript=out, **{option: source})
    for path in out.iterdir():
        text = path.read_text(encoding="utf-8")
        assert (TOKEN in text, "REDACTED-1" in text, "red" in text) == (False, True, True)


@pytest.mark.parametrize(
    ("value", "answer_headers", "cookie", "stays"),
    [
        (TOKEN, SESSION, "", False),
        (UUID, SESSION, "", False),
        (TOKEN, SESSION, "sid=before-the-login", False),
        (UUID, SESSION, "sid=renewed-by-every-answer", True),
        (TOKEN, {**SESSION, "Location": "/login"}, "", True),
        (TOKEN, {**SESSION, "Location": f"/commits/{TOKEN}"}, "", True),
        (TOKEN, {**SESSION, "Set-Cookie": "csrftoken=Zq81hhTTk0wPlm77"}, "", True),
    ],
)
def test_a_link_that_starts_a_session_is_a_secret(tmp_path, value, answer_headers, cookie, stays):
    mail = har_entry("GET /outbox", {"text": f"Go to /m/{value} now"})
    visit = har_entry(f"GET /m/{value}", None, 302, headers={"Cookie": cookie}, answer_headers=answer_headers)
    assert (value in recorded(tmp_path, [mail, visit])) is stays


def express_tag(data):
    return f'W/"{len(data):x}-{base64.b64encode(hashlib.sha1(data).digest()).decode()[:27]}"'


def hex_tag(data):
    return f'"{hashlib.md5(data).hexdigest()}"'


@pytest.mark.parametrize("tag_of", [express_tag, hex_tag])
@pytest.mark.parametrize(
    ("body", "stays"), [({"otp": "481516"}, False), ({"title": "tea"}, True), ({"token": TOKEN}, True)]
)
def test_an_etag_goes_where_it_would_confirm_a_guess(tmp_path, tag_of, body, stays):
    tag = tag_of(json.dumps(body).encode())
    entries = [
        har_entry("GET /account", body, answer_headers={"ETag": tag}),
        har_entry("PUT /account", {}, sent={}, headers={"If-Match": tag}),
    ]
    assert recorded(tmp_path, entries).count(tag[-20:-1]) == 2 * stays

    class Versioned:
        def reset(self, probe):
            pass

        def answer(self, call):
            if call.method == "GET":
                return Answer(200, Answer.json(200, body).body, (("ETag", tag_of(b"other")),))
            return Answer.json(200 if call.header("If-Match") == tag_of(b"other") else 412, {})

    assert check(tmp_path / "ours.har", Versioned()).steps[1].answer.status == 200


def test_a_requests_checksum_goes_with_its_password_and_is_made_anew(tmp_path):
    def md5(data):
        return base64.b64encode(hashlib.md5(data).digest()).decode()

    sent, seen = {"user": "ann", "password": "hunter2"}, []
    checksum = md5(json.dumps(sent).encode())
    assert checksum not in recorded(
        tmp_path, [har_entry("POST /login", {}, sent=sent, headers={"Content-MD5": checksum})]
    )

    class Checking:
        def reset(self, probe):
            pass

        def answer(self, call):
            seen.append(call.header("Content-MD5") == md5(call.body.data))
            return Answer.json(200, {})

    for secret in ([], ["password=hunter2"]):
        check(tmp_path / "ours.har", Checking(), secret=secret)
    assert seen == [True, True]


def posted(text, media_type):
    entry = har_entry("POST /login", {})
    entry["request"]["postData"] = {"mimeType": media_type, "text": text}
    return entry


@pytest.mark.parametrize(
    "entry",
    [
        lambda word: har_entry("POST /login", {}, sent={"password": word}),
        lambda word: har_entry(f"GET /login?password={word}", {}),
        lambda word: har_entry("GET /account", {"password": word}),
        lambda word: posted(f"user=ann&password={word}", "application/x-www-form-urlencoded"),
        lambda word: posted(
            f'--cut\r\nContent-Disposition: form-data; name="password"\r\n\r\n{word}\r\n--cut--\r\n',
            "multipart/form-data; boundary=cut",
        ),
    ],
)
def test_the_digests_of_diff_say_nothing_of_a_password(tmp_path, capsys, entry):
    def diff(*words):
        paths = [str(write_har(tmp_path / f"{at}.har", [entry(word)])) for at, word in enumerate(words)]
        return main(["diff", *paths, "--json"]), json.loads(capsys.readouterr().out)["comparisons"]

    assert diff("tea", "tea") == diff("hunter2", "hunter2")
    assert diff("tea", "cake") == diff("hunter2", "hunter3")
    assert (diff("tea", "tea")[0], diff("tea", "cake")[0]) == (0, 1)


def test_a_known_file_hides_a_password_that_is_a_word_and_an_older_one_still_fits(tmp_path):
    probe = write_har(tmp_path / "probe.har", [har_entry("GET /enter?user=ann&pw=swordfish", {"a": 1})])
    other = write_har(tmp_path / "other.har", [har_entry("GET /enter?user=ann&pw=swordfish", {"a": 2})])
    known = tmp_path / "known.json"
    check(probe, recording=other, known=known, update_known=True)
    assert read_json(known)["steps"][0]["request"] == "GET /enter?user=ann&pw=REDACTED"
    known.write_text(known.read_text(encoding="utf-8").replace("pw=REDACTED", "pw=swordfish"), encoding="utf-8")
    assert check(probe, recording=other, known=known).passed


CRASHING = """
def create():
    def app(environ, start_response):
        body = environ["wsgi.input"].read()
        if PRINTS:
            print("got", body)
        raise ValueError(f"cannot read {body!r} from {environ['HTTP_X_API_KEY']}")
    return app
"""


def crashing(pytester, prints):
    pytester.makepyfile(crashing=CRASHING.replace("PRINTS", str(prints)))
    entry = har_entry("POST /login", {})
    entry["request"]["postData"] = {"mimeType": "application/json", "text": '{"password": "café-hunter2"}'}
    write_har(pytester.path / "probe.har", [entry])
    return "--probe=probe.har", "--env-app=crashing:create", f"--env-send-header=X-Api-Key: {TOKEN}"


def test_an_applications_traceback_is_logged_without_secrets(pytester, caplog):
    main(["compare", *crashing(pytester, prints=False)])
    assert "ValueError: cannot read" in caplog.text
    assert (TOKEN in caplog.text, "hunter2" in caplog.text) == (False, False)


def test_what_pytest_captured_during_a_replay_has_no_secret(pytester):
    options = crashing(pytester, prints=True)
    result = pytester.runpytest(*options, "--junitxml=junit.xml", "-o", "junit_logging=all")
    for text in (result.stdout.str(), (pytester.path / "junit.xml").read_text(encoding="utf-8")):
        assert ("got b" in text, "cannot read" in text, TOKEN in text, "hunter2" in text) == (True, True, False, False)
