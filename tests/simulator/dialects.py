"""The tracker in the dialects of well-known kinds of API. Each class says only how it differs from plain REST."""

import base64
import hashlib
import json
from dataclasses import replace
from datetime import timedelta
from urllib.parse import urlencode
from uuid import UUID

from tests.simulator.tracker import CAPTURE, Problem, Tracker
from tests.support import ORIGIN, START, har_entry, write_har

STATUS = {"missing": 404, "required": 400, "duplicate": 409}
CAMEL = (("project", "projectId"), ("created", "createdAt"), ("updated", "updatedAt"))


def record(dialect, script, path):
    tracker, entries = Tracker(dialect.make_id), list(dialect.prelude if script is CAPTURE else ())
    dialect.tracker = tracker
    for index, ask in enumerate(script):
        tracker.now = START + timedelta(seconds=5 * index)
        ask = _with_ids(dialect, ask)
        method, target, sent = dialect.request(ask)
        try:
            status, body, *headers = dialect.success(ask, _carry_out(tracker, ask))
        except Problem as problem:
            status, body, *headers = dialect.failure(ask, problem)
        entry = har_entry(f"{method} {target}", body, status, sent=sent, answer_headers=dict(*headers))
        entry["request"].setdefault("headers", []).extend(
            {"name": name, "value": value} for name, value in dialect.headers(ask).items()
        )
        if isinstance(sent, str):
            entry["request"]["postData"] = {"mimeType": "application/x-www-form-urlencoded", "text": sent}
        entries.append({"startedDateTime": tracker.now.isoformat(), **entry})
    return write_har(path, entries)


def _with_ids(dialect, ask):
    values = {k: dialect.make_id("project", v) if k == "project" else v for k, v in ask.values.items()}
    where = ask.where
    if where and where[0] == "project":
        where = (*where[:2], dialect.make_id("project", where[2]))
    target = None if ask.target is None else dialect.make_id(ask.kind, ask.target)
    return replace(ask, values=values, where=where, target=target)


def _carry_out(tracker, ask):
    if ask.verb == "list":
        return tracker.find(ask)
    arguments = [each for each in (ask.target, ask.values or None) if each is not None]
    return getattr(tracker, ask.verb)(ask.kind, *arguments)


def spelled(value):
    return json.dumps(value) if isinstance(value, bool) else str(value)


def without_id(fields):
    return {name: value for name, value in fields.items() if name != "id"}


def message(ask, problem):
    return {
        "missing": f"No {ask.kind} has the id {problem.value}",
        "required": f"The field '{problem.name}' is required",
        "duplicate": f"The name '{problem.value}' is already taken",
    }[problem.cause]


class Rest:
    base, update_method = "/api", "PATCH"
    prelude = ()
    """Entries that open the capture."""
    names = (("project", "project_id"), ("created", "created_at"), ("updated", "updated_at"))

    def __init__(self, seed=0):
        self.seed, self.tracker = seed, None

    def make_id(self, kind, position):
        return position + 1 + 10 * self.seed

    def digest(self, *parts):
        return hashlib.sha256(repr((self.seed, parts)).encode()).hexdigest()

    def name(self, name):
        return dict(self.names).get(name, name)

    def value(self, value):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ") if hasattr(value, "strftime") else value

    def fields(self, row):
        return {self.name(name): self.value(value) for name, value in row.items()}

    def entity(self, kind, row):
        return self.fields(row)

    def path(self, kind, identity=None):
        return f"{self.base}/{kind}s" + ("" if identity is None else f"/{identity}")

    def where(self, name, operator, value):
        return {name + {"eq": "", "gte": "__gte", "has": "__icontains"}[operator]: spelled(value)}

    def sort(self, name, descending):
        return {"ordering": "-" * descending + name}

    def paging(self, limit, page):
        return {"limit": limit, "offset": page * limit}

    def options(self, ask):
        return {
            **(self.where(self.name(ask.where[0]), *ask.where[1:]) if ask.where else {}),
            **(self.sort(*ask.sort) if ask.sort else {}),
            **(self.paging(ask.limit, ask.page) if ask.limit else {}),
        }

    def sent(self, ask):
        return self.fields(ask.values)

    def request(self, ask):
        method = {"create": "POST", "update": self.update_method, "delete": "DELETE"}.get(ask.verb, "GET")
        query = urlencode(self.options(ask))
        return method, self.path(ask.kind, ask.target) + (query and "?" + query), self.sent(ask) if ask.values else None

    def headers(self, ask):
        return {}

    def one(self, ask, row):
        return self.entity(ask.kind, row)

    def many(self, ask, items, total):
        return {"count": total, "results": items}

    def success(self, ask, result):
        if ask.verb == "list":
            return 200, self.many(ask, [self.entity(ask.kind, row) for row in result[0]], result[1])
        return self.written(ask, result) if ask.verb != "get" else (200, self.one(ask, result))

    def written(self, ask, row):
        return (204, None) if ask.verb == "delete" else (201 if ask.verb == "create" else 200, self.one(ask, row))

    def failure(self, ask, problem):
        return STATUS[problem.cause], {"detail": message(ask, problem)}


