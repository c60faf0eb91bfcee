"""What ten times the input costs the comparer alone, in CPU time and in peak allocated memory.

    python benchmarks/comparer_scaling.py [WORD ...]

Only the cases with one of the words in their names are run. The garbage collector is off while a case is timed.
"""

from __future__ import annotations

import gc
import random
import sys
import time
import tracemalloc
import uuid
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from statistics import mean

from pytest_envfidelity.compare.alignment.recordings import pair_calls
from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.runner import run_probe
from pytest_envfidelity.core.body import NO_BODY, Body
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.manifest.infer import infer_manifest
from pytest_envfidelity.recording.model import Exchange, Recording

Line = tuple[str, Json, Json]
"""A request line, its body and the answer."""
Side = Callable[[int, int], list[Line]]
"""The calls of one instance, given a size and its first id."""

START, ORIGIN = datetime(2026, 3, 2, 10, tzinfo=UTC), "http://shop.test"
LIVE, ENV = 100_000, 500_000
SIZE, ROUNDS = 120, 3
"""Ten times that many orders stay below the size at which `named` leaves a body out."""


def word(number: int) -> str:
    return "".join("bdgklmnprt"[int(digit)] + "a" for digit in str(number))


def token(number: int) -> str:
    return str(uuid.UUID(int=random.Random(number).getrandbits(128)))


def order(number: int, first: int) -> dict[str, Json]:
    return {
        "id": first + number,
        "uuid": token(first + number),
        "title": word(number),
        "link": f"{ORIGIN}/orders/{first + number}",
        "created_at": (START - timedelta(seconds=1 + number + first % 7)).isoformat(),
    }


