"""What ten times the input costs when nothing repeats: each request, entity, id and text is new.

    python benchmarks/distinct.py [--huge] [--only CASE] [--rounds N]

Whole pytest runs, in both modes. The cost of a three-step run is taken off both sizes.
"""

from __future__ import annotations

import argparse
import hashlib
import json
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from processes import Cost, pytest_cost
from scaling import START, Exchange, write_har

Entity = dict[str, Any]
ENTRIES_PER_ROUND = 14
WORDS = [
    "amber",
    "birch",
    "cedar",
    "delta",
    "ember",
    "fjord",
    "grove",
    "heath",
    "inlet",
    "jetty",
    "knoll",
    "larch",
    "marsh",
    "north",
    "oriel",
    "pines",
]


def prose(seed: str, length: int) -> str:
    return " ".join(WORDS[byte % len(WORDS)] for byte in hashlib.shake_128(seed.encode()).digest(length))


def customer(number: int) -> Entity:
    identity = uuid.UUID(bytes=hashlib.shake_128(str(number).encode()).digest(16), version=4)
    name = f"{prose(f'name {number}', 2).title()} {number}"
    return {"id": str(identity), "name": name, "email": f"buyer{number}@mail.test"}


def tag(number: int) -> Entity:
    name = f"{prose(f'tag {number}', 1)} {number}"
    return {"id": number, "name": name, "slug": name.replace(" ", "-")}


def order(number: int, state: str = "closed") -> Entity:
    """It has the tag of its own number and the one before, so that the link is many-to-many."""
    return {
        "id": number,
        "title": f"Crate {number} of {prose(f'title {number}', 2)}",
        "state": state,
        "quantity": number % 7 + 1,
        "details": prose(f"details {number}", 120),
        "customer": customer(number),
        "tag_ids": list(range(max(number - 1, 1), number + 1)),
        "link": f"http://shop.test/api/orders/{number}",
        "due_at": (START + timedelta(days=30, minutes=number)).isoformat(),
    }


def page(entities: Iterable[Entity], total: int) -> Entity:
    return {"total": total, "items": list(entities)}


def without(entity: Entity, *names: str) -> Entity:
    return {name: value for name, value in entity.items() if name not in names}


def stock(count: int) -> Iterator[Exchange]:
    """The lists of what there is at the start."""
    for name, make in (("customers", customer), ("tags", tag), ("orders", order)):
        yield f"GET /api/{name}", None, 200, page(map(make, range(1, count + 1)), count)


def trade(after: int, rounds: int) -> Iterator[Exchange]:
    """In each round a new customer places an order with a new tag, and they are read, changed and annotated."""
    for number in range(after + 1, after + rounds + 1):
        buyer, label, placed, path = customer(number), tag(number), order(number, "open"), f"/api/orders/{number}"
        sent = without(placed, "id", "state", "customer", "link") | {"customer_id": buyer["id"]}
        note = {"id": number - after, "order_id": number, "text": prose(f"note {number}", 40)}
        latest = page(map(order, range(number - 2, number + 1)), number)
        yield from [
            ("POST /api/customers", without(buyer, "id"), 201, buyer),
            (f"GET /api/customers/{buyer['id']}", None, 200, buyer),
            ("POST /api/tags", {"name": label["name"]}, 201, label),
            (f"GET /api/tags/{label['slug']}", None, 200, label),
            ("POST /api/orders", sent, 201, placed),
            (f"GET {path}", None, 200, placed),
            (f"PATCH {path}", {"state": "closed"}, 200, order(number)),
            (f"GET /api/orders?customer_id={buyer['id']}", None, 200, page([order(number)], 1)),
            (f"GET /api/orders?offset={number - 3}&limit=3", None, 200, latest),
            (f"POST {path}/notes", {"text": note["text"]}, 201, note),
            (f"GET {path}/notes", None, 200, page([note], 1)),
            (f"DELETE {path}/notes/{note['id']}", None, 204, None),
            (f"GET /api/orders/{number + 10**7}", None, 404, {"error": f"No order {number + 10**7}"}),
            ("POST /api/customers", without(buyer, "id"), 409, {"error": f"email {buyer['email']} is taken"}),
        ]


def tags_with_orders(count: int) -> Exchange:
    tags = (tag(n) | {"orders": list(map(order, range(n, min(n + 1, count) + 1)))} for n in range(1, count + 1))
    return "GET /api/tags?expand=orders", None, 200, page(tags, count)