class Tokens(Rest):
    def make_id(self, kind, position):
        return self.digest(kind, position)[:24]


class Uuids(Rest):
    def make_id(self, kind, position):
        return str(UUID(self.digest(kind, position)[:32], version=4))


class UnfamiliarNames(Uuids):
    """No name that the conventions know."""

    names = (("id", "Ref"), ("project", "Parent"), ("created", "Born"), ("updated", "Touched"))

    def path(self, kind, identity=None):
        return f"/svc/{kind}" + ("" if identity is None else f"/{identity}")

    def sort(self, name, descending):
        return {"arrange": "-" * descending + name}

    def paging(self, limit, page):
        return {"batch": limit, **({"past": page * limit} if page else {})}

    def sent(self, ask):
        return {"Payload": self.fields(ask.values)}

    def one(self, ask, row):
        return {"Outcome": "fine", "Payload": self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        return {"Outcome": "fine", "Payload": {"Batch": items, "Overall": total}}


class FiltersInValues(Rest):
    """Rows are addressed by a filter, and every answer is an array."""

    base = ""

    def where(self, name, operator, value):
        return {name: f"ilike.*{value}*" if operator == "has" else f"{operator}.{spelled(value)}"}

    def sort(self, name, descending):
        return {"order": f"{name}.{'desc' if descending else 'asc'}"}

    def path(self, kind, identity=None):
        return f"/{kind}s" + ("" if identity is None else f"?id=eq.{identity}")

    def one(self, ask, row):
        return [self.entity(ask.kind, row)]

    def many(self, ask, items, total):
        return items

    def failure(self, ask, problem):
        return (200, []) if problem.cause == "missing" else (STATUS[problem.cause], {"message": message(ask, problem)})


class SilentFilters(FiltersInValues):
    """The same, with writes that answer nothing at all. No answer pairs a new id, so both runs count alike."""

    def make_id(self, kind, position):
        return position + 1

    def written(self, ask, row):
        return (201 if ask.verb == "create" else 204), None

    def failure(self, ask, problem):
        return (204, None) if ask.verb == "update" else super().failure(ask, problem)


class EmptyWhenMissing(Rest):
    def failure(self, ask, problem):
        return (200, {}) if problem.cause == "missing" and ask.verb == "get" else super().failure(ask, problem)


class Hal(Rest):
    """Ids appear only in links."""

    def entity(self, kind, row):
        fields = self.fields({name: value for name, value in row.items() if name != "id"})
        return {**fields, "_links": {rel: {"href": ORIGIN + self.path(kind, row["id"])} for rel in ("self", kind)}}

    def sort(self, name, descending):
        return {"sort": f"{name},{'desc' if descending else 'asc'}"}

    def paging(self, limit, page):
        return {"page": page, "size": limit}

    def many(self, ask, items, total):
        size = ask.limit or 20
        page = {"size": size, "totalElements": total, "totalPages": -(-total // size), "number": ask.page}
        return {"_embedded": {f"{ask.kind}s": items}, "page": page}

    def failure(self, ask, problem):
        return (404, None) if problem.cause == "missing" else super().failure(ask, problem)


class OData(Rest):
    names = (("id", "ID"), ("project", "project_ID"), ("created", "createdAt"), ("updated", "modifiedAt"))

    def path(self, kind, identity=None):
        return f"/odata/v4/{kind.title()}s" + ("" if identity is None else f"({identity})")

    def where(self, name, operator, value):
        literal = f"'{value}'" if isinstance(value, str) else spelled(value)
        return {
            "$filter": f"contains({name},{literal})"
            if operator == "has"
            else f"{name} {operator.replace('gte', 'ge')} {literal}"
        }

    def sort(self, name, descending):
        return {"$orderby": name + " desc" * descending}

    def paging(self, limit, page):
        return {"$top": limit, "$skip": page * limit, "$count": "true"}

    def one(self, ask, row):
        return {"@odata.context": f"$metadata#{ask.kind.title()}s/$entity", **self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        return {
            "@odata.context": f"$metadata#{ask.kind.title()}s",
            **({"@odata.count": total} if ask.limit else {}),
            "value": items,
        }


class Bracketed(Tokens):
    """Filters in brackets, a number beside the id that paths use, and links embedded."""

    names = (("id", "documentId"), ("created", "createdAt"), ("updated", "updatedAt"))
    update_method = "PUT"

    def entity(self, kind, row):
        number = next(n for n in range(99) if self.make_id(kind, n) == row["id"]) + 1
        linked = (
            {"project": self.entity("project", self.tracker.get("project", row["project"]))} if kind == "task" else {}
        )
        return {"id": number, **self.fields(row), **linked}

    def where(self, name, operator, value):
        path = "[project][documentId]" if name == "project" else f"[{name}]"
        return {f"filters{path}[${operator.replace('has', 'containsi')}]": spelled(value)}

    def sort(self, name, descending):
        return {"sort[0]": f"{name}:{'desc' if descending else 'asc'}"}

    def paging(self, limit, page):
        return {"pagination[page]": page + 1, "pagination[pageSize]": limit}

    def sent(self, ask):
        return {"data": self.fields(ask.values)}

    def one(self, ask, row):
        return {"data": self.entity(ask.kind, row), "meta": {}}

    def many(self, ask, items, total):
        size = ask.limit or 25
        return {
            "data": items,
            "meta": {
                "pagination": {"page": ask.page + 1, "pageSize": size, "pageCount": -(-total // size), "total": total}
            },
        }


class Expressions(Tokens):
    """The type's name is in every entity and in the middle of the path."""

    names = ()

    def path(self, kind, identity=None):
        return f"/api/collections/{kind}s/records" + ("" if identity is None else f"/{identity}")

    def entity(self, kind, row):
        return {"collectionName": f"{kind}s", **self.fields(row)}

    def where(self, name, operator, value):
        symbol = {"eq": "=", "gte": ">=", "has": "~"}[operator]
        return {"filter": f"({name}{symbol}{json.dumps(value)})"}

    def paging(self, limit, page):
        return {"page": page + 1, "perPage": limit}

    def many(self, ask, items, total):
        size = ask.limit or 30
        return {
            "page": ask.page + 1,
            "perPage": size,
            "totalItems": total,
            "totalPages": -(-total // size),
            "items": items,
        }

    def failure(self, ask, problem):
        data = {} if problem.cause == "missing" else {problem.name: {"code": f"validation_{problem.cause}"}}
        return (400 if data else 404), {"message": "Failed." if data else "Not found.", "data": data}


class Collections(Expressions):
    """The collections are entities too, so that one route serves both types."""

    prelude = (har_entry("GET /api/collections", [{"name": name, "system": False} for name in ("projects", "tasks")]),)


class NumberedCollections(Collections):
    def make_id(self, kind, position):
        return position + 1


class Paginator(Rest):
    """Page links and positions around every list."""

    def paging(self, limit, page):
        return {"per_page": limit, "page": page + 1}

    def sort(self, name, descending):
        return {"sort_by": name, "direction": "desc" if descending else "asc"}

    def one(self, ask, row):
        return {"data": self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        size, page = ask.limit or 15, ask.page + 1
        last, start = max(-(-total // size), 1), ask.page * size

        def link(number):
            return f"{ORIGIN}{self.path(ask.kind)}?page={number}" if 1 <= number <= last else None

        links = {"first": link(1), "last": link(last), "prev": link(page - 1), "next": link(page + 1)}
        meta = {
            "current_page": page,
            "from": start + 1,
            "to": start + len(items),
            "last_page": last,
            "per_page": size,
            "total": total,
        }
        return {"data": items, "links": links, "meta": {**meta, "path": ORIGIN + self.path(ask.kind)}}


class Forms(Tokens):
    """Form posts, prefixed ids, epoch clocks, and updates by POST."""

    names, update_method = (), "POST"

    def make_id(self, kind, position):
        return f"{kind[:3]}_{self.digest(kind, position)[:14].upper()}"

    def value(self, value):
        return int(value.timestamp()) if hasattr(value, "timestamp") else value

    def entity(self, kind, row):
        return {"object": kind, **self.fields(row)}

    def sent(self, ask):
        return urlencode({name: spelled(value) for name, value in ask.values.items()})

    def many(self, ask, items, total):
        return {
            "object": "list",
            "data": items,
            "has_more": ask.page * (ask.limit or 0) + len(items) < total,
            "url": self.path(ask.kind),
        }

    def written(self, ask, row):
        return 200, {"id": row["id"], "object": ask.kind, "deleted": True} if ask.verb == "delete" else self.one(
            ask, row
        )


class Locations(Uuids):
    """A write is answered with no body, and a create with a Location header."""

    update_method = "PUT"

    def many(self, ask, items, total):
        return items

    def paging(self, limit, page):
        return {"first": page * limit, "max": limit}

    def written(self, ask, row):
        return (
            (201, None, {"Location": ORIGIN + self.path(ask.kind, row["id"])}) if ask.verb == "create" else (204, None)
        )


class Revisions(Tokens):
    """Documents with revisions, found by a selector, and writes answered with a receipt."""

    names, update_method = (("id", "_id"),), "PUT"

    def revision(self, row):
        return f"{1 + (row['updated'] != row['created'])}-{self.digest(row)[:32]}"

    def entity(self, kind, row):
        return {**self.fields(row), "_rev": self.revision(row)}

    def where(self, name, operator, value):
        return {"selector": {name: {"$regex": f"(?i){value}"} if operator == "has" else {f"${operator}": value}}}

    def sort(self, name, descending):
        return {"sort": [{name: "desc" if descending else "asc"}]}

    def paging(self, limit, page):
        return {"limit": limit, "skip": page * limit}

    def request(self, ask):
        if ask.verb == "list":
            return "POST", self.path(ask.kind, "_find"), {"selector": {}, **self.options(ask)}
        return super().request(ask)

    def many(self, ask, items, total):
        return {"docs": items}

    def written(self, ask, row):
        return (200 if ask.verb == "delete" else 201), {"ok": True, "id": row["id"], "rev": self.revision(row)}


class Hits(Tokens):
    """The fields sit in `_source`, and the list two levels down."""

    def entity(self, kind, row):
        return {
            "_index": f"{kind}s",
            "_id": row["id"],
            "_source": self.fields({k: v for k, v in row.items() if k != "id"}),
        }

    def request(self, ask):
        method, target, sent = super().request(ask)
        tail = "/_search" if ask.verb == "list" else "/_doc"
        return method, target.replace(f"/api/{ask.kind}s", f"/{ask.kind}s{tail}"), sent

    def paging(self, limit, page):
        return {"size": limit, "from": page * limit}

    def one(self, ask, row):
        return {**self.entity(ask.kind, row), "found": True}

    def many(self, ask, items, total):
        return {"timed_out": False, "hits": {"total": {"value": total, "relation": "eq"}, "hits": items}}

    def written(self, ask, row):
        return (201 if ask.verb == "create" else 200), {
            "_index": f"{ask.kind}s",
            "_id": row["id"],
            "result": ask.verb + "d",
        }


class KeyedObjects(Tokens):
    """A list is an object keyed by id."""

    def entity(self, kind, row):
        return self.fields(row)

    def many(self, ask, items, total):
        return {item["id"]: item for item in items}


class Actions(Uuids):
    """One path for each operation, all by POST."""

    def arguments(self, ask):
        return {**({} if ask.target is None else {"id": ask.target}), **self.fields(ask.values), **self.options(ask)}

    def request(self, ask):
        verb = {"get": "show", "update": "patch"}.get(ask.verb, ask.verb)
        return "POST", f"/api/3/action/{ask.kind}_{verb}", self.arguments(ask)

    def success(self, ask, result):
        return 200, {
            "help": f"{ORIGIN}/help?name={ask.kind}_{ask.verb}",
            "success": True,
            "result": super().success(ask, result)[1],
        }

    def failure(self, ask, problem):
        return STATUS[problem.cause], {"success": False, "error": {"message": message(ask, problem)}}


class JsonRpc(Rest):
    """A create gives the bare id, and other writes true or false."""

    def request(self, ask):
        method = {"list": "getAll{}s", "delete": "remove{}"}.get(ask.verb, ask.verb + "{}").format(ask.kind.title())
        target = {} if ask.target is None else {"id" if ask.verb == "update" else f"{ask.kind}_id": ask.target}
        params = {**target, **self.fields(ask.values), **self.options(ask)}
        return "POST", "/jsonrpc.php", {"jsonrpc": "2.0", "id": 7, "method": method, "params": params}

    def many(self, ask, items, total):
        return items

    def written(self, ask, row):
        return 200, row["id"] if ask.verb == "create" else True

    def success(self, ask, result):
        return 200, {"jsonrpc": "2.0", "id": 7, "result": super().success(ask, result)[1]}

    def failure(self, ask, problem):
        if problem.cause == "required":
            return 200, {
                "jsonrpc": "2.0",
                "id": 7,
                "error": {"code": -32602, "data": f"Missing argument: {problem.name}"},
            }
        return 200, {"jsonrpc": "2.0", "id": 7, "result": None if ask.verb == "get" else False}


class TableGraphQl(Rest):
    """Root fields named after tables, with `where`, `order_by` and `_set`."""

    def where(self, name, operator, value):
        return {"where": {name: {"_ilike": f"%{value}%"} if operator == "has" else {f"_{operator}": value}}}

    def sort(self, name, descending):
        return {"order_by": [{name: "desc" if descending else "asc"}]}

    def selection(self, ask):
        own = "name description archived" if ask.kind == "project" else f"title priority done {self.name('project')}"
        return f"id {own} {self.name('created')} {self.name('updated')}"

    def operation(self, ask):
        values = self.fields(ask.values)
        return {
            "list": (f"{ask.kind}s", self.options(ask)),
            "get": (f"{ask.kind}s_by_pk", {"id": ask.target}),
            "create": (f"insert_{ask.kind}s_one", {"object": values}),
            "update": (f"update_{ask.kind}s_by_pk", {"pk_columns": {"id": ask.target}, "_set": values}),
            "delete": (f"delete_{ask.kind}s_by_pk", {"id": ask.target}),
        }[ask.verb]

    def request(self, ask):
        root, variables = self.operation(ask)
        declared, passed = (", ".join(form.format(name) for name in variables) for form in ("${}: Json", "{0}: ${0}"))
        head = "query" if ask.verb in ("list", "get") else "mutation"
        declared, passed = (part and f"({part})" for part in (declared, passed))
        query = f"{head} Op{declared} {{ {root}{passed} {{ {self.selection(ask)} }} }}"
        return "POST", "/graphql", {"query": query, "variables": variables}

    def many(self, ask, items, total):
        return items

    def written(self, ask, row):
        return 200, self.one(ask, row)

    def success(self, ask, result):
        return 200, {"data": {self.operation(ask)[0]: super().success(ask, result)[1]}}

    def failure(self, ask, problem):
        if problem.cause == "missing":
            return 200, {"data": {self.operation(ask)[0]: None}}
        return 200, {"errors": [{"message": message(ask, problem)}]}


class WritesByFilter(TableGraphQl):
    def selection(self, ask):
        return "affected_rows" if ask.verb in ("update", "delete") else super().selection(ask)

    def operation(self, ask):
        values = {"_set": self.fields(ask.values)} if ask.values else {}
        by_filter = f"{ask.verb}_{ask.kind}s", {"where": {"id": {"_eq": ask.target}}, **values}
        return by_filter if ask.verb in ("update", "delete") else super().operation(ask)

    def written(self, ask, row):
        return super().written(ask, row) if ask.verb == "create" else (200, {"affected_rows": 1})

    def failure(self, ask, problem):
        if ask.verb == "update":
            return 200, {"data": {self.operation(ask)[0]: {"affected_rows": 0}}}
        return super().failure(ask, problem)


def _opaque(text):
    return base64.b64encode(text.encode()).decode()


class Relay(TableGraphQl):
    """Connections, cursors, global ids and payload objects."""

    names = (("project", "projectId"), ("created", "createdAt"), ("updated", "updatedAt"))

    def make_id(self, kind, position):
        return _opaque(f"{kind.title()}Node:{position + 1}")

    def where(self, name, operator, value):
        return {name + {"eq": "", "gte": "_Gte", "has": "_Icontains"}[operator]: value}

    def sort(self, name, descending):
        return {"orderBy": f"{name.upper()}_{'DESC' if descending else 'ASC'}"}

    def paging(self, limit, page):
        return {"first": limit, **({"after": _opaque(f"arrayconnection:{page * limit - 1}")} if page else {})}

    def selection(self, ask):
        fields = super().selection(ask)
        connection = f"totalCount edges {{ cursor node {{ {fields} }} }} pageInfo {{ hasNextPage endCursor }}"
        return {"list": connection, "get": fields, "delete": "ok"}.get(ask.verb, f"{ask.kind} {{ {fields} }}")

    def operation(self, ask):
        if ask.verb in ("list", "get"):
            return (
                (f"all{ask.kind.title()}s", self.options(ask)) if ask.verb == "list" else (ask.kind, {"id": ask.target})
            )
        return ask.verb + ask.kind.title(), {
            "input": {**({"id": ask.target} if ask.target else {}), **self.fields(ask.values)}
        }

    def many(self, ask, items, total):
        start = ask.page * (ask.limit or 0)
        edges = [{"cursor": _opaque(f"arrayconnection:{start + n}"), "node": item} for n, item in enumerate(items)]
        info = {"hasNextPage": start + len(items) < total, "endCursor": edges[-1]["cursor"] if edges else None}
        return {"totalCount": total, "edges": edges, "pageInfo": info}

    def written(self, ask, row):
        return 200, {"ok": True} if ask.verb == "delete" else {ask.kind: self.one(ask, row)}


DIALECTS = [
    Rest,
    UnfamiliarNames,
    FiltersInValues,
    Hal,
    OData,
    Bracketed,
    Expressions,
    Paginator,
    Forms,
    Locations,
    Revisions,
    Hits,
    KeyedObjects,
    Actions,
    JsonRpc,
    TableGraphQl,
    WritesByFilter,
    Relay,
    SilentFilters,
    EmptyWhenMissing,
    Collections,
    NumberedCollections,
]
