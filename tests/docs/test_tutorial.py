"""The tutorial's own files and commands, against a real Kinto. Only the port is changed."""

import os
import re
import shutil
import subprocess
import sysconfig
from importlib.util import find_spec

import pytest

from pytest_envfidelity.live.processes import Version, free_ports, running
from tests.docs.manual import Page
from tests.support import read_json

_FILE_NAME = re.compile(r"`([\w/]+\.\w+)`:\n\n```(?:ini|yaml)")


@pytest.mark.skipif(not (find_spec("kinto") and shutil.which("sh")), reason="needs Kinto and a POSIX shell")
def test_the_tutorial_goes_from_a_running_kinto_to_an_html_report(tmp_path, monkeypatch):
    [port] = free_ports(1)
    page = Page("tutorial")
    for name, text in zip(_FILE_NAME.findall(page.text), [*page.take("ini"), *page.take("yaml")], strict=True):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text.replace("8888", str(port)), encoding="utf-8")
    start, *lines = (line.replace("8888", str(port)) for line in page.take())
    page.check_all_taken()
    exports = [line for line in lines if line.startswith("export ")]
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)

    printed = []
    with running(Version("current", port, tmp_path), start, {}) as kinto:
        kinto.wait_until_it_answers("Kinto", 60)
        for line in lines[len(exports) :]:
            done = subprocess.run(["sh", "-c", "\n".join([*exports, line])], cwd=tmp_path, capture_output=True)
            printed.append((done.stdout + done.stderr).decode(errors="replace"))
            assert done.returncode == line.endswith("# exits with 1"), f"{line}\n{printed[-1]}"

    assert "post_buckets" in printed[0]  # the coverage
    assert "cmVhZGVy" not in (tmp_path / "capture.har").read_text(encoding="utf-8")
    assert sorted(path.name for path in (tmp_path / "twins").iterdir()) == ["rename.har", "unseen.har"]
    assert read_json(tmp_path / "rules.json")["rules"] == []
    assert "unseen.har" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert re.search(r"rename.har +4/4 .* passed, \d xfailed", printed[-1], re.DOTALL)
