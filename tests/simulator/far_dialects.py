"""The tracker in dialects that are further from plain REST: tunnels, odd wrappers and odd addresses."""

import json
from urllib.parse import quote, urlencode

from tests.simulator.dialects import STATUS, JsonRpc, Relay, Rest, TableGraphQl, Tokens, Uuids, message, spelled

CAMEL = (("project", "projectId"), ("created", "createdAt"), ("updated", "updatedAt"))


def without_id(fields):
    return {name: value for name, value in fields.items() if name != "id"}


class AlwaysArrays(Tokens):
    """One entity travels as a list of one, under the plural, in both directions."""

    update_method = "PUT"

    def sent(self, ask):
        return {f"{ask.kind}s": [self.fields(ask.values)]}

    def one(self, ask, row):
        return {f"{ask.kind}s": [self.fields(row)]}

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items, "meta": {"pagination": {"total": total}}}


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


class Services(Uuids):
    """`POST /package.Service/Method`."""

    names = CAMEL

    def operation(self, ask):
        return ask.verb.title() + ask.kind.title() + "s" * (ask.verb == "list")

    def arguments(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        return {ask.kind: {**target, **self.fields(ask.values)}} if ask.values else {**target, **self.options(ask)}

    def request(self, ask):
        return "POST", f"/tracker.v1.{ask.kind.title()}Service/{self.operation(ask)}", self.arguments(ask)

    def one(self, ask, row):
        return {ask.kind: self.fields(row)}

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items, "total": total}

    def written(self, ask, row):
        return 200, {} if ask.verb == "delete" else self.one(ask, row)


class TargetHeader(Services):
    """One path, and the operation in a header."""

    def request(self, ask):
        return "POST", "/", self.arguments(ask)

    def headers(self, ask):
        return {"X-Amz-Target": f"Tracker_20240101.{self.operation(ask)}"}


class Procedures(Rest):
    """Queries are GETs with their input as JSON, and every call is a batch of one."""

    names = CAMEL

    def request(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        options = {k: json.loads(v) if v in ("true", "false") else v for k, v in self.options(ask).items()}
        sent = {"0": {"json": {**target, **self.fields(ask.values), **options}}}
        path = f"/api/trpc/{ask.kind}.{'byId' if ask.verb == 'get' else ask.verb}?batch=1"
        if ask.verb in ("list", "get"):
            return "GET", f"{path}&input={quote(json.dumps(sent))}", None
        return "POST", path, sent

    def many(self, ask, items, total):
        return items

    def success(self, ask, result):
        shown = super().success(ask, result)[1] if ask.verb == "list" else self.one(ask, result)
        return 200, [{"result": {"data": {"json": shown}}}]

    def failure(self, ask, problem):
        return STATUS[problem.cause], [{"error": {"json": {"message": message(ask, problem)}}}]


class ColonActions(Rest):
    """`/tasks:get?filterByTk=1`."""

    def request(self, ask):
        query = urlencode({**self.options(ask), **({} if ask.target is None else {"filterByTk": ask.target})})
        verb = "destroy" if ask.verb == "delete" else ask.verb
        method = "GET" if ask.verb in ("list", "get") else "POST"
        return method, f"/api/{ask.kind}s:{verb}" + (query and "?" + query), self.sent(ask) or None

    def one(self, ask, row):
        return {"data": self.fields(row)}

    def many(self, ask, items, total):
        return {"data": items, "meta": {"count": total}}

    def written(self, ask, row):
        return 200, {"data": {"create": self.fields(row), "update": [self.fields(row)], "delete": 1}[ask.verb]}


class DottedMethods(Tokens):
    """`/tasks.info?taskId=1`."""

    names = (("id", "_id"), *CAMEL)

    def request(self, ask):
        target = {} if ask.target is None else {f"{ask.kind}Id": ask.target}
        path = f"/api/v1/{ask.kind}s.{'info' if ask.verb == 'get' else ask.verb}"
        if ask.verb in ("list", "get"):
            return "GET", f"{path}?{urlencode({**target, **self.options(ask)})}".rstrip("?"), None
        return "POST", path, {**target, "data": self.sent(ask)} if ask.verb == "update" else target or self.sent(ask)

    def one(self, ask, row):
        return {ask.kind: self.fields(row), "success": True}

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items, "count": len(items), "total": total, "success": True}

    def written(self, ask, row):
        return 200, {"success": True} if ask.verb == "delete" else self.one(ask, row)