def lifetimes(size: int, first: int) -> list[Line]:
    """Each order is made, read, given a note and deleted."""
    lines: list[Line] = []
    for number in range(size // 2):
        made, path = order(number, first), f"/orders/{first + number}"
        note = {"id": 1 + first // LIVE, "number": 1, "order": first + number, "text": word(number)}
        lines += [
            ("POST /orders", {"title": word(number)}, made),
            (f"GET {path}", None, made),
            (f"POST {path}/notes", {"order": first + number, "text": word(number)}, note),
            (f"DELETE {path}", None, {}),
        ]
    return lines


def failures(size: int, first: int) -> list[Line]:
    return [(f"GET /orders/{first + n}", None, {**order(n, first), "state": word(first)}) for n in range(size)]


def polls(size: int, first: int) -> list[Line]:
    return [("GET /orders/latest", None, order(0, first))] * size


def named_routes(size: int, first: int) -> list[Line]:
    """Each path makes a kind of its own, and all kinds hold the same few ids."""
    return [(f"GET /{word(n)}s/{first + n % 3}", None, order(n % 3, first)) for n in range(size)]


def listing(item: Callable[[int, int], Json]) -> Side:
    return lambda size, first: [("GET /orders", None, [item(number, first) for number in range(size)])]


def members(member: Callable[[int, int], tuple[str, Json]]) -> Side:
    return lambda size, first: [("GET /orders", None, dict(member(number, first) for number in range(size)))]


def shuffled(items: list[Json], first: int) -> list[Json]:
    return items if first == LIVE else random.Random(0).sample(items, len(items))


def reordered(side: Side) -> Side:
    return lambda size, first: [(line, sent, shuffled(body, first)) for line, sent, body in side(size, first)]


def keyless(number: int, first: int) -> Json:
    return {"id": first + number, "x": number % 50, "y": number // 50}


PROBES: dict[str, Side] = {
    "steps with new ids": lifetimes,
    "steps that fail": failures,
    "steps on routes of their own": named_routes,
    "list in order": listing(order),
    "list reordered": reordered(listing(order)),
    "list with all items changed": listing(lambda n, first: {**order(n, first), "title": word(first + n)}),
    "list without keys": listing(keyless),
    "list without keys, reordered": reordered(listing(keyless)),
    "list of ids, reordered": reordered(listing(lambda n, first: first + n)),
    "list of like items": listing(lambda n, first: {"id": first + n, "state": "open"}),
    "object keyed by ids": members(lambda n, first: (str(first + n), order(n, first))),
    "object with all members changed": members(lambda n, first: (word(n), word(first))),
    "object with all numbers changed": members(lambda n, first: (word(n), first + n * first // LIVE)),
    "object with other members": members(lambda n, first: (word(first + n), True)),
    "text with ids": lambda size, first: [("GET /feed", None, " ".join(map(token, range(first, first + size))))],
}
RECORDINGS: dict[str, Side] = {
    "other ids": lifetimes,
    "one call repeated": polls,
    "a tenth left out": lambda size, first: [
        line for at, line in enumerate(lifetimes(size, first)) if first == LIVE or at % 10
    ],
    "reordered": lambda size, first: shuffled(lifetimes(size, first), first),
    "routes of their own": named_routes,
}


class Playback:
    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    def reset(self, probe: str, /) -> None:
        self._answers = (answer for _, _, answer in self._recording.answered)

    def answer(self, call: Call, /) -> Answer:
        return next(self._answers)


def recording(lines: list[Line]) -> Recording:
    exchanges = []
    for ordinal, (line, sent, answered) in enumerate(lines):
        call = Call(*line.split(), body=Body.of_json(sent) if sent else NO_BODY, started=START)
        exchanges.append(Exchange(ordinal, call, Answer(200, Body.of_json(answered)), ORIGIN))
    return Recording(Path("probe.har"), "", ORIGIN, tuple(exchanges))


def comparing(side: Side, options: CompareOptions, size: int) -> Callable[[], object]:
    probe, twin = recording(side(size, LIVE)), recording(side(size, ENV))
    manifest = infer_manifest([probe])
    return lambda: run_probe(probe, Playback(twin), replace(manifest), options)  # a copy has no matches cached


def aligning(side: Side, size: int) -> Callable[[], object]:
    return partial(pair_calls, recording(side(size, LIVE)), recording(side(size, ENV)))


def cases() -> Iterator[tuple[str, Callable[[int], Callable[[], object]]]]:
    for name, side in PROBES.items():
        yield f"named: {name}", partial(comparing, side, CompareOptions(ids="named"))
        yield f"inferred: {name}", partial(comparing, side, CompareOptions(ids="inferred"))
    for name, side in RECORDINGS.items():
        yield f"aligning: {name}", partial(aligning, side)


def forget() -> None:
    """A small input fits in caches that a large one overflows, so each run starts with none."""
    for name, module in list(sys.modules.items()):
        for member in vars(module).values() if name.startswith("pytest_envfidelity") else ():
            if hasattr(member, "cache_clear"):
                member.cache_clear()


def seconds(work: Callable[[], object]) -> float:
    forget()
    started = time.process_time()
    work()
    return time.process_time() - started


def peak_bytes(work: Callable[[], object]) -> int:
    forget()
    gc.collect()  # it also empties the free lists, whose objects would not be traced
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def main() -> None:
    gc.disable()
    print(f"{f'{SIZE} to {10 * SIZE}':<46}{'time':>7}{'':>10}{'memory':>8}")
    for name, prepare in cases():
        if not sys.argv[1:] or any(each in name for each in sys.argv[1:]):
            gc.collect()
            small, large = prepare(SIZE), prepare(10 * SIZE)
            # Ten small runs against a large one, so that a busy machine slows both alike.
            rounds = [(mean(seconds(small) for _ in range(10)), seconds(large)) for _ in range(ROUNDS)]
            short, long = map(min, zip(*rounds, strict=True))
            memory = peak_bytes(large) / peak_bytes(small)
            print(f"{name:<46}{long / short:>6.1f}x{1000 * long:>7.0f} ms{memory:>7.1f}x", flush=True)


if __name__ == "__main__":
    main()
