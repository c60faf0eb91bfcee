"""The manual's examples, run as they are written in a small project."""

import json
import re
import shlex
import shutil
import textwrap
from glob import glob

import pytest
import yaml

from pytest_envfidelity import check
from pytest_envfidelity.cli.main import main
from tests.support import ROOT, har_entry, read_json, write_har

_BLOCK = re.compile(r"^```(\w+)\n(.*?)^```|\n\n((?: {4}(?:pytest|envfidelity) [^\n]*\n)+)", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    """Indented commands count as `sh`."""
    found = _BLOCK.findall((ROOT / "docs" / f"{page}.md").read_text(encoding="utf-8"))
    return [fenced or textwrap.dedent(indented) for kind, fenced, indented in found if (kind or "sh") == language]


def commands(page):
    return "".join(blocks(page, "sh")).splitlines()


def notes(text):
    return [har_entry("GET /api/notes", [{"id": 1, "text": "milk"}]), har_entry("GET /api/motto", {"text": text})]


@pytest.fixture
def shell(pytester):
    """Runs a command line and gives its exit status. One step of each probe disagrees with the capture."""
    folder = pytester.path
    for place in (folder, folder / "recordings"):
        write_har(place / "capture.har", notes("Onward"))
        for name in ("crud", "task", "errors"):
            write_har(place / "probes" / f"{name}.har", notes("Upward"))

    def run(line):
        program, *words = shlex.split(line)
        words = [match for word in words for match in sorted(glob(word)) or [word]]  # noqa: PTH207
        return {"pytest": lambda: pytester.runpytest(*words).ret, "envfidelity": lambda: main(words)}[program]()

    return run


def test_options(shell, pytester):
    (ini,) = blocks("options", "ini")
    pytester.makeini(ini)
    assert (shell("pytest --env-update-known"), shell("pytest")) == (0, 0)
    assert len(read_json(pytester.path / "recordings/known.json")["steps"]) == 3


def test_known_disagreements(shell, pytester):
    update, run = commands("known-disagreements")
    assert (shell(update), shell(run)) == (0, 0)
    (example,) = blocks("known-disagreements", "json")
    (pytester.path / "known.json").write_text(example, encoding="utf-8")
    assert shell(run) == 1


def test_python_api(shell, pytester, capsys):
    assert list(map(shell, commands("python-api"))) == [1]
    assert (pytester.path / "report.html").exists()
    capsys.readouterr()
    (example,) = blocks("python-api", "python")
    exec(example, {})
    assert capsys.readouterr().out.splitlines()[:2] == ["0.5", 'value /text "Upward" "Onward"']


def test_reports(shell, pytester):
    page = (ROOT / "docs" / "reports.md").read_text(encoding="utf-8")
    options = re.findall(r"^\| [^|]+ \| `(--[^`]+)` \|", page, re.MULTILINE)
    numbered = [re.sub("PATH|DIR", f"output-{number}", option) for number, option in enumerate(options)]
    assert shell(f"pytest --env-evidence=capture.har --probe=probes {' '.join(numbered)}") == 1
    assert len([*pytester.path.glob("output-*"), *pytester.path.glob("report.html")]) == len(options) == 5


def test_ci(shell, pytester):
    pytester.makepyprojecttoml(*blocks("ci", "toml"))
    assert list(map(shell, commands("ci"))) == [0, 0, 0, 0]
    assert read_json(pytester.path / "report.json")["partial"] is False

    github, gitlab, sharded = map(yaml.safe_load, blocks("ci", "yaml"))

    def ours(job):
        lines = job.get("script") or [step.get("run", "") for step in job["steps"]]
        (line,) = (line for line in lines if line.startswith(("pytest", "envfidelity")))
        return line

    assert (shell(ours(github["jobs"]["fidelity"])), shell(ours(gitlab["fidelity"]))) == (0, 0)
    assert {path.name for path in (pytester.path / "out").iterdir()} == {"report.html", "summary.md", "junit.xml"}
    for path in pytester.path.glob("shard-*"):
        path.unlink()
    shard, merge = sharded["jobs"].values()
    for index, select in enumerate(shard["strategy"]["matrix"]["select"]):
        line = ours(shard).replace("${{ matrix.select }}", select).replace("${{ strategy.job-index }}", str(index))
        assert shell(line) == 0
    assert shell(ours(merge)) == 1
    assert read_json(pytester.path / "report.json")["summary"]["steps"] == 6


def test_rules(shell, pytester):
    for name, example in zip(("rules", "accepted"), blocks("rules", "json"), strict=True):
        (pytester.path / f"{name}.json").write_text(example, encoding="utf-8")
    for copy in ("staging", "twins"):
        shutil.copytree("probes", copy)
    write_har(pytester.path / "twins/crud.har", notes("Inward"))
    assert list(map(shell, commands("rules"))) == [0, 0]
    assert check("probes", recording="twins", rules="rules.json").passed


def test_diff(shell, pytester):
    for name in ("production", "staging", "before", "after"):
        shutil.copy("capture.har", f"{name}.har")
    for copy in ("last-release", "this-release"):
        shutil.copytree("probes", copy)
    (trace,) = blocks("diff", "json")
    (pytester.path / "before.json").write_text(trace, encoding="utf-8")
    (pytester.path / "after.json").write_text(json.dumps([json.loads(trace)[0] | {"result": 1}]), encoding="utf-8")
    assert list(map(shell, commands("diff"))) == [0, 0, 0, 1]
    assert read_json(pytester.path / "divergence.json")["firstDivergence"]["baselineId"] == "price"
