"""What all subcommands share: help, mistyped words, where output goes, and locales."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_envfidelity.cli.main import COMMANDS, _parse, main
from tests.environments.servers import http_server
from tests.support import ASCII_LOCALE, har_entry, read_json, write_har


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in (("a.har", "茶"), ("b.har", "thé")):
        write_har(tmp_path / name, [har_entry("GET /api/motto", {"茶": text})])
    assert main(["manifest", "a.har", "-o", "m.json"]) == 0
    assert main(["compare", "a.har", "--env-recording=a.har", "--env-report=shard-1.json"]) == 0


def run(capsys, line):
    capsys.readouterr()
    try:
        status = main(shlex.split(line))
    except SystemExit as stop:
        status = stop.code
    return status, *capsys.readouterr()


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_is_listed_and_its_help_has_an_example_that_parses(capsys, name):
    assert f"\n  {name} " in run(capsys, "")[1]
    status, text, _ = run(capsys, f"{name} --help")
    example = text.partition("e.g. envfidelity ")[2].splitlines()[0]
    assert (status, _parse(example.split()).run.__module__.rpartition(".")[2]) == (0, name.replace("-", "_"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("comprae", "no command comprae (did you mean compare?)"),
        ("compare a.har --evidence a.har", "no option --evidence (did you mean --env-evidence?)"),
        ("compare a.har --env-probes=a.har", "no option --env-probes (did you mean --probe?)"),
        ("compare a.har --junitxml=j.xml", "no option --junitxml. See `envfidelity compare --help`"),
        ("diff a.har b.har c.har", "no place for the argument c.har"),
        ("manifest a.har -o ''", "the path is empty"),
        ("manifest a.har -o .", "is a folder"),
        ("serve a.har --port=65536", "is not a port"),
        ("serve", "CAPTURE: is missing"),
        ("serve a.har --env-evidence=b.har", "CAPTURE: is given twice"),
        ("serve a.har --host=", "--host: the value is empty"),
        ("serve a.har --max-body=0", "0 is not a size"),
        ("serve a.har --allow-host=*", "is not a host name"),
        ("serve a.har --allow-origin=*", "is not an origin"),
        ("record --proxy --env-http=http://app.test --port=-1", "is not a port"),
        ("merge shard-1.json -o x.json --env-report=y.json", "Give one of them"),
        ("merge part-*.json", "part-*.json: no such file"),
    ],
)
def test_a_mistake_is_one_message(capsys, line, message):
    status, printed, said = run(capsys, line)
    assert (status, printed) == (4, "")
    assert message in said.splitlines()[-1]


@pytest.mark.parametrize(
    "line",
    [
        "coverage a.har -o a.har",
        "coverage a.har --env-manifest=m.json -o ./m.json",
        "diff a.har b.har -o b.har",
        "learn-rules a.har b.har --env-manifest=m.json -o m.json",
        "learn-rules a.har a.har --env-evidence=b.har -o b.har",
        "merge shard-*.json -o shard-1.json",
        "merge shard-1.json -o out --html=out",
    ],
)
def test_no_output_replaces_an_input_or_another_output(capsys, tmp_path, line):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, _, said = run(capsys, line)
    assert (status, "would overwrite" in said) == (4, True)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("line", ["manifest a.har", "coverage a.har", "diff a.har b.har", "merge shard-1.json"])
def test_a_dash_is_standard_output_and_a_tilde_is_the_home_folder(capsys, tmp_path, monkeypatch, line):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path / "home"))
    run(capsys, f"{line} --output=~/out")
    assert run(capsys, f"{line} -o -")[1] == Path("home/out").read_text(encoding="utf-8")


def test_serve_names_its_extra_if_that_is_missing(capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    status, _, said = run(capsys, "serve a.har")
    assert (status, "pytest-envfidelity[serve]" in said) == (4, True)


def test_merge_expands_a_wildcard_that_the_shell_left(capsys):
    assert json.loads(run(capsys, "merge shard-*.json")[1]) == read_json(Path("shard-1.json"))


def in_locale(variables, *words):
    command = [sys.executable, "-m", "pytest_envfidelity", *words]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, timeout=60)


@pytest.mark.parametrize("variables", [ASCII_LOCALE, {"PYTHONIOENCODING": "cp1252"}], ids=["ascii", "cp1252"])
def test_text_is_escaped_and_json_and_files_are_utf8_in_any_locale(variables):
    arguments = ("compare", "a.har", "--env-recording=b.har")
    assert b"\n  " + rb"  value at /\u8336" in in_locale(variables, *arguments, "--html=r.html").stdout
    assert "茶" in Path("r.html").read_text(encoding="utf-8")
    assert json.loads(in_locale(variables, *arguments, "--json").stdout.decode())["causes"][0]["pointer"] == "/茶"


def test_a_header_keeps_its_bytes_in_an_ascii_locale():
    with http_server() as server:
        header = "--env-send-header=X-Name: ${NAME}"
        in_locale({**ASCII_LOCALE, "NAME": "Zoë"}, "compare", "a.har", f"--env-http={server.url}", header)
    assert server.seen[0].headers["X-Name"].encode("latin-1") == "Zoë".encode()
