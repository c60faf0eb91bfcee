"""What writes do besides storing what they are sent. Each quirk is learned from a capture and tried on other values."""

from hashlib import md5
from itertools import count
from urllib.parse import urlsplit

import pytest

from pytest_envfidelity.core.errors import Refused
from pytest_envfidelity.simulator.clocks import instant
from pytest_envfidelity.simulator.values import map_scalars
from tests.simulator.client import Client
from tests.simulator.shop import STYLES, Shop
from tests.support import START, har_entry


def slug(name):
    return name.lower().replace(" ", "-")


class IdsAfterAGap(Shop):
    def __init__(self):
        super().__init__()
        self.ids = count(40)


class ReusedIds(Shop):
    def next_id(self):
        return max(self.items, default=0) + 1


class PrefixedIds(Shop):
    def next_id(self):
        return f"IT-{next(self.ids):04}"


class NumberedInSteps(Shop):
    def born(self, item):
        item["position"] = 1024 * item["id"]


class NumberedByParent(Shop):
    def born(self, item):
        peers = [each["number"] for each in self.items.values() if each["aisle_id"] == item["aisle_id"]]
        item["number"] = max(peers, default=0) + 1
        item["code"] = f"#{item['number']}"


class SlugThatStays(Shop):
    def born(self, item):
        item["slug"] = slug(item["name"])

    def computed(self, item):
        return {"url": f"https://shop.example/{item['slug']}/"}


class SlugThatFollows(Shop):
    def computed(self, item):
        return {"slug": slug(item["name"])}


class LinksInAnArray(Shop):
    def computed(self, item):
        paths = {"self": f"/items/{item['id']}", "up": f"/aisles/{item['aisle_id']}"}
        return {"links": [{"rel": rel, "href": href} for rel, href in paths.items()]}


class TextThroughALink(Shop):
    def computed(self, item):
        return {"path": f"{self.aisles[item['aisle_id']]['name']} > {item['name']}"}


class CopiesInAnObject(Shop):
    def computed(self, item):
        return {"summary": {"heading": item["name"], "remark": item["note"], "left": item["stock"]}}


class Markup(Shop):
    def computed(self, item):
        return {"note_html": item["note"] and f"<p>{item['note']}</p>"}


class TextThatOnlyLooksComputed(Shop):
    def born(self, item):
        item["blurb"] = f"All about the {item['name']}" if self.now < START else ""


class HashOfAnAddress(Shop):
    extras = ({"maker": "ana@example.com"}, {"maker": "bo@example.com"}, {"maker": "cy@example.com"}, {})

    def defaults(self):
        return super().defaults() | {"maker": "shop@example.com"}

    def computed(self, item):
        return {"avatar": f"/avatar/{md5(item['maker'].encode(), usedforsecurity=False).hexdigest()}"}


class Product(Shop):
    def computed(self, item):
        return {"worth": item["stock"] * item["price"]}


class Length(Shop):
    def computed(self, item):
        return {"size": len(item["name"])}


class FlagOfAState(Shop):
    def computed(self, item):
        return {"visible_to": ["staff", "public"] if item["status"] == "live" else ["staff"]}


class FlagOfAValue(Shop):
    def computed(self, item):
        return {"has_note": bool(item["note"]), "in_stock": item["stock"] > 0}


class ClockOfAState(Shop):
    def born(self, item):
        item["published"] = self.now.isoformat() if item["status"] == "live" else "0001-01-01T00:00:00+00:00"

    def changed(self, item, old, sent):
        if item["status"] != old["status"]:
            self.born(item)


class VersionInAnObject(Shop):
    def born(self, item):
        at = self.now.isoformat()
        item["meta"] = {"created": at, "lastModified": at, "version": 'W/"1"', "location": f"/items/{item['id']}"}

    def changed(self, item, old, sent):
        item["meta"] |= {"lastModified": self.now.isoformat(), "version": f'W/"{int(old["meta"]["version"][3]) + 1}"'}


class OneRevisionForAll(Shop):
    revision = 100

    def born(self, item):
        self.revision += 1
        item["revision"] = self.revision

    def changed(self, item, old, sent):
        self.born(item)


class Replacing(Shop):
    update_method = "PUT"

    def update(self, item, sent):
        item |= self.defaults() | sent


class ReplacingByPost(Replacing):
    update_method = "POST"


class PutThatKeeps(Shop):
    update_method = "PUT"


class TextInAnObject(Shop):
    def changed(self, item, old, sent):
        item["note"] = item["note"]["raw"] if isinstance(item["note"], dict) else item["note"]

    def computed(self, item):
        return {"note": {"raw": item["note"], "html": item["note"] and f"<p>{item['note']}</p>"}}


class TagsAsText(Shop):
    extras = ({"tags": "clay,outdoor"}, {"tags": "clay"}, {"tags": "brass,wired"}, {"add_tags": ["outdoor"]})

    def computed(self, item):
        tags = [tag for tag in item.get("tags", "").split(",") if tag]
        return {"tags": tags + item.get("add_tags", [])}

    def show(self, item):
        return {name: value for name, value in super().show(item).items() if name != "add_tags"}


