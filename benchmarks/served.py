"""Does serving an environment change its verdicts?

    python benchmarks/served.py CORPUS [CORPUS ...]

Each application's probes run against the built-in environment, and again against `envfidelity serve`: in confirmed
mode through --env-url, and in predict mode through --env-http. Exits 1 if either share is under its target.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

ENVFIDELITY = [sys.executable, "-m", "pytest_envfidelity"]
ROUTES = {
    "confirmed": (0.99, ["--env-url={url}"]),
    "predict": (0.95, ["--env-http={url}", "--env-reset={url}/_envfidelity/reset"]),
}


def compared_steps(app: Path, options: list[str]) -> dict[tuple[int, int], Any]:
    inputs = [f"--env-evidence={app / 'capture.har'}", f"--probe={app / 'probes'}"]
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        command = [*ENVFIDELITY, "compare", "--quiet", *inputs, *options, f"--env-report={report}"]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
        probes = json.loads(report.read_bytes())["probes"]
    return {(index, step["ordinal"]): step for index, probe in enumerate(probes) for step in probe["results"]}


def served_steps(app: Path, mode: str, options: list[str]) -> dict[tuple[int, int], Any]:
    command = [*ENVFIDELITY, "serve", str(app / "capture.har"), f"--env-mode={mode}", "--host=127.0.0.1", "--port=0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout
            url = server.stdout.readline().split()[-1]
            return compared_steps(app, [*options, *(option.format(url=url) for option in ROUTES[mode][1])])
        finally:
            server.terminate()


def measure(app: Path, mode: str, options: list[str]) -> Counter[str]:
    built_in, served = compared_steps(app, [*options, f"--env-mode={mode}"]), served_steps(app, mode, options)
    counts = Counter(steps=len(built_in))
    for key, step in built_in.items():
        same = {name: key in served and served[key][name] == step[name] for name in ("equal", "differences")}
        counts.update(name for name in same if same[name])
        if not all(same.values()):
            print(f"  {app.name}, probe {key[0]}, step {key[1]} ({step['tool']}) differs when served")
    return counts


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", nargs="+", type=Path, help="A folder of applications, or one application.")
    parser.add_argument("--env-ids", default="inferred", choices=["named", "inferred"])
    arguments = parser.parse_args()
    apps = [capture.parent for folder in arguments.corpus for capture in sorted(folder.rglob("capture.har"))]
    if not apps:
        parser.error("no capture.har was found")
    met = True
    for mode, (target, route) in ROUTES.items():
        total = sum((measure(app, mode, [f"--env-ids={arguments.env_ids}"]) for app in apps), Counter[str]())
        share = total["equal"] / total["steps"]
        print(
            f"{mode} through {route[0].partition('=')[0]}: the same verdict on {total['equal']} of {total['steps']} "
            f"steps ({share:.1%}, target {target:.0%}); the same differences on {total['differences']}",
            flush=True,
        )
        met &= share >= target
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
