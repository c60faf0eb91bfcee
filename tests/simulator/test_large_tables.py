"""Large tables are indexed. They must answer as a pass over the table would."""

import random
import sys
import tracemalloc
from itertools import product

import pytest

from pytest_envfidelity.simulator.lists.conditions import comparison
from pytest_envfidelity.simulator.state.schema import KEY, EntityType, Link
from pytest_envfidelity.simulator.state.store import Store
from tests.simulator.client import Client
from tests.support import har_entry

VALUES = [
    7,
    7.0,
    "7",
    "07",
    "7.0",
    "/crews/7/",
    "http://a.test/crews/7",
    True,
    False,
    0,
    1,
    "yes",
    "true",
    "Reef",
    "",
    None,
]


def table(records):
    return {str(number): {KEY: str(number), "id": number, **record} for number, record in enumerate(records, 1)}


@pytest.mark.parametrize("field", ["plain", "array", "object", "crew"])
@pytest.mark.parametrize("wanted", [7, "7", "7.0", "/crews/7", "1", "0", "yes", "true", "false", "Reef", "nobody"])
def test_an_index_leaves_out_nothing_that_a_filter_accepts(field, wanted):
    crews = EntityType("crews", ("crew",), ("id",), examples={"id": [1], "name": ["Reef"]})
    boats = EntityType("boats", ("boat",), ("id",), links={"crew": Link(crews)})
    rows = [
        {"plain": each, "array": [3, each], "object": {"a": each}, "crew": n} for n, each in enumerate(VALUES * 4, 1)
    ]
    store = Store({crews: table({"name": each} for each in VALUES * 4), boats: table(rows)})
    condition = comparison(boats, (field,), "eq", wanted)
    accepted = {key for key, record in store.table(boats).items() if condition.holds(record, store)}
    assert accepted <= condition.likely(store) < store.table(boats).keys()
    assert accepted or wanted == "nobody" or field == "crew"


def test_holders_come_in_the_order_of_the_table_through_writes_and_abandoned_forks():
    kind, chance = EntityType("boats", ("boat",), ("id",)), random.Random(1)
    store = Store({kind: table({"pier": number % 40} for number in range(200))})
    for _ in range(1500):
        fork, key, other = store.fork(), str(chance.randrange(260)), str(chance.randrange(260))
        record, action = {KEY: key, "pier": chance.randrange(40)}, chance.random()
        if action < 0.25:
            fork.remove(kind, key)
        elif action < 0.3 and other in fork.table(kind) and key not in fork.table(kind):
            fork.rekey(kind, other, record)
        else:
            fork.put(kind, record)
        pier = chance.randrange(40)
        assert list(fork.holding(kind, "pier", str(pier))) == [
            r for r in fork.table(kind).values() if r["pier"] == pier
        ]
        store = fork if chance.random() < 0.7 else store


def test_every_fork_keeps_its_own_entities_in_their_order():
    kind, chance = EntityType("boats", ("boat",), ("id",)), random.Random(2)
    start = table({"pier": 0} for _ in range(20))
    stores = [(Store({kind: start}), dict(start))]
    for step in range(2000):
        origin, expected = chance.choice(stores[-8:])
        fork, expected = origin.fork(), dict(expected)
        for key in map(str, chance.sample(range(30), chance.randrange(4))):
            if chance.random() < 0.4:
                fork.remove(kind, key)
                expected.pop(key, None)
            else:
                expected[key] = {KEY: key, "pier": step}
                fork.put(kind, expected[key])
        stores.append((fork, expected))
        store, expected = chance.choice(stores)
        assert list(store.table(kind).items()) == list(expected.items())
    assert start == table({"pier": 0} for _ in range(20))


def test_a_number_that_an_abandoned_fork_drew_is_free():
    numbering, store = (EntityType("boats", ("boat",), ("id",)), "id", ""), Store({})
    store.set_highest(numbering, 7)
    store.fork().set_highest(numbering, 8)
    assert store.highest(numbering) == 7