class ObjectWithDefaults(Shop):
    extras = ({"box": {"width": 4}}, {}, {"box": {"depth": 9}}, {})

    def computed(self, item):
        return {"box": {"width": 1, "depth": 1, "fragile": False} | item.get("box", {})}


class UrlTakenApart(Shop):
    extras = ({"url": "https://pots.example:8443/clay"}, {}, {"url": "http://lamps.example/wall"}, {})

    def born(self, item):
        url = urlsplit(item.pop("url", "http://shop.example/all"))
        item |= {"protocol": url.scheme, "host": url.hostname, "port": url.port or 80, "path": url.path}


class PartOfAnObject(Shop):
    extras = ({}, {}, {}, {"box": {"depth": 9}})

    def born(self, item):
        item["box"] = {"width": 1, "depth": 1}

    def changed(self, item, old, sent):
        item["box"] = old["box"] | item["box"]


class DayInAnotherSpelling(Shop):
    extras = ({"due": "2031-03-04"}, {"due": "2031-05-06"}, {"due": "2032-01-02"}, {"due": "2032-07-08"})

    def computed(self, item):
        due = item.get("due")
        return {"due": due, "due_epoch": due and int(instant(due).timestamp())}


class Command(Shop):
    extras = ({}, {"state_event": "retire"}, {}, {"state_event": "retire"})

    def born(self, item):
        item["state"] = "active"

    def changed(self, item, old, sent):
        if item.pop("state_event", None):
            item["state"] = "retired"


class CountOfUnlistedChildren(Shop):
    def aisle(self, aisle, items):
        return {"items_count": len(items) + aisle["id"] % 2}


class CountsInAnObject(Shop):
    def aisle(self, aisle, items):
        return {"_count": {"items": len(items), "live": sum(item["status"] == "live" for item in items)}}


class SumOfChildren(Shop):
    def aisle(self, aisle, items):
        return {"total_stock": sum(item["stock"] for item in items)}


class NamesOfChildren(Shop):
    def aisle(self, aisle, items):
        return {"item_ids": sorted(item["id"] for item in items)}


def timeless(value):
    return map_scalars(value, lambda leaf: instant(leaf).year > 1 if isinstance(leaf, str) and instant(leaf) else leaf)


STYLED = (Shop, SlugThatStays, ClockOfAState, OneRevisionForAll, Command, TextThroughALink)
CASES = [(shop, "plain") for shop in (Shop, *Shop.__subclasses__(), ReplacingByPost)]
CASES += [(shop, style) for shop in STYLED for style in STYLES[1:]]


@pytest.mark.parametrize(("shop", "style"), CASES, ids=lambda each: getattr(each, "__name__", each))
def test_a_quirk_carries_over_to_other_values(shop, style, tmp_path):
    shop = type("Styled", (shop,), {"style": style})
    client = Client.of(tmp_path, shop().capture())
    for line, sent, status, expected in shop().probe():
        answer = client.answer(line, sent)
        assert answer.status == status, line
        assert expected is None or timeless(answer.body.value) == timeless(expected), line


def notes(*writes):
    rows = [{"id": 1, "title": "Moss", "tags": ["wet", "green"], "size": {"w": 1, "h": 2}}]
    rows.append({"id": 2, "title": "Fern", "tags": [], "size": {"w": 3, "h": 4}})
    return [har_entry("GET /notes", rows), *(har_entry(f"GET /notes/{row['id']}", row) for row in rows), *writes]


def note(id_, title, **more):
    return {"id": id_, "title": title, "tags": [], "size": {"w": 3, "h": 4}, **more}


def test_a_json_patch_edits_parts_of_fields(tmp_path):
    recorded = har_entry("PATCH /notes/2", note(2, "Reed"), sent=[{"op": "replace", "path": "/title", "value": "Reed"}])
    edits = [
        {"op": "test", "path": "/title", "value": "Moss"},
        {"op": "remove", "path": "/tags/0"},
        {"op": "add", "path": "/tags/-", "value": "soft"},
        {"op": "replace", "path": "/size/h", "value": 9},
    ]
    patched = Client.of(tmp_path, notes(recorded))("PATCH /notes/1", edits)
    assert patched == {"id": 1, "title": "Moss", "tags": ["green", "soft"], "size": {"w": 1, "h": 9}}


def test_a_merge_patch_merges_objects_and_drops_nulls(tmp_path):
    client = Client.of(tmp_path, notes(har_entry("PATCH /notes/2", note(2, "Reed"), sent={"title": "Reed"})))
    merging = [("Content-Type", "application/merge-patch+json")]
    assert client.answer("PATCH /notes/1", {"size": {"w": None, "d": 5}}, merging).body.value["size"] == {
        "h": 2,
        "d": 5,
    }


