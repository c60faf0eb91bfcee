"""Source text for the conftest files that tests write."""

TEAPOT = """
import pytest
from pytest_envfidelity import Answer

class Teapot:
    def reset(self, probe):
        with open("resets.txt", "a", encoding="utf-8") as log:
            print(probe, file=log)

    def answer(self, call):
        return Answer(418)
"""

FIXTURE = f"""{TEAPOT}
@pytest.fixture
def environment():
    return Teapot()
"""

HOOK = f"""{TEAPOT}
def pytest_envfidelity_environment(probe):
    return Teapot() if probe.name == "har.json" else None
"""

BROKEN = f"""{TEAPOT}
class Broken(Teapot):
    def answer(self, call):
        if call.method == "POST":
            raise RuntimeError("the disk is on fire")
        return Answer(418)

@pytest.fixture
def environment():
    return Broken()
"""


def statuses(report, probe=0):
    return {result["env_status"] for result in report["probes"][probe]["results"]}
