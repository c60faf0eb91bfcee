"""Under xdist, all steps of a probe go to one worker, so that the probe is replayed once."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import pytest


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def worker_number(config: pytest.Config) -> int:
    name: str = getattr(config, "workerinput", {}).get("workerid", "gw0")
    return int(name.removeprefix("gw")) if name.removeprefix("gw").isdigit() else 0


def worker_count(config: pytest.Config) -> int:
    """On the controller, how many workers it starts. Otherwise 0."""
    distributed = config.getoption("dist", "no") != "no" and not is_worker(config)
    return len(config.getoption("tx", None) or ()) if distributed and not config.getoption("collectonly") else 0


class ProbeScheduling:
    def __init__(self, probe_ids: Collection[str]) -> None:
        self._probe_ids = frozenset(probe_ids)

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_make_scheduler(self, config: pytest.Config, log: Any) -> Any:
        if config.getoption("dist") not in ("load", "loadgroup", "worksteal"):
            return None  # the other modes keep a file together already
        from xdist.scheduler import LoadGroupScheduling  # type: ignore[import-untyped]

        probe_ids = self._probe_ids

        class ByProbe(LoadGroupScheduling):  # type: ignore[misc]
            def _split_scope(self, nodeid: str) -> str:
                file = nodeid.partition("::")[0]
                return file if file in probe_ids else str(super()._split_scope(nodeid))

        return ByProbe(config, log)
