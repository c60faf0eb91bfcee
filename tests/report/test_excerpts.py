"""Every output shows the place where two values part."""

import base64
import json

import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core.excerpts import excerpts
from pytest_envfidelity.core.tokens import tokens
from pytest_envfidelity.report.failure import difference_lines, failure_lines
from pytest_envfidelity.report.html.sides import side_by_side
from pytest_envfidelity.report.terminal import summary_lines
from tests.support import har_entry, write_har

ROWS = "\n".join(f"s{n},item {n},1.00" for n in range(2000))
PROSE = "so it goes on, " * 40


def entry(body):
    made = har_entry("GET /export", None if isinstance(body, str | bytes) else body)
    if isinstance(body, str):
        made["response"]["content"] = {"mimeType": "text/plain", "text": body}
    elif isinstance(body, bytes):
        text = base64.b64encode(body).decode()
        made["response"]["content"] = {"mimeType": "text/plain", "text": text, "encoding": "base64"}
    return made


def outputs(folder, live, env):
    probe, other = (write_har(folder / name, [entry(body)]) for name, body in (("a.har", live), ("b.har", env)))
    found = check(probe, recording=other, markdown=folder / "summary.md", ids="inferred")
    (step,) = found.steps
    return {
        "failure": "\n".join(failure_lines(step)),
        "assert": "\n".join(difference_lines(step.differences)),
        "summary": "\n".join(summary_lines(found.report)),
        "report": json.dumps(found.report),
        "markdown": (folder / "summary.md").read_text(encoding="utf-8"),
        "page": json.dumps(side_by_side(step, step.redactor)),
    }


@pytest.mark.parametrize(
    "wrap",
    [
        lambda word: ROWS.replace("item 1900,1.00", f"item 1900,{word}"),
        lambda word: f"{PROSE}{word} {PROSE}",
        lambda word: {"a": [{"text": f"{PROSE}{word} {PROSE}"}]},
        lambda word: f"made 2026-03-02T10:00:0{len(word) % 2}Z, {PROSE}{word}",
    ],
    ids=["late line", "one long line", "nested string", "after a clock"],
)
def test_every_output_shows_both_sides_of_a_late_difference(tmp_path, wrap):
    for name, text in outputs(tmp_path, wrap("right"), wrap("broken")).items():
        assert "right" in text, name
        assert "broken" in text, name


def test_a_credential_is_masked_before_it_is_cut_from_its_name(tmp_path):
    live, env = (f"{PROSE}password={'sesame' * 30}&next={word}" for word in ("right", "broken"))
    for name, text in outputs(tmp_path, live, env).items():
        assert "sesame" not in text, name
        assert "broken" in text, name


@pytest.mark.parametrize(
    ("live", "env", "shown"),
    [
        (b"\xff" * 500 + b"\x01", b"\xff" * 500 + b"\x02", ["ff ff 01", "ff ff 02", "part at byte 500"]),
        (f"{PROSE}café", f"{PROSE}café".encode("latin-1"), ["café", "caf\\xe9"]),
        ({"a": PROSE, "b": 1}, f'{{"a": "{PROSE}", "b": oops', ['"b": 1', '"b": oops']),
        ([f"w{n}" for n in range(99)], [f"w{n}" for n in range(99) if n != 70], ['application has item 70: "w70"']),
        ([*"abcdef"], [*"abcdfe"], ["item 4 is the environment's item 5"]),
    ],
    ids=["bytes", "encoding", "broken JSON", "lost item", "order"],
)
def test_other_kinds_of_value_show_where_they_part(tmp_path, live, env, shown):
    failure = outputs(tmp_path, live, env)["failure"]
    assert [part for part in shown if part not in failure] == []


@pytest.mark.parametrize(
    ("live", "env", "shown"),
    [
        ("1 kg", "1\u00a0kg", ("1 kg", "1\\u00a0kg")),
        ("ab", "a\u200bb", ("ab", "a\\u200bb")),
        ("pay", "p\u0430y", ("pay", "p\\u0430y")),
        ("café", "cafe\u0301", ("caf\\u00e9", "cafe\\u0301")),
        ("1-2", "1\u20132", ("1-2", "1\\u20132")),
        ("a b", "a  b", ("a b", "a \\u0020b")),
        ("a\r", "a", ("a\\u000d", "a")),
        ("café", "cafe", ("café", "cafe")),
        ("猫", "犬", ("猫", "犬")),
    ],
)
def test_only_what_a_reader_could_not_tell_apart_is_escaped(live, env, shown):
    assert excerpts(live, env, 40) == shown


def test_an_excerpt_is_centred_and_passes_over_mapped_ids():
    live, env = (f"note {number} {'x ' * 50}{word}{' y' * 50}" for number, word in (("7", "A"), ("301", "B")))
    assert excerpts(live, env, 9, id_pairs={("7", "301")}) == ("…x x A y y…", "…x x B y y…")


def test_a_text_that_ends_early_shows_its_end():
    assert excerpts("a " * 50, "a " * 50 + "more", 8) == ("…a a ", "…a a more")


@pytest.mark.parametrize(
    ("text", "fresh"),
    [
        ("export-2026-03-02.csv at Mon, 02 Mar 2026 10:00:00 GMT", ["day", "time"]),
        ("3 seconds ago, a minute ago", ["clock"] * 2),
        ("http://127.0.0.1:5123/u/0b9f3c1e-7d2a-4c55-9a10-3f6e8d7c2b41", ["port", "uuid"]),
        ("V1StGXR8_Z5jdHi6B-myT 9f86d08 q83vEjRWeJq8+3vASNFZ/4mrze8=", ["random"] * 3),
        ("sha256 utf-8 INV-0041 createdAt getHTTPResponse /api/v2/some/long/path/to/things 1.50", []),
    ],
)
def test_tokens_tell_what_each_run_makes_anew(text, fresh):
    assert "".join(token.text for token in tokens(text)) == text
    assert [token.kind for token in tokens(text) if token.is_fresh] == fresh


def test_diff_shows_where_two_results_and_two_requests_part_but_no_credential(tmp_path, capsys):
    def recording(word):
        steps = [
            entry(f"{PROSE}{word} {PROSE}"),
            har_entry(f"GET /me?api_key=sesame{word}", {"token": f"sesame{word}"}),
        ]
        return str(write_har(tmp_path / f"{word}.har", steps))

    assert main(["diff", recording("right"), recording("wrong")]) == 1
    text = capsys.readouterr().out
    assert "goes on, right so it" in text
    assert "goes on, wrong so it" in text
    assert "the request differs at /query/0/1" in text
    assert "sesame" not in text
