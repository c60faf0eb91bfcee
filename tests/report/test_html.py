import json
import os
import shlex
import subprocess
import sys
from xml.etree import ElementTree

import pytest

from tests.report.browser import CHROMIUM, offline_browser
from tests.report.scripted import HOSTILE, pair, write_twins

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")

NOTE = {"id": 7, **{f"field{number}": "same" for number in range(20)}, "text": "Buy milk"}
ODD_NAME = "it's &lt; odd.har" if os.name == "nt" else "<img src=x onerror=window.ran=1> it's.har"
PROBES = {
    "notes.har": [
        pair("POST /notes", {"id": 7}, {"id": 3}, sent={"text": "Buy milk"}),
        pair("PATCH /notes/7", NOTE, NOTE | {"id": 3, "text": "Buy tea"}, sent={"done": True}),
        pair("GET /tags", ["a", "b"], ["b", "a"]),
        pair("GET /users", {"n": 1}, {"n": 2}),
    ],
    ODD_NAME: [pair("GET /odd/<b>", {HOSTILE[:40]: HOSTILE}, {HOSTILE[:40]: "</script>"}, sent=HOSTILE)],
}


def run_pytest(folder, *arguments):
    command = [sys.executable, "-m", "pytest", "-p", "no:randomly", *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace", check=False)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    known = {"known_format": 1, "patterns": [{"tool": "get_users", "reason": "<b>Later</b>", "link": "javascript:1"}]}
    (folder / "known.json").write_text(json.dumps(known), encoding="utf-8")
    outputs = ["--html=report.html", "--self-contained-html", "--junitxml=junit.xml", "--env-known=known.json"]
    run = run_pytest(folder, *write_twins(folder, PROBES), *outputs)
    assert "3 failed, 1 passed, 1 xfailed" in run.stdout, run.stdout + run.stderr
    return folder


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    with offline_browser() as context:
        yield context


@pytest.fixture
def page(browser, folder):
    """Whatever a test does, the page must raise no error and ask for no other file."""
    page, trouble, url = browser.new_page(), [], (folder / "report.html").as_uri()
    page.set_default_timeout(15_000)
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("request", lambda request: request.url.startswith(url) or trouble.append(request.url))
    page.goto(url)
    yield page
    page.close()
    assert trouble == []


def open_step(page, probe, ordinal):
    page.click(f'.strip a[href="#step-{probe}-{ordinal}"]')
    page.wait_for_selector("#ef-step[open] h2")
    return page.locator("#ef-step")


def test_the_overview_comes_first(page):
    assert page.evaluate("document.body.firstElementChild.id") == "envfidelity"
    assert page.locator(".figure b").all_inner_texts()[:2] == ["20.0%", "40.0%"]
    assert page.locator(".strip").nth(1).locator("a").evaluate_all("cells => cells.map(cell => cell.className)") == [
        *("agrees", "fails", "fails", "known")
    ]
    assert page.locator(".cause").count() == 4
    assert {"category", "probe", "tool"} <= set(page.locator(".bar").evaluate_all("b => b.map(b => b.dataset.filter)"))


def test_a_cell_leads_to_its_step_with_both_answers(page):
    step = open_step(page, 1, 1)
    assert step.locator("pre").inner_text() == 'PATCH /notes/3\n\n{\n  "done": true\n}'
    assert step.locator(".line.differs mark").all_inner_texts() == ["milk", "tea"]
    assert step.locator(".pairs").inner_text() == "7 → 3"
    assert "field10" not in step.inner_text()
    step.locator("button.fold").click()
    assert "field10" in step.inner_text()


def test_the_rerun_command_runs_that_step_alone(page, folder):
    if os.name == "nt":
        pytest.skip("the command is quoted for PowerShell")
    program, *arguments = shlex.split(open_step(page, 0, 0).locator(".command code").inner_text())
    assert program == "pytest"
    assert " 1 failed in " in run_pytest(folder, *arguments).stdout


def test_keys_move_between_steps_and_close(page):
    open_step(page, 1, 1)
    page.keyboard.press("ArrowRight")
    page.wait_for_selector("#ef-step h2:text('GET /tags')")
    page.keyboard.press("Escape")
    page.wait_for_function("!document.querySelector('#ef-step').open && !location.hash")


def test_charts_and_search_narrow_the_steps(page):
    listed = page.locator("#ef-list code")
    assert listed.count() == 4
    page.click('.bar[data-value="order"]')
    assert listed.all_inner_texts() == ["GET /tags"]
    assert page.locator(".strip a:not(.dimmed)").count() == 1
    page.click("#ef-clear")
    page.fill("#ef-search", "TEA")
    assert listed.all_inner_texts() == ["PATCH /notes/7"]


def test_a_row_of_pytests_table_links_to_the_step_and_its_known_reason(page):
    page.click("#results-table .xfailed .col-links a")
    notice = page.wait_for_selector("#ef-step[open] .notice")
    assert "<b>Later</b>" in notice.inner_text()
    assert notice.query_selector("a") is None


def test_recorded_text_stays_text(page, folder):
    step = open_step(page, 0, 0)
    assert "</script><img src=x onerror=window.ran=1> \\u001b[31m" in step.inner_text()
    assert ODD_NAME in page.locator(".strips").inner_text()
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("window.ran") is None
    names = {found.get("name") for found in ElementTree.parse(folder / "junit.xml").iter("property")}
    assert {"envfidelity.path", "envfidelity.categories"} <= names
