import asyncio
import base64
import csv
import hashlib
import json
import re
import runpy
import sys
import tomllib
import zipfile

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.serving.bundle import folder as bundle_folder
from tests.serving.running import SEEDS, serving
from tests.support import har_entry, read_json, write_har


def build(*arguments):
    return main(["build", *map(str, arguments)])


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def bundle(capture, tmp_path_factory):
    folder = tmp_path_factory.mktemp("built") / "bundle"
    assert build(capture, folder, "--name=notes") == 0
    return folder


def test_the_start_command_runs_from_the_wheel_and_the_verifier_tells_right_from_wrong(bundle, tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    home = bundle / "envs" / "notes"
    dockerfile = (home / "Dockerfile").read_text()
    program, *arguments = json.loads(re.search("^CMD (.*)", dockerfile, re.M)[1])
    copied = [name for line in re.findall(r"^COPY (?:--\S+ )?(.*) \./$", dockerfile, re.M) for name in line.split()]
    for name in copied:
        (tmp_path / name).write_bytes((home / name).read_bytes())
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path)
    assert f"{program} = pytest_envfidelity.cli.main:main" in next(tmp_path.glob("*/entry_points.txt")).read_text()
    variables = dict(pair.split("=") for pair in re.search("^ENV (.*)", dockerfile, re.M)[1].split())
    variables |= {"MCP_HOST": "127.0.0.1", "MCP_PORT": "0"}
    verify = runpy.run_path(bundle / "artifacts" / "check_notes" / "verify.py")["verify"]
    unpacked = (sys.executable, "-m", "pytest_envfidelity")  # -m looks in the working folder first
    with serving(*arguments, command=unpacked, variables=variables, cwd=tmp_path) as server:
        assert server.get("/api/notes", headers={"Host": "notes:18765"}).json() == SEEDS
        assert asyncio.run(verify(f"{server.url}/mcp"))[0]["result"] is True
        for name in ("TOOL_COUNT", "STATUS"):
            with monkeypatch.context() as patch:
                patch.setitem(verify.__globals__, name, 0)
                assert asyncio.run(verify(f"{server.url}/mcp"))[0]["result"] is False


def test_the_task_names_the_environment_and_the_verifier(bundle):
    deploy, verify = read_json(bundle / "tasks" / "smoke.json")
    settings = tomllib.loads((bundle / "envs" / deploy["env_id"] / "env.toml").read_text())
    assert settings == {"environment_name": "notes"}
    assert (bundle / "artifacts" / verify["file_artifact_id"] / "verify.py").is_file()


def test_the_wheel_records_every_file_in_it(bundle):
    with zipfile.ZipFile(next(bundle.rglob("*.whl"))) as wheel:
        *files, (record, _, _) = csv.reader(wheel.read(wheel.namelist()[-1]).decode().splitlines())
        assert [*(name for name, _, _ in files), record] == wheel.namelist()
        for name, digest, _ in files:
            assert base64.urlsafe_b64decode(digest[7:] + "=") == hashlib.sha256(wheel.read(name)).digest()
    assert not any(name.endswith(".pyc") for name, _, _ in files)


def test_a_dry_run_writes_nothing_and_foretells_a_build_that_is_the_same_each_time(capture, tmp_path, capsys):
    assert build(capture, tmp_path / "new", "--dry-run", "--json") == 0
    planned = json.loads(capsys.readouterr().out)
    assert (planned["status"], list(tmp_path.iterdir())) == ("planned", [])
    (tmp_path / "empty").mkdir()
    assert [build(capture, tmp_path / "new"), build(f"--env-evidence={capture}", tmp_path / "empty")] == [0, 0]
    built = contents(tmp_path / "new")
    assert built == contents(tmp_path / "empty")
    assert {file["path"]: file["bytes"] for file in planned["files"]} == {name: len(built[name]) for name in built}


@pytest.mark.parametrize("target", [".", "mine", "mine/below"])
def test_it_never_overwrites(capture, tmp_path, target, capsys):
    (tmp_path / "mine").write_text("keep")
    assert build(capture, tmp_path / target) == 4
    assert contents(tmp_path) == {"mine": b"keep"}
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_a_failed_write_leaves_nothing(tmp_path):
    with pytest.raises(InputError, match="cannot be written"):
        bundle_folder.write_folder(tmp_path / "bundle", {"a": b"", "a/b": b""})
    assert list(tmp_path.iterdir()) == []


def test_credentials_are_redacted_and_listed_by_name(tmp_path, capsys):
    login = har_entry(
        "POST /api/login?api_key=hunter1&page=2",
        {"users": [{"token": "hunter2", "password": None, "name": "a"}]},
        sent={"password": "hunter3", "secret": "REDACTED"},
        headers={"Authorization": "hunter4"},
        answer_headers={"Set-Cookie": "hunter5", "Location": "/home#access_token=hunter6"},
    )
    tracker = har_entry("GET /pixel?id=hunter7", origin="http://tracker.test")
    capture = write_har(tmp_path / "app.har", [har_entry("GET /api/me", {}), login, tracker])
    assert build(capture, tmp_path / "out", "--json") == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["credential_places"] == ["access_token", "api_key", "password", "token"]
    assert "api_key, password" in err
    assert "hunter" not in out + err
    assert not re.search(b"hunter", b"".join(contents(tmp_path / "out").values()))


@pytest.mark.parametrize("name", ["../up", "My App", "nul", "12345", "a" * 64, "a\n", ""])
def test_a_name_must_suit_a_folder_and_a_host(capture, name, capsys):
    assert build(capture, "--dry-run", f"--name={name}") == 4
    assert "--name" in capsys.readouterr().err


def test_a_loopback_capture_is_named_after_its_file(tmp_path, capsys):
    capture = write_har(tmp_path / "My_Shop.v2.har", [har_entry("GET /api/a", {}, origin="http://127.0.0.1:8000")])
    assert build(capture, "--dry-run", "--json") == 0
    assert json.loads(capsys.readouterr().out)["name"] == "my-shop"


def test_reas_files_give_a_bundle(samples, capsys):
    manifest = f"--env-manifest={samples / 'manifest.json'}"
    assert build(samples / "capture.json", manifest, "--env-mode=replay", "--dry-run", "--json") == 0
    tools = read_json(samples / "manifest.json")["normalized_result"]["tools"]
    assert json.loads(capsys.readouterr().out)["tool_count"] == len(tools)


def test_the_folder_may_be_given_as_the_output(capture, tmp_path):
    assert build(capture, tmp_path / "one", "-o", tmp_path / "two") == 4
    assert build(capture, "-o", tmp_path / "two") == 0
    assert [path.name for path in tmp_path.iterdir()] == ["two"]
