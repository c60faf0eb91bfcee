"""What the plugin costs a pytest run without probes, in instructions, which do not vary as CPU time does.

    python benchmarks/idle.py

Needs valgrind. Installs the project with pip, as a user would, in a temporary environment. The last column also
counts the plugins that our dependencies bring along.
"""

from __future__ import annotations

import os
import re
import subprocess
import tempfile
import venv
from pathlib import Path

PROJECT = Path(__file__).parent.parent
SUITES = (1, 100, 1000)
COUNTER = ("valgrind", "--tool=cachegrind", "--cache-sim=no", f"--cachegrind-out-file={os.devnull}")


def instructions(python: Path, folder: Path, *arguments: str) -> int:
    """Of a second run, so that bytecode is written."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "PYTEST"))}
    command = [python, "-m", "pytest", *arguments]
    run = {"cwd": folder, "env": {**variables, "PYTHONHASHSEED": "0"}, "capture_output": True, "check": True}
    subprocess.run(command, **run)
    counted = re.search(rb"I\s+refs:\s+([\d,]+)", subprocess.run([*COUNTER, *command], **run).stderr)
    return int(counted[1].replace(b",", b""))


def suite(folder: Path, tests: int) -> Path:
    folder.mkdir()
    (folder / "pytest.ini").write_text("[pytest]", encoding="utf-8")
    (folder / "test_empty.py").write_text("".join(f"def test_{n}(): pass\n" for n in range(tests)), encoding="utf-8")
    return folder


def without(python: Path, folders: list[Path], *packages: str) -> list[int]:
    subprocess.run([python, "-m", "pip", "uninstall", "-qy", *packages], check=True)
    return [instructions(python, folder) for folder in folders]


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        venv.create(Path(scratch, "venv"), with_pip=True)
        python = Path(scratch, "venv", "bin", "python")
        subprocess.run([python, "-m", "pip", "install", "-q", PROJECT], check=True)
        folders = [suite(Path(scratch, str(tests)), tests) for tests in SUITES]
        installed = [instructions(python, folder) for folder in folders]
        switched_off = [instructions(python, folder, "-p", "no:envfidelity") for folder in folders]
        removed = without(python, folders, "pytest-envfidelity")
        alone = without(python, folders, "pytest-html", "pytest-metadata", "anyio")
    print(f"{'empty tests':>11} {'over -p no:envfidelity':>23} {'over uninstalled':>17} {'over pytest alone':>18}")
    for tests, ours, off, gone, bare in zip(SUITES, installed, switched_off, removed, alone, strict=True):
        print(f"{tests:11} {ours / off - 1:23.1%} {ours / gone - 1:17.1%} {ours / bare - 1:18.1%}")


if __name__ == "__main__":
    main()
