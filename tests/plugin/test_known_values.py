"""An entry knows how wrong a value is: the same fault stays known with other ids and clocks, and another one fails."""

import base64
import gzip
import hashlib
import shutil
import uuid
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import jsonschema
import pytest

from pytest_envfidelity import Answer, check
from pytest_envfidelity.core.schemas import load_schema
from tests.support import DATA, START, har_entry, read_json, write_har


class Run:
    """The ids and the clock of one side in one run."""

    def __init__(self, number, days):
        self.id, self.now = number, START + timedelta(days=days, seconds=number % 50)
        self.digest = hashlib.sha256(str(number).encode())
        self.uuid, self.hash = str(uuid.UUID(bytes=self.digest.digest()[:16], version=4)), self.digest.hexdigest()

    def at(self, zone="Z", **offset):
        return f"{self.now + timedelta(**offset):%Y-%m-%dT%H:%M:%S}{zone}"

    def record(self, path, answer):
        body = answer(self)
        step = har_entry(f"GET /notes/{self.id}", None if isinstance(body, str | bytes) else body)
        if isinstance(body, str):
            step["response"]["content"] = {"mimeType": "text/html", "text": body}
        elif isinstance(body, bytes):
            text = base64.b64encode(body).decode()
            step["response"]["content"] = {"mimeType": "application/gzip", "text": text, "encoding": "base64"}
        return write_har(path, [har_entry("POST /notes", {"id": self.id}, 201, sent={"a": "b"}), step], self.now)


def page(run, name="reader", path="/staff/", rows=40):
    lines = "".join(f"<tr><td>item {n}</td><td>{n}.00</td></tr>\n" for n in range(rows))
    head = f'<a href="/notes/{run.id}" data-key="{run.uuid}">{format_datetime(run.now, usegmt=True)}</a>'
    return f"<html>{head}<b>{name}</b>\n{lines}<i>{path}</i></html>"


def notes(run, *texts):
    return [{"id": run.id + 10 + n, "text": text, "created_at": run.at()} for n, text in enumerate(texts)]


def packed(run, size):
    return gzip.compress(hashlib.shake_128().digest(size), mtime=int(run.now.timestamp()))


def value(make):
    return lambda run: {"id": run.id, "v": make(run) if callable(make) else make}


def values(*makers):
    return tuple(map(value, makers))


PROSE = "so it goes on and on. " * 30
BYTES = b"\xff" * 300
FAULTS = {  # the application's answer, the known fault, and other faults at the same place
    "number": values(100, 100.01, None, 250, "100.01", 0, {"a": 1}),
    "word": values("open", "closed", "", "opened", None, 7),
    "type": values([1], {"items": [1]}, {"error": "no"}, {"items": []}, None),
    "flag": values(True, None, False),
    "link": values(
        lambda run: f"/api/notes/{run.id}",
        lambda run: f"http://127.0.0.1:{run.id + 2000}/note/{run.id}",
        lambda run: f"http://127.0.0.1:{run.id + 2000}/user/{run.id}",
        lambda run: f"http://127.0.0.1:{run.id + 2000}/note/0",
    ),
    "message": values("gone", lambda run: f"no note {run.id} in {run.uuid}", lambda run: f"bad note {run.id}"),
    "hash": values(None, lambda run: run.hash, lambda run: run.hash[:32], lambda run: run.uuid),
    "slug": (
        lambda run: {"id": run.uuid, "v": None},
        lambda run: {"id": run.uuid, "v": f"lake-view_north_{run.uuid[:4]}"},
        lambda run: {"id": run.uuid, "v": f"lake-view_south_{run.uuid[:4]}"},
    ),
    "clock": values(
        Run.at,
        lambda run: run.at("+00:00"),
        lambda run: run.at(""),
        lambda run: run.at("+00:00", hours=-5),
        "1970-01-01T00:00:00+00:00",
    ),
    "expiry": values(None, lambda run: run.at(hours=2), lambda run: run.at(days=30), lambda run: run.at(hours=-2)),
    "epoch": values(None, lambda run: int(run.now.timestamp()), lambda run: int(run.now.timestamp()) * 1000, 0),
    "fixed date": values("2026-03-09", "2026-03-08", "2026-04-08", "1970-01-01"),
    "long text": values(f"{PROSE}a{PROSE}", f"{PROSE}b{PROSE}", f"{PROSE}c{PROSE}", f"{PROSE}b", f"{PROSE}b{PROSE}!"),
    "missing": (value(1), lambda run: {"id": run.id}, value(None), value("1")),
    "extra": (lambda run: {"id": run.id}, value(lambda run: run.uuid), value("Traceback"), value(None)),
    "length": (
        lambda run: notes(run, "milk", "rice", "salt"),
        lambda run: notes(run, "milk", "rice"),
        lambda run: [],
        lambda run: notes(run, "milk"),
        lambda run: notes(run, "milk", "salt"),
    ),
    "order": values([*"abcd"], [*"abdc"], [*"dcba"]),
    "page": (
        page,
        lambda run: page(run, path="/"),
        lambda run: page(run, "nobody", "/"),
        lambda run: page(run, path="/other/"),
        lambda run: page(run, path="/", rows=39),
        lambda run: page(run, path="/").replace("30.00", "7.77"),
        lambda run: "<Error>nothing works</Error>",
    ),
    "export": tuple(
        lambda run, old=old, new=new: "".join(f"s{n},{n}.00\n" for n in range(900)).replace(old, new)
        for old, new in (
            ("", ""),
            (",500.00", ",7.77"),
            (",500.00", ",7.78"),
            (",501.00", ",7.77"),
            ("s500,500.00\n", ""),
        )
    ),
    "other kind": (value(1), lambda run: f"<p>no note {run.id}</p>", lambda run: "<p>crashed</p>", lambda run: None),
    "bytes": tuple(
        lambda run, data=data: data
        for data in (BYTES, BYTES[:99] + b"a" + BYTES[100:], BYTES[:99], BYTES[:99] + b"a" * 201, b"a" + BYTES[1:])
    ),
    "packed": (lambda run: packed(run, 900), lambda run: packed(run, 800), lambda run: packed(run, 100)),
}


