import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import httpx
import pytest

from pytest_envfidelity.core.errors import InputError
from pytest_envfidelity.live.revision import started_versions
from tests.support import read_json

PYTHON = f'"{sys.executable}"'
SERVE = f"{PYTHON} -m http.server --bind 127.0.0.1 {{port}}"
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and a POSIX shell")


def git(*arguments):
    identity = ["-c", "user.name=Tests", "-c", "user.email=tests@example.test", "-c", "commit.gpgsign=false"]
    return subprocess.run(["git", *identity, *arguments], check=True, capture_output=True, text=True).stdout.strip()


def commit(name, text):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    git("add", ".")
    git("commit", "--message", "Change")
    return git("rev-parse", "HEAD")


@pytest.fixture
def repository(pytester, tmp_path, monkeypatch):
    """The working folder is a repository. Afterwards no worktree may be left."""
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    monkeypatch.setenv("TMPDIR", str(scratch))
    git("init", "--initial-branch=main")
    commit("version.txt", "old")
    yield pytester.path
    assert len(git("worktree", "list").splitlines()) == 1
    assert list(scratch.glob("envfidelity-*")) == []


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def test_the_merge_base_runs_beside_the_working_tree_and_both_stop(repository):
    shared = commit("app/version.txt", "shared")
    git("branch", "feature")
    commit("app/version.txt", "later on main")
    git("switch", "feature")
    Path("app/version.txt").write_text("not committed", encoding="utf-8")
    with started_versions("merge-base", SERVE, root=repository / "app", timeout=30) as versions:
        served = [
            httpx.get(f"{url}/version.txt", trust_env=False).text for url in (versions.baseline_url, versions.url)
        ]
    assert served == ["shared", "not committed"]
    assert (versions.ref, versions.commit) == ("merge-base with main", shared)
    assert not is_listening(versions.baseline.port)
    assert not is_listening(versions.current.port)


def test_the_baseline_imports_its_own_code_under_an_editable_install(repository, monkeypatch):
    commit("src/release.py", "print('release one')")
    Path("src/release.py").write_text("print('release two')", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(repository / "src"))
    with (
        pytest.raises(InputError, match=r"the baseline \(commit \w+\) exited with status 0 .*release one"),
        started_versions("HEAD", f"{PYTHON} -m release", root=repository, timeout=30),
    ):
        pass


@pytest.mark.parametrize(
    ("ref", "command", "message"),
    [
        ("no-such-tag", SERVE, "git knows no commit 'no-such-tag'"),
        ("--all", SERVE, "git knows no commit"),
        ("HEAD", f'{PYTHON} -c "import time; time.sleep(60)"', r"did not answer on port .*\{port\} or \$PORT"),
    ],
    ids=["unknown", "an option", "silent"],
)
def test_what_cannot_be_started_is_one_message(repository, ref, command, message):
    with pytest.raises(InputError, match=message), started_versions(ref, command, root=repository, timeout=0.2):
        pass


@posix_only
def test_the_audit_row_that_the_working_tree_lost_is_found_and_the_commit_is_named(repository, pytester, order_plan):
    shutil.copy(Path(__file__).with_name("shop.py"), repository)
    baseline = commit("quirks", "")
    Path("quirks").write_text("no-audit", encoding="utf-8")
    result = pytester.runpytest(
        f"--probe={order_plan}",
        "--env-baseline-ref=main",
        f"--env-start={PYTHON} shop.py sqlite:///shop.db $(cat quirks)",
        "--env-reset=http://127.0.0.1:{port}/reset",
        "--env-baseline-db=sqlite:///{folder}/shop.db",
        "--env-db=sqlite:///{folder}/shop.db",
        "--env-report=report.json",
    )
    result.assert_outcomes(passed=2, failed=1)
    assert "audit" in result.stdout.str()
    assert baseline[:12] in result.stdout.str()
    assert baseline in str(read_json(repository / "report.json"))


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_an_interrupted_run_leaves_no_server_and_no_worktree(repository, order_plan, tmp_path, name):
    ports, resetting = tmp_path / "ports", tmp_path / "resetting"
    command = [sys.executable, "-m", "pytest", f"--probe={order_plan}", "--env-baseline-ref=HEAD"]
    command += [f"--env-start=echo $PORT >>'{ports}'; {SERVE} & wait", f"--env-reset=touch '{resetting}'; sleep 60"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while not resetting.exists() and run.poll() is None:
            time.sleep(0.02)
        run.send_signal(getattr(signal, name))
    assert run.returncode == pytest.ExitCode.INTERRUPTED
    assert [is_listening(int(port)) for port in ports.read_text(encoding="utf-8").split()] == [False, False]
