import shutil

import pytest

from tests.support import ROOT


@pytest.fixture
def example(pytester):
    def run(name):
        shutil.copytree(ROOT / "conftest_examples" / name, pytester.path / name)
        return pytester.runpytest(name)

    return run


def test_the_built_in_environment_on_a_real_recording(example):
    result = example("built_in")
    assert result.ret == 0
    assert result.parseoutcomes()["passed"] >= 90


def test_a_fake(example):
    example("fake").assert_outcomes(passed=9, skipped=2)


def test_xfail_marks(example):
    example("xfail").assert_outcomes(passed=6, xfailed=3, skipped=2)
