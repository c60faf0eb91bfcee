import shutil

import pytest

from tests.plugin.fakes import FIXTURE, HOOK, statuses
from tests.support import read_json


@pytest.fixture
def outside(project, tmp_path_factory):
    """The sample files in a folder outside the project, under a configuration that must not be adopted."""
    folder = tmp_path_factory.mktemp("elsewhere")
    for name in ("m.json", "c.json", "probes/har.json", "probes/browser.json"):
        shutil.copy(project.path / name, folder)
    (folder / "pytest.ini").write_text("[pytest]\naddopts = -k nothing", encoding="utf-8")
    return folder


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_a_fixture_answers_and_is_reset_once_per_probe(project, run, workers):
    project.makeconftest(FIXTURE)
    result = run("--probe=probes", *workers)
    result.stdout.fnmatch_lines(["envfidelity: environment: the `environment` fixture in conftest.py"])
    assert statuses(result.report) == {418, None}  # a delete of what was never made is not sent
    assert sorted((project.path / "resets.txt").read_text(encoding="utf-8").split()) == ["browser.json", "har.json"]


def test_a_fixture_needs_no_capture(project):
    project.makeconftest(FIXTURE)
    project.runpytest("--probe=probes/har.json").assert_outcomes(failed=9, skipped=2)


def test_a_fixture_beside_the_probes_is_named_in_the_header(project, run):
    project.makepyfile(**{"probes/conftest": FIXTURE})
    result = run("--probe=probes/har.json")
    result.stdout.fnmatch_lines(["*the `environment` fixture in probes/conftest.py"])
    assert statuses(result.report) == {418}


def test_a_fixture_out_of_reach_is_warned_of(project, run):
    project.makepyfile(**{"tests/conftest": FIXTURE})
    result = run("--probe=probes/har.json")
    result.stdout.fnmatch_lines(
        ["*environment: built-in*", "*tests/conftest.py reaches only probes in its own folder*"]
    )


def test_the_hook_reaches_every_probe_and_may_decline(project, run):
    project.makepyfile(**{"tests/conftest": HOOK})
    result = run("--probe=probes/har.json", "--probe=probes/browser.json")
    result.stdout.fnmatch_lines(["*the pytest_envfidelity_environment hook in tests/conftest.py*"])
    assert statuses(result.report, 0) == {418}
    assert result.report["probes"][1]["equal"] == 6


def test_a_fixture_that_is_no_environment_gets_a_message(project, run):
    project.makeconftest("import pytest\n@pytest.fixture\ndef environment(): return 'staging'")
    result = run("--probe=probes/har.json")
    result.stdout.fnmatch_lines(["*fixture gave a str*reset(probe) and answer(call)*"])
    assert result.ret == 1


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
def test_files_outside_the_project_keep_its_configuration_and_fixture(project, outside, workers):
    project.makeconftest(FIXTURE)
    project.makeini("[pytest]\nenv_report = kept.json")
    result = project.runpytest(
        *["--env-manifest", outside / "m.json", "--env-evidence", outside / "c.json"],
        *["--probe", outside / "har.json", "--probe", outside / "browser.json", *workers],
    )
    result.assert_outcomes(failed=16, skipped=4)
    assert statuses(read_json(project.path / "kept.json")) == {418}


def test_the_trap_in_the_environment_variable_is_warned_of(project, outside, monkeypatch):
    (outside / "pytest.ini").unlink()
    monkeypatch.setenv("PYTEST_ADDOPTS", f"--probe {outside.as_posix()}/har.json")
    project.runpytest("--env-evidence=c.json").stdout.fnmatch_lines(["*Write --probe=PATH*"])


def test_outside_probes_have_distinct_ids_that_select_and_rerun(project, run, outside):
    shutil.copy(project.path / "probes/har.json", outside / "har.json")
    probes = ["--probe=probes/har.json", f"--probe={outside / 'har.json'}"]
    ids = [line for line in run(*probes, "--co", "-q").outlines if "::005-" in line]
    assert len(set(ids)) == 2
    run(*probes).assert_outcomes(passed=12, failed=6, skipped=4)
    assert run(*probes, "--lf").parseoutcomes()["failed"] == 6
    run(*probes, next(name for name in ids if name.startswith(".."))).assert_outcomes(passed=1)


def test_a_warning_that_the_user_made_an_error_is_one_message(project, run):
    project.makepyfile(**{"tests/conftest": FIXTURE})
    result = run("--probe=probes/har.json", "-W", "error")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["ERROR: envfidelity: *reaches only probes in its own folder*"])


@pytest.mark.parametrize("named", [True, False], ids=["with --probe", "alone"])
def test_the_id_of_an_outside_step_keeps_the_fixture(project, run, outside, named):
    project.makeconftest(FIXTURE)
    if not named:
        (outside / "pytest.ini").unlink()
    result = run(*[f"--probe={outside / 'har.json'}"] * named, f"{outside / 'har.json'}::005-get_notes_by_id")
    result.assert_outcomes(failed=1)
    assert statuses(result.report) == {418}


def test_outside_probes_share_a_session_fixture_and_get_an_override_once(project, run, outside):
    project.makeconftest("""
        import pytest
        @pytest.fixture(scope="session")
        def server():
            print("<started>")
        @pytest.fixture(scope="module")
        def environment(environment, server):
            print("<wrapped>")
            return environment
    """)
    printed = run(f"--probe={outside / 'har.json'}", f"--probe={outside / 'browser.json'}", "-s").stdout.str()
    assert (printed.count("<started>"), printed.count("<wrapped>")) == (1, 2)


def test_outside_probes_see_the_fixtures_of_the_working_folder(project, outside, monkeypatch):
    project.makepyfile(**{"tests/conftest": FIXTURE})
    monkeypatch.chdir("tests")
    project.runpytest("--probe", outside / "har.json").assert_outcomes(failed=9, skipped=2)


@pytest.mark.parametrize(("leave", "outcome"), [("pytest.skip()", "skipped"), ("pytest.fail()", "errors")])
def test_a_replay_that_the_environment_leaves_is_not_repeated(project, run, leave, outcome):
    project.makeconftest(FIXTURE.replace("return Answer(418)", leave))
    run("--probe=probes/har.json").assert_outcomes(**{outcome: 11})
    assert (project.path / "resets.txt").read_text(encoding="utf-8") == "har.json\n"


def test_a_fixture_with_params_is_one_message(project, run):
    project.makeconftest("import pytest\n@pytest.fixture(params=['old', 'new'])\ndef environment(): pass")
    result = run("--probe=probes")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["ERROR: the `environment` fixture in conftest.py: it has params*once for each*"])