class InfoByPost(DottedMethods):
    def request(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        path = f"/api/{ask.kind}s.{'info' if ask.verb == 'get' else ask.verb}"
        return "POST", path, {**target, **self.sent(ask), **self.options(ask)}


class SwappedMethods(Rest):
    """PUT creates and POST updates."""

    def request(self, ask):
        method, target, sent = super().request(ask)
        return {"POST": "PUT", "PATCH": "POST"}.get(method, method), target, sent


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


class DeepStatus(Rest):
    def success(self, ask, result):
        data = super().success(ask, result)[1]
        return 200, {"ocs": {"meta": {"status": "ok", "statuscode": 100, "message": "OK"}, "data": data or []}}

    def failure(self, ask, problem):
        meta = {"status": "failure", "statuscode": STATUS[problem.cause], "message": message(ask, problem)}
        return 200, {"ocs": {"meta": meta, "data": []}}


class OneScript(Rest):
    """The operation in a parameter of no familiar name, and failures with status 200."""

    def request(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        sent = {**target, **{k: spelled(v) for k, v in self.sent(ask).items()}, **self.options(ask)}
        function = f"local_{ask.verb}_{ask.kind}" + "s" * (ask.verb == "list")
        return "POST", f"/webservice/rest/server.php?wsfunction={function}&wsformat=json", urlencode(sent) or None

    def written(self, ask, row):
        return 200, self.one(ask, row) if ask.verb == "create" else {"warnings": []}

    def failure(self, ask, problem):
        return 200, {"exception": "invalid_parameter", "errorcode": problem.cause, "message": message(ask, problem)}


class PositionalRpc(JsonRpc):
    """`model.method`, positional arguments, filters as arrays, and arrays of ids."""

    def arguments(self, ask):
        fields = TableGraphQl.selection(self, ask).split()[1:]
        name, operator, value = ask.where or ("", "eq", None)
        domain = [[self.name(name), {"eq": "=", "gte": ">=", "has": "ilike"}[operator], value]] if name else []
        order = ask.sort and [[ask.sort[0], "DESC" if ask.sort[1] else "ASC"]]
        return {
            "list": ("search_read", [domain, ask.page * (ask.limit or 0), ask.limit, order, fields]),
            "get": ("read", [[ask.target], fields]),
            "create": ("create", [[self.sent(ask)]]),
            "update": ("write", [[ask.target], self.sent(ask)]),
            "delete": ("delete", [[ask.target]]),
        }[ask.verb]

    def request(self, ask):
        verb, params = self.arguments(ask)
        return "POST", "/rpc", {"id": 7, "method": f"model.{ask.kind}.{verb}", "params": [*params, {}]}

    def one(self, ask, row):
        return [self.fields(row)]

    def success(self, ask, result):
        shown = [result["id"]] if ask.verb == "create" else None
        return 200, {
            "id": 7,
            "result": Rest.success(self, ask, result)[1] if ask.verb in ("list", "get") else shown,
            "error": None,
        }

    def failure(self, ask, problem):
        return 200, {"id": 7, "result": None, "error": message(ask, problem)}


class GeneralCall(PositionalRpc):
    """One method, whose arguments name the model and the real method."""

    def request(self, ask):
        verb, params = self.arguments(ask)
        options = {}
        if ask.verb == "list":
            options = dict(zip(("offset", "limit", "order", "fields"), params[1:], strict=True))
            params, options["order"] = params[:1], options["order"] and " ".join(options["order"][0])
        arguments = ["db", 2, "secret", f"x.{ask.kind}", verb.replace("delete", "unlink"), params, options]
        params = {"service": "object", "method": "execute_kw", "args": arguments}
        return "POST", "/jsonrpc", {"id": 7, "method": "call", "params": params}


class IdsInPlural(JsonRpc):
    """Ids are text and named after their type. `get` is a search, and writes answer with ids."""

    def make_id(self, kind, position):
        return str(10_000 * (1 + (kind == "task")) + position + 100 * self.seed)

    def entity(self, kind, row):
        return {f"{kind}id": row["id"], **without_id(self.fields(row))}

    names = (("project", "projectid"),)

    def where(self, name, operator, value):
        key = {"eq": "filter", "has": "search"}.get(operator)
        return {key: {name: value}} if key else {f"{name}_from": value}

    def sort(self, name, descending):
        return {"sortfield": name, "sortorder": "DESC" if descending else "ASC"}

    def request(self, ask):
        params = {
            "list": {"output": "extend", **self.options(ask)},
            "get": {"output": "extend", f"{ask.kind}ids": [ask.target]},
            "create": self.sent(ask),
            "update": {f"{ask.kind}id": ask.target, **self.sent(ask)},
            "delete": [ask.target],
        }[ask.verb]
        method = f"{ask.kind}.{ask.verb.replace('list', 'get')}"
        return "POST", "/api_jsonrpc.php", {"jsonrpc": "2.0", "id": 7, "method": method, "params": params, "auth": "t"}

    def one(self, ask, row):
        return [self.entity(ask.kind, row)]

    def written(self, ask, row):
        return 200, {f"{ask.kind}ids": [row["id"]]}

    def failure(self, ask, problem):
        outcome = {"result": []} if ask.verb == "get" else {"error": {"code": -32602, "data": message(ask, problem)}}
        return 200, {"jsonrpc": "2.0", "id": 7, **outcome}


class WhereAndData(TableGraphQl):
    """`where` and `data` arguments, links as objects, and `connect`."""

    names = (("created", "createdAt"), ("updated", "updatedAt"))

    def make_id(self, kind, position):
        return "c" + self.digest(kind, position)[:24]

    def selection(self, ask):
        return super().selection(ask).replace("project", "project { id name }")

    def entity(self, kind, row):
        project = self.tracker.tables["project"].get(row.get("project"))
        return self.fields(row) | ({"project": {"id": project["id"], "name": project["name"]}} if project else {})

    def where(self, name, operator, value):
        test = {{"eq": "equals", "has": "contains"}.get(operator, operator): value}
        return {
            "where": {
                name: {"id": test}
                if name == "project"
                else test | {"mode": "insensitive"}
                if operator == "has"
                else test
            }
        }

    def sort(self, name, descending):
        return {"orderBy": [{name: "desc" if descending else "asc"}]}

    def paging(self, limit, page):
        return {"take": limit, "skip": page * limit}

    def operation(self, ask):
        if ask.verb == "list":
            return f"{ask.kind}s", self.options(ask)
        data = {k: {"connect": {"id": v}} if k == "project" else v for k, v in ask.values.items()}
        arguments = {"where": {"id": ask.target}} if ask.target else {}
        return ask.kind if ask.verb == "get" else ask.verb + ask.kind.title(), arguments | (
            {"data": data} if data else {}
        )


class Namespaces(TableGraphQl):
    """`tasks { single(id: 1) }`, and a result object beside each write."""

    names = CAMEL

    def selection(self, ask):
        fields = super().selection(ask)
        if ask.verb in ("list", "get"):
            return fields
        return "responseResult { succeeded errorCode message }" + f" {ask.kind} {{ {fields} }}" * (ask.verb != "delete")

    def operation(self, ask):
        target = {} if ask.target is None else {"id": ask.target}
        return ask.verb.replace("get", "single"), {**target, **self.fields(ask.values), **self.options(ask)}

    def request(self, ask):
        method, path, sent = super().request(ask)
        return method, path, {**sent, "query": sent["query"].replace("{", f"{{ {ask.kind}s {{", 1) + " }"}

    def written(self, ask, row):
        result = {"responseResult": {"succeeded": True, "errorCode": 0, "message": "Done"}}
        return 200, result if ask.verb == "delete" else {**result, ask.kind: self.one(ask, row)}

    def success(self, ask, result):
        return 200, {"data": {f"{ask.kind}s": super().success(ask, result)[1]["data"]}}

    def failure(self, ask, problem):
        if ask.verb == "get":
            return 200, {"errors": [{"message": message(ask, problem)}], "data": {f"{ask.kind}s": {"single": None}}}
        result = {"succeeded": False, "errorCode": STATUS[problem.cause], "message": message(ask, problem)}
        return 200, {"data": {f"{ask.kind}s": {ask.verb: {"responseResult": result, ask.kind: None}}}}


class PayloadErrors(Relay):
    """`nodes`, verbs last, errors in the payload, and `extensions` on every answer."""

    def selection(self, ask):
        fields = TableGraphQl.selection(self, ask)
        payload = f"{ask.kind} {{ {fields} }} errors {{ field message }}"
        return {"list": f"totalCount nodes {{ {fields} }}", "get": fields}.get(ask.verb, payload)

    def paging(self, limit, page):
        return {"first": limit, "offset": page * limit}

    def operation(self, ask):
        if ask.verb in ("list", "get"):
            return super().operation(ask)
        target = {"id": ask.target} if ask.target else {}
        return ask.kind + ask.verb.title(), target | ({"input": self.fields(ask.values)} if ask.values else {})

    def many(self, ask, items, total):
        return {"totalCount": total, "nodes": items}

    def written(self, ask, row):
        return 200, {ask.kind: self.one(ask, row), "errors": []}

    def success(self, ask, result):
        return 200, {**super().success(ask, result)[1], "extensions": {"cost": 1}}

    def failure(self, ask, problem):
        payload = {ask.kind: None, "errors": [{"field": problem.name, "message": message(ask, problem)}]}
        return 200, {
            "data": {self.operation(ask)[0]: None if ask.verb == "get" else payload},
            "extensions": {"cost": 1},
        }


class Returning(TableGraphQl):
    """Batch mutations that answer with `returning`."""

    def selection(self, ask):
        fields = super().selection(ask)
        return fields if ask.verb in ("list", "get") else f"affected_rows returning {{ {fields} }}"

    def operation(self, ask):
        where, values = {"where": {"id": {"_eq": ask.target}}}, self.fields(ask.values)
        return {
            "create": (f"insert_{ask.kind}s", {"objects": [values]}),
            "update": (f"update_{ask.kind}s", {**where, "_set": values}),
            "delete": (f"delete_{ask.kind}s", where),
        }.get(ask.verb) or super().operation(ask)

    def written(self, ask, row):
        return 200, {"affected_rows": 1, "returning": [self.fields(row)]}

    def failure(self, ask, problem):
        if ask.verb == "update":
            return 200, {"data": {self.operation(ask)[0]: {"affected_rows": 0, "returning": []}}}
        return super().failure(ask, problem)


class Manifests(Uuids):
    """`metadata` and `spec`, under a versioned group and a namespace."""

    base = "/apis/tracker.example/v1/namespaces/default"

    def entity(self, kind, row):
        fields = self.fields(row)
        metadata = {"name": fields.pop("id"), "namespace": "default", "creationTimestamp": fields.pop("created_at")}
        fields = {k.replace("name", "displayName"): v for k, v in fields.items()}
        return {"apiVersion": "tracker.example/v1", "kind": kind.title(), "metadata": metadata, "spec": fields}

    def name(self, name):
        return "displayName" if name == "name" else super().name(name)

    def sort(self, name, descending):
        return super().sort(self.name(name), descending)

    def sent(self, ask):
        return {"spec": self.fields(ask.values)}

    def many(self, ask, items, total):
        return {"apiVersion": "tracker.example/v1", "kind": f"{ask.kind.title()}List", "metadata": {}, "items": items}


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


class TypedValues(Tokens):
    """Each value says its type: `{"stringValue": "a"}`."""

    def typed(self, fields):
        names = {str: "stringValue", int: "integerValue", bool: "booleanValue"}
        return {k: {names[type(v)]: str(v) if type(v) is int else v} for k, v in fields.items()}

    def entity(self, kind, row):
        return {"id": row["id"], "fields": self.typed(without_id(self.fields(row)))}

    def sent(self, ask):
        return {"fields": self.typed(self.fields(ask.values))}


class ExtendedJson(Tokens):
    """`{"$oid": ...}` and `{"$date": ...}`."""

    def entity(self, kind, row):
        dates = {self.name(name): {"$date": self.value(row[name])} for name in ("created", "updated")}
        return {"_id": {"$oid": row["id"]}, **without_id(self.fields(row)), **dates}


class VerbsInPaths(Rest):
    """`/task/view/1`, `/task/edit/1`, with each entity under its type's name."""

    def entity(self, kind, row):
        return {kind.title(): self.fields(row)}

    def request(self, ask):
        verb = {"list": "index", "get": "view", "create": "add", "update": "edit"}.get(ask.verb, ask.verb)
        query = urlencode(self.options(ask))
        path = f"/{ask.kind}s/{verb}" + ("" if ask.target is None else f"/{ask.target}") + (query and "?" + query)
        return "GET" if ask.verb in ("list", "get") else "POST", path, self.sent(ask) or None

    def many(self, ask, items, total):
        return items

    def written(self, ask, row):
        return 200, {"saved": True} if ask.verb == "delete" else self.one(ask, row)


class Views(Rest):
    """Each entity comes with its related ones, and ids go in the query or the body."""

    def entity(self, kind, row):
        project = self.tracker.tables["project"].get(row.get("project"))
        return {kind: self.fields(row), **({"project": self.fields(project)} if project else {}), "saved": False}

    def request(self, ask):
        path = f"/api/v3/{ask.kind}"
        if ask.verb in ("list", "get"):
            query = urlencode({"id": ask.target} if ask.target else self.options(ask))
            return "GET", path + "/list" * (ask.verb == "list") + (query and "?" + query), None
        sent = {**({f"{ask.kind}_id": ask.target} if ask.target else {}), **self.sent(ask)}
        return "PUT" if ask.verb == "update" else "POST", path + "/delete" * (ask.verb == "delete"), sent

    def one(self, ask, row):
        return {f"{ask.kind}_view": self.entity(ask.kind, row)}

    def many(self, ask, items, total):
        return {f"{ask.kind}s": items}

    def written(self, ask, row):
        return 200, {"success": True} if ask.verb == "delete" else self.one(ask, row)


class OrderedMaps(Tokens):
    """A list is an order of ids beside an object keyed by id."""

    def many(self, ask, items, total):
        return {"order": [item["id"] for item in items], f"{ask.kind}s": {item["id"]: item for item in items}}


class IdsInBodies(Rest):
    """Updates and deletes go to the collection, and name the entity in the body."""

    names = (("id", "Id"), ("created", "CreatedAt"), ("updated", "UpdatedAt"))

    def path(self, kind, identity=None):
        return f"/api/v2/tables/m{Tokens().digest(kind)[:14]}/records" + ("" if identity is None else f"/{identity}")

    def request(self, ask):
        if ask.verb in ("update", "delete"):
            method = "PATCH" if ask.values else "DELETE"
            return method, self.path(ask.kind), {"Id": ask.target, **self.sent(ask)}
        return super().request(ask)

    def written(self, ask, row):
        return 200, {"Id": row["id"]}


FAR_DIALECTS = [each for each in list(globals().values()) if isinstance(each, type) and each.__module__ == __name__]
