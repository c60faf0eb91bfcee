"""Comparing two bodies of 10 MB that are no JSON, against two of a tenth of that, in CPU time.

    python benchmarks/trees.py [xml] [ndjson] [csv] [text]

The two sides have other ids, the environment lacks one record, and one value is wrong. The time is that of a whole
step, from bytes to verdict. It fails if ten times the size takes more than twelve times as long.
"""

from __future__ import annotations

import gc
import random
import sys
import time
import uuid
from statistics import mean

from bodies import our_step

from pytest_envfidelity.compare.options import CompareOptions
from pytest_envfidelity.core.body import Body
from pytest_envfidelity.core.messages import Answer
from pytest_envfidelity.run.garbage import collecting_seldom

LARGE, MOST_RATIO, ROUNDS = 10_000_000, 12, 3
NOTE = "Leave it with the neighbours if nobody is in and ring twice. " * 2
FORMATS = {
    "xml": (
        "text/xml",
        "<Orders>\n%s</Orders>",
        '<Order state="{state}"><Id>{id}</Id><Name>{name}</Name><Total>{total}</Total><Note>{note}</Note></Order>\n',
    ),
    "ndjson": (
        "application/x-ndjson",
        "%s",
        '{{"state":"{state}","id":"{id}","name":"{name}","total":{total},"note":"{note}"}}\n',
    ),
    "csv": ("text/csv", "state,id,name,total,note\n%s", "{state},{id},{name},{total},{note}\n"),
    "text": ("text/plain", "%s", "{state} {id} {name} {total} {note}\n"),
}


def document(name: str, size: int, *, is_env: bool) -> bytes:
    _, frame, record = FORMATS[name]
    chance = random.Random(is_env)
    count = size // len(record.format(state="open", id=uuid.UUID(int=0), name="order-00000", total=12.5, note=NOTE))
    records = (
        record.format(
            state="lost" if is_env and number == count // 2 else "open",
            id=uuid.UUID(int=chance.getrandbits(128), version=4),
            name=f"order-{number:05}",
            total=number % 90 + 10.5,
            note=NOTE,
        )
        for number in range(count)
        if not (is_env and number == count // 3)
    )
    return (frame % "".join(records)).encode()


def seconds(name: str, documents: list[bytes]) -> float:
    live, env = (Answer(200, Body(data, FORMATS[name][0])) for data in documents)
    gc.collect()
    with collecting_seldom():  # as in a run
        started = time.process_time()
        result = our_step(live, env, CompareOptions())
        taken = time.process_time() - started
    assert len(result.differences) == 2, (len(result.differences), result.differences[:3])
    return taken


def main() -> int:
    ratios = []
    for name in sys.argv[1:] or ("xml", "ndjson"):
        sizes = [[document(name, size, is_env=side) for side in (False, True)] for size in (LARGE // 10, LARGE)]
        # The small one is a mean of ten: the least of single short runs would only find a busy machine's quiet moments.
        rounds = [(mean(seconds(name, sizes[0]) for _ in range(10)), seconds(name, sizes[1])) for _ in range(ROUNDS)]
        small, large = map(min, zip(*rounds, strict=True))
        ratios.append(large / small)
        print(f"{name:<8}1 MB {small:6.2f} s   10 MB {large:6.2f} s   {large / small:5.1f}x", flush=True)
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
