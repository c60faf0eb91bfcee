"""Real applications against their twins, and the benchmark that measures this at full size."""

import subprocess
import sys

import pytest

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.environments.recorded import RecordedEnvironment
from pytest_envfidelity.recording.read import read_recording
from tests.support import ROOT


@pytest.mark.parametrize("application", ["json-server", "jsonapi", "kinto", "vendure"])
def test_inferred_raises_no_false_alarm_and_sends_what_the_twin_was_sent(corpus, application):
    paths = sorted((corpus / application / "probes").iterdir())
    twins = RecordedEnvironment(corpus / application / "twins", paths)
    for path in paths:
        results = run_probe(read_recording(path), twins, None, CompareOptions(ids="inferred"))
        assert [result.step.ordinal for result in results if not result.equal_ignoring_order] == []
        recorded = [each.call for each in read_recording(corpus / application / "twins" / path.name).exchanges]
        assert [(each.call.path, each.call.query, each.call.body) for each in results] == [
            (call.path, call.query, call.body) for call in recorded
        ]


def test_the_benchmark_plants_faults_and_they_are_reported(corpus):
    command = [sys.executable, ROOT / "benchmarks" / "comparer.py", corpus / "jsonapi", "--only=faults", "--faults=30"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    (total,) = (line.split() for line in table.splitlines() if line.split()[:1] == ["all"])
    assert total[1] == "100.00%"
    assert int(total[2].strip("()").partition("/")[2]) >= 30
