"""What a pytest process costs. POSIX only."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    """CPU time."""
    megabytes: float
    """Peak resident memory."""


def pytest_cost(folder: Path, *arguments: str, statuses: tuple[int, ...] = (0,)) -> Cost:
    """Run pytest with no plugin but those that `arguments` name. Its output goes to `output.txt`."""
    shutil.rmtree(folder / ".pytest_cache", ignore_errors=True)  # or it loads the test ids of all earlier runs
    variables = {**os.environ, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    with (folder / "output.txt").open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-m", "pytest", *arguments], cwd=folder, env=variables, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in statuses:
        raise SystemExit((folder / "output.txt").read_text(encoding="utf-8")[-2000:])
    return Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10))
