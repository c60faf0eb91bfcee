import gc
import re
import sys

import pytest

from pytest_envfidelity.cli.main import main
from pytest_envfidelity.run.garbage import collecting_seldom
from tests.plugin.fakes import BROKEN
from tests.support import har_entry, read_json, write_har


def verdicts(probe):
    return {result["ordinal"]: result["categories"] for result in probe["results"]}


def test_the_samples_give_the_expected_result_step_by_step(project):
    result = project.runpytest(
        *["--env-manifest", "m.json", "--env-evidence", "c.json", "--env-report", "r.json", "--env-ids", "named"],
        *["--probe", "probes/har.json", "--probe", "probes/browser.json"],
    )
    result.assert_outcomes(passed=12, failed=4, skipped=4)
    assert result.ret == 1
    report = read_json(project.path / "r.json")
    har, browser = report["probes"]
    assert (report["summary"]["agreement"], report["summary"]["unobserved"], report["partial"]) == (0.75, 4, False)
    assert [result["ordinal"] for result in har["results"]] == [0, 1, 2, 4, 3, 5, 6, 9, 10]
    differing = {6: ["no-tool"], 9: ["status", "value"], 10: ["length"]}
    assert verdicts(har) == {ordinal: [] for ordinal in range(6)} | differing
    assert verdicts(browser) == {ordinal: [] for ordinal in range(1, 7)} | {0: ["no-tool"]}
    assert har["results"][1]["ignored_query"] == ["lang"]
    assert [item["reason"] for item in har["unobserved"]] == ["other-origin", "no-response"]
    assert [item["reason"] for item in browser["unobserved"]] == ["url-redacted", "no-response"]
    assert har["ids_mapped"] == browser["ids_mapped"] == 3


def test_the_samples_agree_as_well_with_inferred_ids(run):
    run("--probe=probes").assert_outcomes(passed=12, failed=4, skipped=4)


def test_ids_name_probe_ordinal_and_tool(run):
    result = run("--probe=probes/har.json", "--collect-only", "-q")
    result.stdout.fnmatch_lines(["probes/har.json::000-get_notes", "probes/har.json::003-patch_notes_by_id"])
    assert result.report is None


@pytest.mark.parametrize("rewriting", ["rewrite", "plain"])
def test_a_failure_shows_category_pointer_and_both_values(pytester, rewriting):
    members = range(12)
    write_har(pytester.path / "c.har", [har_entry("GET /api/x", {f"m{n}": f"theirs {n}" for n in members})])
    write_har(pytester.path / "p.har", [har_entry("GET /api/x", {f"m{n}": f"ours {n}" for n in members})])
    result = pytester.runpytest("--env-evidence=c.har", "--probe=p.har", f"--assert={rewriting}")
    for n in members:
        result.stdout.fnmatch_lines([f"*value*/m{n} *", f'*application: "ours {n}"', f'*environment: "theirs {n}"'])


def test_an_unobserved_record_is_skipped_with_its_reason(run):
    run("--probe=probes/har.json", "-rs").stdout.fnmatch_lines(["SKIPPED*har.json*other-origin*"])


def test_header_and_summary(run):
    result = run("--probe=probes")
    result.stdout.fnmatch_lines(
        ["envfidelity: environment: built-in, confirmed mode*", "*environment fidelity*", "agreement:*", "by probe*"]
    )
    result.stdout.fnmatch_lines(["by tool*", "by category*"])


def test_a_step_has_the_same_verdict_alone_and_under_k(run):
    for selection in (["probes/har.json::005-get_notes_by_id"], ["-k", "005 and har"]):
        result = run("--probe=probes", *selection)
        assert (result.ret, result.parseoutcomes()["passed"]) == (0, 1)  # it reads what step 3 wrote
        assert (result.report["partial"], result.report["summary"]["steps"]) == (True, 1)


def test_last_failed_reruns_just_the_failures(run):
    run("--probe=probes")
    run("--probe=probes", "--lf").assert_outcomes(failed=4)


@pytest.mark.parametrize(
    "arguments",
    [["-p", "randomly", "-p", "no:cacheprovider"], ["-n2"], ["-n2", "--dist=loadgroup"]],
    ids=["shuffled", "xdist", "loadgroup"],
)
def test_the_report_does_not_depend_on_how_tests_are_run(project, run, arguments):
    serial = run("--probe=probes").report
    project.makeini("[pytest]")
    result = run("--probe=probes", *arguments)
    result.assert_outcomes(passed=12, failed=4, skipped=4)
    assert result.report == serial


