import pytest

from tests.plugin.fakes import BROKEN


@pytest.mark.parametrize("workers", [[], ["-n2"]], ids=["serial", "xdist"])
@pytest.mark.parametrize(("ratio", "status", "words"), [("0.75", 0, "meets"), ("0.751", 1, "is below")])
def test_agreement_decides_the_exit_status(run, workers, ratio, status, words):
    result = run("--probe=probes", f"--env-fail-under={ratio}", *workers)
    result.assert_outcomes(passed=12, failed=4, skipped=4)
    assert result.ret == status
    assert result.outlines[-1] == f"agreement 0.75 {words} --env-fail-under={ratio}: exit status {status}"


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