def test_only_the_first_write_copies_a_table(tmp_path):
    crews = [{"id": n, "name": f"Crew {n}"} for n in range(1, 5001)]
    made = har_entry("POST /crews", {"id": 5001, "name": "Reef"}, 201, sent={"name": "Reef"})
    gone = har_entry("DELETE /crews/5001", None, 204)
    client = Client.of(tmp_path, [har_entry("GET /crews", crews), made, har_entry("GET /crews/1", crews[0]), gone])
    peaks = []
    tracemalloc.start()
    for number in range(2, 7):
        tracemalloc.reset_peak()
        before, _ = tracemalloc.get_traced_memory()
        assert client.answer("POST /crews", {"name": f"Moss {number}"}).status == 201
        assert client.answer(f"DELETE /crews/{number}").status == 204
        peaks.append(tracemalloc.get_traced_memory()[1] - before)
    tracemalloc.stop()
    assert min(peaks) < sys.getsizeof(table(crews)) / 4


def test_a_create_is_recognised_after_long_lists(tmp_path):
    crews, boats = ([{"id": n, "name": f"{noun} {n}"} for n in range(1, 301)] for noun in ("Crew", "Boat"))
    made = har_entry("POST /crews", {"id": 301, "name": "Reef"}, 201, sent={"name": "Reef"})
    lists = [har_entry("GET /crews", crews), har_entry("GET /boats", boats)]
    client = Client.of(tmp_path, [*lists, made, har_entry("GET /crews/301", {"id": 301, "name": "Reef"})], "confirmed")
    assert client("POST /crews", {"name": "Dune"}) == {"id": 301, "name": "Dune"}
    assert client("GET /crews") == [*crews, {"id": 301, "name": "Dune"}]


def test_a_long_capture_keeps_true_apart_from_one(tmp_path):
    flags = [{"id": n, "name": f"Flag {n}", "value": [1, True, 1.0, "1"][n % 4]} for n in range(1, 1601)]
    client = Client.of(tmp_path, [har_entry(f"GET /flags/{flag['id']}", flag) for flag in flags])
    client.environment.load_state(client.environment.export_state())  # so that no answer is replayed
    assert repr([client(f"GET /flags/{flag['id']}") for flag in flags[-8:]]) == repr(flags[-8:])


def test_routes_find_their_type_among_hundreds(tmp_path):
    names = ["".join(letters) + "ets" for letters in product("bdfgklm", "aeiou", "bdfgklm")]
    first = {name: {"id": 1, "name": f"First of {name}", "state": "new"} for name in names}
    entries = [har_entry(f"GET /{name}", [entity]) for name, entity in first.items()]
    entries.append(har_entry("GET /featured", [first[names[0]]]))
    for name, entity in first.items():
        entries.append(har_entry(f"PATCH /{name}/1", entity | {"state": "old"}, sent={"state": "old"}))
    client = Client.of(tmp_path, entries)
    client(f"PATCH /{names[0]}/1", {"state": "odd"})
    assert client(f"GET /{names[0]}") == client("GET /featured") == [first[names[0]] | {"state": "odd"}]
    assert client(f"GET /{names[1]}") == [first[names[1]]]


def test_a_number_that_every_parent_uses_names_the_child_of_that_parent(tmp_path):
    entries = []
    for dock in range(1, 41):
        berth = {"number": 1, "boat": f"Boat {dock}", "state": "free"}
        entries += [
            har_entry(f"GET /docks/{dock}", {"id": dock, "name": f"Dock {dock}"}),
            har_entry(f"GET /docks/{dock}/berths", [berth]),
            har_entry(f"PATCH /docks/{dock}/berths/1", berth | {"state": "taken"}, sent={"state": "taken"}),
            har_entry(f"GET /docks/{dock}/berths/1", berth | {"state": "taken"}),
        ]
    client = Client.of(tmp_path, entries, "confirmed")
    assert client("PATCH /docks/33/berths/1", {"state": "taken"}) == {"number": 1, "boat": "Boat 33", "state": "taken"}
    assert client("GET /docks/34/berths") == [{"number": 1, "boat": "Boat 34", "state": "free"}]


def test_answers_that_are_kept_do_not_keep_a_table_each(tmp_path):
    crews = [{"id": n, "name": f"Crew {n}"} for n in range(1, 2001)]
    made = har_entry("POST /crews", {"id": 2001, "name": "Reef"}, 201, sent={"name": "Reef"})
    client = Client.of(tmp_path, [har_entry("GET /crews", crews), made])
    client("POST /crews", {"name": "Dune"})
    tracemalloc.start()
    answers = [client.answer("POST /crews", {"name": f"Moss {n}"}) for n in range(100)]
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert "2101" in answers[-1].facts.held_ids
    assert held < 20 * sys.getsizeof(table(crews))
