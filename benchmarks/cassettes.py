"""How the time to read a cassette, and to compare it with itself, grows with its length.

    python benchmarks/cassettes.py [--calls 500] [--rounds 3]

Each figure is processor time, and the best of the rounds. The peer is PyYAML's fastest loader, which only parses.
"""

import argparse
import contextlib
import gzip
import io
import json
import tempfile
import time
import uuid
from collections.abc import Callable
from email.utils import formatdate
from pathlib import Path

import yaml

from pytest_envfidelity.cli.main import main as envfidelity
from pytest_envfidelity.recording.read import read_recording


def interaction(number: int, *, packed: bool) -> dict:
    """A note is made, and then read."""
    key, is_read = str(uuid.uuid5(uuid.NAMESPACE_URL, str(number // 2))), number % 2
    note = json.dumps({"id": key, "text": f"note {number // 2} " * 40, "tags": ["a", "b"]})
    headers = {"Content-Type": ["application/json"], **{f"X-Header-{n}": [f"value {n}"] for n in range(8)}}
    return {
        "request": {
            "method": "GET" if is_read else "POST",
            "uri": f"https://notes.example/api/notes{f'/{key}' * is_read}",
            "body": None if is_read else note,
            "headers": {**headers, "Authorization": ["Bearer <API_TOKEN>"]},
        },
        "response": {
            "status": {"code": 200, "message": "OK"},
            "headers": {**headers, "Date": [formatdate(1.7e9 + number / 5, usegmt=True)], "Content-Encoding": ["gzip"]},
            "body": {"string": gzip.compress(note.encode()) if packed else note},
        },
    }


def write(path: Path, calls: int) -> Path:
    is_yaml = path.suffix == ".yaml"
    document = {"version": 1, "interactions": [interaction(number, packed=is_yaml) for number in range(calls)]}
    path.write_text(yaml.dump(document, Dumper=yaml.CDumper) if is_yaml else json.dumps(document), encoding="utf-8")
    return path


def compare(path: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()), contextlib.redirect_stderr(io.StringIO()):
        if envfidelity(["compare", f"--probe={path}", f"--env-recording={path}"]):
            raise SystemExit(f"{path} does not agree with itself")


def peer(path: Path) -> None:
    yaml.load(path.read_bytes(), yaml.CSafeLoader)


def seconds(work: Callable[[Path], object], path: Path) -> float:
    start = time.process_time()
    work(path)
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=500)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for suffix, works in ((".yaml", (peer, read_recording, compare)), (".json", (read_recording, compare))):
            paths = [write(Path(folder, f"{times}{suffix}"), times * arguments.calls) for times in (1, 10)]
            for work in works:
                rounds = [[seconds(work, path) for path in paths] for _ in range(arguments.rounds)]
                short, long = map(min, zip(*rounds, strict=True))
                size = paths[1].stat().st_size / 1e6
                print(
                    f"{suffix} {work.__name__:15} {short:5.2f} s, {long:5.2f} s for {size:.1f} MB: {long / short:.1f}x"
                )


if __name__ == "__main__":
    main()
