"""A secret, planted at any place of any kind of body, reaches nothing that we write."""

import base64
import html
import json
import random
import re
import string
from urllib.parse import quote, quote_plus, unquote_plus

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.cli.service import start_service
from pytest_envfidelity.live.recorder.tape import Tape
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.run.settings import Settings
from pytest_envfidelity.serving.catalog import catalog
from tests.support import har_entry, write_har

NAMES = ["password", "api_key", "clientSecret", "access_token", "X-Auth-Token", "csrfmiddlewaretoken", "private_key"]
FILLER = "so it goes on "
FORM, JSON, TEXT = "application/x-www-form-urlencoded", "application/json", "text/plain"


def nested(chance, value):
    for _ in range(chance.randrange(4)):
        value = chance.choice([[value], ["tea", value], {"a": 1, "in": value}, {"pad": FILLER * 9, "in": value}])
    return value


def as_json(chance, value):
    text = json.dumps(nested(chance, value), ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
    return text.replace("/", chance.choice(["/", "\\/"]))


def multipart(name, value):
    return f'--cut\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n--cut--\r\n'


# Each makes a body, with its media type, that holds `value` under `name`.
KINDS = {
    "json": lambda chance, name, value: (as_json(chance, {name: value}), JSON),
    "pairs": lambda chance, name, value: (as_json(chance, [{"name": name, "value": value}]), JSON),
    "lines": lambda _, name, value: (f'{{"a": 1}}\n{json.dumps({name: value})}\n', "application/x-ndjson"),
    "events": lambda _, name, value: (f"data: {json.dumps({name: value})}\n\n", "text/event-stream"),
    "form": lambda _, name, value: (f"a=1&{name}={quote_plus(value)}&b=2", FORM),
    "multipart": lambda _, name, value: (multipart(name, value), "multipart/form-data; boundary=cut"),
    "element": lambda _, name, value: (f"<r><a>1</a><{name}>{html.escape(value)}</{name}></r>", "application/xml"),
    "attribute": lambda _, name, value: (f'<r><a {name}="{html.escape(value)}"/></r>', "application/xml"),
    "page": lambda _, name, value: (f'<p>Hi</p><input name="{name}" value="{html.escape(value)}">', "text/html"),
    "link": lambda _, name, value: (f"See http://app.test/a?b=1&{name}={quote(value, safe='')} now", TEXT),
    "graphql": lambda _, name, value: (f"mutation {{ set({name}: {json.dumps(value)}) {{ ok }} }}", TEXT),
}


def body_with(chance, kind, name, value):
    """Perhaps inside other bodies, each of which escapes it once more."""
    text, media_type = KINDS[kind](chance, name, value)
    for _ in range(chance.randrange(3)):
        outer = chance.choice(["json", "form", "element", "attribute", "link", "graphql"])
        text, media_type = KINDS[outer](chance, "note", text)
    return text, media_type


def entry(request, *, sent=None, answer=None, headers=None, answer_headers=None):
    made = har_entry(request, {"ok": True}, headers=headers or {}, answer_headers=answer_headers or {})
    if sent:
        made["request"]["postData"] = {"text": sent[0], "mimeType": sent[1]}
    if answer:
        made["response"]["content"] = {"text": answer[0], "mimeType": answer[1]}
        made["response"]["headers"] = []
    return made


def planted(seed, kind, edition):
    """Entries, and the telling part of each secret. Both editions have the same layout and other secrets."""
    chance, own = random.Random(f"{seed} {kind}"), random.Random(f"{seed} {kind} {edition}")
    cores = ["".join(own.choices(string.ascii_letters + string.digits, k=24)) for _ in range(4)]
    odd = chance.choice(["", "/+=", " é", '"&<', "%41\\"])
    named, sent, shaped, used = (
        cores[0] + odd + "z",
        cores[1] + odd + "z",
        f"eyJhbGciOiJub25lIn0.e30.{cores[2]}",
        cores[3],
    )
    pad = FILLER * chance.randrange(12)

    def loose(secret):
        return body_with(chance, kind, "remark", f"{pad}{secret} {edition}")

    credential = chance.choice([("Authorization", f"Bearer {used}"), ("Cookie", f"sid={used}"), ("X-Api-Key", used)])
    entries = [
        entry("GET /api/early", answer=loose(used)),
        entry("GET /api/named", answer=body_with(chance, kind, chance.choice(NAMES), named)),
        entry("POST /api/sent", sent=body_with(chance, kind, chance.choice(NAMES), sent), answer=loose(sent)),
        entry("GET /api/shaped", answer=loose(shaped)),
        entry("GET /api/echo", answer=loose(named), answer_headers={"X-Seen": quote(named)}),
        entry("GET /api/keyed", answer=(json.dumps({"by": {used: 1, "other": edition}}), JSON)),
        entry(f"GET /api/in/{used}?q={quote_plus(named)}", answer=(json.dumps({"edition": edition}), JSON)),
        entry("GET /api/late", headers=dict([credential])),
    ]
    return entries, cores


def readable(text):
    """With what base64 hides, too."""
    runs = re.findall(r"[A-Za-z0-9+/]{24,}", text)
    decoded = (base64.b64decode(run[: len(run) // 4 * 4]).decode(errors="replace") for run in runs)
    return unquote_plus("\n".join([text, *decoded])).lower()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", KINDS)
def test_no_output_holds_a_planted_secret(kind, seed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (ours, secrets), (theirs, others) = planted(seed, kind, "first"), planted(seed, kind, "second")
    for mine, other in zip(ours, theirs, strict=True):  # the same calls, but for the credential
        other["request"] |= {name: mine["request"][name] for name in ("url", "postData") if name in mine["request"]}
    theirs[2]["response"]["headers"] = [{"name": "X-Api-Key", "value": others[1]}]
    theirs[-1]["response"]["headers"].append({"name": "Set-Cookie", "value": f"sid={others[3]}"})
    probe, twin = write_har(tmp_path / "probe.har", ours), write_har(tmp_path / "twin.har", theirs)
    out = tmp_path / "out"
    out.mkdir()

    pair = [f"--probe={probe}", f"--env-recording={twin}", "--env-headers"]
    reports = ["--env-report=out/r.json", "--env-markdown=out/r.md", "--html=out/r.html", "--env-transcript=out/t"]
    assert main(["compare", *pair, *reports]) == 1
    assert main(["compare", *pair, "--env-known=out/known.json", "--env-update-known"]) == 0
    assert main(["learn-rules", *pair, "-o", "out/rules.json"]) == 0
    assert main(["manifest", str(probe), "-o", "out/manifest.json"]) == 0
    assert main(["coverage", str(probe)]) == 0
    assert main(["diff", str(probe), str(twin)]) == 1
    assert main(["build", str(probe), "out/bundle"]) == 0
    tape = Tape()
    for exchange in read_recording(probe).exchanges:
        exchange.call = type(exchange.call)(
            exchange.call.method,
            exchange.call.path,
            exchange.call.query_string,
            exchange.call.body,
            exchange.credentials,
        )
        tape.add(exchange)
    tape.write(out / "recorded.har")

    files = [path for path in out.rglob("*") if path.is_file() and path.suffix != ".whl"]
    outputs = {path.name: path.read_text(encoding="utf-8") for path in files}
    outputs |= {
        "terminal": "".join(capsys.readouterr()),
        "card": json.dumps(catalog(start_service(Settings(evidence=probe)))),
    }
    pieces = {core[at : at + 8].lower() for core in secrets + others for at in range(17)}
    for name, text in outputs.items():
        text = readable(text)
        assert [text[max(0, text.find(piece) - 80) :][:140] for piece in sorted(pieces) if piece in text][:1] == [], (
            name
        )
    assert "second" in outputs["r.json"], "the ordinary difference is shown"
    assert outputs["recorded.har"].count("first") == 6, "ordinary data stays"
