"""What ten times the input costs a whole pytest run, and what a 100 MB capture costs.

    python benchmarks/scaling.py [--rounds N]

The cost of a one-step run is taken off both sizes, so that start-up does not flatter the ratios.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from processes import Cost, pytest_cost

Exchange = tuple[str, object, int, object]
"""A request line, its body, the status and the answer."""

START = datetime(2026, 3, 2, 10, tzinfo=UTC)
OPTIONS = (
    "-ppytest_envfidelity.plugin.entry",
    "--env-evidence=capture.har",
    "--env-mode=predict",
    "--env-ids=inferred",
    "--env-report=r.json",
)


def order(number: int, first_id: int, state: str = "open") -> dict[str, object]:
    return {
        "id": first_id + number,
        "title": f"Order of crate {number}",
        "state": state,
        "quantity": number % 7,
        "notes": "Leave it at the side door, under the awning. " * 3,
        "link": f"http://shop.test/api/orders/{first_id + number}",
        "created_at": (START - timedelta(seconds=number)).isoformat(),
    }


def listing(count: int, first_id: int) -> Exchange:
    return "GET /api/orders", None, 200, [order(number, first_id) for number in range(count)]


def reads(count: int, first_id: int, state: str = "open") -> list[Exchange]:
    return [(f"GET /api/orders/{first_id + n % 20}", None, 200, order(n % 20, first_id, state)) for n in range(count)]


def history(rounds: int) -> Iterator[Exchange]:
    """A capture in which orders are made, read, changed and deleted, five entries a round."""
    yield listing(20, 1)
    for number in range(20, 20 + rounds):
        made, closed, path = order(number, 1), order(number, 1, "closed"), f"/api/orders/{number + 1}"
        yield from [
            ("POST /api/orders", {key: made[key] for key in ("title", "quantity", "notes")}, 201, made),
            (f"GET {path}", None, 200, made),
            (f"PATCH {path}", {"state": "closed"}, 200, closed),
            (f"DELETE {path}", None, 204, None),
            listing(20, 1),
        ]


SMALL_CAPTURE = [*history(2), *reads(20, 1)]
WORK: dict[str, tuple[int, Callable[[int], tuple[Iterable[Exchange], Iterable[Exchange]]]]] = {
    "steps": (2000, lambda size: (SMALL_CAPTURE, [listing(20, 501), *reads(size, 501)])),
    "failures": (2000, lambda size: (SMALL_CAPTURE, [listing(20, 501), *reads(size, 501, "lost")])),
    "capture entries": (2000, lambda size: (history(size // 5), [listing(20, 501)])),
    "list length": (4000, lambda size: ([listing(size, 1), *reads(20, 1)], [listing(size, 100_001)])),
}


def write_har(path: Path, exchanges: Iterable[Exchange]) -> None:
    """Entry by entry: a child's peak memory starts at that of this process."""
    with path.open("w", encoding="utf-8") as file:
        file.write('{"log": {"version": "1.2", "entries": [')
        for index, (line, sent, status, answer) in enumerate(exchanges):
            method, target = line.split()
            request: dict[str, object] = {"method": method, "url": f"http://shop.test{target}"}
            if sent:
                request["postData"] = {"mimeType": "application/json", "text": json.dumps(sent)}
            content = {"mimeType": "application/json", "text": json.dumps(answer) if answer else ""}
            started = (START + timedelta(milliseconds=index)).isoformat()
            entry = {"startedDateTime": started, "request": request, "response": {"status": status, "content": content}}
            file.write("," * bool(index) + json.dumps(entry))
        file.write("]}}")


def run(folder: Path, capture: Iterable[Exchange], probe: Iterable[Exchange]) -> Cost:
    write_har(folder / "capture.har", capture)
    write_har(folder / "probe.har", probe)
    return pytest_cost(folder, *OPTIONS, "--probe=probe.har", statuses=(0, 1))


def run_probes(folder: Path, count: int) -> Cost:
    """That many files of one step each."""
    (folder / "probes").mkdir(parents=True, exist_ok=True)
    write_har(folder / "capture.har", SMALL_CAPTURE)
    for number in range(count):
        write_har(folder / "probes" / f"{number:05}.har", reads(1, 1))
    return pytest_cost(folder, *OPTIONS, "--probe=probes", statuses=(0, 1))


def show(name: str, size: int, small: Cost, large: Cost, idle: Cost) -> None:
    seconds = (large.seconds - idle.seconds) / (small.seconds - idle.seconds)
    memory = (large.megabytes - idle.megabytes) / max(small.megabytes - idle.megabytes, 1)
    print(f"{name}, {size} to {10 * size}: {seconds:.1f}x time ({large.seconds:.1f} s), {memory:.1f}x memory")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, help="take the best of that many runs of each size")
    rounds = range(parser.parse_args().rounds)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        idle = min(run(folder, SMALL_CAPTURE, [listing(20, 501)]) for _ in range(3))
        for name, (size, make) in WORK.items():
            small, large = (min(run(folder, *make(each)) for _ in rounds) for each in (size, 10 * size))
            show(name, size, small, large, idle)
        small, large = (min(run_probes(folder / str(count), count) for _ in rounds) for count in (1000, 10_000))
        show("probes", 1000, small, large, idle)
        huge = run(folder, history(11_000), [listing(20, 501)])
        megabytes = (folder / "capture.har").stat().st_size / 2**20
        print(f"{megabytes:.0f} MB capture: {huge.seconds:.0f} s, memory {huge.megabytes / megabytes:.1f}x its size")


if __name__ == "__main__":
    main()
