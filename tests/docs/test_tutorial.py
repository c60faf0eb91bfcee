"""The tutorials' own files and commands, against real servers. Only the port is changed."""

import os
import re
import shutil
import subprocess
import sysconfig
from importlib.util import find_spec

import pytest

from pytest_envfidelity.live.processes import Version, free_ports, running
from tests.docs.manual import Page
from tests.support import ROOT, read_json

_FILE_NAME = re.compile(r"`([\w/]+\.\w+)`:\n\n```(?:ini|yaml|python)")


def save(page, texts, folder):
    for name, text in zip(_FILE_NAME.findall(page.text), texts, strict=True):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def run(line, folder):
    done = subprocess.run(["sh", "-c", line], cwd=folder, capture_output=True)
    printed = (done.stdout + done.stderr).decode(errors="replace")
    assert done.returncode == line.endswith("# exits with 1"), f"{line}\n{printed}"
    return printed


@pytest.mark.skipif(not (find_spec("kinto") and shutil.which("sh")), reason="needs Kinto and a POSIX shell")
def test_the_tutorial_goes_from_a_running_kinto_to_an_html_report(tmp_path, monkeypatch):
    [port] = free_ports(1)
    page = Page("tutorial")
    save(page, [text.replace("8888", str(port)) for text in (*page.take("ini"), *page.take("yaml"))], tmp_path)
    start, *lines = (line.replace("8888", str(port)) for line in page.take())
    page.check_all_taken()
    exports = [line for line in lines if line.startswith("export ")]
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    printed = []
    with running(Version("current", port, tmp_path), start, {}) as kinto:
        kinto.wait_until_it_answers("Kinto", 60)
        for line in lines[len(exports) :]:
            printed.append(run("\n".join([*exports, line]), tmp_path))

    assert "post_buckets" in printed[0]  # the coverage
    assert "cmVhZGVy" not in (tmp_path / "capture.har").read_text(encoding="utf-8")
    assert sorted(path.name for path in (tmp_path / "twins").iterdir()) == ["rename.har", "unseen.har"]
    assert read_json(tmp_path / "rules.json")["rules"] == []
    assert "unseen.har" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(r"rename.har +4/4 .* passed, \d xfailed", printed[-1], re.DOTALL)


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_the_cassette_tutorial_goes_from_a_recording_suite_to_a_report_on_its_fake(tmp_path, monkeypatch):
    [port] = free_ports(1)
    page = Page("cassette_tutorial")
    suite, conftest = (text.replace("5050", str(port)) for text in page.take("python"))
    save(page, [suite, conftest], tmp_path)
    start, record, *lines = (line.replace("5050", str(port)) for line in page.take())
    page.check_all_taken()
    shutil.copy(ROOT / "conftest_examples" / "flask_app" / "reading_list.py", tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    with running(Version("current", port, tmp_path), start, {}) as service:
        service.wait_until_it_answers("the reading list", 60)
        run(record, tmp_path)
    report, _, green = (run(line, tmp_path) for line in lines)

    differences = re.findall(r"`(not-served|[a-z-]+ at /\w+)`", page.text)
    assert [difference in report for difference in differences] == [True] * 3
    assert "2 failed, 2 passed" in report
    assert "test_unknown_book.yaml" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "4 passed, 2 xfailed" in green
