"""How long learning each application takes, in CPU time.

    python benchmarks/learning.py SET

Each measurement has a process of its own, so that it starts with empty caches as a run does. The applications take
turns, and both the best and the median round are shown, since a shared machine only ever adds time.
"""

from __future__ import annotations

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import median

from pytest_envfidelity.environments.simulated import simulated_environment
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.read import read_recording
from pytest_envfidelity.run.garbage import collecting_seldom


def learning_seconds(path: Path) -> float:
    with collecting_seldom():
        capture = read_recording(path)
        manifest = infer_manifest([capture])
        started = time.process_time()
        simulated_environment(capture, manifest, "predict")
        return time.process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("set", type=Path)
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    captures = sorted(arguments.set.glob("*/capture.har"))
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as fresh:
        rounds = [list(fresh.map(learning_seconds, captures)) for _ in range(arguments.rounds)]
    print(f"{'application':14} {'best s':>7} {'median s':>9}")
    for capture, seconds in zip(captures, zip(*rounds, strict=True), strict=True):
        print(f"{capture.parent.name:14} {min(seconds):7.2f} {median(seconds):9.2f}")


if __name__ == "__main__":
    main()
