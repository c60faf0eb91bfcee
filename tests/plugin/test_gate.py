import pytest

from pytest_envfidelity import check
from pytest_envfidelity.cli import merge
from pytest_envfidelity.cli.main import main
from pytest_envfidelity.report.gate import gate
from tests.plugin.fakes import BROKEN
from tests.support import har_entry, read_json, write_har


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
@pytest.mark.parametrize(("ratio", "status", "words"), [("0.733", 0, "meets"), ("0.734", 1, "is below")])
def test_agreement_decides_the_exit_status(run, workers, ratio, status, words):
    result = run("--probe=probes", f"--env-fail-under={ratio}", *workers)
    result.assert_outcomes(passed=12, failed=4, skipped=4)
    assert result.ret == status
    figure = "agreement 0.733 (1 step compared by status only left out)"
    assert result.outlines[-1] == f"{figure} {words} --env-fail-under={ratio}: exit status {status}"


@pytest.mark.parametrize("source", ["def test_mine(): assert False", "import no_such_module"])
def test_another_failure_still_fails(project, run, source):
    project.makepyfile(test_mine=source)
    assert run("--probe=probes", "--env-fail-under=0", "test_mine.py", "--continue-on-collection-errors").ret == 1


def test_an_error_still_fails(project, run):
    project.makeconftest(BROKEN)
    assert run("--probe=probes", "--env-fail-under=0").ret == 1


def test_a_run_that_stopped_early_does_not_pass(run):
    assert run("--probe=probes/har.json", "--env-fail-under=0.5", "-x").ret == 1


def test_known_disagreements_do_not_raise_agreement(run):
    run("--probe=probes", "--env-known=k.json", "--env-update-known")
    result = run("--probe=probes", "--env-known=k.json", "--env-fail-under=0.8")
    result.assert_outcomes(passed=12, xfailed=4, skipped=4)
    assert result.ret == 1


def test_fail_on_tolerates_lesser_differences_without_changing_equal(run):
    result = run("--probe=probes/har.json", "--env-fail-on=critical")
    assert result.parseoutcomes()["failed"] < 3
    assert result.report["summary"]["equal"] == 6


SHOP = """
import pytest
from pytest_envfidelity import Answer

class Shop:
    def reset(self, probe):
        if probe == "orders.har":
            {reset}

    def answer(self, call):
        if call.path.endswith("/export"):
            {export}
        return Answer.json(200, {{"state": {state!r} if "/orders/" in call.path else "open"}})

@pytest.fixture(scope="module")
def environment(request):
    if request.node.name == "orders.har":
        {fixture}
    return Shop()
"""
SKIPS = ["pytest.skip('not yet')", "pytest.xfail('not yet')", "pytest.importorskip('no_such_module')"]


@pytest.fixture
def shop(pytester):
    write_har(pytester.path / "probes/carts.har", [har_entry("GET /api/carts/saved", {"state": "open"})])
    names = ("first", "export", "latest")
    write_har(
        pytester.path / "probes/orders.har", [har_entry(f"GET /api/orders/{n}", {"state": "open"}) for n in names]
    )

    def run(*arguments, **code):
        pytester.makeconftest(
            SHOP.format(**{"reset": "pass", "export": "pass", "fixture": "pass", "state": "open", **code})
        )
        return pytester.runpytest("--probe=probes", "-p", "no:randomly", *arguments)

    return run


@pytest.mark.parametrize("skip", SKIPS)
def test_a_skip_in_a_fake_takes_no_other_step_with_it(shop, skip):
    shop(export=skip, state="lost").assert_outcomes(passed=1, failed=2, skipped=1)


@pytest.mark.parametrize(("place", "figure"), [("export", "0.75 (1"), ("reset", "0.25 (3"), ("fixture", "0.25 (3")])
def test_a_fake_cannot_skip_its_way_through_a_gate(shop, place, figure):
    assert shop(**{place: SKIPS[0]}).ret == 0
    result = shop("--env-fail-under=0.8", "--env-report=r.json", **{place: SKIPS[0]})
    assert (result.ret, result.outlines[-1].startswith(f"agreement {figure} skipped step")) == (1, True)
    assert [main(["merge", "r.json", f"--env-fail-under={least}"]) for least in (0.8, 0.25)] == [1, 0]


def test_a_skipped_step_keeps_its_known_entry(shop, pytester):
    shop("--env-known=k.json", "--env-update-known", state="lost")
    before = read_json(pytester.path / "k.json")
    shop("--env-known=k.json", state="lost", export=SKIPS[0]).assert_outcomes(passed=1, xfailed=2, skipped=1)
    shop("--env-known=k.json", "--env-update-known", state="lost", export=SKIPS[0])
    assert read_json(pytester.path / "k.json") == before


def test_check_passes_no_run_in_which_the_fake_skipped_everything(tmp_path):
    class Absent:
        def reset(self, probe):
            pass

        def answer(self, call):
            pytest.skip("not yet")

    assert not check(write_har(tmp_path / "a.har", [har_entry("GET /api/me", {})]), Absent()).passed


def test_other_tests_do_not_carry_a_run_that_compared_nothing_through_a_gate(shop, pytester):
    pytester.makepyfile(test_mine="def test_mine(): pass")
    assert shop("test_mine.py", "-k", "test_mine", "--env-fail-under=0").ret == 1
    assert shop("test_mine.py", "-k", "test_mine", "-o", "env_fail_under=0.9").ret == 0
    pytester.makepyfile(
        marks="""
        import pytest

        def pytest_collection_modifyitems(items):
            for item in items:
                if item.get_closest_marker("envfidelity"):
                    item.add_marker(pytest.mark.skip)
        """
    )
    pytester.syspathinsert()
    assert shop("test_mine.py", "-p", "marks", "-o", "env_fail_under=0.9").ret == 1


@pytest.mark.parametrize(("ids", "agreement"), [("inferred", 0.5), ("named", 0.9)])
def test_steps_compared_by_status_alone_meet_no_gate(tmp_path, ids, agreement):
    def notes(text):
        return [har_entry(f"GET /api/notes/{n}", {"text": text}) for n in range(9)]

    entries = [*notes("tea"), har_entry("DELETE /api/notes/1", status=204)]
    for entry in entries[1:]:
        del entry["response"]["content"]["text"]
    probe = write_har(tmp_path / "a.har", entries)
    twin = write_har(tmp_path / "b.har", [*notes("milk"), entries[-1]])
    result = check(probe, recording=twin, ids=ids, fail_under=0.6)
    assert (result.passed, result.agreement) == (False, agreement)
    assert check(probe, recording=twin, ids=ids, fail_under=0.5).passed


def test_rounding_meets_no_gate_of_1():
    steps = [{"equal": bool(number), "normalised": {}} for number in range(3000)]
    assert not gate({"probes": [{"results": steps, "unobserved": []}]}, 1).is_met


def test_a_merged_gate_fails_on_a_database_finding_as_a_run_does():
    def status(database, fail_on="minor"):
        probe = {"results": [{"equal": True, "normalised": {}}], "unobserved": [], "database": database}
        return merge._gate({"partial": False, "settings": {"fail_on": fail_on}, "probes": [probe]}, 0.9)

    found = {"severities": {"minor": 0, "major": 1, "critical": 0}}
    assert [status(found), status(found, "critical"), status({**found, "known": {"state": "known"}})] == [1, 0, 0]
