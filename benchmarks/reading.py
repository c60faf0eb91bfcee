"""Time and peak memory of reading a capture, inferring its manifest and replaying it, at two sizes.

    python benchmarks/reading.py CORPUS/gitea/capture.har

The capture is repeated, with other ids, up to 10 and 100 MB. The peer is `json.load` of the same file, which does
no more than parse it. Each figure comes from a process of its own. Needs a POSIX system, for `resource`.
"""

import argparse
import json
import re
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

NUMBER_IN_PATH = re.compile(r"(?<=[a-z]/)\d+(?=[/?.]|$)")


def grow(capture: Path, target: Path, size: int) -> None:
    entries = json.loads(capture.read_bytes())["log"]["entries"]
    with target.open("w", encoding="utf-8") as stream:
        stream.write('{"log": {"version": "1.2", "entries": [')
        copy = 0
        while stream.tell() < size:
            for position, entry in enumerate(entries):
                url = NUMBER_IN_PATH.sub(rf"\g<0>{copy:06}", entry["request"]["url"])
                stream.write("," if copy or position else "")
                stream.write(json.dumps({**entry, "request": {**entry["request"], "url": url}}, ensure_ascii=False))
            copy += 1
        stream.write("]}}")


def peer(path: Path) -> None:
    with path.open(encoding="utf-8") as stream:
        json.load(stream)


def ours(path: Path, stage: str) -> None:
    from pytest_envfidelity.manifest.infer import infer_manifest
    from pytest_envfidelity.recording.read import read_recording
    from pytest_envfidelity.simulator.replay import Replay

    capture = read_recording(path)
    if stage != "read":
        manifest = infer_manifest([capture])
    if stage == "replay":
        replay = Replay(capture, manifest)
        for _, call, _ in capture.answered:
            replay.answer(call)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("capture", type=Path)
    parser.add_argument("--stage", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.stage:
        peer(arguments.capture) if arguments.stage == "json.load" else ours(arguments.capture, arguments.stage)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(time.process_time(), peak)
        return
    print(f"{'up to':10}{'MB':>6}{'CPU s':>8}{'peak MB':>9}{'x file':>8}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.har")
        for size in (10_000_000, 100_000_000):
            grow(arguments.capture, path, size)
            for stage in ("json.load", "read", "infer", "replay"):
                output = subprocess.check_output([sys.executable, __file__, path, "--stage", stage], text=True)
                seconds, peak = map(float, output.split())
                stored = path.stat().st_size
                print(f"{stage:10}{stored / 1e6:6.0f}{seconds:8.2f}{peak / 1e6:9.0f}{peak / stored:8.1f}")


if __name__ == "__main__":
    main()