@pytest.mark.parametrize("name", FAULTS)
def test_the_same_fault_stays_known_and_another_one_fails(tmp_path, name):
    right, fault, *others = FAULTS[name]
    known = tmp_path / "known.json"

    def state(live, env, answer, **options):
        probe, other = live.record(tmp_path / "a/p.har", right), env.record(tmp_path / "b/p.har", answer)
        found = check(probe, recording=other, known=known, ids="inferred", **options)
        return found.report["probes"][0]["results"][1]["known"]["state"]

    first, later = (Run(1, 0), Run(41, 1)), (Run(301, 200), Run(7052, 400))
    assert state(*first, fault, update_known=True) == "known"
    jsonschema.validate(read_json(known), load_schema("known"))
    marks = read_json(known)["steps"][0]["differences"]
    assert state(*later, fault) == "known"
    assert [state(*first, other) for other in others] == ["changed"] * len(others)
    state(*later, fault, update_known=True)
    assert read_json(known)["steps"][0]["differences"] == marks


class Fake:
    """It reads the wall clock and draws its ids, as a server does."""

    def __init__(self, lifetime):
        self.lifetime = lifetime

    def reset(self, probe):
        pass

    def answer(self, call):
        expiry = datetime.now(UTC) + self.lifetime
        return Answer.json(200, {"link": f"/d/{uuid.uuid4()}?until={expiry:%Y-%m-%dT%H:%M:%SZ}"})


def test_a_fault_of_a_live_environment_stays_known_and_says_how_it_changed(tmp_path):
    probe = write_har(tmp_path / "p.har", [har_entry("GET /download", {"link": None})])
    options = {"known": tmp_path / "known.json", "ids": "inferred"}
    check(probe, Fake(timedelta(hours=1)), update_known=True, **options)
    assert check(probe, Fake(timedelta(hours=1)), **options).passed
    (step,) = check(probe, Fake(timedelta(hours=9)), **options).report["probes"][0]["results"]
    was = '"/d/{{id uuid}}?until={{time iso-utc future 1h = '
    assert step["known"]["changes"][0].startswith(f"value at /link: the environment's value was {was}")


@pytest.mark.parametrize(
    "answer",
    [
        lambda secret: {"password": secret},
        lambda secret: {"password": [secret] * len(secret)},
        lambda secret: {"v": {"api_key": secret} if "o" in secret else 1},
        lambda secret: {"password": secret, "v": f"you sent {secret}"},
        lambda secret: {"v": [{"name": "password", "value": secret}]},
        lambda secret: f"{PROSE}<password>{secret}</password>{len(secret)}",
        lambda secret: {"v": f"https://db.test/?token={secret}&n={len(secret)}"},
    ],
)
def test_no_secret_reaches_the_file(tmp_path, answer):
    probe = Run(1, 0).record(tmp_path / "a/p.har", lambda run: answer("swarthyfish"))
    other = Run(1, 0).record(tmp_path / "b/p.har", lambda run: answer("opensesame"))
    check(probe, recording=other, known=tmp_path / "known.json", update_known=True, ids="named")
    text = (tmp_path / "known.json").read_text(encoding="utf-8")
    assert '"differences"' in text
    assert [secret for secret in ("swarthyfish", "opensesame") if secret in text] == []


def test_a_file_of_format_1_opens_whole_and_an_update_makes_it_strict(tmp_path, samples):
    stored = DATA / "formats/1"
    known = shutil.copyfile(stored / "known.json", tmp_path / "known.json")
    old = read_json(known)
    options = {name: stored / f"{name}.json" for name in ("manifest", "rules", "accepted")}
    options |= {"evidence": samples / "capture.har", "known": known, "ids": "named", "mode": "confirmed"}
    assert check(samples / "probe-har.har", **options).passed
    assert read_json(known) == old

    assert check(samples / "probe-har.har", update_known=True, **options).passed
    new = read_json(known)
    assert new["known_format"] == 2
    assert [entry | {"differences": None} for entry in new["steps"]] == [
        entry | {"differences": None} for entry in old["steps"]
    ]
    assert new["steps"][0]["differences"][0].keys() >= {"category", "pointer", "live", "env"}
    assert check(samples / "probe-har.har", **options).passed