def test_probes_run_alone_unless_tests_are_named(project, run):
    project.makepyfile(test_mine="def test_mine(): pass")
    run("--probe=probes/har.json").assert_outcomes(passed=6, failed=3, skipped=2)
    run("--probe=probes/har.json", "test_mine.py").assert_outcomes(passed=7, failed=3, skipped=2)
    run("--probe=probes/har.json", "--probe=probes", ".").assert_outcomes(passed=13, failed=4, skipped=4)


def test_a_probe_can_be_a_plain_argument(run):
    run("probes/har.json").assert_outcomes(passed=6, failed=3, skipped=2)


def test_ini_keys_start_at_the_ini_file_and_yield_to_the_command_line(project, monkeypatch):
    project.makeini("[pytest]\nenv_evidence = c.json\nenv_mode = replay\nenv_probes =\n  probes/har.json")
    project.makepyfile(test_mine="def test_mine(): pass")
    project.runpytest("--env-mode=confirmed").assert_outcomes(passed=7, failed=3, skipped=2)
    project.runpytest("test_mine.py").assert_outcomes(passed=1)
    monkeypatch.chdir("probes")
    project.runpytest().stdout.fnmatch_lines(["*built-in, replay mode*", "*har.json*"])


def test_xfail_marks_from_conftest(project, run):
    project.makeconftest("""
        import pytest
        def pytest_collection_modifyitems(items):
            for item in items:
                if item.name[:3] in ("006", "009", "010"):
                    item.add_marker(pytest.mark.xfail(strict=True, raises=AssertionError))
    """)
    result = run("--probe=probes/har.json")
    result.assert_outcomes(passed=6, xfailed=3, skipped=2)
    assert (result.ret, result.report["summary"]["equal"]) == (0, 6)


def test_a_broken_environment_is_an_error_even_under_xfail(project, run):
    project.makeconftest(BROKEN)
    result = run("--probe=probes/har.json")
    result.stdout.fnmatch_lines(["*the disk is on fire*"])
    assert result.parseoutcomes()["errors"] >= 7
    assert result.report["partial"]
    project.makeconftest(
        f"{BROKEN}\ndef pytest_collection_modifyitems(items):\n    [i.add_marker(pytest.mark.xfail) for i in items]"
    )
    assert run("--probe=probes/har.json").ret == 1


def test_no_compared_step_is_no_pass(run):
    assert run("--probe=probes/har.json", "-k", "007").ret == pytest.ExitCode.NO_TESTS_COLLECTED


def test_setup_plan_calls_nothing(project, run):
    project.makeconftest(BROKEN)
    assert run("--probe=probes", "--setup-plan").ret == 0
    assert not (project.path / "resets.txt").exists()


def test_transcripts_hold_the_translated_calls(project, run):
    run("--probe=probes/har.json", "--env-transcript=out")
    entries = {entry["_ordinal"]: entry for entry in read_json(project.path / "out/har.har")["log"]["entries"]}
    assert entries[5]["request"]["url"].endswith("/api/notes/2")
    assert entries[6]["response"]["status"] == 0


@pytest.mark.parametrize(
    "claim", ["step.differences == ()", "not step.differences", "result.steps[9].equal", "result.agreement == 1"]
)
def test_a_users_assert_shows_the_differences(project, claim):
    project.makepyfile(f"""
        from pytest_envfidelity import check
        def test_mine():
            result = check("probes/har.json", evidence="c.json")
            step = result.steps[9]
            assert {claim}
    """)
    output = project.runpytest("-rN").stdout
    output.fnmatch_lines(["E *status*", "E *application: 409", "E *environment: 204"])
    assert output.str().count("application: 409") == 1


@pytest.mark.parametrize("name", ["my probe é.HAR", "a[1].har", "a&b.har"])
def test_odd_file_names_run_and_can_be_selected(project, run, samples, name):
    (project.path / name).write_bytes((samples / "probe-har.har").read_bytes())
    run("--probe", name).assert_outcomes(passed=6, failed=3, skipped=2)
    run("--probe", name, "-k", "005").assert_outcomes(passed=1, deselected=10)


def test_hostile_text_survives_xdist_junit_and_html(pytester):
    hostile = "\ud800\x1b[31m<script>alert(1)</script>"
    write_har(pytester.path / "c.har", [har_entry("GET /api/x", {"a": "plain"})])
    write_har(pytester.path / "p.har", [har_entry("GET /api/x", {"a": hostile, hostile: 1})])
    outputs = ["--junitxml=j.xml", "--html=r.html", "--self-contained-html", "--env-markdown=r.md"]
    result = pytester.runpytest("--env-evidence=c.har", "--probe=p.har", "-n1", *outputs)
    result.assert_outcomes(failed=1)
    assert "\x1b[31m<" not in result.stdout.str()
    assert re.search(r'name="envfidelity\.', (pytester.path / "j.xml").read_text(encoding="utf-8"))
    assert "<script>alert" not in (pytester.path / "r.html").read_text(encoding="utf-8")


