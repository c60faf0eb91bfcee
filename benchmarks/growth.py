"""What ten times the input costs where a careless algorithm would be quadratic: routes, query names, database rows.

python benchmarks/growth.py [--only CASE ...]
"""

from __future__ import annotations

import argparse
import gc
import random
import string
import uuid
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from comparer_scaling import peak_bytes, seconds

from pytest_envfidelity.compare.rules.allowances import Allowances
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.live.database.comparison import Comparison
from pytest_envfidelity.live.database.model import Column, Snapshot, Table
from pytest_envfidelity.live.database.values import Reading
from pytest_envfidelity.manifest.arguments import admit
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.model import Exchange, Recording

Work = Callable[[], object]

ORIGIN = "http://shop.test"
SIZE = 1000
CHANCE = random.Random(1)


def word() -> str:
    return "".join(CHANCE.choices(string.ascii_lowercase, k=9))


def capture(calls: Iterable[Call]) -> Recording:
    exchanges = (Exchange(n, call, Answer.json(200, {word(): n}), ORIGIN) for n, call in enumerate(calls))
    return Recording(Path("capture.har"), "ev_0", ORIGIN, tuple(exchanges))


def inferring(call: Callable[[], Call]) -> Callable[[int], Work]:
    """Infer the manifest of so many calls, and take each to its tool."""

    def prepare(size: int) -> Work:
        recording = capture(call() for _ in range(size))

        def work() -> None:
            manifest = infer_manifest([recording])
            for _, each, _ in recording.answered:
                admit(manifest.match(each), each)

        return work

    return prepare


def strays(size: int) -> Work:
    """As many calls that match nothing as there are tools."""
    recording = capture(Call("GET", f"/api/{word()}/{n}/items") for n in range(size))
    calls = [Call("GET", f"/api/{word()}/{n}/items") for n in range(size)]

    def work() -> None:
        manifest = infer_manifest([recording])
        for call in calls:
            manifest.nearest(call)

    return work


def rows(*, changed: bool) -> Callable[[int], Work]:
    """Two tables of the same rows under random keys. Where all are `changed`, none has an exact partner."""

    def snapshot(names: list[str], state: str) -> Snapshot:
        stored = tuple({"id": str(uuid.uuid4()), "name": name, "size": len(name), "state": state} for name in names)
        table = Table(
            dict.fromkeys(stored[0], Column("TEXT", False, None)), ("id",), False, frozenset(), frozenset(), stored
        )
        return Snapshot("sqlite", {"orders": table}, {})

    def prepare(size: int) -> Work:
        names = [word() for _ in range(size)]
        live, env = snapshot(names, "open"), snapshot(names, "lost" if changed else "open")
        return lambda: Comparison(live, env, Reading(exact=False, window=60, now=datetime.now(UTC)), Allowances())

    return prepare


CASES: dict[str, Callable[[int], Work]] = {
    "flat-routes": inferring(lambda: Call("GET", f"/api/{word()}")),
    "nested-routes": inferring(lambda: Call("GET", f"/api/pages/{word()}/{word()}")),
    "keyed-routes": inferring(lambda: Call("GET", f"/odata/{word()}(7)")),
    "same-names": inferring(lambda: Call("GET", f"/api/page.{word()}")),
    "query-names": inferring(lambda: Call("GET", "/api/orders", f"{word()}=1")),
    "strays": strays,
    "uuid-rows": rows(changed=False),
    "changed-uuid-rows": rows(changed=True),
}


def seconds_on_a_clean_heap(work: Work) -> float:
    gc.collect()
    return seconds(work)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--only", nargs="+", choices=CASES, default=CASES)
    names = parser.parse_args().only
    gc.disable()  # a run collects rarely too
    for name in names:
        sizes = SIZE, 10 * SIZE
        small, large = (min(seconds_on_a_clean_heap(CASES[name](size)) for _ in range(3)) for size in sizes)
        less, more = (peak_bytes(CASES[name](size)) for size in sizes)
        print(
            f"{name}, {SIZE} to {10 * SIZE}: {large / small:.1f}x time ({large:.2f} s), {more / less:.1f}x memory",
            flush=True,
        )


if __name__ == "__main__":
    main()
