import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import sysconfig
import tempfile
import time
import venv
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
    Path(name).parent.mkdir(parents=True, exist_ok=True)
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


SAYS = """\
import os, sys, wsgiref.simple_server
def serve(text):
    app = lambda environ, start: start("200 OK", []) and [text.encode()]
    wsgiref.simple_server.make_server("127.0.0.1", int(os.environ["PORT"]), app).serve_forever()
"""
FINDER = """\
import importlib.machinery, sys
class Finder:
    def find_spec(name, path=None, target=None):
        return importlib.machinery.PathFinder.find_spec(name, [{folder!r}]) if name == "store" else None
sys.meta_path.append(Finder)
"""


@pytest.fixture
def other_python(repository):
    """A virtual environment in the repository, which is not the one that runs pytest: its Python, and its packages."""
    commit(".gitignore", "venv\nbuilt.py\n__pycache__")
    venv.create("venv", symlinks=os.name == "posix")
    paths = sysconfig.get_paths("venv", dict.fromkeys(("base", "platbase"), str(repository / "venv")))
    Path(paths["purelib"], "says.py").write_text(SAYS, encoding="utf-8")
    return f'"{Path(paths["scripts"], "python")}"', Path(paths["purelib"])


def said(command, root):
    with started_versions("HEAD", command, root=root, timeout=30) as versions:
        return [httpx.get(url, trust_env=False).text for url in (versions.baseline_url, versions.url)]


def install(way, source, packages):
    if way == "finder":
        (packages / "store_finder.py").write_text(FINDER.format(folder=str(source)), encoding="utf-8")
        (packages / "store.pth").write_text("import store_finder", encoding="utf-8")
    elif way == "folder":
        (packages / "store.pth").write_text(str(source), encoding="utf-8")
    elif way == "links":
        shutil.copytree(source / "store", packages / "store", copy_function=os.symlink)
    else:
        shutil.copytree(source / "store", packages / "store")
        (notes := packages / "store-1.dist-info").mkdir()
        (notes / "direct_url.json").write_text(json.dumps({"url": source.parent.as_uri()}), encoding="utf-8")
        (notes / "RECORD").write_text("store/prices.py,,", encoding="utf-8")


@pytest.mark.parametrize(
    ("way", "is_regular"),
    [
        ("finder", True),
        ("finder", False),
        ("folder", True),
        pytest.param("links", True, marks=posix_only),
        ("copy", True),
    ],
)
def test_each_version_imports_its_own_code_however_it_is_installed(repository, other_python, way, is_regular):
    python, packages = other_python
    commit("src/store/__init__.py" if is_regular else "src/store/other.py", "")
    commit("src/store/prices.py", "TEA = 'ten'")
    install(way, repository / "src", packages)
    Path("src/store/prices.py").write_text("TEA = 'eleven'", encoding="utf-8")
    command = f'{python} -c "import says, store.prices; says.serve(store.prices.TEA)"'
    assert said(command, repository) == ["ten", "eleven"]


def test_the_baseline_gets_built_modules_but_none_that_is_new(repository, other_python):
    python, packages = other_python
    commit("src/other.py", "")
    for name in ("built", "new"):
        Path(f"src/{name}.py").touch()
    install("folder", repository / "src", packages)
    with pytest.raises(InputError, match=r"the baseline .* No module named 'new'"):
        said(f'{python} -c "import built, new"', repository)


def test_the_projects_own_sitecustomize_still_runs(repository, other_python, monkeypatch):
    commit("hooks/sitecustomize.py", "NAME = 'old'")
    Path("hooks/sitecustomize.py").write_text("NAME = 'newer'", encoding="utf-8")
    monkeypatch.setenv("PYTHONPATH", str(repository / "hooks"))
    command = f'{other_python[0]} -c "import says, sitecustomize; says.serve(sitecustomize.NAME)"'
    assert said(command, repository) == ["old", "newer"]


def test_an_absolute_path_in_the_command_leads_the_baseline_to_its_own_copy(repository, other_python):
    commit("my app/main.py", "import says; says.serve('old')")
    Path("my app/main.py").write_text("import says; says.serve('new')", encoding="utf-8")
    assert said(f'{other_python[0]} "{repository / "my app" / "main.py"}"', repository) == ["old", "new"]


@posix_only
def test_a_program_on_the_path_is_the_baselines_own(repository, other_python, monkeypatch):
    commit("bin/start", f"#!/bin/sh\n{other_python[0]} -c \"import says; says.serve('old')\"")
    Path("bin/start").chmod(0o755)
    commit("version.txt", "runnable")
    Path("bin/start").write_text(
        Path("bin/start").read_text(encoding="utf-8").replace("'old'", "'new'"), encoding="utf-8"
    )
    monkeypatch.setenv("PATH", str(repository / "bin"), prepend=os.pathsep)
    assert said("start", repository) == ["old", "new"]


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