def test_a_route_that_creates_one_takes_a_batch(tmp_path):
    client = Client.of(tmp_path, notes(har_entry("POST /notes", note(3, "Reed"), 201, sent={"title": "Reed"})))
    assert client("POST /notes", [{"title": "Sedge"}, {"title": "Rush"}]) == [note(3, "Sedge"), note(4, "Rush")]


def test_a_batch_update_gives_each_entity_its_own_values(tmp_path):
    recorded = har_entry("PATCH /notes", [note(2, "Reed")], sent=[{"id": 2, "title": "Reed"}])
    client = Client.of(tmp_path, notes(recorded, har_entry("GET /notes/2", note(2, "Reed"))))
    client("PATCH /notes", [{"id": 2, "title": "Sedge"}, {"id": 1, "title": "Rush"}])
    assert [each["title"] for each in client("GET /notes")] == ["Rush", "Sedge"]


def test_a_view_shows_its_own_members_of_an_object(tmp_path):
    made = note(3, "Reed", size={"w": 3, "h": 4, "locked": False})
    writes = har_entry("POST /notes", made, 201, sent={"title": "Reed"}), har_entry("GET /notes/3", note(3, "Reed"))
    client = Client.of(tmp_path, notes(*writes))
    assert client("POST /notes", {"title": "Rush"})["size"] == made["size"]
    assert client("GET /notes/3")["size"] == {"w": 3, "h": 4}


def test_long_numbers_and_trimmed_clocks_are_told_as_generated(tmp_path):
    times = ("2020-01-01T10:00:00.12Z", "2020-01-01T10:00:00.98765Z")
    rows = [{"id": 7204918273645501 + 977 * n, "title": f"Moss {n}", "created": at} for n, at in enumerate(times)]
    made = {"id": 7204918273699313, "title": "Reed", "created": f"{START:%Y-%m-%dT%H:%M:%S}.4321Z"}
    entries = [har_entry("GET /notes", rows), har_entry("POST /notes", made, 201, sent={"title": "Reed"})]
    generated = Client.of(tmp_path, entries).answer("POST /notes", {"title": "Rush"}).facts.generated
    assert {each.pointer: each.kind for each in generated} == {"/id": "integer", "/created": "trimmed-clock"}


@pytest.mark.parametrize(
    ("recorded", "answered", "sent", "expected"),
    [
        ({"title": "Reed"}, note(3, "Reed"), [], []),
        ([{"title": "Reed"}], [note(3, "Reed")], [], []),
        ({"notes": [{"title": "Reed"}]}, {"notes": [note(3, "Reed")]}, {"notes": []}, {"notes": []}),
        ([{"title": "Reed"}], [3], [], []),
    ],
)
def test_an_empty_batch_creates_nothing(tmp_path, recorded, answered, sent, expected):
    entries = notes(har_entry("POST /notes", answered, 201, sent=recorded), har_entry("GET /notes/3", note(3, "Reed")))
    client = Client.of(tmp_path, entries)
    before = client("GET /notes")
    answer = client.answer("POST /notes", sent)
    assert (answer.status, answer.body.value, answer.facts.source) == (201, expected, "guessed")
    assert client("GET /notes") == before
    with pytest.raises(Refused, match="empty batch"):
        Client.of(tmp_path, entries, "confirmed").answer("POST /notes", sent)


def test_an_empty_batch_deletes_nothing(tmp_path):
    entries = notes(har_entry("DELETE /notes", status=204, sent=[2]), har_entry("GET /notes/2", {"error": "Gone"}, 404))
    client = Client.of(tmp_path, entries)
    before = client("GET /notes")
    assert client.answer("DELETE /notes", []).status == 204
    assert client("GET /notes") == before


@pytest.mark.parametrize(
    ("names", "keys"),
    [
        (["Old News", "Tea Time", "Green Tea", "Late Fees"], ["old-news", "tea-time", "green-tea", "late-fees"]),
        (["a@x.org", "b@x.org", "c@y.org", "d@z.org"], ["a.x.org", "b.x.org", "c.y.org", "d.z.org"]),
    ],
)
def test_a_key_that_is_spelled_from_a_sent_field_is_so_in_the_location(tmp_path, names, keys):
    lists = [{"list_id": key, "name": name} for name, key in zip(names, keys, strict=True)]
    entries = [har_entry("GET /lists", lists[:1]), har_entry(f"GET /lists/{keys[0]}", lists[0])]
    for each in lists[1:3]:
        path = f"/lists/{each['list_id']}"
        entries += [har_entry("POST /lists", None, 201, sent={"name": each["name"]}, answer_headers={"Location": path})]
        entries += [har_entry(f"GET {path}", each)]
    client = Client.of(tmp_path, [*entries, har_entry("GET /lists", lists[:3])])
    assert client.answer("POST /lists", {"name": names[3]}).header("location") == f"/lists/{keys[3]}"
    assert client(f"GET /lists/{keys[3]}") == lists[3]
