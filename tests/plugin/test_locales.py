import json
import shutil
import sys
import unicodedata

import pytest

from pytest_envfidelity.core.names import portable
from tests.support import ASCII_LOCALE, read_json

KNOWN = ("--env-evidence=c.json", "--env-known=known.json")

pytestmark = pytest.mark.skipif(sys.getfilesystemencoding() != "utf-8", reason="the files need accents in their names")


@pytest.fixture
def accented(project):
    """A probe with an accent in its name, and its known disagreements."""
    probe = (project.path / "probes/har.json").rename(project.path / "café.json")
    project.runpytest(*KNOWN, "--probe=café.json", "--env-update-known").assert_outcomes(passed=6, xfailed=3, skipped=2)
    return probe


def test_known_entries_ini_paths_and_transcript_names_hold_in_an_ascii_locale(project, accented, monkeypatch):
    project.makeini("[pytest]\nenv_probes = café.json")
    for name, value in ASCII_LOCALE.items():
        monkeypatch.setenv(name, value)
    result = project.runpytest_subprocess(*KNOWN, "--env-report=r.json", "--env-transcript=out")
    result.assert_outcomes(passed=6, xfailed=3, skipped=2)
    assert [path.name for path in (project.path / "out").iterdir()] == ["café.har"]
    report = read_json(project.path / "r.json")
    probe = report["probes"][0]
    assert (probe["label"], probe["path"], report["stale_known"]) == ("café.json", "café.json", [])


def test_known_entries_hold_where_the_file_system_splits_accents_off(project, accented):
    split = accented.rename(accented.with_name(unicodedata.normalize("NFD", accented.name)))
    project.runpytest(*KNOWN, f"--probe={split}", "--env-report=r.json").assert_outcomes(passed=6, xfailed=3, skipped=2)
    assert read_json(project.path / "r.json")["stale_known"] == []


@pytest.mark.parametrize(("file", "typed"), [("NFD", "NFC"), ("NFC", "NFD")])
def test_accepted_changes_and_twins_find_a_probe_however_its_accents_are_spelled(project, file, typed):
    probe, name = unicodedata.normalize(file, "café.json"), unicodedata.normalize(typed, "café.json")
    shutil.copy(project.path / "probes/har.json", project.path / probe)
    shutil.copy(project.path / probe, project.mkdir("twins") / name)
    project.runpytest(f"--probe={probe}", "--env-recording=twins").assert_outcomes(passed=9, skipped=2)
    change = {"path": "$", "cases": [name], "approver": "the API's owner", "reason": "intended"}
    project.makefile(".json", accepted=json.dumps({"accepted": [change]}))
    result = project.runpytest(f"--probe={probe}", "--env-evidence=c.json", "--env-accepted=accepted.json")
    result.assert_outcomes(passed=9, skipped=2)


def test_a_failure_keeps_its_lines_on_a_console_that_lacks_a_character(project, monkeypatch):
    project.makeconftest("""
        import pytest
        from pytest_envfidelity import Answer

        class Snowy:
            def reset(self, probe): pass
            def answer(self, call): return Answer.json(200, "☃")

        @pytest.fixture
        def environment(): return Snowy()
    """)
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    project.runpytest_subprocess("--probe=probes/har.json").stdout.fnmatch_lines(['    environment: "\\u2603"'])


def test_bytes_that_are_no_utf8_stay_as_they_are():
    assert portable("caf\udcc3\udca9 \udce9") == "café \udce9"
