import shutil
import sys

import pytest

from tests.support import read_json

_UNNEEDED = ("hypothesispytest", "anyio", "recording", "respx", "pytest_httpserver")


@pytest.fixture(scope="session")
def bytecode(tmp_path_factory):
    return tmp_path_factory.mktemp("bytecode")


@pytest.fixture(autouse=True)
def quick_starts(pytester, monkeypatch, bytecode):
    """Spares each xdist worker the plugins that only our own tests need, and compiling what another has compiled."""
    monkeypatch.setenv("PYTEST_ADDOPTS", " ".join(f"-p no:{name}" for name in _UNNEEDED))
    if sys.dont_write_bytecode:
        monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
        monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(bytecode))


@pytest.fixture
def project(pytester, samples):
    """A user's project with the samples in it: m.json, c.json, probes/har.json and probes/browser.json."""
    pytester.makeini("[pytest]\naddopts = -p no:randomly")
    pytester.mkdir("probes")
    names = {"manifest": "m", "capture": "c", "probe-har": "probes/har", "probe-browser": "probes/browser"}
    for source, target in names.items():
        shutil.copy(samples / f"{source}.json", pytester.path / f"{target}.json")
    return pytester


@pytest.fixture
def run(project):
    """Runs pytest on the sample capture. The result has `.report`, if one was written."""

    def run(*arguments):
        path = project.path / "report.json"
        path.unlink(missing_ok=True)
        result = project.runpytest("--env-manifest=m.json", "--env-evidence=c.json", f"--env-report={path}", *arguments)
        result.report = read_json(path) if path.exists() else None
        return result

    return run
