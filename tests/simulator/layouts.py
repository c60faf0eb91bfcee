"""The tracker with its entities, ids and verdicts in unusual places."""

import json
from urllib.parse import quote, urlencode

from tests.simulator.dialects import (
    STATUS,
    Rest,
    Tokens,
    Uuids,
    message,
    spelled,
    without_id,
)


class LinkedData(Rest):
    """Entities name each other by path."""

    def fields(self, row):
        fields = super().fields(row)
        if "project_id" in fields:
            fields["project"] = self.path("project", fields.pop("project_id"))
        return fields

    def entity(self, kind, row):
        return {"@id": self.path(kind, row["id"]), "@type": kind.title(), **self.fields(row)}

    def where(self, name, operator, value):
        if name == "project_id":
            return {"project": self.path("project", value)}
        return {name + "[gte]" * (operator == "gte"): spelled(value)} if operator != "has" else {"search": value}

    def sort(self, name, descending):
        return {f"order[{name}]": "desc" if descending else "asc"}

    def one(self, ask, row):
        return {"@context": f"/api/contexts/{ask.kind.title()}", **self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        own = {"@context": f"/api/contexts/{ask.kind.title()}", "@id": self.path(ask.kind), "@type": "hydra:Collection"}
        return {**own, "hydra:totalItems": total, "hydra:member": items}


class IdsBeside(Rest):
    """The id stands beside the entity, and a list's ids in an array of their own."""

    update_method = "PUT"

    def one(self, ask, row):
        return {"id": row["id"], "result": without_id(self.fields(row)), "show_title": "Show"}

    def many(self, ask, items, total):
        return {"count": total, "ids": [item["id"] for item in items], "result": list(map(without_id, items))}

    def written(self, ask, row):
        if ask.verb == "delete":
            return 200, {"message": "OK"}
        shown = {"result": without_id(self.fields(row))}
        return (201, {"id": row["id"], **shown}) if ask.verb == "create" else (200, shown)


class Rison(Rest):
    """All list options in one parameter, in the compact notation `(a:!(1,2))`."""

    def options(self, ask):
        parts = []
        if ask.where:
            name, operator, value = ask.where
            value = {True: "!t", False: "!f"}[value] if isinstance(value, bool) else value
            operator = {"has": "ct", "gte": "ge"}.get(operator, operator)
            parts.append(f"filters:!((col:{self.name(name)},opr:{operator},value:{value}))")
        if ask.sort:
            parts.append(f"order_column:{ask.sort[0]},order_direction:{'desc' if ask.sort[1] else 'asc'}")
        if ask.limit:
            parts.append(f"page:{ask.page},page_size:{ask.limit}")
        return {"q": f"({','.join(parts)})"} if parts else {}


class ResourceNames(Rest):
    """An entity's name is its path, and it has no other id."""

    base, names = "/v1", (("name", "displayName"), ("created", "createTime"), ("updated", "updateTime"))

    def make_id(self, kind, position):
        return f"{kind}s/{position + 1 + 10 * self.seed}"

    def entity(self, kind, row):
        return {"name": row["id"], **without_id(self.fields(row))}

    def path(self, kind, identity=None):
        return f"/v1/{identity or kind + 's'}"

    def request(self, ask):
        method, target, sent = super().request(ask)
        return method, target + (f"?updateMask={','.join(sent)}" if ask.verb == "update" else ""), sent

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items, "totalSize": total}

    def written(self, ask, row):
        return 200, {} if ask.verb == "delete" else self.one(ask, row)


class Sheets(Rest):
    """Every write is a batch at the table's path, and there is no route for one row."""

    def entity(self, kind, row):
        return {"id": row["id"], "fields": without_id(self.fields(row))}

    def request(self, ask):
        path = f"/api/docs/plans/tables/{ask.kind.title()}s/records"
        if ask.verb == "delete":
            return "POST", path.replace("records", "data/delete"), [ask.target]
        if ask.values:
            target = {} if ask.target is None else {"id": ask.target}
            return "PATCH" if target else "POST", path, {"records": [{**target, "fields": self.sent(ask)}]}
        query = urlencode({"filter": json.dumps({"id": [ask.target]})} if ask.target else self.options(ask))
        return "GET", path + (query and "?" + query), None

    def one(self, ask, row):
        return {"records": [self.entity(ask.kind, row)]}

    def many(self, ask, items, total):
        return {"records": items}

    def written(self, ask, row):
        return 200, {"records": [{"id": row["id"]}]} if ask.verb == "create" else None

    def failure(self, ask, problem):
        return (200, {"records": []}) if ask.verb == "get" else super().failure(ask, problem)


class Rows(Rest):
    """A list is column names and arrays of values."""

    def many(self, ask, items, total):
        columns = list(self.fields(next(iter(self.tracker.tables[ask.kind].values()))))
        return {"columns": columns, "values": [[item[name] for name in columns] for item in items], "total": total}


class StatusInside(Rest):
    """Always 200, with the outcome in the body."""

    def success(self, ask, result):
        data = super().success(ask, result)[1]
        return 200, {"code": 0, "msg": "success", "data": data}

    def failure(self, ask, problem):
        return 200, {"code": STATUS[problem.cause] * 100 + 1, "msg": message(ask, problem), "data": None}


class Points(Uuids):
    """Fields in `payload`, inside `result`."""

    def entity(self, kind, row):
        return {"id": row["id"], "payload": without_id(self.fields(row)), "vector": None}

    def sent(self, ask):
        return {"payload": self.fields(ask.values)}

    def one(self, ask, row):
        return {"result": self.entity(ask.kind, row), "status": "ok", "time": 0.001}

    def many(self, ask, items, total):
        return {"result": {"points": items, "total": total}, "status": "ok", "time": 0.001}


