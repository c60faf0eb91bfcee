"""Whole pytest runs against bare pytest and pytest-recording, in CPU time.

    python benchmarks/speed.py CORPUS

Needs pytest-recording and requests. Each command runs with only the plugins that it needs.
"""

from __future__ import annotations

import argparse
import json
import math
import shutil
import tempfile
from pathlib import Path

from processes import pytest_cost

OURS = ("-p", "pytest_envfidelity.plugin.entry")
PEER_TESTS = """
import json, pathlib, pytest, requests

STEPS = json.loads(pathlib.Path("steps.json").read_text(encoding="utf-8"))

@pytest.mark.vcr
@pytest.mark.parametrize("number", range(len(STEPS)))
def test_step(number):
    method, url, body, status = STEPS[number]
    assert requests.request(method, url, data=body.encode(), allow_redirects=False).status_code == status
"""


def copy_probes(app: Path, folder: Path, steps: int) -> list[dict]:
    """Copies of the application's probes that hold at least that many steps, and their entries."""
    probes = {path: json.loads(path.read_bytes())["log"]["entries"] for path in sorted(app.glob("probes/*.har"))}
    entries = [entry for each in probes.values() for entry in each]
    copies = math.ceil(steps / len(entries))
    (folder / "probes").mkdir(parents=True)
    shutil.copyfile(app / "capture.har", folder / "capture.har")
    for copy in range(copies):
        for path in probes:
            shutil.copyfile(path, folder / "probes" / f"{copy:03}-{path.name}")
    return entries * copies


def write_cassettes(entries: list[dict], folder: Path) -> None:
    """One test and one cassette for each step. pytest-recording replays with the network blocked."""
    import yaml

    (folder / "cassettes" / "test_peer").mkdir(parents=True)
    steps = []
    for number, entry in enumerate(entries):
        request, response = entry["request"], entry["response"]
        body = request.get("postData", {}).get("text", "")
        steps.append([request["method"], request["url"], body, response["status"]])
        interaction = {
            "request": {"method": request["method"], "uri": request["url"], "body": body, "headers": {}},
            "response": {
                "status": {"code": response["status"], "message": ""},
                "headers": {"Content-Type": [response["content"].get("mimeType", "")]},
                "body": {"string": response["content"].get("text", "")},
            },
        }
        cassette = yaml.dump({"version": 1, "interactions": [interaction]}, Dumper=yaml.CSafeDumper)
        (folder / "cassettes" / "test_peer" / f"test_step[{number}].yaml").write_text(cassette, encoding="utf-8")
    (folder / "steps.json").write_text(json.dumps(steps), encoding="utf-8")
    (folder / "test_peer.py").write_text(PEER_TESTS, encoding="utf-8")


def measure(app: Path, folder: Path, steps: int, rounds: int, *, peer: bool) -> tuple[float, float, float]:
    """Seconds for us, for bare pytest and for the peer: the best of the rounds, in which they take turns."""
    entries = copy_probes(app, folder, steps)
    (folder / "pytest.ini").write_text("[pytest]", encoding="utf-8")
    bare_tests = f"import pytest\n@pytest.mark.parametrize('n', range({len(entries)}))\ndef test_empty(n): pass\n"
    (folder / "test_bare.py").write_text(bare_tests, encoding="utf-8")
    options = ["--env-evidence=capture.har", "--probe=probes", "--env-mode=predict", "--env-ids=inferred"]
    commands = [(*OURS, *options, "--env-report=report.json"), ("test_bare.py",)]
    if peer:
        write_cassettes(entries, folder)
        commands.append(("-p", "pytest_recording.plugin", "--block-network", "test_peer.py"))
    times = [[pytest_cost(folder, *command, statuses=(0, 1)).seconds for command in commands] for _ in range(rounds)]
    if json.loads((folder / "report.json").read_bytes())["summary"]["steps"] != len(entries):
        raise SystemExit(f"{app.name}: not every step was compared")
    ours, bare, *replaying = map(min, zip(*times, strict=True))
    return ours, bare, min(replaying, default=math.nan)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--apps", nargs="+", help="default: all")
    parser.add_argument("--steps", type=int, default=5000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peer", action="store_true", help="leave out pytest-recording, which takes longest")
    arguments = parser.parse_args()
    apps = sorted(path.parent for path in arguments.corpus.glob("*/capture.har"))
    rows = {}
    print(f"{'application':14} {'ours s':>7} {'ours / bare':>12} {'pytest-recording / ours':>24}")
    with tempfile.TemporaryDirectory() as scratch:
        for app in apps:
            if not arguments.apps or app.name in arguments.apps:
                folder = Path(scratch, app.name)
                rows[app.name] = measure(app, folder, arguments.steps, arguments.rounds, peer=not arguments.no_peer)
                show(app.name, *rows[app.name])
        show("all", *map(sum, zip(*rows.values(), strict=True)))


def show(name: str, ours: float, bare: float, peer: float) -> None:
    print(f"{name:14} {ours:7.1f} {ours / bare:12.2f} {peer / ours:24.1f}", flush=True)


if __name__ == "__main__":
    main()
