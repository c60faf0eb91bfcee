"""The manual's examples, run as they are written. `test_NAME` must take every example of the page NAME."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
import tomllib
from contextlib import ExitStack
from importlib import import_module
from urllib.parse import urlsplit

import httpx
import pytest
import yaml

from pytest_envfidelity import check
from pytest_envfidelity.live.plan import read_plan
from pytest_envfidelity.options import OPTIONS
from tests.docs.manual import PAGES, Page
from tests.docs.project import Project, recorded
from tests.serving.running import rpc
from tests.support import ROOT, har_entry, read_json, write_har

# pytester unloads whatever a run imports, and these are slow to load again.
for module in ("jsonschema", "sqlalchemy.dialects.sqlite", "requests_mock"):
    import_module(module)

ORDER = "steps: [{method: POST, path: /orders, json: {item: tea}, save: {order: /id}}, {path: '/orders/{order}'}]"


@pytest.fixture
def page(request):
    page, failures = Page(request.node.name.removeprefix("test_")), request.session.testsfailed
    yield page
    if request.session.testsfailed == failures:
        page.check_all_taken()


@pytest.fixture
def project(pytester, capsys):
    with ExitStack() as cleanup:
        yield Project(pytester, capsys, cleanup)


def test_readme(page, project, samples):
    script = (ROOT / ".ci" / "run").read_text(encoding="utf-8")
    assert [f"\n{line} || exit\n" in script for line in page.take("install")] == [True, True]
    project.start_shop(8000)
    project.copy("probes/crud.har", "production.har", "staging.har")
    for name, sample in (("m", "manifest"), ("c", "capture"), ("p", "probe-har")):
        project.copy(samples / f"{sample}.json", f"{name}.json")
    assert project.run_all(page.take()) == [1, 1, 0, 0, 0]


def test_architecture(page, project):
    assert project.run_all(page.take()) == [1]


def test_options(page, project):
    (ini,) = page.take("ini")
    project.write("tests/test_own.py", "def test_own(): pass")

    def outcomes(line):
        project.run(line)
        return re.findall(r"(\d+ [a-z, \d]+) in [\d.]+s", project.printed)[-1]

    *with_flag, with_path, with_mark = page.take()
    project.write("pytest.ini", "[pytest]\nenv_evidence = capture.har")
    assert list(map(outcomes, with_flag)) == [*["3 failed, 15 passed"] * 2, "3 failed, 16 passed", "1 passed"]
    project.write("pytest.ini", ini)
    assert project.run("pytest --env-update-known") == 0
    assert outcomes("pytest") == "16 passed, 3 xfailed"
    assert [outcomes(with_path), outcomes(with_mark)] == ["1 passed", "1 passed, 18 deselected"]
    assert [option.flag for option in OPTIONS.values() if not re.search(f"`{option.flag}[ `]", page.text)] == []


def test_logins(page, project, monkeypatch):
    monkeypatch.setenv("SHOP_PASSWORD", "for the manual")
    project.start_shop(8000)
    for name in ("task", "errors"):
        (project.path / "probes" / f"{name}.har").unlink()
    assert project.run_all(page.take()) == [0]


def test_mocks(page, project, monkeypatch):
    bare, wrapped = page.take("python")
    monkeypatch.setenv("NOTES_KEY", "mine")
    write_har(
        project.path / "motto.har", [har_entry("GET /api/motto", {"text": "Upward"}, origin="https://notes.test")]
    )
    (project.path / "conftest.py").write_text(bare, encoding="utf-8")
    assert project.run("pytest --probe=motto.har") == 0

    write_har(project.path / "motto.har", [har_entry("GET /api/motto", {"text": "Upward"})])
    keyed = bare.replace("environment", "notes_api").replace("json=", 'request_headers={"X-Api-Key": "mine"}, json=')
    (project.path / "conftest.py").write_text(f"{keyed}\n{wrapped}", encoding="utf-8")
    assert project.run("pytest --probe=motto.har") == 0


def test_known_disagreements(page, project):
    update, run = page.take()
    assert project.run_all([update, run]) == [0, 0]
    project.write("known.json", *page.take("json"))
    assert project.run(run) == 1


def test_python_api(page, project, capsys):
    assert project.run_all(page.take()) == [1]
    assert (project.path / "report.html").exists()
    capsys.readouterr()
    (example,) = page.take("python")
    exec(example, {})
    assert capsys.readouterr().out.splitlines()[:2] == ["0.833", 'value /text "Upward" "Onward"']


def test_reports(page, project):
    options = re.findall(r"^\| [^|]+ \| `(--[^`]+)` \|", page.text, re.MULTILINE)
    numbered = [re.sub("PATH|DIR", f"output-{number}", option) for number, option in enumerate(options)]
    assert project.run(f"pytest --env-evidence=capture.har --probe=probes {' '.join(numbered)}") == 1
    assert len([*project.path.glob("output-*"), *project.path.glob("report.html")]) == len(options) == 5


def test_ci(page, project, monkeypatch):
    project.write("pyproject.toml", *page.take("toml"))
    assert project.run_all(page.take()) == [0] * 5
    assert read_json(project.path / "report.json")["partial"] is False
    for path in project.path.glob("shard-*"):
        path.unlink()

    def run_job(job, values=()):
        """The exit status of each line but the installation. What the job keeps must be there afterwards."""
        steps = job.get("steps") or [{"run": line} for line in job["script"]]
        statuses = []
        for line in (step["run"] for step in steps if "pip install" not in step.get("run", "pip install")):
            line = re.sub(r"\$\{\{ (\S+) \}\}", lambda found: str(dict(values)[found[1]]), line)
            is_ours = line.startswith(("pytest", "envfidelity"))
            statuses.append(project.run(line) if is_ours else subprocess.run(["sh", "-c", line]).returncode)
        kept = [step["with"]["path"] for step in steps if "upload-artifact" in step.get("uses", "")]
        kept = kept or [*job["artifacts"]["paths"], *job["artifacts"]["reports"].values()]
        assert all(list(project.path.glob(pattern)) for pattern in kept)
        return statuses

    github, gitlab, sharded = map(yaml.safe_load, page.take("yaml"))
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "step-summary")
    assert (run_job(github["jobs"]["fidelity"]), run_job(gitlab["fidelity"])) == ([0, 0], [0])
    assert "83.3%" in (project.path / "step-summary").read_text(encoding="utf-8")
    shard, merge = sharded["jobs"].values()
    for index, select in enumerate(shard["strategy"]["matrix"]["select"]):
        assert run_job(shard, {"matrix.select": select, "strategy.job-index": index}) == [0]
    assert run_job(merge) == [1]
    assert read_json(project.path / "report.json")["summary"]["steps"] == 18


def test_rules(page, project):
    for name, example in zip(("rules", "only", "accepted"), page.take("json"), strict=True):
        project.write(f"{name}.json", example)
    project.copy("probes", "staging", "twins")
    write_har(project.path / "twins/crud.har", recorded("Inward"))
    assert project.run_all(page.take()) == [0, 0]
    assert check("probes", recording="twins", rules="learned.json").passed
    assert len(check("probes", recording="twins", rules="only.json").report["rules"]) == 4


def test_diff(page, project):
    project.copy("capture.har", "production.har", "staging.har", "before.har", "after.har")
    project.copy("probes", "last-release", "this-release")
    (trace,) = page.take("json")
    project.write("before.json", trace)
    project.write("after.json", json.dumps([json.loads(trace)[0] | {"result": 1}]))
    assert project.run_all(page.take()) == [0, 0, 0, 1]
    assert read_json(project.path / "divergence.json")["firstDivergence"]["baselineId"] == "price"


def test_recordings(page, project):
    assert project.run_all(page.take()) == [0]
    assert check("probes", recording="probes", manifest="manifest.json").passed
    project.write("manifest.json", *page.take("json"))
    assert check("probes", recording="probes", manifest="manifest.json").steps[4].tool == "patch_notes_by_id"


def test_simulator(page, project):
    *commands, synopsis = page.take()
    assert project.run_all(["envfidelity manifest capture.har -o m.json", *commands]) == [0, 0, 1]
    filled = synopsis.replace("CAPTURE", "capture.har").replace("PATH", "m.json", 1).replace("PATH", "out")
    assert project.run(re.sub(r"[\[\]]", "", filled)) == 0
    assert read_json(project.path / "out")["coverage_format"] == 1

    books = [{"id": 1, "title": "Fern", "author": 1}, {"id": 3, "title": "Reed", "author": 2}]
    write_har(project.path / "books.har", [har_entry("GET /api/books", books), har_entry("GET /api/books/1", books[0])])
    server = project.start("envfidelity serve books.har", 0)
    (state,) = map(json.loads, page.take("json"))
    assert rpc(server, "data/add", {"parts": [{"kind": "data", "data": state}]})["result"] == {}
    assert server.get("/api/books/2").json()["title"] == "Moss"


def test_serving(page, project):
    serve, *commands, deploy = page.take()
    server = project.start(serve, 8000)
    (example,) = map(json.loads, page.take("json"))
    result = rpc(server, "tools/call", {"name": "post_notes", "arguments": {"body": {"text": "tea"}}}, "/mcp")["result"]

    def members(value):
        return {name: members(member) for name, member in value.items()} if isinstance(value, dict) else type(value)

    assert members(result["structuredContent"]) == members(example)
    assert project.run_all(commands) == [1, 1, 0]
    assert deploy == "agent-env run ./bundle"  # it needs Docker, and the page says that it has not been run
    assert (project.path / "bundle/envs/notes/Dockerfile").exists()


def test_environments(page, project, monkeypatch):
    fake, own_server, reply_hook = page.take("python")
    by_http, by_app, by_url = page.take()
    monkeypatch.setenv("KINTO_AUTH", "cmVhZGVy")
    monkeypatch.setenv("KEY", "k")
    project.start_shop(8888)
    project.copy("shop.py", "reading_list.py")
    server = project.start("envfidelity serve probes/crud.har", 18765)
    assert project.run_all(["envfidelity manifest probes -o manifest.json", by_http, by_app, by_url]) == [0] * 4

    project.write("conftest.py", reply_hook)  # it takes our server's whole reply for the body
    assert (project.run(by_url), "extra-field at /replay" in project.printed) == (1, True)

    server.close()
    server_url = "@pytest.fixture(scope='module')\ndef server_url(): return 'http://127.0.0.1:8888'"
    project.write("conftest.py", f"{own_server}\n{server_url}")
    assert project.run("pytest --probe=probes") == 0

    note = {"id": 71, "text": "milk"}
    entries = [har_entry("POST /api/notes", note, 201, sent={"text": "milk"}), har_entry("GET /api/notes", [note])]
    write_har(project.path / "notes.har", entries)
    project.write("conftest.py", fake)
    assert project.run("pytest --probe=notes.har") == 0


@pytest.mark.skipif(os.name != "posix", reason="stops the proxy with a signal")
def test_recorder(page, project, monkeypatch):
    project.start_shop(8000)
    monkeypatch.setenv("SHOP_TOKEN", "not-a-secret")
    order, callers = page.take("yaml")
    project.write("order.yaml", order)
    project.write("callers.yaml", callers)
    monkeypatch.setenv("ANN", "a")
    monkeypatch.setenv("BOB", "b")
    assert len(read_plan(project.path / "callers.yaml").steps) == 4
    address = "http://127.0.0.1:8000"
    filled = (line.replace("URL", address).replace("…", f"{address}/reset") for line in page.take())
    from_plan, from_probes, *by_proxy, next_sequence = filled
    assert project.run_all([from_plan, from_probes]) == [0, 0]
    assert check("probes", recording="twins").agreement == 1

    for line in (*by_proxy, by_proxy[-1].replace("capture.har", "sequences")):
        if "capture.har" in line:  # the proxy replaces no recording
            (project.path / "capture.har").unlink()
        proxy = project.start(line, 8080)
        proxy.get("/api/motto")
        if "sequences" in line:
            _, _, method, target = project.local(next_sequence).split()
            httpx.request(method, target.strip("'"), trust_env=False).raise_for_status()
            proxy.get("/api/motto")
        proxy.process.terminate()
        assert proxy.process.wait(30) == 0
    assert sorted(path.name for path in project.path.glob("sequences/*")) == ["001.har", "checkout.har"]
    assert check("capture.har", http=project.local(address)).agreement == 1

    (example,) = page.take("python")
    project.write("tests/test_api.py", f"import pytest\ndef reset_the_application(): pass\n{example}")
    assert project.run("pytest tests") == 0
    assert (project.path / "probes/tests.test_api.test_order.har").exists()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_live(page, project, monkeypatch):
    two_servers, from_git = page.take()
    project.start_shop(8001, "old.db")
    project.start_shop(8002, "new.db")
    project.write("order.yaml", ORDER)
    project.write("rules.json", *page.take("json"))
    assert (project.run(f"{two_servers} --env-rules=rules.json"), "3 passed" in project.printed) == (0, True)

    project.write("plans/order.yaml", ORDER)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    for words in ("init -b main", "add shop.py", "-c user.name=Tests -c user.email=tests@app.test commit -m Start"):
        subprocess.run(["git", *words.split()], check=True, capture_output=True)
    assert (project.run(from_git), "3 passed" in project.printed) == (0, True)


@pytest.mark.parametrize("name", [name for name in PAGES if f"test_{name}" not in globals() and "tutorial" not in name])
def test_a_page_without_a_test_has_no_example(name):
    Page(name).check_all_taken()


@pytest.mark.parametrize("name", PAGES)
def test_the_extras_and_benchmarks_that_a_page_names_exist(name):
    page = Page(name)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["optional-dependencies"]
    assert {extra for line in page.take("install") for extra in re.findall(r"\[(\w+)\]", line)} <= extras.keys()
    for line in page.take("benchmark"):
        script = re.match(r"(?:python3? )?(?:-m )?(?:benchmarks[./])?([\w/]+)", line)[1]
        source = (ROOT / "benchmarks" / f"{script}.py").read_text(encoding="utf-8")
        assert [flag for flag in re.findall(r" (--[\w-]+)", line) if f'"{flag}"' not in source] == []


@pytest.mark.parametrize("name", PAGES)
def test_the_links_of_a_page_lead_somewhere(name):
    inline = (child for token in Page(name).tokens for child in token.children or ())
    links = [urlsplit(target) for child in inline if (target := child.attrGet("href") or child.attrGet("src"))]
    for link in (link for link in links if not link.scheme):
        target = PAGES[name].parent / (link.path or PAGES[name].name)
        assert target.exists(), link.geturl()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if link.fragment else [""]
        assert link.fragment in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