class ExtendedJson(Tokens):
    """`{"$oid": ...}` and `{"$date": ...}`."""

    def entity(self, kind, row):
        dates = {self.name(name): {"$date": self.value(row[name])} for name in ("created", "updated")}
        return {"_id": {"$oid": row["id"]}, **without_id(self.fields(row)), **dates}


class SideLoads(Rest):
    """Related entities come first, beside what was asked for."""

    def beside(self, ask):
        return {"users": [{"id": 1, "username": "ann"}, {"id": 2, "username": "bo"}]}

    def one(self, ask, row):
        return {"user": self.beside(ask)["users"][0], ask.kind: self.fields(row)}

    def many(self, ask, items, total):
        return {**self.beside(ask), f"{ask.kind}_list": {"total": total, f"{ask.kind}s": items}}


class Bundles(Uuids):
    """A list is an entity with an id of its own."""

    def entity(self, kind, row):
        return {"resourceType": kind.title(), **self.fields(row)}

    def many(self, ask, items, total):
        entries = [{"resource": item, "search": {"mode": "match"}} for item in items]
        return {"resourceType": "Bundle", "id": "searchset", "total": total, "entry": entries}


class Features(Rest):
    def entity(self, kind, row):
        return {
            "type": "Feature",
            "id": row["id"],
            "geometry": {"type": "Point", "coordinates": [1, 2]},
            "properties": without_id(self.fields(row)),
        }

    def sent(self, ask):
        return {"type": "Feature", "properties": self.fields(ask.values)}

    def many(self, ask, items, total):
        return {"type": "FeatureCollection", "name": ask.kind, "features": items, "numberMatched": total}


class Pairs(Rest):
    """A list is `[items, total]`."""

    def many(self, ask, items, total):
        return [items, total]


class ColonsInIds(Rest):
    def make_id(self, kind, position):
        return f"!{self.digest(kind, position)[:16]}:localhost"

    def path(self, kind, identity=None):
        return super().path(kind, identity and quote(identity))


class Tenants(Uuids):
    """Every path starts with an id that no answer gives."""

    def path(self, kind, identity=None):
        return f"/v2/{self.digest('tenant')[:32]}" + super().path(kind, identity).removeprefix("/api")


class IdsInQueries(Rest):
    def path(self, kind, identity=None):
        return f"/api/{kind}s.php" + ("" if identity is None else f"?id={identity}")

    def request(self, ask):
        return super().request(ask)


class MetaIds(Uuids):
    """The id sits in `sys`."""

    def entity(self, kind, row):
        fields = self.fields(row)
        return {"sys": {k: fields.pop(k) for k in ("id", "created_at", "updated_at")}, "fields": fields}

    def sent(self, ask):
        return {"fields": self.fields(ask.values)}


class IdObjects(Uuids):
    """An id is an object that names its type."""

    def fields(self, row):
        fields = super().fields(row)
        if "project_id" in fields:
            fields["project_id"] = {"entityType": "PROJECT", "id": fields["project_id"]}
        return fields

    def entity(self, kind, row):
        return {**self.fields(row), "id": {"entityType": kind.upper(), "id": row["id"]}}


class DocumentHits(Tokens):
    """A search wraps each entity in `document`."""

    def many(self, ask, items, total):
        return {"found": total, "hits": [{"document": item, "highlights": []} for item in items], "facet_counts": []}


class NullData(Rest):
    """A missing entity is `{"data": null}`."""

    def one(self, ask, row):
        return {"data": self.fields(row)}

    def failure(self, ask, problem):
        return (200, {"data": None}) if ask.verb == "get" else super().failure(ask, problem)


class MessageWhenMissing(Rest):
    def failure(self, ask, problem):
        return 200, {"message": message(ask, problem)}


class PushKeys(Rest):
    """A list is an object keyed by ids that the entities do not repeat."""

    def make_id(self, kind, position):
        return f"-N{position:02}_{self.digest(kind, position)[:8]}-x"

    def one(self, ask, row):
        return without_id(self.fields(row))

    def many(self, ask, items, total):
        return {item["id"]: without_id(item) for item in items}

    def written(self, ask, row):
        return 200, {"name": row["id"]} if ask.verb == "create" else None


class IdOnlyInList(Uuids):
    """One entity's answer does not repeat its id."""

    def one(self, ask, row):
        return without_id(self.fields(row))

    def written(self, ask, row):
        return (201, {"id": row["id"]}) if ask.verb == "create" else (204, None)


class SelfDescribing(Rest):
    """A list says what it lists, and describes its columns and its request before its entities."""

    def many(self, ask, items, total):
        about = {"name": f"{ask.kind}s", "columns": [{"name": "id"}], "ResponseMetadata": {"RequestId": "abc"}}
        return {**about, "tableData": items, "n": total}


class VerbsAsNouns(Rest):
    """Collections whose names are verbs, and creates that answer 200."""

    def path(self, kind, identity=None):
        return (
            "/api/" + {"project": "view", "task": "saved-search"}[kind] + ("" if identity is None else f"/{identity}")
        )

    def written(self, ask, row):
        return 200, self.one(ask, row)


LAYOUTS = [
    SelfDescribing,
    VerbsAsNouns,
    LinkedData,
    IdsBeside,
    Rison,
    ResourceNames,
    Sheets,
    Rows,
    StatusInside,
    Points,
    ExtendedJson,
    SideLoads,
    Bundles,
    Features,
    Pairs,
    ColonsInIds,
    Tenants,
    IdsInQueries,
    MetaIds,
    IdObjects,
    DocumentHits,
    NullData,
    MessageWhenMissing,
    PushKeys,
    IdOnlyInList,
]