def shop(rows: int, entries: int) -> Iterator[Exchange]:
    return chain(stock(rows), trade(rows, entries // ENTRIES_PER_ROUND))


def ticket(number: int, state: str, words: int = 8) -> Entity:
    due = (START + timedelta(seconds=number)).isoformat()
    title = f"{prose(f'ticket {number}', words)} {number}"
    return {"id": number, "title": title, "state": state, "rank": number % 7, "due_at": due}


def crawl(entries: int) -> Iterator[Exchange]:
    """Entries of half a kilobyte, each with an entity of its own that the starting state must hold."""
    for number in range(1, entries + 1):
        path = f"/api/tickets/{number}"
        yield f"GET {path}", None, 200, ticket(number, "open", 20) | {"link": f"http://shop.test{path}"}


def ledger(entries: int) -> Iterator[Exchange]:
    """Entries of half a kilobyte: each ticket is made, changed and read."""
    yield "GET /api/tickets", None, 200, [ticket(number, "closed") for number in range(1, 11)]
    for number in range(11, 11 + entries // 3):
        made, path = ticket(number, "open"), f"/api/tickets/{number}"
        yield "POST /api/tickets", without(made, "id", "state"), 201, made
        if number == 11:  # so that `confirmed` mode serves creates
            yield f"GET {path}", None, 200, made
        yield f"PATCH {path}", {"state": "closed"}, 200, ticket(number, "closed")
        yield f"GET {path}", None, 200, ticket(number, "closed")


def departments(count: int) -> Iterator[Exchange]:
    """So many types. Each has a field of its own, and every second one links to the one before."""

    def name(kind: int) -> str:
        return prose(f"type {kind}", 5).replace(" ", "")

    def entity(kind: int, number: int) -> Entity:
        link = {f"{name(kind - 1)}_id": 10 * (kind - 1) + number % 3 + 1} if kind % 2 else {}
        label = f"{prose(f'{kind} {number}', 3)} {kind}"
        return {"id": 10 * kind + number, "name": label, f"{name(kind)}_size": number % 3 * 1.5, **link}

    for kind in range(count):
        yield f"GET /api/{name(kind)}s", None, 200, page((entity(kind, number) for number in (1, 2, 3)), 3)
    for kind in range(count):
        made, base = entity(kind, 4), f"/api/{name(kind)}s"
        path, renamed = f"{base}/{made['id']}", made | {"name": entity(kind, 5)["name"]}
        yield from [
            (f"POST {base}", without(made, "id"), 201, made),
            (f"GET {path}", None, 200, made),
            (f"PATCH {path}", {"name": renamed["name"]}, 200, renamed),
            (f"GET {path}", None, 200, renamed),
            (f"DELETE {path}", None, 204, None),
            (f"GET {path}", None, 404, {"error": f"No {name(kind)} {made['id']}"}),
        ]


def creations(count: int) -> Iterator[Exchange]:
    """One table that only grows."""
    return (each for each in ledger(3 * count) if each[0].startswith("POST"))


Inputs = Callable[[int], tuple[Iterable[Exchange], Iterable[Exchange]]]
"""A capture and a probe of some size."""

INPUTS: dict[str, Inputs] = {
    "capture entries": lambda size: (shop(10, size), shop(10, 100)),
    "rows": lambda size: (shop(size, 100), shop(size, 1000)),
    "rows of an expanded list": lambda size: (shop(size, 100), [tags_with_orders(size)]),
    "steps": lambda size: (shop(10, 100), shop(10, size)),
    "small entries": lambda size: (ledger(size), ledger(100)),
    "small entities": lambda size: (crawl(size), crawl(100)),
    "types": lambda size: (departments(size), departments(10)),
    "creating steps": lambda size: (ledger(100), creations(size)),
}
SIZES = {
    "capture entries": 2000,
    "rows": 1000,
    "rows of an expanded list": 1000,
    "steps": 2000,
    "types": 80,
    "creating steps": 5000,
}
HUGE_SIZES = {"capture entries": 112_000, "small entries": 224_000, "small entities": 208_000}
"""Each makes a capture of about 100 MB."""


def write_inputs(folder: Path, name: str, size: int) -> None:
    capture, probe = INPUTS[name](size)
    write_har(folder / "capture.har", capture)
    write_har(folder / "probe.har", probe)


def agreement(folder: Path) -> str:
    summary = json.loads((folder / "r.json").read_bytes())["summary"]
    return f"{summary['equal']} of {summary['steps']} steps agree"


def run(helper: Executor, folder: Path, mode: str, name: str, size: int) -> tuple[Cost, str]:
    """Also says how many steps agreed, since a refusal is cheap.

    Another process handles the files, because a child's peak memory starts at that of this one.
    """
    helper.submit(write_inputs, folder, name, size).result()
    options = ("--env-evidence=capture.har", "--probe=probe.har", f"--env-mode={mode}", "--env-ids=inferred")
    cost = pytest_cost(
        folder, "-p", "pytest_envfidelity.plugin.entry", *options, "--env-report=r.json", statuses=(0, 1)
    )
    return cost, helper.submit(agreement, folder).result()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--huge", action="store_true", help="measure a capture of 100 MB instead")
    parser.add_argument("--only", choices=INPUTS, metavar="CASE", help=f"one of: {', '.join(INPUTS)}")
    parser.add_argument("--rounds", type=int, default=1, help="take the best of that many runs of each size")
    args = parser.parse_args()
    sizes = {name: size for name, size in (HUGE_SIZES if args.huge else SIZES).items() if args.only in (None, name)}
    if not sizes:
        parser.error(f"{args.only!r} is measured only {'without' if args.huge else 'with'} --huge")
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as helper:
        for mode in ("predict", "confirmed"):
            measure = partial(run, helper, Path(scratch), mode)
            if args.huge:
                for name, size in sizes.items():
                    huge, agreed = measure(name, size)
                    megabytes = Path(scratch, "capture.har").stat().st_size / 2**20
                    print(
                        f"{mode}, {size} {name}, {megabytes:.0f} MB: {huge.seconds:.0f} s,"
                        f" memory {huge.megabytes / megabytes:.1f}x its size, {agreed}",
                        flush=True,
                    )
                continue
            idle = min(measure("steps", 0)[0] for _ in range(3 * args.rounds))
            for name, size in sizes.items():
                rounds = [(measure(name, size), measure(name, 10 * size)) for _ in range(args.rounds)]
                (small, _), (large, agreed) = map(min, zip(*rounds, strict=True))
                seconds = (large.seconds - idle.seconds) / (small.seconds - idle.seconds)
                memory = (large.megabytes - idle.megabytes) / max(small.megabytes - idle.megabytes, 1)
                print(
                    f"{mode}, {name}, {size} to {10 * size}: {seconds:.1f}x time ({large.seconds:.1f} s),"
                    f" {memory:.1f}x memory, {agreed}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
