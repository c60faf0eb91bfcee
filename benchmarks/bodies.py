"""Comparing two bodies of 50 objects with 20 fields, against deepdiff, in CPU time.

    python benchmarks/bodies.py

The two sides have other ids and clocks. Our time is that of a whole first step of a probe, with nothing known yet:
pairing, learning the ids, and the verdict. Both start from parsed JSON.
"""

from __future__ import annotations

import random
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import partial

from deepdiff import DeepDiff

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.compare.results import Step, StepResult
from pytest_envfidelity.compare.runner import ProbeRun
from pytest_envfidelity.core.jsonvalue import Json
from pytest_envfidelity.core.messages import Answer, Call
from pytest_envfidelity.recording.model import Exchange

START = datetime(2026, 3, 2, 10, tzinfo=UTC)
CALL = Call("GET", "/api/orders", started=START)
OBJECTS, ROUNDS = 50, 15


class Fixed:
    def __init__(self, answer: Answer) -> None:
        self._answer = answer

    def reset(self, probe: str, /) -> None:
        pass

    def answer(self, call: Call, /) -> Answer:
        return self._answer


def orders(first_id: int) -> list[Json]:
    """The same orders on an instance with other ids and clocks."""
    chance = random.Random(first_id)
    return [
        {
            "id": first_id + number,
            "uuid": str(uuid.UUID(int=chance.getrandbits(128))),
            "customer_id": first_id + number % 7,
            "created_at": (START - timedelta(seconds=600 - 10 * number - chance.random())).isoformat(
                timespec="milliseconds"
            ),
            "updated_at": (START - timedelta(seconds=60 - number - chance.random())).isoformat(timespec="milliseconds"),
            "title": f"Order of {number + 2} teapots",
            "note": "Leave it with the neighbours if nobody is in, and ring twice.",
            "email": f"customer{number % 7}@example.com",
            "street": f"{number + 1} Harbour Road",
            "city": ("Leeds", "Porto", "Tartu")[number % 3],
            "country": ("GB", "PT", "EE")[number % 3],
            "state": ("open", "paid")[number % 2],
            "currency": "EUR",
            "quantity": number + 2,
            "total": 12.5 * (number + 2),
            "discount": 0,
            "weight": 0.75 * (number + 2),
            "gift": number % 5 == 0,
            "express": False,
            "cancelled_at": None,
        }
        for number in range(OBJECTS)
    ]


def our_step(live: Answer, env: Answer, options: CompareOptions) -> StepResult:
    return ProbeRun(Fixed(env), None, options).step(Step(Exchange(0, CALL, live), None, "get_orders"))


def best_times(*works: Callable[[], object]) -> list[float]:
    """The least CPU time of each, in milliseconds. They take turns, so that a busy machine slows all alike."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(ROUNDS):
        for work, taken in zip(works, times, strict=True):
            for _ in range(3):
                started = time.process_time()
                work()
                taken.append(time.process_time() - started)
    return [1000 * min(taken) for taken in times]


def main() -> None:
    equal, changed = orders(501), orders(501)
    changed[30]["state"] = "lost"
    cases = {
        "equal": (equal, []),
        "one change": (changed, ["value"]),
        "reordered": (random.Random(0).sample(equal, OBJECTS), ["order"]),
    }
    live = Answer.json(200, orders(101))
    print(f"{'':<12}{'deepdiff':>10}{'named':>20}{'inferred':>20}")
    for name, (value, expected) in cases.items():
        env = Answer.json(200, value)
        ours = [partial(our_step, live, env, options) for options in (CompareOptions(ids="named"), CompareOptions())]
        for step in ours:
            assert [difference.category for difference in step().differences] == expected
        peer, *times = best_times(partial(DeepDiff, live.body.value, env.body.value), *ours)
        print(f"{name:<12}{peer:>7.1f} ms", *(f"{each:>8.2f} ms {peer / each:>6.1f}x" for each in times))


if __name__ == "__main__":
    main()