def test_a_run_without_probes_imports_next_to_nothing(pytester):
    pytester.makepyfile("""
        import sys
        def test_imports():
            assert not {"orjson", "httpx"} & set(sys.modules)
            ours = {name.partition(".")[2] for name in sys.modules if name.startswith("pytest_envfidelity.")}
            assert ours == {"options", "plugin", "plugin.entry", "plugin.hooks"}
    """)
    pytester.runpytest_subprocess("-p", "no:anyio").assert_outcomes(passed=1)


@pytest.mark.parametrize("folder", [".recordings", "build/recordings"])
def test_probes_in_a_folder_that_pytest_skips_run_and_its_tests_do_not(project, folder):
    project.makeini(f"[pytest]\nenv_evidence = c.json\nenv_probes = {folder}")
    project.makepyfile(test_mine="def test_mine(): pass", **{f"{folder}/test_skipped": "def test_no(): pass"})
    (project.path / "probes/har.json").rename(project.path / folder / "har.json")
    project.runpytest().assert_outcomes(passed=7, failed=3, skipped=2)


def test_the_runs_own_files_may_lie_among_the_probes(project):
    arguments = ["--env-evidence=c.json", "--probe=probes", "--env-known=probes/k.json", "--env-report=probes/r.json"]
    project.runpytest(*arguments, "--env-update-known")
    project.runpytest(*arguments).assert_outcomes(passed=13, xfailed=3, skipped=4)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a file name")
def test_a_file_name_with_markup_and_undecodable_bytes_stays_text_in_the_page(project, run):
    name = "<img src=x>\udce9\x1b.json"
    (project.path / "probes/har.json").rename(project.path / name)
    run(f"--probe={name}", "--html=r.html", "--self-contained-html").assert_outcomes(passed=6, failed=3, skipped=2)
    assert not re.search("<img src=x|\x1b", (project.path / "r.html").read_text(encoding="utf-8"))


def test_a_shell_pattern_after_probe_names_them_all(run, capsys):
    expanded = ["--probe", "probes/browser.json", "probes/har.json"]
    run(*expanded).assert_outcomes(passed=12, failed=4, skipped=4)
    run(*expanded[:2], "--probe", "probes/har.json", "probes/browser.json").assert_outcomes(
        passed=6, failed=1, skipped=2
    )
    capsys.readouterr()
    main(["compare", "--env-evidence=c.json", *expanded])
    assert "12 of 15 steps" in capsys.readouterr().out


def test_the_next_command_keeps_an_option_that_overrode_the_ini_file(project, run):
    project.makeini("[pytest]\nenv_ids = named")
    run("--probe=probes", "--env-ids=inferred").stdout.fnmatch_lines(["  pytest * --env-ids=inferred *"])


@pytest.mark.parametrize("names", [["browser", "har"], ["har", "browser"]])
def test_all_probes_of_a_folder_run_in_the_order_given(project, run, names):
    result = run(*(f"--probe=probes/{name}.json" for name in names), "--collect-only", "-q")
    files = [line.partition("::")[0] for line in result.outlines if "::" in line]
    assert list(dict.fromkeys(files)) == [f"probes/{name}.json" for name in names]


def test_a_test_file_among_the_probes_is_left_alone(project, run):
    project.makepyfile(**{"probes/test_mine": "def test_mine(): pass"})
    run("--probe=probes").assert_outcomes(passed=12, failed=4, skipped=4)


@pytest.mark.parametrize(("options", "kept"), [([], 0), (["--durations=0"], 22)])
def test_silent_setups_and_teardowns_are_kept_only_to_show_durations(project, run, options, kept):
    project.makeconftest("""
        import pytest

        @pytest.hookimpl(tryfirst=True)
        def pytest_runtest_logreport(report):
            report.duration = 0.0

        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"kept {len(terminalreporter.stats[''])}")
    """)
    run("--probe=probes/har.json", *options).stdout.fnmatch_lines([f"kept {kept}"])


def test_no_probe_and_no_result_is_held_when_pytest_looks_for_garbage(pytester):
    calls = [
        har_entry("GET /api/notes", [{"id": 1, "title": "a"}]),
        har_entry("GET /api/notes/1", {"id": 1, "title": "a"}),
    ]
    missing = har_entry("GET /api/notes/9", {"error": "No note 9"}, status=404)
    write_har(pytester.path / "c.har", [*calls, missing])
    write_har(pytester.path / "p.har", [*calls, missing])
    pytester.makeconftest("""
        import collections, gc

        def census(moment):
            gc.collect()
            counts = collections.Counter(type(each).__name__ for each in gc.get_objects())
            records = sum(type(each) is dict and each.get("status") == "passed" for each in gc.get_objects())
            print(f"\\n{moment}: {counts['Probe']} probes, {counts['Ruling']} rulings, {records} outcomes")

        def pytest_terminal_summary():
            census("summary")

        def pytest_unconfigure():
            census("end")
    """)
    result = pytester.runpytest_subprocess("--env-evidence=c.har", "--probe=p.har", "--env-mode=predict")
    result.stdout.fnmatch_lines(["summary: 1 probes, 3 rulings, 3 outcomes", "end: 0 probes, 0 rulings, 0 outcomes"])


