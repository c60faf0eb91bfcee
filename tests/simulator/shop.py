"""A small shop whose writes have one quirk at a time. A subclass of `Shop` says only what its quirk is."""

from copy import deepcopy
from datetime import timedelta
from itertools import count

from tests.support import START, har_entry

AISLES = ["Garden Tools", "Kitchen", "Paint and Glue", "Lighting"]
ITEMS = [
    ("Oak Stool", 2, 3, 12, "draft"),
    ("Tin Kettle", 2, 5, 7, "live"),
    ("Hand Fork", 1, 2, 9, "live"),
    ("Wood Glue", 3, 8, 4, "draft"),
    ("Long Rake", 1, 4, 15, "live"),
    ("Bread Knife", 2, 6, 11, "draft"),
    ("Desk Lamp", 3, 7, 21, "live"),
]
STYLES = ("plain", "sends back", "receipts")
"""An update sends only what changes, or all that was read too; a write answers with the item, or only with its id."""


class Shop:
    style = "plain"
    update_method = "PATCH"
    extras = ({}, {}, {}, {})
    """More members: for the capture's create and update, and for the probe's create and update."""

    def __init__(self):
        self.now, self.ids = START - timedelta(days=9), count(1)
        self.aisles = {id_: {"id": id_, "name": name} for id_, name in enumerate(AISLES, 1)}
        self.items = {}
        for name, aisle, stock, price, status in ITEMS:
            self.create({"name": name, "aisle_id": aisle, "stock": stock, "price": price, "status": status})

    def next_id(self):
        return next(self.ids)

    def defaults(self):
        return {"note": "", "stock": 0, "price": 1, "status": "draft"}

    def born(self, item):
        """Changes a new item."""

    def changed(self, item, old, sent):
        """Changes an updated item."""

    def computed(self, item):
        """The fields that are worked out on every read."""
        return {}

    def aisle(self, aisle, items):
        """More fields of an aisle."""
        return {}

    def create(self, sent):
        item = {"id": self.next_id(), "name": sent["name"], **self.defaults(), **sent}
        self.born(item)
        self.items[item["id"]] = item
        return item

    def update(self, item, sent):
        old = deepcopy(item)
        item |= sent
        self.changed(item, old, sent)

    def show(self, item):
        return deepcopy(item | self.computed(item))

    def answer(self, line, sent):
        self.now = max(self.now, START) + timedelta(seconds=1)
        method, path = line.split(" ")
        _, table, *rest = path.split("/")
        if table == "aisles":
            shown = [
                each | self.aisle(each, [item for item in self.items.values() if item["aisle_id"] == each["id"]])
                for each in self.aisles.values()
            ]
            return 200, shown[int(rest[0]) - 1] if rest else shown
        if not rest:
            return (201, self._written(self.create(sent))) if sent else (200, list(map(self.show, self.items.values())))
        item = next(each for key, each in self.items.items() if str(key) == rest[0])
        if method == "DELETE":
            del self.items[item["id"]]
            return 204, None
        if sent:
            shown = self.show(item)
            read_only = shown.keys() - {"name", "aisle_id", *self.defaults()}
            self.update(
                item, {name: value for name, value in sent.items() if name not in read_only or value != shown[name]}
            )
        return 200, self._written(item) if sent else self.show(item)

    def _written(self, item):
        return (
            {"itemId": item["id"], "message": f"Saved {item['name']}"} if self.style == "receipts" else self.show(item)
        )

    def _write(self, method, position, sent=None):
        """One write and the reads after it. `position` is the item's place in the list, or None for a new one."""
        keys = list(self.items)
        if sent and position is not None and self.style == "sends back":
            sent = self.show(self.items[keys[position]]) | sent
        yield from self._calls((f"{method} /items" + ("" if position is None else f"/{keys[position]}"), sent))
        if method != "DELETE":
            yield from self._calls((f"GET /items/{list(self.items)[-1 if position is None else position]}", None))
        yield from self._calls(("GET /items", None), ("GET /aisles", None))

    def _calls(self, *calls):
        for line, sent in calls:
            yield line, sent, *self.answer(line, deepcopy(sent))

    def capture(self):
        first, second, *_ = self.items
        reads = ("/items", "/aisles", f"/items/{first}", f"/items/{second}", "/aisles/1", "/aisles/2")
        full = {"name": "Clay Pot", "aisle_id": 1, "note": "Frost proof", "stock": 9, "price": 6, "status": "live"}
        steps = [
            *self._calls(*((f"GET {path}", None) for path in reads)),
            *self._write("POST", None, full | self.extras[0]),
            *self._write("POST", None, {"name": "Ball of Twine", "aisle_id": 3}),
            *self._write(self.update_method, -2, {"name": "Big Clay Pot", "aisle_id": 1, "stock": 3} | self.extras[1]),
            *self._write(self.update_method, -1, {"name": "Ball of Twine", "aisle_id": 2, "status": "live"}),
            *self._write("DELETE", -1),
            *self._write("POST", None, {"name": "Seed Tray", "aisle_id": 1}),
        ]
        return [har_entry(line, answer, status, sent=sent) for line, sent, status, answer in steps]

    def probe(self):
        new = {"name": "Wall Light", "aisle_id": 4, "note": "Brass", "price": 30, "stock": 2}
        return [
            *self._write("POST", None, new | self.extras[2]),
            *self._write("POST", None, {"name": "Egg Cup", "aisle_id": 2, "status": "live"}),
            *self._write(self.update_method, -2, {"name": "Porch Light", "aisle_id": 4, "price": 25} | self.extras[3]),
            *self._write(self.update_method, 0, {"name": "Ash Stool", "aisle_id": 1, "status": "live"}),
            *self._write("DELETE", -1),
            *self._write("POST", None, {"name": "Jam Pan", "aisle_id": 2}),
        ]