def test_a_slow_setup_is_kept_for_plugins_that_add_up_times(project, run):
    project.makeconftest("""
        import pytest

        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_makereport(item, call):
            report = yield
            report.duration = 3.0 if call.when == "setup" and item.name.startswith("000") else 0.0
            return report

        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"took {sum(report.duration for report in terminalreporter.stats[''])}")
    """)
    run("--probe=probes/har.json").stdout.fnmatch_lines(["took 3.0"])


@pytest.mark.parametrize(("others", "is_usual"), [([], False), (["test_own.py"], True)])
def test_the_garbage_collector_keeps_its_pace_for_other_tests(project, run, others, is_usual):
    project.makepyfile(test_own="def test_own(): pass")
    project.makeconftest(f"""
        import gc

        def pytest_terminal_summary(terminalreporter):
            terminalreporter.line(f"usual: {{gc.get_threshold() == {gc.get_threshold()}}}")
    """)
    run("--probe=probes/har.json", *others).stdout.fnmatch_lines([f"usual: {is_usual}"])


def test_a_pace_that_the_user_sets_during_a_run_stays():
    usual = gc.get_threshold()
    with collecting_seldom():
        gc.set_threshold(123)
    chosen = gc.get_threshold()[0]
    gc.set_threshold(*usual)
    assert chosen == 123


def test_a_step_has_the_hooks_and_keywords_of_its_own_folder_alone(run, project):
    logging = "def pytest_runtest_logreport(report):\n    open({!r}, 'a').write(str(sorted(report.keywords)) + '\\n')"
    for folder in ("probes", "unit"):
        project.makepyfile(**{f"{folder}/conftest": logging.format(f"{folder}.log")})
    project.makepyfile(**{"unit/test_other": "def test_other(): pass"})
    run("--probe=probes/har.json", "--import-mode=importlib", "unit")
    steps, others = ((project.path / f"{folder}.log").read_text("utf-8").splitlines() for folder in ("probes", "unit"))
    assert (len(steps), len(others)) == (33, 3)
    assert all("'envfidelity'" in line and "'har.json'" in line and "'probes'" in line for line in steps)


def test_a_verbose_run_prints_ids_that_select_their_steps(run):
    printed = [line.split()[0] for line in run("--probe=probes", "-v").outlines if " PASSED " in line]
    assert printed[0] == "probes/browser.json::001-get_notes"
    run("--probe=probes", *printed).assert_outcomes(passed=12)


def test_keywords_from_a_session_fixture_reach_every_step(project, run):
    project.makeconftest(
        """
        import pytest

        @pytest.fixture(autouse=True, scope="session")
        def label(request):
            request.node.keywords["nightly"] = 1

        def pytest_runtest_logreport(report):
            assert "nightly" in report.keywords
        """
    )
    run("--probe=probes").assert_outcomes(passed=12, failed=4, skipped=4)


def test_probes_that_are_links_to_the_capture_keep_their_names(pytester):
    capture = write_har(pytester.path / "capture.har", [har_entry("GET /api/x", {"a": 1})])
    for name in ("a.har", "b.har"):
        (pytester.path / name).hardlink_to(capture)
    result = pytester.runpytest("--env-evidence=capture.har", "--probe=a.har", "--probe=b.har", "--env-report=r.json")
    result.assert_outcomes(passed=2)
    assert [probe["label"] for probe in read_json(pytester.path / "r.json")["probes"]] == ["a.har", "b.har"]


def test_a_forgotten_login_is_named_as_the_next_thing_to_mend(pytester):
    write_har(pytester.path / "p.har", [har_entry(f"PUT /api/notes/{n}", {"id": n}, sent={}) for n in (1, 2)])
    pytester.makepyfile(
        locked="""
        def create():
            def application(environ, start_response):
                start_response("401 Unauthorized", [])
                return []
            return application
        """
    )
    pytester.syspathinsert()
    result = pytester.runpytest("--probe=p.har", "--env-app=locked:create")
    result.stdout.fnmatch_lines(["*asks for a login*", "next:*--env-send-header*"])
    result.stdout.no_fnmatch_line("*--env-ids=inferred*")
